"""Each Stan program's log density is brms's model, written here in SciPy, plus a numerical log Jacobian."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit

from ratepool.designs.meta.fitting import sample as meta
from ratepool.designs.rates.fitting import sample as rates
from ratepool.designs.rates.fitting.integrated import Rule, integral
from ratepool.designs.rates.fitting.pilot import fit_pilot
from ratepool.designs.rates.fitting.rows import merge_rows
from ratepool.fitting.toolchain import compiled

STEP = 1e-6


def assert_same_density(program, data, sizes, natural, log_density, tolerance=1e-5):
    """`natural` takes Stan's variables to the parameters of `log_density`."""
    model, size = compiled(program), sum(sizes.values())

    def named(point):
        return dict(zip(sizes, np.split(point, np.cumsum(list(sizes.values()))[:-1]), strict=True))

    gaps = []
    for point in np.random.default_rng(0).normal(size=(3, size)):
        inits = [named(each) for each in (point, *(point + STEP * np.eye(size)))]
        fit = model.sample(
            data,
            inits=inits,
            chains=len(inits),
            fixed_param=True,
            adapt_engaged=False,
            iter_sampling=1,
            sig_figs=17,
            show_progress=False,
        )
        values = natural(fit.stan_variables())
        jacobian = np.linalg.slogdet((values[1:] - values[0]) / STEP)[1]
        in_stan = model.log_prob(named(point), data, sig_figs=17)["lp__"].item()
        gaps.append(in_stan - log_density(values[0]) - jacobian)
    assert np.ptp(gaps) < tolerance


def test_rates_with_crossed_groups(make_counts):
    rng = np.random.default_rng(1)
    trials = np.array([0, 1, 5, 30, 400, 9000] * 4)
    events, x, offset = rng.binomial(trials, 0.3), rng.normal(50, 3, 24), rng.normal(size=24) / 10
    a, b = np.arange(24) % 3, np.arange(24) // 6
    priors = {"b": "normal(0.1, 0.5)", "sd_g1__Intercept": "exponential(2)"}
    rows = merge_rows(make_counts(events, trials, [a, b], [x], offset, **priors))

    def natural(stan):
        effects = stan["standard"][:, 2:] * stan["signed_sd"].repeat([3, 4], axis=1)
        return np.hstack([stan["standard"][:, :2], np.abs(stan["signed_sd"]), effects])

    def log_density(values):
        intercept, slope, sd_a, sd_b, u_a, u_b = np.split(values, [1, 2, 3, 4, 7])
        rate = expit(offset + intercept + slope * (x - x.mean()) + u_a[a] + u_b[b])
        terms = [stats.binom.logpmf(events, trials, rate), stats.norm.logpdf(slope, 0.1, 0.5)]
        terms += [stats.t.logpdf([*intercept, *sd_a], 3, 0, 2.5), stats.expon.logpdf(sd_b, scale=0.5)]
        return np.concatenate(
            [*terms, stats.norm.logpdf(u_a, 0, sd_a), stats.norm.logpdf(u_b, 0, sd_b)]
        ).sum()

    assert_same_density(
        "rates", rates.stan_data(rows, fit_pilot(rows)), {"z_sd": 2, "z": 9}, natural, log_density
    )


@pytest.mark.parametrize(
    ("tabulated", "group", "copies"),
    [
        (False, [0, 0, 1, 2, 3, 3, 4, 4, 5], [1, 2, 2]),
        (False, range(9), [1, 1, 2, 2, 2]),
        (True, range(9), [1, 1, 2, 2, 2]),
    ],
)
def test_rates_with_the_effects_integrated_out(make_counts, tabulated, group, copies):
    events, trials = np.array([0, 3, 1, 1, 40, 7, 0, 3, 0]), np.array([4, 9, 6, 6, 300, 8, 4, 9, 0])
    group, x = np.array(group), np.array([1, 2, 3, 3, 1, 5, 1, 2, 9])
    mean, scale = (0.8, 0.1) if tabulated else (0, 0.5)  # fixed nodes need an SD that is clear of zero
    rows = merge_rows(make_counts(events, trials, [group], [x], sd=f"normal({mean}, {scale})"))
    distinct = integral(rows, fit_pilot(rows))
    assert sorted(distinct.copies) == copies

    def log_density(values):
        intercept, slope, sd = values
        u = np.linspace(-10, 10, 4001) * sd
        by_row = stats.binom.pmf(events, trials, expit(intercept + slope * (x - x.mean()) + u[:, None]))
        by_group = [by_row[:, group == each].prod(axis=1) * stats.norm.pdf(u, 0, sd) for each in set(group)]
        prior = stats.t.logpdf(intercept, 3, 0, 2.5) + stats.norm.logpdf(sd, mean, scale)
        return prior + np.log(integrate.trapezoid(by_group, u)).sum()

    def natural(stan):
        return np.hstack([stan["b"], np.abs(stan["signed_sd"])])

    rule = Rule(91, tabulated)
    assert_same_density(rule.program, distinct.stan_data(rule), {"z_sd": 1, "z": 2}, natural, log_density)


def test_meta_with_a_moderator(make_trials):
    events, totals = (
        np.array([[0, 0], [3, 9], [150, 90], [1, 0]]),
        np.array([[9, 8], [40, 45], [900, 950], [20, 70]]),
    )
    x = np.array([1990, 1994, 2003, 2011])
    priors = {
        "b_treated_x1": "cauchy(0, 0.1)",
        "sd_study__control_Intercept": "normal(0, 1)",
        "cor": "lkj(2)",
    }

    def natural(stan):
        (sd_c, sd_t), cor = np.hsplit(stan["sds"], 2), stan["cor"][:, None]
        u_t = sd_t * (cor * stan["shared"] + np.sqrt(1 - cor**2) * stan["own"])
        return np.hstack([stan["b_c"], stan["b_t"], sd_c, sd_t, cor, sd_c * stan["shared"], u_t])

    def log_density(values):
        b, (sd_c, sd_t, cor), u = values[:4].reshape(2, 2), values[4:7], values[7:].reshape(2, 4).T
        rate = expit(b[:, 0] + np.outer(x - x.mean(), b[:, 1]) + u)
        covariance = [[sd_c**2, cor * sd_c * sd_t], [cor * sd_c * sd_t, sd_t**2]]
        return (
            stats.binom.logpmf(events, totals, rate).sum()
            + stats.multivariate_normal.logpdf(u, cov=covariance).sum()
            + stats.t.logpdf([*b[:, 0], sd_t], 3, 0, 2.5).sum()
            + stats.cauchy.logpdf(b[1, 1], 0, 0.1)
            + stats.norm.logpdf(sd_c)
            + stats.beta.logpdf(cor, 2, 2, -1, 2)
        )

    sizes = {"z_hyper": 3, "z_b_c": 2, "z_b_t": 2, "z_c": 4, "z_t": 4}
    assert_same_density(
        "meta", meta.stan_data(make_trials(events, totals, [x], **priors)), sizes, natural, log_density
    )
