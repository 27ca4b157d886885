"""An event's chirp mass and redshift from a Bilby, PESummary or LALInference posterior."""

from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.posteriors import open_posterior
from pmeos_mpi.formats.samples import require_equal_weights
from pmeos_mpi.formats.sampling_priors import log_sampling_prior
from pmeos_mpi.formats.tables import Table
from pmeos_mpi.inference.measurements import CHIRP_MASS_RANGE, InspiralSamples
from pmeos_mpi.physics.cosmology import MAX_REDSHIFT, redshift_at
from pmeos_mpi.physics.relation import chirp_mass

# In all three programs, a mass whose name does not say "source" is in the detector frame.
ALIASES = {
    "chirp_mass": ("chirp_mass", "mc", "mchirp", "chirpmass"),
    "chirp_mass_source": ("chirp_mass_source", "mc_source", "mchirp_source", "chirpmass_source", "srcmchirp"),
    "mass_1": ("mass_1", "m1", "mass1", "m1_detector_frame_Msun"),
    "mass_2": ("mass_2", "m2", "mass2", "m2_detector_frame_Msun"),
    "mass_1_source": ("mass_1_source", "m1_source", "mass1_source"),
    "mass_2_source": ("mass_2_source", "m2_source", "mass2_source"),
    "redshift": ("redshift",),
    "luminosity_distance": ("luminosity_distance", "dist", "distance", "luminosity_distance_Mpc"),
    "log_luminosity_distance": ("log_luminosity_distance", "logdistance"),
}
_NAMES = tuple(name for names in ALIASES.values() for name in names)


def read_inspiral(
    path: Path,
    *,
    label: str | None = None,
    distance_prior: str | None = None,
    use_redshift: bool = True,
    exact_redshift: float | None = None,
) -> InspiralSamples:
    """`exact_redshift` serves a file that has no distance. Without `use_redshift`, z is 0."""
    with open_posterior(path, label, _NAMES) as (chains, recorded):
        for chain in chains:
            require_equal_weights(chain)
        frames = ("", "_source") if use_redshift else ("_source", "")
        frame, mass = _chirp_mass(path, chains, frames)
        redshift = _redshift(path, chains) if use_redshift else np.zeros(len(mass))
    if redshift is None:
        if exact_redshift is None:
            raise InputError(
                f"{path}: has no distance or redshift; give the event an exact redshift in the catalogue"
            )
        redshift = np.full(len(mass), exact_redshift)
    source = mass if frame else mass / (1 + redshift)
    low, high = CHIRP_MASS_RANGE
    if not low <= source.mean() <= high:
        raise InputError(
            f"{path}: the source-frame chirp mass, {source.mean():.4g}, is outside {low} to {high} M☉"
        )
    return InspiralSamples(
        source, redshift, log_sampling_prior(path, recorded, distance_prior, source, redshift)
    )


def _chirp_mass(path: Path, chains: list[Table], frames: tuple[str, str]) -> tuple[str, Floats]:
    """In the first of these frames that the file has, with that frame's suffix."""
    for frame in frames:
        if (mass := _samples(chains, f"chirp_mass{frame}")) is not None:
            return frame, mass
        mass1, mass2 = _samples(chains, f"mass_1{frame}"), _samples(chains, f"mass_2{frame}")
        if mass1 is not None and mass2 is not None:
            return frame, chirp_mass(mass1, mass2)
    columns = ", ".join(name for chain in chains[:1] for name in chain.columns[:30]) or "not named"
    raise InputError(f"{path}: has no chirp mass, nor two component masses; its columns are {columns}")


def _redshift(path: Path, chains: list[Table]) -> Floats | None:
    if (redshift := _samples(chains, "redshift")) is None:
        if (distance := _samples(chains, "luminosity_distance")) is None:
            if (log_distance := _samples(chains, "log_luminosity_distance")) is None:
                return None
            distance = np.exp(log_distance)
        redshift = redshift_at(distance)
    if redshift.max() >= MAX_REDSHIFT * (1 - 1e-9):
        raise InputError(f"{path}: has samples beyond redshift {MAX_REDSHIFT:g}; distances must be in Mpc")
    return redshift


def _samples(chains: list[Table], quantity: str) -> Floats | None:
    """Every chain's samples end to end, under the first alias that they have."""
    name = next((name for name in ALIASES[quantity] if chains and name in chains[0]), None)
    if name is None:
        return None
    parts = [chain.numbers(name) for chain in chains]
    for chain, values in zip(chains, parts, strict=True):
        if not len(chain) or values.shape != (len(chain),):
            raise InputError(f"{chain.path}: has no samples, or a different number of them in column {name}")
        exactly_zero = quantity == "redshift" and not values.any()
        if not exactly_zero and (problems := chain.problems(values <= 0, name, "is not positive")):
            raise InputError(*problems)
    return np.concatenate(parts)
