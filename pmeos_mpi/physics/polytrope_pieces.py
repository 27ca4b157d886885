"""The paper's four parameters, turned into the solver's pieces."""

import math

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.jit import helper, kernel
from pmeos_mpi.physics.pieces import (
    COLUMNS,
    DYN_PER_CM2,
    ENERGY,
    ENTHALPY,
    G_PER_CM3,
    INTERNAL_RATIO,
    INVERSE_GAMMA,
    LOG_PRESSURE,
    PRESSURE,
)
from pmeos_mpi.physics.polytrope import BRIDGE, CORE_JOINTS, CRUST_GAMMAS, CRUST_JOINTS, CRUST_K

# The solver can leave a star at any joint, once the rest weighs nothing; the extra ones let it leave early.
_CRUST_DENSITIES = np.sort([1e3, 1e9, 2e10, 1e11, *CRUST_JOINTS])
_CRUST_GAMMAS = np.take(CRUST_GAMMAS, np.searchsorted(CRUST_JOINTS, _CRUST_DENSITIES, side="right"))
_LOG_CRUST_DENSITIES = np.log(_CRUST_DENSITIES * G_PER_CM3)
_LOG_CRUST_TOP_PRESSURE = math.log(CRUST_K * CRUST_JOINTS[-1] ** CRUST_GAMMAS[-1] * DYN_PER_CM2)
_LOG_SURFACE_PRESSURE = _LOG_CRUST_TOP_PRESSURE - float(np.diff(_LOG_CRUST_DENSITIES) @ _CRUST_GAMMAS[:-1])
_LOG_BRIDGE = np.log(np.multiply(BRIDGE, G_PER_CM3))
_LOG_CORE_JOINTS = np.log(np.multiply(CORE_JOINTS, G_PER_CM3))
_CRUST = len(_CRUST_DENSITIES)
_ROWS = _CRUST + 5  # the bridge, three core pieces and the end

# The EoS ends past any maximum mass: at this p/ρc² or this density, whichever comes first.
_LOG_HIGHEST_STIFFNESS = math.log(2.5)
_LOG_HIGHEST_DENSITY = math.log(6e16 * G_PER_CM3)
# Parameters that go past this are far outside the box, and would take the solver without end to cross.
_LOG_ABSURD_PRESSURE = math.log(1e41 * DYN_PER_CM2)

# B = 1 / (Γ − 1) has a pole at 1, though ε has none.
_LEAST_GAMMA_GAP = 1e-6


@helper
def _set_piece(row: Floats, log_density: float, log_pressure: float, enthalpy: float, gamma: float) -> None:
    """A polytrope from its foot, where ε + p = ρ e^h."""
    if abs(gamma - 1) < _LEAST_GAMMA_GAP:
        gamma = 1 + _LEAST_GAMMA_GAP
    row[LOG_PRESSURE] = log_pressure
    row[PRESSURE] = math.exp(log_pressure)
    row[INVERSE_GAMMA] = 1 / gamma
    row[INTERNAL_RATIO] = 1 / (gamma - 1)
    row[ENERGY] = math.exp(log_density + enthalpy) - row[PRESSURE]
    row[ENTHALPY] = enthalpy


@helper
def _add_piece(pieces: Floats, piece: int, log_below: float, log_density: float, gamma: float) -> None:
    """Continue p and ε from the piece below, whose foot is at the density e^log_below."""
    below = pieces[piece - 1]
    log_pressure = below[LOG_PRESSURE] + (log_density - log_below) / below[INVERSE_GAMMA]
    rest = (below[ENERGY] - below[INTERNAL_RATIO] * below[PRESSURE]) * math.exp(-log_below)
    enthalpy = math.log(rest + (1 + below[INTERNAL_RATIO]) * math.exp(log_pressure - log_density))
    _set_piece(pieces[piece], log_density, log_pressure, enthalpy, gamma)


@helper
def _add_core(pieces: Floats, log_p1: float, gamma1: float, gamma2: float, gamma3: float) -> bool:
    """Fill the rows above the crust, if there is such an EoS. An unused bridge has no width."""
    crust_foot, crust_gamma = _LOG_CRUST_DENSITIES[-1], _CRUST_GAMMAS[-1]
    first, second = _LOG_CORE_JOINTS[0], _LOG_CORE_JOINTS[1]
    log_pressure = log_p1 * math.log(10) + math.log(DYN_PER_CM2)
    excess = log_pressure - _LOG_CRUST_TOP_PRESSURE - crust_gamma * (first - crust_foot)
    finite = math.isfinite(log_p1 + gamma1 + gamma2 + gamma3)
    if not (finite and excess > 0 and gamma1 > crust_gamma and gamma2 > 0 and gamma3 > 0):
        return False

    crust_end = core_start = first - excess / (gamma1 - crust_gamma)
    bridge_gamma = gamma1
    if core_start < crust_foot:
        crust_end, core_start = _LOG_BRIDGE[0], _LOG_BRIDGE[1]
        excess_at_start = excess - (gamma1 - crust_gamma) * (first - core_start)
        bridge_gamma = crust_gamma + excess_at_start / (core_start - crust_end)

    log_stiffness = log_pressure + gamma2 * (second - first) - second
    rise = (_LOG_HIGHEST_STIFFNESS - log_stiffness) / max(gamma3 - 1, _LEAST_GAMMA_GAP)
    end = min(second + max(rise, 0.0), _LOG_HIGHEST_DENSITY)

    feet = (crust_foot, crust_end, core_start, first, second, end)
    gammas = (bridge_gamma, gamma1, gamma2, gamma3, gamma3)
    for index in range(len(gammas)):
        _add_piece(pieces, _CRUST + index, feet[index], feet[index + 1], gammas[index])
    return pieces[-1, LOG_PRESSURE] < _LOG_ABSURD_PRESSURE


@kernel("void(float64[:, ::1], float64[:, :, ::1])")
def _fill(parameters: Floats, pieces: Floats) -> None:
    crust = pieces[0]
    gamma, log_density = _CRUST_GAMMAS[0], _LOG_CRUST_DENSITIES[0]
    enthalpy = math.log1p(gamma / (gamma - 1) * math.exp(_LOG_SURFACE_PRESSURE - log_density))
    _set_piece(crust[0], log_density, _LOG_SURFACE_PRESSURE, enthalpy, gamma)
    for piece in range(1, _CRUST):
        _add_piece(
            crust, piece, _LOG_CRUST_DENSITIES[piece - 1], _LOG_CRUST_DENSITIES[piece], _CRUST_GAMMAS[piece]
        )

    for eos in range(len(parameters)):
        for piece in range(_CRUST):
            for column in range(COLUMNS):
                pieces[eos + 1, piece, column] = crust[piece, column]
        row = parameters[eos]
        if not _add_core(pieces[eos + 1], row[0], row[1], row[2], row[3]):
            pieces[eos + 1, -1, LOG_PRESSURE] = math.nan


def polytrope_pieces(parameters: Floats) -> Floats:
    """The pieces of each row of (n, 4) parameters. Where there is no EoS, its highest pressure is NaN."""
    # The first holds the crust, for the rest to copy.
    pieces = np.empty((1 + len(parameters), _ROWS, COLUMNS))
    _fill(parameters, pieces)
    return pieces[1:]
