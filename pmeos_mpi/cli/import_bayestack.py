"""`pmeos import-bayestack`."""

from pathlib import Path
from typing import Annotated

import typer

from pmeos_mpi.cli.output import OutFile, Replace, print_or_write


def import_bayestack(
    datadir: Annotated[Path, typer.Argument(help="Holds a BayesWave folder an event.")],
    events_csv: Annotated[Path, typer.Argument(help="BAYESTACK's list of those events.")],
    out: OutFile = None,
    eos: Annotated[
        str | None, typer.Option(help="Which injections to take, if there are several EoS.")
    ] = None,
    overwrite: Replace = False,
) -> None:
    """Make a catalogue from BAYESTACK's folders and event list."""
    from pmeos_mpi.formats.bayestack import bayestack_catalogue

    catalogue, report = bayestack_catalogue(
        datadir, events_csv, eos=eos, relative_to=out.parent if out else None
    )
    print_or_write(catalogue, out, overwrite, events_csv)
    typer.echo("\n".join(report), err=True)
