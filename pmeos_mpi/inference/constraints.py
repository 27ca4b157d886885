"""Other observations as likelihoods of the EoS: each is an integral along the EoS's curve of stars.

Masses have a flat prior that ends at the EoS's maximum mass and is not renormalised, so an EoS gains or loses
nothing by the stars that it allows above those observed. `constraint_tables` makes the tables.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr

from pmeos_mpi.arrays import Floats
from pmeos_mpi.inference.signatures import Signature
from pmeos_mpi.jit import helper, kernel
from pmeos_mpi.physics.sequence import CURVE_POINTS
from pmeos_mpi.physics.stars import Curve, Stars

_ROOTS = np.sqrt(np.arange(CURVE_POINTS))


@dataclass(frozen=True)
class PulsarMass:
    """L = ∫ dM N(M; mass, error), up to the maximum mass."""

    mass: float
    error: float

    needs_curve: ClassVar[bool] = False

    @property
    def signature(self) -> Signature:
        return Signature("pulsar_mass", (self.mass,), (self.error,), None)

    def log_likelihood(self, stars: Stars) -> Floats:
        return np.where(
            np.isnan(stars.max_mass), -np.inf, log_ndtr((stars.max_mass - self.mass) / self.error)
        )


@dataclass(frozen=True)
class MassRadius:
    """L = ∫ dM ℓ(M, R(M)), where ℓ is the posterior over the sampling prior."""

    table: Floats  # ℓ at even steps of M and of R − slope M, in which the samples are uncorrelated
    mass_range: tuple[float, float]
    offset_range_km: tuple[float, float]
    slope: float
    nodes: int  # of the integral over M
    signature: Signature

    needs_curve: ClassVar[bool] = True

    def log_likelihood(self, stars: Stars) -> Floats:
        curve, result = _curve(stars), np.empty(len(stars.max_mass))
        axes = (*self.mass_range, *self.offset_range_km, self.slope)
        _integrate_star(curve.mass, curve.radius_km, self.table, axes, self.nodes, result)
        return result


@dataclass(frozen=True)
class MassTidal:
    """L = ∫ dℳ dq ℓ(ℳ, q, Λ(m1), Λ(m2)), where ℓ is the posterior over the sampling prior."""

    table: Floats  # ℓ dq at even steps of q, of star 1's share of Λ̃ from 0 to 1, and of Λ̃
    tidal_range: tuple[float, float]
    # (chirp masses, q, 6): m1, m2, their factors in Λ̃, the step of m1, and the chirp mass's weight
    nodes: Floats
    signature: Signature

    needs_curve: ClassVar[bool] = True

    def log_likelihood(self, stars: Stars) -> Floats:
        curve, result = _curve(stars), np.empty(len(stars.max_mass))
        _integrate_binary(curve.mass, curve.log_tidal, self.table, self.tidal_range, self.nodes, result)
        return result


Constraint = PulsarMass | MassRadius | MassTidal


def _curve(stars: Stars) -> Curve:
    if stars.curve is None:
        raise ValueError("this constraint needs solve_stars(..., curve=True)")
    return stars.curve


@helper
def _along(values: Floats, row: int, root: float) -> float:
    """A curve's value root² of its steps below the maximum mass.

    Linear in that root, since radius and Λ both have a square-root turn at the maximum.
    """
    steps = min(int(root * root), CURVE_POINTS - 2)
    near, far = _ROOTS[np.uint64(steps)], _ROOTS[np.uint64(steps + 1)]
    heavier = values[row, np.uint64(CURVE_POINTS - 1 - steps)]
    lighter = values[row, np.uint64(CURVE_POINTS - 2 - steps)]
    return heavier + (lighter - heavier) * (root - near) * (near + far)


@helper
def _look_up(table: Floats, x: float, y: float) -> float:
    """Bilinear, in units of the table's steps. It is 0 outside the table, and for NaN."""
    rows, columns = table.shape
    if not (0 <= x <= rows - 1 and 0 <= y <= columns - 1):
        return 0.0
    i, j = min(int(x), rows - 2), min(int(y), columns - 2)
    row, next_row, column, next_column = np.uint64(i), np.uint64(i + 1), np.uint64(j), np.uint64(j + 1)
    low = table[row, column] * (j + 1 - y) + table[row, next_column] * (y - j)
    high = table[next_row, column] * (j + 1 - y) + table[next_row, next_column] * (y - j)
    return low * (i + 1 - x) + high * (x - i)


@kernel("void(f8[:, ::1], f8[:, ::1], f8[:, ::1], UniTuple(f8, 5), i8, f8[::1])")
def _integrate_star(
    mass: Floats,
    radius: Floats,
    table: Floats,
    axes: tuple[float, float, float, float, float],
    nodes: int,
    result: Floats,
) -> None:
    """The midpoint rule in √(maximum mass − M), which makes the integrand smooth up to the heaviest star."""
    low_mass, high_mass, low_offset, high_offset, slope = axes
    per_mass = (table.shape[0] - 1) / (high_mass - low_mass)
    per_offset = (table.shape[1] - 1) / (high_offset - low_offset)
    for row in range(len(result)):
        lightest, heaviest = mass[row, 0], mass[row, -1]
        result[row] = -math.inf
        if not (heaviest > low_mass and lightest < high_mass):
            continue
        per_root = math.sqrt((CURVE_POINTS - 1) / (heaviest - lightest))
        first = math.sqrt(max(heaviest - high_mass, 0.0))
        stride = (math.sqrt(heaviest - max(lightest, low_mass)) - first) / nodes
        total = 0.0
        for node in range(nodes):
            root = first + (node + 0.5) * stride
            here = heaviest - root * root
            offset = _along(radius, row, root * per_root) - slope * here
            total += root * _look_up(table, (here - low_mass) * per_mass, (offset - low_offset) * per_offset)
        if total > 0:
            result[row] = math.log(2 * stride * total)


@kernel("void(f8[:, ::1], f8[:, ::1], f8[:, :, ::1], UniTuple(f8, 2), f8[:, :, ::1], f8[::1])")
def _integrate_binary(
    mass: Floats, log_tidal: Floats, table: Floats, span: tuple[float, float], nodes: Floats, result: Floats
) -> None:
    per_share, per_tidal = table.shape[1] - 1, (table.shape[2] - 1) / (span[1] - span[0])
    for row in range(len(result)):
        lightest, heaviest = mass[row, 0], mass[row, -1]
        per_step = (CURVE_POINTS - 1) / (heaviest - lightest)
        total = 0.0
        for chirp in range(nodes.shape[0]):
            for ratio in range(nodes.shape[1]):
                node = nodes[chirp, ratio]
                # A cell that the maximum mass cuts counts in part, which keeps the likelihood continuous.
                allowed = (heaviest - node[0]) / node[4] + 0.5
                if not (allowed > 0 and lightest <= node[1] <= heaviest):
                    continue
                root_1 = math.sqrt(max(heaviest - node[0], 0.0) * per_step)
                root_2 = math.sqrt((heaviest - node[1]) * per_step)
                first = node[2] * math.exp(_along(log_tidal, row, root_1))
                both = first + node[3] * math.exp(_along(log_tidal, row, root_2))
                value = _look_up(table[ratio], first / both * per_share, (both - span[0]) * per_tidal)
                total += min(allowed, 1.0) * node[5] * value
        result[row] = math.log(total) if total > 0 else -math.inf
