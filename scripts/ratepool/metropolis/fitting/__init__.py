"""Run the lesson's chains."""

import json
import time
from itertools import chain
from random import Random

import numpy as np
import xarray as xr

from ratepool.metropolis.fitting import regression
from ratepool.metropolis.fitting.lesson import Lesson, LessonRun
from ratepool.metropolis.fitting.sampler import metropolis
from ratepool.metropolis.fitting.tuning import sweep_runs, tuned_run
from ratepool.metropolis.settings import PARAMETERS, Settings

DENSITIES = ("log_prior", "log_likelihood", "log_posterior")


def fit(model_input: Lesson, settings: Settings, threads: int) -> xr.DataTree:
    """`posterior` is the tuned run. Every step of each run is under `runs`, with the tuned one last."""
    began = time.perf_counter()
    line = regression.least_squares(model_input.x.tolist(), model_input.y.tolist())
    tuned = tuned_run(line, model_input.priors)
    families = {"runs": [*model_input.runs, tuned], "sweep": sweep_runs(line, tuned)}
    groups = {
        f"{family}/{position}": sample(run, line, settings.seed or 0)
        for family, runs in families.items()
        for position, run in enumerate(runs)
    }
    kept = groups[f"runs/{len(model_input.runs)}"].isel(draw=slice(tuned.burn_in, None))
    kept = kept.assign_coords({dimension: np.arange(size) for dimension, size in kept.sizes.items()})
    groups["posterior"] = kept[list(PARAMETERS)]
    groups["sample_stats"] = kept[list(DENSITIES)].rename(log_posterior="lp")
    groups["observed_data"] = xr.Dataset({"y": ("point", model_input.y)})
    groups["constant_data"] = xr.Dataset({"x": ("point", model_input.x)})
    tree = xr.DataTree.from_dict(groups)
    tree.attrs = {"fit_seconds": time.perf_counter() - began, "attempts": json.dumps([])}
    return tree


def sample(run: LessonRun, line: regression.LeastSquares, seed: int) -> xr.Dataset:
    """A run's chains, burn-in included. Its random numbers follow its name, so no other run alters them."""
    rng = Random(f"{seed} {run.name}")
    prior = regression.log_prior(run.priors)
    likelihood = regression.no_data if run.prior_only else regression.log_likelihood(line)
    propose = regression.random_walk(run.step_size, rng, run.pivot)
    traces = [metropolis(prior, likelihood, propose, start, run.steps, rng) for start in run.starts]
    values = np.fromiter(chain.from_iterable(chain(*traces)), float).reshape(len(traces), run.steps, -1)
    return xr.Dataset(
        {
            name: (("chain", "draw"), values[..., column])
            for column, name in enumerate(DENSITIES + PARAMETERS)
        },
        attrs={"run": run.name, "burn_in": run.burn_in},
    )
