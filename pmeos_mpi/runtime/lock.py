"""One live run a folder, with nothing to clear after a kill.

A run first leaves a claim, then looks for the claims of others, so two that start together cannot both miss
each other. A claim counts only while its process lives. The process shows that by a file lock and, since
cluster file systems often have no locks or keep them to one node, by rewriting the claim every second.
"""

import fcntl
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from pmeos_mpi.errors import InputError, RunError
from pmeos_mpi.runtime.atomic import remove_abandoned, writing
from pmeos_mpi.runtime.owner import Owner, owned_files, owned_name
from pmeos_mpi.runtime.pool import Pool

_BEAT_SECONDS = 1.0
_SILENCE_SECONDS = 15.0


@contextmanager
def exclusive(pool: Pool, folder: Path) -> Iterator[None]:
    """Create `folder` and hold it for this run. An error on any rank within the block ends every rank."""
    with ExitStack() as held, pool.guarded():
        pool.on_root(lambda: held.enter_context(_claim(Path(folder))))
        yield
        pool.on_root(held.close)


def is_held(folder: Path) -> bool:
    """Whether a live run holds `folder`."""
    return any(_is_live(path, owner) for path, owner in owned_files(folder, "lock").items())


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    mine = folder / owned_name("lock")
    if os.path.isfile(folder):
        raise InputError(f"{folder}: is a file, where a folder is needed; choose another --out")
    with ExitStack() as stack:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(mine.open("wb", buffering=0))
            stack.callback(mine.unlink, missing_ok=True)
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            stack.enter_context(_beating(file))
            for path, owner in owned_files(folder, "lock").items():
                if path == mine:
                    continue
                if _is_live(path, owner):
                    raise RunError(
                        f"{folder} is in use by another run (process {owner.pid} on {owner.host}). "
                        "Wait for it, stop it, or choose another folder."
                    )
                path.unlink(missing_ok=True)
        remove_abandoned(folder)
        yield
        remove_abandoned(folder)


@contextmanager
def _beating(file: IO[bytes]) -> Iterator[None]:
    def beat() -> None:
        while not released.wait(_BEAT_SECONDS):
            with suppress(OSError):  # A full disk is reported by whatever is saved next.
                os.pwrite(file.fileno(), f"{time.time():.3f}\n".encode(), 0)
                os.fsync(file)

    released = threading.Event()
    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        released.set()
        thread.join()


def _is_live(path: Path, owner: Owner) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        if owner.is_local:
            return False
    except BlockingIOError:
        return True
    except OSError:
        if owner.has_ended():
            return False
    return _is_beating(path)


def _is_beating(path: Path) -> bool:
    # Watched rather than dated, as the clocks of two nodes need not agree.
    with suppress(FileNotFoundError):
        first = path.read_bytes()
        logging.getLogger(__name__).info("checking whether the run that left %s is still alive", path)
        deadline = time.monotonic() + _SILENCE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(_BEAT_SECONDS / 4)
            if path.read_bytes() != first:
                return True
    return False
