"""A catalogue from BAYESTACK's layout: a BayesWave folder an event, and a list of the injections."""

import csv
import io
import os
import re
from pathlib import Path

import numpy as np

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.event_lists import EventList, read_event_list
from pmeos_mpi.formats.samples import bayeswave_pattern
from pmeos_mpi.physics import relation

# EOS_MASSES_…_DISTANCEMpc; a second injection at one distance has -2 after it.
_FOLDER = re.compile(
    r"(?P<eos>[A-Za-z][^_]*)_(?P<masses>\d{6,8})_(.*_)?(?P<mpc>\d+(\.\d+)?)(-\d+)?Mpc(-\d+)?"
)
_TOLERANCE_MPC = 0.01  # folder names keep two decimals
_HEADER = (
    "name",
    "chirp_mass_source",
    "snr",
    "redshift",
    "luminosity_distance",
    "mchirp",
    "list_row",
    "fpeak_samples",
)


def bayestack_catalogue(
    datadir: Path, event_list: Path, *, eos: str | None = None, relative_to: Path | None = None
) -> tuple[str, list[str]]:
    """The catalogue as CSV, and a report of what was and was not matched."""
    events = read_event_list(event_list)
    report: list[str] = []
    records, matched = [], np.zeros(len(events), bool)
    for folder, parts in _event_folders(datadir, eos, report):
        chirp_mass = _chirp_mass(parts["masses"])
        try:
            pattern = bayeswave_pattern(folder).resolve()
            row = _matching_row(events, float(parts["mpc"]), chirp_mass, matched)
        except InputError as error:
            report.append(f"Left out {folder.name}: {str(error).removeprefix(f'{folder}: ')}")
            continue
        matched[row] = True
        samples = os.path.relpath(pattern, relative_to.resolve()) if relative_to else pattern
        # The injected waveforms were not redshifted, whatever their distance.
        listed = (events.distance_mpc[row], events.chirp_mass[row], row + 1)
        records.append((row, (folder.name, chirp_mass, events.snr[row], 0, *listed, samples)))
    if not records:
        raise InputError(*report, f"{datadir}: no folder named EOS_MASSES_…_DISTANCEMpc matches {event_list}")

    _, first, inverse = np.unique(_fingerprints(events), axis=0, return_index=True, return_inverse=True)
    if repeats := [f"{row + 1} (= {old + 1})" for row, old in enumerate(first[inverse]) if row != old]:
        report.append(f"{len(repeats)} rows of the list repeat an earlier row: {', '.join(repeats)}")
    if unmatched := [str(row + 1) for row in np.flatnonzero(~matched)]:
        report.append(f"{len(unmatched)} rows of the list have no folder: {', '.join(unmatched)}")
    report.append(f"Matched {len(records)} of the list's {len(events)} events.")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_HEADER, *(record for _, record in sorted(records))])
    return text.getvalue(), report


def _event_folders(datadir: Path, eos: str | None, report: list[str]) -> list[tuple[Path, re.Match[str]]]:
    if not datadir.is_dir():
        raise InputError(f"{datadir}: no such folder")
    folders = []
    for folder in sorted(path for path in datadir.iterdir() if path.is_dir()):
        if parts := _FOLDER.fullmatch(folder.name):
            folders.append((folder, parts))
        else:
            report.append(f"Left out {folder.name}: not named EOS_MASSES_…_DISTANCEMpc")
    present = sorted({parts["eos"].lower() for _, parts in folders})
    if len(present) > 1 if eos is None else present and eos.lower() not in present:
        raise InputError(f"{datadir}: holds injections of {', '.join(present)}; choose one with --eos")
    # A folder before its -2, which then takes the repeated row.
    folders.sort(key=lambda pair: len(pair[0].name))
    return [pair for pair in folders if eos is None or pair[1]["eos"].lower() == eos.lower()]


def _chirp_mass(digits: str) -> float:
    """Of the injected waveform: 128160 is 1.28 and 1.60 M☉. Of seven digits, the second mass has four."""
    mass1, mass2 = (
        int(part) / 10 ** (len(part) - 1) for part in (digits[: len(digits) // 2], digits[len(digits) // 2 :])
    )
    return float(relation.chirp_mass(mass1, mass2)) if mass1 + mass2 else 0.0


def _matching_row(events: EventList, distance_mpc: float, chirp_mass: float, taken: np.ndarray) -> int:
    rows = np.flatnonzero(np.abs(events.distance_mpc - distance_mpc) < _TOLERANCE_MPC)
    if not len(rows):
        raise InputError(f"no row of the list is at {distance_mpc:g} Mpc")
    if taken[rows].all():
        raise InputError(f"another folder has already matched the list's row at {distance_mpc:g} Mpc")
    # Between different events at one distance, the nearer in mass was injected with this waveform.
    rows = rows[~taken[rows]]
    return int(rows[np.abs(events.chirp_mass[rows] - chirp_mass).argmin()])


def _fingerprints(events: EventList) -> np.ndarray:
    return np.column_stack([events.distance_mpc, events.mass1, events.mass2, events.inclination, events.snr])
