"""Posterior samples of one star or one binary, and the priors that they can have been drawn under."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.signatures import Signature
from pmeos_mpi.physics.relation import chirp_mass

RadiusPrior = Literal["flat_radius", "flat_compactness", "flat_inverse_compactness"]
TidalPrior = Literal["flat_lambdas", "flat_lambda_tilde"]
MassPrior = Literal["flat_masses", "flat_chirp_mass_and_ratio"]

# One merger's source-frame chirp mass moves by less than this share with the redshift that is assumed.
_CHIRP_MASS_LEEWAY = 0.01


@dataclass(frozen=True)
class StarSamples:
    mass: Floats
    radius_km: Floats
    weight: Floats

    def prior_density(self, prior: RadiusPrior) -> Floats:
        """In (mass, radius), up to a constant."""
        return {
            "flat_radius": np.ones_like(self.mass),
            "flat_compactness": self.mass / self.radius_km**2,
            "flat_inverse_compactness": 1 / self.mass,
        }[prior]

    @property
    def signature(self) -> Signature:
        means, widths = zip(*(moments(v, self.weight) for v in (self.mass, self.radius_km)), strict=True)
        return Signature(
            "mass_radius", means, widths, effective_count(self.mass, self.radius_km, self.weight)
        )


@dataclass(frozen=True)
class BinarySamples:
    """Masses are in the source frame, and star 1 is the heavier."""

    mass_1: Floats
    mass_2: Floats
    tidal_1: Floats
    tidal_2: Floats
    weight: Floats

    @property
    def ratio(self) -> Floats:
        return self.mass_2 / self.mass_1

    @property
    def chirp_mass(self) -> Floats:
        return chirp_mass(self.mass_1, self.mass_2)

    @property
    def effective_tidal(self) -> Floats:
        """Λ̃."""
        first, second = tidal_coefficients(self.ratio)
        return first * self.tidal_1 + second * self.tidal_2

    @property
    def share(self) -> Floats:
        """The part of Λ̃ that is due to star 1."""
        total = self.effective_tidal
        first = tidal_coefficients(self.ratio)[0] * self.tidal_1
        return np.divide(first, total, out=np.full(len(total), 0.5), where=total > 0)

    def prior_density(self, tidal_prior: TidalPrior, mass_prior: MassPrior) -> Floats:
        """In (m1, m2, Λ1, Λ2), up to a constant."""
        density: Floats = np.ones_like(self.mass_1)
        if mass_prior == "flat_chirp_mass_and_ratio":
            density = self.chirp_mass / self.mass_1**2
        if tidal_prior == "flat_lambda_tilde":
            density = density * np.abs(np.linalg.det(tidal_matrix(self.ratio)))
        return density

    @property
    def signature(self) -> Signature:
        effective_tidal = self.effective_tidal
        mass, mass_width = moments(self.chirp_mass, self.weight)
        tidal, tidal_width = moments(effective_tidal, self.weight)
        return Signature(
            "mass_tidal",
            (mass, tidal),
            (max(mass_width, _CHIRP_MASS_LEEWAY * mass), tidal_width),
            effective_count(self.ratio, effective_tidal, self.weight),
        )


def tidal_coefficients(ratio: Floats) -> tuple[Floats, Floats]:
    """The factors of Λ1 and Λ2 in Λ̃."""
    scale = 16 / 13 / (1 + ratio) ** 5
    return scale * (1 + 12 * ratio), scale * (ratio + 12) * ratio**4


def tidal_matrix(ratio: Floats) -> Floats:
    """(n, 2, 2), from (Λ1, Λ2) to the (Λ̃, δΛ̃) of Wade et al. (2014)."""
    eta = ratio / (1 + ratio) ** 2
    of_sum = (1 - ratio) / (1 + ratio) * np.polyval([8944, -13272, 1319], eta) / 2638
    of_difference = np.polyval([3380, 32850, -15910, 1319], eta) / 2638
    return np.array([tidal_coefficients(ratio), (of_sum + of_difference, of_sum - of_difference)]).transpose(
        2, 0, 1
    )


def moments(values: Floats, weight: Floats) -> tuple[float, float]:
    """The mean and the standard deviation."""
    mean = np.average(values, weights=weight)
    return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weight)))


def effective_count(x: Floats, y: Floats, weight: Floats) -> float:
    """Kish's effective size, with a point that a chain repeats taken as one of more weight."""
    merged = np.bincount(np.unique(x + 1j * y, return_inverse=True)[1], weight / weight.sum())
    return float(1 / np.sum(merged**2))
