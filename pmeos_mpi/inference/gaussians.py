"""Gaussian averages of a tabulated function, 16 at a time, at any centre and width, in constant time.

A function is held as a pyramid. Level 0 is the table itself; level k has 2^k times its step, and is smoothed
by a Gaussian of that step. An average takes the coarsest level that is well under the wanted width, and adds
the missing variance with a short sum. All terms are positive, so far tails keep their relative accuracy.
Positions and variances are in steps of the table.
"""

import math
from typing import NamedTuple

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.jit import helper
from pmeos_mpi.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    broadcast,
    lane_numbers,
    lane_sum,
    load,
    maximum,
    minimum,
    rough_power_of_two,
    rounded,
    sqrt,
    store,
    where,
)

LEVELS = 8
# Ratios are floored here, 12 widths from a Gaussian peak, so that no one event can veto a radius.
MIN_RATIO = 1e-30

# Columns on each side of every level: those that smoothing reaches, then one load's worth that it never does.
_MARGIN = 16 + WIDTH
# With values from 1 to the first of these, and weights down to e^(the second), single precision holds all.
_MOST_CONTRAST, _LEAST_EXPONENT = 1e36, -85.0
# The series for a bell's shape is followed for this many widths, and may change its exponent by this share.
_SERIES_WIDTHS, _MOST_CHANGE = 5.0, 0.7
_PER_NAT = 1 / math.log(2)  # doublings
_MOST_LOADS = 64  # which span any level
# The rows of a pyramid's scratch array.
_LEVEL, _FIRST, _LOADS, _START, _STEP, _A1, _A2, _A3, _A4, _TOTAL, _NORM, _SCRATCH_ROWS = range(12)

Cumulants = tuple[Lanes, Lanes, Lanes]  # the second to the fourth
Bell = tuple[Lanes, Lanes, Lanes, Lanes]  # the factors of t to t⁴ in its exponent


class Pyramid(NamedTuple):
    levels: Floats  # in units of `lowest`
    scratch: Floats  # what passes from lanes to a loop over them, and back
    points: int
    lowest: float
    contrast: float  # ln(highest ÷ lowest)
    reach: float  # the widths that a Gaussian must be followed for with that contrast


@helper
def new_levels(points: int) -> Floats:
    return np.empty((LEVELS, points + 2 * _MARGIN), np.float32)


@helper
def _columns(levels: Floats, level: int, first: int) -> Lanes:
    """A level is constant at both ends, so columns beyond them are those at the end."""
    return load(levels, level * levels.shape[1] + min(max(first, 0), levels.shape[1] - WIDTH))


