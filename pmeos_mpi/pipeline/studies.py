"""Running a study's cells over the pool, and collecting them into one table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.errors import InputError, gathering, raise_any
from pmeos_mpi.formats.results import CELLS
from pmeos_mpi.formats.study_tables import StudyResult, guard_study, write_study
from pmeos_mpi.pipeline.analysis import event_blocks
from pmeos_mpi.pipeline.cells import reweighted_cell, sampled_cell
from pmeos_mpi.pipeline.inputs import Inputs, read_inputs
from pmeos_mpi.pipeline.paper_study import paper_record, with_imported_samples
from pmeos_mpi.pipeline.simulated import mergers_of
from pmeos_mpi.pipeline.study_file import Cell, Study
from pmeos_mpi.pipeline.targets import prior_bank
from pmeos_mpi.pipeline.workspace import STAGES, Workspace, open_workspace, stage_key
from pmeos_mpi.report.study_page import write_study_report
from pmeos_mpi.runtime.blocks import map_blocks, stop_if_asked
from pmeos_mpi.runtime.pool import Pool
from pmeos_mpi.runtime.store import Store, digest

# Up to this many events, a universe takes seconds and fits in memory.
SMALL_UNIVERSE = 20_000


@dataclass(frozen=True)
class _Task:
    sampled: bool
    inputs: Inputs
    events: int
    folder: Path
    overwrite: bool

    @property
    def key(self) -> str:
        return stage_key("cell", self.sampled, self.inputs.job.resolved(), self.inputs.hashes)

    def run(self, workspace: Workspace, scratch: Store) -> Arrays:
        # A whole run knows by itself whether it is finished, and also whether its events' files have changed.
        if self.sampled:
            return sampled_cell(workspace, self.inputs, self.folder, self.overwrite)
        return workspace.cached(self.key, partial(reweighted_cell, workspace, self.inputs, scratch))


def _run_family(workspace: Workspace, tasks: list[_Task]) -> Iterator[Arrays]:
    """The integrals of simulated events are kept only while cells share them, or they would fill the disk."""
    first, store = tasks[0], workspace.store
    if first.inputs.catalogue:
        scratch = store
    elif len(tasks) == 1 and first.events <= SMALL_UNIVERSE and workspace.pool.workers == 1:
        scratch = Store(None)
    else:
        scratch = store.within(f"families/{first.folder.name}")
    for task in tasks:
        stop_if_asked(workspace.pool)
        yield task.run(workspace, scratch)
    if scratch is not store:
        workspace.pool.on_root(scratch.clear)


def _run_alone(store: Store, tasks: list[_Task]) -> list[Arrays]:
    return list(_run_family(Workspace.quiet(store), tasks))


def _read_inputs(study: Study) -> dict[str, tuple[Inputs, int]]:
    """The inputs and event count of each setting. Its universes differ only in their seed."""
    found, problems = {}, list[str]()
    for cell in study.first_universe():
        with gathering(problems):
            inputs = read_inputs(cell.job)
            found[digest(cell.labels)] = (
                inputs,
                mergers_of(inputs)[1] if cell.job.simulate else len(inputs.catalogue or ()),
            )
    raise_any(problems)
    return found


def _families(study: Study) -> list[list[int]]:
    """Cells whose events differ at most in number. One rank takes them in turn, and so shares their stages."""
    families: dict[str, list[int]] = {}
    for index, cell in enumerate(study.cells):
        settings = cell.job.model_dump(
            include={"seed", "events", "simulate"}, exclude={"simulate": {"events", "years"}}
        )
        families.setdefault(digest(settings), []).append(index)
    return list(families.values())


def _run_cells(workspace: Workspace, tasks: list[_Task], families: list[list[int]]) -> dict[int, Arrays]:
    pool, store = workspace.pool, workspace.store
    # A rank to a family is the most efficient, as long as there are enough of them and none takes long.
    alone = [family for family in families if max(tasks[index].events for index in family) <= SMALL_UNIVERSE]
    alone = alone if len(alone) >= 4 * pool.workers else []
    with workspace.progress.stage("cells", sum(map(len, families)), "cells") as bar:
        batches = [[tasks[index] for index in family] for family in alone]
        done = map_blocks(pool, partial(_run_alone, store), batches, bar, list(map(len, alone)))
        rows = dict(zip(chain(*alone), chain(*done), strict=True))
        for family in [family for family in families if family[0] not in rows]:
            together = _run_family(Workspace.quiet(store, pool), [tasks[index] for index in family])
            for index, found in zip(family, together, strict=True):
                rows[index] = found
                bar.update(len(rows))
    return rows


def _table(cells: list[Cell], rows: dict[int, Arrays]) -> pd.DataFrame:
    labels = pd.DataFrame([cell.labels for cell in cells], index=range(len(cells)))
    labels = labels.assign(universe=[cell.universe for cell in cells], cell=[cell.name for cell in cells])
    labels = labels.loc[labels.index.repeat([len(rows[index]["mass"]) for index in range(len(cells))])]
    columns = {
        name: np.concatenate([rows[index][name] for index in range(len(cells))]) for name in sorted(rows[0])
    }
    return labels.reset_index(drop=True).assign(**columns | {"method": columns["method"].astype(str)})


def run_study(
    pool: Pool, study: Study, folder: Path, overwrite: bool, part: int | None, parts: int, quiet: bool
) -> pd.DataFrame | None:
    if not 0 <= (part or 0) < parts or (part is None and parts > 1):
        raise InputError("--part I and --parts N go together, with I from 0 to N − 1")
    if study.paper:
        study = pool.on_root(partial(with_imported_samples, study, folder))
    read = pool.on_root(partial(_read_inputs, study))
    record = study.paper and pool.on_root(partial(paper_record, study, [each for each, _ in read.values()]))
    tasks = []
    for cell in study.cells:
        inputs, events = read[digest(cell.labels)]
        inputs = replace(inputs, job=cell.job, hashes=dict(inputs.hashes))
        tasks.append(_Task(cell.sampled, inputs, events, folder / CELLS / cell.name, overwrite))
    settings = [[cell.labels, cell.sampled, cell.job.resolved()] for cell in study.first_universe()]
    identity = digest(study.kind, len(tasks), settings, [inputs.hashes for inputs, _ in read.values()])

    home = folder if part is None else folder / "parts" / str(part)
    with open_workspace(pool, home, quiet, folder / STAGES) as workspace:
        pool.on_root(partial(guard_study, folder, identity, overwrite))
        for inputs, _ in read.values():
            prior_bank(workspace, inputs)
        for task in tasks:
            if task.inputs.catalogue and not task.sampled:
                event_blocks(Workspace.quiet(workspace.store, pool), task.inputs, None)  # for their hash
        rows = _run_cells(workspace, tasks, _families(study)[part::parts])
        if part is not None:
            return None
        result = StudyResult.collected(study.file.name, study.kind, identity, _table(study.cells, rows))
        if record:
            pool.on_root(partial(record.write, folder))
        pool.on_root(partial(write_study, folder, result))
        write_study_report(result, folder, pool)
    if study.paper and (runs := [cell.name for cell in study.cells if cell.sampled]):
        # The rest make sense only as the report combines them.
        result = replace(result, cells=result.cells[result.cells["cell"].isin(runs)])
    return result.overview()
