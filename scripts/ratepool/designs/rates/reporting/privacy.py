"""What a report withholds when each row is a person, so that no one's values or outcome can be read from it.

A cell of a table that has only a few rows is withheld. So is one more cell wherever subtracting one table
from another would give those few away, and so is any estimate that only a rare level's rows determine.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import null_space, orth
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.data import Data

FEWEST = 5  # rows behind any figure that is shown
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class Division:
    """The rows as one table divides them into cells."""

    cell: Integers  # of each row
    small: np.ndarray  # by cell
    uncounted: np.ndarray  # the small cells, and those whose counts would give them away

    @classmethod
    def of(cls, cell: Integers, earlier: Iterable["Division"], fewest: int) -> Self:
        """What a table must withhold, given those that are published before it."""
        sizes = np.bincount(cell)
        small = sizes < fewest
        uncounted = small.copy()
        for table in earlier if fewest else ():
            # Sums over two tables are of the same rows just where their cells form one connected block.
            block = _blocks(cell, table.cell)
            own, others, others_small = (
                np.bincount(block[cell], rows)
                for rows in (uncounted[cell], table.uncounted[table.cell], table.small[table.cell])
            )
            exposed = (own + others > 0) & (own < fewest) & (others_small < fewest)
            spare = np.flatnonzero(exposed[block] & ~uncounted)
            spare = spare[np.argsort(sizes[spare], kind="stable")]
            uncounted[spare[np.unique(block[spare], return_index=True)[1]]] = True
        return cls(cell, small, uncounted)


@dataclass(frozen=True)
class Privacy:
    fewest: int  # 0 unless rows are individuals
    units: list[Division]  # by grouping
    combinations: Division  # of the factors
    left_out: Division | None  # the units of cross-validation, where they are no grouping
    rare: np.ndarray  # the rows of a level, or of a cell of an interaction, that has only a few
    telling: Floats  # coefficients x the directions that no other rows determine

    @classmethod
    def of(cls, data: Data) -> Self:
        """Outer groupings come first, so that inner ones and then the factors give up their counts."""
        groupings, fewest = data.model_input.groupings, FEWEST if data.individuals else 0
        units: dict[int, Division] = {}
        for at in sorted(range(len(groupings)), key=lambda at: len(groupings[at].levels)):
            units[at] = Division.of(groupings[at].index, units.values(), fewest)
        keys = [np.zeros(len(data.predictors)), *data.factors]
        combination = data.predictors.groupby(keys, observed=True).ngroup().to_numpy()
        by_factors = Division.of(combination, units.values(), fewest)
        left_out, checked = None, data.model_input.units
        if checked and checked.name not in [grouping.name for grouping in groupings]:
            left_out = Division.of(checked.index, [*units.values(), by_factors], fewest)
        rare = _rare_rows(data, fewest)
        telling = _determined_only_by(rare, data.model_input.design)
        return cls(fewest, [units[at] for at in sorted(units)], by_factors, left_out, rare, telling)

    def withholds(self, weights: Floats) -> np.ndarray:
        """For each row of weights, whether that sum of the coefficients would show rare rows' outcomes."""
        terms = np.abs(weights) @ np.abs(self.telling)
        return (np.abs(weights @ self.telling) > np.sqrt(NEGLIGIBLE) * terms).any(axis=-1)

    @property
    def secret_coefficients(self) -> np.ndarray:
        return self.withholds(np.eye(len(self.telling)))

    @property
    def tables(self) -> list[Division]:
        return [*self.units, self.combinations, *filter(None, [self.left_out])]

    @property
    def withholds_any(self) -> bool:
        return bool(self.rare.any()) or any(table.small.any() for table in self.tables)

    @property
    def withholds_total(self) -> bool:
        return any(0 < table.uncounted[table.cell].sum() < self.fewest for table in self.tables)

    def can_compare(self, grouping: int) -> bool:
        return bool(np.count_nonzero(~self.units[grouping].uncounted) > 1)


def blurred(column: pd.Series, data: Data) -> pd.Series:
    """A numeric predictor with each value that few people share replaced by the mean of its neighbours."""
    if not data.individuals:
        return column
    ordered = column.sort_values(kind="stable")
    neighbours = np.minimum(np.arange(len(ordered)) // FEWEST, max(len(ordered) // FEWEST - 1, 0))
    step = 10 ** np.floor(np.log10(column.std() or 1)) / 10
    means = (ordered.groupby(neighbours).transform("mean") / step).round() * step
    return column.where(column.groupby(column).transform("size") >= FEWEST, means)


def whole_counts(table: pd.DataFrame) -> pd.DataFrame:
    """Counts are written without a decimal point, though some are withheld. An exposure may have one."""
    counted = [name for name in table if name in ("events", "trials") or name.startswith("rank_")]
    counted = [name for name in counted if not (table[name] % 1 > 0).any() and not table[name].max() > 2**53]
    return table.astype({name: "Int64" if table[name].hasnans else int for name in counted})


def _rare_rows(data: Data, fewest: int) -> np.ndarray:
    """A number with two values divides the rows as a factor does."""
    encoder, rare = data.encoder, np.zeros(len(data.predictors), dtype=bool)
    codes = {}
    for variable in encoder.terms.variables if fewest else ():
        if variable in encoder.levels:
            codes[variable] = encoder.codes(variable, data.predictors)[0]
        elif len(pd.unique(values := encoder.evaluate(variable, data.predictors))) == 2:
            codes[variable] = values
    for term in encoder.terms.fixed:
        if keys := [codes[variable] for variable in term if variable in codes]:
            rare |= pd.Series(rare).groupby(keys).transform("size").to_numpy() < fewest
    return rare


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


def _blocks(cell: Integers, other: Integers) -> Integers:
    cells = cell.max() + 1
    size = cells + other.max() + 1
    links = coo_array((np.ones(len(cell), bool), (cell, cells + other)), shape=(size, size))
    return connected_components(links, directed=False)[1][:cells]
