#!/bin/bash
# A study. As an array numbered from 0, each task does a share of the cells. As a plain job, it does whatever
# is left and collects the results. From the environment that holds pmeos:
#
#     parts=$(sbatch --parsable --array=0-7 slurm/study.sbatch STUDY.toml OUT_DIR)
#     sbatch --dependency=afterok:$parts slurm/study.sbatch STUDY.toml OUT_DIR
#
# Options given to sbatch override those below. Open MPI needs PMEOS_SRUN_MPI=pmix.
#SBATCH --job-name=pmeos-study
#SBATCH --ntasks=4
#SBATCH --time=01:00:00
#SBATCH --mem-per-cpu=1G
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

share=()
this_job=$SLURM_JOB_ID
if [[ -n $SLURM_ARRAY_TASK_ID ]]; then
    share=(--part "$SLURM_ARRAY_TASK_ID" --parts "$SLURM_ARRAY_TASK_COUNT")
    # One task's SLURM_JOB_ID is also the array's, and would requeue every part.
    this_job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
fi

srun --mpi="${PMEOS_SRUN_MPI:-pmi2}" --kill-on-bad-exit=1 \
    pmeos study "${1:?name a study}" --out "${2:?name a folder}" "${share[@]}"
status=$?

# Status 75: the ranks were warned of the time limit, and have saved their work.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < 100)); then
    scontrol requeue "$this_job"
fi
exit "$status"
