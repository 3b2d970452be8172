from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import integrate, stats
from scipy.special import expit, logit

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting import effects
from ratepool.designs.meta.reporting.estimands import OF_RISKS, shared
from ratepool.designs.meta.reporting.phrases import per_so_many
from ratepool.designs.meta.reporting.population import StudyPopulation
from ratepool.designs.meta.reporting.scale import EffectScale, Fixed, treated_log_odds
from ratepool.designs.meta.reporting.words import Words
from ratepool.designs.meta.settings import SmallestEffects

ODDS_RATIO = Measure("odds_ratio")


def scale(baseline):
    return EffectScale(ODDS_RATIO, ODDS_RATIO, baseline)


def measures(population, baseline):
    return {
        name + scope: each.of(*effects.log_odds(population, scope, scale(baseline)))
        for name, each in OF_RISKS.items()
        for scope in effects.SCOPES
    }


def test_a_shared_step_follows_the_posterior_that_it_is_given():
    first, second = (xr.Dataset({"b": value}) for value in (1, 2))
    doubled = shared(lambda posterior: 2 * posterior["b"].item())
    assert [doubled(each) for each in (first, second, second, first)] == [2, 4, 4, 2]


@pytest.mark.parametrize(
    ("name", "ratio", "risk"),
    [
        ("odds_ratio", 2, 6 / 13),
        ("risk_ratio", 2, 0.6),
        ("risk_ratio", 4, 1),
        ("hazard_ratio", 2, 1 - 0.7**2),
    ],
)
def test_each_ratio_at_a_control_risk(name, ratio, risk):
    assert expit(treated_log_odds(Measure(name), logit(0.3), np.log(ratio))) == pytest.approx(risk)


@pytest.mark.parametrize("name", ["odds_ratio", "risk_ratio"])
def test_the_average_over_control_risks_matches_simulation(known_population, name):
    risks, ratio = np.array([0.02, 0.3, 0.8]), np.exp(np.random.default_rng(0).normal(0.2, 0.6, (10**6, 1)))
    treated = np.minimum(risks * ratio, 1) if name == "risk_ratio" else expit(logit(risks) + np.log(ratio))
    found = effects.over_control_risks(known_population(0, 0.2, 0, 0.6, 0, draws=1), risks, Measure(name))
    assert expit(found)[:, 0, 0] == pytest.approx([risks.mean(), treated.mean()], abs=5e-4)


@pytest.mark.parametrize(
    ("name", "centre", "spread", "text"),
    [
        ("odds_ratio", 0.8, 0.1, "0.80 (0.60 to 1.00)"),
        ("odds_ratio", 0.999, 0.001, "0.999 (0.997 to 1.001)"),
        ("mean_difference", -1500, 300, "−1,500 (−2,100 to −900)"),
        ("mean_difference", 0.002, 0.001, "0.0020 (0.0000 to 0.0040)"),
        ("proportion", 0.1, 0.0499, "10.0% (<0.1% to 20.0%)"),
    ],
)
def test_decimals_suit_the_interval(name, centre, spread, text):
    fixed = Fixed.to_show(Measure(name), centre + spread * stats.norm.ppf(np.linspace(0.001, 0.999, 999)))
    assert (
        fixed.worded({"median": centre, "lower": centre - 2 * spread, "upper": centre + 2 * spread}) == text
    )


@pytest.fixture(scope="module")
def uncertain():
    rng = np.random.default_rng(0)
    ranges = [(-2.4, -2), (-2.9, -2.3), (0.5, 1.5), (0.4, 1.2), (0.3, 0.99)]
    return StudyPopulation(*(rng.uniform(low, high, (2, 500)) for low, high in ranges))


def test_a_new_study_matches_simulation(uncertain, simulate_studies):
    control, treated = simulate_studies(uncertain, 1000, np.random.default_rng(1)).T
    effect, noise = treated - control, 4 * 0.5 / np.sqrt(len(control))
    assert np.mean(uncertain.tau**2) + uncertain.effect.var() == pytest.approx(effect.var(), rel=0.01)
    assert uncertain.share_above(0).mean() == pytest.approx(np.mean(effect > 0), abs=noise)
    limits = effects.prediction_interval(uncertain, scale(0.1), 0.9).iloc[0]
    shares = [np.mean(np.exp(effect) < limits[key]) for key in ("lower", "median", "upper")]
    assert shares == pytest.approx([0.05, 0.5, 0.95], abs=noise)


