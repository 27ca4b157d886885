"""The command's entry point. Each command imports what it needs when it runs, so that help is quick."""

import logging
import sys
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from typing import Any, NoReturn

import typer

from pmeos_mpi.cli import doctor, eos, fit_relation, import_bayestack, jobs, results, status, submit
from pmeos_mpi.errors import InputError, PmeosError
from pmeos_mpi.runtime.launch import end_job_on_early_error, launched_as
from pmeos_mpi.runtime.threads import limit_threads

_USAGE_ERROR: Any = typer.BadParameter.__base__  # which typer does not name

app = typer.Typer(
    help="Infer the neutron-star equation of state from the post-merger signals of many mergers. "
    "Under mpiexec or srun, every rank is used.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(jobs.run, jobs.check, jobs.init, jobs.simulate, jobs.study, submit.submit, status.status),
    *(results.report, results.export, eos.eos, fit_relation.fit_relation, import_bayestack.import_bayestack),
    doctor.doctor,
):
    app.command()(command)


def _run_quietly() -> NoReturn:
    """Only rank 0 prints results, help, or a mistake in the command line."""
    with redirect_stdout(StringIO()):
        try:
            status = app(prog_name="pmeos", standalone_mode=False)
        except _USAGE_ERROR:
            status = InputError.exit_status
    sys.exit(status)


def main() -> None:
    limit_threads()
    end_job_on_early_error()
    rank, ranks = launched_as()
    logging.basicConfig(format="pmeos: %(message)s")
    logging.getLogger("pmeos_mpi").setLevel(logging.WARNING if rank else logging.INFO)
    pool = None
    try:
        if ranks > 1:
            from pmeos_mpi.runtime.pool import open_pool

            pool = open_pool()
        with pool.guarded() if pool else nullcontext():
            _run_quietly() if rank else app(prog_name="pmeos")
    except PmeosError as error:
        if rank == 0:
            print(f"pmeos: {error}", file=sys.stderr)
        exit_status = error.exit_status
    except SystemExit as ending:
        exit_status = int(ending.code or 0)
    (pool.exit if pool else sys.exit)(exit_status)
