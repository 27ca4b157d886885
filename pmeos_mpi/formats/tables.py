"""The one reader of text tables, as people, spreadsheets, R and Fortran save them."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from pmeos_mpi.arrays import Booleans, Floats, Integers
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import MAX_FILE_BYTES, read_bytes
from pmeos_mpi.formats.layout import Layout, column_key, find_layout, prepared, trimmed

MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
MAX_LINE_BYTES = 2**20
MAX_LISTED = 1000  # rows named for one cause; the rest are counted
TEXT = np.dtypes.StringDType()

BLANKS = ("", "na", "n/a", "#n/a", "null", "none", "-", "--")
_MAX_JSON_BYTES = 4 * 2**20  # it makes a Python object of every number
_PLAIN = str.maketrans("−dD,", "-ee.")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Table:
    """Columns of numbers or text, found by position or by name in any letter case.

    `columns` is empty for a file with no header; `width` counts the columns either way.
    """

    preamble: Sequence[str] = ()  # the lines above the first row

    def __init__(self, path: Path, columns: Sequence[str], cells: Sequence[Any]) -> None:
        """Each of `cells` is a column, which is sliced only when it is asked for."""
        self.path, self.columns, self.width, self._arrays = path, tuple(columns), len(cells), cells

    def __len__(self) -> int:
        return len(self._arrays[0])

    def __contains__(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.columns)

    def index(self, column: str | int) -> int:
        if isinstance(column, int):
            if column >= self.width:
                raise InputError(f"{self.path}: needs {column + 1} columns, but has {self.width}")
            return column
        keys = [column_key(name) for name in self.columns]
        if keys.count(column_key(column)) > 1:
            raise InputError(f"{self.path}: more than one column is named {column!r}")
        if column not in self:
            raise self.missing(column)
        return keys.index(column_key(column))

    def missing(self, *names: str, apart_from: Collection[str] = ()) -> InputError:
        """The error for a file that has none of these columns. Those in `apart_from` are no misspellings."""
        keys = {column_key(name): name for name in self.columns if column_key(name) not in apart_from}
        near = [keys[key] for name in names for key in get_close_matches(column_key(name), keys, 1, 0.7)]
        found = f"its columns are {', '.join(self.columns[:30])}" if self.columns else "it has no header line"
        hint = f"is {near[0]!r} meant?" if near else found
        return InputError(f"{self.path}: no column {' or '.join(map(repr, names))}; {hint}")

    def cells(self, column: str | int) -> NDArray[Any]:
        """The column as the file holds it."""
        return np.asarray(self._arrays[self.index(column)][:])

    def text(self, column: str | int) -> NDArray[Any]:
        cells = self.cells(column)
        return cells if cells.dtype == TEXT else np.strings.strip(cells.astype(TEXT))

    def parse(self, column: str | int) -> tuple[Floats, Booleans]:
        """The numbers, with NaN where there is none, and which of those cells hold something else."""
        cells = self._unparsed(column)
        with suppress(ValueError, TypeError):
            filled = np.where(cells == "", "nan", cells) if cells.dtype == TEXT else cells
            return np.asarray(filled, float), np.zeros(len(cells), bool)
        values, unreadable = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
        for row, cell in enumerate(self.text(column).tolist()):
            try:
                if "," in cell and not self._has_decimal_commas:
                    raise ValueError
                values[row] = float(cell if cell[-1:].isalpha() else cell.translate(_PLAIN))
            except ValueError:
                unreadable[row] = cell.lower() not in BLANKS
        if (np.strings.find(self.text(column), ",") >= 0).any():  # then a point may mark thousands
            unreadable |= np.strings.find(self.text(column), ".") >= 0
        return np.where(unreadable, np.nan, values), unreadable

    def numbers(self, column: str | int, *, allow_missing: bool = False) -> Floats:
        """Finite numbers; with `allow_missing`, an empty or NaN cell is NaN."""
        values, unreadable = self.parse(column)
        bad = unreadable | np.isinf(values) if allow_missing else ~np.isfinite(values)
        if bad.any():
            raise InputError(*self.not_numbers(bad, column))
        return values

    def not_numbers(self, bad: Booleans, column: str | int) -> list[str]:
        cause = "is not a finite number"
        if bad.any() and re.search(r"\d[., ]\d", str(self.cells(column)[bad.argmax()])):
            cause += "; write it with one decimal point, no thousands separator and no unit"
        return self.problems(bad, column, cause)

    def problems(self, bad: Booleans, column: str | int, cause: str) -> list[str]:
        """One message for each bad cell, which quotes the cell and goes on with `cause`."""
        rows = np.flatnonzero(bad)
        if not rows.size:
            return []
        name = self.columns[self.index(column)] if self.columns else self.index(column) + 1
        cells = self.cells(column)[rows[:MAX_LISTED]].astype(TEXT).tolist()
        listed = [
            f"{self.place(row)}, column {name}: {repr(cell[:200]) if cell else 'an empty cell'} {cause}"
            for row, cell in zip(rows[:MAX_LISTED].tolist(), cells, strict=True)
        ]
        if rows.size > MAX_LISTED:
            listed.append(f"{self.path}, column {name}: and {rows.size - MAX_LISTED:,} more like these")
        return listed

    def place(self, row: int) -> str:
        return f"{self.path}, row {row + 1}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.place(row)}: {cause}")

    def _unparsed(self, column: str | int) -> NDArray[Any]:
        return self.cells(column)

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """Whether some number's comma cannot be a thousands separator."""
        decimal = re.compile(r"[-+−]?\d*,\d+([eE][-+−]?\d+)?")
        cells = (cell for column in range(self.width) for cell in self.text(column).tolist())
        return any(
            "," in cell and decimal.fullmatch(cell) and not _THOUSANDS.fullmatch(cell) for cell in cells
        )


