"""Catalogues of events: CSV, TSV or HDF5, one row an event."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.catalogue_columns import COLUMNS, REDSHIFT_COLUMNS, Interpreter
from pmeos_mpi.formats.hdf5 import HDF5_SUFFIXES, MAX_COLUMN_BYTES, Column, columns_of, open_hdf5, table_of
from pmeos_mpi.formats.layout import column_key, count_numbers
from pmeos_mpi.formats.rows import Rows, Source
from pmeos_mpi.formats.selection import selected_rows
from pmeos_mpi.formats.tables import TEXT, Table, TextTable, as_utf8, read_table

_ARRAYS = ("fpeak_samples", "fpeak_log_likelihood")
_MAX_TABLE_BYTES = 4 * MAX_COLUMN_BYTES


@dataclass(frozen=True)
class Catalogue:
    """The selected events. Their files and 2-D datasets are opened only by `Rows`."""

    has_samples: bool  # whether any event is given as f_peak samples
    band_hz: tuple[float, float] | None  # as an HDF5 catalogue states it
    _rows: Rows
    _others: Arrays

    def __len__(self) -> int:
        return len(self._rows)

    def rows(self, start: int, stop: int) -> Rows:
        return self._rows.take(slice(start, stop))

    def other_columns(self) -> Arrays:
        """The columns that are kept but not interpreted, with text as UTF-8 bytes."""
        return dict(self._others)


def read_catalogue(
    path: Path,
    *,
    select: Mapping[str, Any] = {},
    redshift: Literal["catalogue", "none"] = "catalogue",
    inspiral_label: str | None = None,
    distance_prior: str | None = None,
    problems: list[str] | None = None,
) -> Catalogue:
    """Check the selected rows, and that their files exist; one InputError lists every problem.

    Given `problems`, bad rows are reported there and left out, so that the rest can be checked further.
    """
    found: list[str] = []
    source = Source(Path(path), redshift != "none", inspiral_label, distance_prior)
    with _opened(source, found) as (table, source, band_hz):
        if "mchirp" in table and "ifos" in table and "name" not in table:
            raise InputError(
                f"{path}: this is one of BAYESTACK's event lists, which has no f_peak samples. Match it to "
                "BayesWave's folders with `pmeos import-bayestack`, or give it as [simulate] event_list"
            )
        cells = Interpreter(table, selected_rows(table, select))
        names, text = cells.names(), cells.files(has_array=source.array is not None)
        numbers = cells.numbers(source.use_redshift)
        found += cells.problems
        if problems is not None:
            problems += found
        elif found:
            raise InputError(*found)
        kept = cells.chosen & ~cells.bad
        interpreted = set(COLUMNS) - set(() if source.use_redshift else REDSHIFT_COLUMNS)
        others = {
            name: _other_column(table, index)[kept]
            for index, name in enumerate(table.columns)
            if name and column_key(name) not in interpreted
        }
    # Ranks may not share this one's working directory.
    rows = Rows(replace(source, path=source.path.absolute()), np.arange(len(kept)), names, numbers, text)
    rows = rows if kept.all() else rows.take(kept)
    in_array = source.array is not None and source.array_frequency_hz is None
    has_samples = in_array or bool(np.any(rows.text.get("fpeak_samples", "") != ""))
    return Catalogue(has_samples, band_hz, rows, others)


@contextmanager
def _opened(
    source: Source, problems: list[str]
) -> Iterator[tuple[Table, Source, tuple[float, float] | None]]:
    """The table, the source with its 2-D dataset if it has one, and the band if it is stated."""
    path = source.path
    if path.suffix.lower() not in HDF5_SUFFIXES:
        yield read_table(path, expect=COLUMNS, problems=problems), source, None
        return
    with open_hdf5(path) as file:
        columns = _event_columns(path, columns_of(file))
        frequency = columns.pop("frequency_hz", None)
        arrays = [name for name in columns if column_key(name) in _ARRAYS and len(columns[name].shape) > 1]
        if len(arrays) > 1:
            raise InputError(f"{path}: has both {' and '.join(arrays)}; keep one")
        for name in arrays:
            shape = columns[name].shape
            if len(shape) != 2 or not shape[1] or columns[name].dtype.kind not in "iuf":
                raise InputError(f"{path}: {name} must be numbers, of shape (events, values)")
            source = replace(source, array=name)
            if column_key(name) == "fpeak_log_likelihood":
                if frequency is None or frequency.shape != shape[1:] or frequency.dtype.kind not in "iuf":
                    raise InputError(f"{path}: {name} needs a dataset frequency_hz of {shape[1]} numbers")
                source = replace(source, array_frequency_hz=frequency[:].astype(float))
        yield table_of(path, columns), source, _band(path, file.attrs.get("band_hz"))


def _event_columns(path: Path, columns: dict[str, Column]) -> dict[str, Column]:
    """Those with one row an event, and frequency_hz."""
    known = {name: len(column) for name, column in columns.items() if column_key(name) in COLUMNS + _ARRAYS}
    if len(set(known.values())) > 1:
        lengths = ", ".join(f"{name} has {length:,}" for name, length in known.items())
        raise InputError(f"{path}: its columns differ in their number of rows: {lengths}")
    events = max(known.values() or map(len, columns.values()), default=0)
    if not events:
        raise InputError(f"{path}: has no rows")
    kept = {
        name: column for name, column in columns.items() if len(column) == events or name == "frequency_hz"
    }
    for column in kept.values():
        column.check_limits()
    if events * sum(column.dtype.itemsize for column in kept.values()) > _MAX_TABLE_BYTES:
        raise InputError(
            f"{path}: its 1-D columns are over the limit of {_MAX_TABLE_BYTES // 2**30} GiB in all"
        )
    return kept


def _band(path: Path, attribute: Any) -> tuple[float, float] | None:
    if attribute is None:
        return None
    band = np.asarray(attribute)
    if band.shape != (2,) or band.dtype.kind not in "iuf" or not 0 < band[0] < band[1] < np.inf:
        raise InputError(f"{path}: the attribute band_hz must be two rising frequencies, not {attribute!r}")
    return float(band[0]), float(band[1])


def _other_column(table: Table, index: int) -> NDArray[Any]:
    cells = table.cells(index)
    if cells.dtype != TEXT:
        return cells
    if isinstance(table, TextTable) and count_numbers(cells[cells != ""][:100].tolist()):
        values, unreadable = table.parse(index)
        # Identifiers such as 007, or too long for a float, would not survive as numbers.
        digits = cells[np.strings.isdigit(cells)]
        length = np.strings.str_len(digits)
        if (
            not unreadable.any()
            and not ((length > 15) | (length > 1) & np.strings.startswith(digits, "0")).any()
        ):
            return values
    if len(cells) * int(np.strings.str_len(cells).max()) > MAX_COLUMN_BYTES:
        limit = f"the limit of {MAX_COLUMN_BYTES // 2**20} MiB"
        raise InputError(
            f"{table.path}: column {table.columns[index]}, at its longest cell's width, is over {limit}"
        )
    return as_utf8(cells)
