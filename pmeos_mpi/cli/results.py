"""The commands that take a finished run: `report` and `export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pmeos_mpi.errors import InputError

if TYPE_CHECKING:
    from pmeos_mpi.formats.results import Result

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of an earlier command.")]


def _finished_run(folder: Path) -> "Result":
    from pmeos_mpi.formats.results import RESULTS_FILE, STUDY_FILE, load

    if folder.is_dir() and not (folder / RESULTS_FILE).exists():
        if (folder / STUDY_FILE).exists():
            raise InputError(
                f"{folder}: holds a study, whose tables are cells.csv and summary.csv. "
                "If it used the sampler, each folder in cells/ is a run that can be exported."
            )
        raise InputError(
            f"{folder}: holds no finished run or study; `pmeos status` shows how far one has got"
        )
    return load(folder)


def report(folder: Folder) -> None:
    """Draw the figures and report.html of a run or a study again."""
    from pmeos_mpi.formats.results import STUDY_FILE
    from pmeos_mpi.formats.study_tables import load_study_result
    from pmeos_mpi.report.page import write_report
    from pmeos_mpi.report.study_page import write_study_report
    from pmeos_mpi.runtime.pool import open_pool

    pool = open_pool()
    if (folder / STUDY_FILE).exists():
        write_study_report(pool.on_root(lambda: load_study_result(folder)), folder, pool)
    else:
        result = pool.on_root(lambda: _finished_run(folder))
        folder = folder if folder.is_dir() else folder.parent
        write_report(result, folder, pool)
    typer.echo(f"Report: {folder / 'report.html'}")


def export(
    folder: Folder,
    format: Annotated[str, typer.Option(metavar="F", help="arviz, getdist, csv or lal.")],
    method: Annotated[
        str | None, typer.Option(metavar="M", help="calibrated or paper; the first, if the run has both.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A folder, or for arviz a file, in place of DIR/exports/F."),
    ] = None,
    draws: Annotated[int, typer.Option(help="How many EoS tables lal writes.")] = 100,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files at --out.")] = False,
) -> None:
    """Write a run's samples for ArviZ, GetDist, spreadsheets or LALSuite."""
    from pmeos_mpi.formats import exports
    from pmeos_mpi.runtime.pool import open_pool

    files = open_pool().on_root(
        lambda: exports.export(_finished_run(folder), format, method, out, draws=draws, overwrite=overwrite)
    )
    typer.echo(
        f"{draws:,} EoS tables, listed in {files[-1]}" if len(files) > 4 else "\n".join(map(str, files))
    )
