import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.runtime.launching import Launch, mpiexec, program, run, wait_for


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_rank_works_and_gets_every_result(tmp_path, ranks):
    run(*mpiexec(ranks), *program("share_work", tmp_path))
    for rank in range(ranks):
        seen = json.loads((tmp_path / f"{rank}.json").read_text())
        assert seen.pop("rows") == {
            str(count): [[3 * i * (3 * i + 2), (3 * i + 1) * (3 * i + 2)] for i in np.arange(count)]
            for count in (0, 1, 2, 3, 8)
        }
        assert seen == {
            "map": [[task**2, task % ranks] for task in range(7)],
            "called": 0 if rank else 7,
            "few": ["5"],
            "none": [],
            "blocks": list(range(100, 0, -1)),
            "root": 0,
            "agree": [True, False],
        }


def test_bad_input_from_all_ranks_is_listed_once():
    output = run(*mpiexec(3), *program("refuse_input"), status=2)
    assert output.splitlines() == ["row 1 is bad", "the file is odd", "row 2 is bad", "row 40 is bad"]


@pytest.mark.parametrize(
    ("kind", "place"),
    [("fault", "task"), ("fault", "rows"), ("ours", "task"), ("exit", "between")],
)
def test_a_failure_on_one_rank_ends_the_job(tmp_path, kind, place):
    with Launch(*mpiexec(2), *program("fail_alone", tmp_path, kind, place)) as launch:
        wait_for((tmp_path / "failed").exists)
        assert launch.wait(10) == 1
        wait_for(lambda: not launch.processes(), 5)
    assert launch.output.count("injected\n") == 1


def test_a_rank_that_is_slow_to_finish_is_waited_for():
    assert not run(*mpiexec(2), *program("end_apart"))


@pytest.mark.parametrize(
    ("number", "target"),
    [(signal.SIGUSR1, "one rank"), (signal.SIGTERM, "launcher"), (signal.SIGINT, "the terminal's group")],
)
def test_a_signal_stops_every_rank_with_status_75(tmp_path, number, target):
    with Launch(*mpiexec(2), *program("work_until_stopped", tmp_path)) as launch:
        launch.until((tmp_path / "working-1").exists)
        pids = {"one rank": launch.ranks()[1], "launcher": launch.pid, "the terminal's group": -launch.pid}
        launch.send(number, [pids[target]])
        assert launch.wait(10) == 75
    assert launch.output.count("the same command resumes it") == 1
    assert not list(tmp_path.glob(".*"))


def test_a_second_ctrl_c_does_not_wait(tmp_path):
    with Launch(*program("ignore_stop", tmp_path)) as launch:
        for stage in ("started", "asked"):
            launch.until((tmp_path / stage).exists)
            launch.send(signal.SIGINT, [launch.pid])
        assert launch.wait(10) == 130


def test_an_error_before_mpi_has_started_ends_the_job():
    script = """if True:
        from pmeos_mpi.runtime.launch import end_job_on_early_error, launched_as
        end_job_on_early_error()
        if launched_as()[0]:
            import missing_on_this_node
        from mpi4py import MPI
    """
    with Launch(*mpiexec(2), sys.executable, "-c", script) as launch:
        assert launch.wait(20) != 0
    assert "missing_on_this_node" in launch.output


def test_a_process_that_mpi_left_alone_is_refused():
    output = run(*program("refuse_input"), env={"SLURM_STEP_NUM_TASKS": "4"}, status=2)
    assert "4 processes were started" in output
    assert "srun --mpi=pmi2" in output


def test_one_process_needs_no_mpi(tmp_path):
    run(*program("share_work", tmp_path), env={"MPI4PY_LIBMPI": "missing.so"})


def test_many_processes_without_mpi_are_told_how_to_get_it():
    env = {"MPI4PY_LIBMPI": "missing.so", "SLURM_STEP_NUM_TASKS": "2"}
    assert "pip install mpich" in run(*program("refuse_input"), env=env, status=2)


def test_a_killed_job_leaves_no_shared_memory(tmp_path):
    with Launch(*mpiexec(2), *program("work_until_stopped", tmp_path)) as launch:
        launch.until((tmp_path / "working-1").exists)
        maps = Path(f"/proc/{launch.ranks()[0]}/maps").read_text().splitlines()
    shared = [line for line in maps if "/dev/shm/mpich" in line]
    assert shared
    assert all(line.endswith("(deleted)") for line in shared)
