"""The form in which the star solver takes any EoS: an array with one row a piece, in order of pressure.

Above the foot (p₀, ε₀) of its piece, the energy density is

    ε = (p / p₀)^(1/Γ) [ε₀ + B p₀ ((p / p₀)^(1 − 1/Γ) − 1)].

B = 1 / (Γ − 1) makes this a polytrope, and B = 0 a power law between two rows of a table. The density may
jump from one piece to the next. The last row marks the highest pressure, and has no width. Pressures and
densities are in km⁻² and include a factor 4π, which takes it out of every equation.
"""

import math

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.jit import helper
from pmeos_mpi.lanes import Lanes, any_lane, broadcast, exponential, where
from pmeos_mpi.physics import constants

# Columns: ln p₀, p₀, ε₀, 1/Γ, B, and the log-enthalpy ∫ dp / (ε + p) from the surface to p₀.
LOG_PRESSURE, PRESSURE, ENERGY, INVERSE_GAMMA, INTERNAL_RATIO, ENTHALPY = range(6)
COLUMNS = 6

G_PER_CM3 = 4 * math.pi * constants.G_PER_CM3
DYN_PER_CM2 = 4 * math.pi * constants.DYN_PER_CM2


@helper
def _matter(
    height: Lanes, pressure: Lanes, energy: Lanes, inverse_gamma: Lanes, internal: Lanes
) -> tuple[Lanes, Lanes]:
    compression, _ = exponential(height * inverse_gamma)
    # B is huge where Γ is near 1, so the bracket of ε must not be formed by subtraction.
    stiffening, excess = exponential(height * (1 - inverse_gamma))
    return pressure * compression * stiffening, compression * (energy + internal * pressure * excess)


@helper
def matter_in_piece(pieces: Floats, piece: int, height: Lanes) -> tuple[Lanes, Lanes]:
    """Pressure and energy density at a height ln(p / p₀) in one piece."""
    row = pieces[piece]
    return _matter(height, row[PRESSURE], row[ENERGY], row[INVERSE_GAMMA], row[INTERNAL_RATIO])


@helper
def matter(pieces: Floats, log_pressure: Lanes) -> tuple[Lanes, Lanes]:
    """Pressure and energy density, each lane in its own piece."""
    height = pressure = energy = inverse_gamma = internal = broadcast(0.0)
    for piece in range(len(pieces) - 2, -1, -1):
        row = pieces[piece]
        found = height > 0
        height = where(found, height, log_pressure - row[LOG_PRESSURE])
        pressure = where(found, pressure, row[PRESSURE])
        energy = where(found, energy, row[ENERGY])
        inverse_gamma = where(found, inverse_gamma, row[INVERSE_GAMMA])
        internal = where(found, internal, row[INTERNAL_RATIO])
        if not any_lane(height < 1e-30):
            break
    return _matter(height, pressure, energy, inverse_gamma, internal)


def energy_density(pieces: Floats, log_pressure: Floats) -> Floats:
    """ε in double precision, for use outside kernels. The first and last pieces go on without end."""
    own = np.searchsorted(pieces[1:-1, LOG_PRESSURE], log_pressure, side="right")
    foot, pressure, energy, inverse_gamma, internal, _ = pieces[own].T
    height = log_pressure - foot
    excess = np.expm1(height * (1 - inverse_gamma))
    return np.exp(height * inverse_gamma) * (energy + internal * pressure * excess)


@helper
def highest_sound_speed(pieces: Floats, log_pressure: float) -> float:
    """The highest √(dp/dε) up to a pressure. It is monotonic in a piece, so only their ends are tried."""
    least = math.inf
    for piece in range(len(pieces) - 1):
        foot = pieces[piece, LOG_PRESSURE]
        width = min(log_pressure, pieces[piece + 1, LOG_PRESSURE]) - foot
        if width > 0:
            inverse_gamma = pieces[piece, INVERSE_GAMMA]
            internal = pieces[piece, INTERNAL_RATIO]
            at_foot = inverse_gamma * (pieces[piece, ENERGY] / pieces[piece, PRESSURE] - internal)
            at_top = at_foot * math.exp(width * (inverse_gamma - 1))
            least = min(least, min(at_foot, at_top) + internal)
    return 1 / math.sqrt(least)
