"""Each outcome and each kind of subset, against posteriors that are worked out here on a grid."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from ratepool.designs.meta.data import load
from ratepool.designs.meta.reporting.omnibus import tail_probability
from ratepool.problems import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ENDS = {"median": 0.5, "lower": 0.025, "upper": 0.975}
ESTIMATES = pd.DataFrame(
    {"y": [-0.36, -0.16, -0.48, -0.1, 0.2, 0.5], "se": [0.12, 0.1, 0.22, 0.09, 0.3, 0.2]}
)
LOG_RATIOS = {"effect": {"log_estimate": "y", "se": "se"}, "measure": "hazard_ratio"}


def exact(studies, unit=1.0, tau_scale=0.5):
    """The effect's quantiles, for normal estimates under the default priors."""
    y, se = np.asarray(studies, float).T / unit
    tau = stats.t.ppf(0.5 + (np.arange(2000) + 0.5) / 4000, 3, 0, tau_scale)
    variance = se**2 + tau[:, None] ** 2
    precision = (1 / variance).sum(axis=1) + 1 / 2.5**2
    mean = (y / variance).sum(axis=1) / precision
    deviance = np.log(variance).sum(axis=1) + np.log(precision) + (y**2 / variance).sum(axis=1)
    weights, grid = np.exp((mean**2 * precision - deviance) / 2), np.linspace(-4, 4, 1601)
    below = stats.norm.cdf(grid[:, None], mean, precision**-0.5) @ weights / weights.sum()
    return unit * np.interp(list(ENDS.values()), below, grid)


def assert_agrees(row, expected):
    for key, value in zip(ENDS, expected, strict=True):
        assert row[key] == pytest.approx(value, abs=4 * row[f"mcse_{key}"])


def assert_reads_well(page):
    assert not re.search(r"\bnan\b|\bNone\b|  | [,.;]", page.prose)
    for name in page.plots:
        page.legible(name)


@pytest.mark.parametrize("factor", [1, 86_400, 1e-6])
def test_a_mean_difference_in_any_unit(analyse, published, factor):
    table = published["stay"].astype(float)
    table[table.filter(regex="mean|sd").columns] *= factor
    page = analyse(table, labels={"outcome": "stay", "unit": "days"}).page()
    means, sds, sizes = (table.filter(like=key).to_numpy() for key in ("mean", "sd", "total"))
    studies = np.column_stack([np.diff(means), np.sqrt((sds**2 / sizes).sum(axis=1))])
    unit = np.median(np.sqrt(np.average(sds**2, axis=1, weights=sizes - 1)))
    assert_agrees(page.estimate("mean_difference"), exact(studies, unit))
    assert "whether the mean stay is higher or lower" in page.answer[0]
    assert not re.search("odds|events", page.prose)
    assert_reads_well(page)


def test_a_difference_given_alone_in_any_unit(analyse):
    keys = {"effect": {"estimate": "y", "se": "se"}, "measure": "difference"}
    small, large = (
        analyse(ESTIMATES * factor, checks=False, **keys).page().estimate("difference") for factor in (1, 1e6)
    )
    unit = np.hypot(2 * ESTIMATES["se"].median(), ESTIMATES["y"].abs().median())
    assert_agrees(small, exact(ESTIMATES, unit))
    assert_agrees(large, 1e6 * exact(ESTIMATES, unit))


