"""What a report withholds where each row is a person, or where small counts are suppressed.

A cell of a table that has only a few rows, or a small count, is withheld. So are more cells wherever
subtracting one table from another would give it away, and so is any estimate that only such rows determine.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import null_space, orth

from ratepool.arrays import Floats, Integers, Mask
from ratepool.designs.rates.data import FEWEST, Data
from ratepool.designs.rates.reporting.solving import withhold_until_unsolvable
from ratepool.designs.rates.reporting.suppression import CountThreshold, Partition
from ratepool.engine.rows import patterns
from ratepool.formula.encoder import subject
from ratepool.formula.functions import CLAMPS
from ratepool.formula.syntax import Node

NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Privacy:
    fewest: int  # 0 unless rows are individuals
    threshold: CountThreshold
    units: list[Partition]  # by grouping
    combinations: Partition  # of the factors
    left_out: Partition | None  # the units of cross-validation, where they are no grouping
    margins: list[Partition]  # by term: the totals that its coefficients nearly give
    rare: np.ndarray  # the rows of a level, or of a cell of an interaction, that has only a few
    telling: Floats  # coefficients x the directions that no other rows determine

    @classmethod
    def of(cls, data: Data) -> Self:
        """Outer groupings come first, so that inner ones and then the factors give up their counts."""
        counts, fewest = data.model_input, FEWEST if data.individuals else 0
        threshold = CountThreshold(counts, data.suppress_below)

        def divided(cell: Integers, earlier: list[Partition], margins: Sequence[Partition] = ()) -> Partition:
            return Partition.of(cell, earlier, fewest).suppressed(threshold, [*earlier, *margins])

        units: dict[int, Partition] = {}
        for at in sorted(range(len(counts.groupings)), key=lambda at: len(counts.groupings[at].levels)):
            units[at] = divided(counts.groupings[at].index, list(units.values()))
        margins = list[Partition]()
        for cell in _term_cells(data) if fewest or threshold.least else ():
            margins.append(Partition.of(cell, [], fewest).suppressed(threshold, [*units.values(), *margins]))
        keys = [np.zeros(len(data.predictors)), *data.factors]
        combination = data.predictors.groupby(keys, observed=True).ngroup().to_numpy()
        by_factors = divided(combination, list(units.values()), margins)
        left_out, checked = None, counts.units
        if checked and checked.name not in [grouping.name for grouping in counts.groupings]:
            left_out = divided(checked.index, [*units.values(), by_factors])
        if threshold.least:
            withhold_until_unsolvable(
                [*units.values(), *margins, by_factors, *filter(None, [left_out])], threshold
            )
        rare = np.full(len(combination), threshold.is_small(0 * combination)[0])
        for margin in margins:
            rare |= margin.uncounted[margin.cell]
        telling = _determined_only_by(rare, counts.design)
        by_grouping = [units[at] for at in sorted(units)]
        return cls(fewest, threshold, by_grouping, by_factors, left_out, margins, rare, telling)

    def is_small(self, cell: Integers, rows: Mask | bool = True) -> Mask:
        """By cell, over these rows: whether it has a few people, or a count that is suppressed."""
        sizes = np.bincount(cell, np.ones(len(cell)) * rows)
        return ((sizes > 0) & (sizes < self.fewest)) | self.threshold.is_small(cell, rows)

    def withholds(self, weights: Floats) -> np.ndarray:
        """For each row of weights, whether that sum of the coefficients would show rare rows' outcomes."""
        terms = np.abs(weights) @ np.abs(self.telling)
        return (np.abs(weights @ self.telling) > np.sqrt(NEGLIGIBLE) * terms).any(axis=-1)

    @property
    def secret_coefficients(self) -> np.ndarray:
        return self.withholds(np.eye(len(self.telling)))

    @property
    def tables(self) -> list[Partition]:
        return [*self.units, self.combinations, *filter(None, [self.left_out])]

    @property
    def withholds_any(self) -> bool:
        return bool(self.rare.any()) or any(table.small.any() for table in self.tables)

    @property
    def withholds_total(self) -> bool:
        return any(0 < table.uncounted[table.cell].sum() < self.fewest for table in self.tables)

    def may_be_people(self, grouping: int) -> bool:
        """Whether most of its units have only a few rows of individuals."""
        return bool(np.mean(np.bincount(self.units[grouping].cell) < self.fewest) >= 0.5)

    def can_compare(self, grouping: int) -> bool:
        return bool(np.count_nonzero(~self.units[grouping].uncounted) > 1)


def blurred(column: pd.Series, data: Data) -> pd.Series:
    """A numeric predictor with each value that few people share replaced by the mean of its neighbours."""
    if not data.individuals:
        return column
    ordered = column.sort_values(kind="stable")
    neighbours = np.minimum(np.arange(len(ordered)) // FEWEST, max(len(ordered) // FEWEST - 1, 0))
    step = 10 ** np.floor(np.log10(column.std() or 1)) / 10
    steps = (ordered.groupby(neighbours).transform("mean") / step).round()
    means = step * steps.clip(np.ceil(column.min() / step), np.floor(column.max() / step))  # terms hold there
    return column.where(column.groupby(column).transform("size") >= FEWEST, means)


def whole_counts(table: pd.DataFrame) -> pd.DataFrame:
    """Counts are written without a decimal point, though some are withheld. An exposure may have one."""
    counted = [name for name in table if name in ("events", "trials") or name.startswith("rank_")]
    counted = [name for name in counted if not (table[name] % 1 > 0).any() and not table[name].max() > 2**53]
    return table.astype({name: "Int64" if table[name].hasnans else int for name in counted})


def _term_cells(data: Data) -> Iterator[Integers]:
    """Each row's level of each factor or interaction. A number with two values divides them as those do,
    and so does the cap of pmin() or pmax().
    """
    encoder, codes = data.encoder, {}
    for variable in encoder.terms.variables:
        if variable in encoder.levels:
            codes[variable] = encoder.codes(variable, data.predictors)[0]
        elif len(pd.unique(values := encoder.evaluate(subject(variable), data.predictors))) == 2:
            codes[variable] = values
        elif clamps := [node for node in subject(variable).walk() if node.calls(*CLAMPS)]:
            codes[variable] = patterns(*(_is_capped(node, data) for node in clamps))
    for term in encoder.terms.fixed:
        if keys := [codes[variable] for variable in term if variable in codes]:
            yield patterns(*keys)


def _is_capped(clamp: Node, data: Data) -> Mask:
    cap = min(clamp.arguments, key=lambda node: len(node.columns()))
    return data.encoder.evaluate(clamp, data.predictors) == data.encoder.evaluate(cap, data.predictors)


def _determined_only_by(rows: np.ndarray, design: Floats) -> Floats:
    """Changes to the coefficients that alter the predictions of some of these rows, and of no others."""
    if not rows.any():
        return np.zeros((design.shape[1], 0))
    scale = np.abs(design).max(axis=0).clip(NEGLIGIBLE)
    free = null_space(np.linalg.qr(design[~rows] / scale, mode="r"), NEGLIGIBLE)
    moved = design[rows] / scale @ free
    return _without_noise(free @ orth(_without_noise(moved).T, NEGLIGIBLE)) / scale[:, None]


def _without_noise(values: Floats) -> Floats:
    return np.where(np.abs(values) > NEGLIGIBLE, values, 0)
