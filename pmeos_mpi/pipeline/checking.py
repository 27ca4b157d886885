"""Finding every problem with a job's inputs before any work is done."""

from functools import partial

from pmeos_mpi.errors import InputError, gathering, raise_any
from pmeos_mpi.formats.catalogue import Rows
from pmeos_mpi.inference.densities import Grid
from pmeos_mpi.pipeline.inputs import Inputs, read_inputs
from pmeos_mpi.pipeline.job import Job
from pmeos_mpi.pipeline.simulated import mergers_of
from pmeos_mpi.runtime.blocks import map_blocks
from pmeos_mpi.runtime.pool import Pool
from pmeos_mpi.runtime.store import digest

_EVENTS_A_TASK = 32


def checked_inputs(pool: Pool, job: Job, need_simulation: bool = False) -> Inputs:
    """Read on one rank, so that a thousand do not each open the same files."""
    if need_simulation and job.simulate is None:
        raise InputError(f"{job.file}: has no [simulate] table")
    return pool.on_root(lambda: read_inputs(job))


def _read(band: Grid, rows: Rows) -> None:
    rows.read(band.values)


def check_jobs(pool: Pool, jobs: list[Job]) -> str:
    problems: list[str] = []
    seen, counts = set(), []

    def read(job: Job) -> tuple[Inputs, list[str]]:
        found: list[str] = []
        return read_inputs(job, found), found

    for job in jobs:
        inputs, found = pool.on_root(partial(read, job))
        problems += found
        catalogue = inputs.catalogue
        counts.append(len(catalogue or ()))
        with gathering(problems):
            if job.simulate and not found:
                counts[-1] = mergers_of(inputs)[1]
            elif catalogue and (key := digest(job.resolved()["events"])) not in seen:
                seen.add(key)
                size = _EVENTS_A_TASK if len(catalogue) < 10_000 else 8 * _EVENTS_A_TASK
                tasks = [catalogue.rows(start, start + size) for start in range(0, len(catalogue), size)]
                map_blocks(pool, partial(_read, inputs.band), tasks)
    raise_any(problems)
    if len(jobs) > 1:
        return f"{len(jobs)} jobs, of up to {max(counts):,} events"
    return (
        f"{counts[0]:,} {'simulated ' if inputs.simulated else ''}events, by {' and '.join(jobs[0].methods)}"
    )
