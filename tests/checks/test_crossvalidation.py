"""Leaving out one group at a time, against real refits."""

import re
from pathlib import Path

import arviz_stats
import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit, logsumexp

from ratepool.engine import add_checks, chunks, crossvalidation
from ratepool.engine.sampling import sample
from ratepool.engine.units import Units
from ratepool.fitting.posterior import flat
from ratepool.model.terms import Grouping
from ratepool.reporting.checks.influence import unit_table
from ratepool.settings import Sampler

LONG = Sampler(chains=2, draws=4000)


def assert_matches(analysis, unit, refit, log_likelihood):
    """The unit's elpd and the headline without it are those of `refit`, within Monte Carlo error."""
    row = analysis.tables["leave_one_out"].set_index("unit").loc[unit]
    assert row["elpd"] == pytest.approx(logsumexp(log_likelihood) - np.log(log_likelihood.size), abs=0.15)
    without = analysis.tables["estimates_without"].set_index("without").loc[unit]
    shares = [(analysis.headline.of(refit) < without[key]).mean() for key in ("lower", "median", "upper")]
    assert (np.abs(np.subtract(shares, [0.025, 0.5, 0.975])) < [0.015, 0.05, 0.015]).all()


def predicted_by_simulation(counts, refit, rows, known=0):
    """The log likelihood of `rows` under each refitted draw, with many new effects of the first grouping."""
    fixed = flat(refit["b"]) @ counts.design[rows].T + known
    effects = flat(refit["sd"])[:, :1] * np.random.default_rng(0).normal(size=(20, len(fixed), 1))
    return stats.binom.logpmf(counts.events[rows], counts.trials[rows], expit(fixed + effects)).sum(axis=-1)


def refit_without(counts, rows):
    return sample(counts.without(rows), LONG, 7, 1)["posterior"].to_dataset()


@pytest.fixture
def weights_alone(monkeypatch):
    monkeypatch.setattr(crossvalidation, "MOST_REFITS", 0)


def test_weights_match_a_refit_of_rates(hospitals):
    table = hospitals.tables["leave_one_out"].query("method == 'weighted'")
    unit = table.loc[table["elpd"].idxmin(), "unit"]
    rows = hospitals.data.groupings[0].index == hospitals.data.groupings[0].levels.index(unit)
    refit = refit_without(hospitals.data, rows)
    assert_matches(hospitals, unit, refit, predicted_by_simulation(hospitals.data, refit, rows))


def test_weights_match_a_refit_of_trials(make, trials, weights_alone):
    trials = make.analysis(trials.data, sampler=Sampler())  # the unit with the highest k needs all the draws
    table = trials.tables["leave_one_out"].query("method == 'weighted'")
    at = table["pareto_k"].idxmax()
    rows = trials.data.units.index == at
    posterior = refit_without(trials.data, rows)
    cor, z = flat(posterior["cor"])[:, 0], np.random.default_rng(0).normal(size=(2, 40, 8000))
    effects = np.stack([z[0], cor * z[0] + np.sqrt(1 - cor**2) * z[1]], axis=-1) * flat(posterior["sd"])
    risks = expit(flat(posterior["b"]) + effects)
    assert_matches(
        trials, table["unit"][at], posterior, stats.binom.logpmf(trials.data.events[rows], 500, risks).sum(-1)
    )


@pytest.mark.parametrize("nested", [False, True])
def test_several_groupings_leave_out_the_one_with_most_levels(make, nested):
    rng, rows = np.random.default_rng(3), np.arange(72)
    fine, coarse = rows // 4, rows // 24 if nested else rows % 4
    events = rng.binomial(12, expit(rng.normal(-1, 0.5, 18)[fine] + np.array([-0.8, 0, 0.8, 0.3])[coarse]))
    counts = make.counts(events, 12, groups={"fine": fine, "coarse": coarse})
    analysis = make.analysis(counts)
    table = analysis.tables["leave_one_out"]
    assert table["unit"].tolist() == counts.groupings[0].levels
    assert "Each unit was left out" in analysis.text and "(coarse)" in analysis.text
    at = table["elpd"].idxmin()
    refit = refit_without(counts, fine == at)
    known = flat(refit["r"])[:, 18 + coarse[fine == at]]
    assert_matches(
        analysis, table["unit"][at], refit, predicted_by_simulation(counts, refit, fine == at, known)
    )


