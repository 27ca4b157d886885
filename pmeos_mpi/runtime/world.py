"""The pool of all MPI ranks. This is the only module that loads MPI."""

import logging
import os
import pickle
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn

import numpy as np
from threadpoolctl import threadpool_info

from pmeos_mpi.arrays import Floats
from pmeos_mpi.errors import InputError, PmeosError, Stopped
from pmeos_mpi.runtime.launch import launched_as, under_srun
from pmeos_mpi.runtime.pool import Pool, RowFunction, T
from pmeos_mpi.runtime.signals import terminable, terminated_at

# How long a rank that has met an error waits to see whether the others have met it too.
_PATIENCE_SECONDS = 3.0
# All ranks reach a stop or a successful end, but a slow disk may hold one of them up.
_ENDING_SECONDS = 600.0
# When a rank dies, srun sends the rest SIGTERM, which looks like a request to save, and SIGKILL only much
# later. So this long after SIGTERM, a rank that is kept waiting takes one of the others for dead.
_TERMINATED_SECONDS = 5.0


def mpi_library() -> str:
    """The name and version of the MPI library. Asking does not start MPI, which login nodes may not allow."""
    version = _load_mpi(initialize=False).Get_library_version()
    return " ".join(version.strip("\0").splitlines()[0].split())


def _load_mpi(initialize: bool) -> Any:
    import mpi4py

    mpi4py.rc.initialize = initialize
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
            with terminable():
                self._mpi = _load_mpi(initialize=True)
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
        self._failing, duplicating = self.comm.Idup()
        self._finish(duplicating)
        _unlink_shared_memory()
        sys.excepthook = self._excepthook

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

    def in_step(self, fn: Callable[[Pool], T]) -> T:
        return fn(self) if self._round_alike else self.on_root(lambda: fn(Pool()))

    @cached_property
    def _round_alike(self) -> bool:
        """NumPy and its BLAS choose their code by the processor, and each choice rounds in its own way."""
        blas = {each.get("architecture", "") for each in threadpool_info()} - {""}
        mine = np.show_config(mode="dicts")["SIMD Extensions"].get("found"), blas
        alike = all(other == mine for other in self._allgather(mine))
        if not alike:
            logging.getLogger(__name__).info(
                "the ranks have different kinds of processor, so rank 0 samples alone; "
                "sbatch's --constraint can ask for one kind"
            )
        return alike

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
        if status:
            # At the first nonzero status srun terminates the ranks still on their way out, and returns 143.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _flush()
        with terminable():
            self._mpi.Finalize()
        # Not os._exit: MPICH signs off in an exit handler, without which its mpiexec can return 0.
        sys.exit(status)

    def _outcomes(self, fn: Callable[[Any], Any], tasks: list[Any]) -> list[Any]:
        with self.guarded():
            shares = self._allgather(super()._outcomes(fn, tasks[self.rank :: self.size]))
        return [shares[i % self.size][i // self.size] for i in range(len(tasks))]

    def _allgather(self, value: Any) -> list[Any]:
        """mpi4py's `allgather`, which has no form that can be polled."""
        message = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        sizes = np.full(self.size, len(message))
        self._finish(self.comm.Iallgather(self._mpi.IN_PLACE, sizes))
        messages = np.empty(sizes.sum(), np.uint8)
        self._finish(self.comm.Iallgatherv(message, [messages, sizes]))
        return [pickle.loads(part.data) for part in np.split(messages, sizes.cumsum()[:-1])]

    def _finish(self, request: Any, timeout: float = float("inf")) -> bool:
        """Wait for a request. MPI's own wait would spin, starve ranks sharing a core, and defer signals."""
        start = time.monotonic()
        while not request.Test():
            now = time.monotonic()
            if now - start > timeout:
                return False
            if now > max(terminated_at() + _TERMINATED_SECONDS, start + 1) and under_srun():
                self._abort(f"rank {self.rank} was terminated, and another rank does not answer\n", 1)
            if now - start > 0.02:
                time.sleep(2e-4)
            else:
                os.sched_yield()
        return True

    def _contain(self, error: BaseException) -> None:
        """Return if this is an orderly end that every rank has reached. Otherwise end the job."""
        # Ranks take turns, so that the first to give up ends the rest before they repeat its message.
        turn = self.rank and 0.5 + self.rank / self.size
        ending = isinstance(error, Stopped) or (isinstance(error, SystemExit) and not error.code)
        if not isinstance(error, PmeosError | SystemExit):
            time.sleep(turn)
        elif self._finish(self._failing.Ibarrier(), _ENDING_SECONDS if ending else _PATIENCE_SECONDS + turn):
            return
        ours = isinstance(error, PmeosError)
        report = f"{error}\n" if ours else "".join(traceback.format_exception(error))
        self._abort(f"rank {self.rank} of {self.size} failed:\n{report}", getattr(error, "exit_status", 1))

    def _abort(self, report: str, status: int) -> NoReturn:
        with suppress(OSError):  # The log may be on the disk that has filled.
            sys.stderr.write(f"pmeos: {report}")
        _flush()
        time.sleep(0.2)  # The launcher drops output that it has not yet passed on.
        self.comm.Abort(status)
        os._exit(status)  # MPICH's Abort only asks the launcher, and may return.

    def _excepthook(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        self._contain(error)
        if self.is_master():
            sys.__excepthook__(kind, error, trace)


def _unlink_shared_memory() -> None:
    """MPICH 5 names its shared memory after the job. Left by a kill, it would crash the job when requeued."""
    with suppress(OSError):
        for name in re.findall(r"/dev/shm/mpich_shm_\w+$", Path("/proc/self/maps").read_text(), re.MULTILINE):
            os.unlink(name)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
