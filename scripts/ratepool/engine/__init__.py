"""Fits any Model: one pilot, one sampler, one cross-validation and one set of predictive checks."""

import numpy as np
import xarray as xr

from ratepool.engine.chunks import affordable
from ratepool.engine.crossvalidation import cross_validate
from ratepool.engine.predictive import predictive_groups
from ratepool.engine.sampling import sample
from ratepool.fitting.posterior import with_effects, without_effects
from ratepool.model.glmm import Model
from ratepool.settings import StanAnalysis


def fit(model: Model, settings: StanAnalysis, threads: int) -> xr.DataTree:
    """Draws from the posterior, and the checks that need more than those draws."""
    assert settings.seed is not None
    if settings.prior_only:
        return sample(model.without(model.used), settings.sampler, settings.seed, threads)
    tree = sample(model, settings.sampler, settings.seed, threads)
    has_other_rows = model.used.sum() > 1  # for each to be checked against
    if tree.attrs["verdict"] != "fail" and has_other_rows:
        add_checks(tree, model, settings, threads)
    return tree


def add_checks(tree: xr.DataTree, model: Model, settings: StanAnalysis, threads: int) -> None:
    if model.baselines:
        parameters = with_effects(tree).isel(unit=slice(model.baselines.size))
    else:
        parameters = without_effects(tree)
    rng = np.random.default_rng(settings.seed)
    groups = predictive_groups(model, affordable(parameters, len(model.events)), rng)
    for name, group in (groups | cross_validate(model, tree, settings, threads)).items():
        tree[name] = group
