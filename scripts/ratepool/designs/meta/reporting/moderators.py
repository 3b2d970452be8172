"""How the effect changes with each moderator, while the others keep their stated values or their mix."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.reporting.omnibus import tail_probability
from ratepool.designs.meta.reporting.population import effect_coefficients
from ratepool.designs.meta.reporting.scale import EffectScale
from ratepool.formula.encoder import Encoder
from ratepool.reporting.numbers import listed
from ratepool.reporting.summary import quantiles, ratio, summarise

Value = str | float


def change(scale: EffectScale, effect: Floats) -> Floats:
    """A difference between two effects: as a ratio, unless the effects are differences themselves."""
    return ratio(effect) if multiplies(scale) else effect


def multiplies(scale: EffectScale) -> bool:
    return scale.fitted.is_ratio or scale.fitted.null is None


@dataclass(frozen=True)
class Moderators:
    predictors: pd.DataFrame
    encoder: Encoder
    stated: dict[str, Value]

    @classmethod
    def at(cls, given: Mapping[str, str], predictors: pd.DataFrame, encoder: Encoder) -> Self:
        """The user's values, or else a number's mean, rounded to be readable. Other factors are averaged."""
        stated: dict[str, Value] = {}
        for name, column in predictors.items():
            if name in given:
                stated[name] = encoder.value_of(name, given[name])
            elif not _is_factor(column):
                stated[name] = _rounded(column.mean(), column)
        return cls(predictors, encoder, stated)

    @property
    def names(self) -> list[str]:
        return list(self.predictors)

    @property
    def averaged(self) -> list[str]:
        return [name for name in self.names if name not in self.stated]

    def rows(self, changed: Mapping[str, Any] | None = None) -> Floats:
        """The design with each stated moderator at its value, and the others as the studies have them."""
        frame = self.predictors.copy() if self.averaged else self.predictors.iloc[:1].copy()
        for name, value in {**self.stated, **(changed or {})}.items():
            frame[name] = pd.Series(value, frame.index, self.predictors[name].dtype)
        return self.encoder.matrix(frame)

    def written(self, name: str, value: Value) -> str:
        return self.encoder.written(name, value, digits=10)

    def where(self, apart_from: str | None = None) -> str:
        """Such as " at dose = 10 and over the studies' mix of setting". It is empty without moderators."""
        stated = [name for name in self.stated if name != apart_from]
        phrases = {
            "at": [f"{name} = {self.written(name, self.stated[name])}" for name in stated],
            "over the studies' mix of": [name for name in self.averaged if name != apart_from],
        }
        return " and".join(f" {opening} {listed(names)}" for opening, names in phrases.items() if names)

    def levels(self, name: str) -> list[Value]:
        """A number has none, unless it takes only two values."""
        column = self.predictors[name]
        if _is_factor(column):
            return list(column.cat.categories)
        return sorted(column.unique()) if column.nunique() == 2 else []

    def compared(self, name: str) -> list[Value]:
        """The values to set against each other."""
        return self.levels(name) or _quartiles(self.predictors[name])

    def owns(self, name: str) -> Mask:
        """The coefficients through which a moderator acts."""
        column = self.predictors[name]
        ends = self.levels(name) or list(np.unique(column))  # a band or a piece of a spline may lie anywhere
        moved = np.array([self.rows({name: value}).mean(axis=0) for value in ends])
        return ~np.isclose(moved, moved[0], rtol=1e-12, atol=0).all(axis=0)

    def tables(self, posterior: xr.Dataset, scale: EffectScale, interval: float) -> dict[str, pd.DataFrame]:
        b = effect_coefficients(posterior)
        found: dict[str, list[pd.DataFrame]] = {"levels": [], "curves": [], "contrasts": [], "tests": []}
        for name, column in self.predictors.items():
            values = self.compared(name)
            effects, written = self._effects(b, name, values), [self.written(name, each) for each in values]
            if self.levels(name):
                table = _summaries(written, scale.of(effects), interval, "level")
                table.insert(1, "studies", [(column == level).sum() for level in values])
                found["levels"].append(_of(name, table))
            else:
                along = np.linspace(column.min(), column.max(), 41)
                draws = scale.of(self._effects(b, name, list(along))).reshape(len(along), -1)
                found["curves"].append(
                    _of(name, pd.DataFrame({"value": along, **quantiles(draws, interval, 1)}))
                )
            table = _summaries(written[1:], change(scale, effects[1:] - effects[0]), interval, "value")
            table.insert(1, "against", written[0])
            found["contrasts"].append(_of(name, table))
            found["tests"].append(_of(name, self._test(b, name)))
        tables = {
            f"moderator_{kind}": pd.concat(each, ignore_index=True) for kind, each in found.items() if each
        }
        stated = pd.DataFrame(self.stated.items(), columns=["moderator", "value"])
        return tables | ({"moderator_values": stated} if self.stated else {})

    def _effects(self, b: Floats, name: str, values: Sequence[Value]) -> Floats:
        """In a typical study: value x chain x draw."""
        return np.array([b @ self.rows({name: value}).mean(axis=0) for value in values])

    def _test(self, b: Floats, name: str) -> pd.DataFrame:
        """Whether any of a moderator's coefficients is away from zero."""
        is_own = self.owns(name)
        draws = b[..., is_own].reshape(-1, is_own.sum())
        return pd.DataFrame({"df": [is_own.sum()], "tail_probability": tail_probability(draws)})


def _of(moderator: str, table: pd.DataFrame) -> pd.DataFrame:
    table.insert(0, "moderator", moderator)
    return table


def _summaries(names: list[str], draws: Floats, interval: float, column: str) -> pd.DataFrame:
    table = summarise(dict(zip(names, draws, strict=True)), {}, interval)
    return table.drop(columns="label").rename(columns={"name": column})


def _is_factor(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _quartiles(column: pd.Series) -> list[Value]:
    """Values that studies have: those at the quartiles, or the extremes where the quartiles coincide."""
    lower, upper = np.quantile(column, [0.25, 0.75], method="nearest")
    return [lower, upper] if lower < upper else [column.min(), column.max()]


def _rounded(value: float, column: pd.Series) -> float:
    """To within a hundredth of the column's SD."""
    return round(float(value), 2 - math.floor(math.log10(2 * column.std() or 1)))
