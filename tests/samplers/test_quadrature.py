from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import integrate, stats
from scipy.special import expit, softmax

from ratepool.engine import conditional
from ratepool.engine.conditional import draw_effects
from ratepool.engine.integrated import QuadratureRule, integral
from ratepool.engine.pilot import fit_pilot
from ratepool.engine.sampling import sample, sampler_rows
from ratepool.engine.units import Units
from ratepool.fitting.toolchain import compiled
from ratepool.settings import Sampler

G = np.linspace(-9, 9, 6001)
COARSE = G[::30]  # is ample for a few trials, whose likelihood is smooth


def on_a_grid(events, trials, fixed, sd, family="binomial"):
    """The joint density of the count and the effect over its SD, along G."""
    if family == "poisson":
        return stats.poisson.pmf(events, trials * np.exp(fixed + sd * G)) * stats.norm.pdf(G)
    return stats.binom.pmf(events, trials, expit(fixed + sd * G)) * stats.norm.pdf(G)


@pytest.mark.parametrize(
    ("events", "trials", "sd"), [(0, 5, 1.0), (3, 9, 1e-9), (700, 2000, 2.0), (40, 40, 0.5)]
)
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_marginals_and_draws_match_a_grid(make_counts, family, events, trials, sd):
    density, model = (
        on_a_grid(events, trials, -1, sd, family),
        make_counts([events], trials, [[0]], family=family),
    )
    marginal = Units(model).log_marginal({"b": np.array([[-1.0]]), "sd": np.array([[sd]])})
    assert marginal.item() == pytest.approx(np.log(integrate.trapezoid(density, G)), abs=1e-5)

    many = np.ones(20_000)
    draws = draw_effects(model, -many[:, None], sd * many, np.random.default_rng(0), 1).ravel() / sd
    below = integrate.cumulative_trapezoid(density, initial=0)
    assert stats.kstest(np.interp(draws, G, below / below[-1]), "uniform").pvalue > 0.001


def kind_of(rule):
    return "polynomial" if rule.polynomial else "tabulated" if rule.tabulated else "moving"


@pytest.mark.parametrize("kind", ["moving", "tabulated", "polynomial"])
@pytest.mark.parametrize(("groups", "trials", "sd"), [(20_000, 30, 0.3), (2000, 8, 1.0), (5000, 4, 4.0)])
def test_the_chosen_rule_errs_far_less_than_monte_carlo(make_counts, groups, trials, sd, kind):
    """An error with SD e in the log density moves no mean by more than e posterior SDs."""
    rng = np.random.default_rng(0)
    events = rng.binomial(trials, expit(rng.normal(-1, sd, groups)))
    rows = sampler_rows(make_counts(events, trials, [np.arange(groups)]))[0]
    distinct = integral(rows, fit_pilot(rows))
    rule = next(rule for rule in distinct.rules(rng) if kind_of(rule) == kind)
    data = distinct.stan_data(rule)
    program, errors = compiled("glmm_integrated"), []
    middle = np.zeros(2)
    if rule.polynomial:  # which holds at the posterior, however far from it the pilot is
        b, spread = rule.polynomial.region.centre
        middle = np.array([b - data["b_centre"][0], np.arccosh(np.exp(spread / 2)) - data["hyper_centre"][0]])
        middle /= [data["b_scale"][0, 0], data["hyper_scale"][0, 0]]
    for z, z_sd in middle + rng.normal(size=(10, 2)):
        b, sigma = (
            data["b_centre"][0] + data["b_scale"][0, 0] * z,
            distinct.groups.pilot.covariances[0].sd(z_sd).item(),
        )
        chances = stats.binom.pmf(np.arange(trials + 1)[:, None], trials, expit(b + sigma * COARSE))
        marginals = chances @ stats.norm.pdf(COARSE)
        exact = np.log(marginals)[events].sum() + stats.t.logpdf([b, sigma], 3, 0, 2.5).sum()
        in_stan = program.log_prob({"z_b": [z], "z_hyper": [z_sd]}, data, sig_figs=17)["lp__"].item()
        errors.append(in_stan - np.log(np.hypot(sigma, data["sd_unit"][0])) - exact)
    assert np.std(errors) < 0.002  # 10,000 independent draws leave 0.01


