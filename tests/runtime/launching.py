"""Real processes for the tests: under mpiexec or srun, watched from outside."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np

from pmeos_mpi.runtime.threads import THREAD_VARIABLES

PMEOS = [sys.executable, "-m", "pmeos_mpi"]
# Generous, since the machine may be busy: a test that reaches it has hung.
PATIENCE_SECONDS = 180
_MARK = "PMEOS_TEST_LAUNCH"


def rounds(default):
    """The seeds of a test that draws random moments. PMEOS_TEST_ROUNDS sets how many."""
    return range(int(os.environ.get("PMEOS_TEST_ROUNDS", default)))


def mpiexec(ranks):
    return ["mpiexec", "-n", ranks] if ranks > 1 else []


def srun(ranks):
    return ["srun", "--mpi=pmi2", "--kill-on-bad-exit=1", "--ntasks", ranks]


def program(name, *arguments):
    """The command for one function of programs.py."""
    return [sys.executable, Path(__file__).with_name("programs.py"), name, *arguments]


def wait_for(condition, seconds=PATIENCE_SECONDS, interval=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(interval)
    return value


class Launch:
    """A command and all that it starts, which are known by a mark in their environment and ended on exit."""

    def __init__(self, *command, env=(), cwd=None):
        self._mark = uuid.uuid4().hex
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [str(word) for word in command],
            env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {_MARK: self._mark} | dict(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.send(signal.SIGKILL, self.processes())
        self._process.wait()
        self._output = self.output
        self._log.close()

    @property
    def status(self):
        return self._process.poll()

    @property
    def output(self):
        if self._log.closed:
            return self._output
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def wait(self, seconds=PATIENCE_SECONDS):
        try:
            return self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {seconds} s:\n{self.output}") from None

    def until(self, condition):
        """Wait for something that must happen while the command runs."""
        wait_for(lambda: self.status is not None or condition())
        assert self.status is None, f"ended early, with status {self.status}:\n{self.output}"

    def processes(self):
        """The environment of each live process, by pid."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if f"{_MARK}={self._mark}" in (text := path.read_text(errors="replace")):
                    found[int(path.parent.name)] = dict(item.partition("=")[::2] for item in text.split("\0"))
        return found

    def ranks(self):
        """The pids of the ranks, in order; of the command itself if it has no launcher."""
        ranked = sorted(
            (int(env["PMI_RANK"]), pid) for pid, env in self.processes().items() if "PMI_RANK" in env
        )
        return [pid for _, pid in ranked] or [self.pid]

    @staticmethod
    def send(number, pids):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


def run(*command, status=0, **options):
    """Run to the end, check the exit status, and return the output."""
    with Launch(*command, **options) as launch:
        assert launch.wait() == status, f"status {launch.status}:\n{launch.output}"
    return launch.output


def datasets(path):
    """Every dataset of an HDF5 file, by name."""
    found = {}
    with h5py.File(path, "r") as file:
        file.visititems(
            lambda name, item: found.update({name: item[...]} if isinstance(item, h5py.Dataset) else {})
        )
    return found


def assert_same_data(path, expected_path):
    found, expected = datasets(path), datasets(expected_path)
    assert expected
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], err_msg=name, strict=True)
