# docs/clusters.md says how to use it. Memory and time limits come from the preset.
executor: slurm
jobs: 50
latency-wait: 60
# A job that is cancelled or runs out of time is submitted again, and continues from its checkpoint.
retries: 5
keep-going: true
# sacct needs an accounting database, and without one Snakemake never sees a job end.
slurm-status-command: squeue

# Your site's names go here.
# default-resources:
#   slurm_account: my-account
#   slurm_partition: cpu
# set-resources:
#   train_model:
#     slurm_partition: gpu
