import os
import pty
import sys
import termios
import time

import pytest

from pmeos_mpi.errors import InputError
from pmeos_mpi.runtime.lock import exclusive
from pmeos_mpi.runtime.pool import Pool
from pmeos_mpi.runtime.progress import Progress
from pmeos_mpi.runtime.status import describe_folder


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def test_status_follows_a_run_from_start_to_end(tmp_path, clock):
    progress = Progress(Pool(), tmp_path, quiet=True)
    with progress.stage("sampling", 2000, "effective samples") as bar:
        with exclusive(Pool(), tmp_path):
            bar.update(500)  # Resumed work says nothing of the rate.
            clock[0] += 100
            bar.update(1000, rhat=1.0123)
            heading, stage = describe_folder(tmp_path).splitlines()
        assert ": running" in heading
        assert stage == "  sampling: 1,000/2,000 effective samples in 0:01:40, rhat 1.01, about 0:03:20 left"
        assert "killed while running" in describe_folder(tmp_path)
        assert "left" not in describe_folder(tmp_path).splitlines()[1]
    progress.finish("stopped")
    assert "stopped at a checkpoint" in describe_folder(tmp_path)


def test_status_shows_each_part_of_a_study(tmp_path):
    Progress(Pool(), tmp_path / "parts/0").finish("done")
    Progress(Pool(), tmp_path / "parts/1").finish("failed")
    first, second = describe_folder(tmp_path).splitlines()
    assert "parts/0: done" in first
    assert "parts/1: failed" in second


def test_status_names_what_is_wrong_with_a_folder(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        describe_folder(tmp_path / "missing")
    with pytest.raises(InputError, match="no run has started"):
        describe_folder(tmp_path)
    (tmp_path / "status.json").write_text("[]")
    with pytest.raises(InputError, match="not a status file"):
        describe_folder(tmp_path)


def test_a_log_gets_a_plain_line_now_and_then(capsys, clock):
    with Progress(Pool(), None).stage("events", 70) as bar:
        for done in range(70):
            clock[0] += 1
            bar.update(done + 1)
    assert capsys.readouterr().err == (
        "events: 30/70 events in 30.0 s, about 40.0 s left\n"
        "events: 60/70 events in 0:01:00, about 10.0 s left\n"
        "events: 70/70 events in 0:01:10\n"
    )


def test_a_terminal_gets_a_bar(monkeypatch):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with open(terminal, "w") as stream, open(screen, "rb"):
        monkeypatch.setattr(sys, "stderr", stream)
        with Progress(Pool(), None).stage("events", 4) as bar:
            bar.update(4)
        shown = b""
        while not shown.endswith(b"\n"):
            shown += os.read(screen, 4096)
    assert b"\r100%|" in shown
