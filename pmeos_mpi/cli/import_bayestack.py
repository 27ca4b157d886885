"""pmeos import-bayestack"""

from pathlib import Path
from typing import Annotated

import typer

from pmeos_mpi.errors import InputError, RunError


def import_bayestack(
    datadir: Annotated[Path, typer.Argument(help="Holds a BayesWave folder an event.")],
    events_csv: Annotated[Path, typer.Argument(help="BAYESTACK's list of those events.")],
    out: Annotated[Path | None, typer.Option(help="Write the catalogue here instead of printing it.")] = None,
    eos: Annotated[
        str | None, typer.Option(help="Which injections to take, if there are several EoS.")
    ] = None,
) -> None:
    """Make a catalogue from BAYESTACK's folders and event list."""
    from pmeos_mpi.formats.bayestack import bayestack_catalogue

    if out and out.resolve() == events_csv.resolve():
        raise InputError(f"{out}: --out would overwrite the event list")
    catalogue, report = bayestack_catalogue(
        datadir, events_csv, eos=eos, relative_to=out.parent if out else None
    )
    if out is None:
        typer.echo(catalogue, nl=False)
    else:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_text(catalogue, encoding="utf-8")
        except OSError as error:
            raise RunError(f"{out}: cannot be written: {error.strerror}") from None
    typer.echo("\n".join(report), err=True)
