"""The fit: draws from the posterior, and the checks that need more than those draws."""

from dataclasses import replace

import xarray as xr

from ratepool.designs.meta.fitting import sample as sampling
from ratepool.designs.meta.fitting.checks import add_checks
from ratepool.designs.meta.trials import Trials
from ratepool.settings import StanAnalysis


def fit(trials: Trials, settings: StanAnalysis, threads: int) -> xr.DataTree:
    assert settings.seed is not None
    if settings.prior_only:
        trials = replace(trials, events=0 * trials.events, totals=0 * trials.totals)
    tree = sampling.sample(trials, settings.sampler, settings.seed, threads)
    if not settings.prior_only and tree.attrs["verdict"] != "fail":
        add_checks(tree, trials, settings, threads)
    return tree
