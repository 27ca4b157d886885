"""Gaussian averages of a tabulated function, at any centre and width, in constant time.

A function is held as a pyramid. Level 0 is the table itself; level k has 2^k times its step, and is smoothed
by a Gaussian of that step. An average takes the coarsest level that is well under the wanted width, and adds
the missing variance with a short sum. All terms are positive, so far tails keep their relative accuracy.
Positions and variances are in steps of the table.
"""

import math

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.jit import helper

LEVELS = 8
# Columns on each side of the table, at every level, for what smoothing spreads beyond it.
MARGIN = 16
# Ratios are floored here, 12 widths from a Gaussian peak, so that no one event can veto a radius.
MIN_RATIO = 1e-30


@helper
def new_pyramid(points: int) -> Floats:
    return np.empty((LEVELS, points + 2 * MARGIN))


@helper
def _level_size(pyramid: Floats, level: int) -> int:
    return ((pyramid.shape[1] - 2 * MARGIN - 1) >> level) + 1 + 2 * MARGIN


@helper
def _average_on_level(pyramid: Floats, level: int, centre: float, variance: float, reach: float) -> float:
    """Centre and variance are in this level's columns. The weights advance by multiplication."""
    last = _level_size(pyramid, level) - 1
    taps = int(reach * math.sqrt(variance)) + 1
    if centre < -taps or centre > last + taps:
        return pyramid[0, 0]
    nearest = math.floor(centre + 0.5)
    decay = math.exp(-1 / variance)
    step_up = math.exp((centre - nearest - 0.5) / variance)
    step_down = decay / step_up
    up = down = norm = 1.0
    total = pyramid[level, np.uint64(min(max(nearest, 0), last))]
    for tap in range(1, taps + 1):
        up *= step_up
        down *= step_down
        step_up *= decay
        step_down *= decay
        # Unsigned indices spare numba's test for negative ones.
        total += up * pyramid[level, np.uint64(min(max(nearest + tap, 0), last))]
        total += down * pyramid[level, np.uint64(min(max(nearest - tap, 0), last))]
        norm += up + down
    return total / norm


@helper
def fill_pyramid(pyramid: Floats, values: Floats, outside: float, floor: float) -> tuple[float, float]:
    """Hold `values`, raised to `floor`, with `outside` beyond both ends.

    Returns ln(highest ÷ lowest), and the widths that a Gaussian must be followed for with that contrast.
    """
    points = len(values)
    lowest = highest = outside
    for column in range(pyramid.shape[1]):
        value = max(values[column - MARGIN], floor) if MARGIN <= column < MARGIN + points else outside
        if column == MARGIN or column == MARGIN + points - 1:
            value = (value + outside) / 2
        pyramid[0, column] = value
        lowest, highest = min(lowest, value), max(highest, value)
    contrast = math.log(highest / lowest)
    reach = math.sqrt(2 * (contrast + 9))

    weights = np.empty(2 * int(2 * reach) + 3)
    half = len(weights) // 2
    for level in range(1, LEVELS):
        if level <= 2:
            variance = 4.0 if level == 1 else 3.0  # what is missing from two steps squared
            norm = 1 / math.sqrt(2 * math.pi * variance)
            for tap in range(len(weights)):
                weights[tap] = norm * math.exp(-((tap - half) ** 2) / (2 * variance))
        last = _level_size(pyramid, level - 1) - 1
        for column in range(_level_size(pyramid, level)):
            first = 2 * column - MARGIN - half
            total = 0.0
            for tap in range(len(weights)):
                total += weights[tap] * pyramid[level - 1, np.uint64(min(max(first + tap, 0), last))]
            pyramid[level, column] = total
    return contrast, reach


@helper
def gaussian_average(pyramid: Floats, centre: float, variance: float, reach: float) -> float:
    level = 0
    variance = max(variance, 0.4)  # a narrower Gaussian falls between the columns
    while level < LEVELS - 1 and variance >= 8:
        level += 1
        centre *= 0.5
        variance *= 0.25
    return _average_on_level(pyramid, level, centre + MARGIN, variance - min(level, 1), reach)


@helper
def cubic_weights(position: float, points: int) -> tuple[int, float, float, float, float]:
    """The first of four neighbouring columns, and their Lagrange weights at `position`."""
    first = min(max(int(position) - 1, 0), points - 4)
    a = position - first
    b, c, d = a - 1, a - 2, a - 3
    return first, -b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6
