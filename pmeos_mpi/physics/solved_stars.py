"""The stars solved so far along one sequence, one a row, and the cubics that pass through them."""

import math

from pmeos_mpi.arrays import Floats
from pmeos_mpi.jit import helper

Cubic = tuple[float, float, float, float]

# Columns. The rows are kept in order of node.
NODE, MASS, RADIUS, TIDAL = range(4)


@helper
def insert(stars: Floats, count: int, node: int, mass: float, radius: float, tidal: float) -> None:
    place = count
    while place > 0 and stars[place - 1, NODE] > node:
        for column in range(4):
            stars[place, column] = stars[place - 1, column]
        place -= 1
    stars[place, NODE], stars[place, MASS] = node, mass
    stars[place, RADIUS], stars[place, TIDAL] = radius, tidal


@helper
def stencil(count: int, below: int) -> int:
    """The first of the four stars round the interval that starts at `below`."""
    return max(0, min(below - 1, count - 4))


@helper
def _cubic(stars: Floats, first: int, column: int) -> Cubic:
    """Newton's divided differences of a column, at the four stars from `first` on."""
    nodes, values = stars[first:, NODE], stars[first:, column]
    x0, x1, x2, x3 = nodes[0], nodes[1], nodes[2], nodes[3]
    f0, f1, f2, f3 = values[0], values[1], values[2], values[3]
    d01, d12, d23 = (f1 - f0) / (x1 - x0), (f2 - f1) / (x2 - x1), (f3 - f2) / (x3 - x2)
    d012, d123 = (d12 - d01) / (x2 - x0), (d23 - d12) / (x3 - x1)
    return f0, d01, d012, (d123 - d012) / (x3 - x0)


@helper
def _evaluate(stars: Floats, first: int, cubic: Cubic, node: float) -> tuple[float, float, float]:
    """A cubic's value, slope and curvature."""
    value, slope, curvature = cubic[3], 0.0, 0.0
    for order in (2, 1, 0):
        offset = node - stars[first + order, NODE]
        curvature = curvature * offset + 2 * slope
        slope = slope * offset + value
        value = value * offset + cubic[order]
    return value, slope, curvature


@helper
def interpolate(stars: Floats, first: int, column: int, node: float) -> float:
    return _evaluate(stars, first, _cubic(stars, first, column), node)[0]


@helper
def is_peak(stars: Floats, count: int, star: int) -> bool:
    """The last star counts if the mass is still rising there, as where a table ends early."""
    mass = stars[star, MASS]
    return mass > stars[star - 1, MASS] and (star == count - 1 or mass >= stars[star + 1, MASS])


@helper
def peak_node(stars: Floats, count: int, star: int) -> float:
    """Where the mass peaks, next to a star that is heavier than its neighbours."""
    first, node = stencil(count, star - 1), stars[star, NODE]
    cubic = _cubic(stars, first, MASS)
    _, slope, curvature = _evaluate(stars, first, cubic, node)
    shift = 2 * slope / (math.sqrt(max(curvature**2 - 12 * cubic[3] * slope, 0.0)) - curvature)
    return max(stars[star - 1, NODE], min(node + shift, stars[min(star + 1, count - 1), NODE]))


@helper
def interval(stars: Floats, count: int, mass: float, start: int) -> int:
    """The first star, from `start` on, after which the sequence rises through a mass; -1 if there is none."""
    for below in range(start, count - 1):
        if stars[below, MASS] < mass <= stars[below + 1, MASS]:
            return below
    return -1


@helper
def mass_node(stars: Floats, count: int, below: int, mass: float) -> float:
    """Where in an interval the sequence reaches a mass, by Newton's method."""
    first = stencil(count, below)
    cubic = _cubic(stars, first, MASS)
    low, high = stars[below, NODE], stars[below + 1, NODE]
    node = low + (high - low) * (mass - stars[below, MASS]) / (stars[below + 1, MASS] - stars[below, MASS])
    for _ in range(20):
        value, slope, _curvature = _evaluate(stars, first, cubic, node)
        shift = (mass - value) / slope
        node = max(low, min(node + shift, high))
        if abs(shift) < 3e-3 * (high - low):
            break
    return node