class TextTable(Table):
    """A table of nothing but numbers is parsed in one call; its cells are split only for a message."""

    def __init__(self, path: Path, content: bytes, layout: Layout) -> None:
        self.path, self.columns, self.width = path, tuple(layout.header), layout.width
        self.preamble, self.separator, self._content = layout.preamble, layout.separator, content
        self.misshapen: list[str] = []
        self._matrix = self._plain_numbers()
        if self._matrix is None:
            with suppress(ValueError, UserWarning), warnings.catch_warnings(action="error"):
                delimiter = self.separator.strip(" ") or None
                matrix = np.loadtxt(self._body(), delimiter=delimiter, comments=None, ndmin=2)
                self._matrix = matrix if matrix.shape[1] == self.width else None

    def __len__(self) -> int:
        return len(self.lines if self._matrix is None else self._matrix)

    @property
    def lines(self) -> Integers:
        """Each row's line number, from 1."""
        return self._split[0]

    def cells(self, column: str | int) -> NDArray[Any]:
        return self._split[1][:, self.index(column)]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def _unparsed(self, column: str | int) -> NDArray[Any]:
        return self.cells(column) if self._matrix is None else self._matrix[:, self.index(column)].copy()

    def _plain_numbers(self) -> Floats | None:
        """Programs write a JSON list but for its separators, which parses four times as fast, and exactly."""
        if len(self._content) > _MAX_JSON_BYTES:
            return None
        body = re.sub(rb"\n\n+", b"\n", self._content.split(b"\n", len(self.preamble))[-1].strip(b"\n"))
        row_marks = self.separator.encode() * (self.width - 1) + b"\n"
        marks = body.translate(None, b"0123456789.eE+-") + b"\n"
        if marks == row_marks * (len(marks) // self.width):
            with suppress(ValueError, OverflowError):
                numbers = from_json(b"[%b]" % body.translate(bytes.maketrans(b"\n\t ;|", b",,,,,")))
                return np.fromiter(numbers, float, len(numbers)).reshape(-1, self.width)
        return None

    def _body(self) -> Iterator[str]:
        return islice(_lines(self._content), len(self.preamble), None)

    @cached_property
    def _split(self) -> tuple[Integers, NDArray[Any]]:
        # In blocks, since NumPy's strings take a quarter of the memory of Python's.
        lines, rows = [np.empty(0, int)], self._rows()
        blocks: list[NDArray[Any]] = [np.empty((0, self.width), TEXT)]
        while block := list(islice(rows, 1 + 4096 // self.width)):
            numbers, cells = zip(*block, strict=True)
            lines.append(np.array(numbers))
            blocks.append(np.array(cells, TEXT))
        return np.concatenate(lines), np.concatenate(blocks)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        body = (prepared(line, self.separator) for line in self._body())
        reader = csv.reader(body, delimiter=self.separator, skipinitialspace=True, strict=True)
        header, line = list(self.columns), len(self.preamble) + 1
        try:
            for cells in reader:
                row = trimmed(cells)
                # Between spaces, there is no telling which of a short row's cells is the missing one.
                if len(row) > self.width or (self.separator == " " and 0 < len(row) < self.width):
                    if len(self.misshapen) < MAX_LISTED:
                        self.misshapen.append(
                            f"{self.path}, line {line}: {len(row)} cells, where the table has {self.width}"
                        )
                elif row and row != header:  # files joined end to end repeat their header
                    yield line, row + [""] * (self.width - len(row))
                line = len(self.preamble) + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line}: a quoted cell is not closed ({error})") from None


def as_utf8(text: NDArray[Any]) -> NDArray[np.bytes_]:
    """Text as fixed-length bytes, which HDF5 stores on any number of ranks."""
    return np.array([cell.encode() for cell in text], np.bytes_)


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")


def _content(path: Path, max_bytes: int) -> bytes:
    """With one kind of line end, and no line so long that splitting it would fill the memory."""
    content = read_bytes(path, max_bytes).removeprefix(codecs.BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    start = 0
    while len(content) - start > MAX_LINE_BYTES:
        if not (start := content.rfind(b"\n", start, start + MAX_LINE_BYTES + 1) + 1):
            raise InputError(f"{path}: a line is over the limit of {MAX_LINE_BYTES // 2**20} MiB")
    return content


def _check_size(path: Path, content: bytes, layout: Layout) -> None:
    rows = content.count(b"\n") + (not content.endswith(b"\n")) - len(layout.preamble)
    for count, limit, things in (
        (rows, MAX_ROWS, "rows"),
        (layout.width, MAX_COLUMNS, "columns"),
        (rows * layout.width, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"{path}: {count:,} {things} are over the limit of {limit:,}")


def read_table(
    path: Path | str,
    *,
    expect: Collection[str] = (),
    ragged: bool = False,
    max_bytes: int = MAX_FILE_BYTES,
    problems: list[str] | None = None,
) -> TextTable:
    """Read a table with at least one row.

    `expect` names columns that the header may have, which tells it from titles and comments. Rows with
    the wrong number of cells are an error; given `problems`, they are reported there and left out.
    Of a `ragged` file, whose rows have any length, only the first column is read.
    """
    path = Path(path)
    content = _content(path, max_bytes)
    if ragged:
        content = re.sub(rb" (?<=[^\s,;] ).*", b"", content.replace(b"\t", b" "))
    try:
        if b"\0" in content:
            raise UnicodeError
        layout = find_layout(_lines(content), expect)
        if layout:
            _check_size(path, content, layout)
        table = TextTable(path, content, layout) if layout and layout.width else None
        if table is None or not (len(table) or table.misshapen):
            raise InputError(f"{path}: has no rows")
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as CSV or plain text in UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error})") from None
    if table.misshapen and (problems is None or not len(table)):
        raise InputError(*table.misshapen)
    if problems is not None:
        problems += table.misshapen
    if table.width == 1 and not table.columns and re.fullmatch(rb"[\d,\s]+,[\d\s]+", content[-200:]):
        raise InputError(f"{path}: its commas may be decimal commas or separators; add a header line")
    return table
