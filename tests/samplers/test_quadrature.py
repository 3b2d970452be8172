import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit

from ratepool.engine.integrated import draw_effects, integral
from ratepool.engine.pilot import fit_pilot
from ratepool.engine.sampling import sampler_rows
from ratepool.engine.units import Units
from ratepool.fitting.toolchain import compiled

G = np.linspace(-9, 9, 6001)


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


@pytest.mark.parametrize("tabulated", [False, True])
@pytest.mark.parametrize(("groups", "trials", "sd"), [(20_000, 30, 0.3), (2000, 8, 1.0), (5000, 4, 4.0)])
def test_the_chosen_rule_errs_far_less_than_monte_carlo(make_counts, groups, trials, sd, tabulated):
    """An error with SD e in the log density moves no mean by more than e posterior SDs."""
    rng = np.random.default_rng(0)
    events = rng.binomial(trials, expit(rng.normal(-1, sd, groups)))
    rows = sampler_rows(make_counts(events, trials, [np.arange(groups)]))[0]
    distinct = integral(rows, fit_pilot(rows))
    points = distinct.pilot_draws(rng)
    rules = (rule for rule in distinct.affordable_rules() if rule.tabulated == tabulated)
    rule = next(rule for rule in rules if distinct.is_accurate(rule, *points))
    data = distinct.stan_data(rule)
    errors = []
    for z, z_sd in rng.normal(size=(10, 2)):
        b, sigma = (
            data["b_centre"][0] + data["b_scale"][0, 0] * z,
            distinct.pilot.covariances[0].sd(z_sd).item(),
        )
        marginals = integrate.trapezoid(on_a_grid(np.arange(trials + 1)[:, None], trials, b, sigma), G)
        exact = np.log(marginals)[events].sum() + stats.t.logpdf([b, sigma], 3, 0, 2.5).sum()
        in_stan = (
            compiled("glmm_integrated")
            .log_prob({"z_b": [z], "z_hyper": [z_sd]}, data, sig_figs=17)["lp__"]
            .item()
        )
        errors.append(in_stan - np.log(np.hypot(sigma, data["sd_unit"][0])) - exact)
    assert np.std(errors) < 0.002  # 10,000 independent draws leave 0.01
