cores: all
keep-going: true  # one analysis's trouble does not stop the others
rerun-incomplete: true  # after a killed run
nolock: true  # the workflow takes a lock of its own, which a killed run cannot leave behind
scheduler: greedy  # the jobs are too few and too alike to repay a solver
rerun-triggers: mtime  # the workflow compares content itself, so a moved file or installation reruns nothing
quiet: [host, reason]  # its reason for every stale job would be that `prepare` ran