@helper
def fill_pyramid(levels: Floats, values: Floats, outside: float, floor: float) -> Pyramid:
    """Hold `values`, raised to `floor`, with `outside` beyond both ends."""
    lowest = highest = outside
    for value in values:
        lowest, highest = min(lowest, value), max(highest, value)
    lowest = max(lowest, floor, highest / _MOST_CONTRAST)
    contrast = math.log(highest / lowest)
    reach = math.sqrt(2 * (contrast + 9))

    levels[:] = beyond = outside / lowest
    table, scratch = levels[0, _MARGIN:], np.empty((_SCRATCH_ROWS, WIDTH), np.float32)
    for column in range(len(values)):
        table[column] = max(values[column] / lowest, 1.0)
    for end in (0, len(values) - 1):
        table[end] = (table[end] + beyond) / 2

    weights = np.empty(int(2 * reach) + 2, np.float32)
    for level in range(1, LEVELS):
        if level <= 2:
            variance = 4.0 if level == 1 else 3.0  # what is missing from two steps squared
            for tap in range(len(weights)):
                weights[tap] = math.exp(max(-(tap**2) / (2 * variance), _LEAST_EXPONENT))
        for first in range(WIDTH, (len(values) >> level) + 2 * _MARGIN - WIDTH, WIDTH // 2):
            centre = 2 * first - _MARGIN
            total, norm = _columns(levels, level - 1, centre), broadcast(1.0)
            for tap in range(1, len(weights)):
                pair = _columns(levels, level - 1, centre - tap) + _columns(levels, level - 1, centre + tap)
                total, norm = total + weights[tap] * pair, norm + 2 * weights[tap]
            store(scratch, 0, total / norm)
            for column in range(WIDTH // 2):
                levels[level, first + column] = scratch[0, 2 * column]
    return Pyramid(levels, scratch, len(values), lowest, contrast, reach)


@helper
def _bell(variance: Lanes, third: Lanes, fourth: Lanes) -> tuple[Bell, Lanes]:
    """log₂ of the density with these cumulants, in powers of t widths from its mean, by Edgeworth's series.

    Also how many times wider than a Gaussian its heavier tail can be.
    """
    cubic = third / (6 * variance * sqrt(variance))
    quartic = fourth / (24 * variance * variance) - 4.5 * cubic * cubic
    change = 2 * _SERIES_WIDTHS * (maximum(cubic, 0 - cubic) + _SERIES_WIDTHS * maximum(quartic, 0 - quartic))
    held = _MOST_CHANGE / maximum(change, _MOST_CHANGE)
    cubic, quartic = held * cubic, held * quartic
    linear, square = -3 * cubic, -0.5 - 6 * quartic - 9 * cubic * cubic
    terms = _PER_NAT * linear, _PER_NAT * square, _PER_NAT * cubic, _PER_NAT * quartic
    return terms, 1 / sqrt(1 - held * change)


@helper
def _sum(levels: Floats, scratch: Floats, index: int, shaped: bool) -> None:
    """One lane's weighted sum, and the sum of its weights."""
    level, first, step = int(scratch[_LEVEL, index]), int(scratch[_FIRST, index]), scratch[_STEP, index]
    t = scratch[_START, index] + step * lane_numbers()
    total = norm = broadcast(0.0)
    for part in range(int(scratch[_LOADS, index])):
        exponent = (-0.5 * _PER_NAT) * t * t
        if shaped:
            held = minimum(maximum(t, -_SERIES_WIDTHS), _SERIES_WIDTHS)
            higher = held * (scratch[_A3, index] + held * scratch[_A4, index])
            exponent = t * (scratch[_A1, index] + t * (scratch[_A2, index] + higher))
        weight = rough_power_of_two(maximum(exponent, _LEAST_EXPONENT * _PER_NAT))
        total, norm = total + weight * _columns(levels, level, first + part * WIDTH), norm + weight
        t = t + step * broadcast(WIDTH)
    # Dividing by the weights' own sum leaves no bias for a million flat events to add up.
    scratch[_TOTAL, index], scratch[_NORM, index] = lane_sum(total), lane_sum(norm)


@helper
def gaussian_averages(pyramid: Pyramid, centre: Lanes, cumulants: Cumulants, shaped: bool) -> Lanes:
    """If `shaped`, small third and fourth cumulants give each Gaussian a skew and tails."""
    variance, third, fourth = cumulants
    variance = maximum(variance, 0.4)  # a narrower Gaussian falls between the columns
    level, scale = broadcast(0.0), broadcast(1.0)
    for _ in range(LEVELS - 1):
        coarser = variance > 8
        if not any_lane(coarser):
            break
        level, scale = where(coarser, level + 1, level), where(coarser, 0.5 * scale, scale)
        variance = where(coarser, 0.25 * variance, variance)
    centre, variance, cube = centre * scale + _MARGIN, variance - minimum(level, 1), scale * scale * scale
    bell, widening = _bell(variance, third * cube, fourth * cube * scale)

    step = 1 / sqrt(variance)
    span = pyramid.reach * variance * step * (widening if shaped else broadcast(1.0))
    outside = maximum(WIDTH - centre, centre - (pyramid.points * scale + (2 * _MARGIN - WIDTH))) > span
    loads = where(outside, 0, minimum(rounded(span * (2 / WIDTH) + 0.5), _MOST_LOADS))
    first = rounded(centre - (WIDTH / 2) * loads + 0.5)
    levels, scratch = pyramid.levels, pyramid.scratch
    if any_lane(loads > 0):
        for row, values in enumerate((level, first, loads, (first - centre) * step, step, *bell)):
            store(scratch, row * WIDTH, values)
        for index in range(WIDTH):
            _sum(levels, scratch, index, shaped)
    averages = load(scratch, _TOTAL * WIDTH) / load(scratch, _NORM * WIDTH)
    return pyramid.lowest * where(outside, levels[0, 0], averages)
