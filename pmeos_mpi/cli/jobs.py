"""The commands that take a job or a study: `run`, `check`, `init`, `simulate` and `study`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from pmeos_mpi.runtime.signals import catching_signals

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="A job file; `pmeos init` prints one.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for results and checkpoints.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace another job's result.")]


# Signals are caught before the slow imports, so that an early warning from SLURM is not fatal.
@catching_signals()
def run(job: JobFile, out: Out, overwrite: Overwrite = False) -> None:
    """Run the whole analysis. Run again, it resumes, or reuses the stages that have not changed."""
    from pmeos_mpi.pipeline import api
    from pmeos_mpi.report.text import results_table

    result = api.run(job, out, overwrite=overwrite)
    typer.echo(results_table(result.summary, bool(result.job["constraints"])))
    typer.echo(f"\nReport: {out / 'report.html'}")


def check(job: JobFile) -> None:
    """Read every input of a job or study, and list every problem."""
    from pmeos_mpi.pipeline import api

    typer.echo(f"{job}: no problems; {api.check(job)}")


def init() -> None:
    """Print a commented job to start from."""
    typer.echo((files("pmeos_mpi") / "data/job.toml").read_text(encoding="utf-8"), nl=False)


@catching_signals()
def simulate(job: JobFile, out: Out, overwrite: Overwrite = False) -> None:
    """Write the job's simulated events as DIR/events.h5, which serves as a catalogue."""
    from pmeos_mpi.pipeline import api

    typer.echo(f"Simulated events: {api.simulate(job, out, overwrite=overwrite)}")


@catching_signals()
def study(
    file: Annotated[Path, typer.Argument(metavar="STUDY", help="A job file with a [study] table.")],
    out: Out,
    overwrite: Overwrite = False,
    part: Annotated[
        int | None, typer.Option(min=0, help="Run only this part, from 0, and do not collect.")
    ] = None,
    parts: Annotated[int, typer.Option(min=1, help="How many parts there are.")] = 1,
) -> None:
    """Run many jobs: sweeps, event-count scaling, coverage."""
    from pmeos_mpi.pipeline import api

    table = api.study(file, out, overwrite=overwrite, part=part, parts=parts)
    typer.echo(
        f"Part {part} is done"
        if table is None
        else f"{table.to_string(index=False)}\n\nReport: {out / 'report.html'}"
    )
