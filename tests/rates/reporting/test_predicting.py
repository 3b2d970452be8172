"""Predicted draws and poststratified rates, against plain loops over made-up draws."""

import re
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from scipy import stats
from scipy.special import expit

from ratepool.designs.rates import predicting
from ratepool.designs.rates.data import load
from ratepool.designs.rates.reporting.predictions import predictions
from ratepool.designs.rates.settings import Settings
from ratepool.problems import InputError
from ratepool.reporting.spreadsheet import csv_text
from ratepool.reporting.summary import summarise
from ratepool.settings import Source
from ratepool.workflow.keys import fit_key, input_files

CLINICS = ["Zeta", "007", "Alpha", "Idle", "Mu"]
SLOPES = "falls | trials(n) ~ sex + offset(log(years)) + (1 + urban | clinic)"
PLAIN = "falls | trials(n) ~ sex + (1 | clinic)"


@pytest.fixture
def cells():
    rows = pd.DataFrame(product(CLINICS, "FM", (0, 1), (1, 2)), columns=["clinic", "sex", "urban", "years"])
    return rows.assign(people=np.random.default_rng(3).integers(1, 900, len(rows)))


@pytest.fixture
def asked(tmp_path):
    """Calls `predict` or `poststratify` on a frame."""

    def ask(function, fit, rows, *arguments, tree=None, **options):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        source = Source(data=tmp_path / "rows.csv")
        call = getattr(predicting, function)
        return call(fit.data, tree or fit.model.tree, fit.settings, source, *arguments, **options)

    return ask


def repeated(fit, times):
    """The same draws many times over, so that what is simulated beside them has little error."""
    posterior = fit.model.tree["posterior"].to_dataset()
    return xr.DataTree.from_dict({"posterior": xr.concat([posterior] * times, "draw")})


def by_hand(fit, cell, effects=None):
    """A cell's linear predictor under SLOPES, but for the offset."""
    at = CLINICS.index(cell.clinic) if effects is None else None
    intercept, slope = effects or (fit.r[:, at], fit.r[:, 5 + at])
    return fit.b[:, 0] + fit.b[:, 1] * (cell.sex == "M") + intercept + slope * cell.urban


@pytest.mark.parametrize("family", ["binomial", "beta_binomial", "poisson", "negbinomial"])
def test_poststratified_rates_are_weighted_means_within_each_draw(visits, made_up, cells, asked, family):
    bounded = family in ("binomial", "beta_binomial")
    fit = made_up(
        visits, SLOPES if bounded else SLOPES.replace("trials", "rate"), family=family, interval=0.9
    )
    table = asked("poststratify", fit, cells, "people", ["clinic", ["sex", "urban"]])
    parts = [cells, *(part for by in ("clinic", ["sex", "urban"]) for _, part in cells.groupby(by))]
    assert table["level"].tolist() == ["all", *sorted(CLINICS), "F:0", "F:1", "M:0", "M:1"]
    assert table["clinic"].dropna().tolist() == sorted(CLINICS)
    assert table["urban"].dropna().tolist() == [0, 1, 0, 1]
    for row, part in zip(table.itertuples(), parts, strict=True):
        etas = np.array([by_hand(fit, cell) + np.log(cell.years) for cell in part.itertuples()])
        draws = np.average(expit(etas) if bounded else np.exp(etas), axis=0, weights=part["people"])
        assert [row.lower, row.median, row.upper] == pytest.approx(np.quantile(draws, [0.05, 0.5, 0.95]))
        assert (row.mean, row.size, row.share_new) == (pytest.approx(draws.mean()), part["people"].sum(), 0)


def test_monte_carlo_errors_are_arviz_s(visits, made_up, cells, asked):
    fit = made_up(visits, "falls | trials(n) ~ sex")
    walk = np.zeros((2, 4000, 2))
    for at, step in enumerate(np.random.default_rng(1).normal(0, 0.1, (3999, 2, 2))):
        walk[:, at + 1] = 0.8 * walk[:, at] + step
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset({"b": (("chain", "draw", "coefficient"), walk)})})
    row = asked("poststratify", fit, cells, "people", "sex", tree=tree).iloc[1]
    wanted = summarise({"F": expit(walk[..., 0])}, {}, 0.95).iloc[0]
    errors = ["mcse_mean", "mcse_median", "mcse_lower", "mcse_upper"]
    assert row[errors].tolist() == pytest.approx(wanted[errors].tolist(), rel=0.15)


