"""Progress: bars on a terminal, occasional lines in a log, and `status.json` for `pmeos status`."""

import json
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pmeos_mpi.errors import RunError
from pmeos_mpi.runtime.atomic import atomic_path
from pmeos_mpi.runtime.pool import Pool
from pmeos_mpi.runtime.status import STATUS_FILE, StageStatus

_STATUS_SECONDS = 2.0
_LOG_SECONDS = 30.0
_LAUNCHERS = ("mpiexec", "mpirun", "prterun", "orterun", "srun")


class Bar:
    """How far one stage has come."""

    def __init__(self, status: StageStatus, show: Callable[[], None]) -> None:
        self._status = status
        self._show = show
        self._start = time.monotonic()
        # Time left comes from the last minute or so: saved work is replayed too fast to say anything about
        # it.
        self._recent: deque[tuple[float, float]] = deque(maxlen=60)

    def update(self, done: float, **details: Any) -> None:
        """Set the amount done so far, and figures to show beside it."""
        status = self._status
        status.done, status.seconds = float(done), time.monotonic() - self._start
        status.details.update(details)
        if not self._recent or status.seconds - self._recent[-1][0] >= 1:
            self._recent.append((status.seconds, status.done))
        then, done_then = self._recent[0]
        status.seconds_left = None
        if done_then < done < status.total:
            status.seconds_left = (status.total - status.done) * (status.seconds - then) / (done - done_then)
        self._show()


class Progress:
    """Only rank 0 shows or writes anything, and nothing here waits for another rank."""

    def __init__(self, pool: Pool, folder: Path | None, quiet: bool = False) -> None:
        self._path = Path(folder, STATUS_FILE) if folder is not None and pool.is_master() else None
        self._quiet = quiet or not pool.is_master()
        self._workers = pool.workers
        self._stages: list[StageStatus] = []
        self._written = 0.0

    @contextmanager
    def stage(self, name: str, total: float, unit: str = "events") -> Iterator[Bar]:
        logged, start = 0.0, time.monotonic()

        def show(last: bool = False) -> None:
            nonlocal logged
            if time.monotonic() - self._written >= _STATUS_SECONDS:
                self._write("running")
            if drawn is not None:
                drawn.set_description_str(status.describe(), refresh=False)
                drawn.update(min(status.done, total) - drawn.n)
            elif not self._quiet and (last or status.seconds - logged >= _LOG_SECONDS):
                logged = status.seconds
                with suppress(OSError):
                    print(status.describe(), file=sys.stderr, flush=True)

        status = StageStatus(name, float(total), unit)
        self._stages.append(status)
        self._write("running")
        drawn = None
        if not self._quiet and _on_terminal():
            layout = "{percentage:3.0f}%|{bar:16}| {desc}"
            drawn = tqdm(desc=name, total=total or 1, bar_format=layout, file=sys.stderr, miniters=0)
        try:
            yield Bar(status, show)
        finally:
            status.seconds, status.seconds_left = time.monotonic() - start, None
            show(last=True)
            if drawn is not None:
                drawn.close()

    def finish(self, state: str) -> None:
        """Record how the run ended: "done", "stopped" or "failed"."""
        self._write(state)

    def _write(self, state: str) -> None:
        self._written = time.monotonic()
        if self._path is None:
            return
        record = {
            "state": state,
            "updated": time.time(),
            "workers": self._workers,
            "slurm_job": os.environ.get("SLURM_JOB_ID"),
            "stages": [vars(stage) for stage in self._stages],
        }
        # A full disk is reported by the next checkpoint, on every rank.
        with suppress(RunError), atomic_path(self._path, durable=False) as temporary:
            temporary.write_text(json.dumps(record, indent=1, default=lambda number: number.tolist()))


def _on_terminal() -> bool:
    return sys.stderr.isatty() or _launcher_on_terminal()


@cache
def _launcher_on_terminal() -> bool:
    """A rank writes to a pipe, so look where the launcher above it writes. Only Linux tells."""
    with suppress(OSError):
        pid = os.getppid() if os.readlink("/proc/self/fd/2").startswith("pipe:") else 0
        while pid > 1:
            command, _, fields = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(")")
            if command.startswith(_LAUNCHERS):
                return os.readlink(f"/proc/{pid}/fd/2").startswith(("/dev/pts/", "/dev/tty"))
            pid = int(fields.split()[1])
    return False
