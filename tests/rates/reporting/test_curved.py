"""What a report makes of a curve, from made-up draws."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ratepool.designs.rates.reporting.curves import curves
from ratepool.designs.rates.reporting.effects import average_effects
from ratepool.designs.rates.reporting.predictions import predictions
from ratepool.designs.rates.reporting.sections.curves import _moves
from ratepool.problems import InputError


def test_every_estimate_uses_the_fitted_basis(visits, made_up):
    """Each is at an age that the data have, so its basis is that row of the fit's own design."""
    ages, row = visits["age"], 7
    keys = {"at": {"age": str(ages[row])}, "new_rows": visits.loc[[row], ["age"]]}
    fit = made_up(visits, "falls | trials(n) ~ ns(age, 4)", **keys)
    rates = expit(fit.data.model_input.design @ fit.b.T)
    at = dict(zip(ages, rates, strict=True))
    np.testing.assert_allclose(fit.draws["typical_rate"].ravel(), rates[row])
    assert predictions(fit.model, fit.data.new_rows, fit.words, 0.9)["rate_mean"][0] == pytest.approx(
        rates[row].mean()
    )
    curve = curves(fit.model, fit.choices, fit.words, 0.9)
    assert curve["median"].iloc[[0, -1]].tolist() == pytest.approx(
        [np.median(at[ages.min()]), np.median(at[ages.max()])]
    )

    low, middle, high = ages.quantile([0.1, 0.5, 0.9], interpolation="lower")
    odds = {age: at[age] / (1 - at[age]) for age in (low, middle, high)}
    assert [one.name for one in fit.estimands.ratios] == ["odds_ratio_age[low]", "odds_ratio_age[high]"]
    np.testing.assert_allclose(fit.draws["odds_ratio_age[high]"].ravel(), odds[high] / odds[middle])
    draws = average_effects(fit.model, fit.choices, fit.words, 0.9)[1]
    np.testing.assert_allclose(draws[f"average_ratio[age={low} vs {middle}]"].ravel(), at[low] / at[middle])

    mixed = made_up(visits, "falls | trials(n) ~ ns(age, 4)")
    np.testing.assert_allclose(mixed.draws["typical_rate"].ravel(), np.average(rates, 0, visits["n"]))


def test_what_interacts_with_a_curve_has_a_line_and_no_ratio(visits, made_up):
    fit = made_up(visits, "falls | trials(n) ~ urban + sex * poly(age, 2)")
    assert [one.label.partition(":")[0] for one in fit.estimands.ratios] == [
        "Odds ratio, urban",
        *["Odds ratio, age"] * 2,
    ]
    assert fit.estimands.ratios[1].label.endswith(" (sex: F)")
    assert set(curves(fit.model, fit.choices, fit.words, 0.9)["line"]) == {"sex: F", "sex: M"}


def test_bands_are_compared_by_name_and_drawn_as_steps(visits, made_up):
    fit = made_up(visits, "falls | trials(n) ~ cut(age, c(0, 45, 60, Inf))")
    effects = average_effects(fit.model, fit.choices, fit.words, 0.9)[0]
    assert effects["label"].unique().tolist() == ["age: (45,60] vs (0,45]", "age: (60,Inf] vs (0,45]"]
    curve = curves(fit.model, fit.choices, fit.words, 0.9)
    steps = np.flatnonzero(np.abs(np.diff(curve["median"])) > 1e-9)
    assert curve["value"][[*steps, *steps + 1]].tolist() == pytest.approx([45, 60, 45, 60])


def test_a_hinge_beyond_the_deciles_is_compared_at_the_extreme(visits, made_up):
    oldest = visits["age"].max()
    fit = made_up(visits, f"falls | trials(n) ~ pmax(age, {oldest - 1})")
    (label,) = average_effects(fit.model, fit.choices, fit.words, 0.9)[0]["label"].unique()
    assert label.startswith(f"age: {oldest} vs")


@pytest.mark.parametrize(
    "term", ["cut(age, c(0, 50, 90, Inf))", "age + pmax(age - 90, 0)", "age + pmin(90, age)"]
)
def test_a_band_or_hinge_of_a_few_people_is_withheld(made_up, term):
    people = pd.DataFrame({"age": [*range(30, 80), 95, 97, 99], "ill": [0, 1] * 26 + [0]})
    fit = made_up(people, f"ill ~ {term}")
    assert fit.model.privacy.secret_coefficients[-1]
    assert fit.model.withholds([{"age": 97.0}, {"age": 60.0}]).tolist() == [True, False]
    assert curves(fit.model, fit.choices, fit.words, 0.9)["value"].max() <= 90


def test_a_chosen_value_must_lie_in_a_band(visits, configured):
    with pytest.raises(InputError, match="at: these values are in no band"):
        configured(visits, "falls | trials(n) ~ cut(age, c(20, 50, 80))", at={"age": "90"})


@pytest.mark.parametrize(
    ("medians", "moves"),
    [
        ([1, 2, 3, 2.999, 3.001, 2], ["rises", "falls"]),
        ([3, 3, 3], []),
        ([2, 2, 1, 1, 3, 0], ["falls", "rises", "falls"]),
    ],
)
def test_a_line_s_shape_ignores_wavering(medians, moves):
    assert _moves(np.array(medians, float)) == moves
