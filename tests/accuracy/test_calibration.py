"""Simulation-based calibration of the bivariate model, for one test and for studies of several."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ratepool.designs.accuracy.bivariate import bivariate_model, with_priors
from ratepool.engine import sampling
from tests.samplers import test_calibration as shared


def accuracy_case(rng, make_counts, make_trials, tests):
    """Under the default priors on the SDs and correlations. A study may lack one side, or some tests."""
    studies = rng.choice([2, 3, 8, 30] if tests == 1 else [3, 8, 16])
    study, test = np.divmod(np.arange(studies * tests), tests)
    kept = (study <= studies / 2) | (test == study % tests)
    study, test = study[kept], test[kept]
    people = shared.trials_from_sparse_to_large(rng, (len(study), 2), most=3000)
    people[-1, 1] *= rng.random() < 0.8

    def pairs(count, sd, cor):
        return sd * rng.multivariate_normal([0, 0], [[1, cor], [cor, 1]], count)

    sd, cor = np.abs(rng.standard_t(3, 2)), rng.uniform(-1, 1, min(tests, 2))
    effects, design = pairs(studies, sd, cor[0])[study], np.ones((len(study), 1))
    if tests > 1:
        within = rng.lognormal(-1, 0.7, 2)
        opposite = pairs(studies, within, cor[1])[study] * (1 - 2 * test[:, None])
        effects += opposite if tests == 2 else pairs(len(study), within, cor[1])
        sd, design = np.append(sd, within), np.column_stack([design, test == 1])
    b = rng.normal(0, 0.5, (design.shape[1], 2))
    b[0] = rng.normal(1.5, 1.5, 2) - design.mean(axis=0)[1:] @ b[1:]
    right = rng.binomial(people, expit(design @ b + effects))

    counts = pd.DataFrame(np.hstack([right, people - right]), columns=["tp", "tn", "fn", "fp"])
    counts = counts.assign(study=study.astype(str), label=counts.index.astype(str))
    model = bivariate_model(counts, design, ["Intercept", "second"][: design.shape[1]])
    model = with_priors(model, design, {"Intercept": "normal(1.5, 1.5)", "b": "normal(0, 0.5)"})
    tree = sampling.sample(model, shared.SAMPLER, int(rng.integers(2**31)), 2)
    b, sd, cor = shared.with_truth(tree, b=b.T.ravel(), sd=sd, cor=cor)
    return {
        "sensitivity": b[:, 0],
        "last coefficient": b[:, -1],
        "diagnostic odds ratio": b[:, 0] + b[:, design.shape[1]],
        "first SD": sd[:, 0],
        "last SD": sd[:, -1],
        "last correlation": cor[:, -1],
    }, tree


CASES = {"one test": 1, "two tests": 2, "three tests": 3}


@pytest.mark.parametrize("data_sets", [3, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_ranks_are_uniform(case, data_sets, monkeypatch):
    monkeypatch.setitem(shared.CASES, case, partial(accuracy_case, tests=CASES[case]))
    if data_sets < 10:  # so few show only gross errors, which need no retries
        monkeypatch.setattr(shared, "SAMPLER", shared.SAMPLER.model_copy(update={"retries": 0}))
    assert shared.calibrate(case, data_sets, None, None) > shared.FALSE_ALARM
