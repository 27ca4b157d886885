"""An event's likelihood of f_peak as a curve, and its passage to the job's frequency grid."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pmeos_mpi.arrays import Floats, Integers
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.samples import in_hz
from pmeos_mpi.formats.tables import read_table

_HEADERS = "frequency_hz and either likelihood_ratio or log_likelihood_ratio"


def read_log_curve(path: Path, grid_hz: Floats) -> Floats:
    """ln of the likelihood ratio to noise on `grid_hz`, from a table of it or of the ratio itself."""
    table = read_table(path, expect=("frequency_hz", "likelihood_ratio", "log_likelihood_ratio"))
    names = [name.lower() for name in table.columns]
    frequencies = [
        index for index, name in enumerate(names) if re.match(r"f(req|_?peak|$|[_ (\[]+k?hz)", name)
    ]
    ratios = [index for index, name in enumerate(names) if re.search(r"like|ratio|^(log|ln)_?l$", name)]
    if len(frequencies) != 1 or len(ratios) != 1 or frequencies == ratios:
        raise InputError(f"{path}: needs a header that names two columns, {_HEADERS}")
    frequency = in_hz(table.numbers(frequencies[0]), (grid_hz[0], grid_hz[-1]), path)
    values, column = table.parse(ratios[0])[0], ratios[0]
    if logarithm := re.search(r"(?<![a-z])(?:log|ln)_?(10|2)?", names[column]):
        log_ratio = values * (np.log(int(logarithm[1])) if logarithm[1] else 1)
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.log(values)
    if problems := table.problems(
        ~(log_ratio < np.inf), column, "is not a possible value of a likelihood ratio"
    ):
        raise InputError(*problems)
    order = np.argsort(frequency)
    curve = regridded(frequency[order], log_ratio[None, order], grid_hz, path)[0]
    if curve.max() == -np.inf:
        raise InputError(f"{path}: the likelihood is zero throughout the band")
    return curve


def regridded(frequency_hz: Floats, log_ratio: Floats, grid_hz: Floats, place: object) -> Floats:
    """Curves (events, frequencies) on an even grid, keeping the area and position of every peak.

    The ratio is linear between its frequencies and 1 beyond them. Both grids together cut the band into
    pieces, and each piece's area is shared between the two nearest nodes.
    """
    if len(frequency_hz) == len(grid_hz) and np.allclose(frequency_hz, grid_hz, rtol=1e-7):
        return log_ratio
    if len(frequency_hz) < 2 or not (np.diff(frequency_hz) > 0).all() or not np.isfinite(frequency_hz).all():
        raise InputError(f"{place}: a curve needs two or more frequencies, rising and with none repeated")
    if frequency_hz[0] >= grid_hz[-1] or frequency_hz[-1] <= grid_hz[0]:
        covered = f"{frequency_hz[0]:g} to {frequency_hz[-1]:g} Hz"
        raise InputError(f"{place}: covers {covered}, none of the band, {grid_hz[0]:g} to {grid_hz[-1]:g} Hz")
    # The last column stands for the ratio of 1 beyond the curve's ends.
    padded = np.pad(log_ratio, ((0, 0), (0, 1)))
    used, weights = _weights(frequency_hz.astype(float).tobytes(), grid_hz.astype(float).tobytes())
    terms = padded[:, used]
    with np.errstate(divide="ignore", invalid="ignore"):
        peak = terms.max(axis=1, keepdims=True).clip(np.finfo(float).min)
        return peak + np.log(np.exp(terms - peak) @ weights)


@lru_cache(maxsize=1)  # every block of a catalogue has the same frequencies
def _weights(frequency_bytes: bytes, grid_bytes: bytes) -> tuple[Integers, Any]:
    """Which of a curve's values count, and the sparse matrix that takes those to the grid."""
    from scipy.sparse import coo_array

    frequency_hz, grid_hz = np.frombuffer(frequency_bytes), np.frombuffer(grid_bytes)
    cuts = np.union1d(grid_hz, frequency_hz.clip(grid_hz[0], grid_hz[-1]))
    ends, area = np.r_[cuts[:-1], cuts[1:]], np.tile(np.diff(cuts), 2)
    beyond = np.tile((cuts[:-1] < frequency_hz[0]) | (cuts[1:] > frequency_hz[-1]), 2)
    node, node_share = _neighbours(ends, grid_hz)
    source, source_share = _neighbours(ends, frequency_hz)
    node, source, share = np.broadcast_arrays(
        node[:, None], np.where(beyond, len(frequency_hz), source), node_share[:, None] * source_share * area
    )
    counted = share > 1e-12 * area.max()
    node, share = node[counted], share[counted]
    used, source = np.unique(source[counted], return_inverse=True)
    return used, coo_array((share / np.bincount(node, share)[node], (source, node))).tocsc()


def _neighbours(points: Floats, nodes: Floats) -> tuple[Integers, Floats]:
    """The two nodes around each point, and their shares in linear interpolation: (2, points) each."""
    position = np.interp(points, nodes, np.arange(len(nodes)))
    left = np.minimum(position.astype(int), len(nodes) - 2)
    return np.array([left, left + 1]), np.array([left + 1 - position, position - left])
