"""Nothing in a report on individuals shows a row, or lets its outcome be worked out."""

import re
import xml.etree.ElementTree as ElementTree
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ratepool.designs.rates.data import FEWEST
from ratepool.designs.rates.reporting import combinations
from ratepool.designs.rates.reporting.predictions import predictions
from ratepool.designs.rates.reporting.privacy import Privacy, blurred
from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.reporting.write import write_report


def patients(rng, rows=150):
    wards = rng.choice(6, rows, p=rng.dirichlet(np.full(6, 0.6)))
    wards[:2] = 0, 1
    return pd.DataFrame(
        {
            "record": [f"REC{9000 + at}" for at in range(rows)],
            "ward": [f"ward{at}" for at in wards],
            "surgeon": rng.choice(["p", "q", "r"], rows, p=[0.6, 0.33, 0.07]),
            "teaching": wards % 2,
            "sex": ["F", "M", *rng.choice(["F", "M", "X"], rows - 2, p=[0.49, 0.49, 0.02])],
            "age": rng.normal(60, 12, rows).round(3),
            "died": [0, 1, *rng.binomial(1, 0.3, rows - 2)],
        }
    )


@pytest.mark.parametrize(
    "terms",
    [
        "(1 | ward)",
        "(1 | ward/surgeon)",
        "(1 | ward) + (1 | surgeon) + sex",
        "teaching + (1 | ward/surgeon)",
        "sex",
    ],
)
def test_no_sum_or_difference_of_published_counts_is_that_of_a_small_cell(configured, terms):
    """By linear algebra: a count can be worked out just if its rows lie in the span of the published ones."""
    tried = 0
    for seed in range(25):
        rows = patients(np.random.default_rng(seed))
        privacy = Privacy.of(configured(rows, f"died ~ {terms}", priors={"b": "normal(0, 1)"})[0])
        published = [table.cell == at for table in privacy.tables for at in np.flatnonzero(~table.uncounted)]
        published += [] if privacy.withholds_total else [np.ones(len(rows))]
        rank = np.linalg.matrix_rank(published) if published else 0
        for table in privacy.tables:
            for at in np.flatnonzero(np.bincount(table.cell) < FEWEST):
                assert np.linalg.matrix_rank(np.array([*published, table.cell == at], float)) > rank
                tried += 1
    assert tried > 10


@pytest.mark.parametrize(
    "terms", ["(1 | ward)", "(1 | ward/surgeon)", "(1 | ward) + (1 | surgeon) + sex * teaching"]
)
def test_no_sum_or_difference_of_published_counts_is_a_suppressed_one(configured, terms):
    """The grand total counts as published, and so does each level's whose coefficient is."""
    tried = 0
    for seed in range(15):
        rows = patients(np.random.default_rng(seed))
        keys = {"priors": {"b": "normal(0, 1)"} if "sex" in terms else {}, "individuals": False}
        privacy = Privacy.of(configured(rows, f"died ~ {terms}", suppress_below=5, **keys)[0])
        published = [table.cell == at for table in privacy.tables for at in np.flatnonzero(~table.uncounted)]
        levels = [rows["sex"] == level for level in "FMX"] if "sex" in terms else []
        published += [np.ones(len(rows)), *(level for level in levels if not privacy.rare[level].any())]
        rank = np.linalg.matrix_rank(np.array(published, float))
        for table in privacy.tables:
            deaths, sizes = np.bincount(table.cell, rows["died"]), np.bincount(table.cell)
            for at in np.flatnonzero(np.minimum(deaths, sizes - deaths) < 5):
                assert np.linalg.matrix_rank(np.array([*published, table.cell == at], float)) > rank
                tried += 1
    assert tried > 10


def test_a_suppressed_count_cannot_be_read_from_a_rate_or_a_prediction(visits, made_up):
    rows = visits.query("n > 0").assign(falls=lambda it: it["falls"].mask(it["clinic"] == "Mu", 0))
    fit = made_up(
        rows, "falls | trials(n) ~ (1 | clinic)", new_rows=rows.drop_duplicates("clinic"), suppress_below=5
    )
    hidden = fit.model.privacy.units[0].uncounted
    assert hidden[-1] and hidden.sum() == 2
    table = predictions(fit.model, fit.data.new_rows, fit.words, 0.9)
    assert (table["new"] == "clinic").tolist() == hidden.tolist() and table["rate_mean"][
        hidden
    ].nunique() == 1

    fit = made_up(rows, "falls | trials(n) ~ clinic", suppress_below=5, priors={"b": "normal(0, 1)"})
    rates = combinations.compare(fit.model, fit.choices, fit.words, 0.9).rates
    assert len(rates) == 2 and "Mu" not in f"{rates['label'].tolist()} {list(fit.draws)}"


def test_rare_values_are_blurred_and_common_ones_are_not():
    ages = pd.Series([50.0] * 6 + [61.37, 62.11, 63.93, 64.21, 66.77, 67.13, 68.59, 69.31, 104.23])
    shown = blurred(ages, SimpleNamespace(individuals=True))
    assert shown[:6].tolist() == [50] * 6
    assert not set(shown[6:]) & set(ages) and shown.max() < 80


@pytest.fixture
def published(configured, one_refit, tmp_path):
    def publish(rows, formula, **keys):
        data, settings = configured(rows, formula, sampler={"chains": 2, "draws": 1500}, **keys)
        report = KINDS["rates"].report(data, KINDS["rates"].fit(data.model_input, settings, 1), settings)
        files = write_report(report, "Deaths", data.notes, tmp_path / "out", 1)
        texts = {path.name: path.read_text() for path in files if path.suffix != ".png"}
        texts["report.html"] = re.sub(r"base64,[^\"]*", "", texts["report.html"])
        return report, texts

    return publish


