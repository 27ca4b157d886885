"""The pool of all MPI ranks. This is the only module that loads MPI."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any, NoReturn

import numpy as np

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError, PmeosError
from pmeos_mpi.runtime.launch import launched_as, under_srun
from pmeos_mpi.runtime.pool import Pool, RowFunction, T

# How long a rank that has met an error waits to see whether the others have met it too.
_PATIENCE_SECONDS = 3.0


def load_mpi() -> Any:
    """mpi4py's `MPI`, initialised."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(
            f"no MPI library could be loaded ({str(error).splitlines()[0]}). "
            "Load your cluster's MPI module, or `pip install mpich`."
        ) from error
    return MPI


class World(Pool):
    def __init__(self) -> None:
        launched_rank, launched_size = launched_as()
        try:
            self._mpi = load_mpi()
            self.comm = self._mpi.COMM_WORLD
            if self.comm.size == 1:
                raise InputError(
                    f"{launched_size} processes were started, but MPI put each in a world of its own, so all "
                    "would do the same work. Under SLURM, use `srun --mpi=pmi2` with MPICH or Intel MPI, and "
                    "`srun --mpi=pmix` with Open MPI. Otherwise use the mpiexec of the MPI library that "
                    "`pmeos doctor` names."
                )
        except InputError:
            if launched_rank:  # The first exit may end the job, so let rank 0 give the message.
                time.sleep(_PATIENCE_SECONDS)
            raise
        self.rank = self.comm.rank
        self.size = self.workers = self.comm.size
        # Its own communicator, so that a failing rank's barrier never pairs with a healthy rank's.
        self._failing = self.comm.Dup()
        self._usual_excepthook, sys.excepthook = sys.excepthook, self._excepthook

    def map_rows(self, fn: RowFunction, rows: Floats) -> Floats:
        # Interleaved, because neighbouring rows (walkers at one temperature) cost alike.
        # A rank with no row repeats the first, to learn the width of the result.
        share = rows[self.rank :: self.size] if self.rank < len(rows) else rows[:1]
        try:
            values = fn(np.ascontiguousarray(share))
        except BaseException as error:
            self._contain(error)
            raise
        width = values.shape[1]
        gathered = np.empty((self.size, -(-len(rows) // self.size), width))
        gathered[self.rank, : len(values)] = values
        self._finish(self.comm.Iallgather(self._mpi.IN_PLACE, gathered))
        return gathered.swapaxes(0, 1).reshape(-1, width)[: len(rows)]

    def on_root(self, fn: Callable[[], T]) -> T:
        return self.map(lambda _: fn(), [None])[0]

    def agree(self, flag: bool) -> bool:
        anywhere = np.array([bool(flag)], dtype=np.intc)
        self._finish(self.comm.Iallreduce(self._mpi.IN_PLACE, anywhere, self._mpi.MAX))
        return bool(anywhere[0])

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._contain(error)
            raise

    def exit(self, status: int) -> NoReturn:
        # At the first nonzero status `srun -K` kills the ranks still on their way out, and returns 137.
        # So only rank 0 gives the status, and it goes last.
        _flush()
        self._mpi.Finalize()
        if self.is_master() and status and under_srun():
            time.sleep(1)
        os._exit(status if self.is_master() else 0)

    def _outcomes(self, fn: Callable[[Any], Any], tasks: list[Any]) -> list[Any]:
        with self.guarded():
            share = super()._outcomes(fn, tasks[self.rank :: self.size])
            self._finish(self.comm.Ibarrier())
            shares = self.comm.allgather(share)
        return [shares[i % self.size][i // self.size] for i in range(len(tasks))]

    @staticmethod
    def _finish(request: Any, timeout: float = float("inf")) -> bool:
        """Wait for a request. MPI's own wait spins, starving ranks that share a core and deferring signals."""
        start = time.monotonic()
        while not request.Test():
            waited = time.monotonic() - start
            if waited > timeout:
                return False
            if waited > 0.02:
                time.sleep(2e-4)
            else:
                os.sched_yield()
        return True

    def _contain(self, error: BaseException) -> None:
        """Return if this is an orderly end that every rank has reached. Otherwise end the job."""
        # Ranks take turns, so that the first to give up ends the rest before they repeat its message.
        turn = self.rank and 0.5 + self.rank / self.size
        if not isinstance(error, PmeosError | SystemExit):
            time.sleep(turn)
        elif self._finish(self._failing.Ibarrier(), _PATIENCE_SECONDS + turn):
            return
        ours = isinstance(error, PmeosError)
        report = f"{error}\n" if ours else "".join(traceback.format_exception(error))
        with suppress(OSError):  # The log may be on the disk that has filled.
            sys.stderr.write(f"pmeos: rank {self.rank} of {self.size} failed:\n{report}")
        _flush()
        time.sleep(0.2)  # The launcher drops output that it has not yet passed on.
        self.comm.Abort(getattr(error, "exit_status", 1))

    def _excepthook(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self._contain(error)
        if self.is_master():
            self._usual_excepthook(kind, error, trace)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