@pytest.mark.parametrize("family", ["poisson", "negbinomial", "beta_binomial"])
def test_weights_match_a_refit_with_slopes_in_each_family(make, weights_alone, family):
    rng, site, x = np.random.default_rng(6), np.arange(80) // 4, np.tile([-1, -0.5, 0.5, 1], 20)
    eta = rng.normal(-1, 0.4, 20)[site] + rng.normal(0.3, 0.3, 20)[site] * x + rng.normal(0, 0.2, 80)
    events, groups = rng.binomial(30, expit(eta)), {"site": (site, {"Intercept": 1, "x": x}, [0, 0])}
    analysis = make.analysis(make.counts(events, 30, {"x": x}, groups, family=family))
    table = analysis.tables["leave_one_out"].query("method == 'weighted'")
    rows = site == table["elpd"].idxmin()
    refit = refit_without(analysis.data, rows)
    b, sd, cor = (flat(refit[name]).T[..., None] for name in ("b", "sd", "cor"))
    z = rng.normal(size=(2, 20, 8000, 1))
    eta = b[0] + sd[0] * z[0] + (b[1] + sd[1] * (cor[0] * z[0] + np.sqrt(1 - cor[0] ** 2) * z[1])) * x[rows]
    if family == "poisson":
        new = stats.poisson(30 * np.exp(eta))
    elif family == "negbinomial":
        new = stats.nbinom(shape := flat(refit["shape"])[:, None], shape / (shape + 30 * np.exp(eta)))
    else:
        new = stats.betabinom(30, *(flat(refit["phi"])[:, None] * expit(side) for side in (eta, -eta)))
    unit = table["unit"][table["elpd"].idxmin()]
    assert_matches(analysis, unit, refit, new.logpmf(events[rows]).sum(axis=-1))


