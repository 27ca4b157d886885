"""The output of a command that prints a file, or writes it where `--out` says."""

from pathlib import Path
from typing import Annotated

import typer

from pmeos_mpi.errors import InputError

OutFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write it here instead of printing it.")]
Replace = Annotated[bool, typer.Option("--overwrite", help="Replace a different file at --out.")]


def print_or_write(text: str, out: Path | None, overwrite: bool, source: Path) -> None:
    """`source` is the command's own input, which is never replaced."""
    from pmeos_mpi.runtime.atomic import atomic_path, writing

    if out is None:
        return typer.echo(text, nl=False)
    content = text.encode()
    with writing(out):
        if out.exists() and (out.samefile(source) or out.is_dir()):
            raise InputError(f"{out}: is {'a folder' if out.is_dir() else 'the input'}; choose another --out")
        if (
            out.exists()
            and not overwrite
            and (out.stat().st_size != len(content) or out.read_bytes() != content)
        ):
            raise InputError(f"{out}: exists already. Choose another --out, or replace it with --overwrite.")
    with atomic_path(out) as temporary:
        temporary.write_bytes(content)
