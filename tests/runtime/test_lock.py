import signal
import threading

import pytest

from pmeos_mpi.errors import RunError
from pmeos_mpi.runtime import lock
from pmeos_mpi.runtime.lock import exclusive, is_held
from pmeos_mpi.runtime.owner import owned_files
from pmeos_mpi.runtime.pool import Pool
from tests.runtime.disks import without_locks
from tests.runtime.launching import Launch, program, run, wait_for


@pytest.mark.parametrize("prefix", [list, without_locks], ids=["locks", "no locks"])
def test_a_live_run_keeps_others_out_and_a_killed_one_does_not(tmp_path, prefix):
    second = [*prefix(), *program("enter", tmp_path)]
    with Launch(*prefix(), *program("work_until_stopped", tmp_path)) as first:
        first.until((tmp_path / "working-0").exists)
        assert "is in use by another run" in run(*second, status=1)
        assert first.status is None
        first.send(signal.SIGKILL, [owner.pid for owner in owned_files(tmp_path, "lock").values()])
        first.wait()
    assert list(tmp_path.glob(".lock*"))
    run(*second)
    assert not list(tmp_path.glob(".lock*"))


def test_a_claim_from_another_node_counts_while_it_beats(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "_SILENCE_SECONDS", 1.5)
    claim = tmp_path / ".lock@another-node@12@0a"
    with claim.open("wb") as file, lock._beating(file):
        wait_for(claim.read_bytes)
        with pytest.raises(RunError, match="process 12 on another-node"), exclusive(Pool(), tmp_path):
            pass
    with exclusive(Pool(), tmp_path):
        assert not claim.exists()
        assert is_held(tmp_path)
    assert not is_held(tmp_path)


def test_runs_that_start_together_never_both_enter(tmp_path):
    def attempt():
        start.wait()
        try:
            with exclusive(Pool(), tmp_path):
                entered.append(True)
                tried.wait()
        except RunError:
            tried.wait()

    counts = []
    for _ in range(30):
        start, tried, entered = threading.Barrier(3), threading.Barrier(3, timeout=60), []
        threads = [threading.Thread(target=attempt) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        counts.append(len(entered))
    assert max(counts) == 1
