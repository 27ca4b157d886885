"""The cold matter of a CompOSE table, from its files eos.nb and eos.thermo.

eos.thermo starts with the two nucleon masses and a flag for leptons. Each later row has the indices of
temperature, density and charge fraction, then Q1 = p/n, ..., Q5 = μ_l/mₙ, ..., Q7 = ε/(n mₙ) − 1.
"""

import math
from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import reading
from pmeos_mpi.formats.tables import read_table

MAX_THERMO_BYTES = 4 * 2**30  # it is streamed, and only its coldest slice is kept
_MAX_SLICE_ROWS = 1_000_000
_LONGEST_LINE = 10_000
_COLD_MEV = 1.0

_FILES = ("eos.thermo", "eos.nb", "eos.t", "eos.yq", "eos.compo", "eos.micro")
_LINE, _DENSITY, _CHARGE, _Q1, _Q5, _Q7 = range(6)


def is_compose(path: Path) -> bool:
    return path.is_dir() or path.name.removesuffix(".ns") in _FILES


def read_compose(path: Path) -> tuple[Floats, Floats, list[str], list[str]]:
    """Pressure and energy density in MeV/fm³, each row's place, and notes. `path` is the folder or a file."""
    folder, ending = (path, "") if path.is_dir() else (path.parent, ".ns" * (path.suffix == ".ns"))
    thermo, densities = folder / f"eos.thermo{ending}", folder / f"eos.nb{ending}"
    neutron_mass, has_leptons, rows = _coldest_slice(thermo)
    first, density_fm3 = _grid(densities)
    unknown = ~np.isin(rows[:, _DENSITY] - first, np.arange(len(density_fm3)))
    if unknown.any():
        line, index = rows[unknown][0, [_LINE, _DENSITY]]
        raise InputError(f"{thermo}, line {line:.0f}: {densities} has no density with index {index:g}")

    notes = []
    rows = rows[np.lexsort((rows[:, _CHARGE], rows[:, _DENSITY]))]
    if np.ptp(rows[:, _CHARGE]) > 0:
        if not has_leptons:
            raise InputError(f"{thermo}: has no electrons, so no beta equilibrium; use the table with them")
        by_density = np.split(rows, np.flatnonzero(np.diff(rows[:, _DENSITY])) + 1)
        rows = np.array([_beta_equilibrium(same) for same in by_density])
        notes.append("Beta equilibrium without neutrinos is taken in the coldest slice.")
    temperatures = folder / f"eos.t{ending}"
    if temperatures.exists() and (coldest := _grid(temperatures)[1].min()) > _COLD_MEV:
        raise InputError(f"{temperatures}: the lowest temperature is {coldest:g} MeV; cold matter is needed")

    density = density_fm3[np.rint(rows[:, _DENSITY] - first).astype(int)]
    places = [f"{thermo}, line {line:.0f}" for line in rows[:, _LINE]]
    return density * rows[:, _Q1], density * neutron_mass * (1 + rows[:, _Q7]), places, notes


def _grid(path: Path) -> tuple[int, Floats]:
    """The first index and the values of a file that starts with its first and last index."""
    numbers = read_table(path).numbers(0)
    if len(numbers) < 3 or len(numbers) - 2 != numbers[1] - numbers[0] + 1:
        raise InputError(f"{path}: must hold a first index, a last index, and one value for each index")
    return int(numbers[0]), numbers[2:]


def _coldest_slice(path: Path) -> tuple[float, bool, Floats]:
    rows: list[tuple[float, ...]] = []
    header: list[float] = []
    coldest = math.inf
    with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        if path.stat().st_size > MAX_THERMO_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_THERMO_BYTES / 2**30:g} GiB")
        for line, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            cells = text.split(maxsplit=10)
            if not cells or cells[0].startswith("#") or (cells[0].isdecimal() and int(cells[0]) > coldest):
                continue
            if not header:
                header = _numbers(cells, 3, f"{path}, line {line}")
                if not 900 < header[0] < 1000:
                    raise InputError(f"{path}, line {line}: must start with the neutron's mass in MeV")
                continue
            temperature, density, charge, *q = _numbers(cells, 10, f"{path}, line {line}")
            if temperature < coldest:
                coldest, rows = temperature, []
            rows.append((line, density, charge, q[0], q[4], q[6]))
            if len(rows) > _MAX_SLICE_ROWS:
                raise InputError(f"{path}: over the limit of {_MAX_SLICE_ROWS:,} rows at one temperature")
    if not rows:
        raise InputError(f"{path}: has no rows")
    return header[0], header[2] == 1, np.array(rows)


def _numbers(cells: list[str], count: int, place: str) -> list[float]:
    try:
        numbers = [float(cell.lower().replace("d", "e")) for cell in cells[:count]]
    except ValueError:
        numbers = []
    if len(numbers) < count or not all(map(math.isfinite, numbers)):
        raise InputError(f"{place}: must start with {count} finite numbers, with spaces between them")
    return numbers


def _beta_equilibrium(rows: Floats) -> Floats:
    """Where the lepton chemical potential, which rises with the charge fraction, is zero, or nearest."""
    potential = np.maximum.accumulate(rows[:, _Q5])
    return np.array([np.interp(0, potential, column) for column in rows.T])
