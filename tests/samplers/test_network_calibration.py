"""Simulation-based calibration of networks, simulated arm by arm as docs/networks.md states the model."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ratepool.designs.network.model import choose, effects_of, network_model
from ratepool.designs.network.network import Network
from ratepool.engine import sampling
from ratepool.engine.pilot import effects_design
from tests.samplers.test_calibration import (
    FALSE_ALARM,
    SAMPLER,
    calibrate,
    trials_from_sparse_to_large,
    with_truth,
)

PRIORS = {"effect": "normal(0, 1)", "b": "normal(0, 0.5)", "tau": "student_t(3, 0, 0.5)"}


def network_case(rng, make_counts, make_trials, outcome):
    """Risks come from the baselines' own prior. Rates, whose prior follows the data, from a narrower."""
    count, studies = rng.choice([3, 5, 8]), rng.choice([3, 10, 45])
    arms = [np.sort(rng.choice(count, min(count, rng.choice([2, 2, 3, 5])), False)) for _ in range(studies)]
    study, treatment = np.repeat(np.arange(studies), list(map(len, arms))), np.concatenate(arms)
    sizes, sds = (
        1.0 + trials_from_sparse_to_large(rng, len(study), most=10_000),
        rng.uniform(20, 60, len(study)),
    )
    pooled = np.bincount(study, (sizes - 1) * sds**2) / np.bincount(study, sizes - 1)
    unit = np.median(np.sqrt(pooled)) if outcome == "means" else 1
    x = rng.normal(3, 1, (studies, 1))
    d, slope = unit * rng.normal(0, [[1], [0.5]], (2, count)) / 2**0.5
    tau, mu = unit * 0.5 * abs(rng.standard_t(3)), rng.normal(0, 10, studies)
    own = pd.Series(
        d[treatment] + slope[treatment] * (x - x.mean())[study, 0] + rng.normal(0, tau / 2**0.5, len(study))
    )
    within = (own - own.groupby(study).transform("mean")).to_numpy()
    if outcome == "means":
        values = {"mean": rng.normal(mu[study] + within, sds / np.sqrt(sizes)), "sd": sds, "total": sizes}
    elif outcome == "rates":
        events = rng.poisson(sizes * np.exp(np.minimum(mu[study] / 7 - 2 + within, 15)))
        values = {"events": 1.0 * events, "time": sizes}
    else:
        values = {"events": 1.0 * rng.binomial(sizes.astype(int), expit(mu[study] + within)), "total": sizes}
    network = Network(
        outcome, list(map(str, range(studies))), list("abcdefgh")[:count], study, treatment, values
    )
    model = network_model(
        network, effects_of(network, ["x"], x, []), x, choose(network, ["x"], x, PRIORS), False
    )
    tree = sampling.sample(model, SAMPLER, int(rng.integers(2**31)), 2)
    b, sd, r = with_truth(tree, b=np.append(d, slope), sd=[tau], r=np.zeros(len(study)))
    eta = b @ model.design.T + (effects_design(model) @ r.T).T
    eta[0] = mu[study] + within
    first, second = arms[0][:2]
    found = {
        "a direct comparison": b[:, second] - b[:, first],
        "any comparison": b[:, count - 1] - b[:, 0],
        "slope": b[:, count + second] - b[:, count + first],
        "tau": sd[:, 0],
        "study's effect": eta[:, -1] - eta[:, -2],
    }
    if outcome == "counts":
        found["log likelihood"] = model.family.log_kernel(model.events, model.trials, eta, 1).sum(axis=1)
    return found, tree


CASES = {
    f"network of {outcome}": partial(network_case, outcome=outcome)
    for outcome in ("counts", "rates", "means")
}


@pytest.mark.parametrize("data_sets", [4, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_ranks_are_uniform(case, data_sets, make_counts, make_trials):
    assert calibrate(case, data_sets, make_counts, make_trials, CASES) > FALSE_ALARM
