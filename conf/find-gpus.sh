#!/usr/bin/env bash
# A GPU discovery script for Spark. It lists the GPUs that a process here sees, as CUDA numbers them.
set -euo pipefail

count=$(nvidia-smi --query-gpu=uuid --format=csv,noheader | wc -l)
if [[ -v CUDA_VISIBLE_DEVICES ]]; then
  # CUDA numbers the listed GPUs from 0, and ends the list at the first entry that is none.
  machine=$count count=0
  for entry in ${CUDA_VISIBLE_DEVICES//,/ }; do
    [[ $entry =~ ^(GPU|MIG)- ]] || [[ $entry =~ ^[0-9]+$ && $((10#$entry)) -lt $machine ]] || break
    count=$((count + 1))
  done
fi
echo "{\"name\": \"gpu\", \"addresses\": [$(seq --format='"%g"' --separator=', ' 0 $((count - 1)))]}"
