"""Usage: prepare.py LOG"""

import sys

from ratepool.workflow.host import hand_over

if __name__ == "__main__":
    hand_over()

    from ratepool.workflow.job import load_orders
    from ratepool.workflow.preparation import prepare
    from ratepool.workflow.process import job_process

    with job_process("prepare", sys.argv[1]):
        prepare(load_orders())
