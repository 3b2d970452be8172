"""The rule for alerts and alarms, against SciPy, closed forms and simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from benchmarks.flags import TRUTHS, measure
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.flags.centre import at_target, at_typical
from ratepool.designs.rates.reporting.flags.counts import CountLaw
from ratepool.designs.rates.reporting.flags.expectation import Expectation
from ratepool.designs.rates.reporting.flags.rule import FlagRule


@pytest.fixture
def expecting(model_of):
    """One row for each unit, at a rate of 3% that is known exactly."""

    def make(events, trials, family="binomial"):
        counts, none = model_of.counts(events, trials, family=family), np.zeros(len(events))
        eta = none + (logit(0.03) if family == "binomial" else np.log(0.03))
        return Expectation(counts, np.arange(len(none)), eta, np.ones(1), none, none)

    return make


@pytest.mark.parametrize(
    ("law", "trials", "error"),
    [
        pytest.param(stats.binom(150, 0.03), 150, 1e-9, id="binomial"),
        pytest.param(stats.poisson(0.4), None, 1e-9, id="poisson"),
        pytest.param(stats.nbinom(2.5, 0.1), None, 1e-9, id="negbinomial"),
        pytest.param(stats.betabinom(150, 60, 1940), 150, 0.03, id="nearly_binomial"),
        pytest.param(stats.betabinom(20, 0.9, 2.1), 20, 0.07, id="wide"),
        pytest.param(stats.betabinom(5000, 90, 10), 5000, 0.01, id="common"),
    ],
)
def test_tails_are_mid_p(law, trials, error):
    """A beta-binomial tail is an approximation, to within this share of itself."""
    counts = np.unique(law.ppf([1e-5, 0.001, 0.025, 0.5, 0.975, 0.999, 1 - 1e-5]))
    ones = np.ones(len(counts))
    above = CountLaw(bool(trials), (trials or 1) * ones, law.mean() * ones, law.var() * ones).above(counts)
    assert above == pytest.approx(law.sf(counts) + law.pmf(counts) / 2, rel=error)
    assert 1 - above == pytest.approx(law.cdf(counts) - law.pmf(counts) / 2, rel=error)


def test_flags_follow_the_stated_rule_and_the_funnel_follows_the_flags(expecting):
    rng = np.random.default_rng(1)
    trials = np.round(10 ** rng.uniform(0.5, 5, 400))
    events = rng.binomial(trials.astype(int), expit(rng.normal(logit(0.03), 0.5, 400)))
    rule = FlagRule(expecting(events, trials), 1.2)

    wanted = np.full(400, "none", object)
    for side, sign in (("high", 1), ("low", -1)):
        laws = [stats.binom(trials, expit(logit(0.03) + sign * np.log(ratio))) for ratio in (1, 1.2)]
        plain, margin = (
            (law.sf(events) if sign > 0 else law.cdf(events - 1)) + law.pmf(events) / 2 for law in laws
        )
        wanted[(plain < 0.025) & (sign * (events - laws[1].mean()) > 0)] = f"alert_{side}"
        wanted[(plain < 0.025 / 800) & (margin < 0.025)] = f"alarm_{side}"
    assert len(set(wanted)) == 5 and rule.table()["flag"].tolist() == wanted.tolist()

    limits = rule.limits(np.arange(400))
    outside = [events > limits[f"{tier}_high"] for tier in ("alarm", "alert")]
    outside += [events < limits[f"{tier}_low"] for tier in ("alarm", "alert")]
    drawn = np.select(outside, ["alarm_high", "alert_high", "alarm_low", "alert_low"], "none")
    assert drawn.tolist() == wanted.tolist()


def test_the_stated_number_of_alerts_by_luck_is_borne_out(expecting):
    rng = np.random.default_rng(1)
    trials = np.tile(np.round(10 ** rng.uniform(1, 4, 50)), 1000)
    rule = FlagRule(expecting(rng.binomial(trials.astype(int), 0.03), trials), 1.2)
    found = (rule.table()["flag"] != "none").sum()
    assert 1000 * rule.alerts_by_luck(np.arange(50)) == pytest.approx(found, abs=3 * np.sqrt(found))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("size", [3, 1500])
def test_the_centre_is_unbiased_and_a_tenth_of_bad_units_do_not_move_it(expecting, family, size):
    rng, units = np.random.default_rng(1), 600_000 // size // 20
    rates = np.where((np.arange(units) < units // 10) & (size > 3), 0.15, 0.05)
    centred = at_typical(expecting(rng.binomial(size, rates), size, family))
    assert centred.rates()[0] == pytest.approx(0.05, rel=3 * np.sqrt(centred.doubt[0]))
    assert centred.doubt[0] == pytest.approx(1 / (0.05 * size * units), rel=0.35)


def test_with_huge_counts_the_centre_is_the_middle_unit_however_large_another_is(expecting):
    trials = np.array([1e6, 1e6, 1e6, 1e6, 1e9])
    centred = at_typical(expecting(trials * [0.02, 0.029, 0.03, 0.031, 0.09], trials))
    assert 0.029 < centred.rates()[0] < 0.031


def test_a_target_is_the_overall_rate(visits, made_up):
    fit = made_up(visits, "falls | trials(n) ~ sex + age + (1 | clinic)")
    expected = at_target(Expectation.of(fit.model, FittedValues.of(fit.model), 0), 0.2).law().mean
    assert expected.sum() == pytest.approx(0.2 * visits["n"].sum(), rel=1e-6)


def test_nested_groups_add_noise_and_no_expected_events(visits, made_up):
    fit = made_up(visits.query("n > 0"), "falls | rate(n) ~ (1 | clinic/doctor)")
    found = Expectation.of(fit.model, FittedValues.of(fit.model), 0)
    sizes = visits.query("n > 0").groupby(["clinic", "doctor"], sort=False)["n"].sum()
    totals = sizes.groupby("clinic", sort=False).sum()
    assert found.law().mean == pytest.approx(totals.to_numpy() * np.exp(fit.b.mean()))
    shares = (sizes**2).groupby("clinic", sort=False).sum() / totals**2
    assert found.noise == pytest.approx(shares.to_numpy() * np.mean(fit.sd[:, 1] ** 2))


@pytest.mark.parametrize(("truth", "power"), [("identical_300", None), ("five_doubled", 0.9)])
def test_error_rates_over_many_data_sets(expecting, truth, power):
    """With no predictors the flags need nothing from the fit, so many sets are affordable."""
    false_alarms, found = [], []
    for seed in range(100):
        rows = TRUTHS[truth].rows(np.random.default_rng(seed))
        flags = FlagRule(at_typical(expecting(rows["deaths"], rows["operations"])), 1.2).table()["flag"]
        false_alarms.append(flags[rows["effect"] == 0].str.startswith("alarm").any())
        found += (flags[rows["effect"] > 0] == "alarm_high").tolist()
    assert np.mean(false_alarms) <= 0.05
    assert power is None or np.mean(found) >= power


def test_the_simulation_runs_through_the_product():
    assert measure(replace(TRUTHS["lone_outlier"], data_sets=2))["bad_with_alarm"] == 2
    assert measure(replace(TRUTHS["small_spread"], data_sets=2))["ordinary_with_flag"] == 0
