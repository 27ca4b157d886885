"""The prior that inspiral samples were drawn under, as a density in source-frame chirp mass and redshift."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.posteriors import RecordedPrior
from pmeos_mpi.physics.cosmology import comoving_volume_per_redshift, luminosity_distance_mpc, merger_density

DISTANCE_PRIORS = {
    "uniform": RecordedPrior("Uniform", {}),
    "euclidean": RecordedPrior("PowerLaw", {"alpha": 2}),
    "comoving_volume": RecordedPrior("UniformComovingVolume", {}),
    "source_frame": RecordedPrior("UniformSourceFrame", {}),
}
_DISTANCES = ("luminosity_distance", "redshift", "comoving_distance")
_POWERS = {"Uniform": 0, "DeltaFunction": 0, "LogUniform": -1, "UniformInComponentsChirpMass": 1}
_IN_REDSHIFT = {"UniformComovingVolume": comoving_volume_per_redshift, "UniformSourceFrame": merger_density}


def log_sampling_prior(
    path: Path,
    recorded: Mapping[str, RecordedPrior],
    named: str | None,
    chirp_mass_source: Floats,
    redshift: Floats,
) -> Floats:
    """ln p(ℳ, z) up to a constant. `named` stands in for a distance prior that the file does not give."""
    if named is not None and named not in DISTANCE_PRIORS:
        raise InputError(f"distance_prior = {named!r} is not one of {', '.join(DISTANCE_PRIORS)}")
    # The bare class is what PESummary writes into a Bilby file for a prior that it does not know.
    sampled = {name: prior for name, prior in recorded.items() if prior.kind not in ("Constraint", "Prior")}
    log_prior = _log_mass_prior(path, sampled, chirp_mass_source, redshift)
    if np.ptp(redshift) == 0:
        return log_prior
    given = [(name, sampled[name]) for name in _DISTANCES if name in sampled]
    stand_in = [("luminosity_distance", DISTANCE_PRIORS[named])] if named else []
    for name, prior in given + stand_in:
        if (density := _log_redshift_prior(name, prior, redshift)) is not None:
            return log_prior + density
    cause = f"has an unknown distance prior, {given[0][1].kind}" if given else "records no distance prior"
    raise InputError(f"{path}: {cause}; set distance_prior to one of {', '.join(DISTANCE_PRIORS)}")


def _log_mass_prior(
    path: Path, sampled: Mapping[str, RecordedPrior], source: Floats, redshift: Floats
) -> Floats:
    in_source_frame = "chirp_mass" not in sampled and {"chirp_mass_source", "mass_1_source"} & sampled.keys()
    name, stretch = ("chirp_mass_source", 1.0) if in_source_frame else ("chirp_mass", 1 + redshift)
    for component in ("mass_1_source", "mass_2_source"):
        if name not in sampled and component in sampled and sampled[component].kind != "Uniform":
            raise InputError(
                f"{path}: the {component} prior is {sampled[component].kind}; only Uniform is known"
            )
    # Failing a record, flat in the two masses, as LALInference and Bilby are by default.
    prior = sampled.get(name, RecordedPrior("UniformInComponentsChirpMass", {}))
    if (density := _log_density(prior, source * stretch)) is None:
        raise InputError(
            f"{path}: has an unknown {name} prior, {prior.kind}; known are power laws and Gaussians"
        )
    return density + np.log(stretch)


def _log_redshift_prior(name: str, prior: RecordedPrior, redshift: Floats) -> Floats | None:
    if prior.kind in _IN_REDSHIFT:
        return np.log(_IN_REDSHIFT[prior.kind](redshift))
    comoving = luminosity_distance_mpc(redshift) / (1 + redshift)
    comoving_slope = comoving_volume_per_redshift(redshift) / (4 * np.pi * comoving**2)
    value, slope = {
        "redshift": (redshift, np.ones_like(redshift)),
        "comoving_distance": (comoving, comoving_slope),
        "luminosity_distance": ((1 + redshift) * comoving, comoving + (1 + redshift) * comoving_slope),
    }[name]
    density = _log_density(prior, value)
    return None if density is None else density + np.log(slope)


def _log_density(prior: RecordedPrior, value: Floats) -> Floats | None:
    """The samples lie within the prior's bounds, so only its shape matters. None if that is not known."""
    try:
        if prior.kind in ("Gaussian", "Normal", "TruncatedGaussian", "TruncatedNormal"):
            return -0.5 * ((value - float(prior.arguments["mu"])) / float(prior.arguments["sigma"])) ** 2
        power = prior.arguments["alpha"] if prior.kind == "PowerLaw" else _POWERS[prior.kind]
        return float(power) * np.log(value)
    except (KeyError, TypeError, ValueError):
        return None
