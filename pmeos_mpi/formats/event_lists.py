"""BAYESTACK's lists of detected mergers, and its libraries of simulated f_peak."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmeos_mpi.arrays import Booleans, Floats
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.selection import selected_rows
from pmeos_mpi.formats.tables import Table, read_table

_POSITIVE = ("mass1", "mass2", "mchirp", "distance", "snr")


@dataclass(frozen=True)
class EventList:
    name: NDArray[np.bytes_]  # row_1, row_2, ... of the whole file, since a list may repeat an event
    mass1: Floats  # M☉, as listed
    mass2: Floats
    chirp_mass: Floats
    distance_mpc: Floats
    inclination: Floats  # radians
    snr: Floats
    detectors: NDArray[np.str_]  # such as H1-L1-V1

    def __len__(self) -> int:
        return len(self.name)


def read_event_list(path: Path, select: Mapping[str, Any] = {}) -> EventList:
    """`select` uses the file's own column names, such as mchirp."""
    problems: list[str] = []
    table = read_table(path, expect=(*_POSITIVE, "inclination", "ifos"), problems=problems)
    rows = selected_rows(table, select)
    if "ifos" in table:
        problems += table.problems(rows & (table.text("ifos") == ""), "ifos", "names no detector")
    else:
        problems += table.missing("ifos").args
    limits = dict.fromkeys(_POSITIVE, (0.0, np.inf)) | {"inclination": (-6.3, 6.3)}
    mass1, mass2, chirp_mass, distance, snr, inclination = _numbers(table, rows, limits, problems)
    detectors = np.array(table.text("ifos")[rows].tolist())
    names = np.array([b"row_%d" % (row + 1) for row in np.flatnonzero(rows)])
    return EventList(names, mass1, mass2, chirp_mass, distance, inclination, snr, detectors)


def read_fpeak_library(path: Path) -> tuple[Floats, Floats, Floats]:
    """The two masses in M☉ and f_peak in Hz of each simulation."""
    limits = {"m1": (0.0, np.inf), "m2": (0.0, np.inf), "fpeak": (100.0, 20_000.0)}
    table = read_table(path, expect=limits)
    mass1, mass2, f_peak_hz = _numbers(table, np.ones(len(table), bool), limits, [])
    return mass1, mass2, f_peak_hz


def _numbers(
    table: Table, rows: Booleans, limits: Mapping[str, tuple[float, float]], problems: list[str]
) -> list[Floats]:
    columns = []
    for name, (low, high) in limits.items():
        if name not in table:
            problems += table.missing(name, apart_from=limits).args
            continue
        values = table.parse(name)[0]
        finite = np.isfinite(values)
        problems += table.not_numbers(rows & ~finite, name)
        outside = rows & finite & ((values <= low) | (values >= high))
        problems += table.problems(outside, name, f"is not between {low:g} and {high:g}")
        columns.append(values[rows])
    if problems:
        raise InputError(*problems)
    return columns
