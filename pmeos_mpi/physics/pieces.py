"""The form in which the star solver takes any EoS: an array with one row a piece, in order of pressure.

Above the foot (p₀, ε₀) of its piece, the energy density is

    ε = (ε₀ − B p₀) (p / p₀)^(1/Γ) + B p.

B = 1 / (Γ − 1) makes this a polytrope, and B = 0 a power law between two rows of a table. The density may jump
from one piece to the next. The last row marks the highest pressure, and has no width. Pressures and densities
are in km⁻² and include a factor 4π, which takes it out of every equation.
"""

import math

from pmeos_mpi.arrays import Floats
from pmeos_mpi.jit import helper
from pmeos_mpi.physics import constants
from pmeos_mpi.physics.lanes import Lanes, broadcast, exp, where

# Columns: ln p₀, p₀, ε₀ − B p₀, 1/Γ, B, and the log-enthalpy ∫ dp / (ε + p) from the surface to p₀.
LOG_PRESSURE, PRESSURE, REST_ENERGY, INVERSE_GAMMA, INTERNAL_RATIO, ENTHALPY = range(6)
COLUMNS = 6

G_PER_CM3 = 4 * math.pi * constants.G_PER_CM3
DYN_PER_CM2 = 4 * math.pi * constants.DYN_PER_CM2


@helper
def matter_in_piece(pieces: Floats, piece: int, log_pressure: Lanes) -> tuple[Lanes, Lanes]:
    """Pressure and energy density by one piece's law."""
    pressure = exp(log_pressure)
    compression = exp((log_pressure - pieces[piece, LOG_PRESSURE]) * pieces[piece, INVERSE_GAMMA])
    return pressure, pieces[piece, REST_ENERGY] * compression + pieces[piece, INTERNAL_RATIO] * pressure


@helper
def matter(pieces: Floats, log_pressure: Lanes) -> tuple[Lanes, Lanes]:
    """Pressure and energy density, each lane in its own piece."""
    log_compression = rest_energy = internal_ratio = broadcast(0.0)
    for piece in range(len(pieces) - 1):
        height = log_pressure - pieces[piece, LOG_PRESSURE]
        above = height > 0
        log_compression = where(above, height * pieces[piece, INVERSE_GAMMA], log_compression)
        rest_energy = where(above, pieces[piece, REST_ENERGY], rest_energy)
        internal_ratio = where(above, pieces[piece, INTERNAL_RATIO], internal_ratio)
    pressure = exp(log_pressure)
    return pressure, rest_energy * exp(log_compression) + internal_ratio * pressure


@helper
def highest_sound_speed(pieces: Floats, log_pressure: float) -> float:
    """The highest √(dp/dε) up to a pressure. It is monotonic in a piece, so only their ends are tried."""
    least = math.inf
    for piece in range(len(pieces) - 1):
        foot = pieces[piece, LOG_PRESSURE]
        width = min(log_pressure, pieces[piece + 1, LOG_PRESSURE]) - foot
        if width > 0:
            inverse_gamma = pieces[piece, INVERSE_GAMMA]
            at_foot = inverse_gamma * pieces[piece, REST_ENERGY] / pieces[piece, PRESSURE]
            at_top = at_foot * math.exp(width * (inverse_gamma - 1))
            least = min(least, min(at_foot, at_top) + pieces[piece, INTERNAL_RATIO])
    return 1 / math.sqrt(least)
