"""A meta-analysis's tables and draws, as its sections and templates ask for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta.data import Data
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.estimands import Estimands
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.phrases import Side, side
from ratepool.designs.meta.reporting.scale import Fixed
from ratepool.designs.meta.reporting.words import Words
from ratepool.designs.meta.settings import Settings
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.numbers import capital

OWN_NAMES = {"b_Intercept": "effect", "sd_study__Intercept": "tau"}  # as the config's priors name them


@dataclass(frozen=True)
class Results:
    data: Data
    settings: Settings
    tables: dict[str, pd.DataFrame]
    wanted: Estimands
    estimands: dict[str, Estimand]
    draws: dict[str, Floats]  # of each estimand
    moderators: Moderators

    @property
    def words(self) -> Words:
        return self.wanted.words

    @property
    def name(self) -> str:
        """Of the pooled effect's estimand."""
        return self.words.measure.name

    @property
    def terms(self) -> list[str]:
        """The names of the moderators' estimands."""
        return [each.name for each in self.wanted.moderator_terms]

    @property
    def fixed(self) -> Fixed:
        return self.words.fixed

    @property
    def fixed_tau(self) -> Fixed:
        """Tau has the unit and decimals of a difference, and otherwise is a plain number near one."""
        return self.fixed if self.words.scale.fitted.has_unit else Fixed(Measure("difference"), 2)

    @property
    def assumes_baseline(self) -> bool:
        """It comes from control arms with no events, or nothing else, and so rests on half an event."""
        totals, settings = self.row("totals"), self.settings
        if settings.baseline_risk or settings.baseline_rate or settings.pooling == "arms":
            return False
        return self.data.trials.is_counted and totals["control_events"] in (0, totals.get("control_total"))

    @property
    def arm_totals(self) -> list[tuple[float, float]]:
        """Each arm's events and size over all the studies, if the model has the counts of them all."""
        trials = self.data.trials
        if not (trials.is_counted or trials.outcome == "prevalence") or not trials.has_arms.all():
            return []
        return list(zip(trials.events.sum(axis=0), trials.totals.sum(axis=0), strict=True))

    @property
    def moderator_tests(self) -> dict[str, float]:
        """The tail probability of no change with each moderator."""
        tests = self.tables.get("moderator_tests")
        return {} if tests is None else tests.set_index("moderator")["tail_probability"].to_dict()

    @property
    def is_asymmetric(self) -> bool:
        """Every test of the funnel finds it so, at the level of the report's intervals."""
        tests = self.tables.get("funnel_tests")
        return tests is not None and tests["p_value"].max() < 1 - self.settings.interval

    @property
    def subsets_differ(self) -> bool:
        """Subgroups and years are analysed by the contrast-based model with no moderators."""
        return self.settings.pooling == "arms" or bool(self.moderators.names)

    @property
    def labels(self) -> dict[str, str]:
        return parameter_labels(self.data, self.words) | {
            name: it.label for name, it in self.estimands.items()
        }

    def worded(self, name: str) -> str:
        """An estimate and its interval, on its own scale."""
        return self.writer(name)(self.estimate(name))

    def writer(self, name: str) -> Callable[[Any], str]:
        """Tau and every measure of the effect keep their decimals wherever they stand."""
        if name in (self.name, "tau"):
            return (self.fixed_tau if name == "tau" else self.fixed).worded
        if self.estimands[name].scale == "ratio":
            return Fixed.to_show(Measure("ratio"), self.draws[name]).worded
        if name.startswith("risk_difference"):
            return Fixed.to_show(Measure("risk_difference"), self.draws[name]).worded
        return partial(numbers.estimate, as_percent=self.estimands[name].scale == "rate")

    def side(self, name: str) -> Side:
        """Where the interval of an effect lies, against no effect."""
        return side(self.estimate(name), self.estimands[name].null)

    def estimate(self, name: str) -> pd.Series:
        return self.tables["estimates"].set_index("name").loc[name]

    def row(self, table: str) -> pd.Series:
        """The row of a table that has only one."""
        return self.tables[table].astype(object).iloc[0]

    def published(self) -> dict[str, pd.DataFrame]:
        """The tables, with the measure's name on the columns that hold it."""
        names = {"estimate": self.name, "observed": f"observed_{self.name}"}
        return {name: table.rename(columns=names) for name, table in self.tables.items()}


def parameter_labels(data: Data, words: Words) -> dict[str, str]:
    terms, scale = data.encoder.labels[1:], words.scale.fitted.additive
    if data.model_input.names["cor"]:
        arms = capital(f"{words.control} arm"), capital(f"{words.treated} arm")
        labels = [
            *(f"{arm}: {term}" for arm in arms for term in ("intercept (log odds)", *terms)),
            *(f"{arm}: SD between studies" for arm in arms),
            "Correlation between the arms",
        ]
    else:
        labels = [
            f"Intercept of the {scale}" if terms else capital(words.pooled + scale),
            *terms,
            "SD between studies (tau)",
        ]
    return dict(zip(data.model_input.priors, labels, strict=False))
