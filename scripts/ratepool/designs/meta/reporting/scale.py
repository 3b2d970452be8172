"""From the scale on which studies are pooled to the measure that is shown, and that measure in a column."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, logit

from ratepool.arrays import Floats
from ratepool.designs.meta.measures import Measure
from ratepool.reporting.numbers import MINUS, MISSING
from ratepool.reporting.summary import ratio

LARGEST_RATIO, MOST_DECIMALS = 99_999, 8


def natural(measure: Measure, additive: Any) -> Any:
    if measure.name == "proportion":
        return expit(additive)
    return ratio(additive) if measure.is_ratio else additive


def additive(measure: Measure, value: Any) -> Any:
    if measure.name == "proportion":
        return logit(value)
    return np.log(value) if measure.is_ratio else value


def round_risk(risk: float) -> float:
    """Two significant digits of the rarer outcome's risk."""
    rarer = float(f"{max(min(risk, 1 - risk), 1e-12):.2g}")
    return rarer if risk < 0.5 else 1 - rarer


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
class EffectScale:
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
    def to_show(cls, measure: Measure, draws: Floats, study_error: float = math.inf) -> Self:
        """Two decimals for a ratio, as journals print it, or as many as the intervals need."""
        lower, median, upper = np.quantile(draws, [0.025, 0.5, 0.975])
        margin = float(upper - lower) / 2
        if measure.is_ratio:
            return cls(measure, min(max(2, -math.floor(math.log10(min(margin, median / 2)))), MOST_DECIMALS))
        if measure.has_unit:
            margin = min(margin, max(2 * study_error, margin / 10))
        least = 2 if measure.name == "standardised_mean_difference" else 0
        return cls(measure, max(least, 1 - math.floor(math.log10(margin * _factor(measure)))))

    def number(self, value: float) -> str:
        if math.isnan(value):
            return MISSING
        value, finest = value * _factor(self.measure), 10.0**-self.decimals
        if self.measure.name == "proportion" and 0 < min(value, 100 - value) < finest / 2:
            return f"<{finest:.{self.decimals}f}" if value < 50 else f">{100 - finest:.{self.decimals}f}"
        if self.measure.is_ratio and not finest / 2 <= value <= LARGEST_RATIO:
            return f"<{finest:.{self.decimals}f}" if value < 1 else f">{LARGEST_RATIO:,}"
        return f"{round(value, self.decimals) + 0.0:,.{self.decimals}f}".replace("-", MINUS)

    def span(self, row: Any, sign: str = "") -> str:
        return f"{self.number(row['lower'])}{sign} to {self.number(row['upper'])}{sign}"

    def estimate(self, row: Any, sign: str = "") -> str:
        return f"{self.number(row['median'])}{sign} ({self.span(row, sign)})"

    def worded(self, row: Any) -> str:
        """Where no heading says that it is in percent."""
        return self.estimate(row, "%" if self.measure.scale == "rate" else "")


def _factor(measure: Measure) -> int:
    return 100 if measure.scale == "rate" else 1


def share(i_squared: float) -> str:
    """I² as a whole percentage, which never reaches 100."""
    return f"{100 * i_squared:.0f}%" if i_squared < 0.995 else ">99%"
