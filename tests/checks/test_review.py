"""The verdict, the priors' weight and the methods, as a report shows them."""

from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from ratepool.engine.sampling import sample
from ratepool.fitting.posterior import flat
from ratepool.priors import Prior
from ratepool.reporting.checks import Nouns, Tracked, failed_report
from ratepool.reporting.checks.sensitivity import scaling_table
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Listing, Plot
from ratepool.settings import Sampler


def test_sparse_trials_depend_on_the_priors_and_large_ones_do_not(sparse_trials, trials):
    assert "The odds ratio depends on the priors" in sparse_trials.review.prior_warnings["headline"]
    assert "The data say little about" in sparse_trials.text
    assert trials.review.prior_warnings == {}


def test_sensitivity_is_arvizs_on_normal_scores(sparse_trials):
    draws, log_prior = sparse_trials.headline.draws, sparse_trials.tree["log_prior"]["lprior"].values
    scores = stats.norm.ppf(stats.rankdata(draws) / (draws.size + 1)).reshape(draws.shape)
    weights = [np.exp((power - 1) * log_prior) for power in (0.99, 1.01)]
    expected = array_stats.power_scale_sense(scores, *weights, 0.99, 1.01)
    assert sparse_trials.tables["prior_sensitivity"]["sensitivity"][0] == pytest.approx(expected, rel=0.05)


def test_sensitivity_ignores_the_scale_and_allows_a_constant(sparse_trials):
    ratio = sparse_trials.headline.draws
    headlines = {"ratio": Tracked("", ratio), "log": Tracked("", np.log(ratio)), "one": Tracked("", ratio**0)}
    found = scaling_table(sparse_trials.tree, headlines, 0.95).groupby("name")["sensitivity"].first()
    assert found["ratio"] == found["log"] > 0 == found["one"]


def test_scaled_priors_match_a_refit(make):
    """A normal prior to the power 1.25 is a normal with 1 / 1.25 of the variance."""
    counts = make.counts([1, 0, 2, 1], 10, priors={"Intercept": "normal(0, 0.5)"})
    row = make.analysis(counts).tables["prior_sensitivity"].set_index("priors").loc["stronger"]
    stronger = replace(counts, priors={"b_Intercept": Prior("normal", (0, 0.5 / np.sqrt(1.25)))})
    refit = flat(sample(stronger, Sampler(chains=2, draws=5000), 3, 1)["posterior"]["b"])
    assert row["sensitive"]
    assert (stats.logistic.cdf(refit) < row["median"]).mean() == pytest.approx(0.5, abs=0.04)


def test_unreliable_weights_give_no_estimate(make, sparse_trials):
    tree = sparse_trials.tree.copy(deep=True)
    tree["log_prior"]["lprior"].values *= 20
    analysis = make.review(sparse_trials.data, tree, sparse_trials.settings)
    weaker = analysis.tables["prior_sensitivity"].set_index("priors").loc["weaker"]
    assert weaker["pareto_k"] > 0.7 and np.isnan(weaker["median"])
    assert "only a refit could give that estimate" in analysis.text


def test_prior_only(make, trials):
    analysis = make.analysis(trials.data, prior_only=True)
    assert "ignored the counts" in analysis.review.caveats[0]
    assert set(analysis.tables) - {"traces"} == {"diagnostics", "attempts", "prior_posterior"}
    table = analysis.tables["prior_posterior"]
    assert table["overlap"].min() > 0.9
    sd = table[table["name"] == "sd_study__control_Intercept"]
    np.testing.assert_allclose(sd["prior"], 2 * stats.t.pdf((sd["left"] + sd["right"]) / 2, 3, scale=2.5))
    methods = methods_section("", analysis.tree, trials.data, {}, analysis.settings, Nouns()).blocks
    assert "describe the priors" in methods[0] and "power-scaling" not in " ".join(methods)


def test_a_failed_fit_shows_its_diagnostics_and_nothing_else(make, hospitals):
    analysis = make.analysis(hospitals.data, sampler=Sampler(chains=2, draws=15, retries=1))
    report = failed_report(analysis.review)
    assert report.verdict.level == "fail" and not report.answer and not report.headlines
    assert set(report.tables) == {"diagnostics", "attempts", "traces"}
    whole = report.tables["diagnostics"].iloc[0]
    assert whole[["verdict", "cause", "advice"]].tolist() == [
        "fail",
        report.verdict.cause,
        report.verdict.advice,
    ]
    assert whole["advice"].startswith("sampler: {")
    assert report.tables["attempts"]["draws"].tolist() == [15, 30]
    (plot,) = (block for block in analysis.blocks if isinstance(block, Plot))
    assert [len(axes.lines) for axes in plot.draw().axes] == [2, 2, 2]


def test_the_verdict_covers_derived_estimates(make, trials):
    stuck = trials.headline.draws + np.arange(2)[:, None]
    analysis = make.review(trials.data, trials.tree, trials.settings, derived={"stuck": stuck})
    assert trials.review.verdict.level == "pass"
    assert analysis.review.verdict.level == "fail" and "stuck" in analysis.review.verdict.cause
    assert "estimates_without" not in analysis.tables


def test_the_interval_changes_without_a_refit(make, trials):
    narrow = make.review(trials.data, trials.tree, make.settings(interval=0.5)).tables["estimates_without"]
    wide = trials.tables["estimates_without"]
    assert (narrow["lower"] > wide["lower"]).all() and narrow["median"].equals(wide["median"])
    assert narrow["upper"][0] == pytest.approx(np.quantile(trials.headline.draws, 0.75))


def test_every_listing_has_its_table_and_every_figure_draws(trials):
    assert {block.source for block in trials.blocks if isinstance(block, Listing)} <= set(trials.tables)
    figures = {block.name: block.draw() for block in trials.blocks if isinstance(block, Plot)}
    assert list(figures) == ["calibration", "leave_one_out", "prior_posterior"]
    labels = figures["leave_one_out"].axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == trials.data.units.levels


def test_methods_name_the_priors_and_cite_what_they_use(make, hospitals):
    given = {"b_z": "normal(0, 1)", "sd": "exponential(2)"}
    model = make.counts([1], 2, {"x": [0], "z": [0]}, {"site": [0]}, given)
    section = methods_section(
        "A model.",
        hospitals.tree,
        model,
        {"b_z": "Age"},
        make.settings(priors=given),
        Nouns(),
        ["Zed A (2000). A title."],
    )
    paragraph, *references = section.blocks
    assert paragraph.startswith(
        "A model. The priors, in the notation of brms, were student_t(3, 0, 2.5) for the intercept; "
        "normal(0, 1) for “Age”; flat for the other coefficient; exponential(2) for the standard deviation."
    )
    assert "2 chains of 2,000 draws" in paragraph and f"NumPy {np.__version__}" in paragraph
    assert references[-1].startswith("Zed") and all(each.split()[0] in paragraph for each in references[:-1])
