"""A block of a catalogue's rows, which any rank can turn into measurements."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmeos_mpi.arrays import Arrays, Floats, Integers
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.curves import read_log_curve, regridded
from pmeos_mpi.formats.files import resolve_path
from pmeos_mpi.formats.hdf5 import columns_of, open_hdf5
from pmeos_mpi.formats.inspiral import read_inspiral
from pmeos_mpi.formats.samples import in_hz, read_fpeak_samples, sample_files, usable_samples
from pmeos_mpi.inference.measurements import InspiralSamples, Measurements

FILE_COLUMNS = ("fpeak_samples", "fpeak_likelihood", "inspiral_samples")
_VALUES_AT_ONCE = 2**18
_LISTED_AN_EVENT = 10


@dataclass(frozen=True)
class Source:
    """What the rows of one catalogue share."""

    path: Path
    use_redshift: bool
    inspiral_label: str | None
    distance_prior: str | None
    array: str | None = None  # the 2-D dataset that holds every event's samples or curve
    array_frequency_hz: Floats | None = None  # of those curves


@dataclass(frozen=True)
class Rows:
    source: Source
    position: Integers  # in the file's 2-D dataset
    name: NDArray[np.bytes_]
    numbers: Arrays  # named as in Measurements; NaN where an inspiral posterior will give them
    text: Arrays  # the file columns and inspiral_label, where the catalogue has them

    def __len__(self) -> int:
        return len(self.name)

    def take(self, indices: Any) -> "Rows":
        """The rows at these indices, or in this slice or mask."""
        rows = indices if isinstance(indices, slice) or len(indices) else slice(0)
        numbers, text = (
            {key: cells[rows] for key, cells in part.items()} for part in (self.numbers, self.text)
        )
        return Rows(self.source, self.position[rows], self.name[rows], numbers, text)

    def keys(self) -> NDArray[np.bytes_]:
        """For each event, a digest of everything that `read` depends on, wherever the catalogue is kept."""
        numbers = np.column_stack(list(self.numbers.values()))
        digests = [sha256(b"%b\0%b" % pair) for pair in zip(self.name, numbers, strict=True)]
        options = (self.source.use_redshift, self.source.distance_prior)
        for column in FILE_COLUMNS:
            for row, cell in self._filled(column):
                stats = [path.stat() for path in sample_files(self._path(cell))]
                facts: list[object] = [column, cell, [(stat.st_size, stat.st_mtime_ns) for stat in stats]]
                if column == "inspiral_samples":
                    facts += [self._label(row), options]
                digests[row].update(repr(facts).encode())
        frequency = self.source.array_frequency_hz
        grid = b"" if frequency is None else sha256(frequency.tobytes()).digest()
        for start, block in self._array_blocks():
            for row, values in enumerate(block, start):
                # Without its padding, which grows when a longer chain joins the catalogue.
                digests[row].update(values if grid else values[~np.isnan(values)])
                digests[row].update(grid + block.dtype.char.encode())
        return np.array([digest.hexdigest()[:32] for digest in digests], "S32")

    def read(self, frequency_hz: Floats) -> Measurements:
        """Open the events' files. `frequency_hz` is the job's even grid, whose ends are the band."""
        band = (float(frequency_hz[0]), float(frequency_hz[-1]))
        samples: dict[int, Floats] = {}
        curves: list[Floats] = [np.empty((0, len(frequency_hz)))]
        copies, inspiral = np.ones(len(self), int), {}
        problems = _Problems(self.name)
        for row, cell in self._filled("fpeak_samples"):
            with problems.of(row):
                samples[row], copies[row] = read_fpeak_samples(self._path(cell), band)
        for row, cell in self._filled("fpeak_likelihood"):
            with problems.of(row):
                curves.append(read_log_curve(self._path(cell), frequency_hz)[None])
        for row, cell in self._filled("inspiral_samples"):
            with problems.of(row):
                inspiral[row] = self._inspiral(row, cell)
        place = f"{self.source.path}, {self.source.array}"
        for start, stored in self._array_blocks():
            block = stored.astype(float, copy=False)
            if self.source.array_frequency_hz is None:
                for row, values in enumerate(block, start):
                    with problems.of(row):
                        samples[row] = usable_samples(in_hz(values, band, place), band, place)
                continue
            curves.append(regridded(self.source.array_frequency_hz, block, frequency_hz, place))
            for row in np.flatnonzero(~np.isfinite(curves[-1].max(axis=1))).tolist():
                problems.add(start + row, f"{place}: holds NaN or +inf, or nothing but -inf, in the band")
        if problems.found:
            raise InputError(*(message for _, message in sorted(problems.found, key=lambda pair: pair[0])))

        counts = np.zeros(len(self) + 1, int)
        counts[1:][list(samples)] = [len(chain) for chain in samples.values()]
        return Measurements(
            name=self.name,
            **self._numbers_with(inspiral),
            samples_hz=np.concatenate([np.empty(0), *samples.values()]),
            sample_offsets=counts.cumsum(),
            chain_copies=copies,
            log_curves=np.concatenate(curves),
            inspiral=inspiral,
        )

    def _numbers_with(self, inspiral: dict[int, InspiralSamples]) -> Arrays:
        numbers = {key: cells.copy() for key, cells in self.numbers.items()}
        for row, posterior in inspiral.items():
            for key, values in (
                ("chirp_mass", posterior.chirp_mass_source),
                ("redshift", posterior.redshift),
            ):
                shifted = values - values[0]  # so that an exact value stays exact
                numbers[key][row], numbers[f"{key}_error"][row] = values[0] + shifted.mean(), shifted.std()
        return numbers

    def _inspiral(self, row: int, cell: str) -> InspiralSamples:
        exact = self.numbers["redshift_error"][row] == 0 and np.isfinite(self.numbers["redshift"][row])
        return read_inspiral(
            self._path(cell),
            label=self._label(row),
            distance_prior=self.source.distance_prior,
            use_redshift=self.source.use_redshift,
            exact_redshift=self.numbers["redshift"][row] if exact else None,
        )

    def _label(self, row: int) -> str | None:
        own = self.text["inspiral_label"][row] if "inspiral_label" in self.text else ""
        return own or self.source.inspiral_label

    def _path(self, cell: str) -> Path:
        return resolve_path(cell, self.source.path.parent)

    def _filled(self, column: str) -> Iterator[tuple[int, str]]:
        return ((row, cell) for row, cell in enumerate(self.text.get(column, ())) if cell)

    def _array_blocks(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """These rows of the 2-D dataset, a few at a time, each lot with the index of its first."""
        if self.source.array is None:
            return
        with open_hdf5(self.source.path) as file:
            array = columns_of(file)[self.source.array]
            step = 1 + _VALUES_AT_ONCE // array.shape[1]
            for start in range(0, len(self), step):
                wanted = self.position[start : start + step]
                if (np.diff(wanted) == 1).all():
                    block = array[wanted[0] : wanted[-1] + 1]
                else:
                    rising, order = np.unique(wanted, return_inverse=True)
                    block = array[rising][order]
                yield start, np.ascontiguousarray(block)


class _Problems:
    """Gathers every event's errors, under its name."""

    def __init__(self, names: NDArray[np.bytes_]) -> None:
        self._names = names
        self.found: list[tuple[int, str]] = []

    def add(self, row: int, message: str) -> None:
        self.found.append((row, f"{message} (event {self._names[row].decode()!r})"))

    @contextmanager
    def of(self, row: int) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            for message in error.args[:_LISTED_AN_EVENT]:
                self.add(row, message)
            if len(error.args) > _LISTED_AN_EVENT:
                self.add(row, "and more like these")
