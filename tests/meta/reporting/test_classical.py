"""The expected figures come from metafor 4.8.0 (rma.mh, rma.peto, rma with test="knha", regtest)."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.contingency_tables import StratifiedTable

from ratepool.designs.meta.reporting import classical

METAFOR = {  # odds ratio, lower, upper, I², Q and, for REML, tau
    ("bcg", "mantel_haenszel"): (0.622874, 0.574770, 0.675004, 0.926804, 163.942580),
    ("bcg", "peto"): (0.622229, 0.574568, 0.673844, 0.928457, 167.730168),
    ("bcg", "reml"): (0.474650, 0.315998, 0.712955, 0.920727, 163.164915, 0.581182),
    ("sparse", "mantel_haenszel"): (0.773200, 0.415717, 1.438087, 0.633270, 10.907205),
    ("sparse", "peto"): (0.769909, 0.413395, 1.433884, 0.713690, 13.970888),
    ("sparse", "reml"): (0.627938, 0.093611, 4.212199, 0.604707, 10.812848, 1.105066),
}
FIGURES = ["odds_ratio", "lower", "upper", "i_squared", "q", "tau"]


def cells_of(counts):
    counts = np.asarray(counts, float)
    return classical.Cells.of(counts[:, [0, 2]], counts[:, [1, 3]])


def pool(counts, *moderators, interval=0.95):
    design = np.column_stack([np.ones(len(counts)), *moderators])
    return classical.pooled(cells_of(counts), design, interval).set_index("method")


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
    weights = classical.weights(cells_of(published["aspirin"]), 0)["weight_mantel_haenszel"]
    assert list(weights[[0, 1, 6]]) == pytest.approx([0.0317649, 0.03101689, 0.7287984])


def test_another_interval_matches_statsmodels(published):
    cells = cells_of(published["bcg"])
    expected = StratifiedTable(np.array([[cells.a, cells.b], [cells.c, cells.d]])).oddsratio_pooled_confint(
        0.2
    )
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
    assert list(pool(counts)["odds_ratio"].dropna().index) == answered


def test_a_subgroup_of_double_zero_studies_leaves_the_meta_regression_empty(published):
    table = pool(published["sparse"], np.arange(7) == 2)
    assert np.isnan(table.loc["reml_moderators", "odds_ratio"])


def test_asymmetry_tests(published):
    bcg = published["bcg"]
    cells = cells_of(bcg)
    found = classical.asymmetry(cells, np.ones((len(bcg), 1))).set_index("test")["p_value"]
    total, events = bcg["control_total"] + bcg["treated_total"], bcg["control_events"] + bcg["treated_events"]
    peters = sm.WLS(
        cells.log_odds_ratios()[0], sm.add_constant(1 / total), events * (1 - events / total)
    ).fit()
    assert found["egger"] == pytest.approx(0.159991, abs=1e-6)
    assert found["peters"] == pytest.approx(peters.pvalues.iloc[1])
    assert classical.asymmetry(cells_of(published["aspirin"]), np.ones((7, 1))).empty