def test_subgroups_years_and_other_priors(analyse):
    table = ESTIMATES.assign(dose=list("aabbbc"), when=[2003, 2001, 2002, 2002, 2010, 2007])
    page = analyse(
        table, subgroups="dose", year="when", baseline_risk=0.3, sampler={"draws": 2500}, **LOG_RATIOS
    ).page()
    assert_agrees(page.estimate("hazard_ratio"), np.exp(exact(ESTIMATES)))
    by_dose = page.tables["subgroups"].set_index("subgroup")[list(ENDS)]
    by_year = page.tables["cumulative"].set_index("year")[list(ENDS)]
    subsets = [(by_dose.loc[dose], table["dose"] == dose) for dose in "ab"]
    subsets += [(by_year.loc[year], table["when"] <= year) for year in (2002, 2003, 2007)]
    for found, studies in subsets:
        assert list(np.log(found)) == pytest.approx(exact(ESTIMATES[studies]), abs=0.005)
    for at, scale in enumerate([0.25, 0.5, 1]):
        assert_agrees(page.tables["tau_priors"].iloc[at], np.exp(exact(ESTIMATES, tau_scale=scale)))
    assert page.tables["subgroups"]["weight"].sum() == pytest.approx(1)
    assert "No difference between the subgroups by dose is established" in " ".join(page.answer)
    assert {"Subtotal, 2 studies", "Subtotal, 3 studies", "All 6 studies"} <= set(page.legible("forest"))
    assert_reads_well(page)


def test_subgroups_that_differ(analyse):
    table = pd.DataFrame({"y": np.repeat([-0.7, 0.1], 5) + np.tile([-0.1, 0, 0.05, 0.1, 0], 2), "se": 0.1})
    page = analyse(
        table.assign(dose=np.repeat(["high", "low"], 5)), checks=False, subgroups="dose", **LOG_RATIOS
    ).page()
    assert "differs between the subgroups by dose" in " ".join(page.answer)


def test_every_band_of_a_cut_moderator_is_tested(analyse):
    studies = pd.DataFrame({"dose": np.arange(1, 16), "y": np.repeat([0, -1, 0, 0, 0], 3), "se": 0.1})
    page = analyse(studies, checks=False, moderators="cut(dose, c(0, 3, 6, 9, 12, 15))", **LOG_RATIOS).page()
    [test] = page.tables["moderator_tests"].to_dict("records")
    assert test["df"] == 4
    assert test["tail_probability"] < 0.01


def test_the_tail_probability_is_the_omnibus_p_value():
    rng = np.random.default_rng(0)
    root, centre = rng.normal(size=(4, 4)), np.array([2.5, -1, 0.3, 1])
    draws = (centre + rng.normal(size=(200_000, 4))) @ root
    assert tail_probability(draws) == pytest.approx(stats.chi2.sf(centre @ centre, 4), abs=0.003)


@pytest.mark.parametrize(("studies", "pooling"), [(1, "contrasts"), (6, "common")])
def test_one_study_and_a_common_effect_have_no_tau(analyse, studies, pooling):
    page, (y, se) = (
        analyse(ESTIMATES[:studies], pooling=pooling, **LOG_RATIOS).page(),
        ESTIMATES[:studies].to_numpy().T,
    )
    precision = np.sum(1 / se**2) + 1 / 2.5**2
    expected = stats.norm.ppf(list(ENDS.values()), np.sum(y / se**2) / precision, precision**-0.5)
    assert_agrees(page.estimate("hazard_ratio"), np.exp(expected))
    assert "tau" not in set(page.tables["estimates"]["name"])
    assert ("Nothing was pooled" in page.prose) == (studies == 1)
    assert_reads_well(page)


def test_a_prevalence(analyse):
    table = pd.DataFrame({"ill": [0, 12, 30, 7, 55], "seen": [25, 140, 200, 31, 900]})
    page = analyse(table, prevalence={"events": "ill", "total": "seen"}).page()
    middles = (np.arange(150) + 0.5) / 150
    mean, tau, z = np.linspace(-9, 3, 241), stats.t.ppf(0.5 + middles / 2, 3), stats.norm.ppf(middles)
    risks = expit(mean[:, None, None] + tau[:, None] * z)
    likelihoods = [(risks**y * (1 - risks) ** (n - y)).mean(axis=2) for y, n in table.to_numpy()]
    mass = np.prod(likelihoods, axis=0).sum(axis=1) * stats.t.pdf(mean, 3, 0, 2.5)
    expected = np.interp(list(ENDS.values()), (mass.cumsum() - mass / 2) / mass.sum(), mean)
    assert_agrees(page.estimate("proportion"), expit(expected))
    limits = stats.binomtest(12, 140).proportion_ci()
    assert list(page.tables["studies"].loc[1, ["observed_lower", "observed_upper"]]) == pytest.approx(limits)
    assert "prediction interval" in " ".join(page.answer)
    assert not re.search("treated|control", page.prose)
    assert_reads_well(page)


