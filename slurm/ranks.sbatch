#!/bin/bash
# How many ranks are worth asking for on this cluster? From the checkout, in the environment that holds pmeos:
#
#     sbatch --ntasks=64 slurm/ranks.sbatch SCRATCH_DIR
#
# It times one job on 1, 2, 4 ... 64 ranks. Give a folder on the file system that your runs will use. Further
# arguments go to benchmarks/ranks.py. Open MPI needs PMEOS_SRUN_MPI=pmix.
#SBATCH --job-name=pmeos-ranks
#SBATCH --ntasks=16
#SBATCH --time=01:00:00
#SBATCH --mem-per-cpu=1G

counts=("$SLURM_NTASKS")
for ((ranks = 2; ranks < SLURM_NTASKS; ranks *= 2)); do
    counts+=("$ranks")
done

python benchmarks/ranks.py --ranks "${counts[@]}" --scratch "${1:?name a folder}" \
    --launcher "srun --mpi=${PMEOS_SRUN_MPI:-pmi2} --kill-on-bad-exit=1" "${@:2}"
