"""An EoS as rows of pressure and energy density, and the repairs that real tables need."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.physics.pieces import DYN_PER_CM2, G_PER_CM3, LOG_PRESSURE, energy_density
from pmeos_mpi.physics.polytrope import PARAMETERS, TABLE_1
from pmeos_mpi.physics.polytrope_pieces import polytrope_pieces

# Densities in g/cm³: where an inner crust is well under way, and that of nuclei.
INNER_CRUST = 1e13
SATURATION = 2.7e14

# Rows closer than this in ln p are at one pressure; single precision cannot step between them.
_SAME_PRESSURE = 1e-4
# With a smaller relative rise in density, they are no jump, only more rows than are needed.
_LEAST_JUMP = 1e-3
# Matter at nuclear density with less than this share of a crust's pressure holds itself together.
_SELF_BOUND = 1e-2


@dataclass(frozen=True, eq=False)
class EosRows:
    """Both columns rise, but two rows may share a pressure: the density jumps there."""

    pressure_dyn_cm2: Floats
    energy_density_g_cm3: Floats
    notes: tuple[str, ...] = ()  # what was done to the table, for its user

    def __len__(self) -> int:
        return len(self.pressure_dyn_cm2)

    def __getitem__(self, rows: ArrayLike | slice) -> "EosRows":
        pressure, energy = np.array([self.pressure_dyn_cm2, self.energy_density_g_cm3])[:, rows]  # type: ignore[index]
        return EosRows(pressure, energy, self.notes)

    def noting(self, note: str) -> "EosRows":
        return replace(self, notes=(*self.notes, note))

    def above(self, pressure_dyn_cm2: Floats, energy_density_g_cm3: Floats) -> "EosRows":
        """These rows, on top of others."""
        return EosRows(
            np.append(pressure_dyn_cm2, self.pressure_dyn_cm2),
            np.append(energy_density_g_cm3, self.energy_density_g_cm3),
            self.notes,
        )


def polytrope_rows(parameters: ArrayLike, count: int = 2000) -> EosRows:
    """A piecewise polytrope at even steps of ln p, from its surface to past its heaviest star."""
    pieces = polytrope_pieces(np.array(parameters, float).reshape(1, len(PARAMETERS)))[0]
    if np.isnan(pieces[-1, LOG_PRESSURE]):
        raise InputError(f"no EoS has {', '.join(PARAMETERS)} = {np.ravel(parameters).tolist()}")
    log_pressure = np.linspace(pieces[0, LOG_PRESSURE], pieces[-1, LOG_PRESSURE], count)
    return EosRows(np.exp(log_pressure) / DYN_PER_CM2, energy_density(pieces, log_pressure) / G_PER_CM3)


def repaired_rows(pressure_dyn_cm2: Floats, energy_density_g_cm3: Floats) -> EosRows:
    """Rows in order of density, made monotonic and taken down to a surface.

    At least two densities must lie above the last row that has no positive pressure.
    """
    unbound = np.flatnonzero(pressure_dyn_cm2 <= 0)
    first = unbound[-1] + 1 if unbound.size else 0
    rows = _monotonic(pressure_dyn_cm2[first:], energy_density_g_cm3[first:])
    crust = polytrope_rows(TABLE_1["SLy4"])
    pressure, energy = rows.pressure_dyn_cm2[0], rows.energy_density_g_cm3[0]
    if first and energy_density_g_cm3[first - 1] > SATURATION:
        around = slice(first - 1, first + 1)
        return _bare(rows, np.interp(0, pressure_dyn_cm2[around], energy_density_g_cm3[around]))
    if energy > SATURATION and pressure < _SELF_BOUND * _pressure_at(crust, energy):
        return _bare(rows, energy)
    return _with_crust(rows, crust)


def _monotonic(pressure: Floats, energy: Floats) -> EosRows:
    """Matter cannot rest where pressure falls with density, so a star's density jumps across a dip."""
    energy, distinct = np.unique(energy, return_index=True)
    given = pressure[distinct]
    level = np.array(list(accumulate(given, lambda last, p: p if p > last * (1 + _SAME_PRESSURE) else last)))
    firsts = np.flatnonzero(np.diff(level, prepend=0))
    lasts = np.append(firsts[1:], len(level)) - 1
    jumps = lasts[energy[lasts] > energy[firsts] * (1 + _LEAST_JUMP)]
    rows = EosRows(level, energy)[np.union1d(firsts, jumps)]
    dips = given < level * (1 - _SAME_PRESSURE)
    if not dips.any():
        return rows
    return rows.noting(
        f"The pressure dips in {dips.sum()} of the rows, first at {energy[dips][0]:.3g} g/cm³; "
        "each dip is taken as a jump in density."
    )


def _pressure_at(rows: EosRows, energy: ArrayLike) -> Floats:
    return np.exp(np.interp(np.log(energy), np.log(rows.energy_density_g_cm3), np.log(rows.pressure_dyn_cm2)))


def _bare(rows: EosRows, surface_energy: float) -> EosRows:
    """Down to zero pressure along a straight line, as for quark matter."""
    share = np.geomspace(1e-8, 0.8, 80)
    energy = surface_energy + share * (rows.energy_density_g_cm3[0] - surface_energy)
    return rows.above(share * rows.pressure_dyn_cm2[0], energy).noting(
        f"The matter is self-bound: stars end at {surface_energy:.3g} g/cm³, with no crust."
    )


def _with_crust(rows: EosRows, crust: EosRows) -> EosRows:
    start = rows.energy_density_g_cm3[0]
    # Uniform matter is too soft where nuclei would form, so the crust goes on until the two cross.
    stiffer = rows.pressure_dyn_cm2 >= _pressure_at(crust, rows.energy_density_g_cm3)
    if start > INNER_CRUST and (stiffer & (rows.energy_density_g_cm3 < SATURATION)).any():
        rows = rows[stiffer.argmax() :]
    pressure, energy = rows.pressure_dyn_cm2[0], rows.energy_density_g_cm3[0]
    # The gap below the first row is left to the interpolation; it must be wide enough not to be very stiff.
    steepest = energy * (crust.pressure_dyn_cm2 / pressure) ** (1 / 3)
    below = crust[(crust.pressure_dyn_cm2 < 0.99 * pressure) & (crust.energy_density_g_cm3 < steepest)]
    rows = rows.above(below.pressure_dyn_cm2, below.energy_density_g_cm3)
    # Below 10⁷ g/cm³, a crust is a few metres deep.
    return rows.noting(f"The SLy crust is joined on below {energy:.3g} g/cm³.") if start > 1e7 else rows
