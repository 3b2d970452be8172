"""The beta-blocker trials, against the figures of a brms run with 388,000 draws."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import expit

PARAMETERS = {  # mean, SD, lower and upper, each to two decimals
    "b_control_Intercept": (-2.21, 0.13, -2.47, -1.96),
    "b_treated_Intercept": (-2.45, 0.12, -2.70, -2.21),
    "sd_study__control_Intercept": (0.54, 0.11, 0.37, 0.78),
    "sd_study__treated_Intercept": (0.51, 0.10, 0.35, 0.75),
    "cor_study__control_Intercept__treated_Intercept": (0.92, 0.07, 0.73, 1.00),
}


@pytest.fixture(scope="module")
def table(worked_results):
    return lambda name: pd.read_csv(worked_results / "beta_blockers" / "tables" / f"{name}.csv")


@pytest.mark.parametrize("name", PARAMETERS)
def test_parameters(table, name):
    row = table("parameters").set_index("name").loc[name]
    errors = row[["mcse_mean", "mcse_mean", "mcse_lower", "mcse_upper"]]
    for key, expected, error in zip(("mean", "sd", "lower", "upper"), PARAMETERS[name], errors, strict=True):
        assert row[key] == pytest.approx(expected, abs=0.005 + 4 * error)
    assert row["rhat"] < 1.01
    assert row["ess_bulk"] > 4000


@pytest.mark.parametrize(
    ("name", "expected"), [("p_higher_risk_treated", 0.131), ("p_more_events_treated", 0.285)]
)
def test_probabilities_for_a_new_trial(table, name, expected):
    row = table("estimates").set_index("name").loc[name]
    assert row["mean"] == pytest.approx(expected, abs=0.0005 + 4 * row["mcse_mean"])


def test_fixed_risks(table):
    assert table("fixed_risks")["p_more_events_treated"].item() == pytest.approx(0.27715, abs=5e-6)


def test_the_heat_map_holds_the_reported_probability_above_its_diagonal(table):
    cells, estimates = table("new_trial"), table("estimates").set_index("name")
    assert len(cells) == 101**2
    above = cells.query("treated_from > control_from")["probability"].sum()
    assert above == pytest.approx(estimates.loc["p_more_events_treated", "mean"], abs=1e-4)


def test_estimates_follow_from_the_saved_draws(table, worked_results):
    posterior = xr.load_datatree(worked_results / "beta_blockers" / "posterior.nc")["posterior"].dataset
    arms = ("control", "treated")
    control, treated = (posterior["b"].sel(coefficient=f"{arm}_Intercept", drop=True) for arm in arms)
    first, second = (posterior["sd"].sel(grouping=f"study__{arm}_Intercept", drop=True) for arm in arms)
    medians = table("estimates").set_index("name")["median"]
    assert medians["odds_ratio"] == pytest.approx(np.median(np.exp(treated - control)))
    assert medians["risk_ratio"] == pytest.approx(np.median(expit(treated) / expit(control)))
    variance = first**2 + second**2 - 2 * posterior["cor"].squeeze("pair") * first * second
    assert medians["tau"] == pytest.approx(np.median(np.sqrt(variance)))

    in_control, in_treated = (
        posterior["r"].sel(unit=[f"study[{study},{arm}_Intercept]" for study in table("studies")["study"]])
        for arm in arms
    )
    log_ratios = treated - control + in_treated.drop_vars("unit") - in_control.drop_vars("unit")
    each = np.exp(log_ratios).quantile([0.025, 0.5, 0.975], ["chain", "draw"])
    shrunken = table("studies")[["shrunken_lower", "shrunken_median", "shrunken_upper"]]
    assert pytest.approx(each.to_numpy()) == shrunken.to_numpy().T


def test_the_page_says_how_sure_it_is_and_what_the_prediction_means(table, worked_results):
    page = (worked_results / "beta_blockers" / "report.html").read_text("utf-8")
    below = table("probabilities").query("side == 'below'").set_index("effect")["probability"]
    assert f"that direction is almost certain (probability {below['pooled']:.1%})" in page
    assert "may be absent or reversed" in page
    assert f"the same way in a new study is {below['new_study']:.0%}" in page


def test_numbers_needed_are_filed_as_the_page_gives_them(table, worked_results):
    row = table("numbers_needed").iloc[0]
    assert (row["number"], row["direction"]) == (-row["median"], "to benefit")
    assert row["text"].startswith(f"{row['number']:.0f} to benefit (")
    assert row["text"] in (worked_results / "beta_blockers" / "report.html").read_text("utf-8")
