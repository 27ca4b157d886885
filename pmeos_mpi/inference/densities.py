"""Kernel density estimates from correlated samples."""

import math
from dataclasses import dataclass

import numpy as np

from pmeos_mpi.arrays import Floats, Integers
from pmeos_mpi.jit import helper, kernel

BANDWIDTH_FACTOR = 0.15  # of the samples' standard deviation, as in the paper's analysis
_KERNEL_REACH = 7.0
_BATCHES = 24  # divisible by 2, 3 and 4, the numbers of detectors
_BINS = 12


@dataclass(frozen=True)
class Grid:
    """Even points, both ends included."""

    low: float
    high: float
    points: int

    @property
    def values(self) -> Floats:
        return np.linspace(self.low, self.high, self.points)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def step(self) -> float:
        return self.width / (self.points - 1)

    @property
    def mean_weights(self) -> Floats:
        """Trapezoid weights that sum to 1."""
        weights = np.full(self.points, 1 / (self.points - 1))
        weights[[0, -1]] /= 2
        return weights


@helper
def _smooth(samples: Floats, low: float, step: float, bandwidth: float, density: Floats) -> None:
    """Bin linearly, mirror about both ends, and convolve."""
    points = len(density)
    # Linear binning has already spread each sample by a sixth of a step squared.
    variance = max((bandwidth / step) ** 2 - 1 / 6, 0.01)
    half = min(int(_KERNEL_REACH * math.sqrt(variance)) + 1, points - 1)
    counts = np.zeros(points + 2 * half)
    for sample in samples:
        position = (sample - low) / step
        column = min(max(int(position), 0), points - 2)
        counts[np.uint64(half + column)] += column + 1 - position
        counts[np.uint64(half + column + 1)] += position - column
    end = half + points - 1
    counts[half] *= 2
    counts[end] *= 2
    for offset in range(1, half + 1):
        counts[half - offset] = counts[half + offset]
        counts[end + offset] = counts[end - offset]

    smoothed = np.zeros(points)
    norm = 0.0
    for offset in range(half + 1):
        weight = math.exp(-0.5 * offset**2 / variance) if offset else 0.5
        below, above = counts[half - offset :], counts[half + offset :]
        for column in range(points):
            smoothed[column] += weight * (below[column] + above[column])
        norm += 2 * weight
    for column in range(points):
        density[column] = smoothed[column] * ((points - 1) / (norm * len(samples)))


@helper
def _noise_factors(samples: Floats, mean: float, deviation: float) -> tuple[float, float]:
    """How many times noisier than independent samples: from autocorrelation, and from repeated chains.

    The chain is cut into batches, each with its own coarse histogram. Their χ² about the mean is the
    autocorrelation time. Detectors' copies of one chain, end to end, show as batches that match.
    """
    size = len(samples) // _BATCHES
    counts = np.zeros((_BATCHES, _BINS))
    totals = np.zeros(_BINS)
    scale = _BINS / (4 * deviation)
    for batch in range(_BATCHES):
        first = batch * len(samples) // _BATCHES
        for sample in samples[first : first + size]:
            counts[batch, np.uint64(min(max(int((sample - mean) * scale + _BINS / 2), 0), _BINS - 1))] += 1
        for column in range(_BINS):
            totals[column] += counts[batch, column]

    products = np.zeros(5)  # of batches 1/k of the chain apart; k = 1 is a batch with itself
    filled = 0
    for column in range(_BINS):
        expected = totals[column] / _BATCHES
        if expected >= 1:
            filled += 1
            for copies in range(1, 5):
                for batch in range(_BATCHES):
                    other = counts[(batch + _BATCHES // copies) % _BATCHES, column]
                    products[copies] += (counts[batch, column] - expected) * (other - expected) / expected
    if filled < 2 or products[1] == 0:
        return 1.0, 1.0
    repeats = 1.0
    for copies in range(2, 5):
        correlation = products[copies] / products[1]
        if correlation > 0.3:  # three times what chance gives
            repeats = max(repeats, 1 + (copies - 1) * correlation)
    return products[1] / ((_BATCHES - 1) * (filled - 1)), repeats


@kernel("void(f8[::1], i8[::1], i8[::1], f8, f8, f4[:, ::1], f8[::1], f8[::1])")
def _estimate(
    samples: Floats,
    offsets: Integers,
    copies: Integers,
    low: float,
    step: float,
    density: Floats,
    bandwidth: Floats,
    effective: Floats,
) -> None:
    for row in range(len(copies)):
        chain = samples[offsets[row] : offsets[row + 1]]
        count = len(chain)
        total = squares = 0.0
        rises = falls = 0
        for i in range(1, count):
            total += chain[i] - chain[0]
            squares += (chain[i] - chain[0]) ** 2
            rises += chain[i] > chain[i - 1]
            falls += chain[i] < chain[i - 1]
        deviation = math.sqrt(max((squares - total**2 / count) / (count - 1), 1e-12))
        bandwidth[row] = BANDWIDTH_FACTOR * deviation
        _smooth(chain, low, step, bandwidth[row], density[row])
        # Sorted samples have lost their order, and would pass for a chain that never mixed.
        is_sorted = min(rises, falls) < copies[row]
        time, repeats = (
            (1.0, 1.0) if is_sorted else _noise_factors(chain, chain[0] + total / count, deviation)
        )
        effective[row] = count / (time * max(repeats, copies[row]))


@dataclass(frozen=True)
class Densities:
    """One row a chain."""

    density: Floats  # scaled to a mean of 1 over the grid
    bandwidth: Floats
    effective_samples: Floats


def estimate_densities(samples: Floats, offsets: Integers, copies: Integers, grid: Grid) -> Densities:
    """Gaussian kernel estimates, reflected at both ends of the grid, of chains laid end to end."""
    rows = len(copies)
    result = Densities(np.empty((rows, grid.points), np.float32), np.empty(rows), np.empty(rows))
    _estimate(
        np.require(samples, float, ["C", "W"]),
        np.require(offsets, np.int64, ["C", "W"]),
        np.require(copies, np.int64, ["C", "W"]),
        grid.low,
        grid.step,
        result.density,
        result.bandwidth,
        result.effective_samples,
    )
    return result


def estimate_density(samples: Floats, grid: Grid, copies: int = 1) -> Densities:
    return estimate_densities(samples, np.array([0, len(samples)]), np.array([copies]), grid)