@pytest.mark.parametrize("values", [(-2, -2.5, 0.5, 0.7, 0.8), (-9, -8, 4, 2, 0.1), (3, 4, 1.5, 1, -0.4)])
def test_measures_match_their_definitions(known_population, values):
    control, treated, sd_control, sd_treated, cor = values
    found = measures(known_population(*values, draws=1), 0.2)

    def averaged(mean, sd):
        return integrate.quad(lambda z: expit(mean + sd * z) * stats.norm.pdf(z), -12, 12)[0]

    odds = 0.25 * np.exp(treated - control)
    risks = {
        "": (expit(control), expit(treated)),
        "_averaged": (averaged(control, sd_control), averaged(treated, sd_treated)),
        "_at_baseline": (0.2, odds / (1 + odds)),
        "_given_baseline": (0.2, expit(treated + cor * sd_treated * (logit(0.2) - control) / sd_control)),
    }
    for scope, (p, q) in risks.items():
        expected = {"risk_control": p, "risk_treated": q, "risk_ratio": q / p, "risk_difference": q - p}
        for name, value in expected.items():
            assert found[name + scope] == pytest.approx(value, rel=1e-5)
        assert found[f"odds_ratio{scope}"] == pytest.approx(q * (1 - p) / (p * (1 - q)), rel=1e-5)


def test_thresholds_look_away_from_no_effect(uncertain):
    draws = measures(uncertain, 0.1)
    threshold = SmallestEffects(odds_ratio=0.7, risk_ratio=1.02, risk_difference=-0.03)
    table = effects.probabilities(draws, uncertain, threshold, scale(0.1)).set_index(
        ["effect", "measure", "side", "value"]
    )
    found, effect = table["probability"].to_dict(), uncertain.treated - uncertain.control
    assert found["pooled", "odds_ratio", "below", 0.7] == np.mean(effect < np.log(0.7))
    assert found["pooled", "risk_ratio", "above", 1.02] == np.mean(effect > logit(0.102) - logit(0.1))
    assert found["pooled", "risk_difference", "below", -0.03] == np.mean(effect < logit(0.07) - logit(0.1))
    in_new_study = stats.norm.cdf(np.log(0.7), effect, uncertain.tau).mean()
    assert found["new_study", "odds_ratio", "below", 0.7] == pytest.approx(in_new_study)


def test_a_threshold_of_no_effect_is_refused():
    with pytest.raises(ValueError, match="one side of no effect"):
        SmallestEffects(odds_ratio=1)


def difference(median, lower, upper):
    return {
        "median": median,
        "lower": lower,
        "upper": upper,
        "mcse_median": 0,
        "mcse_lower": 0,
        "mcse_upper": 0,
    }


@pytest.mark.parametrize(
    ("limits", "event_is", "text"),
    [
        ((-0.02, -0.04, -0.01), "bad", "50 to benefit (25 to 100)"),
        ((-0.02, -0.04, -0.01), "good", "50 to harm (25 to 100)"),
        ((0.02, 0.01, 0.4), None, "50 for one event more (2.5 to 100)"),
        ((-0.02, -0.05, 0.01), "bad", "50 to benefit (20 to benefit, through ∞, to 100 to harm)"),
    ],
)
def test_number_needed_to_treat(limits, event_is, text):
    needed = effects.numbers_needed(pd.DataFrame([difference(*limits)], ["risk_difference"])).iloc[0]
    others = dict.fromkeys(field.name for field in fields(Words))
    assert Words(**others | {"event_is": event_is}).needed(needed) == text


def test_a_rare_events_difference_is_given_in_whole_people():
    assert per_so_many(difference(-2e-5, -6e-5, 1e-5)) == ("2 fewer", "100,000", "6 fewer to 1 more")


def test_whole_people_are_not_rounded_further_than_in_the_table_beside_them():
    row = difference(-0.0024, -0.0032, 0.0032) | {"mcse_upper": 0.0002}
    assert per_so_many(row) == ("24 fewer", "10,000", "32 fewer to 32 more")
