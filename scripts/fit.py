"""Usage: fit.py LOG NAME THREADS"""

import sys

from ratepool.workflow.host import hand_over

if __name__ == "__main__":
    hand_over()

    from ratepool.workflow import steps
    from ratepool.workflow.job import load_orders
    from ratepool.workflow.process import job_process

    log, name, threads = sys.argv[1:]
    with job_process(name, log):
        orders = load_orders()
        steps.fit(orders.jobs[name], int(threads), orders.forced_fits)
