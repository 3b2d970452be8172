"""The two scratch files by which the Snakefile can make `prepare` run, whatever the results' dates."""

import os
import uuid

from ratepool.workflow.files import SCRATCH

REQUEST, PREPARED = SCRATCH / "request", SCRATCH / "prepared"  # that rule's input and output


def set_trigger() -> None:
    """Make the input newer than the output. The rule then runs unless it calls that input ancient."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    REQUEST.write_text(uuid.uuid4().hex)  # Snakemake ignores a newer input whose content it has seen
    PREPARED.touch()
    os.utime(PREPARED, (1, 1))
