"""The expected figures come from metafor (rma.mh, rma.peto, rma with test="knha", regtest)."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.contingency_tables import StratifiedTable

from ratepool.designs.meta.reporting import classical
from ratepool.designs.meta.trials import Trials

METAFOR = {  # odds ratio, lower, upper, I², Q and, for REML, tau
    ("bcg", "mantel_haenszel"): (0.622874, 0.574770, 0.675004, 0.926804, 163.942580),
    ("bcg", "peto"): (0.622229, 0.574568, 0.673844, 0.928457, 167.730168),
    ("bcg", "reml"): (0.474650, 0.315998, 0.712955, 0.920727, 163.164915, 0.581182),
    ("sparse", "mantel_haenszel"): (0.773200, 0.415717, 1.438087, 0.633270, 10.907205),
    ("sparse", "peto"): (0.769909, 0.413395, 1.433884, 0.713690, 13.970888),
    ("sparse", "reml"): (0.627938, 0.093611, 4.212199, 0.604707, 10.812848, 1.105066),
}
FIGURES = ["estimate", "lower", "upper", "i_squared", "q", "tau"]
OTHER_MEASURES = {  # estimate, lower, upper, Q and, for REML, tau
    ("bcg", "risk_ratio", "mantel_haenszel"): (0.6352672, 0.5881287, 0.6861838, 152.5676),
    ("bcg", "risk_ratio", "reml"): (0.4894209, 0.3300722, 0.7256983, 152.233, 0.5596814),
    ("bcg", "risk_difference", "mantel_haenszel"): (-0.003288182, -0.003850019, -0.002726345, 386.7759),
    ("bcg", "risk_difference", "reml"): (-0.02517329, -0.04929786, -0.001048716, 276.4737, 0.0377015),
    ("sparse", "risk_ratio", "mantel_haenszel"): (0.8617483, 0.6026708, 1.232199, 9.907774),
    ("sparse", "risk_ratio", "reml"): (0.7865825, 0.2431149, 2.544937, 9.797537, 0.629778),
    ("sparse", "risk_difference", "mantel_haenszel"): (-0.02619229, -0.0890512, 0.03666661),
    ("warfarin", "rate_ratio", "mantel_haenszel"): (0.3571589, 0.2599477, 0.4907235, 2.968548),
    ("warfarin", "rate_ratio", "reml"): (0.361745, 0.261781, 0.4998813, 2.962456, 0),
    ("stay", "mean_difference", "inverse_variance"): (-3.463613, -4.962647, -1.964578, 238.9158),
    ("stay", "mean_difference", "reml"): (-15.10603, -36.31875, 6.106694, 238.9158, 26.16574),
    ("sparse", "proportion", "inverse_variance"): (0.1822696, 0.1276167, 0.2535261, 23.00363),
    ("sparse", "proportion", "reml"): (0.236369, 0.03102016, 0.7495522, 23.00363, 2.022173),
}
OUTCOMES = {
    "rate_ratio": ("rates", ["events", "time"]),
    "mean_difference": ("means", ["mean", "sd", "total"]),
    "proportion": ("prevalence", ["events", "total"]),
}


def trials_of(table, measure="odds_ratio"):
    """The control arm's columns come first. A proportion is that of the control arms."""
    outcome, keys = OUTCOMES.get(measure, ("counts", ["events", "total"]))
    numbers = np.asarray(table)[:, : len(keys) * (1 if measure == "proportion" else 2)].astype(float)
    values = {key: numbers[:, at :: len(keys)] for at, key in enumerate(keys)}
    return Trials.of([""] * len(table), outcome, measure, values)


def pool(table, *moderators, interval=0.95, measure="odds_ratio"):
    design = np.column_stack([np.ones(len(table)), *moderators])
    return classical.pooled(trials_of(table, measure), design, interval).set_index("method")


