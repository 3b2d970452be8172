"""Rates and effects averaged over the case mix, against sums over every row."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from ratepool.designs.rates.reporting.casemix import MOST_CASES
from ratepool.designs.rates.reporting.effects import average_effects
from ratepool.designs.rates.reporting.results import estimate_tables

SCORES = stats.norm.ppf((np.arange(50) + 0.5) / 50)


@pytest.fixture
def mixed(made_up):
    """With more distinct rows than there may be cases."""
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"ward": rng.integers(6, size=600), "sex": rng.choice(["F", "M"], 600)})
    rows = rows.assign(age=rng.normal(0, 1, 600).round(3), score=rng.normal(0, 1.2, 600).round(3))
    rows = rows.assign(n=rng.integers(2, 30, 600), falls=1)
    fit = made_up(rows, "falls | trials(n) ~ sex * age + offset(score) + (1 | ward)")

    def rates(shift=0, **changes):
        """By draw, over all the rows."""
        male, age = (it := rows.assign(**changes))["sex"] == "M", it["age"]
        eta = fit.b @ [np.ones(600), male, age, male * age] + rows["score"].to_numpy()
        return expit(eta + shift) @ rows["n"].to_numpy() / rows["n"].sum()

    return fit, rows, rates


def test_the_headline_and_a_new_group_are_for_the_observed_rows(mixed):
    fit, _, rates = mixed
    assert len(fit.estimands.cases.profiles) <= MOST_CASES
    groups = np.array([rates(fit.sd * score) for score in SCORES])
    assert fit.draws["typical_rate"].ravel() == pytest.approx(rates(), rel=1e-3)
    assert fit.draws["averaged_rate"].ravel() == pytest.approx(groups.mean(axis=0), rel=5e-3)
    assert fit.draws["high_rate"].ravel() == pytest.approx(rates(fit.sd * stats.norm.ppf(0.9)), rel=1e-3)
    tables = estimate_tables(fit.model, fit.estimands, fit.draws, fit.choices, fit.words, 0.8)
    new = tables["estimates"].set_index("name").loc["new_group_rate", ["lower", "median", "upper"]]
    assert new.tolist() == pytest.approx(np.quantile(groups, [0.1, 0.5, 0.9]), rel=0.01)


def test_each_predictor_has_one_average_effect(mixed):
    fit, rows, rates = mixed
    table, draws = average_effects(fit.model, fit.choices, fit.words, 0.9)
    assert table["predictor"].tolist() == ["sex", "sex", "age", "age"]
    wanted = rates(sex="M") - rates(sex="F")
    assert draws["average_difference[sex=M vs F]"].ravel() == pytest.approx(wanted, abs=2e-4)
    low, high = rows["age"].quantile([0.25, 0.75], interpolation="lower")
    wanted = rates(age=high) / rates(age=low)
    assert draws[f"average_ratio[age={high} vs {low}]"].ravel() == pytest.approx(wanted, rel=1e-3)
