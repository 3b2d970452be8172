"""How the odds ratio changes with each moderator, while the others keep their stated values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.meta.reporting.population import Population, ratio
from ratepool.formula.encoder import Encoder
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.summary import quantiles, summarise

Value = str | float


def stated_values(predictors: pd.DataFrame, encoder: Encoder, given: Mapping[str, str]) -> dict[str, Value]:
    """The user's values, or else a factor's commonest level and a number's mean, rounded to be readable."""
    stated: dict[str, Value] = {}
    for name, column in predictors.items():
        if _is_factor(column):
            stated[name] = given.get(name, column.value_counts(sort=False).idxmax())
        else:
            stated[name] = (
                encoder.value_of(name, given[name]) if name in given else _rounded(column.mean(), column)
            )
    return stated


@dataclass(frozen=True)
class Moderators:
    predictors: pd.DataFrame
    encoder: Encoder
    stated: dict[str, Value]

    def design(self, name: str | None = None, values: Sequence[Any] = (None,)) -> Floats:
        """The design's row at the stated values, or its rows as one moderator takes each of `values`."""
        frame = pd.DataFrame(index=range(len(values)))
        for other, stated in self.stated.items():
            frame[other] = pd.Series(
                values if other == name else stated, frame.index, self.predictors[other].dtype
            )
        return self.encoder.matrix(frame)

    def written(self, name: str, value: Value) -> str:
        return self.encoder.written(name, value, digits=10)

    def levels(self, name: str) -> list[Value]:
        """A moderator's subgroups. A number has none, unless it takes only two values."""
        column = self.predictors[name]
        if _is_factor(column):
            return list(column.cat.categories)
        return sorted(column.unique()) if column.nunique() == 2 else []

    def subgroups(self, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
        """The odds ratio in each subgroup."""
        tables = []
        for name in filter(self.levels, self.stated):
            levels = self.levels(name)
            table = _summaries(self.odds_ratios(name, levels), posterior, interval, "level")
            table.insert(0, "moderator", name)
            table.insert(2, "studies", [(self.predictors[name] == level).sum() for level in levels])
            tables.append(table)
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def curves(self, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
        """The odds ratio along the range of each numeric moderator."""
        tables = []
        for name, column in self.predictors.items():
            if not self.levels(name):
                values = np.linspace(column.min(), column.max(), 41)
                draws = np.array(
                    [each.of(posterior).ravel() for each in self.odds_ratios(name, list(values))]
                )
                limits = quantiles(draws, interval, axis=1)
                tables.append(pd.DataFrame({"moderator": name, "value": values, **limits}))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

    def contrasts(self, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
        """Ratios of odds ratios: each subgroup against the first, or between a number's quartiles."""
        tables = []
        for name, column in self.predictors.items():
            values = self.levels(name) or _quartiles(column)
            table = _summaries(self.ratios_of_odds_ratios(name, values), posterior, interval, "value")
            table.insert(0, "moderator", name)
            table.insert(2, "against", self.written(name, values[0]))
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def odds_ratios(self, name: str, values: Sequence[Value]) -> list[Estimand]:
        """In a typical study, at each value of a moderator. Each is named by its value."""
        return self._estimands("Odds ratio", name, values, self.design(name, values))

    def ratios_of_odds_ratios(self, name: str, values: Sequence[Value]) -> list[Estimand]:
        """Each later value against the first."""
        rows = self.design(name, values)
        return self._estimands("Ratio of odds ratios", name, values[1:], rows[1:] - rows[0])

    def _estimands(self, measure: str, name: str, values: Sequence[Value], rows: Floats) -> list[Estimand]:
        written = [self.written(name, value) for value in values]
        return [
            Estimand(value, f"{measure} at {name} = {value}", partial(_odds_ratio, row), "ratio", 1)
            for value, row in zip(written, rows, strict=True)
        ]


def _odds_ratio(row: Floats, posterior: xr.Dataset) -> Floats:
    return ratio(Population.at(posterior, row).effect)


def _summaries(
    estimands: list[Estimand], posterior: xr.Dataset, interval: float, column: str
) -> pd.DataFrame:
    draws = {each.name: each.of(posterior) for each in estimands}
    return summarise(draws, {}, interval).drop(columns="label").rename(columns={"name": column})


def _is_factor(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _quartiles(column: pd.Series) -> list[Value]:
    """Values that studies have: those at the quartiles, or the extremes where the quartiles coincide."""
    lower, upper = np.quantile(column, [0.25, 0.75], method="nearest")
    return [lower, upper] if lower < upper else [column.min(), column.max()]


def _rounded(value: float, column: pd.Series) -> float:
    """To within a hundredth of the column's SD."""
    return round(float(value), 2 - math.floor(math.log10(2 * column.std() or 1)))
