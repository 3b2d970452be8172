"""What the plan hands to the jobs, so that an edit during a run cannot change what they were asked to do."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ratepool.config import Entry
from ratepool.problems import InputError
from ratepool.workflow.files import RESULTS, SCRATCH
from ratepool.workflow.inputs import Inputs
from ratepool.workflow.slots import Slot

ORDERS = SCRATCH / "orders.json"
POSTERIOR = "posterior.nc"
USUAL_DRAWS = 10_000
MOST_WORKERS = 8


@dataclass(frozen=True)
class Job:
    """One entry of the config, or one of its parts."""

    name: str  # its folder under results/
    entry: Entry
    provenance: dict[str, Any]  # all that its report depends on
    key: str  # the hash of that
    fit_key: str
    rows: int
    chains: int
    draws: int  # over all chains
    saved: dict[str, str]  # the date of each input file, for the index alone
    inputs: Inputs
    slots: list[Slot] = field(default_factory=list)  # all that its overview lists, if it has one
    notes: list[str] = field(default_factory=list)  # for that overview
    parts: list[Job] = field(default_factory=list)  # of the slots that can be analysed

    @property
    def folder(self) -> Path:
        return RESULTS / self.name

    @property
    def posterior(self) -> Path:
        return self.folder / POSTERIOR

    @property
    def memory_mb(self) -> int:
        """Group effects are thinned on large data, so memory levels off."""
        if self.parts:
            return sum(sorted(part.memory_mb for part in self.parts)[-MOST_WORKERS:])
        return math.ceil(min(1000 + self.rows / 20, 8000) * self._length)

    @property
    def minutes(self) -> int:
        """Ample, since a fit may be retried and cross-validation may refit."""
        if self.parts:
            return max(part.minutes for part in self.parts) + len(self.parts) + self.rows // 500
        return math.ceil((15 + self.rows / 500) * self._length)

    @property
    def _length(self) -> float:
        return max(1, self.draws / USUAL_DRAWS)


@dataclass(frozen=True)
class Orders:
    jobs: dict[str, Job]  # in the config's order
    compare_with: str | None
    index_key: str
    stale_fits: list[str]
    stale_reports: list[str]
    forced_reports: list[str] = field(default_factory=list)  # to be redone even if current
    forced_fits: list[str] = field(default_factory=list)

    @property
    def every_job(self) -> dict[str, Job]:
        """Each entry, followed by its parts."""
        return {one.name: one for job in self.jobs.values() for one in (job, *job.parts)}

    @property
    def due_reports(self) -> set[str]:
        return {*self.stale_reports, *self.forced_reports}


def save_orders(orders: Orders) -> None:
    ORDERS.write_text(json.dumps(orders, default=vars))


def load_orders() -> Orders:
    try:
        saved = json.loads(ORDERS.read_text())
        saved["jobs"] = {name: _job(job) for name, job in saved["jobs"].items()}
        return Orders(**saved)
    except AttributeError, KeyError, OSError, TypeError, ValueError:
        raise InputError(f"{ORDERS} was deleted or damaged during this run. Run again.") from None


def _job(saved: dict[str, Any]) -> Job:
    blocks: dict[str, Any] = {
        "entry": Entry(**saved["entry"]),
        "inputs": Inputs(**saved["inputs"]),
        "slots": [Slot(**slot) for slot in saved["slots"]],
        "parts": [_job(part) for part in saved["parts"]],
    }
    return Job(**saved | blocks)
