"""Estimates and predictions with random slopes, against plain loops over the draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ratepool.designs.rates.reporting import combinations, units
from ratepool.designs.rates.reporting.curves import curves
from ratepool.designs.rates.reporting.predictions import predictions
from ratepool.designs.rates.reporting.slopes import slope_table

FORMULA = "falls | rate(n) ~ years + (1 | doctor) + (1 + years | clinic)"


def clinic_variance(fit, years):
    intercept, slope = fit.sd[:, 1:].T
    return intercept**2 + 2 * years * fit.cor[:, 0] * intercept * slope + (years * slope) ** 2


def test_the_variation_is_that_at_the_chosen_values(visits, made_up):
    fit = made_up(visits, FORMULA, at={"years": 2})
    variance = clinic_variance(fit, 2)
    groups = stats.lognorm(np.sqrt(variance + fit.sd[:, 0] ** 2), scale=np.exp(fit.b @ [1, 2]))
    assert fit.draws["averaged_rate"].ravel() == pytest.approx(groups.mean())
    median = np.exp(stats.halfnorm(scale=np.sqrt(2 * variance)).median())
    assert fit.draws["median_rate_ratio_clinic"].ravel() == pytest.approx(median)
    assert fit.estimands.medians["clinic"].label == "Median rate ratio between clinics (years: 2)"
    assert fit.estimands.medians["doctor"].label == "Median rate ratio between doctors"
    slopes = stats.lognorm(fit.sd[:, 2], scale=np.exp(fit.b[:, 1]))
    assert fit.draws["low_rate_ratio_clinic__years"].ravel() == pytest.approx(slopes.ppf(0.1))
    assert fit.draws["cor_clinic__Intercept__years"].ravel() == pytest.approx(fit.cor[:, 0])


def test_predictions_use_each_rows_own_variance(visits, made_up):
    new = pd.DataFrame({"clinic": ["Mu", "Fresh", "Fresh"], "doctor": "q", "years": [2, 2, 0.5]})
    fit = made_up(visits, FORMULA, new_rows=new)
    table = predictions(fit.model, fit.data.new_rows, fit.words, 0.9)
    known = np.exp(fit.b @ [1, 2] + fit.r[:, 1] + fit.r[:, 7] + 2 * fit.r[:, 12])
    assert table["rate_mean"][0] == pytest.approx(known.mean())
    for row, years in ((1, 2), (2, 0.5)):
        groups = stats.lognorm(
            np.sqrt(clinic_variance(fit, years)), scale=np.exp(fit.b @ [1, years] + fit.r[:, 1])
        )
        assert groups.cdf(table["rate_upper"][row]).mean() == pytest.approx(0.95, abs=2e-4)


def test_a_unit_stands_where_its_own_rows_put_it(visits, made_up):
    fit = made_up(visits, FORMULA)
    cells = units.DistinctRows.of(fit.model)
    table = units.unit_table(fit.model, cells, 1, fit.words, 0.9)
    for place, (_, rows) in enumerate(visits.groupby("clinic", sort=False)):
        if not rows["n"].any():  # with no exposure, its distinct rows weigh equally
            rows = rows.drop_duplicates(["doctor", "years"])
        years, weights = rows["years"].to_numpy(), rows["n"] if rows["n"].any() else None
        own = fit.r[:, [3 + place]] + fit.r[:, [8 + place]] * years
        rest = fit.b @ [np.ones(len(rows)), years] + fit.r[:, rows["doctor"].map("pqr".index)]
        effect = np.average(own, axis=1, weights=weights)
        assert table["adjusted_mean"][place] == pytest.approx(
            np.average(np.exp(own + rest), 1, weights).mean()
        )
        assert table["rate_ratio_median"][place] == pytest.approx(np.exp(np.median(effect)))
        assert table["p_above_typical"][place] == np.mean(effect > 0)


def test_a_unit_whose_slope_never_acts_is_exactly_typical(visits, made_up):
    fit = made_up(visits, "falls | rate(n) ~ (0 + urban | clinic)")
    table = units.unit_table(fit.model, units.DistinctRows.of(fit.model), 0, fit.words, 0.9).set_index("unit")
    assert table.loc[["007", "Alpha"], "p_above_typical"].between(0.4, 0.6).all()
    assert table.loc["007", "rate_ratio_upper"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("terms", "coefficient"),
    [
        ("age + sex + (sex || clinic)", 2),
        ("age + (sex || clinic)", None),
        ("0 + sex + (sex || clinic)", "relative"),
    ],
)
def test_each_units_slope_adds_the_fixed_term_that_it_has(visits, made_up, terms, coefficient):
    fit = made_up(visits, f"falls | trials(n) ~ {terms}")
    (slope,) = fit.estimands.slopes
    table, own = slope_table(fit.model, slope, fit.words, 0.9), fit.r[:, 5:]
    assert table["against_typical_upper"].to_numpy() == pytest.approx(np.exp(np.quantile(own, 0.95, axis=0)))
    if coefficient == "relative":
        assert "odds_ratio_median" not in table
    else:
        whole = own + (fit.b[:, [coefficient]] if coefficient else 0)
        assert table["odds_ratio_median"].to_numpy() == pytest.approx(np.exp(np.median(whole, axis=0)))


def test_a_slope_with_no_fixed_term_gets_no_contrast_or_curve(visits, made_up):
    fit = made_up(visits, "falls | rate(n) ~ urban + (sex + years || clinic)")
    found = combinations.compare(fit.model, fit.choices, fit.words, 0.9)
    assert set(found.contrasts["label"]) == {"urban: 1 vs 0"}
    assert curves(fit.model, fit.choices, fit.words, 0.9).empty


def test_a_slope_that_rests_on_a_few_people_is_withheld(made_up):
    men = {"Ash": 10, "Elm": 2, "Oak": 18, "Yew": 0, "Fir": 7}  # of 20 people in each
    people = [(ward, "M" if at < some else "F", at % 2) for ward, some in men.items() for at in range(20)]
    fit = made_up(pd.DataFrame(people, columns=["ward", "sex", "died"]), "died ~ sex + (sex | ward)")
    (slope,) = fit.estimands.slopes
    table = slope_table(fit.model, slope, fit.words, 0.9)
    assert table["unit"].tolist() == ["Ash", "Yew", "Fir"]