@pytest.mark.parametrize(("groups", "trials", "sd"), [(300, 7, 4.0), (400, 10, 0.0), (2000, 3, 4.0)])
def test_a_fit_through_the_polynomial_has_the_posterior_of_a_grid(make_counts, groups, trials, sd):
    """Many groups all yes or all no; an SD at its bound; and a pilot that is several SDs off."""
    rng = np.random.default_rng(0)
    events = rng.binomial(trials, expit(rng.normal(-1, sd, groups)))
    tree = sample(make_counts(events, trials, [np.arange(groups)]), Sampler(chains=2, draws=2000), 1, 1)
    assert tree.attrs["polynomial_degree"] >= 3
    draws = {name: tree["posterior"][name].values[..., 0] for name in ("b", "sd")}
    bs, sds = (np.linspace(x.mean() - 6 * x.std(), x.mean() + 6 * x.std(), 61) for x in draws.values())
    edges = np.linspace(max(sds[0], 0), sds[-1], 62)
    sds, g = (edges[1:] + edges[:-1]) / 2, COARSE
    rates = expit(bs[:, None, None] + sds[:, None] * g)
    log_density = stats.t.logpdf(bs, 3, 0, 2.5)[:, None] + stats.t.logpdf(sds, 3, 0, 2.5)
    for count, times in enumerate(np.bincount(events)):
        log_density += times * np.log(rates**count * (1 - rates) ** (trials - count) @ stats.norm.pdf(g))
    mass = np.exp(log_density - log_density.max())
    for x, grid, weights in zip(draws.values(), (bs, sds), (mass.sum(axis=1), mass.sum(axis=0)), strict=True):
        mean = np.average(grid, weights=weights)
        spread = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
        assert abs(x.mean() - mean) < 4 * array_stats.mcse(x, method="mean")
        assert abs(x.std() - spread) < 4 * array_stats.mcse(x, method="sd")


def test_a_polynomial_seldom_fails_its_check_at_new_points(make_counts):
    """Or the fit would be repeated the slow way."""
    rng = np.random.default_rng(0)
    group, x = np.arange(2100) // 7, rng.normal(size=2100)
    events = rng.binomial(1, expit(x / 2 - 1 + rng.normal(0, 4, 300)[group]))
    rows = sampler_rows(make_counts(events, np.ones(2100), [group], [x]))[0]
    distinct = integral(rows, pilot := fit_pilot(rows))
    for _ in range(5):
        rule = next(distinct.rules(rng))
        points = rule.polynomial.region.centre + rng.normal(size=(30, 3)) @ rule.polynomial.region.axes.T
        sd = pilot.covariances[0].unit * np.sqrt(np.expm1(points[:, 2]))
        assert distinct.is_accurate(rule, points[:, :2], sd)


def test_a_polynomial_is_not_trusted_beyond_its_reach_or_where_it_errs(make_counts):
    rng = np.random.default_rng(0)
    events = rng.binomial(8, expit(rng.normal(-1, 1, 2000)))
    rows = sampler_rows(make_counts(events, 8, [np.arange(2000)]))[0]
    distinct = integral(rows, fit_pilot(rows))
    rule, (b, sd) = next(distinct.rules(rng)), distinct.pilot_draws(rng)
    b, sd = (b + b.mean()) / 2, (sd + sd.mean()) / 2
    assert distinct.is_accurate(rule, b, sd)
    assert not distinct.is_accurate(rule, b + np.eye(len(b), 1), sd)
    bent = replace(rule.polynomial, weights=1.01 * rule.polynomial.weights)
    assert not distinct.is_accurate(QuadratureRule(rule.nodes, polynomial=bent), b, sd)


def test_draws_are_exact_where_the_guess_at_the_mode_is_far_off(make_counts):
    b = np.tile([-6.0, 4.0], 10_000)
    draws = draw_effects(make_counts([3], 9, [[0]]), b[:, None], 2 + 0 * b, np.random.default_rng(0), 1) / 2
    for start in range(2):
        below = integrate.cumulative_trapezoid(on_a_grid(3, 9, b[start], 2), initial=0)
        assert stats.kstest(np.interp(draws[start::2, 0], G, below / below[-1]), "uniform").pvalue > 0.001


@pytest.mark.parametrize(("error", "has_bands"), [(0.03, True), (1.0, False)])
def test_bands_give_each_effect_its_own_distribution(make_counts, error, has_bands):
    rng = np.random.default_rng(0)
    group, x, w = np.arange(4000) // 2000, rng.normal(size=4000), rng.exponential(size=4000)
    events = rng.binomial(1, expit(-2 + x + 0.3 * w + group))
    rows = make_counts(events, np.ones(4000), [group], [x, w])
    b, sd = rng.normal([-1.5, 1, 0.3], error, (50, 3)), rng.uniform(0.3, 1, 50)
    bands = conditional._accurate_bands(rows, b, sd)
    assert bool(bands) == has_bands
    if not bands:
        return
    assert len(bands.rows.events) < 100
    r = np.linspace(-1.5, 1.5, 301)[:, None]
    for level in range(2):
        shares = []
        for model, fixed in ((rows, rows.design @ b[1]), (bands.rows, bands.fixed({"b": b})[1])):
            own = model.groupings[0].index == level
            eta = fixed[own] + r
            log_density = eta @ model.events[own] - np.log1p(np.exp(eta)) @ model.trials[own]
            shares.append(softmax(log_density).cumsum())
        assert shares[1] == pytest.approx(shares[0], abs=0.001)
