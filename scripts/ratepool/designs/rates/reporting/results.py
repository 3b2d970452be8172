"""Every table of a rates report, gathered for the sections that word and draw them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting import units
from ratepool.designs.rates.reporting.choices import Choices
from ratepool.designs.rates.reporting.comparison import UnitComparison, rule_for
from ratepool.designs.rates.reporting.curves import curves
from ratepool.designs.rates.reporting.estimates import Estimands, summary_table
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.misfits import Assumptions
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.new_group import new_group
from ratepool.designs.rates.reporting.poststratified import poststratified
from ratepool.designs.rates.reporting.predictions import predictions
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.designs.rates.reporting.slopes import Slope, slope_table
from ratepool.designs.rates.reporting.trends import Trends
from ratepool.designs.rates.reporting.words import Words
from ratepool.designs.rates.settings import Settings
from ratepool.reporting.numbers import capital
from ratepool.reporting.summary import histogram

MOST_IN_OVERVIEW = 300  # units; beyond this, rates are shown as distributions


@dataclass(frozen=True)
class Results:
    model: FittedModel
    settings: Settings
    choices: Choices
    words: Words
    estimands: Estimands
    tables: dict[str, pd.DataFrame]
    comparisons: list[UnitComparison]  # the main grouping first; none if the counts were ignored
    trends: Trends | None
    assumptions: Assumptions
    prior_warnings: Mapping[str, str]

    @classmethod
    def of(
        cls,
        model: FittedModel,
        settings: Settings,
        choices: Choices,
        words: Words,
        estimands: Estimands,
        tables: dict[str, pd.DataFrame],
        prior_warnings: Mapping[str, str],
    ) -> Self:
        """Adds what sets the fit against the counts, unless those were ignored."""
        comparisons, trends, assumptions = list[UnitComparison](), None, Assumptions()
        if not settings.prior_only:
            fitted = FittedValues.of(model)
            comparisons = compare_units(model, fitted, choices, words, settings)
            assumptions = Assumptions.of(model, fitted, settings.formula)
            trends = Trends.of(model, fitted, comparisons[0], choices.unit_interval) if comparisons else None
        tables = (
            tables | unit_tables(model, comparisons, estimands.slopes, choices, words) | assumptions.tables()
        )
        if model.data.strata:
            assert settings.seed is not None
            tables["poststratified"] = poststratified(
                model, model.data.strata, words, settings.interval, settings.seed
            )
        if trends:
            tables |= {"trends": trends.units, "paths": trends.paths}
        tables = {name: table for name, table in tables.items() if len(table)}
        return cls(
            model,
            settings,
            choices,
            words,
            estimands,
            tables,
            comparisons,
            trends,
            assumptions,
            prior_warnings,
        )

    @property
    def grouping(self) -> str | None:
        """The main grouping's name."""
        return None if self.choices.main is None else self.model.counts.groupings[self.choices.main].name

    @property
    def unit(self) -> str | None:
        """What one of its levels is called."""
        return None if self.grouping is None else self.words.unit(self.grouping)

    def estimate(self, name: str) -> pd.Series:
        return self.tables["estimates"].set_index("name").loc[name]

    def parameter(self, name: str) -> pd.Series:
        return self.tables["parameters"].set_index("name").loc[name]

    def is_fixed(self, name: str) -> bool:
        """Whether the formula leaves this estimate nothing to learn, as with no intercept."""
        return bool(self.estimate(name)["sd"] == 0)

    def warnings(self, *names: str) -> list[str]:
        """What the checks say of the priors' weight in these estimates."""
        return [self.prior_warnings[name] for name in names if name in self.prior_warnings]


