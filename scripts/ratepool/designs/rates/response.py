"""A formula's response to checked events and trials. A bad row is NaN, and a problem in the table."""

import json

import numpy as np

from ratepool.arrays import Floats
from ratepool.formula.counts import read_count
from ratepool.formula.design import Factors, listed_levels
from ratepool.formula.levels import match_levels
from ratepool.formula.parse import Formula
from ratepool.formula.syntax import Node
from ratepool.reading.body import MOST_LISTED
from ratepool.reading.table import Table


def read_response(formula: Formula, table: Table, factors: Factors) -> tuple[Floats, Floats]:
    if formula.trials is None:
        return _read_yes_no(formula.events, table, factors), np.ones(len(table))
    events, trials = read_count(formula.events, table), read_count(formula.trials, table, "total")
    excess = events > trials
    for row in np.flatnonzero(excess)[:MOST_LISTED]:
        subject = "is" if formula.events.kind == "name" else f"makes {formula.events.text} {events[row]:.0f},"
        message = f"{subject} more than the {trials[row]:.0f} trials in {formula.trials.text}."
        table.complain(np.arange(len(table)) == row, formula.events.columns()[0], message)
    if (more := excess.sum() - MOST_LISTED) > 0:
        table.problems.append(f"{table.place}: {more:,} more rows have more events than trials.")
    return np.where(excess, np.nan, events), trials


def _read_yes_no(node: Node, table: Table, factors: Factors) -> Floats:
    unread = np.full(len(table), np.nan)
    if node.kind != "name":
        values = read_count(node, table)
        table.complain(values > 1, node.columns()[0], f"makes {node.text} more than 1. Counts need trials().")
        return np.where(values > 1, np.nan, values)
    column = node.value
    if (listed := listed_levels(factors, column)) is not None:
        if len(listed) != 2 or listed[0] == listed[1]:
            table.problems.append(
                f"factors: the response '{column}' takes two levels, with the event second."
            )
            return unread
        codes = match_levels(table, column, list(listed), "is not among its levels under `factors`.").codes
        table.notes.append(f"An event is a row whose '{column}' is '{listed[1]}'.")
        return np.where(codes < 0, np.nan, codes.astype(float))
    if table.is_yes_no(column) or column not in table:
        return table.yes_no(column)

    # Where most rows are at fault, the cause is the formula and one message says so.
    problems = len(table.problems)
    values = table.yes_no(column)
    if 4 * np.isnan(values).sum() > len(table) and len(table.problems) > problems + 1:
        found = sorted(filter(None, set(table.text(column))))
        advice = [f"For counts, write {node.text} | trials(n) in the formula."] * table.is_numeric(column)
        if len(found) == 2:
            levels = json.dumps({column: found}, ensure_ascii=False)
            advice.append(f"For two outcomes, list them with the event second: factors: {levels}")
        if advice:
            table.problems[problems:] = [" ".join([table.problems[problems], *advice])]
            return unread
    return values
