"""Whether the counts can tell the coefficients apart: constant, collinear and separating predictors."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers, Mask
from ratepool.formula.separation import TOLERANCE, separating_direction, triangle
from ratepool.problems import MOST_NAMED, quoted

COLLINEAR = 1e-7  # the share of a column that must be its own, as in R's lm()


class Flaw(NamedTuple):
    cause: str
    proper: Mapping[str, str] = {}  # by coefficient, the priors that would mend it

    def message(self, priors: Mapping[str, str]) -> str:
        """The cause and, if priors can mend it, a config line that sets these."""
        entries = [
            f'{key if key.isidentifier() else json.dumps(key, ensure_ascii=False)}: "{prior}"'
            for key, prior in priors.items()
        ]
        return f"{self.cause} priors: {{{', '.join(entries)}}}" if self.proper else self.cause

    def priors(self, prefix: str) -> dict[str, str]:
        return {prefix + coefficient: prior for coefficient, prior in self.proper.items()}


def flaws(
    design: Floats,
    coefficients: Sequence[str],
    events: Floats,
    trials: Floats,
    flat: Sequence[bool] | Mask,
    *,
    has_intercept: bool = True,
    predictors: pd.DataFrame | None = None,
    row_word: str = "row",
) -> list[Flaw]:
    """What leaves the posterior improper, or set by the intercept's prior alone.

    `flat` marks the coefficients with flat priors. `predictors` lets messages name a column or level.
    """
    informative = trials > 0
    if not informative.any():
        return [Flaw(f"Every {row_word} has zero trials, so there is nothing to fit.")]
    if not events.any() or (events == trials).all():
        what = f"Every trial in every {row_word} is" if events.any() else f"No {row_word} has"
        return [
            Flaw(f"{what} an event, so only the priors would set the rate. Check the columns and `select`.")
        ]
    predictors = pd.DataFrame(index=range(len(design))) if predictors is None else predictors
    predictors = predictors[informative]
    where = f"every {row_word}" + ("" if informative.all() else " that has trials")

    design = design if informative.all() else design[informative]
    # The intercept counts as free under any prior, and so does a constant beside it, which is a mistake.
    beside_intercept = [has_intercept and ":" not in name for name in coefficients]
    constant = (design == design[0]).all(axis=0) & beside_intercept
    columns = np.flatnonzero(constant | flat).tolist()
    if not columns:
        return []
    scaled, spreads = _standardised(design[:, columns], has_intercept)
    names = [coefficients[column] for column in columns]

    def proper(chosen: list[int]) -> dict[str, str]:
        """A scale of 2.5 on the log odds, across a column's two values or across two of its SDs."""
        return {names[column]: f"normal(0, {2.5 / spreads[column]:.2g})" for column in sorted(chosen)}

    dependent = dict(_dependencies(scaled))
    reasons = {
        column: _dependence(column, others, names, design[:, columns[column]], where)
        for column, others in dependent.items()
    }
    tied = [column for column, others in dependent.items() if others or ":" in names[column]]
    found = [
        Flaw(f"{reasons[column]} Remove it from the model.") for column in dependent if column not in tied
    ]
    if tied:
        cause = " ".join(reasons[column] for column in tied[:MOST_NAMED])
        if more := len(tied[MOST_NAMED:]):
            cause += f" The same goes for {more} more."
        found.append(Flaw(f"{cause} Remove a term, or set proper priors with this line:", proper(tied)))

    side = ((events == trials).astype(float) - (events == 0))[informative]
    remaining = [column for column in range(len(columns)) if column not in dependent]
    causes, culprits = [], []
    while separated := _separated(scaled, side, remaining, has_intercept):
        involved, moved = separated
        causes.append(
            f"Separation in {quoted([names[column] for column in involved])}: "
            f"{_moved_rows(moved, side, predictors, row_word)}."
        )
        culprits += involved
        remaining = [column for column in remaining if column not in involved]
    if culprits:
        causes.append("Under a flat prior such a coefficient has no finite estimate.")
        found.append(Flaw(f"{' '.join(causes)} Give it a proper one with this line:", proper(culprits)))
    return found


def notes(
    design: Floats, coefficients: Sequence[str], trials: Floats, has_intercept: bool = True
) -> list[str]:
    """For a design without problems: the coefficients that only their proper priors tell apart."""
    informative = design[trials > 0]
    if not informative.size:
        return []
    return [
        f"{_dependence(column, others, coefficients, informative[:, column], 'every row')} "
        "Only the priors tell it apart from the rest."
        for column, others in _dependencies(_standardised(informative.copy(), has_intercept)[0])
    ]


