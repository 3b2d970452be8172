"""Real fits and their reports, against independent calculations."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy import stats
from scipy.special import expit, logit

from ratepool.designs.accuracy.data import load
from ratepool.kinds import KINDS
from tests.meta.reporting.conftest import Page, fitted_tree

MEASURES = ["sensitivity", "specificity"]
ENDS = ["median", "lower", "upper"]
QUANTILES = [0.5, 0.025, 0.975]


class Analysis(Page):
    def __init__(self, settings, checks=False):
        data = load(settings)
        self.tree = fitted_tree(data.model_input, settings, checks)
        posterior = self.tree["posterior"].to_dataset().stack(sample=["chain", "draw"])
        self.draws = {name: values.to_numpy() for name, values in posterior.items()}
        super().__init__(KINDS["accuracy"].report(data, self.tree, settings))

    def ends(self, name):
        return self.estimate(name)[ENDS].to_numpy(float)


def simulated(rng, studies, means=(1.5, 2.0), sd=0.7, cor=-0.4, people=200):
    first, second = rng.standard_normal((2, studies))
    tp = rng.binomial(people, expit(means[0] + sd * first))
    tn = rng.binomial(people, expit(means[1] + sd * (cor * first + np.sqrt(1 - cor**2) * second)))
    names = [f"Study {at}" for at in range(studies)]
    return pd.DataFrame({"study": names, "tp": tp, "fp": people - tn, "fn": people - tp, "tn": tn})


@pytest.fixture(scope="module")
def worked(settings_of, telomerase):
    keys = {"prevalence": [0.2, 0.001], "minimum": {"sensitivity": 0.7, "specificity": 0.8}}
    words = {"test": "telomerase", "condition": "bladder cancer", "participants": "patients"}
    return Analysis(settings_of(telomerase, labels=words, sampler={"draws": 1500}, **keys), checks=True)


@pytest.fixture(scope="module")
def new_studies(worked):
    """True log odds of 40 new studies for each draw, by another route than the report's."""
    (b, sd, (cor,)), rng = (worked.draws[name] for name in ("b", "sd", "cor")), np.random.default_rng(2)
    specificity = rng.normal(b[1], sd[1], (40, len(cor)))
    expected = b[0] + cor * sd[0] / sd[1] * (specificity - b[1])
    return np.array([rng.normal(expected, sd[0] * np.sqrt(1 - cor**2)).ravel(), specificity.ravel()])


def test_the_answer_comes_first_in_the_user_s_words(worked):
    sensitivity = 100 * worked.estimate("sensitivity")["median"]
    opening = (
        f"In a typical study, telomerase is positive in {sensitivity:.1f}% of patients with bladder cancer"
    )
    assert worked.made.verdict.level == "pass"
    assert worked.answer[0].startswith(opening)
    assert "10 studies of 855 patients, of whom 424 had bladder cancer" in worked.answer[0]
    assert [headline.name for headline in worked.made.headlines] == MEASURES
    assert {"leave_one_out", "predictive_checks", "prior_sensitivity"} <= set(worked.tables)
    assert "Sensitivity" not in worked.cells["prior_sensitivity"] and "group effect" not in worked.prose
    assert worked.cells["predictive_checks"].iloc[-1, 2].startswith("up to")


def test_ratios_and_predictive_values_follow_from_each_draw(worked):
    se, sp = expit(worked.draws["b"])
    expected = {
        "positive_likelihood_ratio": se / (1 - sp),
        "negative_likelihood_ratio": (1 - se) / sp,
        "diagnostic_odds_ratio": se * sp / ((1 - se) * (1 - sp)),
        "positive_predictive_value": 0.2 * se / (0.2 * se + 0.8 * (1 - sp)),
        "negative_predictive_value": 0.8 * sp / (0.8 * sp + 0.2 * (1 - se)),
    }
    curves = worked.tables["predictive_values"].query("prevalence == 0.2").set_index("name")
    for name, draws in expected.items():
        assert worked.ends(name) == pytest.approx(np.quantile(draws, QUANTILES))
        if name.endswith("value"):
            assert curves.loc[name, ENDS].tolist() == pytest.approx(worked.ends(name), rel=1e-5)


