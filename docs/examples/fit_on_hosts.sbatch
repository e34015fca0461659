#!/bin/bash
# From the folder of fit_on_hosts.py: sbatch fit_on_hosts.sbatch COUNTS_FOLDER OUT_FOLDER
# One process for each card. A requeued job resumes from its checkpoint.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --time=04:00:00
#SBATCH --requeue
set -euo pipefail
srun python fit_on_hosts.py "$@"
