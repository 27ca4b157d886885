"""The stars of a tabulated EoS, by the same solver as a polytrope's.

Between rows, ln ε is a monotone cubic (PCHIP) in ln p. The solver gets it as many short power laws.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator

from pmeos_mpi.arrays import Floats
from pmeos_mpi.physics.eos_rows import EosRows
from pmeos_mpi.physics.pieces import DYN_PER_CM2, G_PER_CM3
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.physics.sequence import FINE, solve_sequences
from pmeos_mpi.physics.stars import Stars, as_stars, checked_masses

_WIDEST_PIECE = 0.03  # in ln p


def table_stars(rows: EosRows, masses: ArrayLike = MASSES, curve: bool = False) -> Stars:
    return as_stars(*_solve(rows, checked_masses(masses), curve))


def central_pressure_dyn_cm2(rows: EosRows) -> float:
    """At the centre of the heaviest star."""
    peaks, _, _ = _solve(rows, np.empty(0), False)
    return float(np.exp(peaks[2, 0]) / DYN_PER_CM2)


def interpolation_error_km(rows: EosRows) -> float:
    """How far radii may be off for want of rows, from how they move when every other row is left out.

    Halving the rows makes the error about four times as large. The two sides of a jump always stay.
    """
    steps = np.diff(rows.pressure_dyn_cm2, prepend=rows.pressure_dyn_cm2[0], append=rows.pressure_dyn_cm2[-1])
    ends = (steps[:-1] == 0) | (steps[1:] == 0)
    odd = np.arange(len(rows)) % 2 == 1
    masses = table_stars(rows, []).max_mass[0] * np.array([0.55, 0.7, 0.85])
    whole, *halves = (
        table_stars(part, masses).radius_km for part in (rows, rows[ends | odd], rows[ends | ~odd])
    )
    return float(np.nan_to_num(np.abs(np.subtract(halves, whole))).max() / 3)


def _solve(rows: EosRows, masses: Floats, curve: bool) -> tuple[Floats, Floats, Floats]:
    return solve_sequences(_pieces(rows)[np.newaxis], masses, (0.0, np.inf), True, curve, FINE)


def _pieces(rows: EosRows) -> Floats:
    given = np.log([rows.pressure_dyn_cm2 * DYN_PER_CM2, rows.energy_density_g_cm3 * G_PER_CM3])
    jumps = np.flatnonzero(np.diff(given[0]) == 0) + 1
    log_pressure, log_energy = np.hstack([_subdivided(*smooth) for smooth in np.split(given, jumps, axis=1)])
    pressure, energy, widths = np.exp(log_pressure), np.exp(log_energy), np.diff(log_pressure)

    slope = pressure / (energy + pressure)  # of the log-enthalpy, against ln p
    enthalpy = np.cumsum(np.append(slope[0], widths * (slope[1:] + slope[:-1]) / 2))
    inverse_gamma = np.append(np.diff(log_energy) / np.where(widths > 0, widths, 1), 0)
    pieces = np.column_stack([log_pressure, pressure, energy, inverse_gamma, np.zeros_like(energy), enthalpy])
    return pieces[np.append(widths > 0, True)]


def _subdivided(log_pressure: Floats, log_energy: Floats) -> Floats:
    if len(log_pressure) < 2:
        return np.array([log_pressure, log_energy])
    places = np.append(0, np.cumsum(np.ceil(np.diff(log_pressure) / _WIDEST_PIECE)))
    nodes = np.interp(np.arange(places[-1] + 1), places, log_pressure)
    return np.array([nodes, PchipInterpolator(log_pressure, log_energy)(nodes)])
