"""What mpiexec or srun told this process, read without loading MPI."""

import os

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
        if size in os.environ:
            return int(os.environ.get(rank, 0)), int(os.environ[size])
    return 0, 1


def under_srun() -> bool:
    return "SLURM_STEP_NUM_TASKS" in os.environ
