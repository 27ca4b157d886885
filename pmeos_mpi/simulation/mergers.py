"""The mergers that a network detects in their inspiral."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.physics import cosmology
from pmeos_mpi.physics.relation import chirp_mass
from pmeos_mpi.simulation.detectors import draw_responses, inspiral_snr

_PILOT_SOURCES, _PILOT_SHELLS = 2048, 256
_GPC3_PER_MPC3 = 1e-9


@dataclass(frozen=True)
class Mergers:
    """One row a merger."""

    mass1: Floats  # M☉, source frame
    mass2: Floats
    redshift: Floats
    distance_mpc: Floats
    measured_distance_mpc: Floats
    responses: Floats  # (events, detectors)
    snr: Floats  # of the inspiral, at the measured distance

    def __len__(self) -> int:
        return len(self.snr)

    def take(self, rows: Any) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


@dataclass(frozen=True)
class Survey:
    """An isotropic population at a constant comoving rate, cut on its inspiral SNR."""

    network: str
    component_mass: tuple[float, float]
    max_redshift: float
    distance_error: float  # of ln d
    snr_threshold: float

    def detections(self, rate_gpc3_yr: float, years: float) -> float:
        snr, volume_gpc3, _ = _pilot(self)
        return float(rate_gpc3_yr * years * volume_gpc3[snr >= self.snr_threshold].sum())

    def threshold_for(self, events: int, rate_gpc3_yr: float, years: float) -> float:
        """The inspiral SNR that this many mergers pass."""
        snr, volume_gpc3, _ = _pilot(self)
        return float(np.interp(events, rate_gpc3_yr * years * np.cumsum(volume_gpc3), snr))

    def draw(self, count: int, rng: np.random.Generator) -> Mergers:
        redshift, cumulative = _volume_within_reach(self)
        parts: list[Mergers] = []
        while sum(map(len, parts)) < count:
            candidates = self._observe(np.interp(rng.random(2 * count + 256), cumulative, redshift), rng)
            parts.append(candidates.take(candidates.snr >= self.snr_threshold))
        return Mergers.joined(parts).take(slice(count))

    def _observe(self, redshift: Floats, rng: np.random.Generator) -> Mergers:
        """Random sources at these redshifts. Rows of a 2-D `redshift` are the same sources again."""
        count: int = redshift.shape[-1]
        mass2, mass1 = np.sort(np.abs(rng.normal(*self.component_mass, (2, count))), axis=0)
        responses = draw_responses(self.network, rng.uniform(-1, 1, count), rng)
        distance_mpc = cosmology.luminosity_distance_mpc(redshift)
        measured_mpc = distance_mpc * np.exp(self.distance_error * rng.standard_normal(count))
        # Detection depends on what is measured, not on the truth, so the analysis needs no selection term.
        snr = inspiral_snr(self.network, responses, chirp_mass(mass1, mass2) * (1 + redshift), measured_mpc)
        return Mergers(mass1, mass2, redshift, distance_mpc, measured_mpc, responses, snr)


@cache
def _pilot(survey: Survey) -> tuple[Floats, Floats, Floats]:
    """Sources that fill the volume, loudest first: their SNR, the volume that each stands for, and redshift."""
    rng = np.random.default_rng(0)
    step = np.log(1e4) / _PILOT_SHELLS
    depth = np.arange(_PILOT_SHELLS)[:, None] + rng.random(_PILOT_SOURCES)
    redshift = survey.max_redshift * np.exp(-step * depth)
    snr = survey._observe(redshift, rng).snr.ravel()
    volume_gpc3 = cosmology.merger_density(redshift) * redshift * step * _GPC3_PER_MPC3 / _PILOT_SOURCES
    order = np.argsort(-snr)
    return snr[order], volume_gpc3.ravel()[order], redshift.ravel()[order]


@cache
def _volume_within_reach(survey: Survey) -> tuple[Floats, Floats]:
    """Redshifts out to beyond the farthest detection, and the share of mergers within each."""
    snr, _, redshift = _pilot(survey)
    if snr[_PILOT_SOURCES] < survey.snr_threshold:
        raise InputError(f"simulate: next to no merger reaches an inspiral SNR of {survey.snr_threshold:g}")
    reach = min(1.2 * redshift[snr >= survey.snr_threshold].max(), survey.max_redshift)
    edges = np.linspace(0, reach, 2049)
    cumulative = np.r_[0, np.cumsum(cosmology.merger_density((edges[1:] + edges[:-1]) / 2))]
    return edges, cumulative / cumulative[-1]


def listed_mergers(
    network: str, mass1: Floats, mass2: Floats, distance_mpc: Floats, inclination: Floats, snr: Floats
) -> Mergers:
    """A list's mergers, not redshifted. It gives no sky positions, so responses are scaled to its SNRs."""
    responses = draw_responses(network, np.cos(inclination), np.random.default_rng(0))
    responses *= (snr / inspiral_snr(network, responses, chirp_mass(mass1, mass2), distance_mpc))[
        :, None
    ] ** 2
    heavier, lighter = np.maximum(mass1, mass2), np.minimum(mass1, mass2)
    return Mergers(heavier, lighter, np.zeros(len(snr)), distance_mpc, distance_mpc, responses, snr)
