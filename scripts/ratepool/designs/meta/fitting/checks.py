"""The two-arm model as the checks see it. The units are the studies, and the cells their arms."""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.special import expit

from ratepool.arrays import Floats
from ratepool.designs.meta.fitting.checks_integral import log_marginal, tails
from ratepool.designs.meta.fitting.sample import sample
from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.fitting.checkable import Statistic
from ratepool.fitting.checking import check
from ratepool.fitting.predictive import log_odds, log_odds_variance, spread
from ratepool.formula import identify
from ratepool.settings import Sampler, StanAnalysis


def add_checks(tree: xr.DataTree, trials: Trials, settings: StanAnalysis, threads: int) -> None:
    check(tree, CheckableMeta(trials), settings, threads)


class CheckableMeta:
    def __init__(self, trials: Trials) -> None:
        self.data = trials
        coords = {"study": trials.studies, "arm": list(ARMS)}
        self.events, self.trials = xr.DataArray(trials.events, coords), xr.DataArray(trials.totals, coords)
        self.units = xr.DataArray(
            trials.studies, {"study": trials.studies}, attrs={"grouping": "study", "others": ""}
        )
        self.unit_trials, self.distinct_cells = trials.totals.sum(axis=1), trials.totals.size

    def posterior(self, tree: xr.DataTree) -> xr.Dataset:
        return tree["posterior"].to_dataset()[["b", "sd", "cor"]]

    def fixed(self, draws: dict[str, Floats]) -> Floats:
        return self._by_arm(draws).reshape(len(draws["b"]), -1)

    def _by_arm(self, draws: dict[str, Floats]) -> Floats:
        return self.data.design @ draws["b"].transpose(0, 2, 1)

    def new_effects(self, draws: dict[str, Floats], rng: np.random.Generator) -> Floats:
        cor = draws["cor"][:, None]
        shared, own = rng.standard_normal((2, len(cor), len(self.units)))
        standard = np.stack([shared, cor * shared + np.sqrt(1 - cor**2) * own], axis=-1)
        return (standard * draws["sd"][:, None]).reshape(len(cor), -1)

    def statistics(self, typical: dict[str, Floats]) -> list[Statistic]:
        totals = self.data.totals
        expected = totals * expit(self._by_arm(typical)[0])
        centre, variances = log_odds(expected, totals), log_odds_variance(expected, totals)
        (control, treated), cor = typical["sd"][0], typical["cor"][0]
        tau_squared = control**2 + treated**2 - 2 * cor * control * treated

        def arms(events: Floats) -> Floats:
            return events.reshape(len(events), *totals.shape)

        def residuals(events: Floats) -> Floats:
            return log_odds(arms(events), totals) - centre

        return [
            Statistic(
                "spread_effect",
                "Spread of the log odds ratio between studies",
                lambda events: spread(
                    np.diff(residuals(events))[..., 0], variances.sum(axis=1) + tau_squared
                ),
            ),
            Statistic(
                "spread_control",
                "Spread of the control arms' log odds",
                lambda events: spread(residuals(events)[..., 0], variances[:, 0] + control**2),
            ),
            Statistic(
                "zeros",
                "Number of arms with no events",
                lambda events: ((arms(events) == 0) & (totals > 0)).sum((1, 2)),
            ),
        ]

    def log_marginal(self, draws: dict[str, Floats]) -> Floats:
        return log_marginal(
            self.data.events, self.data.totals, self._by_arm(draws), draws["sd"], draws["cor"]
        )

    def tails(self, draws: dict[str, Floats]) -> Floats:
        """For the treated arm given the control arm: what is unusual is the effect, not the baseline risk."""
        return tails(self.data.events, self.data.totals, self._by_arm(draws), draws["sd"], draws["cor"])

    def identified_without(self, unit: int) -> bool:
        rest = self._without(unit)
        for arm, events, totals in zip(ARMS, rest.events.T, rest.totals.T, strict=True):
            flat = [rest.priors[f"b_{arm}_{name}"].family == "flat" for name in rest.coefficients]
            if any(flat) and identify.flaws(rest.design, rest.coefficients, events, totals, flat):
                return False
        return True

    def refit(self, unit: int, sampler: Sampler, seed: int, threads: int) -> xr.DataTree:
        return sample(self._without(unit), sampler, seed, threads)

    def _without(self, unit: int) -> Trials:
        kept = np.arange(len(self.units))[:, None] != unit
        return replace(self.data, events=self.data.events * kept, totals=self.data.totals * kept)
