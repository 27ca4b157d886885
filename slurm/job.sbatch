#!/bin/bash
# One job, which saves and requeues itself until it is done. From the environment that holds pmeos:
#
#     sbatch slurm/job.sbatch JOB.toml OUT_DIR
#
# Options given to sbatch override those below. Open MPI needs PMEOS_SRUN_MPI=pmix.
#SBATCH --job-name=pmeos
#SBATCH --ntasks=8
#SBATCH --time=01:00:00
#SBATCH --mem-per-cpu=1G
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# Without --kill-on-bad-exit, the other ranks would wait for a dead one until the time limit.
srun --mpi="${PMEOS_SRUN_MPI:-pmi2}" --kill-on-bad-exit=1 pmeos run "${1:?name a job}" --out "${2:?name a folder}"
status=$?

# Status 75: the ranks were warned of the time limit, and have saved their work.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < 100)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
