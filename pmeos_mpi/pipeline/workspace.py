"""Where stages run and are kept. A stage is a function of its inputs, stored under their hash."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from pmeos_mpi.arrays import Arrays
from pmeos_mpi.errors import Stopped
from pmeos_mpi.runtime.blocks import stop_if_asked
from pmeos_mpi.runtime.lock import exclusive
from pmeos_mpi.runtime.pool import Pool
from pmeos_mpi.runtime.progress import Progress
from pmeos_mpi.runtime.signals import catching_signals
from pmeos_mpi.runtime.store import Store, digest

VERSION = version("pmeos_mpi")
STAGES = "stages"
# Part of every key. Raising it discards every user's checkpoints, so it is only for stored numbers that are wrong.
_STAGE_FORMAT = 1


def stage_key(stage: str, *inputs: Any) -> str:
    return f"{stage}/{digest(_STAGE_FORMAT, inputs)}"


@dataclass(frozen=True)
class Workspace:
    pool: Pool
    store: Store
    progress: Progress

    @classmethod
    def quiet(cls, store: Store, pool: Pool | None = None) -> "Workspace":
        pool = pool or Pool()
        return cls(pool, store, Progress(pool, None, quiet=True))

    def load(self, key: str) -> Arrays | None:
        return self.pool.on_root(lambda: self.store.load(key))

    def save(self, key: str, arrays: Arrays) -> None:
        self.pool.on_root(lambda: self.store.save(key, arrays))

    def cached(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        """What is stored under `key`, which all ranks first compute together if need be."""
        if (arrays := self.load(key)) is None:
            stop_if_asked(self.pool)
            self.save(key, arrays := compute())
        return arrays


@contextmanager
def open_workspace(pool: Pool, folder: Path, quiet: bool, stages: Path | None = None) -> Iterator[Workspace]:
    """Hold `folder`, turn signals into orderly stops, and record how the run ends."""
    # Once it has freed this much at once, glibc keeps a block's arrays for the next, and spares their page faults.
    np.empty(31 * 2**20, np.uint8)
    # Threaded sums can round differently, and the numbers must not depend on the machine's cores.
    with catching_signals(), exclusive(pool, folder), threadpool_limits(1):
        progress = Progress(pool, folder, quiet)
        try:
            yield Workspace(pool, Store((stages or folder / STAGES).absolute()), progress)
        except BaseException as error:
            progress.finish("stopped" if isinstance(error, Stopped) else "failed")
            raise
        progress.finish("done")
