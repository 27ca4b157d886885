"""`pmeos status`."""

from pathlib import Path
from typing import Annotated

import typer


def status(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run or study.")],
) -> None:
    """Show a run's stage, progress, convergence and time left."""
    from pmeos_mpi.runtime.status import describe_folder

    print(describe_folder(folder))