def test_a_new_group_has_one_effect_that_all_its_cells_share(visits, made_up, cells, asked, monkeypatch):
    monkeypatch.setattr(import_module("ratepool.designs.rates.reporting.poststratified"), "MOST_HELD", 5000)
    fit, rng = made_up(visits, SLOPES), np.random.default_rng(4)
    new = cells[cells["clinic"].isin(["Mu", "Zeta"])].replace({"Mu": "Elm", "Zeta": "Oak"})
    table = asked("poststratify", fit, new, "people", "clinic", tree=repeated(fit, 100))
    totals = []
    for _, part in new.groupby("clinic"):
        one, other = rng.standard_normal((2, 500, 400))
        cor = fit.cor[:, 0]
        effects = fit.sd[:, 0] * one, fit.sd[:, 1] * (cor * one + np.sqrt(1 - cor**2) * other)
        rates = (expit(by_hand(fit, cell, effects) + np.log(cell.years)) for cell in part.itertuples())
        totals.append(sum(size * rate for size, rate in zip(part["people"], rates, strict=True)))
    for row, total in zip(table.itertuples(), [sum(totals), *totals], strict=True):
        wanted = np.quantile(total / row.size, [0.025, 0.5, 0.975])
        errors = np.array([row.mcse_lower, row.mcse_median, row.mcse_upper])
        assert (np.abs([row.lower, row.median, row.upper] - wanted) < 4 * errors).all()
        assert row.share_new == 1 and errors.max() < 0.003


def test_the_order_and_splitting_of_cells_change_nothing(visits, made_up, cells, asked):
    fit, rows = made_up(visits, SLOPES), cells.replace({"Mu": "Elm", "Zeta": "Oak"})
    halves = pd.concat([rows, rows]).eval("people = people / 2").sample(frac=1, random_state=1)
    tables = [asked("poststratify", fit, each, "people", "clinic") for each in (rows, halves)]
    pd.testing.assert_frame_equal(*tables)


def test_a_grouping_that_the_cells_lack_is_averaged_over(visits, made_up, cells, asked):
    fit = made_up(visits, "falls | rate(n) ~ sex + (1 | clinic)")
    row = asked("poststratify", fit, cells.drop(columns="clinic"), "people", "sex").iloc[1]
    assert row["median"] == pytest.approx(np.median(np.exp(fit.b[:, 0] + fit.sd[:, 0] ** 2 / 2)))


def test_a_group_is_known_however_another_program_spells_it(visits, made_up, cells, asked):
    fit = made_up(visits, PLAIN)
    tables = [
        asked("poststratify", fit, rows, "people")
        for rows in (cells, cells.replace({"007": "7.0", "Mu": "MU"}))
    ]
    pd.testing.assert_frame_equal(*tables)
    assert tables[1].attrs["notes"] == ["In 'clinic', a name such as '7.0' was taken to be '007'."]


@pytest.mark.parametrize(
    ("change", "by", "said"),
    [
        ({"people": -1}, [], "is negative, so it is not a size"),
        ({"people": 0}, [], "is zero in every row"),
        ({"people": ""}, [], "column 'people': the value is missing"),
        ({"clinic": ""}, [], "column 'clinic': the value is missing"),
        ({"sex": "X"}, [], "'X' is not a level in the data"),
        ({}, ["clinics"], "there is no column 'clinics'. Did you mean 'clinic'?"),
    ],
)
def test_bad_cells_are_refused(visits, made_up, cells, asked, change, by, said):
    with pytest.raises(InputError, match=said.replace("?", r"\?")):
        asked("poststratify", made_up(visits, PLAIN), cells.assign(**change), "people", by)


def test_a_total_row_and_a_lacking_outer_grouping_are_refused(visits, made_up, cells, asked):
    total = pd.DataFrame({"clinic": ["Total"], "sex": "F", "people": cells["people"].sum()})
    with pytest.raises(InputError, match="is a total of other rows"):
        asked("poststratify", made_up(visits, PLAIN), pd.concat([cells, total]), "people")
    fit = made_up(visits.rename(columns={"urban": "region"}), f"{PLAIN} + (1 | region)")
    with pytest.raises(InputError, match=r"has no column 'region'\. In the data it follows from"):
        asked("poststratify", fit, cells, "people")


def test_many_small_areas_are_not_taken_for_totals(visits, made_up, asked):
    areas = pd.DataFrame(product(range(300), "FM"), columns=["clinic", "sex"])
    areas["people"] = np.random.default_rng(1).integers(1, 500, len(areas))
    assert asked("poststratify", made_up(visits, PLAIN), areas, "people")["size"][0] == areas["people"].sum()


