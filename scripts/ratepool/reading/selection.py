"""Which rows the config's `select` keeps, and that rule in words."""

import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ratepool.problems import Caution, InputError
from ratepool.reading.spelling import fold
from ratepool.settings import RowRule, Selection, as_list

if TYPE_CHECKING:
    from ratepool.reading.table import Table

COMPARISONS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}
MISSING = "is missing, so select cannot compare it. Fill it in, or leave such rows out with missing: drop"
NOT_A_NUMBER = "is not a number, so select cannot compare it."


def select_rows(table: Table, selection: Mapping[str, Selection]) -> None:
    chosen = np.ones(len(table), dtype=bool)
    for column, given in selection.items():
        chosen &= _by_value(table, column, given)
    rules = {column: given for column, given in selection.items() if isinstance(given, RowRule)}
    for column, rule in rules.items():  # last, so that a row that is not wanted need not hold a number
        if _limits(rule) and column in table:
            chosen[chosen] = _by_number(table, chosen, column, rule)
    if not chosen.any():
        raise InputError(*table.problems or [f"select: {table.place} has no row where {worded(selection)}."])
    # The note of a part has no counts, so that rows of other parts cannot change its report.
    is_a_part = any(rule.exactly is not None for rule in rules.values())
    counted = "" if is_a_part else f" {chosen.sum():,} of {len(table):,}"
    table.leave_out(~chosen, f"Selected the{counted} rows where {worded(selection)}.")


def worded(selection: Mapping[str, Selection]) -> str:
    return " and ".join(f"{column} is {_worded(given)}" for column, given in selection.items())


def _by_value(table: Table, column: str, given: Selection) -> np.ndarray:
    def holding(values: str | list[str]) -> np.ndarray:
        rows = np.zeros(len(table), dtype=bool)
        for value in as_list(values):
            rows |= table.matching(column, value, "select")
        return rows

    if not isinstance(given, RowRule):
        return holding(given)
    cells, rows = table[column], ~holding(given.excluded or [])
    return rows if given.exactly is None else rows & cells.where(given.exactly.__eq__)


def _by_number(table: Table, chosen: np.ndarray, column: str, rule: RowRule) -> np.ndarray:
    """For each of the rows chosen so far."""
    rest, markers = table.snapshot(), set(map(fold, table.source.suppressed))
    rest.set_aside(~chosen)
    unknown = rest[column].where(lambda text: fold(text) in markers)
    if table.source.missing == "drop":
        unknown |= rest[column].missing
    if unknown.any():
        where = rest.list_rows(unknown)
        table.notes.append(Caution(f"Left out for lacking the '{column}' that select compares: {where}."))
    rest.set_aside(unknown)
    rest.complain(rest[column].missing, column, MISSING)
    numbers = rest.numbers(column, otherwise=NOT_A_NUMBER)
    table.problems += rest.problems
    table.notes += rest.notes
    kept = ~unknown
    kept[~unknown] = np.all(
        [COMPARISONS[key](numbers, limit) for key, limit in _limits(rule).items()], axis=0
    )
    return kept


def _limits(rule: RowRule) -> dict[str, float]:
    return {key: getattr(rule, key) for key in COMPARISONS if getattr(rule, key) is not None}


def _worded(given: Selection) -> str:
    if not isinstance(given, RowRule):
        return " or ".join(as_list(given))
    clauses = [] if given.exactly is None else [given.exactly]
    clauses += [f"{key.replace('_', ' ')} {limit:.15g}" for key, limit in _limits(given).items()]
    if given.excluded:
        clauses.append(f"not {' or '.join(as_list(given.excluded))}")
    return " and ".join(clauses)
