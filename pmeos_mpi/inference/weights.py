"""Arithmetic on importance weights, which are held as logarithms."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.arrays import Floats, Integers

LEVELS = (0.05, 0.5, 0.95)


def log_sum_exp(values: Floats, axis: int | None = None) -> Floats:
    """SciPy's function of this name is several times slower on the large arrays that need it."""
    peak = np.maximum(np.max(values, axis=axis, keepdims=True), -np.finfo(float).max)
    # Terms that underflow take a slow path, and count for nothing anyway.
    terms = np.exp(np.maximum(values - peak, -600))
    return np.log(terms.sum(axis=axis)) + np.squeeze(peak, axis)


def normalised(log_weight: Floats) -> Floats:
    weight = np.exp(log_weight - log_weight.max())
    return weight / weight.sum()


def effective_size(log_weight: Floats) -> float:
    return float(1 / np.sum(normalised(log_weight) ** 2))


def largest_power(allowed: Callable[[float], bool], most: float) -> float:
    """The highest power of a likelihood, up to `most`, that is `allowed`."""
    if allowed(most):
        return most
    low, high = 1e-12 * most, most
    for _ in range(10):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low


def resample(log_weight: Floats, count: int, rng: np.random.Generator) -> Integers:
    """Rows in proportion to their weights, with the fewest repeats (systematic resampling), in random order."""
    rows = np.searchsorted(np.cumsum(normalised(log_weight)), (np.arange(count) + rng.random()) / count)
    return rng.permutation(np.minimum(rows, len(log_weight) - 1))


def quantiles(values: Floats, weight: Floats | None = None, levels: ArrayLike = LEVELS) -> Floats:
    """(..., levels) of values that are (samples, ...). NaN, a mass that an EoS does not reach, is left out."""
    weight = np.ones(len(values)) if weight is None else weight
    columns = values.reshape(len(values), -1).T
    result = np.full((len(columns), np.size(levels)), np.nan)
    for row, column in zip(result, columns, strict=True):
        kept = np.flatnonzero(~np.isnan(column) & (weight > 0))
        if len(kept):
            order = kept[np.argsort(column[kept])]
            below = np.cumsum(weight[order]) - weight[order] / 2
            row[:] = np.interp(np.asarray(levels), below / weight[order].sum(), column[order])
    return result.reshape(*values.shape[1:], -1)


def quasi_random(count: int, dimensions: int, stream: int = 0) -> Floats:
    """Points that fill the open unit cube evenly: Roberts's additive sequence, shifted for each stream.

    It does as well here as Sobol's, which would cost each rank the second that scipy.stats takes to import.
    """
    root = np.roots(np.r_[1, np.zeros(dimensions - 1), -1, -1]).real.max()
    shift = np.random.default_rng(stream).random(dimensions)
    return (shift + np.arange(count)[:, None] / root ** np.arange(1, dimensions + 1)) % 1