def test_the_cells_are_an_input_of_the_report_alone(visits, configured, cells, tmp_path):
    keys, path = [], tmp_path / "cells.csv"
    for rows in (cells, cells.head(9)):
        rows.to_csv(path, index=False)
        data, settings = configured(visits, PLAIN, poststratify={"data": path, "size": "people"})
        assert path in input_files(settings) and len(data.strata.sizes) == len(rows)
        keys.append(fit_key(settings, data.model_input))
    assert keys[0] == keys[1]


def test_a_part_gets_its_own_cells(visits, made_up, cells, asked):
    fit = made_up(visits, "falls | trials(n) ~ (1 | clinic)", select={"sex": {"exactly": "F"}})
    assert asked("poststratify", fit, cells, "people")["size"][0] == cells.query("sex == 'F'")["people"].sum()


def test_a_few_people_s_outcomes_reach_no_population_rate(made_up, asked):
    rng = np.random.default_rng(5)
    people = pd.DataFrame(
        {"clinic": ["Few"] * 3 + ["A", "B", "C"] * 30, "kind": ["x", "y"] * 45 + ["rare"] * 3}
    )
    people["ill"] = rng.integers(0, 2, len(people))
    fit = made_up(
        people,
        "ill ~ kind + (1 | clinic)",
        factors={"kind": ["x", "y", "rare"]},
        priors={"b": "normal(0, 1)"},
    )
    cells = pd.DataFrame(product(["Few", "B"], ["x", "y", "rare"], [10]), columns=["clinic", "kind", "N"])
    moved = fit.model.tree["posterior"].to_dataset().copy(deep=True)
    moved["r"][..., 0] += 3
    moved["b"][..., 2] += 3
    table, other = (
        asked("poststratify", fit, cells, "N", ["clinic", "kind"], tree=tree)
        for tree in (None, xr.DataTree.from_dict({"posterior": moved}))
    )
    pd.testing.assert_frame_equal(table, other)
    table = table.set_index("level")
    assert table.loc["Few", "share_new"] == 1 and table.loc["all", "share_withheld"] == pytest.approx(1 / 3)
    assert table["median"].isna().tolist() == (table.index == "rare").tolist()
    assert asked("poststratify", fit, cells.query("kind == 'rare'"), "N")["median"].isna().all()


def test_a_suppressed_combination_has_no_population_rate(visits, made_up, cells, asked):
    rows = visits.assign(falls=visits["falls"].mask((visits["sex"] == "F") & (visits["urban"] == 1), 0))
    fit = made_up(rows, "falls | trials(n) ~ sex + urban", suppress_below=5)
    table = asked("poststratify", fit, cells, "people", [["sex", "urban"], "sex"]).set_index("level")
    assert np.isnan(table.loc["F:1", "median"]) and table.loc[["all", "F", "M"], "median"].notna().all()


def test_draws_in_known_typical_and_new_groups(visits, made_up, cells, asked):
    fit, rows = made_up(visits, SLOPES), cells.query("years == 1")
    for groups, effects in (("known", None), ("typical", (0, 0))):
        draws = asked("predict", fit, rows, groups=groups)
        wanted = np.transpose([expit(by_hand(fit, cell, effects)) for cell in rows.itertuples()])
        assert draws.dims == ("chain", "draw", "row")
        np.testing.assert_allclose(draws.to_numpy().reshape(400, -1), wanted)

    rows = pd.DataFrame(
        {"clinic": ["Mu", "Mu", "Zeta", "", ""], "sex": "F", "urban": 0, "years": 1, "id": range(5)}
    )
    draws = asked("predict", fit, rows, groups="new", seed=2)
    scores = (stats.logistic.ppf(draws.to_numpy().reshape(400, -1)) - fit.b[:, :1]) / fit.sd[:, :1]
    np.testing.assert_allclose(scores[:, 0], scores[:, 1])
    assert stats.kstest(scores[:, 1:].ravel(), "norm").pvalue > 0.001
    assert np.abs(np.corrcoef(scores[:, 1:].T) - np.eye(4)).max() < 4 / np.sqrt(400)
    assert draws.equals(asked("predict", fit, rows, groups="new", seed=2))
    assert not draws.equals(asked("predict", fit, rows, groups="new", seed=3))


