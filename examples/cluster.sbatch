#!/usr/bin/env bash
# Draws one chain in each task of a Slurm job array, and then merges them:
#
#     cargo build --release --example cluster
#     sbatch examples/cluster.sbatch target/release/examples/cluster fits
#
# A task that is stopped goes on from its checkpoint when it is requeued or submitted again.
#SBATCH --array=1-4
#SBATCH --cpus-per-task=1
#SBATCH --requeue
set -euo pipefail
program=$1
folder=$2

mkdir -p "$folder"
if [[ $SLURM_ARRAY_TASK_ID == "$SLURM_ARRAY_TASK_MIN" && ${SLURM_RESTART_COUNT:-0} == 0 ]]; then
    sbatch --dependency="afterok:$SLURM_ARRAY_JOB_ID" --kill-on-invalid-dep=yes --output="$folder/summary.txt" \
        --wrap="$(printf '%q ' "$program" merge "$folder")"
fi
"$program" run "$SLURM_ARRAY_TASK_ID" "$folder"
