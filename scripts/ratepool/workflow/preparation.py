"""The job that comes first. After it, nothing that Snakemake deletes for a stale job is the user's."""

import os

from ratepool.fitting import toolchain
from ratepool.workflow.clearing import clear_stale
from ratepool.workflow.history import SUMMARY
from ratepool.workflow.inputs import is_dated_ahead
from ratepool.workflow.job import POSTERIOR, Orders
from ratepool.workflow.shelter import shelter


def prepare(orders: Orders) -> None:
    clear_stale(orders)
    for name, job in orders.jobs.items():
        if name in orders.due_reports:
            shelter(job.folder)
        for path in (job.folder / file for file in (POSTERIOR, "report.html", SUMMARY)):
            if is_dated_ahead(path):  # Snakemake would fail the job that reads it
                os.utime(path)
    kinds = [job.entry.kind for name, job in orders.jobs.items() if name in orders.stale_fits]
    toolchain.prepare(program for kind in kinds for program in kind.programs[:1])
