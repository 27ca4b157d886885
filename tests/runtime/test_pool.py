import os
import signal
import sys
from operator import neg

import numpy as np
import pytest
import schwimmbad

from pmeos_mpi.errors import InputError, RunError, Stopped
from pmeos_mpi.runtime.blocks import map_blocks
from pmeos_mpi.runtime.launch import launched_as
from pmeos_mpi.runtime.pool import Failure, Pool, open_pool, raise_failures
from pmeos_mpi.runtime.signals import catching_signals, stop_requested
from tests.runtime.launching import run


@pytest.mark.parametrize("kind", [schwimmbad.SerialPool, lambda: schwimmbad.MultiPool(2)])
def test_a_users_own_pool_does_the_work(kind):
    with kind() as foreign:
        pool = open_pool(foreign)
        assert map_blocks(pool, neg, range(40)) == [-task for task in range(40)]
        np.testing.assert_array_equal(pool.map_rows(np.negative, np.eye(5)), -np.eye(5))
        with pytest.raises(RuntimeError, match="invalid literal"):
            pool.map(int, ["1", "x"])


def test_a_fault_outranks_bad_input_which_outranks_a_stop():
    failures = [Failure(Stopped()), Failure(InputError("a")), Failure(InputError("b")), Failure(RunError())]
    for count, kind in [(1, Stopped), (3, InputError), (4, RunError)]:
        with pytest.raises(kind):
            raise_failures(failures[:count])


def test_a_signal_lets_the_task_in_hand_finish_and_starts_no_other():
    def task(number):
        if number == 4:
            os.kill(os.getpid(), signal.SIGUSR1)
        done.append(number)

    done, before = [], signal.getsignal(signal.SIGINT)
    with pytest.raises(Stopped), catching_signals():
        map_blocks(Pool(), task, range(100))
    assert done == [0, 1, 2, 3, 4]
    assert not stop_requested()
    assert signal.getsignal(signal.SIGINT) is before


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, (0, 1)),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "5"}, (5, 8)),
        ({"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1", "PMI_SIZE": "8", "PMI_RANK": "6"}, (6, 8)),
        ({"OMPI_COMM_WORLD_SIZE": "3", "OMPI_COMM_WORLD_RANK": "2"}, (2, 3)),
    ],
    ids=["batch script", "srun", "mpiexec in a job", "Open MPI"],
)
def test_what_each_launcher_says(monkeypatch, variables, expected):
    monkeypatch.setattr(os, "environ", variables)
    assert launched_as() == expected


def test_a_rank_has_one_thread_unless_the_user_asks_for_more():
    script = """if True:
        import os
        from pmeos_mpi.runtime.threads import limit_threads
        limit_threads()
        import numpy
        print(len(os.listdir("/proc/self/task")), os.environ["NUMBA_NUM_THREADS"])
    """
    assert run("env", "-i", "NUMBA_NUM_THREADS=2", sys.executable, "-Bc", script).split() == ["1", "2"]
