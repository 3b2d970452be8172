"""Estimates and predictions under each family, against SciPy and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.flags.expectation import Expectation
from ratepool.designs.rates.reporting.group_distribution import GroupDistribution
from ratepool.designs.rates.reporting.new_group import count_distribution
from ratepool.designs.rates.reporting.predictions import predictions
from ratepool.designs.rates.reporting.results import estimate_tables
from ratepool.designs.rates.reporting.scales import LOG_ODDS, LOG_RATE

SCORES = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
ENDS = np.array([0.025, 0.5, 0.975])


def negbinomial(mean, shape):
    return stats.nbinom(shape, shape / (shape + mean))


# A formula and family, and the law of a count of size n given its linear predictor and dispersion.
LAWS = {
    "poisson": ("falls | rate(n) ~", "poisson", lambda eta, n, k: stats.poisson(n * np.exp(eta))),
    "rate": ("falls | rate(n) ~", "negbinomial", lambda eta, n, k: negbinomial(n * np.exp(eta), k * n)),
    "offset": ("falls ~ offset(log(n)) +", "negbinomial", lambda eta, n, k: negbinomial(n * np.exp(eta), k)),
    "beta": (
        "falls | trials(n) ~",
        "beta_binomial",
        lambda eta, n, k: stats.betabinom(n, k * expit(eta), k * expit(-eta)),
    ),
}


def assert_quantiles(counts, probabilities, law):
    """Each count is the first at which the law's mixture reaches its probability."""
    for count, probability in zip(counts, probabilities, strict=True):
        before, at = (law.pmf(np.arange(count + more)[:, None, None]).sum(axis=0).mean() for more in (0, 1))
        assert before - 2e-3 < probability < at + 2e-3


@pytest.mark.parametrize(
    ("centre", "sd", "exposure"), [(-6, 0.5, 2500.5), (0, 2, 0.01), (1, 0.01, 1e9), (2, 3, 4)]
)
def test_count_probabilities_match_a_sum_of_poissons(centre, sd, exposure):
    rng = np.random.default_rng(1)
    centres, sds = rng.normal(centre, min(sd, 0.2), 20), sd * rng.lognormal(0, 0.3, 20)
    means = exposure * np.exp(
        centres[:, None] + sds[:, None] * stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    )
    population = GroupDistribution.mixing(LOG_RATE, centres, sds)
    counts = population.count_quantiles(ENDS, exposure)
    at, before = (np.array([stats.poisson.cdf(k, means).mean() for k in counts - less]) for less in (0, 1))
    assert population.count_cdf(counts, exposure) == pytest.approx(at, abs=2e-4)
    assert np.all(at >= ENDS - 2e-4) and np.all(before <= ENDS + 2e-4)


@pytest.mark.parametrize("k", [0.05, 2, 1e6])
def test_overdispersed_rows_have_their_familys_distribution(k):
    eta, none, ks = np.array([-1.0]), np.zeros(1), np.array([k])
    laws = {
        LOG_RATE: negbinomial(40 * np.exp(-1), k),
        LOG_ODDS: stats.betabinom(40, k * expit(-1), k * expit(1)),
    }
    for scale, law in laws.items():
        found = GroupDistribution.of_rows(scale, eta, none, ks).count_cdf(np.arange(41), 40)
        assert found == pytest.approx(law.cdf(np.arange(41)), abs=1e-3)


def test_counts_with_no_limit_end_in_an_open_row():
    table = count_distribution(GroupDistribution.mixing(LOG_RATE, np.array([0.0]), np.array([2.5])), 3.5)
    assert table["count_from"].tolist() == [0, *(table["count_to"][:-1] + 1)]
    assert pd.isna(table["count_to"].iloc[-1]) and table["probability"].sum() == pytest.approx(1)


