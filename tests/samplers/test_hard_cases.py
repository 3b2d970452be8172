"""Default fits of awkward data, and fits from a poor pilot, against posteriors found without MCMC."""

import json
from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import expit, log_expit, logit, logsumexp, softmax

from ratepool.engine import sampling
from ratepool.engine.sampling import sample
from ratepool.fitting.posterior import flat, parameters, with_effects
from ratepool.settings import Sampler

BRMS_T = stats.t(3, 0, 2.5)


def binomial(events, trials, eta):
    return events * eta + trials * log_expit(-eta)


def assert_matches(draws, values, weights, reference_size=np.inf):
    """The share of draws below three points of the true posterior is right, within 4 standard errors."""
    order = np.argsort(values)
    values, below = values[order], np.cumsum(weights[order]) - weights[order] / 2
    for share in (0.1, 0.5, 0.9):
        under = (draws <= np.interp(share, below, values)).astype(float)
        error = np.sqrt(
            share * (1 - share) * (1 / array_stats.ess(under, method="mean") + 1 / reference_size)
        )
        assert under.mean() == pytest.approx(share, abs=4 * error)


def grid_posterior(events, trials, intercepts, sds):
    """The joint posterior of the intercept and SD, for one row per group and brms's priors."""
    logs = BRMS_T.logpdf(intercepts)[:, None] + BRMS_T.logpdf(sds) + np.log(np.gradient(sds))
    for (y, n), copies in zip(
        *np.unique(np.column_stack([events, trials]), axis=0, return_counts=True), strict=True
    ):
        for column, sd in enumerate(sds):
            width = np.sqrt(1 / y + 1 / (n - y)) if 0 < y < n else np.inf
            if width < sd:  # lay the points over the narrower of the likelihood and the prior
                eta = logit(y / n) + width * np.linspace(-14, 14, 141)
                density = stats.norm.logpdf(eta, intercepts[:, None], sd) + np.log(eta[1] - eta[0])
            else:
                g = np.linspace(-7, 7, 141)
                eta, density = intercepts[:, None] + sd * g, stats.norm.logpdf(g) + np.log(g[1] - g[0])
            logs[:, column] += copies * logsumexp(density + binomial(y, n, eta), axis=1)
    weights = softmax(logs)
    assert weights[[0, -1]].sum() + weights[:, -1].sum() < 1e-3
    return weights


def midpoints(low, high, count):
    return low + (np.arange(count) + 0.5) * (high - low) / count


def assert_right(tree, events, trials, intercepts, sds):
    assert tree.attrs["verdict"] == "pass"
    joint = grid_posterior(events, trials, intercepts, sds)
    marginals = joint.sum(axis=1), joint.sum(axis=0)
    for draws, grid, weights in zip(parameters(tree).values(), (intercepts, sds), marginals, strict=True):
        assert_matches(draws, grid, weights)
    return joint


def simulate(groups, trials, intercept, sd):
    rng = np.random.default_rng(0)
    trials = np.broadcast_to(trials, groups)
    return rng.binomial(trials, expit(rng.normal(intercept, sd, groups))), trials


BILLION = np.array([123_456_789, 3, 0, 41, 0, 9]), np.array([10**9, 20, 0, 200, 7, 110])
DOMINANT = np.append(3e8, simulate(60, 2, -0.85, 0)[0]), np.append(1e9, np.full(60, 2))
CASES = {
    "no spread, large counts": (
        *simulate(20, 5000, -2, 0),
        midpoints(-2.08, -1.92, 80),
        midpoints(0, 0.1, 80),
    ),
    "a billion trials and none": (*BILLION, midpoints(-6, 2, 320), np.sinh(midpoints(0, 5.5, 70)) / 20),
    "a billion trials among sixty pairs": (
        *DOMINANT,
        midpoints(-2, 0.4, 480),
        np.sinh(midpoints(0, 5, 80)) / 20,
    ),
    "many sparse groups": (*simulate(600, 8, -1, 0.8), midpoints(-1.3, -0.7, 60), midpoints(0.5, 1.1, 60)),
    "many groups, no spread": (*simulate(600, 8, -1, 0), midpoints(-1.2, -0.8, 60), midpoints(0, 0.5, 60)),
}


@pytest.mark.parametrize("case", CASES)
def test_rates(make_counts, case):
    events, trials, intercepts, sds = CASES[case]
    tree = sample(make_counts(events, trials, [np.arange(len(events))]), Sampler(), seed=1, threads=2)
    program = "glmm_integrated" if len(events) == 600 else "glmm"
    assert json.loads(tree.attrs["attempts"])[-1]["program"] == program
    assert_right(tree, events, trials, intercepts, sds)


