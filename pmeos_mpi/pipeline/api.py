"""What users call, from Python or through the command. Under MPI, every rank makes the same call.

A job is checked before the numerical modules are imported, since their first import compiles them.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pmeos_mpi.formats.results import Result, load
from pmeos_mpi.pipeline.folders import guard_folder
from pmeos_mpi.pipeline.job import Job, load_job, make_job
from pmeos_mpi.pipeline.workspace import open_workspace
from pmeos_mpi.runtime.pool import Pool, open_pool
from pmeos_mpi.runtime.signals import catching_signals

if TYPE_CHECKING:
    import pandas as pd

JobLike = str | Path | Mapping[str, Any]


def _job(pool: Pool, job: JobLike) -> Job:
    if isinstance(job, Mapping):
        return make_job(dict(job), Path("job"))
    return pool.on_root(lambda: load_job(Path(job)))


@catching_signals()
def run(
    job: JobLike, out: str | Path, *, pool: Any = None, overwrite: bool = False, quiet: bool = False
) -> Result:
    """Run a job, given as a file or a dict, or resume it. `pool` may be any schwimmbad pool."""
    ranks, folder = open_pool(pool), Path(out)
    settings = _job(ranks, job)
    ranks.on_root(lambda: guard_folder(folder, "run", overwrite))
    from pmeos_mpi.pipeline.analysis import run_job
    from pmeos_mpi.pipeline.checking import checked_inputs
    from pmeos_mpi.report.page import write_report

    inputs = checked_inputs(ranks, settings)
    with open_workspace(ranks, folder, quiet) as workspace:
        run_job(workspace, inputs, folder, overwrite)
        result = ranks.on_root(lambda: load(folder))
        with workspace.progress.stage("report", 1, "page") as bar:
            write_report(result, folder, ranks)
            bar.update(1)
    return result


def check(job: JobLike, *, pool: Any = None) -> str:
    """Read every input of a job or study. Raises one InputError with every problem, or says what was read."""
    from pmeos_mpi.pipeline.study_file import is_study, load_study

    ranks = open_pool(pool)
    if not isinstance(job, Mapping) and ranks.on_root(lambda: is_study(Path(job))):
        settings = ranks.on_root(lambda: load_study(Path(job)))
        from pmeos_mpi.pipeline.checking import check_study

        return check_study(ranks, settings)
    jobs = [_job(ranks, job)]
    from pmeos_mpi.pipeline.checking import check_jobs

    return check_jobs(ranks, jobs)[0]


@catching_signals()
def simulate(
    job: JobLike, out: str | Path, *, pool: Any = None, overwrite: bool = False, quiet: bool = False
) -> Path:
    """Write the job's simulated events as a catalogue, and return its path."""
    ranks, folder = open_pool(pool), Path(out)
    settings = _job(ranks, job)
    from pmeos_mpi.pipeline.catalogue_output import write_catalogue
    from pmeos_mpi.pipeline.checking import checked_inputs

    inputs = checked_inputs(ranks, settings, need_simulation=True)
    with open_workspace(ranks, folder, quiet) as workspace:
        return write_catalogue(workspace, inputs, folder, overwrite)


@catching_signals()
def study(
    file: str | Path,
    out: str | Path,
    *,
    pool: Any = None,
    overwrite: bool = False,
    part: int | None = None,
    parts: int = 1,
    quiet: bool = False,
) -> "pd.DataFrame | None":
    """Run or resume a study, and return its table. With `part`, run only that share of its cells."""
    from pmeos_mpi.pipeline.study_file import load_study

    ranks = open_pool(pool)
    settings = ranks.on_root(lambda: load_study(Path(file)))
    ranks.on_root(lambda: guard_folder(Path(out), "study", overwrite))
    from pmeos_mpi.pipeline.studies import run_study

    return run_study(ranks, settings, Path(out), overwrite, part, parts, quiet)
