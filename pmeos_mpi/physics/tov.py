"""Mass, radius and tidal deformability of 16 stars at once, from their central pressures.

The Tolman–Oppenheimer–Volkoff and Love-number equations are integrated outward by classical Runge–Kutta.

- The variable is the depth s = √(ln p_c − ln p). Everything is smooth in it at the centre, and even steps in
  it lengthen toward the surface, where little mass is left. Steps end on the joints between pieces.
- The state is r², q = m/r³ and z = y − ε/(q + p), where y = r H′/H is the usual tidal variable. Unlike y, z
  obeys an equation without the sound speed, and is continuous where the density jumps.
- A series gives the first step, and the envelope is added in closed form once it weighs almost nothing.

Units are those of `pieces`: km, with 4π inside p and ε.
"""

import math

from pmeos_mpi.arrays import Floats
from pmeos_mpi.jit import helper
from pmeos_mpi.lanes import Lanes, any_lane, maximum, minimum, sqrt
from pmeos_mpi.physics.pieces import ENTHALPY, LOG_PRESSURE, PRESSURE, matter, matter_in_piece

State = tuple[Lanes, Lanes, Lanes]
Matter = tuple[Lanes, Lanes]

# At fineness 1: the depth that the series reaches, the longest and shortest steps, and the most that ln r may
# grow in one (the equations are stiff where it grows fast, as near the centre).
_SERIES_DEPTH = 0.2
_LONGEST_STEP = 0.15
_SHORTEST_STEP = 0.02
_MOST_GROWTH = 0.25
# The share of a star's mass that may be left to the envelope.
_ENVELOPE_SHARE = 5e-5


@helper
def _series(centre: Matter, edge: Matter, depth: float) -> State:
    """The state at a small depth, with the density linear in r² inside it."""
    central_pressure, central_energy = centre
    pressure, energy = edge
    q = central_energy * (1 / 3) + (energy - central_energy) * (1 / 5)
    gravity = q + pressure
    # The trapezium rule on d r² / d s² = 2 (1 − 2 q r²) p / ((ε + p)(q + p)), solved for r².
    inner = central_pressure / (
        (central_energy + central_pressure) * (central_energy * (1 / 3) + central_pressure)
    )
    outer = pressure / ((energy + pressure) * gravity)
    r2 = depth**2 * (inner + outer) / (1 + 2 * depth**2 * outer * q)
    y = 2 - r2 * (energy * (1 / 21) + pressure * (11 / 7))
    return r2, q, y + ((energy - central_energy) * (2 / 7) - energy) / gravity


@helper
def _slopes(state: State, depth: Lanes, here: Matter, tidal: bool) -> State:
    """The state's derivative with respect to depth."""
    r2, q, z = state
    pressure, energy = here
    gravity = q + pressure
    metric = 1 - 2 * r2 * q
    inertia = r2 * (energy + pressure)
    shared = 1 / (inertia * gravity * metric)  # division is the slow step, so one serves for all
    log_r_slope = 2 * depth * pressure * metric * metric * shared
    contrast = energy - 3 * q
    z_slope = z
    if tidal:
        over_metric, over_gravity = inertia * gravity * shared, inertia * metric * shared
        offset = energy * over_gravity
        y = z + offset
        pull = 2 * r2 * gravity * over_metric
        sources = 6 - y * (1 + r2 * (pressure - energy)) - r2 * (5 * energy + 9 * pressure) - offset * inertia
        z_slope = log_r_slope * (
            sources * over_metric + pull * pull - y * y + offset * contrast * over_gravity
        )
    return 2 * r2 * log_r_slope, contrast * log_r_slope, z_slope


@helper
def _moved(state: State, slopes: State, step: Lanes) -> State:
    return state[0] + step * slopes[0], state[1] + step * slopes[1], state[2] + step * slopes[2]


@helper
def _cross_piece(
    pieces: Floats, piece: int, log_central: Lanes, depth: Lanes, state: State, fineness: float, tidal: bool
) -> tuple[Lanes, State]:
    """Take every star that is not yet there to the foot of a piece. The others take steps of no length."""
    height = log_central - pieces[piece, LOG_PRESSURE]
    foot = maximum(sqrt(maximum(height, 0.0)), depth)
    height = maximum(height, depth * depth)  # a waiting star may be far outside the range of this piece's law
    here = matter_in_piece(pieces, piece, height - depth * depth)
    while any_lane(depth < foot):
        k1 = _slopes(state, depth, here, tidal)
        step = minimum(2 * _MOST_GROWTH * state[0] / k1[0], _LONGEST_STEP)
        end = minimum(foot, depth + maximum(step, _SHORTEST_STEP) * (1 / fineness))
        step = end - depth
        middle = depth + 0.5 * step
        halfway = matter_in_piece(pieces, piece, height - middle * middle)
        there = matter_in_piece(pieces, piece, height - end * end)
        k2 = _slopes(_moved(state, k1, 0.5 * step), middle, halfway, tidal)
        k3 = _slopes(_moved(state, k2, 0.5 * step), middle, halfway, tidal)
        k4 = _slopes(_moved(state, k3, step), end, there, tidal)
        sixth, third = step * (1 / 6), step * (1 / 3)
        state = _moved(_moved(_moved(_moved(state, k1, sixth), k2, third), k3, third), k4, sixth)
        depth, here = end, there
    return depth, state


@helper
def log_tidal_deformability(c: float, y: float) -> float:
    """ln of Λ = ⅔ k₂ / C⁵ from compactness and y at any radius outside the matter (Hinderer 2008)."""
    metric = 1 - 2 * c
    common = metric * metric * (2 - y + 2 * c * (y - 1))
    series = 6 - 3 * y + c * (15 * y - 24 + c * (26 - 22 * y + c * (6 * y - 4 + 4 * c * (1 + y))))
    return math.log((16 / 15) * common / (2 * c * series + 3 * common * math.log1p(-2 * c)))


@helper
def integrate_stars(
    pieces: Floats, log_central: Lanes, fineness: float, tidal: bool
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Mass and radius in km, then the compactness and (if `tidal`) y at the foot of the envelope.

    Errors fall as the fourth power of `fineness`.
    """
    start = _SERIES_DEPTH / fineness
    state = _series(matter(pieces, log_central), matter(pieces, log_central - start**2), start)
    depth = 0 * log_central + start
    piece = len(pieces) - 1
    while True:
        piece -= 1
        if any_lane(log_central - depth * depth > pieces[piece, LOG_PRESSURE]):
            depth, state = _cross_piece(pieces, piece, log_central, depth, state, fineness, tidal)
        r2, q, z = state
        # The pressure at a joint is the weight of what lies above it.
        load, pull = pieces[piece, PRESSURE], r2 * q * q
        if piece == 0 or not any_lane(load * fineness**3 > _ENVELOPE_SHARE * pull):
            break

    r = sqrt(r2)
    metric = 1 - 2 * r2 * q
    compactness = r2 * q * (1 + load * metric / pull)
    # Through a weightless envelope, e^2h (1 − 2M/r) is constant.
    swelling = math.expm1(2 * pieces[piece, ENTHALPY])
    radius = 2 * compactness * r / (2 * compactness - (1 - 2 * compactness) * swelling)
    return compactness * r, radius, compactness, z