@pytest.mark.parametrize("groups", [40, 500])
def test_a_large_sd_with_a_few_yes_no_rows_per_group(make_counts, groups):
    events, trials = simulate(groups, 4, 0, 4)
    rows = (np.arange(4) < events[:, None]).ravel()
    tree = sample(make_counts(rows, 1, [np.arange(groups).repeat(4)]), Sampler(), seed=1, threads=2)
    reach = 6 if groups == 40 else 1.5
    intercepts, sds = midpoints(-reach, reach, 120), midpoints(1, 4 + 2 * reach, 120)
    joint = assert_right(tree, events, trials, intercepts, sds)

    # The effect of a group with no events, averaged over that grid.
    u = np.linspace(-60, 30, 450)
    given = stats.norm.logpdf(u, 0, sds[:, None]) + binomial(0, 4, intercepts[:, None, None] + u)
    effect = with_effects(tree)["r"].values[..., np.argmin(events)]
    assert_matches(effect, u, np.tensordot(joint, softmax(given, axis=2)))


def test_rare_events_with_a_huge_covariate(make_counts):
    rng = np.random.default_rng(0)
    x, trials = rng.normal(50_000, 12_000, 30), np.full(30, 400_000)
    events = rng.binomial(trials, expit(-11.5 + 3e-5 * (x - 50_000) + rng.normal(0, 0.3, 30)))
    tree = sample(make_counts(events, trials, [np.arange(30)], [x]), Sampler(), seed=1, threads=2)
    assert tree.attrs["verdict"] == "pass"

    levels, slopes, sds = midpoints(-12.3, -10.7, 32), midpoints(-4e-5, 10e-5, 56), midpoints(0, 1.2, 40)
    g, weights = np.polynomial.hermite_e.hermegauss(30)
    logs = BRMS_T.logpdf(levels)[:, None, None] + BRMS_T.logpdf(sds)
    for y, n, centred in zip(events, trials, x - x.mean(), strict=True):
        eta = (levels[:, None] + slopes * centred)[..., None, None] + sds[:, None] * g
        logs = logs + np.log(np.exp(y * (eta + 11) - n * np.exp(eta)) @ weights)  # Poisson, to 1 in 100,000
    draws = parameters(tree)
    assert_matches(draws["b_x1"], slopes, softmax(logs).sum(axis=(0, 2)))
    assert_matches(draws["sd_g0__Intercept"], sds, softmax(logs).sum(axis=(0, 1)))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("groups", [8, 50, 400])
def test_counts_at_the_limit(make_counts, family, groups):
    """Each group's rate is then known exactly, so the posterior is that of a normal sample."""
    eta = np.random.default_rng(0).normal(-2, 0.4, groups)
    events = np.round(1e15 * (expit(eta) if family == "binomial" else np.exp(eta)))
    priors = {"Intercept": "student_t(3, 0, 2.5)", "sd": "student_t(3, 0, 2.5)"}
    tree = sample(make_counts(events, 1e15, [np.arange(groups)], family=family, **priors), Sampler(), 1, 2)
    assert tree.attrs["verdict"] == "pass" and len(json.loads(tree.attrs["attempts"])) == 1
    reach = 4 / np.sqrt(groups)
    means, sds = midpoints(-2 - reach, -2 + reach, 200), midpoints(0.1, 0.4 + 1.5 * reach, 300)
    logs = groups * (stats.norm.logpdf(eta.mean(), means[:, None], sds) - eta.var() / (2 * sds**2))
    joint = softmax(logs + BRMS_T.logpdf(means)[:, None] + BRMS_T.logpdf(sds))
    assert_matches(parameters(tree)["b_Intercept"], means, joint.sum(axis=1))
    assert_matches(parameters(tree)["sd_g0__Intercept"], sds, joint.sum(axis=0))


@pytest.mark.parametrize("family", ["beta_binomial", "negbinomial"])
def test_overdispersed_counts_at_the_limit(make_counts, family):
    """Each row's rate is then known exactly, and is a draw from a beta or a gamma."""
    rates = np.random.default_rng(0).beta(3, 9, 30)
    model = make_counts(np.round(1e15 * rates), 1e15, family=family, Intercept="student_t(3, 0, 2.5)")
    tree = sample(model, Sampler(), 1, 2)
    assert tree.attrs["verdict"] == "pass"
    eta, k = midpoints(-2.2, -0.4, 200)[:, None], midpoints(0.5, 45, 600)
    if family == "beta_binomial":
        each, prior = stats.beta(k * expit(eta), k * expit(-eta)), stats.gamma(0.01, scale=100)
    else:
        each, prior = stats.gamma(k, scale=np.exp(eta) / k), stats.invgamma(0.4, scale=0.3)
    joint = softmax(each.logpdf(rates[:, None, None]).sum(axis=0) + BRMS_T.logpdf(eta) + prior.logpdf(k))
    intercept, own = parameters(tree).values()
    assert_matches(intercept, eta.ravel(), joint.sum(axis=1))
    assert_matches(own, k, joint.sum(axis=0))