def test_models_with_other_groupings_leave_out_the_same_units(make):
    """With the wards' SD held near zero, the second model is the first."""
    rng, rows = np.random.default_rng(7), np.arange(60)
    events, sites = rng.binomial(20, 0.3, 60), Grouping("site", list("abcdefghij"), rows // 6)
    plain = make.counts(events, 20, units=sites)
    nested = make.counts(
        events, 20, groups={"ward": rows // 2}, priors={"sd": "normal(0, 0.001)"}, units=sites
    )
    first, second = (make.analysis(model).tables["leave_one_out"] for model in (plain, nested))
    assert first["unit"].tolist() == second["unit"].tolist() == sites.levels
    own = events.reshape(10, 6).sum(axis=1)
    exact = stats.betabinom(120, events.sum() - own, 1080 - events.sum() + own)  # under a flat prior
    orderings = stats.binom.logpmf(events, 20, 0.5).reshape(10, 6).sum(1) - stats.binom.logpmf(own, 120, 0.5)
    for table in (first, second):
        np.testing.assert_allclose(table["elpd"], exact.logpmf(own) + orderings, atol=0.05)
        np.testing.assert_allclose(table["p_as_low"], exact.cdf(own), atol=0.03)


def test_an_outlier_is_refitted_and_flagged(hospitals):
    table = hospitals.tables["leave_one_out"].set_index("unit")
    assert table.index[table["outlier"] != ""].tolist() == ["site0"]
    assert table.loc["site0", ["method", "outlier"]].tolist() == ["refitted", "high"]
    assert "site14" not in table.index  # it has no trials
    without = hospitals.tables["estimates_without"].set_index("without")
    assert without.index[without["influential"]].tolist() == ["site0"]
    refit = refit_without(hospitals.data, hospitals.data.groupings[0].index == 0)
    assert (hospitals.headline.of(refit) < without.loc["site0", "median"]).mean() == pytest.approx(
        0.5, abs=0.05
    )


def test_an_outlying_trial_changes_the_conclusion(trials):
    table, without = trials.tables["leave_one_out"], trials.tables["estimates_without"]
    assert table.query("outlier != ''")[["unit", "outlier"]].values.tolist() == [["study0", "high"]]
    assert without["without"].tolist() == ["", *trials.data.units.levels]
    assert without["upper"][0] > 1 > without["upper"][1]
    assert "Without “study0”, the interval excludes 1." in trials.text


def test_refits_are_bounded_and_the_rest_is_said(make, trials, weights_alone):
    tree = trials.tree.copy()
    del tree["leave_one_out_refits"]
    add_checks(tree, trials.data, trials.settings, 1)
    analysis = make.review(trials.data, tree, trials.settings)
    assert re.search("There is no estimate without “study0”[^:]*: Pareto k is too high", analysis.text)
    assert "study0" not in analysis.tables["estimates_without"]["without"].tolist()


def test_a_refit_that_fails_is_not_used(make, trials, monkeypatch):
    monkeypatch.setattr(crossvalidation, "REFIT_SAMPLER", {"chains": 2, "draws": 20, "retries": 0})
    tree = trials.tree.copy()
    del tree["leave_one_out_refits"]
    add_checks(tree, trials.data, trials.settings, 1)
    assert "the refit did not converge" in make.review(trials.data, tree, trials.settings).text
    assert "leave_one_out_refits" not in tree


def test_checks_repeat_exactly_on_more_threads(trials):
    tree = trials.tree.copy()
    add_checks(tree, trials.data, trials.settings, 2)
    xr.testing.assert_identical(tree, trials.tree)


@pytest.mark.parametrize("others", [[], [0, 0]], ids=["alone in its level", "the only events in its level"])
def test_a_unit_that_identifies_a_coefficient_is_not_refitted(make, others):
    events = [6, *others, 9, 12, 7, 15, 10, 8, 11, 13]
    level = 1.0 * (np.arange(len(events)) <= len(others))
    analysis = make.analysis(make.counts(events, 40, {"rare": level}, {"site": np.arange(len(events))}))
    row = analysis.tables["leave_one_out"].iloc[0]
    assert row["method"] == "not_identified" and np.isnan(row["elpd"]) and row["outlier"] == ""
    assert "There is no estimate without “site0”: the other data cannot estimate" in analysis.text


def test_among_many_rows_a_coefficient_may_rest_on_a_few(make):
    rng, site = np.random.default_rng(5), np.arange(9000) % 300
    events, x = rng.binomial(20, 0.3, 9000), rng.normal(size=9000)
    for rare, identified in (([0], [False, True]), ([0, 7], [True, True])):
        predictors = {"x": x, "rare": 1.0 * np.isin(np.arange(9000), rare)}
        units = Units(make.counts(events, 20, predictors, {"site": site}))
        assert [units.identified_without(unit) for unit in (0, 1)] == identified


def test_a_study_alone_in_its_subgroup(make):
    events = [[20, 15], [30, 22], [12, 14], [25, 18], [18, 9], [22, 20]]
    analysis = make.analysis(make.trials(events, 200, {"rare": np.eye(6)[0]}))
    assert analysis.tables["leave_one_out"]["method"][0] == "not_identified"


def test_two_studies(make, tmp_path):
    fitted = make.analysis(make.trials([[30, 20], [95, 41]], 300))
    fitted.tree.to_netcdf(tmp_path / "posterior.nc", engine="h5netcdf")
    analysis = make.review(fitted.data, xr.load_datatree(tmp_path / "posterior.nc"), fitted.settings)
    assert (analysis.tables["leave_one_out"]["method"] == "refitted").all()
    assert analysis.tables["estimates_without"]["without"].tolist() == ["", "study0", "study1"]
    assert "rests largely on the priors" in analysis.text


def test_rows_are_the_units_without_a_grouping(make):
    events = np.array([10, 12, 9, 8, 13, 11, 10, 9, 12, 26])
    analysis = make.analysis(make.counts(events, 100, priors={"Intercept": "flat"}))
    named = make.review(analysis.data, analysis.tree, analysis.settings, row_labels=list("abcdefghij"))
    table = named.tables["leave_one_out"]
    assert table.query("outlier != ''")["unit"].tolist() == ["j"]
    exact = stats.betabinom(100, events.sum() - events, 900 - events.sum() + events)  # under a flat prior
    np.testing.assert_allclose(table["elpd"][:-1], exact.logpmf(events)[:-1], atol=0.03)
    np.testing.assert_allclose(table["p_as_low"], exact.cdf(events), atol=0.03)


def test_no_false_alarms_among_many_groups(make, weights_alone, monkeypatch):
    """With the true parameters, near enough, as the posterior. Sizes run from one trial to thousands."""
    rng, size = np.random.default_rng(4), 5000
    sizes = np.round(np.exp(rng.uniform(0, 9, size))).astype(int)
    events = rng.binomial(sizes, expit(rng.normal(-4, 0.7, size)))
    events[0], sizes[0] = 700, 1000
    counts = make.counts(events, sizes, groups={"site": np.arange(size)})
    b, sd = rng.normal([-4, 0.7], 0.01, (2, 50, 2)).T[..., None].swapaxes(1, 2)
    variables = {"b": (("chain", "draw", "coefficient"), b), "sd": (("chain", "draw", "grouping"), sd)}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(variables, {"chain": [0, 1], "draw": range(50)})})
    monkeypatch.setattr(chunks, "MOST_STORED", 50 * size)
    add_checks(tree, counts, make.settings(), 1)

    table = unit_table(tree)
    assert table.query("outlier != ''")["unit"].tolist() == ["site0"]
    assert (table["method"][1:] == "weighted").all()
    assert tree["leave_one_out_weights"]["group"].size == 500
    assert tree["log_likelihood"]["events"].size == tree["posterior_predictive"]["events"].size == 50 * size


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("name", ["hospitals", "trials"])
def test_arviz_reads_the_saved_file(name, request, tmp_path):
    analysis = request.getfixturevalue(name)
    analysis.tree.to_netcdf(tmp_path / "posterior.nc", engine="h5netcdf")
    tree = xr.load_datatree(tmp_path / "posterior.nc")
    assert {"posterior", "sample_stats", "log_likelihood", "posterior_predictive", "observed_data"} <= set(
        tree
    )
    assert tree["posterior_predictive"]["events"].dims[2:] == tree["observed_data"]["events"].dims
    table = analysis.tables["leave_one_out"].query("method == 'weighted'")
    assert arviz_stats.loo(tree).n_data_points == len(analysis.tables["leave_one_out"])
    loo = arviz_stats.loo(tree, pointwise=True, reff=1.0)
    np.testing.assert_allclose(loo.elpd_i[table.index], table["elpd"], atol=1e-4)
    assert len(arviz_stats.summary(tree, var_names=["b", "sd"])) in (3, 4)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_arviz_example_in_the_docs(hospitals, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("results/bicycles").mkdir(parents=True)
    hospitals.tree.to_netcdf("results/bicycles/posterior.nc", engine="h5netcdf")
    names = {}
    exec(page.partition("## Using posterior.nc")[2].partition("```python")[2].partition("```")[0], names)
    assert "log_likelihood" in names["tree"]