def _standardised(matrix: Floats, has_intercept: bool) -> tuple[Floats, Floats]:
    """Scale columns in place to unit spread, centred if there is an intercept. Also gives their spans."""
    spreads = np.ones(matrix.shape[1])
    for index, column in list(enumerate(matrix.T))[has_intercept:]:
        low, high = column.min(), column.max()
        size = max(-low, high) or 1.0
        two_valued = ((column == low) | (column == high)).all()
        column /= size
        spreads[index] = ((high - low) or size) if two_valued else 2 * column.std() * size
        if has_intercept:
            column -= column.mean()
        spread = np.sqrt(np.mean(column**2))
        column *= 1 / spread if spread > 1e-13 else 0  # constant but for rounding
    return matrix, spreads


def _dependencies(scaled: Floats) -> Iterator[tuple[int, list[int]]]:
    """Each column that earlier ones determine, with those earlier ones."""
    small = triangle(scaled) / np.sqrt(len(scaled))
    basis = np.zeros((len(small), 0))
    kept: list[int] = []
    for index, column in enumerate(small.T):
        own = column - basis @ (basis.T @ column)
        own -= basis @ (basis.T @ own)  # a second pass removes the first one's rounding
        if (size := np.linalg.norm(own)) > COLLINEAR:
            basis = np.column_stack([basis, own / size])
            kept.append(index)
        else:
            weights = np.linalg.solve(basis.T @ small[:, kept], basis.T @ column)
            yield index, [other for other, weight in zip(kept, weights, strict=True) if abs(weight) > 1e-6]


def _dependence(column: int, others: list[int], names: Sequence[str], values: Floats, where: str) -> str:
    if others:
        partners = quoted([names[other] for other in others])
        verb = "determines" if len(others) == 1 else "determine"
        return f"'{names[column]}' is collinear with {partners}, which {verb} it."
    never_occurs = ":" in names[column] and not values.any()
    empty = ", as when a combination of levels never occurs" if never_occurs else ""
    return f"'{names[column]}' is constant: it is {values[0] + 0.0:g} in {where}{empty}."


def _separated(
    scaled: Floats, side: Floats, columns: list[int], has_intercept: bool
) -> tuple[list[int], Mask] | None:
    """A few `columns` that separate the outcomes, with the intercept's help, and the rows they fit."""

    def search(among: list[int]) -> tuple[list[int], Mask] | None:
        if not among:
            return None
        used = [0, *among] if has_intercept else among
        part = scaled if len(used) == scaled.shape[1] else scaled[:, used]
        direction = separating_direction(part, side)
        if direction is None:
            return None
        sizes = np.abs(direction[has_intercept:])
        active: Integers = np.asarray(among)[sizes >= TOLERANCE * sizes.max()]
        return active.tolist(), side * (part @ direction) > TOLERANCE

    found = search(columns[has_intercept:])
    if found and len(found[0]) <= 30:
        # The best direction may lean on innocent columns too, so try to do without each.
        for column in reversed(found[0]):
            if column in found[0]:
                found = search([other for other in found[0] if other != column]) or found
    return found


def _moved_rows(moved: Mask, side: Floats, predictors: pd.DataFrame, row_word: str) -> str:
    """The separated rows in words: by their levels, where a few levels pick them out."""
    if len(set(side[moved])) == 2:
        return f"it splits the {row_word}s with no events from those with only events"
    outcome = "no events" if side[moved][0] < 0 else "only events"
    matching, conditions = np.ones(len(moved), dtype=bool), []
    choices = []
    for name, column in predictors.items():
        if len(values := column[moved].unique()) <= MOST_NAMED:
            choices.append((name, values, column.isin(values).to_numpy()))
    for name, values, rows in sorted(choices, key=lambda choice: (choice[2].sum(), len(choice[1]))):
        if (matching & ~rows).any() and (len(values) == 1 or predictors[name].dtype == "category"):
            matching &= rows
            texts = [value if isinstance(value, str) else f"{value:g}" for value in values]
            conditions.append(f"{name} is {quoted(texts, 'or')}")
        if conditions and (side[matching] == side[moved][0]).all():
            return f"there are {outcome} where {' and '.join(conditions)}"
    noun = f"{row_word}s" if moved.sum() > 1 else row_word
    return f"it singles out {moved.sum():,} {noun} with {outcome}"
