"""Summary points in ROC space, and the estimands of each and of their differences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np
import xarray as xr
from scipy.special import expit, log_expit

from ratepool.arrays import Floats, Mask
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.summary import ratio

MOST_PAIRED = 5  # levels. Any more are each set against the first alone
LARGEST_LOGIT = 30  # so that no probability rounds to one

# Each takes the log odds of the sensitivity and of the specificity.
LOG_RATIOS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "positive_likelihood_ratio": lambda se, sp: log_expit(se) - log_expit(-sp),
    "negative_likelihood_ratio": lambda se, sp: log_expit(-se) - log_expit(sp),
    "diagnostic_odds_ratio": lambda se, sp: se + sp,
}


def keyed(quantity: str, key: str) -> str:
    """A row's name in estimates.csv."""
    return f"{quantity}[{key}]" if key else quantity


def probability(log_odds: Floats) -> Floats:
    return expit(np.clip(log_odds, -LARGEST_LOGIT, LARGEST_LOGIT))


def coefficients(posterior: xr.Dataset) -> Floats:
    """Measure x chain x draw x coefficient."""
    return np.array(np.split(posterior["b"].to_numpy(), 2, axis=-1))


def covariance(posterior: xr.Dataset) -> Floats:
    """Of a new study's two log odds, over all the terms: chain x draw x measure x measure."""
    sds, cor = posterior["sd"].to_numpy(), posterior["cor"].to_numpy()
    first, second = sds[..., 0::2], sds[..., 1::2]
    shared = cor * first * second
    return np.moveaxis(np.array([[first**2, shared], [shared, second**2]]).sum(axis=-1), (0, 1), (-2, -1))


def deviations(posterior: xr.Dataset) -> Floats:
    """The SDs between studies: measure x chain x draw."""
    return np.sqrt(np.einsum("...ii->i...", covariance(posterior)))


def correlation(posterior: xr.Dataset) -> Floats:
    return covariance(posterior)[..., 0, 1] / deviations(posterior).prod(axis=0)


@dataclass(frozen=True)
class SummaryPoint:
    """The typical study of one test, subgroup or value of a moderator, or of all the rows."""

    key: str  # empty for all the rows
    level: str  # its moderator's value, as written
    rows: Floats  # of the design. They differ where it averages over a moderator
    members: Mask  # of the file's rows

    def name(self, quantity: str) -> str:
        return keyed(quantity, self.key)

    def log_odds(self, posterior: xr.Dataset) -> Floats:
        """Measure x chain x draw."""
        return coefficients(posterior) @ self.rows.mean(axis=0)

    def estimand(
        self, quantity: str, of: Callable[[Floats, Floats], Floats], scale: Literal["rate", "ratio"]
    ) -> Estimand:
        return Estimand(
            self.name(quantity),
            _label(quantity, self.key),
            lambda posterior: of(*self.log_odds(posterior)),
            scale,
            1 if scale == "ratio" else None,
        )

    def accuracy(self) -> list[Estimand]:
        return [
            self.estimand("sensitivity", lambda se, _: probability(se), "rate"),
            self.estimand("specificity", lambda _, sp: probability(sp), "rate"),
        ]

    def ratios(self) -> list[Estimand]:
        return [self.estimand(name, partial(_ratio, name), "ratio") for name in LOG_RATIOS]


@dataclass(frozen=True)
class PointContrast:
    moderator: str
    point: SummaryPoint
    against: SummaryPoint

    def name(self, quantity: str) -> str:
        return keyed(quantity, self.key)

    @property
    def key(self) -> str:
        return f"{self.point.key} vs {self.against.level}"

    @property
    def title(self) -> str:
        return f"{self.point.level} vs {self.against.level}"

    def estimands(self) -> list[Estimand]:
        found = []
        for measure, own, other in zip(MEASURES, self.point.accuracy(), self.against.accuracy(), strict=True):
            name, label = self.name(f"{measure}_difference"), _label(f"difference in {measure}", self.key)
            found.append(Estimand(name, label, partial(_combined, np.subtract, own, other), "rate", 0))
            found.append(self._relative(measure, own, other))
        own, other = self.point.ratios()[-1], self.against.ratios()[-1]
        return [*found, self._relative("diagnostic_odds_ratio", own, other)]

    def _relative(self, quantity: str, own: Estimand, other: Estimand) -> Estimand:
        name = f"relative_{quantity}"
        return Estimand(
            self.name(name), _label(name, self.key), partial(_combined, np.divide, own, other), "ratio", 1
        )


def overall(moderators: Moderators) -> SummaryPoint:
    return SummaryPoint("", "", moderators.rows(), np.ones(len(moderators.predictors), bool))


def points_of(moderators: Moderators, name: str, is_alone: bool) -> list[SummaryPoint]:
    """At each level, or at a number's quartiles. The moderator that divides the report needs no naming."""
    points = []
    for value in moderators.compared(name):
        level, members = moderators.written(name, value), (moderators.predictors[name] == value).to_numpy()
        points.append(
            SummaryPoint(
                level if is_alone else f"{name}: {level}", level, moderators.rows({name: value}), members
            )
        )
    return points


def comparisons_of(name: str, points: list[SummaryPoint]) -> list[PointContrast]:
    pairs = list(combinations(points, 2))
    kept = pairs if len(points) <= MOST_PAIRED else pairs[: len(points) - 1]
    return [PointContrast(name, later, earlier) for earlier, later in kept]


def variation() -> list[Estimand]:
    return [
        Estimand("sd_sensitivity", "SD of logit sensitivity between studies", lambda it: deviations(it)[0]),
        Estimand("sd_specificity", "SD of logit specificity between studies", lambda it: deviations(it)[1]),
        Estimand("correlation", "Correlation of logit sensitivity and specificity", correlation, null=0),
    ]


def _label(quantity: str, key: str) -> str:
    words = quantity.replace("_", " ").capitalize()
    return f"{words} ({key})" if key else words


def _ratio(name: str, se: Floats, sp: Floats) -> Floats:
    return ratio(LOG_RATIOS[name](se, sp))


def _combined(how: np.ufunc, own: Estimand, other: Estimand, posterior: xr.Dataset) -> Floats:
    return how(own.of(posterior), other.of(posterior))