def test_no_grouping_and_no_data(make_counts):
    intercepts = midpoints(-8, 4, 400)
    tree = sample(make_counts([1, 2], [10, 9]), Sampler(), seed=1, threads=2)
    exact = softmax(BRMS_T.logpdf(intercepts) + binomial(3, 19, intercepts))
    assert_matches(parameters(tree)["b_Intercept"], intercepts, exact)

    tree = sample(make_counts([0, 0], [0, 0], [[0, 1]]), Sampler(), seed=1, threads=2)
    halves = BRMS_T.ppf(midpoints(0.5, 1, 1000))
    assert_matches(parameters(tree)["sd_g0__Intercept"], halves, np.full(1000, 0.001))


@pytest.fixture(scope="module")
def from_prior():
    """Draws of the parameters, and of both arms' log odds in three studies."""
    rng, size = np.random.default_rng(0), 2_000_000
    b = 2.5 * rng.standard_t(3, (2, size))
    sd = 2.5 * np.abs(rng.standard_t(3, (2, size)))
    cor, g = rng.uniform(-1, 1, size), rng.standard_normal((3, 2, size))
    g[:, 1] = cor * g[:, 0] + np.sqrt(1 - cor**2) * g[:, 1]
    return (*b, *sd, cor), b + sd * g


def assert_meta_right(tree, events, totals, from_prior):
    """Against draws from the prior, weighted by their likelihood."""
    assert tree.attrs["verdict"] != "fail"
    prior, log_odds = from_prior
    events, totals = np.array(events)[..., None], np.array(totals)[..., None]
    logs = binomial(events, totals, log_odds[: len(events)]).sum(axis=(0, 1))
    kept = logs > logs.max() - 15
    weights = softmax(logs[kept])
    assert 1 / (weights @ weights) > 1000
    for draws, values in zip(parameters(tree).values(), prior, strict=True):
        assert_matches(draws, values[kept], weights, reference_size=1 / (weights @ weights))


TWO_STUDIES = [[4, 2], [6, 7]], [[15, 14], [20, 22]]


@pytest.mark.parametrize(
    ("events", "totals"),
    [
        TWO_STUDIES,
        ([[1, 0], [0, 2]], [[30, 25], [12, 40]]),
        ([[0, 0], [0, 1], [2, 1]], [[10, 20], [50, 45], [30, 35]]),
    ],
)
def test_two_or_three_studies(make_trials, from_prior, events, totals):
    tree = sample(make_trials(events, totals), Sampler(), seed=1, threads=2)
    assert_meta_right(tree, events, totals, from_prior)


def test_studies_that_do_not_differ(make_trials):
    totals = np.full((15, 2), 5000)
    events = np.random.default_rng(0).binomial(totals, [0.2, 0.15])
    tree = sample(make_trials(events, totals), Sampler(), seed=1, threads=2)
    assert tree.attrs["verdict"] == "pass"
    assert np.median(flat(tree["posterior/b"]), axis=0).ravel() == pytest.approx(
        logit(events.sum(0) / 75_000), abs=0.002
    )
    assert np.quantile(flat(tree["posterior/sd"]), 0.95) < 0.06


@pytest.mark.parametrize("groups", [12, 600])
def test_a_poor_pilot_leaves_the_rates_posterior_unchanged(make_counts, monkeypatch, groups):
    events, trials = simulate(groups, 8, -1, 0.8)
    group = [np.arange(groups)]
    other = sampling.fit_pilot(make_counts(np.roll(events, 1) // 2, 5, group))
    poor = replace(other, covariances=[replace(other.covariances[0], unit=np.array([0.3]))])
    monkeypatch.setattr(sampling, "fit_pilot", lambda rows: poor)
    tree = sample(make_counts(events, trials, group), Sampler(), seed=1, threads=2)
    grids = (midpoints(-4, 2, 120), midpoints(0, 5, 100)) if groups == 12 else CASES["many sparse groups"][2:]
    assert_right(tree, events, trials, *grids)


def test_a_poor_pilot_leaves_the_meta_posterior_unchanged(make_trials, from_prior, monkeypatch):
    events, totals = map(np.array, TWO_STUDIES)
    poor = sampling.fit_pilot(make_trials(events[::-1] // 2, totals // 2))
    monkeypatch.setattr(sampling, "fit_pilot", lambda rows: poor)
    tree = sample(make_trials(*TWO_STUDIES), Sampler(), seed=1, threads=2)
    assert_meta_right(tree, *TWO_STUDIES, from_prior)


def test_retries_are_bounded_recorded_and_repeatable(make_counts):
    counts = make_counts(*simulate(12, 8, -1, 0.8), [np.arange(12)])
    first, second = (sample(counts, Sampler(draws=10, retries=2), seed=1, threads=n) for n in (1, 2))
    attempts = json.loads(first.attrs["attempts"])
    assert [attempt["draws"] for attempt in attempts] == [10, 20, 40]
    assert all(attempt["trouble"] for attempt in attempts)
    assert first.attrs["verdict"] == "fail"
    assert first["posterior"].equals(second["posterior"])
