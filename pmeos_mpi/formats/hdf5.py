"""The columns of an HDF5 file, read only when they are sliced."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.files import reading
from pmeos_mpi.formats.tables import MAX_ROWS, TEXT, Table

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
MAX_COLUMN_BYTES = 512 * 2**20
MAX_ROW_VALUES = 1_000_000


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    # Many ranks read at once, on file systems that may have no locks. Under the usual driver, HDF5 would then
    # refuse a file that the user's own code has open with them.
    with reading(path), h5py.File(path, driver="stdio", locking=False) as file:
        yield file


class Column:
    """A dataset, or one field of a compound one. Text comes back decoded, and masked cells empty."""

    def __init__(self, dataset: h5py.Dataset, field: str | None = None) -> None:
        self._dataset, self._field = dataset, field
        dtype = dataset.dtype[field] if field else dataset.dtype
        self.dtype, self.shape = dtype.base, dataset.shape + dtype.shape
        self.place = f"{dataset.file.filename}, {field or dataset.name.lstrip('/')}"

    def __len__(self) -> int:
        return self.shape[0]

    def check_limits(self) -> None:
        """Of the declared shape, since a file of a few bytes can declare any."""
        if len(self) > MAX_ROWS:
            raise InputError(f"{self.place}: {len(self):,} rows are over the limit of {MAX_ROWS:,}")
        if prod(self.shape[1:]) > MAX_ROW_VALUES:
            raise InputError(f"{self.place}: over the limit of {MAX_ROW_VALUES:,} values a row")
        if max(len(self), prod(self._dataset.chunks or ())) * self.dtype.itemsize > MAX_COLUMN_BYTES:
            raise InputError(f"{self.place}: over the limit of {MAX_COLUMN_BYTES // 2**20} MiB a column")

    def __getitem__(self, rows: Any) -> NDArray[Any]:
        self.check_limits()
        values = self._dataset.fields(self._field)[rows] if self._field else self._dataset[rows]
        if h5py.check_string_dtype(self.dtype):
            try:
                values = np.fromiter((cell.decode().strip() for cell in values.flat), TEXT, values.size)
            except UnicodeError:
                raise InputError(f"{self.place}: not UTF-8 text") from None
        if self._field and f"{self._field}.mask" in self._dataset.dtype.names:  # astropy's empty cells
            mask = self._dataset.fields(f"{self._field}.mask")[rows]
            values = np.where(mask, "" if values.dtype == TEXT else np.nan, values)
        return values


def datasets_in(group: h5py.Group) -> dict[str, h5py.Dataset]:
    return {name: node for name, node in group.items() if isinstance(node, h5py.Dataset) and node.shape}


def columns_of(node: h5py.Group | h5py.Dataset) -> dict[str, Column]:
    """The fields of a compound dataset, or the datasets of a group with those fields in their place."""
    datasets = datasets_in(node) if isinstance(node, h5py.Group) else {node.name: node}
    columns = {}
    for name, dataset in datasets.items():
        for field in dataset.dtype.names or [None]:
            if (field or name) in columns:
                raise InputError(f"{node.file.filename}: holds more than one column named {field or name!r}")
            if not (field or name).endswith((".mask", "__table_column_meta__")):
                columns[field or name] = Column(dataset, field)
    return columns


def table_of(path: Path, columns: Mapping[str, Column]) -> Table:
    """Those columns that have one number or word a row. The file must stay open."""
    flat = {
        name: column
        for name, column in columns.items()
        if len(column.shape) == 1 and (column.dtype.kind in "biuf" or h5py.check_string_dtype(column.dtype))
    }
    if not flat:
        raise InputError(f"{path}: holds no table, as 1-D datasets or as one compound dataset")
    return Table(path, list(flat), list(flat.values()))
