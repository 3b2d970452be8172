"""Simulation-based calibration: where the truth is drawn from the prior, its posterior rank is uniform.

`make calibration` runs the full version and prints its results.
"""

import json
import shutil
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, log_expit

from ratepool.designs.meta.fitting import sample as meta
from ratepool.designs.rates.fitting import sample as rates
from ratepool.fitting import toolchain
from ratepool.fitting.posterior import flat, with_effects
from ratepool.settings import Sampler

PRIORS = {"Intercept": "normal(-1.5, 1.5)", "b": "normal(0, 0.5)", "sd": "normal(0, 1)"}
SAMPLER = Sampler(chains=2, draws=800)
RANKED_DRAWS = 199
FALSE_ALARM = 0.001


def trials_from_sparse_to_large(rng, shape, most=100_000):
    return np.ceil(most ** rng.random() * rng.uniform(0.2, 1, shape)).astype(int)


def log_likelihood(events, trials, eta):
    return (events * log_expit(eta) + (trials - events) * log_expit(-eta)).reshape(len(eta), -1).sum(axis=1)


def rates_case(rng, make_counts, make_trials, many_groups=False):
    """The true values, first, stacked on their posterior draws; and the fit."""
    if many_groups:
        groups, x = [np.arange(450) // rng.choice([1, 1, 2])], rng.integers(2, size=450)
        trials = np.full(450, trials_from_sparse_to_large(rng, (), most=3000))
    else:
        row = np.arange(rng.choice([12, 48, 96]))
        crossed, nested = [row % 3, row // 3], [row // 6, row // 2]
        groups = [[row], [row % 4], crossed, nested][rng.integers(4)]
        x, trials = rng.normal(3, 1, len(row)), trials_from_sparse_to_large(rng, len(row))
    sizes = [index.max() + 1 for index in groups]
    slope, sd = rng.normal(0, 0.5), np.abs(rng.normal(size=len(groups)))
    b, r = np.array([rng.normal(-1.5, 1.5) - slope * x.mean(), slope]), rng.normal(0, sd.repeat(sizes))

    def log_odds(b, r):
        effects = sum(
            part[:, index] for part, index in zip(np.split(r, np.cumsum(sizes), 1), groups, strict=False)
        )
        return b[:, :1] + b[:, 1:] * x + effects

    events = rng.binomial(trials, expit(log_odds(b[None], r[None])[0]))
    tree = rates.sample(
        make_counts(events, trials, groups, [x], **PRIORS), SAMPLER, int(rng.integers(2**31)), 2
    )
    b, sd, r = with_truth(tree, b=b, sd=sd, r=r)
    quantities = {
        "intercept": b[:, 0],
        "slope": b[:, 1],
        "first SD": sd[:, 0],
        "last SD": sd[:, -1],
        "effect": r[:, 0],
    }
    return quantities | {"log likelihood": log_likelihood(events, trials, log_odds(b, r))}, tree


def meta_case(rng, make_counts, make_trials):
    studies = rng.choice([2, 3, 8, 30])
    x, totals = rng.normal(3, 1, studies), trials_from_sparse_to_large(rng, (studies, 2))
    slope, sd, cor = rng.normal(0, 0.5, 2), np.abs(rng.normal(size=2)), 2 * rng.beta(2, 2) - 1
    b = np.column_stack([rng.normal(-1.5, 1.5, 2) - slope * x.mean(), slope])
    r = sd * rng.multivariate_normal([0, 0], [[1, cor], [cor, 1]], studies)

    def log_odds(b, r):
        return b[:, None, :, 0] + b[:, None, :, 1] * x[:, None] + r

    events = rng.binomial(totals, expit(log_odds(b[None], r[None])[0]))
    tree = meta.sample(
        make_trials(events, totals, [x], cor="lkj(2)", **PRIORS), SAMPLER, int(rng.integers(2**31)), 2
    )
    b, sd, cor, r = with_truth(tree, b=b, sd=sd, cor=cor, r=r)
    return {
        "intercept": b[:, 0, 0],
        "difference of intercepts": b[:, 1, 0] - b[:, 0, 0],
        "slope": b[:, 1, 1],
        "control SD": sd[:, 0],
        "treated SD": sd[:, 1],
        "correlation": cor,
        "effect": r[:, 0, 1],
        "log likelihood": log_likelihood(events, totals, log_odds(b, r)),
    }, tree


def with_truth(tree, **truth):
    posterior = with_effects(tree)
    picks = np.linspace(0, posterior.sizes["chain"] * posterior.sizes["draw"] - 1, RANKED_DRAWS).astype(int)
    return [np.concatenate([[value], flat(posterior[name])[picks]]) for name, value in truth.items()]


CASES = {"rates": rates_case, "many groups": partial(rates_case, many_groups=True), "meta": meta_case}


def calibrate(case, data_sets, make_counts, make_trials):
    """The smallest p-value against uniform ranks, corrected for the number of tests."""
    rng, ranks, outcomes = np.random.default_rng(0), [], Counter()
    for _ in range(data_sets):
        quantities, tree = CASES[case](rng, make_counts, make_trials)
        ranks.append({name: (values[1:] < values[0]).sum() for name, values in quantities.items()})
        outcomes.update([tree.attrs["verdict"], json.loads(tree.attrs["attempts"])[-1]["program"]])
    ranks = pd.DataFrame(ranks)
    shares = (ranks + rng.random(ranks.shape)) / (RANKED_DRAWS + 1)
    # The second test is the keener for a posterior that is too narrow or too wide.
    results = pd.DataFrame(
        {
            "p (ranks)": stats.kstest(shares, "uniform").pvalue,
            "p (folded ranks)": stats.kstest(abs(2 * shares - 1), "uniform").pvalue,
            "90% coverage": (abs(shares - 0.5) < 0.45).mean(),
        }
    )
    print(f"\n{case}: {data_sets} data sets, {dict(outcomes)}\n{results.round(3)}")
    return results.iloc[:, :2].min(axis=None) * 2 * len(results)


@pytest.mark.parametrize("data_sets", [25, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_ranks_are_uniform(case, data_sets, make_counts, make_trials):
    assert calibrate(case, data_sets, make_counts, make_trials) > FALSE_ALARM


def test_a_dropped_jacobian_is_caught(make_counts, make_trials, tmp_path, monkeypatch):
    shutil.copytree(toolchain.STAN_DIR, tmp_path, dirs_exist_ok=True)
    program = tmp_path / "rates.stan"
    text, jacobian = program.read_text(), " - 0.5 * sum(log(precision))"
    assert jacobian in text
    program.write_text(text.replace(jacobian, ""))
    monkeypatch.setattr(rates, "compiled", lambda name: toolchain.compiled(name, tmp_path))
    assert calibrate("rates", 25, make_counts, make_trials) < FALSE_ALARM