def test_the_people_tested_add_up(worked):
    (section,) = [each for each in worked.made.sections if "people tested" in each.title]
    cells = section.blocks[1].cells.set_index("Prevalence")
    counts = cells.filter(regex="^(True|False)").map(lambda text: int(text.split()[0].replace(",", "")))
    assert counts.sum(axis=1).to_dict() == {"0.1%": 10_000, "20%": 1000}
    assert counts.loc["20%", "False negatives"] == round(200 * (1 - worked.ends("sensitivity")[0]))
    assert counts.loc["20%", "False positives"] == round(800 * (1 - worked.ends("specificity")[0]))
    assert re.match(r"99\.9\d\d% ", worked.cells["people_tested"]["Negative predictive value"][0])
    assert f"would miss {cells.loc['20%', 'False negatives']} of those" in worked.answer[1]


def test_each_study_has_its_exact_interval(worked):
    for row in worked.tables["studies"].itertuples():
        exact = stats.binomtest(row.tn, row.tn + row.fp).proportion_ci()
        assert (row.specificity_lower, row.specificity_upper) == pytest.approx(exact)
    shrunken = expit(worked.draws["b"][1] + worked.draws["r"][-1])
    assert row.shrunken_specificity_median == pytest.approx(np.median(shrunken))


def test_regions_and_intervals_hold_their_share(worked, new_studies):
    for region, log_odds in (("credible", worked.draws["b"]), ("prediction", new_studies)):
        outline = worked.tables["roc_regions"].set_index("region").loc[region, MEASURES]
        assert Path(logit(outline)).contains_points(log_odds.T).mean() == pytest.approx(0.95, abs=0.003)
    for row, values in zip(
        worked.tables["prediction_interval"].itertuples(), expit(new_studies), strict=True
    ):
        assert [np.mean(values < end) for end in (row.lower, row.upper)] == pytest.approx(
            [0.025, 0.975], abs=0.002
        )
    enough = [np.mean((expit(each).T >= [0.7, 0.8]).all(axis=1)) for each in (worked.draws["b"], new_studies)]
    assert worked.tables["probabilities"]["probability"].tolist() == pytest.approx(enough, abs=0.006)


def test_the_curve_is_rutter_and_gatsonis_s_within_the_studies(worked):
    """Their form is logit(se) = Lambda exp(-beta / 2) + exp(-beta) logit(1 - sp)."""
    (b, sd), curve = (worked.draws[name] for name in ("b", "sd")), worked.tables["roc_curve"]
    beta = np.log(sd[1] / sd[0])
    accuracy, false_rate = (
        np.exp(beta / 2) * b[0] + np.exp(-beta / 2) * b[1],
        -logit(curve[["specificity"]].values),
    )
    expected = np.median(expit(accuracy * np.exp(-beta / 2) + np.exp(-beta) * false_rate), axis=1)
    assert curve["median"].to_numpy() == pytest.approx(expected)
    assert curve["specificity"].between(7 / 29, 137 / 138).all()

    given = worked.tables["revman_parameters"].set_index("parameter")["value"]
    for measure, sign in (("E(logitSe)", 1), ("E(logitSp)", -1)):
        mean = np.exp(-sign * given["beta"] / 2) * (given["Lambda"] / 2 + sign * given["Theta"])
        assert mean == pytest.approx(given[measure])
    variance = np.exp(-given["beta"]) * (given["Var(threshold)"] + given["Var(accuracy)"] / 4)
    assert variance == pytest.approx(given["Var(logitSe)"])


@pytest.mark.parametrize("name", ["forest", "sroc", "people_tested", "predictive_values"])
def test_figures_can_be_read(worked, name):
    assert worked.legible(name)


def test_one_study_matches_a_grid_and_is_not_pooled(settings_of):
    page = Analysis(settings_of("study,tp,fp,fn,tn / Ash,25,3,8,26", sampler={"draws": 2500}), checks=True)
    grid = np.linspace(-10, 15, 5001)
    for measure, right, people in (("sensitivity", 25, 33), ("specificity", 26, 29)):
        density = stats.t.pdf(grid, 3, 0, 2.5) * stats.binom.pmf(right, people, expit(grid))
        shares = np.interp(logit(page.ends(measure)), grid, np.cumsum(density) / density.sum())
        assert shares == pytest.approx(QUANTILES, abs=4 * np.sqrt(0.25 / 4000))
    assert not {"prediction_interval", "roc_curve", "leave_one_out"} & set(page.tables)
    assert "typical study" not in page.prose


def test_three_studies_get_no_curve_and_no_prediction_region(settings_of, telomerase):
    page = Analysis(settings_of(telomerase[:3]))
    assert page.made.verdict.level == "pass"
    assert set(page.tables["roc_regions"]["region"]) == {"credible"} and "roc_curve" not in page.tables
    assert "With only 3 studies" in page.answer[2]


