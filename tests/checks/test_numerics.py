"""The checks' arithmetic against ArviZ, and against sums over fine grids."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import expit, logit, logsumexp

from ratepool.engine.units import Units
from ratepool.fitting.importance import effective_k, smoothed_weights
from ratepool.reporting.checks.tracked import reweighted


@pytest.mark.parametrize("draws", [100, 4000])
def test_smoothing_is_arvizs(draws):
    log_ratios = np.random.default_rng(0).normal(size=(draws, 4)) ** 2 * [0.01, 0.2, 0.4, 1]
    log_weights, k = smoothed_weights(log_ratios)
    expected, expected_k = array_stats.psislw(-log_ratios.T)
    np.testing.assert_allclose(k, expected_k, atol=1e-9)
    np.testing.assert_allclose(log_weights, expected.T, atol=1e-9)


def test_equal_weights_are_reliable_and_a_single_heavy_draw_is_not():
    log_ratios = np.zeros((400, 2))
    log_ratios[:, 1] = -5000.0 * np.arange(400)
    log_weights, k = smoothed_weights(log_ratios)
    np.testing.assert_allclose(np.exp(log_weights).sum(axis=0), 1)
    assert effective_k(log_weights, k).tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize(
    ("events", "trials", "fixed", "sd"),
    [
        (1, 100, -11, 0.1),
        (0, 1000, -4, 0.5),
        (0, 50, -1, 2),
        (3, 5, -4, 4),
        (5, 5, -4, 1),
        (10, 100, -2.2, 0.3),
        (30, 100, -3, 0.4),
        (8, 1000, -7, 0),
        (2e8, 1e9, -3, 0.35),
    ],
)
def test_tail_probabilities_are_within_a_tenth(make, events, trials, fixed, sd):
    z, step = np.linspace(-9, 9, 40_001, retstep=True)
    rate, weights = expit(fixed + sd * z), stats.norm.pdf(z) * step
    expected = (
        weights @ stats.binom.cdf(events, trials, rate),
        weights @ stats.binom.sf(events - 1, trials, rate),
    )
    found = Units(make.counts([events], trials, groups={"g": [0]})).tails(one_draw(b=[fixed], sd=[sd]))
    np.testing.assert_allclose(found.ravel(), expected, rtol=0.1)


def test_tail_of_a_total_over_unlike_rows(make):
    events, trials, fixed = np.array([9, 30, 0]), np.array([20, 40, 300]), np.array([-1.0, 0.5, -6])
    z, step = np.linspace(-7, 7, 281, retstep=True)
    total = np.zeros(trials.sum() + 1)
    for point in z:
        rows = [
            stats.binom.pmf(np.arange(n + 1), n, expit(f + 0.2 * point))
            for n, f in zip(trials, fixed, strict=True)
        ]
        total += stats.norm.pdf(point) * step * np.convolve(np.convolve(*rows[:2]), rows[2])
    model = make.counts(events, trials, groups={"g": [0, 0, 0]}, offset=fixed)
    found = Units(model).tails(one_draw(b=[0], sd=[0.2]))
    np.testing.assert_allclose(found.ravel(), [total[:40].sum(), total[39:].sum()], rtol=0.02)


def one_draw(**variables):
    return {name: np.array([value], float) for name, value in variables.items()}


@pytest.fixture
def one_study(make):
    def units_and_draw(events, totals, fixed, sd, cor):
        return Units(make.trials([events], np.array([totals]))), one_draw(b=fixed, sd=sd, cor=[cor])

    return units_and_draw


def on_grid(fixed, sd, cor):
    """Both arms' risks, and the log of each point's prior mass."""
    z, step = np.linspace(-7, 7, 561, retstep=True)
    first, second = z[:, None], cor * z[:, None] + np.sqrt(1 - cor**2) * z
    mass = stats.norm.logpdf(first) + stats.norm.logpdf(z) + 2 * np.log(step)
    return expit(fixed[0] + sd[0] * first), expit(fixed[1] + sd[1] * second), mass


@pytest.mark.parametrize(
    ("events", "totals", "fixed", "sd", "cor", "error"),
    [
        ((200, 150), (2000, 2000), (-2, -3), (0.5, 0.5), 0.9, 1e-6),
        ((3, 1), (36, 36), (-2, -3), (1e-6, 1), 0.5, 1e-4),
        ((0, 0), (300, 300), (-5, -5), (1, 1), 1.0, 1e-3),
        ((0, 0), (12, 18), (-5, -5), (2, 2), 0.3, 1e-3),
        ((0, 1), (54, 54), (-5, -4), (5, 3), -0.8, 1e-2),
    ],
)
def test_study_likelihood(one_study, events, totals, fixed, sd, cor, error):
    control, treated, mass = on_grid(fixed, sd, cor)
    joint = (
        mass
        + stats.binom.logpmf(events[0], totals[0], control)
        + stats.binom.logpmf(events[1], totals[1], treated)
    )
    assert Units.log_marginal(*one_study(events, totals, fixed, sd, cor)).item() == pytest.approx(
        logsumexp(joint), abs=error
    )


def test_study_likelihood_with_a_billion_per_arm(one_study):
    rates, size = np.array([0.3, 0.02]), 1e9
    density = stats.multivariate_normal([-2, -3], [[0.25, 0.18], [0.18, 0.36]]).logpdf(logit(rates))
    found = Units.log_marginal(*one_study(rates * size, (size, size), (-2, -3), (0.5, 0.6), 0.6))
    assert found.item() == pytest.approx(density - np.log(size * rates * (1 - rates)).sum(), abs=1e-4)


@pytest.mark.parametrize("events", [(10, 40), (3, 14), (20, 3), (0, 6), (12, 0), (14, 11)])
def test_treated_tail_given_the_control_arm(one_study, events):
    totals, fixed, sd, cor = (200, 200), (-2.5, -2.8), (0.8, 0.8), 0.95
    control, treated, mass = on_grid(fixed, sd, cor)
    given = np.exp(mass) * stats.binom.pmf(events[0], 200, control)
    sides = stats.binom.cdf(events[1], 200, treated), stats.binom.sf(events[1] - 1, 200, treated)
    found = Units.tails(*one_study(events, totals, fixed, sd, cor))
    np.testing.assert_allclose(found.ravel(), [np.average(side, weights=given) for side in sides], rtol=0.1)


def test_treated_tail_with_a_billion_per_arm(one_study):
    rates, size = np.array([0.3, 0.02]), 1e9
    given = stats.norm(-3 + 0.6 * 0.6 / 0.5 * (logit(0.3) + 2), 0.6 * 0.8)
    found = Units.tails(*one_study(rates * size, (size, size), (-2, -3), (0.5, 0.6), 0.6))
    np.testing.assert_allclose(found.ravel(), [given.cdf(logit(0.02)), given.sf(logit(0.02))], rtol=0.01)


def distribution(family, size, eta, k):
    if family == "poisson":
        return stats.poisson(size * np.exp(eta))
    if family == "negbinomial":
        return stats.nbinom(k, k / (k + size * np.exp(eta)))
    return stats.betabinom(size, k * expit(eta), k * expit(-eta))


@pytest.mark.parametrize(("family", "k"), [("poisson", 1), ("negbinomial", 2), ("beta_binomial", 15)])
@pytest.mark.parametrize(("events", "fixed", "sd"), [(0, -2, 0.5), (3, -3, 0), (40, -3, 0.3), (12, -1.5, 1)])
def test_each_familys_likelihood_and_tails(make, family, k, events, fixed, sd):
    z, step = np.linspace(-8, 8, 401, retstep=True)
    counts, weights = np.arange(101 if family == "beta_binomial" else events + 1), stats.norm.pdf(z) * step
    chances = distribution(family, 100, fixed + sd * z, k).pmf(counts[:, None]) @ weights
    units = Units(make.counts([events], 100, groups={"g": [0]}, family=family))
    draw = one_draw(b=[fixed], sd=[sd], shape=k, phi=k)
    assert units.log_marginal(draw).item() == pytest.approx(np.log(chances[events]), abs=1e-4)
    expected = chances[: events + 1].sum(), 1 - chances[:events].sum()
    error = 0.25 if family == "beta_binomial" else 0.1  # as docs/checks.md states
    np.testing.assert_allclose(units.tails(draw).ravel(), expected, rtol=error)


def test_reweighting_a_subset_of_draws():
    draws = np.random.default_rng(0).normal(size=(4, 10_000))
    subset = draws[:, ::10]
    weights = np.column_stack(
        [np.ones(subset.size), np.exp(0.3 * subset.ravel())]
    )  # the second shifts by 0.3
    table = reweighted(draws, subset, weights, 0.9)[["lower", "median", "upper"]]
    np.testing.assert_allclose(table.iloc[0], np.quantile(draws, [0.05, 0.5, 0.95]))
    np.testing.assert_allclose(table.iloc[1], stats.norm.ppf([0.05, 0.5, 0.95], 0.3), atol=0.05)
