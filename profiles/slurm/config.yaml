# ratepool run --workflow-profile slurm
# Needs the `slurm` extra, and the project, its Python and RATEPOOL_CACHE on a disk that the nodes share.
executor: slurm
jobs: 50  # in the queue at once
latency-wait: 60  # seconds for a shared disk to show a job's output
# slurm-status-command: squeue  # on a cluster that keeps no accounting database
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# As in the default profile, which this one replaces.
keep-going: true
rerun-incomplete: true
nolock: true
scheduler: greedy
rerun-triggers: mtime
