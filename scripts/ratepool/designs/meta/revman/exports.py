"""The columns that each version of RevMan exports."""

from dataclasses import dataclass

import numpy as np

from ratepool.arrays import Floats
from ratepool.designs.meta.source import Arm
from ratepool.problems import InputError, Mistake
from ratepool.reading.package import WHAT_TO_GIVE
from ratepool.reading.table import Table


@dataclass(frozen=True)
class Export:
    numbering: tuple[str, str]  # comparison, outcome
    study: str
    counts: tuple[Arm, Arm]  # control, treated
    means: tuple[Arm, Arm]
    effect: tuple[str, str]  # an estimate as it was entered, and its standard error
    log_rank: tuple[str, str]  # observed less expected events, and the variance of that
    shown: tuple[str, str, str]  # RevMan's own estimate for the study, and its limits
    year: str

    @property
    def events(self) -> list[str]:
        return [str(arm.events) for arm in self.counts]

    @property
    def totals(self) -> list[str]:
        return [str(arm.total) for arm in self.counts]

    @property
    def columns(self) -> list[str]:
        return [*self.numbering, self.study, *self.events, *self.totals]


VERSION_5 = Export(
    ("Comparison Number", "Outcome Number"),
    "Name",
    (Arm(events="Events 2", total="Total 2"), Arm(events="Events 1", total="Total 1")),
    (Arm(mean="Mean 2", sd="SD 2", total="Total 2"), Arm(mean="Mean 1", sd="SD 1", total="Total 1")),
    ("Effect Estimate", "SE"),
    ("O-E", "Var"),
    ("Effect Estimate", "CI Start", "CI End"),
    "Year of study",
)
WEB = Export(
    ("Analysis group", "Analysis number"),
    "Study",
    (
        Arm(events="Control cases", total="Control N"),
        Arm(events="Experimental cases", total="Experimental N"),
    ),
    (
        Arm(mean="Control mean", sd="Control SD", total="Control N"),
        Arm(mean="Experimental mean", sd="Experimental SD", total="Experimental N"),
    ),
    ("GIV Mean", "GIV SE"),
    ("O-E", "Variance"),
    ("Mean", "CI start", "CI end"),
    "Study year",
)
COLUMNS = VERSION_5.columns + WEB.columns
SUBGROUP, SUBGROUP_NUMBER, WEIGHT = "Subgroup", "Subgroup number", "Weight"
JUDGEMENT = "(judgement)"  # in the name of a column on the risk of bias
OTHER_TABLES = {
    "its pooled estimates": WEB.numbering,
    "its studies' characteristics": ("Study", "Char: Methods"),
    "its studies' arms": ("Study", "Arm", "Description", "Intervention"),
    "its studies' results before any analysis": ("Study", "Outcome", "Data type", "Reference arm"),
}


def recognise(table: Table) -> Export | None:
    for export in (VERSION_5, WEB):
        if all(column in table for column in (*export.numbering, export.study)):
            return export
    return None


def refuse_other_tables(table: Table) -> None:
    """Of a table that is no export of data rows."""
    found = [holds for holds, columns in OTHER_TABLES.items() if all(name in table for name in columns)]
    if any(name.startswith(f"Domain {JUDGEMENT}") for name in table.columns):
        found.append("its judgements of bias")
    if found:
        raise InputError(Mistake(f"{table.place} is a Cochrane review's table of {found[0]}. {WHAT_TO_GIVE}"))


def texts(table: Table, column: str) -> np.ndarray:
    """A column that the export may lack."""
    return table.text(column) if column in table else np.full(len(table), "", dtype=object)


def numbers(table: Table, column: str) -> Floats:
    """Likewise, and with no complaint of a bad cell, which is NaN."""
    return table.snapshot().numbers(column) if column in table else np.full(len(table), np.nan)
