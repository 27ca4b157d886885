"""EoS tables: CompOSE, RNS, LORENE, LAL and CSV in, and LAL out."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.eos_tables_columns import PER_M2, pressure_and_energy
from pmeos_mpi.formats.eos_tables_compose import is_compose, read_compose
from pmeos_mpi.formats.tables import read_table
from pmeos_mpi.physics.constants import DYN_PER_CM2, G_PER_CM3, MEV_PER_FM3
from pmeos_mpi.physics.eos_rows import SATURATION, EosRows, polytrope_rows, repaired_rows
from pmeos_mpi.runtime.atomic import atomic_path

MAX_ROWS = 100_000
MAX_BYTES = 32 * 2**20

_FEWEST_ROWS = 8
# A row with this much less pressure than a less dense one is a mistake, not a phase transition.
_DEEPEST_DIP = 3.0


def read_eos_table(path: Path | str) -> EosRows:
    """A table in any of the formats, which is told from its content; CompOSE's by its folder or file name."""
    path, notes = Path(path), list[str]()
    place: Callable[[int], str]
    if is_compose(path):
        pressure, energy, places, notes = read_compose(path)
        pressure, energy, place = pressure * MEV_PER_FM3, energy * MEV_PER_FM3, places.__getitem__
    else:
        table = read_table(path, max_bytes=MAX_BYTES)
        (pressure, energy), place = pressure_and_energy(table), table.place
    if len(energy) > MAX_ROWS:
        raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows for an EoS")
    order = np.lexsort((pressure, energy))
    _check(path, pressure[order], energy[order], lambda row: place(order[row]))
    rows = repaired_rows(pressure[order] / DYN_PER_CM2, energy[order] / G_PER_CM3)
    return replace(rows, notes=(*notes, *rows.notes))


def write_lal_table(path: Path | str, parameters: ArrayLike) -> None:
    """A piecewise polytrope as LALSuite's `SimNeutronStarEOSFromFile` reads it: p and ε in m⁻², no header."""
    rows = polytrope_rows(parameters)
    columns = np.column_stack([rows.pressure_dyn_cm2 * DYN_PER_CM2, rows.energy_density_g_cm3 * G_PER_CM3])
    with atomic_path(path) as temporary:
        np.savetxt(temporary, columns / PER_M2, fmt="%.12e", delimiter="\t")


def _check(path: Path, pressure: Floats, energy: Floats, place: Callable[[int], str]) -> None:
    """Refuse what no cold matter does. Rows are in order of density, and in km⁻²."""
    density = energy / G_PER_CM3
    if impossible := np.flatnonzero((energy < 0) | ((energy == 0) & (pressure > 0))).tolist():
        raise InputError(*(f"{place(row)}: the energy density is not positive" for row in impossible[:20]))
    if pressure[len(energy) // 10] > energy[len(energy) // 10]:
        raise InputError(f"{path}: pressure exceeds energy density at low density; are the columns swapped?")
    if not (SATURATION < density[-1] < 1e20 and 3e-3 < pressure[-1] / energy[-1] < 30):
        raise InputError(
            f"{place(len(energy) - 1)}: the densest row has {density[-1]:.3g} g/cm³ and "
            f"{pressure[-1] / DYN_PER_CM2:.3g} dyn/cm², which is no neutron star's core; "
            "check that row, the columns and their units"
        )
    highest = np.maximum.accumulate(pressure)
    # Below nuclear density, uniform matter may have no pressure at all; a crust takes its place.
    unbound = np.flatnonzero(
        (pressure <= 0) & ((highest <= 0) | ((density < SATURATION) & (density[0] > 1e7)))
    )
    first = unbound[-1] + 1 if unbound.size else 0
    if len(np.unique(energy[first:])) < _FEWEST_ROWS:
        raise InputError(f"{path}: needs at least {_FEWEST_ROWS} rows of positive pressure")
    if density[0] > 1.5 * SATURATION and pressure[0] > 1e-2 * energy[0]:
        raise InputError(f"{path}: starts at {density[0]:.3g} g/cm³, too deep in the core to join a crust on")
    highest = np.maximum.accumulate(pressure[first:])
    if (deep := np.flatnonzero(pressure[first:] * _DEEPEST_DIP < highest)).size:
        low, high = first + deep[0], first + np.searchsorted(highest, highest[deep[0]])
        raise InputError(
            f"{place(low)}: its pressure is far below that of a less dense row ({place(high)}); "
            "one of the two is wrong"
        )
