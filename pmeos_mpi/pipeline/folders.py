"""Keeping a run or study from writing over something else in its folder."""

from pathlib import Path
from typing import Literal

from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.results import RESULTS_FILE, STUDY_FILE, SUMMARY_FILE
from pmeos_mpi.report.html import REPORT_FILE
from pmeos_mpi.report.plots import FIGURES
from pmeos_mpi.runtime.status import STATUS_FILE

Kind = Literal["run", "study"]
# The file that marks each kind's result, then the rest of it.
_FILES: dict[Kind, tuple[str, ...]] = {
    "run": (RESULTS_FILE, SUMMARY_FILE, REPORT_FILE, FIGURES),
    "study": (STUDY_FILE, "cells.csv", "summary.csv", "tables", REPORT_FILE, FIGURES),
}


def guard_folder(folder: Path, kind: Kind, overwrite: bool) -> None:
    """Another result of the same kind is judged later, by what differs."""
    own, *others = _FILES[kind]
    if (folder / own).exists():
        return
    for other, (mark, *_) in _FILES.items():
        if (folder / mark).exists():
            raise InputError(f"{folder} holds a {other}, and cannot hold a {kind} too. Choose another --out.")
    ours = overwrite or (folder / STATUS_FILE).exists()
    if not ours and (found := [name for name in others if (folder / name).exists()]):
        raise InputError(
            f"{folder} holds {', '.join(found)}, which a {kind} writes to, but no {own}. "
            "Choose another --out, or allow it with --overwrite."
        )
