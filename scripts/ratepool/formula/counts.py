"""Counts from a column, or from an expression in columns such as a + b."""

import re

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.formula.design import check_comparisons, finite_values
from ratepool.formula.evaluator import Evaluator
from ratepool.formula.functions import numeric_columns, refusals
from ratepool.formula.syntax import Node, column_node, parse_expression
from ratepool.limits import MAX_COUNT
from ratepool.problems import InputError
from ratepool.reading.column import Part
from ratepool.reading.table import Table

SIGN = re.compile(r"( [-+] )")


def readings(text: str) -> list[Node]:
    """What a config may mean where it names a column: that column, or an expression in others.

    Round a spaced + or -, names need no backticks.
    """
    pieces = SIGN.split(text)
    pieces[::2] = [column_node(piece.strip("` ")).text for piece in pieces[::2]]
    found = [column_node(text)]
    for source in ("".join(pieces), text):
        try:
            node = parse_expression(source)
        except InputError:
            continue
        if node.columns() and not any(refusals(node)):
            found.append(node)
    return found


def perhaps_columns(text: str) -> list[str]:
    return list(dict.fromkeys(name for node in readings(text) for name in node.columns()))


def resolve_column(text: str, table: Table) -> Node:
    """The reading whose columns the table has or, failing that, comes nearest to having."""
    return max(readings(text), key=lambda node: np.mean([name in table for name in node.columns()]))


def read_count(node: Node, table: Table, part: Part = "events") -> Floats:
    """A column of counts, or an expression that must come to one. `part` chooses from a cell such as 3/40."""
    if node.kind == "name":
        return table.yes_no(node.value) if _is_worded(table, node.value) else table.counts(node.value, part)
    values = read_number(node, table, part)
    whole = np.round(values) + 0.0
    bad = (whole < 0) | (whole > MAX_COUNT) | (np.abs(values - whole) > 1e-9 + 1e-14 * np.abs(values))
    if node.columns():
        table.complain(bad, node.columns()[0], f"makes {node.text} negative or fractional, so not a count.")
    elif bad.any():
        table.problems.append(f"formula: '{node.text}' is not a count.")
    return np.where(bad, np.nan, whole)


def read_number(node: Node, table: Table, part: Part | None = None) -> Floats:
    """An expression's values. Given a `part`, columns that are only added and subtracted must be counts."""
    only_sums = all(each.kind != "call" or each.calls("+", "-", "(", "I") for each in node.walk())
    frame = pd.DataFrame(index=range(len(table)))
    for name in node.columns():
        if name not in numeric_columns(node):
            frame[name] = table.text(name)
        elif _is_worded(table, name):
            frame[name] = table.yes_no(name)
        else:
            frame[name] = table.counts(name, part) if part and only_sums else table.numbers(name)
    check_comparisons(node, frame, table)
    return finite_values(node, Evaluator({}), frame, table)


def _is_worded(table: Table, column: str) -> bool:
    return not table.is_numeric(column) and table.is_yes_no(column)