@pytest.mark.parametrize(
    ("name", "measure", "words"),
    [
        ("bcg", "risk_ratio", "the risk ratio in a typical study is 0.4"),
        ("bcg", "risk_difference", "at a control risk of 0.91%, is −0.4"),
        ("warfarin", "rate_ratio", "the rate ratio in a typical study is 0.3"),
        ("stay", "standardised_mean_difference", "standardised mean difference in a typical study is −0.5"),
    ],
)
def test_the_report_follows_the_measure(analyse, published, name, measure, words):
    page = analyse(published[name], measure=measure).page()
    assert words in page.answer[0]
    assert ("odds ratio" in page.prose) == (measure == "risk_difference")
    assert_reads_well(page)


@pytest.mark.parametrize(
    ("events", "words"),
    [([0, 0, 0], "There were no events in the treated arm at all"), ([20, 50, 40], "more common")],
)
def test_an_arm_with_no_events_or_nothing_else_is_ordinary_data(analyse, events, words):
    sizes = [20, 50, 40]
    table = pd.DataFrame({"control_events": [12, 24, 30], "control_total": sizes, "treated_events": events})
    page = analyse(table.assign(treated_total=sizes), checks=False, measure="risk_ratio", sampler={}).page()
    assert page.made.verdict.level == "pass"
    assert words in " ".join(page.answer)
    assert page.tables["findings"]["arm_without_events"][0] == (not any(events))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"priors": {"cor": "lkj(2)"}}, "add pooling: arms"),
        ({"priors": {"Intercept": "normal(0, 1)"}}, "add pooling: arms"),
        ({"priors": {"tua": "normal(0, 1)"}}, "'tau'"),
        ({"priors": {"tau": "normal(0, 1)"}, "pooling": "arms"}, "Leave out pooling: arms"),
        ({"priors": {"tau": "normal(0, 1)"}, "pooling": "common"}, "there is no tau"),
    ],
)
def test_settings_of_another_model_are_refused(analyse, published, keys, message):
    with pytest.raises(InputError, match=message):
        analyse(published["aspirin"], **keys)


def test_questions_that_do_not_suit_the_measure_are_noted_and_passed_over(analyse, published):
    analysis = analyse(
        published["stay"], checks=False, baseline_risk=0.1, threshold={"odds_ratio": 0.8, "effect": -5}
    )
    notes = " ".join(load(analysis.settings).notes)
    assert "baseline_risk is not used" in notes and "threshold.odds_ratio is not used" in notes
    assert set(analysis.page().tables["probabilities"]["value"]) == {0, -5}


@pytest.mark.parametrize("counts", [[(0, 82, 5, 80)], [(0, 82, 5, 80), (0, 30, 0, 31), (1, 60, 2, 55)]])
def test_a_risk_difference_with_no_baseline_to_speak_of_stays_near_the_counts(analyse, counts):
    table = pd.DataFrame(
        counts, columns=["control_events", "control_total", "treated_events", "treated_total"]
    )
    page = analyse(table, measure="risk_difference").page()
    studies, found = page.tables["studies"], page.estimate("risk_difference")
    assert -0.05 < found["lower"] < found["upper"] < studies["observed_upper"].max()
    assert "odds ratio" not in page.prose and "reliable for 0" not in page.prose
    assert_reads_well(page)
    assert "no baseline for an absolute effect" in analyse(table[:1]).page().answer[1]
