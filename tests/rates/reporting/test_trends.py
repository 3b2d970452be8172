import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit

from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.results import compare_units
from ratepool.designs.rates.reporting.trends import Trends
from ratepool.problems import InputError

PLAIN = "falls | trials(n) ~ (1 | ward)"


def wards(slopes, size=2000, scatter=0.0):
    rng = np.random.default_rng(1)
    rows = pd.DataFrame(
        [(f"w{at}", when) for at in range(len(slopes)) for when in range(6)], columns=["ward", "when"]
    )
    eta = -2 + np.repeat(slopes, 6) * rows["when"] / 5 + rng.normal(0, scatter, len(rows))
    return rows.assign(n=size, falls=rng.binomial(size, expit(eta)))


@pytest.fixture
def trends(made_up):
    def find(rows, formula=PLAIN, **keys):
        fit = made_up(rows, formula, time="when", **keys)
        fitted = FittedValues.of(fit.model)
        (one,) = compare_units(fit.model, fitted, fit.choices, fit.words, fit.settings)
        return Trends.of(fit.model, fitted, one, 0.95)

    return find


def test_a_units_change_is_that_of_its_own_regression(trends):
    rows = wards([0.9, -0.9, *[0] * 18])
    found, own = trends(rows), rows.head(6)

    def deviance(line):
        return -stats.binom.logpmf(own["falls"], own["n"], expit(line[0] + line[1] * own["when"] / 5)).sum()

    assert found.units["change"][0] == pytest.approx(
        np.exp(optimize.minimize(deviance, [-2, 0]).x[1]), rel=1e-3
    )
    assert found.units["trend"].tolist() == ["rising", "falling", *["none"] * 18] and found.shared == "none"


def test_a_shared_trend_counts_and_so_does_missing_it(trends):
    found = trends(wards([0, *[-0.8] * 19]), "falls | trials(n) ~ when + (1 | ward)")
    assert found.shared == "falling" and found.units["trend"].tolist() == ["none", *["falling"] * 19]
    assert found.units["against_others"].tolist() == ["rising", *["none"] * 19]


def test_scatter_from_period_to_period_is_no_trend(trends):
    assert set(trends(wards([0] * 40, size=100_000, scatter=0.3)).units["trend"]) == {"none"}


def test_a_path_with_a_small_count_is_withheld_with_another(trends):
    rows = wards([0] * 6)
    rows.loc[2, "falls"] = 3
    found = trends(rows, "falls | trials(n) ~ factor(when) + (1 | ward)", suppress_below=5)
    assert set(found.paths["unit"]) == {"w2", "w3", "w4", "w5"} and found.units["change"][:2].isna().all()


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (["Q3 2023", "Q4 2023", "Q1 2024"], None),
        (["Q3 23", "Q4 23", "Q1 24"], None),
        (["2009-10", "2010-11", "2011-12"], None),
        (["March", "April", "December"], None),
        (["9", "10", "12"], None),
        (["2023-11-30", "2023-12-31", "2024-01-31"], None),
        (
            [f"2023-{month:02}-{day:02}" for month in (1, 2, 3) for day in range(1, 21)],
            ["2023-01", "2023-02", "2023-03"],
        ),
    ],
)
def test_periods_are_in_the_calendars_order(configured, values, labels):
    rows = pd.DataFrame([(ward, when, 3, 9) for ward in "ab" for when in values[::-1]])
    data, _ = configured(
        rows.set_axis(["ward", "when", "falls", "n"], axis=1), PLAIN, time="when", distinct_rows=True
    )
    assert data.periods.labels == (labels or values)
    assert data.periods.index[0] == len(data.periods.labels) - 1


@pytest.mark.parametrize(
    ("column", "is_time"), [("fiscal_year", True), ("birth_year", False), ("dose", False)]
)
def test_time_is_guessed_only_from_its_name(configured, column, is_time):
    data, _ = configured(wards([0, 0]).rename(columns={"when": column}), f"{PLAIN} + {column}")
    assert (data.periods is not None) == is_time


def test_periods_with_no_order_need_their_levels(configured):
    rows = wards([0, 0]).assign(when=["before", "after"] * 6)
    with pytest.raises(InputError, match="does not show its order"):
        configured(rows, PLAIN, time="when")
    data, _ = configured(rows, PLAIN, time="when", factors={"when": ["before", "after"]})
    assert data.periods.labels == ["before", "after"]
