"""One grouping's units with their flags, and the limits of its funnel."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting import units
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.flags.centre import at_target, at_typical
from ratepool.designs.rates.reporting.flags.expectation import Expectation
from ratepool.designs.rates.reporting.flags.rule import ALERT_TAIL, FLAGS, FlagRule
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.words import Words
from ratepool.designs.rates.settings import Settings

MOST_LIMITS = 1500  # units whose limits are worked out for the funnel. A flag needs none
SIDES = {"high": "above", "low": "below", "none": "unclear"}


def rule_for(model: FittedModel, fitted: FittedValues, position: int, settings: Settings) -> FlagRule:
    """With no intercept and no target, the formula itself says where a typical unit lies."""
    expectation = Expectation.of(model, fitted, position)
    if settings.target is not None:
        expectation = at_target(expectation, settings.target)
    elif model.has_intercept:
        expectation = at_typical(expectation, coarse=model.privacy.withholds_any)
    tail = (1 - (settings.unit_interval or settings.interval)) / 2
    return FlagRule(expectation, settings.margin, min(ALERT_TAIL, round(tail, 12)))


@dataclass(frozen=True)
class UnitComparison:
    position: int  # of the grouping
    grouping: str
    units: pd.DataFrame  # those that may be shown, indexed by their place among all
    limits: pd.DataFrame
    rule: FlagRule
    withheld: int  # units that are not shown
    has_slopes: bool

    @classmethod
    def of(
        cls,
        model: FittedModel,
        cells: units.DistinctRows,
        rule: FlagRule,
        position: int,
        words: Words,
        interval: float,
    ) -> Self:
        term, hidden = model.counts.groupings[position], model.privacy.units[position].uncounted
        judged = _judged(model, rule)
        missed = np.flatnonzero(hidden & judged["flag"].str.startswith("alarm"))
        if len(missed):
            names = words.members(term.name, [term.levels[at] for at in missed[:20]])
            logging.getLogger("ratepool").warning(
                f"The report withholds these, which have an alarm: {names}."
            )
        estimates = units.unit_table(model, cells, position, words, interval)
        table = pd.concat([estimates.iloc[:, :6], judged[~hidden], estimates.iloc[:, 6:]], axis=1)
        limits = _limits(table, rule)
        return cls(position, term.name, table, limits, rule, int(hidden.sum()), model.has_slopes(term))

    def flagged(self, flag: str, column: str = "flag") -> pd.DataFrame:
        """The units with this flag, the furthest from expected first."""
        found = self.units[self.units[column] == flag]
        ratio = "observed_over_expected" if column == "flag" else "observed_over_benchmark"
        return found.sort_values(ratio, ascending=flag.endswith("low"), kind="stable")

    def has_alarm(self, column: str = "flag") -> bool:
        return bool(self.units[column].str.startswith("alarm").any())

    @cached_property
    def alerts_by_luck(self) -> float:
        """Beyond the most units that get limits, an even sample stands for all."""
        seen = self.units.index[self.units["expected"] > 0].to_numpy()
        sample = _evenly(seen)
        return self.rule.alerts_by_luck(sample) * len(seen) / max(len(sample), 1)

    @property
    def rank_span(self) -> int:
        return int((self.units["rank_upper"] - self.units["rank_lower"] + 1).median())

    def summary(self) -> dict[str, str | float]:
        """Its row of standing.csv."""
        return {
            "grouping": self.grouping,
            "units": len(self.units),
            **{side: int((self.units["standing"] == side).sum()) for side in ("above", "below")},
            **{flag: len(self.flagged(flag)) for flag in FLAGS if flag != "none"},
            "alerts_by_luck": self.alerts_by_luck,
            "margin": self.rule.margin,
            "alert_tail": self.rule.alert_tail,
            "alarm_tail": self.rule.alarm_tail,
            "median_rank_span": self.rank_span,
        }


def _judged(model: FittedModel, rule: FlagRule) -> pd.DataFrame:
    """Every unit's flag, with what it rests on; and the same against any outside benchmark."""
    table, expectation = rule.table(), rule.expectation
    table["standing"] = table["flag"].str.rpartition("_")[2].map(SIDES)
    table["expected_sd"] = expectation.plain_variance() * np.sqrt(expectation.doubt)
    table["chance_variance"] = expectation.chance_variance()
    if model.counts.family.parameter:
        table["variance_inflation"] = table["chance_variance"] / expectation.plain_variance()
    if model.data.has_benchmark:
        outside = FlagRule(expectation.by_benchmark(), rule.margin, rule.alert_tail).table()
        table["benchmark_expected"] = outside["expected"]
        table["observed_over_benchmark"] = outside["observed_over_expected"]
        table["benchmark_flag"] = outside["flag"]
    return table


def _limits(table: pd.DataFrame, rule: FlagRule) -> pd.DataFrame:
    """Each unit's own limits, as ratios of observed to expected, from the smallest unit up."""
    seen = table[table["expected"] > 0].sort_values("expected", kind="stable")
    chosen = seen.loc[_evenly(seen.index.to_numpy())]
    limits = rule.limits(chosen.index.to_numpy()).set_axis(chosen.index).div(chosen["expected"], axis=0)
    return chosen[["grouping", "unit", "expected"]].join(limits)


def _evenly(places: np.ndarray) -> np.ndarray:
    return places[np.linspace(0, len(places) - 1, min(len(places), MOST_LIMITS)).round().astype(int)]
