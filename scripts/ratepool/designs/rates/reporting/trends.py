"""Each unit's path over time, and whether it rises or falls, with its case mix allowed for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.groups import is_nested
from ratepool.designs.rates.periods import Periods
from ratepool.designs.rates.reporting.comparison import UnitComparison
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.hidden_paths import hidden_paths
from ratepool.designs.rates.reporting.lines import RIDGE, Lines
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.model.families import FAMILIES
from ratepool.reporting.summary import ratio

CLEAR = 2.58  # standard errors, for the trend that units share


@dataclass(frozen=True)
class Trends:
    periods: Periods
    units: pd.DataFrame  # trends.csv
    paths: pd.DataFrame
    shared: str  # rising, falling or none

    @classmethod
    def of(
        cls, model: FittedModel, fitted: FittedValues, one: UnitComparison, interval: float
    ) -> Self | None:
        """None unless there is a time column, and most rows' units are seen in several periods."""
        periods, counts, unit = model.data.periods, model.counts, model.counts.groupings[one.position].index
        if periods is None:
            return None
        cell = unit * len(periods.labels) + periods.index
        seen = _grid(cell, counts.trials, periods) > 0
        if np.mean(seen.sum(axis=1)[unit] > 1) < 0.5:
            return None
        family = FAMILIES["binomial" if counts.family.link.bounded else "poisson"]
        eta = _timeless(model, fitted, one.position, periods)
        lines = Lines(family, counts.events, counts.trials, eta, periods.times[periods.index], unit)
        own, slopes = lines.fit(0, free=True)
        inflation = _inflation(lines, own, cell, periods, one)
        shared, agreement = lines.shared()

        # The change is over the time for which the unit has data.
        times = np.where(seen, periods.times, np.nan)
        span = np.nan_to_num(np.fmax.reduce(times, axis=1) - np.fmin.reduce(times, axis=1))
        error = ndtri((1 + interval) / 2) * np.sqrt(inflation / (lines.information(own) + RIDGE))
        table = pd.DataFrame({"periods": seen.sum(axis=1)})
        table["change"] = ratio(slopes * span)
        table["change_lower"] = ratio((slopes - error) * span)
        table["change_upper"] = ratio((slopes + error) * span)
        for name, slope in {"trend": 0.0, "against_others": shared}.items():
            tail, change = ndtr(-lines.root(own, slope) / np.sqrt(inflation)), (slopes - slope) * span
            clear = (tail < one.rule.alarm_tail) & (np.abs(change) > np.log(one.rule.margin))
            table[name] = np.where(clear, _direction(change), "none")
        hidden = hidden_paths(model, one.position, periods)
        table.loc[hidden | (span == 0) | (lines.total(counts.events) == 0), "change":"change_upper"] = np.nan

        named = one.units[["grouping", "unit", "label"]]
        paths = _paths(lines, cell, periods, named[~hidden[named.index]])
        return cls(
            periods, named.join(table), paths, str(_direction(shared)) if abs(agreement) > CLEAR else "none"
        )

    @property
    def names_any(self) -> bool:
        """Whether any unit has a clear trend of its own, or departs from one that the rest share."""
        columns = ["trend"] if self.shared == "none" else ["trend", "against_others"]
        return bool((self.units[columns] != "none").any(axis=None))

    def moving(self, direction: str, column: str = "trend") -> pd.DataFrame:
        return self.units[self.units[column] == direction]


def _direction(change: Floats | float) -> np.ndarray:
    return np.where(change > 0, "rising", "falling")


def _grid(cell: Integers, by_row: Floats, periods: Periods) -> Floats:
    """Sums, as units x periods."""
    width = len(periods.labels)
    return np.bincount(cell, by_row, (cell.max() // width + 1) * width).reshape(-1, width)


def _timeless(model: FittedModel, fitted: FittedValues, position: int, periods: Periods) -> Floats:
    """Each row's expected linear predictor, had all rows been at one time."""
    terms, predictors, encoder = model.counts.groupings, model.data.predictors, model.data.encoder
    others = [
        at
        for at in model.outside(position)
        if periods.column not in encoder.terms.groupings[at] and not is_nested(terms[at].index, periods.index)
    ]
    eta = fitted.eta(others)
    if periods.column in predictors:
        middle = predictors[periods.column].iloc[np.argsort(periods.index)[len(eta) // 2]]
        frozen = predictors.assign(**{periods.column: middle}).astype(predictors.dtypes)
        eta = eta + (encoder.matrix(frozen) - model.counts.design) @ fitted.b
    return eta


def _inflation(lines: Lines, eta: Floats, cell: Integers, periods: Periods, one: UnitComparison) -> Floats:
    """Each unit's variance over the plain one: by its family, or by the paths' scatter about their lines."""
    residuals, variance = (_grid(cell, each, periods) for each in (lines.residuals(eta), lines.variance(eta)))
    informative = variance > 0.5
    cells = informative.sum(axis=1)
    free, size = np.maximum(cells - 2, 0), (variance * informative).sum(axis=1) / np.maximum(cells, 1)
    pearson = (residuals**2 / np.maximum(variance, 0.5) * informative).sum(axis=1)[free > 0].sum()
    # More digits could be solved for counts that are withheld.
    scatter = float(f"{max(pearson - free.sum(), 0) / max(free @ size, 1):.2g}")
    expectation = one.rule.expectation
    by_family = expectation.chance_variance() / np.maximum(expectation.plain_variance(), 1e-300)
    return np.maximum(1 + scatter * size, by_family)


def _paths(lines: Lines, cell: Integers, periods: Periods, named: pd.DataFrame) -> pd.DataFrame:
    """`rate` is observed over expected, times the rate that is expected of all the rows."""
    by_row = lines.trials * lines.family.link.inverse(lines.eta)
    events, trials, expected = (
        _grid(cell, each, periods)[named.index] for each in (lines.events, lines.trials, by_row)
    )
    unit, period = np.nonzero(trials)
    overall = by_row.sum() / lines.trials.sum()
    table = named.iloc[unit].reset_index(drop=True)
    table["period"], table["time"] = np.array(periods.labels, object)[period], periods.times[period]
    table["events"], table["trials"] = events[unit, period], trials[unit, period]
    table["rate"] = overall * events[unit, period] / expected[unit, period]
    table["all_units_rate"] = overall * events.sum(axis=0)[period] / expected.sum(axis=0)[period]
    return whole_counts(table)
