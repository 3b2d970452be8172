"""The exports of RevMan 5 and RevMan Web, cut down to the studies of one outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ratepool.designs.meta.source import Arm
from ratepool.problems import InputError
from ratepool.reading.skipped import rows_text
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table


@dataclass(frozen=True)
class Export:
    """The column names of one version of RevMan."""

    numbering: tuple[str, str]  # comparison, outcome
    study: str
    control: Arm
    treated: Arm
    means: tuple[Arm, Arm]  # control, treated
    effect: tuple[str, str]  # an estimate as it was entered, and its standard error
    shown: tuple[str, str, str]  # RevMan's own estimate for the study, and its limits
    year: str

    @property
    def columns(self) -> list[str]:
        return [*self.numbering, self.study, *self.control.columns.values(), *self.treated.columns.values()]


VERSION_5 = Export(
    ("Comparison Number", "Outcome Number"),
    "Name",
    Arm(events="Events 2", total="Total 2"),
    Arm(events="Events 1", total="Total 1"),
    (Arm(mean="Mean 2", sd="SD 2", total="Total 2"), Arm(mean="Mean 1", sd="SD 1", total="Total 1")),
    ("Effect Estimate", "SE"),
    ("Effect Estimate", "CI Start", "CI End"),
    "Year of study",
)
WEB = Export(
    ("Analysis group", "Analysis number"),
    "Study",
    Arm(events="Control cases", total="Control N"),
    Arm(events="Experimental cases", total="Experimental N"),
    (
        Arm(mean="Control mean", sd="Control SD", total="Control N"),
        Arm(mean="Experimental mean", sd="Experimental SD", total="Experimental N"),
    ),
    ("GIV Mean", "GIV SE"),
    ("Mean", "CI start", "CI end"),
    "Study year",
)
COLUMNS = VERSION_5.columns + WEB.columns
SUBGROUP = "Subgroup"


@dataclass(frozen=True)
class Outcome:
    number: str  # such as 1.2
    name: str
    holds: Literal["counts", "means", "estimates"]
    stated_measure: str  # in RevMan's words, where the file has them
    control: str
    treated: str

    def __str__(self) -> str:
        return f"{self.number} '{self.name}'" if self.name else self.number


def recognise(table: Table) -> Export | None:
    for export in (VERSION_5, WEB):
        if all(column in table for column in (*export.numbering, export.study)):
            return export
    return None


def read_outcomes(table: Table, export: Export) -> list[Outcome]:
    """The outcomes of the studies in `table`. Its summary rows go, and it gains a Subgroup column."""
    numbers = _outcome_numbers(table, export)
    summary = _summary_rows(table, numbers) if export is VERSION_5 else np.zeros(len(table), dtype=bool)
    names = (
        np.where(summary, table.text("Name"), "") if export is VERSION_5 else _text(table, "Analysis name")
    )
    kinds, measures, controls, treateds = (
        _text(table, name) for name in ("Data Type", "Effect Measure", "Group Label 2", "Group Label 1")
    )
    has_means = _any_set(table, [arm.sd for arm in export.means])
    has_events = _any_set(table, [export.control.events, export.treated.events])
    has_error = _any_set(table, export.effect[1:] if export is WEB else [])
    has_totals = _any_set(table, [export.control.total, export.treated.total])
    outcomes = []
    for number in dict.fromkeys(numbers[~summary]):
        rows = numbers == number
        first = rows.argmax()
        holds: Literal["counts", "means", "estimates"] = "counts"
        if kinds[first] == "CON" or has_means[rows].any():
            holds = "means"
        elif kinds[first] == "IV" or (not has_events[rows].any() and (has_error | ~has_totals)[rows].any()):
            holds = "estimates"
        about = str(names[first]), holds, measures[first], controls[first], treateds[first]
        outcomes.append(Outcome(number, *about))
    if export is VERSION_5 and SUBGROUP not in table:
        titles = pd.Series(np.where(_text(table, "Subgroup Number") > "0", names, "")).where(summary)
        table.add_column(SUBGROUP, titles.ffill().fillna("").tolist())
    if summary.any():
        table.leave_out(
            summary, f"Skipped RevMan's headings and summaries: {rows_text(table.row_numbers[summary])}."
        )
    return outcomes


def choose_outcome(table: Table, export: Export, outcomes: list[Outcome], choice: str | None) -> Outcome:
    """Keep the rows of the chosen outcome or, without a choice, of the only dichotomous one."""
    numbers = _outcome_numbers(table, export)
    outcomes = [outcome for outcome in outcomes if outcome.number in numbers]
    named = [one for one in outcomes if choice is None or fold(choice) in (one.number, fold(one.name))]
    if not named:
        hint = f"It has {', '.join(map(str, outcomes))}." if outcomes else ""
        raise InputError(f"revman_outcome: {table.place} has no studies for the outcome '{choice}'. {hint}")
    counted = [outcome for outcome in named if outcome.holds == "counts"]
    usable = counted if len(counted) == 1 else named
    if len(usable) > 1:
        raise InputError(
            f"{table.place} has the outcomes {', '.join(map(str, usable))}. "
            f"Choose one, as in revman_outcome: {usable[0].number}"
        )
    reason = ", its only dichotomous one" if len(named) > 1 else ""
    note, others = f"Read the RevMan outcome {usable[0]}{reason}.", numbers != usable[0].number
    if others.any():
        table.leave_out(others, f"{note} The file's other {others.sum():,} rows are of other outcomes.")
    else:
        table.notes.append(note)
    return usable[0]


def keep_applicable(table: Table, by_subgroup: bool) -> None:
    """RevMan Web may list a study whole for the overall result, and again in parts for the subgroups."""
    unwanted = _text(table, "Applicability") == ("OVERALL_ONLY" if by_subgroup else "SUBGROUP_ONLY")
    if unwanted.any() and not unwanted.all():
        use = "the overall result" if by_subgroup else "subgroups"
        table.leave_out(
            unwanted, f"Left out, as RevMan marks them for {use} only: {table.list_rows(unwanted)}."
        )


def _text(table: Table, column: str) -> np.ndarray:
    """A column that the export may lack."""
    return table.text(column) if column in table else np.full(len(table), "", dtype=object)


def _any_set(table: Table, columns: Sequence[str | None]) -> np.ndarray:
    """RevMan fills the cells that do not apply with zeros."""
    values = [table.rough_numbers(column) for column in columns if column and column in table]
    return np.nan_to_num(values).reshape(-1, len(table)).any(axis=0)


def _outcome_numbers(table: Table, export: Export) -> np.ndarray:
    pairs = zip(*(table.rough_numbers(column) for column in export.numbering), strict=True)
    numbers = pd.Series([f"{comparison:g}.{outcome:g}" for comparison, outcome in pairs], dtype=object)
    for column in export.numbering:
        table.complain(np.isnan(table.rough_numbers(column)), column, "must number the row's outcome.")
    table.raise_problems()
    return numbers.to_numpy()


def _summary_rows(table: Table, numbers: np.ndarray) -> np.ndarray:
    """RevMan 5 heads each comparison, outcome and subgroup with a row that looks like a study."""
    marked = np.any([_text(table, column) != "" for column in ("Data Type", "Q", "df")], axis=0)
    marked |= table.rough_numbers("Outcome Number") == 0
    # Those columns are optional in an export. A heading also comes first, with no counts or with their sums.
    columns = [column for column in VERSION_5.columns[3:] if column in table]
    counts = pd.DataFrame(
        {column: table.rough_numbers(column) for column in columns}, range(len(table))
    ).fillna(0)
    subgroups = _text(table, "Subgroup Number")
    blocks = counts.groupby([numbers, subgroups])
    sums_the_rest = (2 * counts == blocks.transform("sum")).all(axis=1) | (counts == 0).all(axis=1)
    over_subgroups = (subgroups == "0") & np.isin(numbers, numbers[subgroups > "0"])
    in_headed_subgroup = (subgroups > "0") & np.isin(numbers, numbers[over_subgroups])
    is_first = (blocks.cumcount() == 0).to_numpy()
    return marked | (is_first & (sums_the_rest.to_numpy() | over_subgroups | in_headed_subgroup))