@pytest.mark.parametrize("case", LAWS)
def test_new_groups_and_new_rows_have_the_familys_spread(visits, made_up, case):
    start, family, law_of = LAWS[case]
    new = pd.DataFrame({"clinic": ["Mu", "Fresh"], "sex": "M", "n": 12})
    keys = {"family": family, "new_rows": new, "at": {"sex": "M"}, "new_trials": 12}
    fit = made_up(visits.query("n > 0"), f"{start} sex + (1 | clinic)", **keys)
    eta, k = fit.b.sum(axis=1)[:, None], fit.k[:, None]
    known, fresh = law_of(eta + fit.r[:, 3:], 12, k), law_of(eta + fit.sd * SCORES[2::5], 12, k)

    table = predictions(fit.model, fit.data.new_rows, fit.words, 0.95)
    for counts, law in zip(
        table[["count_lower", "count_median", "count_upper"]].values, (known, fresh), strict=True
    ):
        assert_quantiles(counts, ENDS, law)
    tables = estimate_tables(fit.model, fit.estimands, fit.draws, fit.choices, fit.words, 0.95)
    row = tables["estimates"].set_index("name").loc["new_group_count"]
    assert_quantiles(row[["lower", "median", "upper"]].astype(int), ENDS, fresh)
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    law, weights = law_of(eta + fit.sd * nodes, 12, k), weights / weights.sum()
    mean, square = ((moment @ weights).mean() for moment in (law.mean(), law.var() + law.mean() ** 2))
    assert [row["mean"], row["sd"]] == pytest.approx([mean, np.sqrt(square - mean**2)], rel=5e-3)


@pytest.mark.parametrize("case", LAWS)
def test_a_units_chance_variance_adds_up_its_rows(visits, made_up, case):
    start, family, law_of = LAWS[case]
    rows = visits.query("n > 0")
    fit = made_up(rows, f"{start} sex + (1 | clinic)", family=family, at={"sex": "F"})
    expectation = Expectation.of(fit.model, FittedValues.of(fit.model), 0)
    eta = expectation.eta
    assert eta == pytest.approx(fit.b.mean(axis=0) @ [np.ones(len(rows)), rows["sex"] == "M"], abs=0.01)
    law, clinic = law_of(eta, rows["n"].to_numpy(), np.median(fit.k)), pd.factorize(rows["clinic"])[0]
    assert expectation.law().mean == pytest.approx(np.bincount(clinic, law.mean()))
    assert expectation.chance_variance() == pytest.approx(np.bincount(clinic, law.var()))
    if family != "poisson":
        law = law_of(fit.b[:, 0], int(fit.choices.row_trials), fit.k)
        plain = law.mean() * (expit(-fit.b[:, 0]) if family == "beta_binomial" else 1)
        assert fit.draws["variance_inflation"].ravel() == pytest.approx(law.var() / plain)


def test_rates_and_ratios_under_a_log_link(visits, made_up):
    fit = made_up(visits, "falls | rate(n) ~ sex + (1 | clinic) + (1 | doctor)", at={"sex": "F"})
    groups = stats.lognorm(np.hypot(*fit.sd.T), scale=np.exp(fit.b[:, 0]))
    assert fit.draws["averaged_rate"].ravel() == pytest.approx(groups.mean())
    assert fit.draws["high_rate"].ravel() == pytest.approx(groups.ppf(0.9))
    assert fit.draws["rate_ratio_sexM"].ravel() == pytest.approx(np.exp(fit.b[:, 1]))
    pair = stats.halfnorm(scale=np.sqrt(2) * fit.sd[:, 1])
    assert fit.draws["median_rate_ratio_doctor"].ravel() == pytest.approx(np.exp(pair.median()))
    assert fit.draws["variance_share_clinic"] + fit.draws["variance_share_doctor"] == pytest.approx(1)
    assert not [name for name in fit.draws if "odds" in name]


@pytest.mark.parametrize(
    ("formula", "keys", "worded"),
    [
        ("falls | rate(bed_days) ~ 1", {}, "2.00 per 1,000 bed days"),
        (
            "falls | rate(bed_days) ~ 1",
            {"per": 1, "labels": {"trials": "days at risk"}},
            "0.00200 per day at risk",
        ),
        ("falls | rate(n) ~ 1", {"per": 100}, "0.200 per 100 units of n"),
        ("falls ~ 1", {"family": "poisson"}, "0.00200 per row"),
        ("falls ~ offset(log(E))", {"family": "poisson"}, "0.00200"),
        ("falls | rate(n) ~ 1", {"exposure_is_expected": True}, "0.00200"),
        ("falls | rate(E) ~ 1", {"exposure_is_expected": False, "per": 1}, "0.00200 per unit of E"),
        ("falls | trials(n) ~ 1", {}, "0.200%"),
        ("falls | trials(n) ~ 1", {"per": 1000}, "2.00 per 1,000"),
    ],
)
def test_rates_are_worded_in_the_users_unit(visits, made_up, formula, keys, worded):
    rows = visits.query("n > 0").eval("bed_days = 100 * n").eval("E = n / 4")
    assert made_up(rows, formula, **keys).words.rate(0.002) == worded
