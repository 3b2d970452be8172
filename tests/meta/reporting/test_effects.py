import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import integrate, stats
from scipy.special import expit, logit

from ratepool.designs.meta.reporting import effects, estimands
from ratepool.designs.meta.reporting.population import Population
from ratepool.designs.meta.reporting.words import Words, per_so_many
from ratepool.designs.meta.settings import Threshold

WORDS = Words("falls", "people", "usual", "new", None, "95%", "")


def posterior_of(population):
    p, sample = population, ("chain", "draw")
    return xr.Dataset(
        {
            "b": ((*sample, "coefficient"), np.stack([p.control, p.treated], axis=-1)),
            "sd": ((*sample, "grouping"), np.stack([p.sd_control, p.sd_treated], axis=-1)),
            "cor": ((*sample, "pair"), p.cor[..., None]),
        }
    )


def measures(population, baseline, follow_baseline):
    posterior = posterior_of(population)
    wanted = estimands.measures(np.ones(1), WORDS, baseline, follow_baseline)
    return {each.name: each.of(posterior) for each in wanted}


def test_an_estimand_follows_the_posterior_that_it_is_given(known_population):
    odds_ratio = next(estimands.measures(np.ones(1), WORDS, 0.1, follow_baseline=False))
    found = [odds_ratio.of(posterior_of(known_population(-2, mean, 1, 1, 0)))[0, 0] for mean in (-3, -1, -3)]
    assert found == pytest.approx(np.exp([-1, 1, -1]))


@pytest.fixture(scope="module")
def uncertain():
    rng = np.random.default_rng(0)
    ranges = [(-2.4, -2), (-2.9, -2.3), (0.5, 1.5), (0.4, 1.2), (0.3, 0.99)]
    return Population(*(rng.uniform(low, high, (2, 500)) for low, high in ranges))


def test_a_new_study_matches_simulation(uncertain, simulate_studies):
    control, treated = simulate_studies(uncertain, 1000, np.random.default_rng(1)).T
    effect, noise = treated - control, 4 * 0.5 / np.sqrt(len(control))
    assert np.mean(uncertain.tau**2) + uncertain.effect.var() == pytest.approx(effect.var(), rel=0.01)
    assert uncertain.share_above(0).mean() == pytest.approx(np.mean(effect > 0), abs=noise)
    limits = effects.prediction_interval(uncertain, 0.9).iloc[0]
    shares = [np.mean(np.exp(effect) < limits[key]) for key in ("lower", "median", "upper")]
    assert shares == pytest.approx([0.05, 0.5, 0.95], abs=noise)


@pytest.mark.parametrize("values", [(-2, -2.5, 0.5, 0.7, 0.8), (-9, -8, 4, 2, 0.1), (3, 4, 1.5, 1, -0.4)])
def test_measures_match_their_definitions(known_population, values):
    control, treated, sd_control, sd_treated, cor = values
    found = measures(known_population(*values, draws=1), 0.2, follow_baseline=True)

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
        assert found.get(f"odds_ratio{scope}", found["odds_ratio"]) == pytest.approx(
            q * (1 - p) / (p * (1 - q)), rel=1e-5
        )


def test_thresholds_look_away_from_no_effect(uncertain):
    draws = measures(uncertain, 0.1, follow_baseline=False)
    threshold = Threshold(odds_ratio=0.7, risk_ratio=1.02, risk_difference=-0.03)
    table = effects.probabilities(draws, uncertain, threshold).set_index(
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
        Threshold(odds_ratio=1)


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
    assert Words("falls", "people", "usual", "new", event_is, "95%", "").needed(needed) == text


def test_a_rare_events_difference_is_given_in_whole_people():
    assert per_so_many(difference(-2e-5, -6e-5, 1e-5)) == ("2 fewer", "100,000", "6 fewer to 1 more")
