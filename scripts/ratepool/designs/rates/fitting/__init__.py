"""The fit: draws from the posterior, and the checks that need more than those draws."""

from dataclasses import replace

import xarray as xr

from ratepool.designs.rates.counts import Counts
from ratepool.designs.rates.fitting import sample as sampling
from ratepool.designs.rates.fitting.checks import add_checks
from ratepool.settings import StanAnalysis


def fit(counts: Counts, settings: StanAnalysis, threads: int) -> xr.DataTree:
    assert settings.seed is not None
    if settings.prior_only:
        counts = replace(counts, events=0 * counts.events, trials=0 * counts.trials)
    tree = sampling.sample(counts, settings.sampler, settings.seed, threads)
    if not settings.prior_only and tree.attrs["verdict"] != "fail":
        add_checks(tree, counts, settings, threads)
    return tree
