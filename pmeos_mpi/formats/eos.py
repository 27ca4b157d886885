"""One EoS, however the user names it."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pmeos_mpi.errors import InputError
from pmeos_mpi.physics.eos_rows import EosRows, polytrope_rows
from pmeos_mpi.physics.polytrope import PARAMETERS, TABLE_1
from pmeos_mpi.physics.relation import MASSES
from pmeos_mpi.physics.stars import Stars, solve_stars

# DD2 is `pmeos eos --fit` on its cold table (Typel et al. 2010; Hempel & Schaffner-Bielich 2010).
BUILT_IN = {**TABLE_1, "DD2": (34.6444, 3.3852, 3.0814, 2.3397)}

COARSE_KM = 0.05  # the error in radius past which a table is called too coarse


@dataclass(frozen=True)
class Eos:
    """A piecewise polytrope, which has `parameters`, or else a `table`."""

    name: str
    parameters: tuple[float, ...] | None
    table: EosRows | None = None
    warnings: tuple[str, ...] = ()  # why the table's stars may not be those of the EoS that it describes

    def stars(self, masses: ArrayLike = MASSES, curve: bool = False) -> Stars:
        if self.table is None:
            return solve_stars(np.array(self.parameters), masses, curve=curve)
        from pmeos_mpi.physics.eos_stars import table_stars

        return table_stars(self.table, masses, curve)

    def rows(self) -> EosRows:
        return polytrope_rows(np.array(self.parameters)) if self.table is None else self.table


def resolve_eos(spec: str | Path | Sequence[float]) -> Eos:
    """The EoS of a built-in name in any letter case, of four parameters (also as text), or of a table."""
    if not isinstance(spec, str | Path):
        return _polytrope(spec)
    text = str(spec).strip()
    for name, parameters in BUILT_IN.items():
        if text.lower() == name.lower():
            return Eos(name, parameters)
    if text and os.path.exists(spec):
        return _table(Path(spec))
    if numbers := _numbers_in(text):
        return _polytrope(numbers)
    raise InputError(
        f"{spec}: no such file, and neither a built-in EoS ({', '.join(BUILT_IN)}) "
        f"nor four numbers ({','.join(PARAMETERS)})"
    )


def names_a_table(text: str) -> bool:
    return text.strip().lower() not in map(str.lower, BUILT_IN) and len(_numbers_in(text)) < 2


def _numbers_in(text: str) -> list[float]:
    with suppress(ValueError):
        return [float(word) for word in text.strip().strip("[]()").replace(",", " ").split()]
    return []


def _polytrope(numbers: Sequence[float]) -> Eos:
    if len(numbers) != len(PARAMETERS):
        raise InputError(f"an EoS needs four numbers ({', '.join(PARAMETERS)}); got {list(numbers)}")
    if np.isnan(solve_stars(np.array(numbers)).max_mass).all():
        raise InputError(f"no EoS has {', '.join(PARAMETERS)} = {list(numbers)}")
    return Eos(", ".join(f"{value:g}" for value in numbers), tuple(map(float, numbers)))


def _table(path: Path) -> Eos:
    # Late, because SciPy's interpolation is slow to import and most jobs have no table.
    from pmeos_mpi.formats.eos_tables import read_eos_table
    from pmeos_mpi.formats.eos_tables_compose import is_compose
    from pmeos_mpi.physics.eos_stars import central_pressure_dyn_cm2, interpolation_error_km

    rows, warnings = read_eos_table(path), []
    central = central_pressure_dyn_cm2(rows)
    if np.isnan(central):
        raise InputError(f"{path}: gives no stable neutron star")
    if central > rows.pressure_dyn_cm2[-1] * 0.9999:
        warnings.append("The table ends while the mass is still rising, so the true maximum is higher.")
    if (error := interpolation_error_km(rows)) > COARSE_KM:
        warnings.append(f"The table is too coarse: radii may be off by about {error:.2f} km.")
    for warning in warnings:
        logging.getLogger(__name__).warning("%s: %s", path, warning)
    name = path.resolve().parent.name if is_compose(path) and path.is_file() else path.resolve().stem
    return Eos(name, None, rows, tuple(warnings))
