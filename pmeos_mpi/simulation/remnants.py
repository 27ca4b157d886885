"""The true source-frame f_peak of a merger's remnant."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.physics.relation import Prediction, chirp_mass, mass_powers


@dataclass(frozen=True)
class OnCurve:
    """One EoS's curve f_peak(ℳ), and each merger's scatter about it."""

    curve: Floats
    scatter_hz: float

    @classmethod
    def drawn(cls, prediction: Prediction, radius_km: Floats, rng: np.random.Generator) -> Self:
        """With an error of the relation, as a real EoS would have, that all of its mergers share."""
        mean, covariance = prediction.curves(radius_km @ prediction.weights)
        return cls(rng.multivariate_normal(mean, covariance, method="cholesky"), prediction.scatter_hz)

    @classmethod
    def exact(cls, prediction: Prediction, radius_km: Floats) -> Self:
        return cls(prediction.curves(radius_km @ prediction.weights)[0], 0.0)

    def f_peak_hz(self, mass1: Floats, mass2: Floats, rng: np.random.Generator) -> Floats:
        mean_hz = mass_powers(chirp_mass(mass1, mass2)) @ self.curve
        # With no scatter nothing is drawn, so that one seed gives the same detector noise as with a library.
        return rng.normal(mean_hz, self.scatter_hz) if self.scatter_hz else mean_hz


@dataclass(frozen=True)
class FromLibrary:
    """Merger simulations of one EoS: the nearest in (m1, m2), as in the paper, or a smooth fit to them all."""

    mass1: Floats
    mass2: Floats
    simulated_hz: Floats
    smooth: bool

    def f_peak_hz(self, mass1: Floats, mass2: Floats, rng: np.random.Generator) -> Floats:
        """`mass1` is the heavier."""
        heavier, lighter = np.maximum(self.mass1, self.mass2), np.minimum(self.mass1, self.mass2)
        if self.smooth:
            return _terms(mass1, mass2) @ np.linalg.lstsq(_terms(heavier, lighter), self.simulated_hz)[0]
        return self.simulated_hz[np.hypot(mass1[:, None] - heavier, mass2[:, None] - lighter).argmin(axis=1)]


def _terms(mass1: Floats, mass2: Floats) -> Floats:
    asymmetry = 1 - mass2 / mass1
    return np.c_[mass_powers(chirp_mass(mass1, mass2)), asymmetry, asymmetry**2]
