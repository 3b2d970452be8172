"""All the numbers in a network's report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.scale import Fixed
from ratepool.designs.network.data import Data
from ratepool.designs.network.reporting import tables
from ratepool.designs.network.reporting.estimands import Estimands, typical_baseline
from ratepool.designs.network.reporting.ranks import rank_tables
from ratepool.designs.network.reporting.words import Words
from ratepool.designs.network.settings import Settings
from ratepool.fitting.posterior import flat
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.summary import summarise


@dataclass(frozen=True)
class Results:
    data: Data
    settings: Settings
    words: Words
    wanted: Estimands
    estimands: dict[str, Estimand]
    draws: dict[str, Floats]
    tables: dict[str, pd.DataFrame]  # indexed by the treatments' numbers, where a row has any

    @property
    def varies(self) -> bool:
        return "tau" in self.estimands

    @property
    def relative(self) -> dict[int, str]:
        """The name of each other treatment's estimate against the reference."""
        return {at: self.wanted.relative(at).name for at in self.wanted.others}

    @property
    def against_reference(self) -> pd.DataFrame:
        table = self.tables["comparisons"].xs(self.data.reference, level=1)
        return table.assign(label=[self.data.names[at] for at in table.index])

    @property
    def order(self) -> list[int]:
        return _order(self.data, self.tables)

    @property
    def is_inconsistent(self) -> bool:
        return "consistency" in self.tables and self.row("consistency")["judgement"] == "inconsistent"

    @property
    def labels(self) -> dict[str, str]:
        """Also for the model's own parameters, which the checks name."""
        model, labels = self.data.model_input, {name: each.label for name, each in self.estimands.items()}
        effects = dict(zip(model.names["b"], (f"Effect of {name}" for name in self.data.names), strict=False))
        return labels | effects | dict.fromkeys(model.names["sd"], "Tau")

    def row(self, table: str) -> pd.Series:
        return self.tables[table].iloc[0]

    def estimate(self, name: str) -> pd.Series:
        table = self.tables["estimates"]
        return table[table["name"] == name].iloc[0]

    def write(self, name: str, row: Any) -> str:
        """Comparisons have the same decimals throughout."""
        if name == "tau":
            fixed = self.words.fixed if self.words.measure.has_unit else Fixed(Measure("difference"), 2)
            return fixed.estimate(row)
        if name.startswith(f"{self.words.measure.name}["):
            return self.words.fixed.estimate(row)
        return numbers.estimate(row, as_percent=self.estimands[name].scale == "rate")

    def worded(self, name: str) -> str:
        return self.write(name, self.estimate(name))


def compute(data: Data, tree: xr.DataTree, settings: Settings) -> Results:
    posterior, measure, interval = tree["posterior"].to_dataset(), settings.pooled, settings.interval
    moderators = Moderators.at(settings.at, data.predictors, data.encoder)
    weights = data.effects.at(moderators.rows().mean(axis=0)[1:])
    baseline = typical_baseline(data) if settings.baseline is None else settings.baseline
    wanted = Estimands(data, measure, weights, baseline)
    estimands = wanted.every()
    draws = {name: each.of(posterior) for name, each in estimands.items()}
    labels = {name: each.label for name, each in estimands.items()}
    effects, tau = posterior["b"].values @ weights.T, draws["tau"].ravel() if "tau" in draws else None

    parameters = [
        *wanted.parameters(posterior),
        *([] if tau is None else [("tau", labels["tau"], draws["tau"])]),
    ]
    found = {
        "estimates": summarise(draws, labels, interval),
        "parameters": summarise(
            {name: own for name, _, own in parameters},
            {name: label for name, label, _ in parameters},
            interval,
        ),
        "treatments": tables.treatments(data),
        "comparisons": tables.comparisons(data, np.concatenate(effects), tau, measure, interval),
    }
    relative = (draws[wanted.relative(at).name] for at in wanted.others)
    fixed = Fixed(measure, int(np.median([Fixed.to_show(measure, each).decimals for each in relative])))
    if len(data.names) > 2:
        found |= rank_tables(
            -effects if settings.event_is == "bad" else effects, found["treatments"], interval
        )
    found["league"] = tables.league(found["comparisons"], _order(data, found), data.names, fixed)
    if not settings.prior_only:
        found["arms"] = tables.arms(data, tree)
        found |= tables.consistency(data, posterior, weights, found["comparisons"], measure, interval)
    if moderators.names:
        found["moderator_tests"] = tables.moderator_tests(data, flat(posterior["b"]))
    return Results(
        data, settings, Words.of(settings, data, moderators, fixed), wanted, estimands, draws, found
    )


def _order(data: Data, found: dict[str, pd.DataFrame]) -> list[int]:
    """The treatments by SUCRA, or of two, the reference last."""
    return list(found["ranks"].index) if "ranks" in found else [1 - data.reference, data.reference]
