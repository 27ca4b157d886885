"""results.h5 and summary.json. docs/results.md gives their layout."""

import json
import math
import platform
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.errors import InputError
from pmeos_mpi.formats.exports import remove_exports
from pmeos_mpi.formats.results import FORMAT_VERSION, RESULTS_FILE, SUMMARY_FILE, load
from pmeos_mpi.pipeline.blocks import COLUMN, Block
from pmeos_mpi.pipeline.inputs import Inputs
from pmeos_mpi.pipeline.reductions import Reduction
from pmeos_mpi.pipeline.workspace import VERSION, Workspace
from pmeos_mpi.runtime.atomic import atomic_path
from pmeos_mpi.runtime.collective import write_file
from pmeos_mpi.runtime.store import Store

EVENT_CONTENT = "(events)"  # among the input hashes, that of all that was read from the events' own files
_LIBRARIES = ("pmeos_mpi", "numpy", "scipy", "numba", "h5py", "ptemcee", "astropy")
_EVENT_COLUMNS = (
    *("name", "chirp_mass_source", "chirp_mass_error", "redshift", "redshift_error"),
    *("distance_fractional_error", "log_bayes_factor", "sample_count", "effective_samples"),
)
_METHOD_ROWS = {"paper": "event_log_likelihood", "calibrated": "event_information"}
_UNITS = {
    "_km": "km",
    "_hz": "Hz",
    "mass": "solar mass",
    "mass_source": "solar mass",
    "mass_error": "solar mass",
    "/density": "1/km",
    "log_p1": "log10 dyn/cm2",
    "sound_speed": "c",
    "information": "nat",
}


def plain(value: Any) -> Any:
    """What JSON can hold: lists for arrays, and null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, value: Any) -> None:
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(plain(value), indent=1) + "\n")


def is_finished(folder: Path, inputs: Inputs, overwrite: bool) -> bool:
    """Whether the folder holds this very job's result, as far as its inputs are known yet. Guards any other's."""
    if not (folder / RESULTS_FILE).exists():
        return False
    try:
        result = load(folder)
    except InputError as error:
        cause = str(error)
    else:
        changed = _differences(result.job, inputs.job.resolved())
        changed += [name for name, value in inputs.hashes.items() if result.inputs.get(name, value) != value]
        if not changed:
            return not overwrite or result.versions["pmeos_mpi"] == VERSION
        named = ", ".join(
            "what its events' files hold" if name == EVENT_CONTENT else name for name in changed
        )
        cause = f"{folder} holds the result of a job that differs in {named}"
    if overwrite:
        return False
    raise InputError(
        f"{cause}. Choose another --out, or replace it with --overwrite, which reuses what it can."
    )


def _differences(old: Any, new: Any, key: str = "") -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            found
            for name in old | new
            for found in _differences(old.get(name), new.get(name), f"{key}.{name}")
        ]
    return [] if old == new else [key[1:]]


def _rows(store: Store, block: Block, columns: list[str], reductions: dict[str, Reduction]) -> Arrays:
    events = block.load(store, columns)
    rows = {f"events/{name.removeprefix(COLUMN)}": events[name] for name in columns}
    for method, reduction in reductions.items():
        name = _METHOD_ROWS[method]
        rows[f"{method}/{name}"] = reduction.load(store, block, [name])[name]
    return rows


def write_results(
    workspace: Workspace,
    folder: Path,
    inputs: Inputs,
    blocks: Sequence[Block],
    reductions: dict[str, Reduction],
    summary: dict[str, Any],
    arrays: Arrays,
) -> None:
    store, count = workspace.store, summary["events"]
    columns, layout = list(_EVENT_COLUMNS), dict[str, Any]()

    def lay_out() -> tuple[list[str], dict[str, Any]]:
        passed = [name for name in blocks[0].load(store) if name.startswith(COLUMN)]
        first = _rows(store, blocks[0], columns + passed, reductions)
        shapes = {name: ((count, *rows.shape[1:]), rows.dtype) for name, rows in first.items()}
        shapes["events/name"] = ((count,), max(block.names.dtype for block in blocks))
        return columns + passed, shapes

    if blocks:
        columns, layout = workspace.pool.on_root(lay_out)
    if inputs.catalogue:
        # A slash would start a group, and a lone point would name this one.
        for name, values in inputs.catalogue.other_columns().items():
            path = f"events/{name.replace('/', '_')}"
            while path in layout or path in arrays or path.endswith("/."):
                path += "_given"
            arrays = arrays | {path: values}
    records = {
        "job": inputs.job.resolved(),
        "inputs": inputs.hashes,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "summary": plain(summary),
    }
    attrs: dict[str, dict[str, Any]] = {
        name: {"units": unit}
        for name in (*arrays, *layout)
        for end, unit in _UNITS.items()
        if name.endswith(end)
    }
    attrs["/"] = {"format_version": FORMAT_VERSION} | {
        name: json.dumps(value) for name, value in records.items()
    }
    parts = [(block.start, block.stop, partial(_rows, store, block, columns, reductions)) for block in blocks]
    workspace.pool.on_root(partial(remove_exports, folder))
    with workspace.progress.stage("writing", count) as bar:
        write_file(workspace.pool, folder / RESULTS_FILE, arrays, attrs, layout, parts)
        bar.update(count)


def write_summary(folder: Path) -> None:
    write_json(folder / SUMMARY_FILE, load(folder).summary)
