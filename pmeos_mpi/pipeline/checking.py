"""Finding every problem with a job's inputs before any work is done."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pmeos_mpi.arrays import Arrays, Floats
from pmeos_mpi.errors import InputError, gathering, raise_any
from pmeos_mpi.formats.rows import Rows
from pmeos_mpi.inference import shrinkage
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.inference.events import reduce_events
from pmeos_mpi.pipeline.inputs import Inputs, read_inputs
from pmeos_mpi.pipeline.job import Job
from pmeos_mpi.pipeline.paper_study import paper_record, with_imported_samples
from pmeos_mpi.pipeline.reductions import add_all
from pmeos_mpi.pipeline.simulated import mergers_of
from pmeos_mpi.pipeline.stacking import refuse_informative
from pmeos_mpi.pipeline.study_file import Study
from pmeos_mpi.runtime.blocks import map_blocks
from pmeos_mpi.runtime.pool import Pool
from pmeos_mpi.runtime.store import digest

_EVENTS_A_TASK = 32


def checked_inputs(pool: Pool, job: Job, need_simulation: bool = False) -> Inputs:
    """Read on one rank, so that a thousand do not each open the same files."""
    if need_simulation and job.simulate is None:
        raise InputError(f"{job.file}: has no [simulate] table")
    return pool.on_root(lambda: read_inputs(job))


def _read(band: Grid, pooled: bool, rows: Rows) -> Arrays:
    measured = rows.read(band.values)
    return shrinkage.pool_densities(reduce_events(measured, band)) if pooled else {}


def _informative(band: Grid, pooled: Floats, rows: Rows) -> np.ndarray:
    return shrinkage.informative_names(reduce_events(rows.read(band.values), band), pooled, band)


def _check_events(pool: Pool, inputs: Inputs) -> None:
    """Nothing is stored, so a pooled prior takes a second reading, to be held against each event."""
    catalogue, band = inputs.catalogue, inputs.band
    assert catalogue is not None
    size = _EVENTS_A_TASK if len(catalogue) < 10_000 else 8 * _EVENTS_A_TASK
    tasks = [catalogue.rows(start, start + size) for start in range(0, len(catalogue), size)]
    read = add_all(map_blocks(pool, partial(_read, band, inputs.pooled), tasks))
    if read.get("weight"):
        pooled = shrinkage.pooled_prior(read)
        refuse_informative(
            inputs, np.concatenate(map_blocks(pool, partial(_informative, band, pooled), tasks))
        )


def check_jobs(pool: Pool, jobs: list[Job]) -> tuple[str, list[Inputs]]:
    """What was read, in words and as each job's inputs."""
    problems: list[str] = []
    seen, counts, checked = set(), [], []

    def read(job: Job) -> tuple[Inputs, list[str]]:
        found: list[str] = []
        return read_inputs(job, found), found

    for job in jobs:
        inputs, found = pool.on_root(partial(read, job))
        problems += found
        checked.append(inputs)
        counts.append(len(inputs.catalogue or ()))
        with gathering(problems):
            if job.simulate and not found:
                counts[-1] = mergers_of(inputs)[1]
            elif inputs.catalogue and (key := digest(job.resolved()["events"])) not in seen:
                seen.add(key)
                _check_events(pool, inputs)
    raise_any(problems)
    if len(jobs) > 1:
        return f"{len(jobs)} jobs, of up to {max(counts):,} events", checked
    events = f"{counts[0]:,} {'simulated ' if inputs.simulated else ''}events"
    return (
        f"{events if counts[0] else 'no [events] or [simulate]'}, by {' and '.join(jobs[0].methods)}",
        checked,
    )


def check_study(pool: Pool, study: Study) -> str:
    with ExitStack() as scratch:
        if study.paper:
            # Only rank 0 opens the imported catalogues, which name the events' files in full.
            folder = pool.on_root(lambda: Path(scratch.enter_context(TemporaryDirectory())))
            study = pool.on_root(partial(with_imported_samples, study, folder))
        found, inputs = check_jobs(pool, [cell.job for cell in study.first_universe()])
    if study.paper:
        pool.on_root(partial(paper_record, study, inputs))
    return found
