"""pmeos import-bayestack"""

from pathlib import Path
from typing import Annotated

import typer

from pmeos_mpi.errors import InputError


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
    from pmeos_mpi.runtime.atomic import atomic_path

    if out and out.resolve() == events_csv.resolve():
        raise InputError(f"{out}: --out would overwrite the event list")
    catalogue, report = bayestack_catalogue(
        datadir, events_csv, eos=eos, relative_to=out.parent if out else None
    )
    if out is None:
        typer.echo(catalogue, nl=False)
    else:
        with atomic_path(out) as temporary:
            temporary.write_text(catalogue, encoding="utf-8")
    typer.echo("\n".join(report), err=True)
