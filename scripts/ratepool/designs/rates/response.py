"""A formula's response to events, and trials or exposure. A bad row is NaN, and a problem in the table."""

import json

import numpy as np

from ratepool.arrays import Floats
from ratepool.formula.counts import read_count, read_number
from ratepool.formula.design import Factors, listed_levels
from ratepool.formula.levels import match_levels
from ratepool.formula.parse import Formula
from ratepool.formula.syntax import Node
from ratepool.model.families import FAMILIES, Family
from ratepool.reading.body import MOST_LISTED
from ratepool.reading.table import Table


def read_response(formula: Formula, family: Family, table: Table, factors: Factors) -> tuple[Floats, Floats]:
    """The events, and the trials or exposure. That is one in each row where the formula names none."""
    if not family.link.bounded:
        return _read_rate(formula, table)
    if formula.trials is None:
        return _read_yes_no(formula.events, table, factors), np.ones(len(table))
    events, trials = read_count(formula.events, table), read_count(formula.trials, table, "total")
    if family.parameter and np.all(trials <= 1):
        table.problems.append(
            "family: beta_binomial needs rows of several trials, to see how they vary. Set family: binomial."
        )
    excess = events > trials
    for row in np.flatnonzero(excess)[:MOST_LISTED]:
        subject = "is" if formula.events.kind == "name" else f"makes {formula.events.text} {events[row]:.0f},"
        message = f"{subject} more than the {trials[row]:.0f} trials in {formula.trials.text}."
        table.complain(np.arange(len(table)) == row, formula.events.columns()[0], message)
    if (more := excess.sum() - MOST_LISTED) > 0:
        table.problems.append(f"{table.place}: {more:,} more rows have more events than trials.")
    if 4 * excess.sum() > len(table) or _is_fractional(formula.trials, table):
        table.problems.append(
            f"If {formula.trials.text} is time at risk or an expected count, or one person can have several "
            f"events, write {formula.events.text} | rate({formula.trials.text}) for a Poisson model."
        )
    return np.where(excess, np.nan, events), trials


def read_size(node: Node, family: Family, table: Table) -> Floats:
    """Each row's trials, or its exposure."""
    if family.link.bounded:
        return read_count(node, table, "total")
    exposure = read_number(node, table)
    if node.columns():
        table.complain(exposure < 0, node.columns()[0], f"makes the exposure {node.text} negative.")
    elif (exposure <= 0).any():
        table.problems.append(f"formula: the exposure '{node.text}' is not positive.")
    return np.where(exposure < 0, np.nan, exposure)


def _read_rate(formula: Formula, table: Table) -> tuple[Floats, Floats]:
    events = read_count(formula.events, table)
    if formula.trials is None:
        return events, np.ones(len(table))
    exposure = read_size(formula.trials, FAMILIES["poisson"], table)
    impossible = (exposure == 0) & (events > 0)
    table.complain(
        impossible, formula.events.columns()[0], f"is events with no exposure in {formula.trials.text}."
    )
    return np.where(impossible, np.nan, events), exposure


def _is_fractional(node: Node, table: Table) -> bool:
    """Whether a good part of a column that should hold counts has other numbers."""
    if node.kind != "name" or node.value not in table:
        return False
    return bool(np.mean(table.rough_numbers(node.value) % 1 > 0) > 0.25)


def _read_yes_no(node: Node, table: Table, factors: Factors) -> Floats:
    unread = np.full(len(table), np.nan)
    if node.kind != "name":
        values = read_count(node, table)
        table.complain(
            values > 1, node.columns()[0], f"makes {node.text} more than 1. Counts need trials() or a family."
        )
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
        advice = []
        if table.is_numeric(column):
            advice.append(
                f"For counts, write {node.text} | trials(n) in the formula or, if they have no total, "
                "set family: poisson"
            )
        if len(found) == 2:
            levels = json.dumps({column: found}, ensure_ascii=False)
            advice.append(f"For two outcomes, list them with the event second: factors: {levels}")
        if advice:
            table.problems[problems:] = [" ".join([table.problems[problems], *advice])]
            return unread
    return values
