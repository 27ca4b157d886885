"""Eq. 5, the relation between f_peak, chirp mass and radius, and its errors.

    f_peak [kHz] = b0 + b1 ℳ + b2 ℳ² + b3 R ℳ + b4 R ℳ² + b5 R² ℳ

At one radius this is a quadratic in ℳ. A *curve* is that quadratic's three coefficients, in Hz, in powers of
ℳ − PIVOT_MASS.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pmeos_mpi.arrays import Floats

MASSES = (1.2, 1.4, 1.6, 1.8)  # M☉, of the stars whose radii the relation takes
PIVOT_MASS = 1.2
HZ_PER_KHZ = 1000.0
# Simulations at this many chirp masses define an EoS's own offset curve, with a point to spare.
MIN_MASSES_FOR_CURVE = 4


def chirp_mass(mass1: Any, mass2: Any) -> Floats:
    return (mass1 * mass2) ** 0.6 / (mass1 + mass2) ** 0.2


def mass_powers(chirp_mass: ArrayLike) -> Floats:
    """(..., 3), such that `mass_powers(ℳ) @ curve` is f_peak in Hz."""
    return (np.asarray(chirp_mass)[..., None] - PIVOT_MASS) ** np.arange(3)


def _curve_basis(radius_km: ArrayLike) -> Floats:
    """(..., 3, 6), such that `_curve_basis(R) @ b` is the curve at R."""
    r = np.asarray(radius_km, dtype=float)[..., None]
    constant = np.array([1.0, 0, 0])
    linear = np.array([PIVOT_MASS, 1, 0])
    square = np.array([PIVOT_MASS**2, 2 * PIVOT_MASS, 1])
    terms = np.broadcast_arrays(constant, linear, square, r * linear, r * square, r**2 * linear)
    return HZ_PER_KHZ * np.stack(terms, axis=-1)


@dataclass(frozen=True)
class Fit:
    """The Gaussian law of Eq. 5's six coefficients."""

    mean: Floats
    covariance: Floats

    def curves(self, radius_km: ArrayLike) -> tuple[Floats, Floats]:
        """The mean (..., 3) and covariance (..., 3, 3) of the curve at each radius."""
        basis = _curve_basis(radius_km)
        return basis @ self.mean, basis @ self.covariance @ basis.swapaxes(-1, -2)


@dataclass(frozen=True)
class Prediction:
    """The calibrated method's one prediction: Eq. 5 at a weighted mean of the four radii."""

    weights: Floats
    fit: Fit
    offset_sizes: Floats  # of the three coefficients of an EoS's own offset curve δ(ℳ)
    scatter_hz: float  # of one merger about that curve
    chirp_mass_range: Floats  # of the simulations behind the fit
    radius_range_km: Floats
    error_scale: float = 1.0  # below 1, a better relation than today's

    def curves(self, radius_km: ArrayLike) -> tuple[Floats, Floats]:
        """As `Fit.curves`, with the offset: the errors that all mergers of one EoS share."""
        mean, covariance = self.fit.curves(radius_km)
        return mean, self.error_scale**2 * (covariance + np.diag(self.offset_sizes**2))


@dataclass(frozen=True)
class Relation:
    fits: tuple[Fit, ...]  # for the paper method, one for each of MASSES
    prediction: Prediction | None  # for the calibrated method


@dataclass(frozen=True)
class Simulations:
    """Merger simulations, one a row."""

    eos: NDArray[np.str_]
    chirp_mass: Floats
    f_peak_hz: Floats
    radius_km: Floats  # (rows, 4)

    def design(self, weights: Floats) -> Floats:
        return np.einsum("ni,nij->nj", mass_powers(self.chirp_mass), _curve_basis(self.radius_km @ weights))

    def rows_by_eos(self) -> list[NDArray[np.bool_]]:
        return [self.eos == name for name in np.unique(self.eos)]

    def rows_with_curves(self) -> list[NDArray[np.bool_]]:
        return [
            rows for rows in self.rows_by_eos() if len(set(self.chirp_mass[rows])) >= MIN_MASSES_FOR_CURVE
        ]


def fit_relation(table: Simulations) -> Relation:
    return Relation(tuple(_least_squares(table, weights) for weights in np.eye(4)), _fit_prediction(table))


def _least_squares(table: Simulations, weights: Floats) -> Fit:
    design = table.design(weights)
    inverse = np.linalg.pinv(design)
    mean = inverse @ table.f_peak_hz
    variance = np.sum((table.f_peak_hz - design @ mean) ** 2) / (len(design) - len(mean))
    return Fit(mean, variance * inverse @ inverse.T)


def leave_one_out(table: Simulations, weights: Floats) -> tuple[Floats, Floats]:
    """Each simulation's residual from the fit that lacks its EoS, and those fits' coefficients."""
    design = table.design(weights)
    residual_hz = np.empty(len(design))
    coefficients = []
    for rows in table.rows_by_eos():
        coefficients.append(np.linalg.lstsq(design[~rows], table.f_peak_hz[~rows])[0])
        residual_hz[rows] = table.f_peak_hz[rows] - design[rows] @ coefficients[-1]
    return residual_hz, np.array(coefficients)


def _fit_prediction(table: Simulations) -> Prediction:
    """Choose the weights, and size the three errors, by how well each EoS is predicted from the others."""
    # Quarters are as fine as a dozen EoS can tell apart.
    candidates = [np.array(w) / 4 for w in product(range(5), repeat=4) if sum(w) == 4]
    residuals_hz = np.array([leave_one_out(table, weights)[0] for weights in candidates])
    errors = np.array([np.mean(residuals_hz[:, rows] ** 2, axis=1) for rows in table.rows_by_eos()])
    # Each EoS counts once. The best candidate is partly luck, so take the mean of all within its standard error.
    best = errors[:, errors.mean(axis=0).argmin()]
    tied = errors.mean(axis=0) <= best.mean() + best.std(ddof=1) / np.sqrt(len(best))
    weights = np.mean(candidates, axis=0, where=tied[:, None])
    residual_hz, coefficients = leave_one_out(table, weights)
    jackknife = (len(coefficients) - 1) * np.cov(coefficients.T, bias=True)
    fit = Fit(_least_squares(table, weights).mean, jackknife)

    radius_km = table.radius_km @ weights
    powers = mass_powers(table.chirp_mass)
    groups = table.rows_with_curves()
    offsets = np.array([np.linalg.lstsq(powers[rows], residual_hz[rows])[0] for rows in groups])
    # A left-out EoS's residual holds the coefficients' error too, which must not be counted twice.
    _, from_coefficients = fit.curves([radius_km[rows].mean() for rows in groups])
    total = np.mean(offsets**2, axis=0)
    offset_variance = np.maximum(total - np.diag(from_coefficients.mean(axis=0)), total / 4)

    # About each EoS's mean, not its curve: a quadratic through a few points absorbs real scatter.
    squares = sum(np.sum((residual_hz[rows] - residual_hz[rows].mean()) ** 2) for rows in groups)
    scatter_hz = np.sqrt(squares / sum(rows.sum() - 1 for rows in groups))
    return Prediction(
        weights,
        fit,
        np.sqrt(offset_variance),
        float(scatter_hz),
        np.array([table.chirp_mass.min(), table.chirp_mass.max()]),
        np.array([radius_km.min(), radius_km.max()]),
    )
