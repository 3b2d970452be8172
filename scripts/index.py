"""Usage: index.py LOG"""

import sys

from ratepool.workflow.host import hand_over

if __name__ == "__main__":
    hand_over()

    from ratepool.workflow.index import write_index
    from ratepool.workflow.job import load_orders
    from ratepool.workflow.process import job_process

    with job_process("index", sys.argv[1]):
        write_index(load_orders())
