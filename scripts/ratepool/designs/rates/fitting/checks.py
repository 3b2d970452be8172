"""The rates model as the checks see it.

The units are the levels of the grouping that has most, or the rows where there is no grouping.
Other groupings keep their sampled effects when a unit is left out.
"""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.special import betainc, expit

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.counts import Counts
from ratepool.designs.rates.fitting.checks_statistics import statistics
from ratepool.designs.rates.fitting.quadrature import log_marginal
from ratepool.designs.rates.fitting.rows import patterns
from ratepool.designs.rates.fitting.sample import sample
from ratepool.fitting.checkable import Statistic
from ratepool.fitting.checking import check
from ratepool.fitting.groups import group_sums, log_kernel, log_orderings
from ratepool.fitting.posterior import with_effects
from ratepool.fitting.tails import tails
from ratepool.formula import identify
from ratepool.settings import Sampler, StanAnalysis


def add_checks(tree: xr.DataTree, counts: Counts, settings: StanAnalysis, threads: int) -> None:
    check(tree, CheckableRates(counts), settings, threads)


class CheckableRates:
    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        rows = np.arange(len(counts.events))
        groupings = counts.groupings
        self.finest = max(range(len(groupings)), key=lambda at: len(groupings[at].levels), default=None)
        coords: dict = {"row": rows + 1}
        if self.finest is None:
            self.unit = rows
            self.units = xr.DataArray(rows + 1, coords, attrs={"grouping": "", "others": ""})
        else:
            grouping = groupings[self.finest]
            others = ", ".join(other.name for other in groupings if other is not grouping)
            self.unit = grouping.index
            self.units = xr.DataArray(
                grouping.levels,
                {"group": grouping.levels},
                attrs={"grouping": grouping.name, "others": others},
            )
            if np.array_equal(self.unit, rows):  # then ArviZ can pair each count with its likelihood
                coords = {"group": grouping.levels}
        self.events, self.trials = xr.DataArray(counts.events, coords), xr.DataArray(counts.trials, coords)
        self.unit_trials = group_sums(counts.trials, self.unit)

        # Merging a unit's rows that differ only in their counts changes its likelihood by a constant.
        pattern = patterns(self.unit, *(each.index for each in groupings), *counts.design.T, counts.offset)
        self.first = np.unique(pattern, return_index=True)[1]
        events, trials = group_sums(counts.events, pattern), group_sums(counts.trials, pattern)
        self.merged, self.distinct_cells = (events, trials, self.unit[self.first]), len(events)
        self.lost_by_merging = group_sums(log_orderings(counts.events, counts.trials), self.unit)
        self.lost_by_merging -= group_sums(log_orderings(events, trials), self.unit[self.first])

    def posterior(self, tree: xr.DataTree) -> xr.Dataset:
        if len(self.counts.groupings) > 1:
            return with_effects(tree)
        return tree["posterior"].to_dataset().drop_dims("unit", errors="ignore")

    def fixed(self, draws: dict[str, Floats], rows: Integers | slice = slice(None)) -> Floats:
        return draws["b"] @ self.counts.design[rows].T + self.counts.offset[rows]

    def new_effects(self, draws: dict[str, Floats], rng: np.random.Generator) -> Floats:
        effects = np.zeros((len(draws["b"]), len(self.unit)))
        for at, grouping in enumerate(self.counts.groupings):
            effects += rng.normal(0, draws["sd"][:, [at]], (len(effects), len(grouping.levels)))[
                :, grouping.index
            ]
        return effects

    def statistics(self, typical: dict[str, Floats]) -> list[Statistic]:
        sds = typical["sd"][0] if self.counts.groupings else np.zeros(0)
        return statistics(self.counts, self.finest, self.fixed(typical)[0], sds)

    def log_marginal(self, draws: dict[str, Floats]) -> Floats:
        (events, trials, unit), given = self.merged, self._given_other_groupings(draws)
        if self.finest is None:
            return log_orderings(events, trials) + log_kernel(events, trials, given)
        return log_marginal(events, trials, unit, given, draws["sd"][:, self.finest]) + self.lost_by_merging

    def tails(self, draws: dict[str, Floats]) -> Floats:
        (events, trials, unit), given = self.merged, self._given_other_groupings(draws)
        if self.finest is None:
            sides = (trials - events, expit(-given)), (events, expit(given))
            return np.stack([np.where(y > 0, betainc(y, trials - y + 1, rate), 1) for y, rate in sides])
        return tails(events, trials, unit, given, draws["sd"][:, [self.finest]])

    def _given_other_groupings(self, draws: dict[str, Floats]) -> Floats:
        """The merged rows' log odds, with every effect but their unit's own."""
        total, start = self.fixed(draws, self.first), 0
        for at, grouping in enumerate(self.counts.groupings):
            if at != self.finest:
                total += draws["r"][:, start + grouping.index[self.first]]
            start += len(grouping.levels)
        return total

    def identified_without(self, unit: int) -> bool:
        rest = self._without(unit)
        flat = [rest.priors[f"b_{name}"].family == "flat" for name in rest.coefficients]
        return not any(flat) or not identify.flaws(
            rest.design, rest.coefficients, rest.events, rest.trials, flat, has_intercept=rest.has_intercept
        )

    def refit(self, unit: int, sampler: Sampler, seed: int, threads: int) -> xr.DataTree:
        return sample(self._without(unit), sampler, seed, threads)

    def _without(self, unit: int) -> Counts:
        kept = self.unit != unit
        return replace(self.counts, events=self.counts.events * kept, trials=self.counts.trials * kept)
