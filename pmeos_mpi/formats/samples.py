"""Samples of f_peak: BayesWave's files, text, CSV, npy and HDF5."""

import os
import re
from pathlib import Path

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError, gathering, raise_any
from pmeos_mpi.formats.files import matching_files, reading
from pmeos_mpi.formats.hdf5 import HDF5_SUFFIXES, columns_of, open_hdf5, table_of
from pmeos_mpi.formats.tables import MAX_COLUMNS, MAX_ROWS, Table, read_table

MIN_SAMPLES = 10
_BAYESWAVE = "signal_recovered_whitened_waveform_fpeaks_"
_DETECTOR = "_[A-Z][0-9].dat"
_PAPER_BAND = "min_1000_max_5000"
_F_PEAK = re.compile(r"f[_ ]?peak|peak[_ ]freq", re.IGNORECASE)


def read_fpeak_samples(path_or_pattern: Path | str, band_hz: tuple[float, float]) -> tuple[Floats, int]:
    """The samples inside the band, in Hz and in chain order, and how many files gave some.

    The files of a pattern or folder are one chain as each detector sees it, and are joined end to end.
    """
    chains = []
    problems: list[str] = []
    for path in sample_files(Path(path_or_pattern)):
        with gathering(problems):
            chains.append(in_hz(_read_values(path), band_hz, path))
    raise_any(problems)
    samples = usable_samples(np.concatenate(chains), band_hz, path_or_pattern)
    return samples, sum(bool(_inside(chain, band_hz).any()) for chain in chains)


def sample_files(path: Path) -> list[Path]:
    """The file, the files that a pattern matches, or those of a BayesWave folder."""
    return matching_files(bayeswave_pattern(path) if os.path.isdir(path) else path)


def bayeswave_pattern(folder: Path) -> Path:
    """The pattern for every detector's f_peak file. Of several bands, the paper's is taken."""
    stems = sorted({path.name.rpartition("_")[0] for path in folder.glob(f"{_BAYESWAVE}*{_DETECTOR}")})
    preferred = [stem for stem in stems if stem.endswith(_PAPER_BAND)] or stems
    if not preferred:
        raise InputError(f"{folder}: a folder, with none of BayesWave's files {_BAYESWAVE}*_H1.dat")
    if len(preferred) > 1:
        raise InputError(f"{folder}: has f_peak files for several bands: {', '.join(stems)}")
    return folder / f"{preferred[0]}{_DETECTOR}"


def in_hz(values: Floats, band_hz: tuple[float, float], place: object) -> Floats:
    """The values are in kHz if more of them then lie in the band."""
    as_khz = _inside(values, (band_hz[0] / 1000, band_hz[1] / 1000))
    if np.count_nonzero(as_khz) <= np.count_nonzero(_inside(values, band_hz)):
        return values
    if len(values) >= MIN_SAMPLES and not (values % 1).any():
        raise InputError(
            f"{place}: every frequency is a whole number of kHz; is there a thousands separator?"
        )
    return np.round(values * 1000, 9)  # so that 2.914 kHz is exactly 2914 Hz


def usable_samples(values_hz: Floats, band_hz: tuple[float, float], place: object) -> Floats:
    """Those inside the band, if they are enough for a density."""
    samples = values_hz[_inside(values_hz, band_hz)]
    if len(samples) >= MIN_SAMPLES and samples.min() < samples.max():
        return samples
    band = f"the band, {band_hz[0]:g} to {band_hz[1]:g} Hz"
    if len(samples) >= MIN_SAMPLES:
        raise InputError(f"{place}: all {len(samples)} f_peak samples in {band}, are identical")
    if len(samples):
        raise InputError(
            f"{place}: too few f_peak samples in {band}: {len(samples)}, of {MIN_SAMPLES} needed"
        )
    given = values_hz[np.isfinite(values_hz)]
    span = f"; the values run from {given.min():g} to {given.max():g}" if len(given) else ""
    raise InputError(f"{place}: no f_peak samples in {band}{span}")


def require_equal_weights(table: Table) -> None:
    for name in ("weight", "weights", "log_weight", "log_weights"):
        if name in table and np.ptp(table.numbers(name)) > 0:
            raise InputError(
                f"{table.path}: column {name} weights the samples; resample them to equal weights"
            )


def _inside(values: Floats, band_hz: tuple[float, float]) -> np.ndarray:
    return (values >= band_hz[0]) & (values <= band_hz[1])


def _read_values(path: Path) -> Floats:
    if path.suffix.lower() == ".npy":
        return _f_peak_column(_npy_table(path))
    if path.suffix.lower() not in HDF5_SUFFIXES:
        if "fpeaks_min" in path.name:
            # A row of BayesWave's lists as many peaks as were found, if any, of which the first counts.
            return read_table(path, ragged=True).numbers(0, allow_missing=True)
        return _f_peak_column(read_table(path, expect=("f_peak_hz", "f_peak", "fpeak")))
    with open_hdf5(path) as file:
        columns = columns_of(file)
        for name, group in file.items():
            if hasattr(group, "items"):
                columns |= {f"{name}/{inner}": column for inner, column in columns_of(group).items()}
        table = table_of(path, columns)
        named = _named_f_peak(table) or table.columns
        if len(named) > 1:
            raise InputError(f"{path}: any of {', '.join(named)} could be the samples; name just one f_peak")
        require_equal_weights(table)
        return table.numbers(named[0])


def _npy_table(path: Path) -> Table:
    try:
        with reading(path):
            array = np.atleast_1d(np.lib.format.open_memmap(path, mode="r").squeeze())
    except ValueError as error:
        raise InputError(f"{path}: not a NumPy array of numbers ({error})") from None
    if (
        len(array) > MAX_ROWS
        or array.ndim > 2
        or (array.ndim == 2 and array.shape[1] > min(len(array), MAX_COLUMNS))
    ):
        raise InputError(
            f"{path}: has shape {array.shape}, not one row a sample, up to the limit of {MAX_ROWS:,}"
        )
    if array.dtype.kind not in "iuf" and not (array.dtype.names and array.ndim == 1):
        raise InputError(f"{path}: holds {array.dtype}, not real numbers")
    if array.dtype.names:
        return Table(path, array.dtype.names, [array[name] for name in array.dtype.names])
    return Table(path, (), [array[:, 0] if array.ndim == 2 else array])


def _named_f_peak(table: Table) -> list[str]:
    named = [name for name in table.columns if _F_PEAK.search(name)]
    observed = [name for name in named if not re.search("source|src", name, re.IGNORECASE)]
    if named and not observed:
        raise InputError(
            f"{table.path}: column {named[0]} is in the source frame; give detector-frame f_peak"
        )
    return observed


def _f_peak_column(table: Table) -> Floats:
    """The first column that is named for f_peak, or else the first that is not an unnamed index."""
    require_equal_weights(table)
    headed = [index for index, name in enumerate(table.columns) if name]
    named = [table.columns.index(name) for name in _named_f_peak(table)]
    values = table.numbers((named or headed or [0])[0])
    if not named and len(values) > 2 and values[0] in (0, 1) and (np.diff(values) == 1).all():
        raise InputError(
            f"{table.path}: the first column counts the rows; head the samples' column f_peak_hz"
        )
    return values
