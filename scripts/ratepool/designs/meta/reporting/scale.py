"""From the scale on which studies are pooled to the measure that is shown, and that measure in a column."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, logit

from ratepool.arrays import Floats
from ratepool.designs.meta.measures import Measure
from ratepool.reporting.numbers import MINUS, MISSING

ENDS = ("median", "lower", "upper")
LARGEST_RATIO = 99_999


def ratio(log_ratio: Floats | float) -> Floats:
    """exp(), kept finite and positive under priors whose tails reach beyond floating point."""
    return np.exp(np.clip(log_ratio, -300, 300))


def natural(measure: Measure, additive: Any) -> Any:
    if measure.name == "proportion":
        return expit(additive)
    return ratio(additive) if measure.is_ratio else additive


def additive(measure: Measure, value: Any) -> Any:
    if measure.name == "proportion":
        return logit(value)
    return np.log(value) if measure.is_ratio else value


def treated_log_odds(measure: Measure, control: Floats | float, effect: Floats) -> Floats:
    """What a log ratio makes of the control arm's log odds. No risk ratio takes a risk beyond one."""
    if measure.name == "risk_ratio":
        log_risk = np.minimum(log_expit(control) + effect, -1e-12)
        return log_risk - np.log(-np.expm1(log_risk))
    if measure.name == "hazard_ratio":
        log_spared = log_expit(-control) * ratio(effect)
        return np.log(-np.expm1(log_spared)) - log_spared
    return control + effect


@dataclass(frozen=True)
class Scale:
    measure: Measure
    fitted: Measure
    baseline: float | None  # the control risk, where absolute effects are given

    def of(self, effect: Any) -> Any:
        """The measure, from the model's effect."""
        if self.measure == self.fitted:
            return natural(self.measure, effect)
        return expit(logit(self.baseline) + effect) - self.baseline


@dataclass(frozen=True)
class Fixed:
    """Writes every value of a column to the same decimals. Risks and their differences are in percent."""

    measure: Measure
    decimals: int

    @classmethod
    def to_show(cls, measure: Measure, pooled: Any) -> Self:
        """Two decimals for a ratio, as journals print it, or as many as the pooled interval needs."""
        factor = 100 if measure.scale == "rate" else 1
        width = factor * (pooled["upper"] - pooled["lower"])
        if measure.is_ratio:
            return cls(measure, max(2, -math.floor(math.log10(min(width / 2, pooled["median"] / 2)))))
        least = 2 if measure.name == "standardised_mean_difference" else 0
        return cls(measure, max(least, 1 - math.floor(math.log10(width / 2))))

    def number(self, value: float) -> str:
        if math.isnan(value):
            return MISSING
        value, finest = value * (100 if self.measure.scale == "rate" else 1), 10.0**-self.decimals
        if self.measure.is_ratio and not finest / 2 <= value <= LARGEST_RATIO:
            return f"<{finest:.{self.decimals}f}" if value < 1 else f">{LARGEST_RATIO:,}"
        return f"{round(value, self.decimals) + 0.0:,.{self.decimals}f}".replace("-", MINUS)

    def span(self, row: Any) -> str:
        return f"{self.number(row['lower'])} to {self.number(row['upper'])}"

    def estimate(self, row: Any) -> str:
        return f"{self.number(row['median'])} ({self.span(row)})"
