"""An accuracy analysis's points, estimands and tables, as its sections and templates ask for them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.accuracy.data import Data
from ratepool.designs.accuracy.reporting import consequences, points, roc
from ratepool.designs.accuracy.reporting.points import PointContrast, SummaryPoint
from ratepool.designs.accuracy.settings import MEASURES, Settings
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.scale import Fixed
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand

PERCENT = Fixed(Measure("proportion"), 1)
# What each pair of SDs describes, by the number of pairs.
AMONG = {0: [], 1: ["between studies"], 2: ["(a study's shared part)", "(a result's own part)"]}


def predictive_value(row: Any) -> str:
    """With more decimals where the whole interval is near to none or to all, as for a rare condition."""
    distance = max(min(row["upper"], 1 - row["lower"]), 1e-5)
    return replace(PERCENT, decimals=max(1, -1 - math.floor(math.log10(distance)))).worded(row)


@dataclass(frozen=True)
class Results:
    data: Data
    settings: Settings
    moderators: Moderators
    posterior: xr.Dataset
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    @cached_property
    def levels(self) -> dict[str, list[SummaryPoint]]:
        """By moderator, the points that are compared."""
        names = self.moderators.names
        return {name: points.points_of(self.moderators, name, name == self.data.by) for name in names}

    @cached_property
    def groups(self) -> list[SummaryPoint]:
        """The points that the figures draw."""
        return self.levels[self.data.by] if self.data.by else [points.overall(self.moderators)]

    @cached_property
    def summaries(self) -> list[SummaryPoint]:
        """The groups, after the point of all the rows where that means something."""
        has_both = self.data.by and not self.data.compares_tests
        return [points.overall(self.moderators), *self.groups] if has_both else self.groups

    @cached_property
    def comparisons(self) -> list[PointContrast]:
        return [each for name, some in self.levels.items() for each in points.comparisons_of(name, some)]

    @cached_property
    def prevalences(self) -> list[float]:
        """The first is that of the answer."""
        given = self.settings.prevalence
        if given:
            return list(dict.fromkeys(given)) if isinstance(given, list) else [given]
        return self.observed_prevalences or [consequences.ILLUSTRATIVE]

    @cached_property
    def observed_prevalences(self) -> list[float]:
        return consequences.observed_prevalences(self.data.counts)

    @cached_property
    def obstacles(self) -> dict[str, roc.Obstacle | None]:
        """By group, why it has no curve."""
        return {it.key: roc.obstacle(self.data.counts[it.members], self.posterior) for it in self.groups}

    @cached_property
    def estimands(self) -> dict[str, Estimand]:
        found = []
        for point in self.summaries:
            found += [*point.accuracy(), *point.ratios()]
            found += consequences.predictive_values(point, self.prevalences[0])
        found += points.variation() if self.varies else []
        found += [each for some in self.levels.values() for point in some for each in point.accuracy()]
        found += [each for comparison in self.comparisons for each in comparison.estimands()]
        return {each.name: each for each in found}

    @cached_property
    def draws(self) -> dict[str, Floats]:
        return {name: each.of(self.posterior) for name, each in self.estimands.items()}

    @cached_property
    def labels(self) -> dict[str, str]:
        terms, model = self.data.encoder.labels[1:], self.data.model_input
        labels = [f"Logit {measure}: {term}" for measure in MEASURES for term in ("intercept", *terms)]
        among = AMONG[len(model.names["cor"])]
        labels += [f"SD of logit {measure} {where}" for where in among for measure in MEASURES]
        labels += [f"Correlation {where}" for where in among]
        return dict(zip(model.classes, labels, strict=True)) | {
            name: each.label for name, each in self.estimands.items()
        }

    @property
    def study_count(self) -> int:
        return self.data.counts["study"].nunique()

    @property
    def varies(self) -> bool:
        return bool(self.data.model_input.groupings)

    @property
    def has_few(self) -> bool:
        """Too few studies to show how they vary."""
        return self.study_count < roc.FEWEST_STUDIES

    @cached_property
    def percent(self) -> dict[str, Fixed]:
        """By measure. It gets a second decimal where its counts fix it to within half a point."""
        found = {}
        for measure in MEASURES:
            rows = [self.estimate(point.name(measure)) for point in self.summaries]
            is_precise = any(row["upper"] < min(row["lower"] + 0.005, 0.9999) for row in rows)
            found[measure] = replace(PERCENT, decimals=2) if is_precise else PERCENT
        return found

    def points_apart(self, measure: str) -> Fixed:
        return replace(self.percent[measure], measure=Measure("risk_difference"))

    def writer(self, name: str) -> Callable[[Any], str]:
        quantity = name.partition("[")[0]
        if (measure := quantity.removesuffix("_difference")) != quantity:
            return lambda row: f"{self.points_apart(measure).estimate(row)} percentage points"
        if quantity in consequences.PREDICTIVE_VALUES:
            return predictive_value
        return self.percent[quantity].worded if quantity in MEASURES else numbers.estimate

    def worded(self, name: str) -> str:
        return self.writer(name)(self.estimate(name))

    def estimate(self, name: str) -> pd.Series:
        return self._estimates.loc[name]

    @cached_property
    def _estimates(self) -> pd.DataFrame:
        return self.tables["estimates"].set_index("name")

    def of(self, table: str, point: SummaryPoint) -> pd.DataFrame:
        """A point's rows in a table."""
        return self.tables[table][self.tables[table]["group"] == point.key]

    def predicted(self, point: SummaryPoint) -> dict[str, Any]:
        """By measure, a new study's true value."""
        return self.of("prediction_interval", point).set_index("name").to_dict("index")

    def spans(self, point: SummaryPoint) -> dict[str, str]:
        """Those in words."""
        return {name: self.percent[name].span(row, "%") for name, row in self.predicted(point).items()}

    def tail(self, moderator: str, measure: str = "either") -> float:
        """The tail probability of no change with a moderator."""
        tests = self.tables["moderator_tests"].set_index(["moderator", "measure"])
        return tests.loc[(moderator, measure), "tail_probability"]

    def differs(self, moderator: str, measure: str = "either") -> bool:
        return self.tail(moderator, measure) < 1 - self.settings.interval