def estimate_tables(
    model: FittedModel,
    estimands: Estimands,
    draws: Mapping[str, Floats],
    choices: Choices,
    words: Words,
    interval: float,
) -> dict[str, pd.DataFrame]:
    """The derived quantities, with the new group among them, and what is predicted from them."""
    table = summary_table(estimands.derived, draws, interval)
    mean_rate = table.set_index("name").loc["typical_rate" if choices.main is None else "averaged_rate"]
    (eta, sd), size = estimands.cases.new_group(model.posterior), choices.new_trials
    k = None if model.k is None else model.dispersion(np.resize(model.k, len(eta)), size)
    new = new_group(model.scale, eta, sd, k, size, mean_rate, interval)
    where, rows, place = estimands.where, [], ""
    if choices.main is not None:
        place = f" in a new {words.unit(model.counts.groupings[choices.main].name)}"
        rows.append({"name": "new_group_rate", "label": f"{words.rate_title}{place}{where}", **new.rate})
    label = f"{capital(words.events)} {words.among} {words.amount(size)}{place}{where}"
    rows.append({"name": "new_group_count", "label": label, **new.count})
    tables = {
        "estimates": pd.concat([table, pd.DataFrame(rows)], ignore_index=True),
        "typical_rate": _density(model, draws["typical_rate"]),
        "new_group": new.distribution,
        "curves": curves(model, choices, words, interval),
    }
    if model.data.new_rows:
        tables["predictions"] = predictions(model, model.data.new_rows, words, interval)
    return tables


def compare_units(
    model: FittedModel, fitted: FittedValues, choices: Choices, words: Words, settings: Settings
) -> list[UnitComparison]:
    """The leading grouping first. There are none if its units cannot be shown."""
    if choices.main is None or not model.privacy.can_compare(choices.main):
        return []
    order = sorted(range(len(model.counts.groupings)), key=lambda at: at != choices.main)
    cells = units.DistinctRows.of(model)
    return [
        UnitComparison.of(
            model, cells, rule_for(model, fitted, at, settings), at, words, choices.unit_interval
        )
        for at in order
        if model.privacy.can_compare(at)
    ]


def unit_tables(
    model: FittedModel,
    comparisons: list[UnitComparison],
    slopes: Iterable[Slope],
    choices: Choices,
    words: Words,
) -> dict[str, pd.DataFrame]:
    if not comparisons:
        return {}
    main, interval = comparisons[0], choices.unit_interval
    every = [_every_unit(model, one).assign(leading=one is main) for one in comparisons]
    tables = {
        "units": whole_counts(pd.concat(every, ignore_index=True)),
        "standing": pd.DataFrame([one.summary() for one in comparisons]).assign(draws=model.effects.draws),
        "funnel_limits": pd.concat([one.limits for one in comparisons], ignore_index=True),
    }
    if found := [slope_table(model, slope, words, interval) for slope in slopes]:
        tables["slopes"] = pd.concat(found, ignore_index=True)
    if len(main.units) <= MOST_IN_OVERVIEW:
        cells = units.DistinctRows.of(model)
        tables["panels"] = units.panel_table(model, cells, main.position, choices.panels, words, interval)
    else:
        tables["rate_distribution"] = units.rate_distribution(main.units)
    return tables


def _density(model: FittedModel, rates: Floats) -> pd.DataFrame:
    """None for a rate that the formula fixes. With no upper limit, a long tail is cut short."""
    if np.ptp(rates) == 0:
        return pd.DataFrame()
    if model.scale.link.bounded:
        return histogram(rates)
    low, usual, high = np.quantile(rates, [0.001, 0.975, 0.999])
    return histogram(rates, limits=(low, min(high, 2 * usual)))


def _every_unit(model: FittedModel, one: UnitComparison) -> pd.DataFrame:
    """With an empty row for each unit that is withheld, unless their names may be people's."""
    term = model.counts.groupings[one.position]
    if not one.withheld or model.privacy.may_be_people(one.position):
        return one.units
    table = one.units.reindex(range(len(term.levels)))
    return table.assign(grouping=term.name, unit=term.levels).fillna({"standing": "withheld"})
