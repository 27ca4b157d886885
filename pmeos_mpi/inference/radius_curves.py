"""Functions of one radius, held as logarithms: likelihoods, priors and posteriors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.weights import LEVELS, log_sum_exp, normalised

# A stack of a million events is about 0.005 km wide. Over 6 km, these points are 0.0002 km apart.
_FINE_POINTS = 2**15 + 1
_KDE_POINTS, _KDE_BINS = 601, 1024


@dataclass(frozen=True)
class RadiusCurve:
    """Linear between its points, which are evenly spaced."""

    grid: Grid
    log_value: Floats

    def __call__(self, radius_km: Floats) -> Floats:
        position = np.minimum(
            np.maximum((radius_km - self.grid.low) / self.grid.step, 0), self.grid.points - 1
        )
        left = np.minimum(position.astype(int), self.grid.points - 2)
        below = self.log_value[left]
        return below + (position - left) * (self.log_value[1:][left] - below)

    @classmethod
    def flat(cls, radii: Grid) -> Self:
        return cls(radii, np.zeros(radii.points))

    @classmethod
    def refined(cls, radii: Grid, log_value: Floats) -> Self:
        """A sum of events' logarithms is as smooth as each, so a spline resolves a peak far under a grid step."""
        from scipy.interpolate import CubicSpline

        fine = Grid(radii.low, radii.high, _FINE_POINTS)
        return cls(fine, CubicSpline(radii.values, log_value)(fine.values))

    def times(self, other: "RadiusCurve", power: float = 1.0) -> "RadiusCurve":
        grid = max(self.grid, other.grid, key=lambda grid: grid.points)
        return RadiusCurve(grid, self(grid.values) + power * other(grid.values))

    def as_density(self) -> "RadiusCurve":
        log_area = log_sum_exp(self.log_value + np.log(self.grid.mean_weights * self.grid.width))
        return RadiusCurve(self.grid, self.log_value - log_area)

    def quantiles(self, levels: ArrayLike = LEVELS) -> Floats:
        density = normalised(self.log_value)
        cumulative = np.r_[0, np.cumsum(density[1:] + density[:-1])]
        return np.interp(np.asarray(levels), cumulative / cumulative[-1], self.grid.values)

    def divergence_from(self, other: "RadiusCurve") -> float:
        """The Kullback–Leibler divergence, in nats."""
        log_density = self.as_density().log_value
        log_ratio = log_density - other.as_density()(self.grid.values)
        return max(float(normalised(log_density + np.log(self.grid.mean_weights)) @ log_ratio), 0.0)


def kernel_density(
    radius_km: Floats, weight: Floats, radii: Grid, *, reflect: bool = False, keep_width: bool = False
) -> RadiusCurve:
    """SciPy's default weighted Gaussian estimate (Scott's rule), normalised over `radii`.

    `reflect` is for samples that the range cuts off. `keep_width` draws the samples in toward their mean, by as
    much as the kernel spreads them.
    """
    weight = weight / weight.sum()
    factor = np.sum(weight**2) ** 0.2
    bandwidth = factor * np.sqrt(np.cov(radius_km, aweights=weight))
    if keep_width:
        mean, shrink = weight @ radius_km, 1 / np.sqrt(1 + factor**2)
        radius_km, bandwidth = mean + shrink * (radius_km - mean), shrink * bandwidth
    counts, edges = np.histogram(radius_km[weight > 0], _KDE_BINS, weights=weight[weight > 0])
    centres, counts = ((edges[1:] + edges[:-1]) / 2)[counts > 0], counts[counts > 0]
    if reflect:
        centres, counts = (
            np.r_[centres, 2 * radii.low - centres, 2 * radii.high - centres],
            np.tile(counts, 3),
        )
    grid = Grid(radii.low, radii.high, _KDE_POINTS)
    terms = np.log(counts) - 0.5 * ((grid.values[:, None] - centres) / bandwidth) ** 2
    return RadiusCurve(grid, log_sum_exp(terms, axis=1)).as_density()


def sample_density(radius_km: Floats, radii: Grid) -> RadiusCurve:
    """The density of samples that lie within `radii`, on a grid of its own that fits however narrow they are."""
    margin = radius_km.std()
    near = Grid(max(radius_km.min() - margin, radii.low), min(radius_km.max() + margin, radii.high), 2)
    return kernel_density(radius_km, np.ones(len(radius_km)), near, reflect=True)