def test_without_groups_no_row_is_listed(published):
    rows = patients(np.random.default_rng(1))
    rows.loc[7, "age"], rows.loc[9, "age"] = 107.125, np.nan
    report, texts = published(rows, "died ~ age", missing="drop")
    everything = " ".join(texts.values())
    assert "REC9" not in everything and "ward" not in everything.replace("toward", "")
    assert "107.125" not in everything
    assert not set(report.tables["curves"]["value"]) & set(rows["age"])
    assert not {"leave_one_out", "estimates_without"} & set(report.tables)
    assert report.answer[-1] == "1 of the 150 rows was left out for a missing value."
    assert "Dropped for a missing value in &#39;age&#39;: row 11." in texts["report.html"]


def test_a_unit_of_one_patient_is_withheld_and_the_others_are_whole(published):
    rows = patients(np.random.default_rng(1)).assign(ward=[f"ward{at % 5}" for at in range(150)])
    rows.loc[3, ["ward", "died"]] = "Lonely", 1
    report, texts = published(rows, "died ~ (1 | ward)", labels={"units": {"ward": "bay\x07"}})
    units = report.tables["units"].set_index("unit")
    assert units.loc["Lonely"].dropna().tolist() == ["ward", "withheld", True]
    assert units["events"].dropna().to_dict() == rows.drop(3).groupby("ward")["died"].sum().to_dict()
    assert [name for name, text in texts.items() if "Lonely" in text] == ["units.csv"]
    assert f"{rows['died'].sum()} among" not in texts["report.html"]
    assert "calibration" not in report.tables and "zeros" not in set(
        report.tables["predictive_checks"]["name"]
    )
    for name in filter(lambda name: name.endswith(".svg"), texts):
        assert ElementTree.fromstring(texts[name]).tag.endswith("svg")


def hospitals(lonely="Cedar"):
    """Two regions of three hospitals each, and one more hospital with a single patient, who died."""
    names = ["Ash", "Birch", "Dale", "Elm", "Fir", "Gum"]
    rows = [
        ("NS"[at // 3], name, int(patient < 3 + at), 40 + patient)
        for at, name in enumerate(names)
        for patient in range(20 + at)
    ]
    return pd.DataFrame([*rows, ("N", lonely, 1, 50)], columns=["region", "hospital", "died", "age"])


def test_a_unit_that_covers_for_a_small_one_keeps_no_estimate(published):
    report, texts = published(hospitals(), "died ~ (1 | region/hospital)")
    units = report.tables["units"].set_index("unit")
    assert units.index[units["standing"] == "withheld"].tolist() == ["N:Ash", "N:Cedar"]
    assert units.loc["N:Ash"].dropna().tolist() == ["region:hospital", "withheld", False]
    assert [name for name, text in texts.items() if "Ash" in text] == ["units.csv"]


@pytest.mark.parametrize(
    ("lonely", "terms", "coefficients"),
    [("Cedar", "hospital", 6), ("Acer", "hospital", 0), ("Acer", "hospital + age", 1)],
)
def test_a_rare_level_has_no_estimate(published, lonely, terms, coefficients):
    report, texts = published(hospitals(lonely), f"died ~ {terms}", priors={"b": "normal(0, 2.5)"})
    assert {name for name, text in texts.items() if lonely in text} <= {"diagnostics.csv", "report.html"}
    assert f"hospital: {lonely}" not in texts["report.html"]
    assert len(report.tables.get("parameters", [])) == coefficients
    assert report.tables["rates"]["events"].tolist() == [3, 4, 5, 6, 7, 8]
    assert "typical_ratio[hospital=Birch vs Ash]" in set(report.tables["contrasts"]["name"])
    assert lonely not in str([report.answer, report.headlines, report.conclusions])


def test_a_rare_cell_of_an_interaction_has_no_rate_and_cannot_be_chosen(published):
    rows = hospitals().assign(sex=lambda rows: np.where(rows["age"] < 50, "F", "M"))
    rows = rows[(rows["region"] == "S") | (rows["sex"] == "M") | (rows.index < 2)]
    keys = {"priors": {"b": "normal(0, 2.5)"}}
    report, _ = published(rows, "died ~ region * sex", **keys)
    assert "typical_rate[region=N,sex=F]" not in set(report.tables["rates"]["name"])
    assert len(report.tables["rates"]) == 3
    with pytest.raises(InputError, match="fewer than 5 rows"):
        published(rows, "died ~ region * sex", at={"region": "N", "sex": "F"}, **keys)


def test_groups_that_are_people_are_never_named(published):
    rows = patients(np.random.default_rng(1), 240)
    rows = rows.assign(record=[f"REC{9000 + at // 4}" for at in range(240)], ward=np.arange(240) // 40)
    report, texts = published(rows, "died ~ (1 | ward) + (1 | record)")
    assert not [name for name, text in texts.items() if "REC9" in text]
    assert report.tables["units"]["events"].tolist() == rows.groupby("ward")["died"].sum().tolist()


def test_rows_that_are_not_people_can_say_so(configured):
    rows = patients(np.random.default_rng(1))
    assert configured(rows.assign(n=1), "died | trials(n) ~ 1")[0].individuals
    assert configured(rows.assign(n=3), "died | trials(n) ~ 1", individuals=True)[0].individuals
    assert not Privacy.of(configured(rows, "died ~ (1 | record)", individuals=False)[0]).withholds_any
