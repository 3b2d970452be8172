"""The exports of RevMan 5 and RevMan Web, cut down to the studies of one dichotomous outcome."""

from dataclasses import dataclass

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
    continuous: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        arms = [self.control.events, self.control.total, self.treated.events, self.treated.total]
        return [*self.numbering, self.study, *arms]


VERSION_5 = Export(
    ("Comparison Number", "Outcome Number"),
    "Name",
    Arm(events="Events 2", total="Total 2"),
    Arm(events="Events 1", total="Total 1"),
    ("Mean 1", "SD 1", "Mean 2", "SD 2"),
)
WEB = Export(
    ("Analysis group", "Analysis number"),
    "Study",
    Arm(events="Control cases", total="Control N"),
    Arm(events="Experimental cases", total="Experimental N"),
    ("Experimental mean", "Experimental SD", "Control mean", "Control SD"),
)
COLUMNS = VERSION_5.columns + WEB.columns
SUBGROUP = "Subgroup"


@dataclass(frozen=True)
class Outcome:
    number: str  # such as 1.2
    name: str
    unusable: str | None  # why it has no counts to pool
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
    kinds, controls, treateds = (
        _text(table, name) for name in ("Data Type", "Group Label 2", "Group Label 1")
    )
    has_means = np.any([_is_set(table, column) for column in export.continuous], axis=0)
    has_counts = _is_set(table, export.control.total) | _is_set(table, export.treated.total)
    outcomes = []
    for number in dict.fromkeys(numbers[~summary]):
        rows = numbers == number
        first = rows.argmax()
        unusable = None
        if kinds[first] == "CON" or has_means[rows].any():
            unusable = "is continuous: it has means and SDs, and its zero events are not counts"
        elif kinds[first] == "IV" or not has_counts[rows].any():
            unusable = "has effect estimates, and no counts of events"
        outcomes.append(Outcome(number, str(names[first]), unusable, controls[first], treateds[first]))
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
    usable = [outcome for outcome in named if not outcome.unusable]
    if not usable:
        advice = "Only a dichotomous outcome can be pooled here."
        raise InputError(*(f"{table.place}: the outcome {one} {one.unusable}. {advice}" for one in named))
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


def _is_set(table: Table, column: str) -> np.ndarray:
    """RevMan fills the cells that do not apply with zeros."""
    return np.nan_to_num(table.rough_numbers(column)) != 0 if column in table else np.zeros(len(table), bool)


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
