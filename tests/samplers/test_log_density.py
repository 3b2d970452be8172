"""Each Stan program's log density is brms's model, written here in SciPy, plus a numerical log Jacobian."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit

from ratepool.designs.meta import contrasts
from ratepool.designs.meta.trials import Trials
from ratepool.engine.integrated import QuadratureRule, integral
from ratepool.engine.pilot import fit_pilot
from ratepool.engine.sampling import sampler_rows
from ratepool.engine.stan_data import effect_places, sampled_data
from ratepool.fitting.toolchain import compiled
from ratepool.model.families import FAMILIES

STEP = 1e-6
SPLINE_ERROR = 1e-3  # in the log density, which is a tenth of a percent of the posterior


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


def assert_same_sampled(model, log_density, tolerance=1e-5):
    """`log_density` takes b, sd, cor, the family's parameter and r, end to end."""
    rows = sampler_rows(model)[0]
    data = sampled_data(rows, fit_pilot(rows))

    def natural(stan):
        cors = zip(rows.groupings, rows.by_grouping("cor", stan.get("cor", stan["b"][:, :0])), strict=True)
        cors = [term.correlations(partial) for term, partial in cors]
        own = [stan["shape"]] if data["A"] else []
        return np.hstack([stan["b"], stan["sd"], *cors, *own, stan["r"][:, effect_places(rows)]])

    sizes = {"z_hyper": data["S"] + data["C"] + data["A"], "z_b": data["P"], "z_r": data["D"]}
    assert_same_density("glmm", data, sizes, natural, log_density, tolerance)


def in_scipy(family, trials, eta, k=None):
    if family == "binomial":
        return stats.binom(trials, expit(eta))
    if family == "beta_binomial":
        return stats.betabinom(trials, k * expit(eta), k * expit(-eta))
    if family == "poisson":
        return stats.poisson(trials * np.exp(eta))
    return stats.nbinom(k, k / (k + trials * np.exp(eta)))


OWN_PRIORS = {"beta_binomial": stats.gamma(0.01, scale=100), "negbinomial": stats.invgamma(0.4, scale=0.3)}


COUNTED = {name: family for name, family in FAMILIES.items() if family.counts}


@pytest.mark.parametrize("family", COUNTED.values(), ids=COUNTED)
def test_each_family_in_python(family):
    events, trials, eta, k = (
        np.array([0, 3, 9, 700]),
        np.array([5, 9, 9, 4000]),
        np.array([-1, 0.2, 1, -2]),
        2.5,
    )
    expected = in_scipy(family.name, trials, eta, k)
    assert family.log_likelihood(events, trials, eta, k) == pytest.approx(expected.logpmf(events))
    assert family.variance(trials, family.link.inverse(eta), k) == pytest.approx(expected.var())
    below, at, above = (
        in_scipy(family.name, trials, eta + step, k).logpmf(events) for step in (-1e-3, 0, 1e-3)
    )
    score, weight = family.score_and_weight(events, trials, eta, k)
    assert score == pytest.approx((above - below) / 2e-3, rel=1e-4)
    assert weight == pytest.approx((2 * at - above - below) / 1e-6, rel=1e-3)
    rates = np.full(50_000, family.link.inverse(0.2))
    counts, exact = family.simulate(np.random.default_rng(0), 9, rates, k), in_scipy(family.name, 9, 0.2, k)
    assert (counts[:, None] <= np.arange(9)).mean(axis=0) == pytest.approx(exact.cdf(np.arange(9)), abs=0.01)


