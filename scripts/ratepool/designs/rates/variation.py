"""Sources of variation that the data can hardly tell apart."""

import numpy as np

from ratepool.engine.rows import first_rows
from ratepool.model.glmm import Model
from ratepool.model.terms import INTERCEPT, GroupTerm
from ratepool.reading.table import Table

FAR = 3  # a predictor's mean, in its own SDs from zero
TOO_FAR = 50


def check_variation(model: Model, table: Table) -> None:
    """Adds notes to the table, or problems where the fit would mean nothing."""
    for term in model.groupings:
        if model.family.parameter and len(term.levels) == len(term.index):
            plain = "binomial" if model.family.link.bounded else "poisson"
            table.notes.append(
                f"Each '{term.name}' has one row, so their SD and {model.family.parameter} describe the same "
                f"spread, and the priors share it out. With family: {plain} the groups would have it all."
            )
        if term.effects[0] == INTERCEPT:
            for effect, column in list(zip(term.effects, term.design.T, strict=True))[1:]:
                _check_slope(term, effect, column, table)


def centred(name: str, column: np.ndarray) -> str:
    """A predictor for a formula, less a round middle value if it lies far from zero."""
    if _distance(column) <= FAR:
        return name
    middle = np.round(column.mean(), -int(np.floor(np.log10(column.std()))))
    return f"{name} {'-' if middle > 0 else '+'} {abs(middle):.12g}"


def _distance(column: np.ndarray) -> float:
    return abs(column.mean()) / (column.std() or np.inf)


def _check_slope(term: GroupTerm, effect: str, column: np.ndarray, table: Table) -> None:
    if not np.isfinite(column).all():
        return  # its cells have their own problems
    first = first_rows(term.index)
    if (distance := _distance(column)) > FAR:
        text = (
            f"The intercepts of '{term.name}' are their levels where {effect} is 0, far outside the data, "
            f"and the priors apply there. Centre it, as in (1 + I({centred(effect, column)}) | {term.name})."
        )
        if distance > TOO_FAR:
            table.problems.append(f"formula: {text}")
        else:
            table.notes.append(text)
    if np.array_equal(column, column[first][term.index]):
        table.notes.append(
            f"'{effect}' does not vary within any '{term.name}', so their slopes rest largely on the priors."
        )
