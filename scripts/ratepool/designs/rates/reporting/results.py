"""Every table of a rates report, gathered for the sections that word and draw them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting import combinations, units
from ratepool.designs.rates.reporting.choices import Choices
from ratepool.designs.rates.reporting.estimates import Estimands, summary_table
from ratepool.designs.rates.reporting.funnel import LIMITS, Funnel, funnel, rate_distribution
from ratepool.designs.rates.reporting.model import Model
from ratepool.designs.rates.reporting.new_group import new_group
from ratepool.designs.rates.reporting.predictions import predictions
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.designs.rates.reporting.slopes import Slope, slope_table
from ratepool.designs.rates.reporting.words import Words, capital
from ratepool.designs.rates.settings import Settings
from ratepool.reporting.summary import histogram

MOST_IN_OVERVIEW = 300  # units; beyond this, rates are shown as distributions


@dataclass(frozen=True)
class Comparison:
    """One grouping's units against a typical one."""

    grouping: str
    units: pd.DataFrame
    standing: dict[str, float]
    funnel: Funnel
    withheld: int  # units that are not shown
    has_slopes: bool

    @classmethod
    def of(cls, model: Model, cells: units.Cells, position: int, words: Words, interval: float) -> Self:
        table = units.unit_table(model, cells, position, words, interval)
        shape = funnel(
            model.scale, table, units.between_sd(model, cells, position), table.get("variance_inflation")
        )
        standing = units.standing(model, cells, position, table)
        for name in LIMITS:
            standing[f"outside_{name}"] = int(shape.points[name].isin(["above", "below"]).sum())
        standing["outside_95_by_chance"] = 0.05 * shape.points["funnel_size"].count()
        grouping = model.counts.groupings[position]
        withheld = len(grouping.levels) - len(table)
        return cls(
            grouping.name, table.join(shape.points), standing, shape, withheld, model.has_slopes(grouping)
        )


@dataclass(frozen=True)
class Results:
    model: Model
    settings: Settings
    choices: Choices
    words: Words
    estimands: Estimands
    tables: dict[str, pd.DataFrame]
    comparisons: list[Comparison]  # the main grouping first; none if the counts were ignored
    prior_warnings: Mapping[str, str]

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
    model: Model,
    estimands: Estimands,
    draws: Mapping[str, Floats],
    choices: Choices,
    words: Words,
    interval: float,
) -> dict[str, pd.DataFrame]:
    """The derived quantities, with the new group among them, and what is predicted from them."""
    table = summary_table(estimands.derived, draws, interval)
    mean_rate = table.set_index("name").loc["typical_rate" if choices.main is None else "averaged_rate"]
    point, size = model.point(choices.at), choices.new_trials
    eta, sd = point.eta(model.posterior).ravel(), point.sd(model.posterior).ravel()
    k = None if model.k is None else model.dispersion(model.k, size)
    new = new_group(model.scale, eta, sd, k, size, mean_rate, interval)
    where, rows, place = words.where(choices.at), [], ""
    if choices.main is not None:
        place = f" in a new {words.unit(model.counts.groupings[choices.main].name)}"
        rows.append({"name": "new_group_rate", "label": f"{words.rate_title}{place}{where}", **new.rate})
    label = f"{capital(words.events)} {words.among} {words.amount(size)}{place}{where}"
    rows.append({"name": "new_group_count", "label": label, **new.count})
    tables = {
        "estimates": pd.concat([table, pd.DataFrame(rows)], ignore_index=True),
        "typical_rate": _density(model, draws["typical_rate"]),
        "new_group": new.distribution,
        "curves": combinations.curves(model, choices, words, interval),
    }
    if model.data.new_rows:
        tables["predictions"] = predictions(model, model.data.new_rows, words, interval)
    return tables


def unit_tables(
    model: Model, slopes: Iterable[Slope], choices: Choices, words: Words
) -> tuple[list[Comparison], dict[str, pd.DataFrame]]:
    if choices.main is None or not model.privacy.can_compare(choices.main):
        return [], {}
    cells, interval = units.Cells.of(model), choices.unit_interval
    compared = {
        position: Comparison.of(model, cells, position, words, interval)
        for position in range(len(model.counts.groupings))
        if model.privacy.can_compare(position)
    }
    tables = {
        "units": whole_counts(
            pd.concat([_every_unit(model, at, one.units) for at, one in compared.items()], ignore_index=True)
        ),
        "standing": pd.DataFrame([{"grouping": one.grouping, **one.standing} for one in compared.values()]),
        "funnel_limits": pd.concat(
            [one.funnel.limits.assign(grouping=one.grouping) for one in compared.values()], ignore_index=True
        ),
    }
    if found := [slope_table(model, cells, slope, words, interval) for slope in slopes]:
        tables["slopes"] = pd.concat(found, ignore_index=True)
    main = compared.pop(choices.main)
    if len(main.units) <= MOST_IN_OVERVIEW:
        tables["panels"] = units.panel_table(model, cells, choices.main, choices.panels, words, interval)
    else:
        tables["rate_distribution"] = rate_distribution(main.units)
    return [main, *compared.values()], tables


def _density(model: Model, rates: Floats) -> pd.DataFrame:
    """None for a rate that the formula fixes. With no upper limit, a long tail is cut short."""
    if np.ptp(rates) == 0:
        return pd.DataFrame()
    if model.scale.link.bounded:
        return histogram(rates)
    low, usual, high = np.quantile(rates, [0.001, 0.975, 0.999])
    return histogram(rates, limits=(low, min(high, 2 * usual)))


def _every_unit(model: Model, position: int, shown: pd.DataFrame) -> pd.DataFrame:
    """With an empty row for each unit that is withheld, unless most are: their names may then be people's."""
    grouping, division = model.counts.groupings[position], model.privacy.units[position]
    hidden = division.uncounted
    if not hidden.any() or 2 * division.small.sum() >= len(hidden):
        return shown
    table = shown.set_index(np.flatnonzero(~hidden)).reindex(range(len(hidden)))
    return table.assign(grouping=grouping.name, unit=grouping.levels).fillna({"standing": "withheld"})