@pytest.mark.parametrize(
    ("family", "scales_shape"), [*((name, False) for name in COUNTED), ("negbinomial", True)]
)
def test_each_family_with_crossed_groups(make_counts, family, scales_shape):
    """Each row has a twin with other counts, which only some families may be merged with."""
    rng = np.random.default_rng(1)
    trials = np.array([0, 1, 5, 30, 400, 9000] * 8)
    events = rng.binomial(trials, rng.beta(9, 20, 48))
    x, offset, row = (
        np.tile(each, 2) for each in (rng.normal(50, 3, 24), rng.normal(size=24) / 10, np.arange(24))
    )
    a, b, used = row % 3, row // 6, trials > 0
    priors = {"b": "normal(0.1, 0.5)", "sd_g1__Intercept": "exponential(2)"}
    priors |= dict.fromkeys(["Intercept", "sd"], "student_t(3, 0, 2.5)")
    model = make_counts(events, trials, [a, b], [x], offset, family, {"scales_shape": scales_shape}, **priors)

    def log_density(values):
        intercept, slope, sd_a, sd_b, k, u_a, u_b = np.split(values, [1, 2, 3, 4, -7, -4])
        eta = offset + intercept + slope * (x - x.mean()) + u_a[a] + u_b[b]
        counts = in_scipy(family, trials[used], eta[used], k * trials[used] if scales_shape else k)
        terms = [counts.logpmf(events[used]), stats.norm.logpdf(slope, 0.1, 0.5)]
        terms += [stats.t.logpdf([*intercept, *sd_a], 3, 0, 2.5), stats.expon.logpdf(sd_b, scale=0.5)]
        terms += [stats.norm.logpdf(u_a, 0, sd_a), stats.norm.logpdf(u_b, 0, sd_b)]
        return np.concatenate([*terms, OWN_PRIORS[family].logpdf(k) if len(k) else []]).sum()

    assert_same_sampled(model, log_density)


@pytest.mark.parametrize("blocks", [[0, 0, 0], [0, 1, 2], [0, 1, 0]], ids=["correlated", "apart", "mixed"])
def test_slopes_beside_a_narrower_grouping(make_counts, blocks):
    rng, row = np.random.default_rng(2), np.arange(36)
    events, (x, w), a, b = rng.poisson(6, 36), rng.normal(1, 1, (2, 36)), row // 9, row % 2
    slopes = (a, {"Intercept": 1, "x": x, "w": w}, blocks)
    priors = {"Intercept": "normal(0, 2)", "sd": "normal(0, 1)", "cor": "lkj(1.5)"}
    pairs = [(j, i) for i in range(3) for j in range(i) if blocks[i] == blocks[j]]

    def log_density(values):
        (intercept, slope), sd_b, sd, cor, u_b, u = np.split(values, [2, 3, 6, -14, -12])
        u, correlation = u.reshape(3, 4).T, np.eye(3)
        for (j, i), value in zip(pairs, cor, strict=True):
            correlation[i, j] = correlation[j, i] = value
        eta = intercept + slope * (x - x.mean()) + u_b[b] + u[a, 0] + u[a, 1] * x + u[a, 2] * w
        return (
            stats.poisson.logpmf(events, 2 * np.exp(eta)).sum()
            + stats.multivariate_normal.logpdf(u, cov=correlation * np.outer(sd, sd)).sum()
            + stats.norm.logpdf(u_b, 0, sd_b).sum()
            + stats.norm.logpdf([intercept / 2, *sd_b, *sd]).sum()
            + 0.5 * np.log(np.linalg.det(correlation))
        )

    assert_same_sampled(make_counts(events, 2, [b, slopes], [x], family="poisson", **priors), log_density)


@pytest.mark.parametrize(
    ("tabulated", "group", "copies"),
    [
        (False, [0, 0, 1, 2, 3, 3, 4, 4, 5], [1, 2, 2]),
        (False, range(9), [1, 1, 2, 2, 2]),
        (True, range(9), [1, 1, 2, 2, 2]),
    ],
)
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_the_effects_integrated_out(make_counts, monkeypatch, family, tabulated, group, copies):
    events, trials = np.array([0, 3, 1, 1, 40, 7, 0, 3, 0]), np.array([4, 9, 6, 6, 300, 8, 4, 9, 0])
    monkeypatch.setattr("ratepool.engine.pilot.FEW_LEVELS", 0)  # so few would not be integrated
    group, x = np.array(group), np.array([1, 2, 3, 3, 1, 5, 1, 2, 9])
    mean, scale = (0.8, 0.1) if tabulated else (0, 0.5)  # fixed nodes need an SD that is clear of zero
    priors = {"Intercept": "student_t(3, 0, 2.5)", "sd": f"normal({mean}, {scale})"}
    rows = sampler_rows(make_counts(events, trials, [group], [x], family=family, **priors))[0]
    distinct = integral(rows, fit_pilot(rows))
    assert sorted(distinct.groups.copies) == copies

    def log_density(values):
        intercept, slope, sd = values
        u = np.linspace(-10, 10, 4001) * sd
        by_row = in_scipy(family, trials, intercept + slope * (x - x.mean()) + u[:, None]).pmf(events)
        by_group = [by_row[:, group == each].prod(axis=1) * stats.norm.pdf(u, 0, sd) for each in set(group)]
        prior = stats.t.logpdf(intercept, 3, 0, 2.5) + stats.norm.logpdf(sd, mean, scale)
        return prior + np.log(integrate.trapezoid(by_group, u)).sum()

    def natural(stan):
        return np.hstack([stan["b"], stan["sd"]])

    data = distinct.stan_data(QuadratureRule(91, tabulated))
    assert_same_density("glmm_integrated", data, {"z_hyper": 1, "z_b": 2}, natural, log_density)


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

    assert_same_sampled(make_trials(events, totals, [x], **priors), log_density)


