"""Which columns of a text table are pressure and energy density, and in which units."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.tables import TextTable
from pmeos_mpi.physics.constants import DYN_PER_CM2, G_PER_CM3, MEV_PER_FM3

_PRESSURE_NAMES = ("pressure", "press", "pres", "p")
_ENERGY_NAMES = ("energy_density", "total_energy_density", "energy", "edens", "epsilon", "eps", "ε", "e")
PER_M2 = 1e6  # in km⁻², like the units below

_HBAR_C_MEV_FM = 197.3269804
# Units as they read without punctuation. A density and a pressure may each be given in the other's.
_UNITS = {
    **dict.fromkeys(("gcm3", "c2", "c2gcm3"), G_PER_CM3),
    **dict.fromkeys(("dyncm2", "dynecm2", "dynescm2", "ergcm3"), DYN_PER_CM2),
    **dict.fromkeys(("pa", "jm3"), 10 * DYN_PER_CM2),
    "kgm3": 1e-3 * G_PER_CM3,
    "mevfm3": MEV_PER_FM3,
    "gevfm3": 1e3 * MEV_PER_FM3,
    "fm4": _HBAR_C_MEV_FM * MEV_PER_FM3,
    "m2": PER_M2,
    "km2": 1.0,
}
_EXAMPLE = "pressure_dyn_cm2 and energy_density_g_cm3, or pressure_MeV_fm3 and energy_density_MeV_fm3"


def pressure_and_energy(table: TextTable) -> tuple[Floats, Floats]:
    """In km⁻². A header decides; without one, the table must have the shape of a known format."""
    if by_position := _indexed_format(table):
        return _numbers(table, *by_position)
    # Units that follow their names after a space keep a header from being recognised as one.
    glued = [re.sub(r"\s*([\[(].*?[\])])", _unspaced, line).lstrip("# ").split() for line in table.preamble]
    for header in (table.columns, *(words for words in reversed(glued) if len(words) == table.width)):
        pressure, energy = _find(table, header, _PRESSURE_NAMES), _find(table, header, _ENERGY_NAMES)
        if pressure and energy:
            return _named(table, pressure, energy)
    tops = [np.fmax.reduce(table.parse(column)[0]) for column in range(min(table.width, 4))]
    if table.width == 2 and max(tops) < 1e-6:
        return _numbers(table, (0, PER_M2), (1, PER_M2))
    if table.width == 4 and tops[3] > 1e37 and tops[0] < 1e20:
        _check_count(table)
        return _numbers(table, (1, DYN_PER_CM2), (0, G_PER_CM3))
    found = f"its columns are {', '.join(table.columns[:30])}" if table.columns else "it has no header line"
    raise InputError(
        f"{table.path}: not in RNS, LORENE or LAL form, so it needs columns of pressure and of total energy "
        f"density, named like {_EXAMPLE}; {found}"
    )


def _indexed_format(table: TextTable) -> tuple[tuple[int, float], tuple[int, float]] | None:
    """LORENE's four columns and LAL's nine both start: index, baryon density, energy density, pressure."""
    if table.width not in (4, 9) or _find(table, table.columns[:3], _PRESSURE_NAMES):
        return None
    index, baryons, energy, pressure = (table.parse(column)[0] for column in range(4))
    top = np.fmax.reduce
    if top(index % 1) == 0 and top(baryons) < 1e3 and 1e13 < top(energy) < 1e20 and top(pressure) > 1e30:
        _check_count(table)
        return (3, DYN_PER_CM2), (2, G_PER_CM3)
    return None


def _check_count(table: TextTable) -> None:
    """RNS and LORENE tables state their number of rows, which shows up a file that was cut short."""
    for line in table.preamble:
        stated = re.fullmatch(r"\s*(\d+)[\s,;]*(<-.*)?", line)
        if stated and int(stated[1]) > len(table):
            raise InputError(f"{table.path}: says that it has {stated[1]} rows, but has {len(table)}")


def _unspaced(match: re.Match[str]) -> str:
    return match[1].replace(" ", "")


def _find(table: TextTable, header: Sequence[str], names: Sequence[str]) -> tuple[int, str] | None:
    """The column with one of these names, and the unit that follows it."""
    spellings = "|".join(name.replace("_", "") for name in names)
    pattern = re.compile(f"(?:{spellings})({'|'.join(_UNITS)}|)(?:cgs)?")
    keys = (re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold()) for name in header)
    found = [(column, match[1]) for column, key in enumerate(keys) if (match := pattern.fullmatch(key))]
    with_units = [(column, unit) for column, unit in found if unit]
    if with_units and len({unit for _, unit in with_units}) == len(with_units):  # one quantity, several units
        return with_units[0]
    if len(found) > 1:
        rivals = " and ".join(repr(header[column]) for column, _ in found)
        raise InputError(f"{table.path}: {rivals} could each be the {names[0].replace('_', ' ')}; rename one")
    return found[0] if found else None


def _named(table: TextTable, pressure: tuple[int, str], energy: tuple[int, str]) -> tuple[Floats, Floats]:
    """With no unit named, only the two usual systems are accepted; the numbers' size tells them apart."""
    values = _numbers(table, (pressure[0], 1.0), (energy[0], 1.0))
    highest = values[1].max()
    usual = (
        ("dyncm2", "gcm3") if 1e14 < highest < 1e18 else ("mevfm3",) * 2 if 200 < highest < 1e6 else ("",) * 2
    )
    with suppress(KeyError):
        return values[0] * _UNITS[pressure[1] or usual[0]], values[1] * _UNITS[energy[1] or usual[1]]
    raise InputError(f"{table.path}: its units are unclear; put them in the names, like {_EXAMPLE}")


def _numbers(table: TextTable, *columns: tuple[int, float]) -> tuple[Floats, Floats]:
    """Two columns, each times its unit. Bad cells of both are listed together."""
    values = [table.parse(column)[0] * unit for column, unit in columns]
    if problems := [
        problem
        for (column, _), numbers in zip(columns, values, strict=True)
        for problem in table.not_numbers(~np.isfinite(numbers), column)
    ]:
        raise InputError(*problems)
    return values[0], values[1]
