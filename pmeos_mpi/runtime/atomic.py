"""Files that appear whole or not at all: write under another name, fsync, rename."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pmeos_mpi.errors import RunError
from pmeos_mpi.runtime.owner import owned_files, owned_name

_ABANDONED_SECONDS = 600


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into a message."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise RunError(
            f"cannot write {path}: {cause}. Anything saved earlier is intact: "
            "make room or fix the folder's permissions, then run the same command."
        ) from error


@contextmanager
def atomic_path(path: Path | str, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds.

    A file that is not `durable` does not wait for the disk. It survives a kill, but perhaps not a power cut.
    """
    path = Path(path)
    temporary = path.with_name(owned_name("tmp", path.suffix))
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            if durable:
                with temporary.open("rb+") as file:
                    os.fsync(file)
            temporary.replace(path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def remove_abandoned(folder: Path) -> None:
    """Delete the temporary files of killed processes, sparing those that may still be being written."""
    for path, owner in owned_files(folder, "tmp", recursive=True).items():
        with suppress(OSError):
            if owner.has_ended() or time.time() - path.stat().st_mtime > _ABANDONED_SECONDS:
                path.unlink()
