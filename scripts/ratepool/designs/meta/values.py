"""The checked numbers in an arm's columns, or in those of a study's estimate."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.source import Effect
from ratepool.formula.counts import read_count, read_number, resolve_column
from ratepool.problems import Caution
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table

Columns = Mapping[str, str]  # config keys, such as events, to a column or an expression
COUNTED = ("events", "total")
LOPSIDED = 1.5  # the ratio of an interval's two halves
MOST_DECIMALS = 6


def columns_in(table: Table, parts: Sequence[Columns], only: Sequence[str] | None = None) -> list[str]:
    texts = [text for part in parts for key, text in part.items() if only is None or key in only]
    return list(dict.fromkeys(column for text in texts for column in resolve_column(text, table).columns()))


def read_arm(table: Table, arm: Columns) -> dict[str, Floats]:
    """A bad cell is NaN, and a problem of the table."""
    values = {key: _read(table, key, text) for key, text in arm.items()}
    if "time" in arm:
        _complain(table, values["time"] < 0, arm["time"], "is negative, so it is not a time at risk.")
        is_impossible = (values["time"] == 0) & (values["events"] > 0)
        _complain(table, is_impossible, arm["time"], "leaves no time for this arm's events.")
    elif "sd" in arm:
        _check_joined(table, arm, "mean", "sd")
        _complain(table, values["sd"] < 0, arm["sd"], "is negative, so it is not a standard deviation.")
    else:
        _check_within_total(table, arm["events"], arm["total"], values["events"], values["total"])
    return values


def read_effect(table: Table, effect: Effect, measure: Measure) -> dict[str, Floats]:
    """`estimate` and `se` on the additive scale, and any `participants`."""
    columns = effect.columns
    values = {key: _read(table, key, text) for key, text in columns.items()}
    if effect.estimate:
        _check_joined(table, columns, "estimate", "se" if effect.se else "lower")
    if measure.name == "risk_difference":
        advice = "is not a risk difference, which is a proportion. For percentage points, divide by 100."
        _complain(table, np.abs(values["estimate"]) > 1, columns["estimate"], advice)
    for key in ("estimate", "lower", "upper"):
        if measure.is_ratio and key in values:
            hint = "Give its full digits." if effect.lower else "If it is a logarithm, name it log_estimate."
            _complain(table, values[key] <= 0, columns[key], f"is not above zero, as a ratio is. {hint}")
            values[key] = np.where(values[key] > 0, values[key], np.nan)
    additive = np.log if measure.is_ratio else np.asarray
    estimate = values["log_estimate"] if effect.log_estimate else additive(values["estimate"])
    if effect.se:
        errors = values["se"]
        _complain(table, errors <= 0, effect.se, "is not above zero, so it is not a standard error.")
        if measure.is_ratio and effect.estimate:
            table.notes.append(f"'{effect.se}' was read as the standard error of the {measure.additive}.")
    else:
        _check_limits(table, columns, values, measure)
        errors = (additive(values["upper"]) - additive(values["lower"])) / (2 * ndtri((1 + effect.level) / 2))
    read = {"estimate": estimate, "se": np.where(errors > 0, errors, np.nan)}
    return read | ({"participants": values["total"]} if effect.total else {})


def _read(table: Table, key: str, text: str) -> Floats:
    node = resolve_column(text, table)
    if key in COUNTED:
        return read_count(node, table, "total" if key == "total" else "events")
    return table.measurements(node.value, key) if node.kind == "name" else read_number(node, table)


def _complain(table: Table, rows: Mask, text: str, message: str) -> None:
    node = resolve_column(text, table)
    table.complain(rows, node.columns()[0], message if node.kind == "name" else f"in {node.text} {message}")


def _check_joined(table: Table, columns: Columns, first: str, second: str) -> None:
    """One column may serve two keys only if its cells have both figures."""
    name = columns[second]
    if columns[first] == name and name in table:
        is_single = ~np.isnan(table.rough_numbers(name))
        table.complain(
            is_single, name, f"is one number, but the column is to give both {first} and {second}."
        )


def _check_within_total(table: Table, counted: str, out_of: str, events: Floats, totals: Floats) -> None:
    node = resolve_column(counted, table)
    column = node.columns()[0]
    are_two_columns = len({counted, out_of} & set(table.columns)) == 2  # as n and N are
    if fold(counted) == fold(out_of) and not are_two_columns and not table[column].has_total.any():
        table.problems.append(f"'{counted}' is given as both the events and the total of an arm.")
    subject = "is" if node.kind == "name" else f"puts {node.text}"
    table.complain(
        events > totals, column, [f"{subject} above the total of {n:.0f} in '{out_of}'." for n in totals]
    )


def _check_limits(table: Table, columns: Columns, values: dict[str, Floats], measure: Measure) -> None:
    lower, estimate, upper = (values[key] for key in ("lower", "estimate", "upper"))
    _complain(
        table, upper <= lower, columns["upper"], f"is not above the lower limit in '{columns['lower']}'."
    )
    is_outside = (upper > lower) & ((estimate < lower) | (estimate > upper))
    _complain(table, is_outside, columns["estimate"], "lies outside its own interval.")

    # Each half of the interval is taken as near to the other as the rounding of the three figures allows.
    additive, given = np.log if measure.is_ratio else np.asarray, np.array([lower, estimate, upper])
    is_whole = [
        np.isclose(given, given.round(at), rtol=1e-12, atol=0).all(axis=0) for at in range(MOST_DECIMALS)
    ]
    slack = 0.5 * 10.0 ** -(MOST_DECIMALS - np.sum(is_whole, axis=0))
    nudge = slack * np.array([[1], [-1], [1]])
    (below, above), (least, most) = (np.diff(additive(given + sign * nudge), axis=0) for sign in (1, -1))
    is_lopsided = (below > LOPSIDED * above) | (most > LOPSIDED * least)
    if (is_lopsided := is_lopsided & ~is_outside).any():
        table.notes.append(
            Caution(
                f"The interval is far from symmetric about the {measure.additive} in "
                f"{table.list_rows(is_lopsided, most=10)}, so the standard error taken from its width is "
                "rough. Check those figures, and that the measure is right."
            )
        )
