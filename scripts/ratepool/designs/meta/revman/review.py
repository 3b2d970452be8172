"""A RevMan export or a data package, sorted into its outcomes once for all of its analyses."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta.revman import headings
from ratepool.designs.meta.revman.exports import (
    COLUMNS,
    JUDGEMENT,
    SUBGROUP,
    SUBGROUP_NUMBER,
    VERSION_5,
    Export,
    numbers,
    recognise,
    texts,
)
from ratepool.designs.meta.revman.headings import Heading
from ratepool.designs.meta.revman.outcomes import Outcome
from ratepool.problems import InputError
from ratepool.reading.caching import file_key, once
from ratepool.reading.package import read_member
from ratepool.reading.spelling import tidy
from ratepool.reading.table import Table, read_table
from ratepool.settings import Source


@dataclass(frozen=True)
class Review:
    table: Table  # the studies' rows
    outcomes: list[Outcome]
    sizes: dict[str, Floats]  # by study, its arms at their largest in an outcome where it has one row


def read_review(source: Source) -> Review | None:
    """None unless the file is RevMan's."""
    return once(("review", file_key(source), source.decimal), lambda: _read(source))


def _read(source: Source) -> Review | None:
    table = read_table(source.model_copy(update={"select": {}}), COLUMNS)
    if not (export := recognise(table)):
        return None
    outcome_of, stated = _outcome_numbers(table, export), headings.in_package(source)
    if export is VERSION_5:
        is_heading = headings.heading_rows(table, outcome_of)
        stated = headings.in_rows(table.only(is_heading), outcome_of[is_heading])
        table.leave_out(is_heading, "Skipped RevMan's headings and summaries.")
        outcome_of = outcome_of[~is_heading]
    if not len(table):
        raise InputError(f"{table.place} has RevMan's headings, and no studies under them.")
    subgroup_of = _subgroup_numbers(table, outcome_of, stated)
    if SUBGROUP not in table:
        names = [stated.get(number, Heading(number)).name for number in subgroup_of]
        table.add_column(SUBGROUP, names)
    _add_judgements(table, export, read_member(source, "risk-of-bias.csv"))

    outcomes = []
    for number, positions in pd.Series(outcome_of).groupby(outcome_of, sort=False).indices.items():
        rows, every = table.only(positions), np.ones(len(positions), dtype=bool)
        outcomes.append(Outcome(str(number), rows, export, stated, subgroup_of[positions], every))
    outcomes.sort(key=lambda outcome: [int(part) for part in outcome.number.split(".")])
    return Review(table, outcomes, _sizes(table, export, outcome_of))


def _outcome_numbers(table: Table, export: Export) -> np.ndarray:
    values = [table.rough_numbers(column) for column in export.numbering]
    for column, each in zip(export.numbering, values, strict=True):
        table.complain(~(each >= 0) | (each % 1 > 0), column, "must number the row's outcome.")
    table.raise_problems()
    return np.array([f"{first:.0f}.{second:.0f}" for first, second in zip(*values, strict=True)], object)


def _subgroup_numbers(table: Table, outcome_of: np.ndarray, stated: dict[str, Heading]) -> np.ndarray:
    """As the rows or the package number them. Any other takes its outcome's next number."""
    known: dict[str, dict[str, str]] = {outcome: {} for outcome in outcome_of}
    for number, heading in stated.items():
        known.get(number.rpartition(".")[0], {})[heading.name] = number
    found = []
    for outcome, name, given in zip(
        outcome_of, texts(table, SUBGROUP), numbers(table, SUBGROUP_NUMBER), strict=True
    ):
        own = known[outcome]
        if given > 0:
            own[name] = f"{outcome}.{given:.0f}"
        elif name and name not in own:
            last = max((int(number.rpartition(".")[2]) for number in own.values()), default=0)
            own[name] = f"{outcome}.{last + 1}"
        found.append(own[name] if name or given > 0 else "")
    return np.array(found, dtype=object)


def _add_judgements(table: Table, export: Export, bias: pd.DataFrame) -> None:
    """A package judges each study once, in columns such as "Domain (judgement): Blinding"."""
    if export.study not in bias or any(JUDGEMENT in name for name in table.columns):
        return
    bias = bias.set_index(bias[export.study].map(tidy))
    bias = bias[~bias.index.duplicated()].reindex(table.text(export.study), fill_value="")
    for column in bias.columns:
        if domain := re.fullmatch(rf"Domain {re.escape(JUDGEMENT)}: (.+?)(: All outcomes)?", column):
            table.add_column(f"{domain[1]} {JUDGEMENT}", bias[column].tolist())


def _sizes(table: Table, export: Export, outcome_of: np.ndarray) -> dict[str, Floats]:
    studies = table.text(export.study)
    sizes = pd.DataFrame({arm: numbers(table, arm) for arm in export.totals}, index=studies)
    is_alone = ~pd.MultiIndex.from_arrays([outcome_of, studies]).duplicated(keep=False)
    largest = sizes[is_alone & (sizes > 0).all(axis=1)].groupby(level=0).max()
    return dict(zip(largest.index, largest.to_numpy(), strict=True))