def test_thinned_effects_meet_the_parameters_of_their_own_draws(visits, made_up, cells, asked):
    fit = made_up(visits, SLOPES)
    posterior = fit.model.tree["posterior"].to_dataset().assign_coords(chain=[0, 1], draw=range(200))
    parts = {
        "posterior": posterior.drop_vars("r"),
        "group_effects": posterior[["r"]].isel(draw=slice(0, 200, 4)),
    }
    tree = xr.DataTree.from_dict(parts)
    assert asked("predict", fit, cells, tree=tree).equals(asked("predict", fit, cells)[:, ::4])
    assert asked("predict", fit, cells, tree=tree, groups="typical").sizes["draw"] == 200


@pytest.mark.parametrize(
    ("response", "family", "law"),
    [
        ("falls | trials(n) ~ 1", "binomial", lambda eta, k: stats.binom(9, expit(eta))),
        (
            "falls | trials(n) ~ 1",
            "beta_binomial",
            lambda eta, k: stats.betabinom(9, k * expit(eta), k * expit(-eta)),
        ),
        ("falls | rate(n) ~ 1", "poisson", lambda eta, k: stats.poisson(9 * np.exp(eta))),
        ("falls | rate(n) ~ 1", "negbinomial", lambda eta, k: stats.nbinom(9 * k, k / (k + np.exp(eta)))),
        ("falls ~ offset(log(n))", "negbinomial", lambda eta, k: stats.nbinom(k, k / (k + 9 * np.exp(eta)))),
    ],
    ids=["binomial", "beta_binomial", "poisson", "negbinomial rate", "negbinomial offset"],
)
def test_counts_follow_their_family(visits, made_up, asked, response, family, law):
    fit = made_up(visits, response, family=family)
    counts = asked("predict", fit, pd.DataFrame({"n": [9] * 100, "id": range(100)}), scale="count").to_numpy()
    wanted = law(fit.b[:, 0], fit.k).cdf(np.arange(12)[:, None]).mean(axis=1)
    assert [(counts <= y).mean() for y in range(12)] == pytest.approx(wanted, abs=2 / np.sqrt(counts.size))


def test_counts_need_trials_and_choices_are_checked(visits, made_up, cells, asked):
    fit = made_up(visits, PLAIN)
    with pytest.raises(InputError, match="To predict counts, the new rows need 'n'"):
        asked("predict", fit, cells, scale="count")
    with pytest.raises(InputError, match=r"groups: 'typcal' is not a choice\. Did you mean 'typical'"):
        asked("predict", fit, cells, groups="typcal")


def test_predictions_carry_the_file_s_own_columns(visits, made_up):
    new = pd.DataFrame({"Clinic": ["007", "=1+1"], "age": ["-4e1", "55.50"], "n": [10, 20], "falls": [1, 2]})
    new = new.assign(label=["a", "b"], file_label=["c", "d"], code=["01", ""], unnamed="secret")
    keys = {"new_rows": new, "predict_columns": ["label", "file_label", "code"]}
    fit = made_up(visits, "falls | trials(n) ~ age + (1 | clinic)", **keys)
    table = predictions(fit.model, fit.data.new_rows, fit.words, 0.9)
    assert table.columns[:4].tolist() == ["label", "predictors", "new", "rate_mean"]
    assert csv_text(table.loc[:, "Clinic":]).splitlines() == [
        "Clinic,age,n,file_file_label,file_label,code",
        "007,-40,10,a,c,01",
        "'=1+1,55.50,20,b,d,",
    ]


def test_predictions_never_carry_outcomes(visits, made_up):
    rows = visits.eval("spared = n - falls")
    fit = made_up(rows, "falls | trials(falls + spared) ~ sex", new_rows=rows.head(2))
    assert fit.data.new_rows.own.columns.tolist() == ["sex"]
    with pytest.raises(InputError, match="there is no column 'id'"):
        made_up(rows, PLAIN, new_rows=rows.head(2), predict_columns=["id"])


def test_the_example_in_the_docs_loads(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs" / "predictions.md").read_text(encoding="utf-8")
    config, census = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("census.csv").write_text(census)
    Path("poll.csv").write_text("state,sex,yes,asked\nNorth,F,3,9\nNorth,M,5,8\nSouth,F,2,7\nSouth,M,6,11\n")
    Path("next_wave.csv").write_text("state,sex,wave\nNorth,F,2\n")
    data = load(Settings(**yaml.safe_load(config)["analyses"][0]))
    assert [len(each.levels) for each in data.strata.breakdowns] == [1, 3, 6]
    assert data.new_rows.own.columns.tolist() == ["state", "sex", "wave"]