def test_a_correlation_of_minus_one_is_found(settings_of):
    page = Analysis(settings_of(simulated(np.random.default_rng(0), 25, sd=1.2, cor=-1, people=3000)))
    assert page.made.verdict.level == "pass"
    assert page.estimate("correlation")["upper"] < -0.95
    assert "These studies show such a trade-off" in page.prose


def test_no_curve_is_drawn_through_studies_that_rise_together(settings_of):
    page = Analysis(settings_of(simulated(np.random.default_rng(0), 25, cor=0.9, people=1000)))
    assert "roc_curve" not in page.tables and "rise together" in page.prose


def test_no_false_positive_gives_a_lower_limit_and_says_so(settings_of, telomerase):
    page = Analysis(settings_of(telomerase.assign(fp=0)))
    assert page.made.verdict.level != "fail"
    assert page.estimate("specificity")["lower"] > 0.98
    assert any(text.startswith("There was no false positive") for text in page.answer)
    assert "roc_curve" not in page.tables


def test_paired_tests_are_compared_within_their_studies(settings_of):
    """Studies differ greatly, and MRI always adds 0.5 to the logit sensitivity."""
    rng = np.random.default_rng(0)
    level = rng.normal(1, 1.2, (2, 12))
    tests = {"CT": level, "MRI": level + np.array([[0.5], [0]])}
    paired = pd.concat(
        simulated(rng, 12, means, 0, people=1000).assign(test=name) for name, means in tests.items()
    )
    page = Analysis(settings_of(paired, test="test"))
    apart = Analysis(settings_of(paired.assign(study=paired["study"] + paired["test"]), test="test"))

    b = page.draws["b"]
    assert page.ends("sensitivity_difference[MRI vs CT]") == pytest.approx(
        np.quantile(expit(b[0] + b[1]) - expit(b[0]), QUANTILES)
    )
    _, lower, upper = np.log(page.ends("relative_diagnostic_odds_ratio[MRI vs CT]"))
    assert 0 < lower < 0.5 < upper
    assert page.made.conclusions["Does the sensitivity change with test?"] == "yes"
    assert page.made.conclusions["Does the specificity change with test?"] == "not established"
    assert apart.made.conclusions["Does the sensitivity change with test?"] == "not established"
    assert page.answer[0].startswith("With MRI in place of CT, the sensitivity is")
    assert "Every study tried both" in page.prose and "No study reports both" in apart.prose
    assert "sensitivity" not in set(page.tables["estimates"]["name"])
    assert page.legible("forest") and page.legible("sroc")


def test_hundreds_of_studies_in_many_subgroups_with_a_moderator(settings_of):
    rng = np.random.default_rng(0)
    dose, setting = rng.uniform(0, 2, 240), np.arange(240) % 5
    table = simulated(rng, 240, (0.5 + dose, 1 + setting / 2)).assign(dose=dose, setting=setting)
    table.loc[0, ["fp", "tn"]] = 0
    keys = {"subgroups": "setting", "moderators": "dose", "at": {"dose": 1}, "sampler": {"draws": 500}}
    page = Analysis(settings_of(table, **keys))
    for name, truth in {"sensitivity": 1.5, "specificity": 2, "specificity[4]": 3}.items():
        median, lower, upper = logit(page.ends(name))
        assert abs(median - truth) < upper - lower
    tails = page.tables["moderator_tests"].set_index(["moderator", "measure"])["tail_probability"]
    assert (
        max(tails["dose", "sensitivity"], tails["setting", "specificity"])
        < 0.001
        < tails["dose", "specificity"]
    )
    assert len(page.cells["studies"]) == 240 and page.cells["studies"].iloc[0, -1] == "Not estimable"
    assert sum(bool(re.fullmatch(r"Study \d+", text)) for text in page.legible("forest")) == 45
    assert "at dose = 1 and over the studies' mix of setting," in page.answer[0]
    assert any(text.endswith("may therefore suit none of them.") for text in page.answer)
    assert page.legible("sroc") and page.legible("moderator_2")


def test_the_priors_alone_give_no_finding(settings_of, telomerase):
    page = Analysis(settings_of(telomerase, prior_only=True), checks=True)
    assert page.ends("sensitivity")[0] == pytest.approx(0.5, abs=0.1)
    assert not page.made.conclusions and "forest" not in page.plots
