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

from ratepool.designs.meta import contrasts
from ratepool.designs.meta.trials import Trials
from ratepool.engine import sampling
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
    tree = sampling.sample(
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
    tree = sampling.sample(
        make_trials(events, totals, [x], cor="lkj(2)", **PRIORS), SAMPLER, int(rng.integers(2**31)), 2
    )
    b, sd, cor, r = with_truth(tree, b=b.ravel(), sd=sd, cor=[cor], r=r.T.ravel())
    b, cor, r = b.reshape(-1, 2, 2), cor[:, 0], r.reshape(len(r), 2, -1).swapaxes(1, 2)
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


def contrasts_case(rng, make_counts, make_trials, measures):
    """Risks come from the baselines' own prior, so that many arms have no events or nothing else.

    The prior on a rate's baseline is centred on the data. Those rates come from a narrower one, which
    matters little to the effect.
    """
    measure, count = rng.choice(measures), rng.choice([2, 3, 8, 30])
    sizes, sds = (
        1 + trials_from_sparse_to_large(rng, (count, 2), most=10_000),
        rng.uniform(20, 60, (count, 2)),
    )
    unit = np.median(np.sqrt(np.average(sds**2, 1, sizes - 1))) if measure == "mean_difference" else 1
    effect, tau = unit * rng.normal(), unit * 0.5 * abs(rng.standard_t(3))
    r = rng.normal(0, tau, count)
    theta, mu, sign = effect + r[:, None], rng.normal(0, 10, (count, 1)), np.array([-0.5, 0.5])
    if measure == "mean_difference":
        means = rng.normal(sign * theta, sds / np.sqrt(sizes))
        outcome, values = "means", {"mean": means, "sd": sds, "total": sizes}
    elif measure == "hazard_ratio":
        errors = 1 / np.sqrt(sizes[:, 0])
        outcome, values = "estimates", {"estimate": rng.normal(theta[:, 0], errors), "se": errors}
    elif measure == "rate_ratio":
        events = rng.poisson(sizes * np.exp(np.minimum(mu / 7 - 2 + sign * theta, 15)))
        outcome, values = "rates", {"events": 1.0 * events, "time": 1.0 * sizes}
    else:
        ratio = np.exp(theta)
        control = 2 / (1 + ratio + np.sqrt((ratio - 1) ** 2 + 4 * ratio * np.exp(-2 * mu)))
        risks = expit(mu + sign * theta) if measure == "odds_ratio" else control * ratio ** (sign + 0.5)
        outcome, values = (
            "counts",
            {"events": 1.0 * rng.binomial(sizes, risks.clip(0, 1)), "total": 1.0 * sizes},
        )
    trials, design = Trials.of(list(map(str, range(count))), outcome, measure, values), np.ones((count, 1))
    given = {"effect": "normal(0, 1)", "tau": "student_t(3, 0, 0.5)"}
    priors = contrasts.choose(trials, design, ["Intercept"], given)
    model = contrasts.contrast_model(trials, design, ["Intercept"], priors, is_common=False)
    tree = sampling.sample(model, SAMPLER, int(rng.integers(2**31)), 2)
    b, sd, r = with_truth(tree, b=[effect], sd=[tau], r=r)
    return {
        "effect": b[:, 0],
        "tau": sd[:, 0],
        "deviation": r[:, 0],
        "study's effect": b[:, 0] + r[:, -1],
    }, tree


def family_case(rng, make_counts, make_trials, family, effects=(1, 1, 2)):
    """One grouping, perhaps with slopes. Correlations come from a Wishart, whose own follow lkj(2)."""
    width, levels, each = rng.choice(effects), rng.choice([4, 15, 40]), rng.choice([3, 6])
    if family == "poisson" and rng.random() < 0.25:
        width, levels, each = 1, 300, 1
    group, (x, w) = np.arange(levels).repeat(each), rng.normal(0.5, 0.7, (2, levels * each))
    columns = dict(list({"Intercept": 1 + 0 * x, "x": x, "w": w}.items())[:width])
    size, scales_shape = trials_from_sparse_to_large(rng, len(x), most=1000), rng.random() < 0.5
    slope, sd, k = rng.normal(0, 0.5), np.abs(rng.normal(size=width)), rng.gamma(3, 4)
    b = np.array([rng.normal(-1.5, 1.5) - slope * x.mean(), slope])
    root = rng.normal(size=(width, width + 3))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    r = (sd[:, None] * root @ rng.normal(size=(width + 3, levels))).ravel()

    def counts(b, r, k):
        effects = r.reshape(len(r), width, levels)[..., group] * list(columns.values())
        eta = b[:, :1] + b[:, 1:] * x + effects.sum(axis=1)
        if family == "negbinomial":
            k = k * size if scales_shape else k
            return stats.nbinom(k, k / (k + size * np.exp(eta)))
        if family == "beta_binomial":
            return stats.betabinom(size, k * expit(eta), k * expit(-eta))
        return stats.poisson(size * np.exp(eta)) if family == "poisson" else stats.binom(size, expit(eta))

    events = np.ravel(counts(b[None], r[None], k).rvs(random_state=rng))
    own = {"negbinomial": "shape", "beta_binomial": "phi"}.get(family)
    priors = PRIORS | {"cor": "lkj(2)"} | ({own: "gamma(3, 0.25)"} if own else {})
    options = {"scales_shape": scales_shape and family == "negbinomial"}
    model = make_counts(events, size, [(group, columns, [0] * width)], [x], 0, family, options, **priors)
    tree = sampling.sample(model, SAMPLER, int(rng.integers(2**31)), 2)
    b, sd, r = with_truth(tree, b=b, sd=sd, r=r)
    found = {
        "intercept": b[:, 0],
        "slope": b[:, 1],
        "first SD": sd[:, 0],
        "last SD": sd[:, -1],
        "effect": r[:, -1],
    }
    if own:
        (found[own],) = with_truth(tree, **{own: k})
    if width > 1:
        found["last correlation"] = with_truth(tree, cor=(root @ root.T)[np.tril_indices(width, -1)])[0][
            :, -1
        ]
    likelihood = counts(b, r, found[own][:, None] if own else None).logpmf(events).sum(axis=1)
    return found | {"log likelihood": likelihood}, tree


def with_truth(tree, **truth):
    posterior = with_effects(tree)
    picks = np.linspace(0, posterior.sizes["chain"] * posterior.sizes["draw"] - 1, RANKED_DRAWS).astype(int)
    return [np.concatenate([[value], flat(posterior[name])[picks]]) for name, value in truth.items()]


CASES = {
    "rates": rates_case,
    "many groups": partial(rates_case, many_groups=True),
    "arms": meta_case,
    **{name: partial(contrasts_case, measures=[name]) for name in ("odds_ratio", "risk_ratio", "rate_ratio")},
    "means and estimates": partial(contrasts_case, measures=["mean_difference", "hazard_ratio"]),
    **{family: partial(family_case, family=family) for family in ("poisson", "negbinomial", "beta_binomial")},
    "slopes": partial(family_case, family="binomial", effects=(2, 3)),
}


def calibrate(case, data_sets, make_counts, make_trials, cases=CASES):
    """The smallest p-value against uniform ranks, corrected for the number of tests."""
    rng, ranks, outcomes = np.random.default_rng(0), [], Counter()
    for _ in range(data_sets):
        quantities, tree = cases[case](rng, make_counts, make_trials)
        ranks.append({name: (values[1:] < values[0]).sum() for name, values in quantities.items()})
        outcomes.update([tree.attrs["verdict"], json.loads(tree.attrs["attempts"])[-1]["program"]])
    ranks = pd.DataFrame(ranks)
    shares = (ranks + rng.random(ranks.shape)) / (RANKED_DRAWS + 1)
    # The second test is the keener for a posterior that is too narrow or too wide.
    results = pd.DataFrame(
        {
            "p (ranks)": stats.kstest(shares, "uniform", nan_policy="omit").pvalue,
            "p (folded ranks)": stats.kstest(abs(2 * shares - 1), "uniform", nan_policy="omit").pvalue,
            "90% coverage": (abs(shares - 0.5) < 0.45).sum() / shares.count(),
        }
    )
    print(f"\n{case}: {data_sets} data sets, {dict(outcomes)}\n{results.round(3)}")
    return results.iloc[:, :2].min(axis=None) * 2 * len(results)


@pytest.mark.parametrize("data_sets", [10, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_ranks_are_uniform(case, data_sets, make_counts, make_trials):
    assert calibrate(case, data_sets, make_counts, make_trials) > FALSE_ALARM


@pytest.mark.slow
def test_a_dropped_jacobian_is_caught(make_counts, make_trials, tmp_path, monkeypatch):
    shutil.copytree(toolchain.STAN_DIR, tmp_path, dirs_exist_ok=True)
    program = tmp_path / "include" / "effects_coordinates.stan"
    text, jacobian = program.read_text(), "jacobian += sum(log(col(F, at(i, i))));"
    assert jacobian in text
    program.write_text(text.replace(jacobian, ""))
    monkeypatch.setattr(sampling, "compiled", lambda name: toolchain.compiled(name, tmp_path))
    assert calibrate("rates", 25, make_counts, make_trials) < FALSE_ALARM
