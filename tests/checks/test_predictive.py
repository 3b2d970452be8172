"""The predictive checks pass the right model and fail wrong ones."""

import numpy as np
import pytest
from scipy.special import expit

from ratepool.engine.predictive import calibration_bins
from ratepool.fitting.posterior import flat
from ratepool.settings import Sampler


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def faults(make):
    def failed_checks(data):
        analysis = make.analysis(data, sampler=Sampler(chains=2, draws=700))
        table = analysis.tables["predictive_checks"].query("result != 'fits'")
        assert bool(analysis.review.caveats) == ("does not reproduce" in analysis.text) == (len(table) > 0)
        return dict(zip(table["name"], table["result"], strict=True))

    return failed_checks


def test_the_right_model_passes(make, faults, rng):
    site, x = np.arange(90) // 3, rng.normal(size=90)
    events = rng.binomial(25, expit(-2 + x + rng.normal(0, 0.7, 30)[site]))
    assert faults(make.counts(events, 25, {"x": x}, {"site": site})) == {}


def test_a_missing_grouping(make, faults, rng):
    events = rng.binomial(60, expit(rng.normal(-1, 0.6, 50)))
    assert faults(make.counts(events, 60))["spread_rows"] == "too high"


def test_a_prior_that_denies_the_spread_between_groups(make, faults, rng):
    events = rng.binomial(30, expit(rng.normal(0, 1, 40)))
    counts = make.counts(events, 30, groups={"site": np.arange(40)}, priors={"sd": "normal(0, 0.03)"})
    assert faults(counts)["spread_between_site"] == "too high"


def test_rows_that_differ_within_their_group(make, faults, rng):
    site = np.arange(60) // 4
    events = rng.binomial(80, expit(rng.normal(-1, 1, 15)[site] + rng.normal(0, 0.5, 60)))
    assert faults(make.counts(events, 80, groups={"site": site}))["spread_rows"] == "too high"


def test_extra_zeros_although_each_row_has_its_own_effect(make, faults, rng):
    events = rng.binomial(60, 0.3, 120) * (rng.random(120) > 0.25)
    assert faults(make.counts(events, 60, groups={"site": np.arange(120)}))["zeros"] == "too high"


def test_a_rate_that_rises_with_size(make, faults, rng):
    sizes = rng.integers(10, 400, 120)
    events = rng.binomial(sizes, expit(-3 + sizes / 200))
    assert "calibration" in faults(make.counts(events, sizes, groups={"site": np.arange(120)}))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("curve", [0, 1])
def test_a_missing_curve_in_yes_no_rows(make, faults, rng, grouped, curve):
    x, site = rng.integers(-8, 9, 600) / 4, np.arange(600) % 12
    events = rng.binomial(1, expit(-1 + 0.5 * x + curve * x**2 + grouped * rng.normal(0, 0.5, 12)[site]))
    found = faults(make.counts(events, 1, {"x": x}, {"site": site} if grouped else {}))
    assert found == ({"calibration": "too high"} if curve else {})


def test_extra_zeros_in_trials(make, faults, rng):
    events = rng.binomial(100, 0.3, (50, 2)) * (rng.random((50, 2)) > 0.25)
    assert faults(make.trials(events, 100))["zeros"] == "too high"


def overdispersed(rng, family, size, rate):
    if family == "beta_binomial":
        return rng.binomial(size, rng.beta(6 * rate, 6 * (1 - rate)))
    return rng.negative_binomial(1.5, 1.5 / (1.5 + size * rate))


@pytest.mark.parametrize(("right", "wrong"), [("beta_binomial", "binomial"), ("negbinomial", "poisson")])
def test_extra_spread_fails_the_plain_family_alone(make, faults, rng, right, wrong):
    site, size = np.arange(90) // 6, rng.integers(20, 80, 90)
    events = overdispersed(rng, right, size, expit(rng.normal(-1.5, 0.5, 15))[site])
    assert faults(make.counts(events, size, groups={"site": site}, family=right)) == {}
    assert faults(make.counts(events, size, groups={"site": site}, family=wrong))["spread_rows"] == "too high"


def test_slopes_that_vary_more_than_their_prior_allows(make, faults, rng):
    site, x, days = np.arange(160) // 4, np.tile([-1.5, -0.5, 0.5, 1.5], 40), rng.uniform(500, 900, 160)
    events = rng.poisson(days * np.exp(rng.normal(-3, 0.4, 40)[site] + rng.normal(0, 0.3, 40)[site] * x))
    groups = {"site": (site, {"Intercept": 1, "x": x}, [0, 0])}
    assert faults(make.counts(events, days, {"x": x}, groups, family="poisson")) == {}
    denied = make.counts(events, days, {"x": x}, groups, {"sd_site__x": "normal(0, 0.005)"}, "poisson")
    assert faults(denied)["spread_between_site__x"] == "too high"


def test_replicates_have_new_effects(hospitals, trials):
    """The outlier is replicated like any other group, and a trial's arms move together."""
    replicated = flat(hospitals.tree["posterior_predictive"]["events"])
    assert replicated[:, 0].mean() == pytest.approx(replicated[:, 2].mean(), rel=0.08)
    assert replicated[:, 0].mean() < hospitals.data.events[0] / 3
    assert not replicated[:, -2:].any()
    arms = flat(trials.tree["posterior_predictive"]["events"]).reshape(-1, 16, 2)
    assert np.corrcoef(arms[:, 1, 0], arms[:, 1, 1])[0, 1] > 0.2
    assert abs(np.corrcoef(arms[:, 1, 0], arms[:, 2, 1])[0, 1]) < 0.15


def test_bins_follow_the_prediction_then_the_size_and_keep_ties_together():
    fixed, sizes = np.repeat([1.0, -1.0], 8), np.tile([9.0, 9, 9, 9, 2, 2, 2, 2], 2)
    assert calibration_bins(fixed, sizes).tolist() == np.repeat([3, 2, 1, 0], 4).tolist()
    assert not calibration_bins(np.zeros(50), np.ones(50)).any()
