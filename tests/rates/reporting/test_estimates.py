import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from ratepool.designs.rates.reporting import combinations
from ratepool.designs.rates.reporting.curves import curves
from ratepool.designs.rates.reporting.predictions import predictions

FORMULA = "falls | trials(n) ~ sex * urban + age + offset(log(years)) + (1 | clinic) + (1 | doctor)"
SCORES = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)


def log_odds(fit, male, urban, age, years=1):
    return fit.b @ [1, male, urban, age, male * urban] + np.log(years)


def over_groups(centres, sds):
    """Draws x equally likely rates."""
    return expit(centres[:, None] + sds[:, None] * SCORES)


def test_typical_and_averaged_rates_at_chosen_values(visits, made_up):
    fit = made_up(visits, FORMULA, at={"sex": "M", "urban": 1, "age": 50, "years": 2})
    found = fit.draws
    centres = log_odds(fit, 1, 1, 50, 2)
    groups = over_groups(centres, np.hypot(*fit.sd.T))
    assert found["typical_rate"].ravel() == pytest.approx(expit(centres))
    assert found["averaged_rate"].ravel() == pytest.approx(groups.mean(axis=1), rel=1e-4)
    for name, share in (("low_rate", 0.1), ("high_rate", 0.9)):
        assert found[name].ravel() == pytest.approx(np.quantile(groups, share, axis=1), rel=5e-3)


def test_variation_matches_simulated_groups(visits, made_up):
    fit, rng = made_up(visits, FORMULA), np.random.default_rng(1)
    found = fit.draws
    clinics, doctors = rng.normal(0, fit.sd[0, :, None, None], (2, 2, 500_000))
    odds = np.exp(doctors)
    latent = clinics[0] + doctors[0] + rng.logistic(size=500_000)
    median = np.median(odds.max(axis=0) / odds.min(axis=0))
    assert found["median_odds_ratio_doctor"][0, 0] == pytest.approx(median, rel=0.005)
    assert found["variance_share_clinic"][0, 0] == pytest.approx(clinics.var() / latent.var(), rel=0.01)


def test_odds_ratios_leave_out_what_stands_for_an_intercept(visits, made_up):
    fit = made_up(visits, "falls | trials(n) ~ 0 + sex + age + sex:age")
    found = {one.name: one for one in fit.estimands.ratios}
    assert list(found) == ["odds_ratio_age", "odds_ratio_sexM:age"]
    assert found["odds_ratio_sexM:age"].label.startswith("Ratio of odds ratios")
    assert fit.draws["odds_ratio_age"].ravel() == pytest.approx(np.exp(fit.b[:, 2]))


def test_combinations_and_contrasts(visits, made_up):
    fit = made_up(visits, FORMULA, at={"age": 50, "years": 1})
    found = combinations.compare(fit.model, fit.choices, fit.words, 0.9)
    rates, contrasts = found.rates.set_index("name"), found.contrasts.set_index("name")
    men, women = log_odds(fit, 1, 1, 50), log_odds(fit, 0, 1, 50)
    cell, rows = rates.loc["typical_rate[sex=M,urban=1]"], visits.query("sex == 'M' and urban == 1")
    assert len(rates) == 8 and cell["median"] == pytest.approx(np.median(expit(men)))
    assert cell["raw_rate"] == pytest.approx(rows["falls"].sum() / rows["n"].sum())

    difference = contrasts.loc["typical_difference[sex=M vs F,urban=1]"]
    assert difference["lower"] == pytest.approx(np.quantile(expit(men) - expit(women), 0.05))
    assert difference["p_higher"] == np.mean(men > women)
    first, second = (over_groups(one, np.hypot(*fit.sd.T)).mean(axis=1) for one in (men, women))
    ratio = contrasts.loc["averaged_ratio[sex=M vs F,urban=1]"]
    assert ratio["median"] == pytest.approx(np.median(first / second), rel=1e-4)

    young, old = np.quantile(visits["age"], [0.25, 0.75], method="lower")
    by_age = contrasts.loc[f"typical_ratio[age={old} vs {young},sex=F,urban=0]"]
    wanted = expit(log_odds(fit, 0, 0, old)) / expit(log_odds(fit, 0, 0, young))
    assert by_age["median"] == pytest.approx(np.median(wanted))
    assert not contrasts.index.str.contains("years").any()


def test_too_many_combinations_change_one_factor_at_a_time(visits, made_up, monkeypatch):
    monkeypatch.setattr(combinations, "MOST_COMBINATIONS", 3)
    monkeypatch.setattr(combinations, "MOST_CONTRASTS", 3)
    fit = made_up(visits, "falls | trials(n) ~ sex * urban", at={"urban": 1})
    found = combinations.compare(fit.model, fit.choices, fit.words, 0.9)
    assert found.rates["label"].tolist() == ["sex: F; urban: 1", "sex: M; urban: 1", "sex: F; urban: 0"]
    assert found.contrasts["where"].unique().tolist() == ["urban: 1", "sex: F"]


def test_curves_follow_a_number_for_each_level(visits, made_up):
    fit = made_up(visits, FORMULA, at={"years": 1})
    table = curves(fit.model, fit.choices, fit.words, 0.9)
    men = table[table["line"] == "sex: M"]
    assert set(table["predictor"]) == {"age"}
    assert men["value"].iloc[[0, -1]].tolist() == [visits["age"].min(), visits["age"].max()]
    wanted = [np.quantile(expit(log_odds(fit, 1, 0, age)), 0.95) for age in men["value"]]
    assert men["upper"].tolist() == pytest.approx(wanted)


def test_predictions_keep_known_effects_and_integrate_new_ones(visits, made_up):
    new = pd.DataFrame({"clinic": ["Mu", "Fresh", "Fresh", "Mu"], "doctor": ["q", "q", "z", "q"]})
    new = new.assign(sex="M", urban=1, age=60, years=2, n=40)
    fit = made_up(visits, FORMULA, new_rows=new)
    table = predictions(fit.model, fit.data.new_rows, fit.words, 0.9)
    fixed, clinic, doctor = log_odds(fit, 1, 1, 60, 2), fit.r[:, 4], fit.r[:, 6]
    known = expit(fixed + clinic + doctor)
    wanted = [
        known,
        over_groups(fixed + doctor, fit.sd[:, 0]),
        over_groups(fixed, np.hypot(*fit.sd.T)),
        known,
    ]
    assert table["new"].tolist() == ["", "clinic", "clinic, doctor", ""]
    for row, rates in zip(table.itertuples(), wanted, strict=True):
        assert row.rate_mean == pytest.approx(rates.mean(), rel=1e-4)
        assert [row.rate_lower, row.rate_upper] == pytest.approx(np.quantile(rates, [0.05, 0.95]), rel=3e-3)
        before, at = (stats.binom.cdf(row.count_upper - less, 40, rates).mean() for less in (1, 0))
        assert before < 0.95 <= at