@pytest.mark.parametrize(("name", "measure", "method"), OTHER_MEASURES)
def test_other_measures_match_metafor(published, name, measure, method):
    expected = OTHER_MEASURES[name, measure, method]
    found = pool(published[name], measure=measure).loc[method, ["estimate", "lower", "upper", "q", "tau"]]
    assert list(found)[: len(expected)] == pytest.approx(expected, rel=2e-6)


@pytest.mark.parametrize(("name", "method"), METAFOR)
def test_pooling_matches_metafor(published, name, method):
    expected = METAFOR[name, method]
    found = pool(published[name]).loc[method, FIGURES[: len(expected)]]
    assert list(found) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("unit", [1, 1e9])
def test_meta_regression_matches_metafor_in_any_unit(published, unit):
    bcg = published["bcg"]
    found = pool(bcg, unit * (bcg["latitude"] - 33)).loc["reml_moderators", FIGURES]
    assert list(found) == pytest.approx(
        [0.477319, 0.371814, 0.612761, 0.573860, 25.095418, 0.224573], abs=2e-6
    )


def test_aspirin_matches_revman(published):
    found = pool(published["aspirin"]).loc["mantel_haenszel", [*FIGURES[:5], "q_p_value"]]
    assert list(found) == pytest.approx(
        [0.89686556, 0.8405144, 0.95699471, 0.39674580, 9.94605598, 0.12694225]
    )
    weights = classical.weights(trials_of(published["aspirin"]), 0)["weight_mantel_haenszel"]
    assert list(weights[[0, 1, 6]]) == pytest.approx([0.0317649, 0.03101689, 0.7287984])


def test_another_interval_matches_statsmodels(published):
    c, control, a, treated = published["bcg"].iloc[:, :4].to_numpy(float).T
    expected = StratifiedTable(np.array([[a, treated - a], [c, control - c]])).oddsratio_pooled_confint(0.2)
    found = pool(published["bcg"], interval=0.8).loc["mantel_haenszel", ["lower", "upper"]]
    assert list(found) == pytest.approx(expected)


def test_studies_that_agree_have_a_tau_of_exactly_zero():
    reml = pool([(10, 100, 8, 100), (21, 200, 16, 200), (30, 300, 25, 300)]).loc["reml"]
    assert reml["tau"] == reml["i_squared"] == 0


@pytest.mark.parametrize(
    ("counts", "answered"),
    [
        ([(0, 10, 0, 10), (5, 5, 7, 7)], []),
        ([(0, 10, 0, 10), (3, 10, 1, 10), (0, 0, 2, 10)], ["mantel_haenszel", "peto"]),
        ([(0, 10, 2, 10), (0, 10, 1, 12)], ["peto", "reml"]),
    ],
)
def test_a_method_without_an_answer_has_an_empty_row(counts, answered):
    assert list(pool(counts)["estimate"].dropna().index) == answered


def test_a_subgroup_of_double_zero_studies_leaves_the_meta_regression_empty(published):
    table = pool(published["sparse"], np.arange(7) == 2)
    assert np.isnan(table.loc["reml_moderators", "estimate"])


def test_asymmetry_tests(published):
    bcg = published["bcg"]
    trials = trials_of(bcg)
    found = classical.asymmetry(trials, np.ones((len(bcg), 1))).set_index("test")["p_value"]
    total, events = bcg["control_total"] + bcg["treated_total"], bcg["control_events"] + bcg["treated_events"]
    peters = sm.WLS(trials.observed()[0], sm.add_constant(1 / total), events * (1 - events / total)).fit()
    assert found["egger"] == pytest.approx(0.159991, abs=1e-6)
    assert found["peters"] == pytest.approx(peters.pvalues.iloc[1])
    of_differences = classical.asymmetry(trials_of(bcg, "risk_difference"), np.ones((len(bcg), 1)))
    assert list(of_differences["p_value"]) == list(found)
    assert classical.asymmetry(trials_of(published["aspirin"]), np.ones((7, 1))).empty
