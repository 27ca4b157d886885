"""One HDF5 file from many ranks.

Rank 0 lays the file out, with room set aside for the per-event datasets. Their rows are then filled in by
every rank through MPI-IO, or, if h5py is serial, by rank 0 a block at a time. No structure changes while the
file is shared, so no write has to be matched on the other ranks, and a rank with no rows cannot hang the
rest.
"""

import fcntl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import DTypeLike

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.runtime.atomic import atomic_path, writing
from pmeos_mpi.runtime.pool import Pool
from pmeos_mpi.runtime.signals import terminable

Block = tuple[int, int, Callable[[], Arrays]]
RowDatasets = Mapping[str, tuple[tuple[int, ...], DTypeLike]]
Attributes = Mapping[str, Mapping[str, Any]]


def write_file(
    pool: Pool,
    path: Path,
    arrays: Arrays,
    attrs: Attributes,
    row_datasets: RowDatasets,
    blocks: Sequence[Block],
) -> None:
    """Write `path` atomically. Every rank calls this, with the same arguments.

    All names are HDF5 paths. `row_datasets` gives the shape and type of the large datasets, and each block
    `(start, stop, load)` gives rows `start:stop` of those of them that `load()` returns.
    """

    def fill(file: h5py.File, block: Block) -> None:
        start, stop, load = block
        for name, rows in load().items():
            if name in row_datasets:
                with writing(path):
                    file[name][start:stop] = np.asarray(rows, dtype=row_datasets[name][1])

    def begin() -> Path:
        temporary = unfinished.enter_context(atomic_path(path))
        with writing(path):
            _lay_out(temporary, arrays, attrs, row_datasets)
        return temporary

    def fill_alone() -> None:
        with writing(path), _open(temporary, "r+") as file:
            for block in blocks:
                fill(file, block)

    with ExitStack() as unfinished:
        temporary = pool.on_root(begin)
        if pool.size > 1 and h5py.get_config().mpi and pool.on_root(lambda: _suits_mpi_io(temporary)):
            with terminable(), h5py.File(temporary, "r+", driver="mpio", comm=pool.comm) as file:
                pool.map(lambda block: fill(file, block), blocks)
                file.flush()
        else:
            pool.on_root(fill_alone)
        pool.on_root(unfinished.close)


@contextmanager
def _open(path: Path, mode: str) -> Iterator[h5py.File]:
    """Python does the writing, since HDF5's own driver crashes on a full disk."""
    with path.open(f"{mode[0]}+b") as stream, h5py.File(stream, mode) as file:
        yield file


def _suits_mpi_io(path: Path) -> bool:
    """MPI-IO takes what stands before a colon for a kind of file system, and on NFS aborts without locks."""
    try:
        with path.open("rb+") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return ":" not in str(path)


def _lay_out(path: Path, arrays: Arrays, attrs: Attributes, row_datasets: RowDatasets) -> None:
    with _open(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array
        for name, (shape, dtype) in row_datasets.items():
            creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            file.create_dataset(name, shape, dtype, dcpl=creation)
        for name, values in attrs.items():
            (file[name] if name in file else file.create_group(name)).attrs.update(values)
