"""What mpiexec or srun told this process, read without loading MPI."""

import os
import signal
import sys
from typing import Any

# srun comes last: an mpiexec inside a job starts its helpers through srun, so its ranks inherit both.
# SLURM_NTASKS is not used, as it is also set for a plain command in a batch script.
_RANK_VARIABLE_BY_SIZE_VARIABLE = {
    "OMPI_COMM_WORLD_SIZE": "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_SIZE": "MV2_COMM_WORLD_RANK",
    "PMI_SIZE": "PMI_RANK",
    "SLURM_STEP_NUM_TASKS": "SLURM_PROCID",
}


def launched_as() -> tuple[int, int]:
    """This process's rank and the number of processes started with it; (0, 1) without a launcher."""
    for size, rank in _RANK_VARIABLE_BY_SIZE_VARIABLE.items():
        if size in os.environ and not (size.startswith(("PMI", "SLURM")) and _typed_in_srun_shell()):
            return int(os.environ.get(rank, 0)), int(os.environ[size])
    return 0, 1


def _typed_in_srun_shell() -> bool:
    """The shell of `srun --pty bash` is itself a task, and its commands inherit that task's variables."""
    task = os.environ.get("SLURM_TASK_PID")
    return "SLURM_PTY_PORT" in os.environ and task == str(os.getsid(0)) and task != str(os.getpid())


def under_srun() -> bool:
    return "SLURM_STEP_NUM_TASKS" in os.environ


def end_job_on_early_error() -> None:
    """Until MPI has started, let an error end this rank by a signal.

    MPICH's mpiexec overlooks a rank that only exits, and would leave the rest waiting for it for ever.
    """

    def report_and_die(*error: Any) -> None:
        sys.__excepthook__(*error)
        signal.raise_signal(signal.SIGKILL)

    if launched_as()[1] > 1:
        sys.excepthook = report_and_die