def over_baselines(measure, events, sizes, effects):
    """The studies' log likelihood, with each baseline summed over a dense grid."""
    mu, sign = np.linspace(-80, 80, 16_001)[:, None, None], np.array([-1, 1])
    eta, centre = mu + sign * effects[:, None] / 2, 0
    if measure == "rate_ratio":
        arms, centre = stats.poisson(sizes * np.exp(eta)), np.log(events.sum() / sizes.sum())
    elif measure == "odds_ratio":
        arms = stats.binom(sizes, expit(eta))
    else:
        ratio = np.exp(effects[:, None])
        control = 2 / (1 + ratio + np.sqrt((ratio - 1) ** 2 + 4 * ratio * np.exp(-2 * mu)))
        arms = stats.binom(sizes, np.minimum(control * ratio ** np.array([0, 1]), 1))
    return np.log((arms.pmf(events).prod(axis=2) * stats.norm.pdf(mu[..., 0], centre, 10)).sum(axis=0)).sum()


@pytest.mark.parametrize("measure", ["odds_ratio", "risk_ratio", "rate_ratio", "hazard_ratio"])
def test_contrasts_with_a_moderator(measure):
    """The last two studies give only estimates, as all do for the hazard ratio."""
    events = np.array([[0, 0], [3, 9], [150, 90], [1, 0], [12, 7], [np.nan] * 2, [np.nan] * 2])
    sizes = np.array([[9, 8], [40, 45], [900, 950], [20, 70], [12, 11], [np.nan] * 2, [np.nan] * 2])
    x, estimates, errors = np.arange(7.0), np.linspace(-0.5, 0.4, 7), np.linspace(0.1, 0.6, 7)
    counted = np.isfinite(events[:, 0]) & (measure != "hazard_ratio")
    values = {"estimate": np.where(counted, np.nan, estimates), "se": errors}
    outcome = {"rate_ratio": "rates", "hazard_ratio": "estimates"}.get(measure, "counts")
    if counted.any():
        values |= {"events": events, "time" if outcome == "rates" else "total": sizes}
    trials = Trials.of(list("abcdefg"), outcome, measure, values)
    design, names = np.column_stack([np.ones(7), x]), ["Intercept", "x"]
    priors = contrasts.choose(trials, design, names, {"tau": "lognormal(-1.2, 0.8)"})

    def log_density(values):
        (effect, slope, tau), r = values[:3], values[3:]
        theta = effect + slope * (x - x.mean()) + r
        return (
            over_baselines(measure, events[counted], sizes[counted], theta[counted])
            + stats.norm.logpdf(estimates, theta, errors)[~counted].sum()
            + stats.norm.logpdf(r, 0, tau).sum()
            + stats.norm.logpdf([effect, slope], 0, [2.5, 2.5 / (2 * x.std())]).sum()
            + stats.lognorm.logpdf(tau, 0.8, scale=np.exp(-1.2))
        )

    model = contrasts.contrast_model(trials, design, names, priors, is_common=False)
    assert_same_sampled(model, log_density, tolerance=SPLINE_ERROR if counted.any() else 1e-5)
