#!/bin/bash
# From the folder of fit_on_hosts.py: sbatch fit_on_hosts.sbatch COUNTS_FOLDER OUT_FOLDER
# One process for each GPU. A requeued job resumes from its checkpoint.
# Each process holds its counts, their layout and a checkpoint on the host, and compiles on threads.
# The memory suits the 625 million tokens a GPU of ../scaling.md; scale it with your share.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-gpu=64G
#SBATCH --time=04:00:00
#SBATCH --requeue
set -euo pipefail
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" python fit_on_hosts.py "$@"
