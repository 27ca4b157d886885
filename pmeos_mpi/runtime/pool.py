"""Pools with schwimmbad's interface, in which every rank runs the same code and gets every result.

`Pool` is a pool of one. `ForeignPool` hands its tasks to a user's own schwimmbad pool, and `world.World`
shares them among MPI ranks.
"""

import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np
from schwimmbad.pool import BasePool

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError, PmeosError, Stopped, raise_any
from pmeos_mpi.runtime.launch import launched_as

T = TypeVar("T")
RowFunction = Callable[[Floats], Floats]


class Failure(NamedTuple):
    """Stands in for the result of a task that raised."""

    error: Exception


class Pool(BasePool):
    """All ranks must make the same calls in the same order. Errors of ours are then raised on all of them."""

    size = 1
    workers = 1

    @staticmethod
    def enabled() -> bool:
        return True

    def map(
        self, fn: Callable[[Any], T], tasks: Iterable[Any], callback: Callable[[T], Any] | None = None
    ) -> list[T]:
        """`fn` of each task, in order. Task i runs on rank i % size, and `callback` on rank 0."""
        results = self._outcomes(fn, list(tasks))
        raise_failures(results)
        if callback and self.is_master():
            for result in results:
                callback(result)
        return results

    def map_rows(self, fn: RowFunction, rows: Floats) -> Floats:
        """`fn(rows)`, for a function that maps an (n, k) array to an (n, m) one row by row."""
        return np.ascontiguousarray(fn(np.ascontiguousarray(rows)), dtype=np.float64)

    def on_root(self, fn: Callable[[], T]) -> T:
        """The result of calling `fn` on rank 0."""
        return fn()

    def in_step(self, fn: "Callable[[Pool], T]") -> T:
        """`fn(pool)`, for work in which each rank takes the same decisions from its own arithmetic."""
        return fn(self)

    def agree(self, flag: bool) -> bool:
        """Whether `flag` is true on any rank."""
        return bool(flag)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """End the whole job if the block raises on only some ranks, since the others would wait for ever."""
        yield

    def exit(self, status: int) -> NoReturn:
        """End the process, on every rank, so that the launcher returns `status`."""
        sys.exit(status)

    def _outcomes(self, fn: Callable[[Any], Any], tasks: list[Any]) -> list[Any]:
        outcomes: list[Any] = [None] * len(tasks)
        for i, task in enumerate(tasks):
            try:
                outcomes[i] = fn(task)
            except PmeosError as error:
                outcomes[i] = Failure(error)
                if not isinstance(error, InputError):
                    break
        return outcomes


class ForeignPool(Pool):
    """One rank, whose tasks run in someone else's pool. They and their function must be picklable."""

    def __init__(self, foreign: Any) -> None:
        super().__init__()
        self._foreign = foreign
        self.workers = max(getattr(foreign, "size", 1), 1)  # SerialPool's size is 0.

    def map_rows(self, fn: RowFunction, rows: Floats) -> Floats:
        chunks = np.array_split(np.ascontiguousarray(rows), max(min(self.workers, len(rows)), 1))
        return np.concatenate(self.map(fn, chunks), dtype=np.float64)

    def _outcomes(self, fn: Callable[[Any], Any], tasks: list[Any]) -> list[Any]:
        return list(self._foreign.map(partial(_attempt, fn), tasks))


def _attempt(fn: Callable[[Any], Any], task: Any) -> Any:
    # Nothing may escape: MPIPool answers a worker's exception by ending the job with status 0.
    try:
        return fn(task)
    except PmeosError as error:
        return Failure(error)
    except Exception:
        return Failure(RuntimeError(f"a worker failed:\n{traceback.format_exc()}"))


def raise_failures(outcomes: Iterable[Any]) -> None:
    """Raise the gravest failure, if any: a fault, else all bad input together, else a stop."""
    errors = [outcome.error for outcome in outcomes if isinstance(outcome, Failure)]
    for error in errors:
        if not isinstance(error, InputError | Stopped):
            raise error
    raise_any([problem for error in errors if isinstance(error, InputError) for problem in error.args])
    if errors:
        raise errors[0]


def open_pool(foreign: Any = None) -> Pool:
    """The user's own pool if there is one, else the ranks of mpiexec or srun, else a pool of one."""
    if foreign is not None:
        return foreign if isinstance(foreign, Pool) else ForeignPool(foreign)
    return _world() if launched_as()[1] > 1 else Pool()


@cache
def _world() -> Pool:
    from pmeos_mpi.runtime.world import World

    return World()
