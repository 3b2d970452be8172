"""Whole reports from real fits."""

import re

import numpy as np
import pandas as pd
import pytest

from ratepool.designs.rates.reporting import report
from ratepool.engine import fit
from ratepool.reporting.report import Listing, Plot

QUICK = {"chains": 2, "draws": 1000}
LONG = "The $5 University Teaching Hospitals and Community Care Foundation Trust"


@pytest.fixture
def reported(configured, one_refit):
    def run(rows, formula, sampler=QUICK, **keys):
        data, settings = configured(rows, formula, sampler=sampler, **keys)
        return report(data, fit(data.model_input, settings, 1), settings)

    return run


def blocks(found, kind):
    return [block for section in found.sections for block in section.blocks if isinstance(block, kind)]


def wording(found):
    cells = [f"{one.caption} {one.cells.to_csv()}" for one in blocks(found, Listing)]
    return " ".join(
        [*found.answer, *blocks(found, str), *(one.finding for one in blocks(found, Plot)), *cells]
    )


@pytest.mark.parametrize(
    ("formula", "keys", "present", "absent"),
    [
        ("falls | trials(n) ~ 1", {}, {"new_group"}, {"units", "rates", "contrasts"}),
        ("urban ~ age * sex", {}, {"rates", "contrasts", "curves"}, {"units"}),
        ("falls | trials(n) ~ 0 + sex + (1 | clinic/doctor)", {}, {"units", "panels", "rates"}, {"curves"}),
        (
            "falls | trials(n) ~ offset(log(years)) + (1 | clinic) + (1 | doctor)",
            {},
            {"units"},
            {"contrasts"},
        ),
        ("falls | trials(n) ~ (1 | clinic)", {"prior_only": True}, {"new_group"}, {"units"}),
    ],
)
def test_any_formula_gets_a_whole_report(visits, reported, formula, keys, present, absent):
    found = reported(visits, formula, new_rows=visits.head(3), **keys)
    assert present | {"parameters", "estimates", "predictions"} <= set(found.tables)
    assert not absent & set(found.tables)
    assert {listing.source for listing in blocks(found, Listing)} <= set(found.tables)
    assert np.isfinite(found.tables["estimates"].drop(columns=["name", "label"]).to_numpy(float)).all()
    assert len(found.answer) >= 2 and not re.search(r"\b(nan|None|inf)\b", wording(found))


def test_the_answer_follows_the_numbers_and_the_users_words(visits, reported):
    labels = {"events": "recoveries", "trials": "stays", "levels": {"sex": {"F": "women"}}}
    rows = visits.assign(n=visits["n"] * 5, falls=visits["falls"] * 5)
    found = reported(
        rows, "falls | trials(n) ~ sex + (1 | clinic)", labels=labels, event_is="good", unit_interval=0.8
    )
    assert "1 has an alarm for a better one: clinic Mu (" in found.answer[0]
    assert "rate of recoveries in a typical clinic (with sex as observed)" in found.answer[2]
    assert found.conclusions["Which clinics have an alarm for a better rate?"] == "Clinic Mu."
    assert "The reference level is “women” for sex." in wording(found)
    ratio = found.tables["estimates"].set_index("name").loc["odds_ratio_sexM"]
    assert {one.name: one.value for one in found.headlines}["odds_ratio_sexM"] == ratio["median"]


def test_a_failed_fit_shows_no_estimate(visits, reported):
    found = reported(visits, "falls | trials(n) ~ (1 | clinic)", sampler={"draws": 20, "retries": 0})
    assert found.verdict.level == "fail"
    assert not found.answer and not found.headlines and not {"estimates", "units"} & set(found.tables)


@pytest.mark.parametrize("copies", [1, 9, 70])
def test_long_labels_stay_inside_their_figures_and_apart(visits, reported, copies):
    rows = pd.concat(visits.assign(clinic=f"{LONG} {copy} " + visits["clinic"]) for copy in range(copies))
    labels = {"events": "unplanned returns to any ward within thirty days", "levels": {"sex": {"F": LONG}}}
    formula = "falls | trials(n) ~ " + "sex + age + " * (copies == 1) + "(1 | clinic)"
    found = reported(rows, formula, labels=labels if copies == 1 else {})
    ours = found.sections[: [one.title for one in found.sections].index("The model's parameters")]
    for plot in (block for section in ours for block in section.blocks if isinstance(block, Plot)):
        figure = plot.draw()
        figure.draw_without_rendering()
        texts = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
        for axes in figure.axes:
            texts += [*axes.texts, axes.xaxis.label, axes.yaxis.label]
        boxes = [text.get_window_extent() for text in texts if text.get_text()]
        assert all(figure.bbox.padded(1).count_contains(box.corners()) == 4 for box in boxes), plot.name
        assert all(box.count_overlaps(boxes) == 1 for box in boxes), plot.name


@pytest.mark.parametrize(
    ("formula", "family", "said", "present"),
    [
        ("falls | rate(bed_days) ~ sex + (1 | clinic)", None, "per 1,000 bed days (95%", "units"),
        ("falls ~ age", "poisson", "The mean number of falls (with age as observed)", "curves"),
        ("falls | rate(n) ~ (1 | clinic)", "negbinomial", "shape was multiplied by its exposure", "units"),
        ("falls ~ offset(log(n))", "negbinomial", "That is for a single row of this size", "new_group"),
        ("falls | trials(n) ~ (1 | clinic)", "beta_binomial", "Its precision phi is", "units"),
        ("falls ~ offset(log(expected)) + (1 | clinic)", "poisson", "Against those counts", "units"),
        ("falls ~ 0 + offset(log(expected)) + (1 | clinic)", "poisson", "set by the formula at 1", "units"),
        ("falls | rate(n) ~ sex + (sex | clinic)", None, "for 4 clinics (correlated)", "slopes"),
        ("falls | trials(n) ~ (1 | clinic) + (years || doctor)", None, "no fixed term for it", "slopes"),
        ("falls | rate(n) ~ (0 + urban | doctor)", None, "so they do not differ here", "slopes"),
        ("falls ~ (0 + side | doctor)", "poisson", "for its own rows together", "slopes"),
    ],
)
def test_each_family_and_slope_gets_a_report_in_its_own_words(
    visits, reported, formula, family, said, present
):
    rows = visits.query("n > 0").eval("bed_days = 100 * n").eval("expected = n / 4")
    rows = rows.drop_duplicates(["clinic", "doctor", "sex"]).assign(side=lambda it: (it["sex"] == "M") - 0.5)
    found = reported(rows, formula, family=family, new_rows=rows.head(3))
    text = wording(found)
    assert said in text and {present, "predictions"} <= set(found.tables)
    assert not re.search(r"\b(nan|inf)\b|[a-z] None\b| [,.] ", text)
    if "trials" not in formula:
        assert not re.search(
            r"log.odds|odds ratio(?! of Larsen)|Bayesian.{12}logistic|percentage", text, re.I
        )
    for plot in blocks(found, Plot):
        plot.draw().draw_without_rendering()


def test_the_checks_follow_a_rate_in_the_reports_unit(visits, reported):
    found = reported(visits.eval("bed_days = 100 * n"), "falls | rate(bed_days) ~ (1 | clinic)")
    whole = found.tables["estimates_without"].iloc[0]
    assert whole["label"] == "Rate in a typical clinic, per 1,000 bed days"
    assert whole["median"] == pytest.approx(1000 * found.tables["estimates"]["median"][0])


def people_at_risk():
    """Wards of 40 people, and one of 2. Each surgeon works in every large ward, but for one with 3 people."""
    rng = np.random.default_rng(1)
    rows = pd.DataFrame({"ward": np.repeat(["Ash", "Elm", "Oak", "Tiny"], [40, 40, 40, 2])})
    rows["surgeon"] = ["Rarely"] * 3 + [f"Often{at % 4}" for at in range(119)]
    return rows.assign(years=rng.uniform(1, 3, 122).round(4), died=rng.binomial(1, 0.3, 122))


@pytest.mark.parametrize("leave_out", ["surgeon", "rows"])
def test_small_units_and_single_rows_are_not_named_when_left_out(reported, leave_out):
    rows, labels = people_at_risk(), {"units": {"surgeon": "consultant"}} if leave_out == "surgeon" else {}
    found = reported(rows, "died | rate(years) ~ (1 | ward)", leave_out=leave_out, labels=labels)
    everything = wording(found) + "".join(table.to_csv() for table in found.tables.values())
    assert "Rarely" not in everything
    if leave_out == "surgeon":
        assert "Each consultant was left out" in everything and "Often1" in everything
    else:
        assert "leave_one_out" not in found.tables


def test_a_persons_exposure_cannot_be_found_by_subtraction(reported):
    rows = people_at_risk()
    found = reported(rows, "died | rate(years) ~ (1 | ward)")
    assert "(in 122 rows)" in wording(found) and f"{rows['years'].sum():.0f} years" not in wording(found)
    assert found.tables["units"].set_index("unit")["trials"].isna().tolist() == [False] * 3 + [True]


def test_a_curve_and_a_population_get_their_figures_and_sentences(visits, reported, tmp_path):
    cells = visits.drop_duplicates(["clinic", "sex"]).replace({"Zeta": "Elm"}).assign(people=range(100, 110))
    cells.to_csv(tmp_path / "cells.csv", index=False)
    population = {"data": tmp_path / "cells.csv", "size": "people", "by": ["clinic", ["sex", "urban"]]}
    formula = "falls | trials(n) ~ sex * ns(age, 2) + (1 + poly(age, 1) | clinic)"
    found = reported(visits, formula, poststratify=population)
    text, whole = wording(found), found.tables["poststratified"].iloc[0]
    assert found.answer[0].startswith("In the population of cells.csv, the rate of falls is ")
    assert (found.headlines[0].name, found.headlines[0].value) == (whole["name"], whole["median"])
    assert "Of the population's 5 clinics, 1 is not in the data. It holds 19% of the population" in text
    assert f"with an inner knot at {visits['age'].median():g}, and boundary knots at" in text
    assert "Each clinic has its own curve along age." in text and "spline term" not in text
    assert "b_sexM:ns(age, 2)2" in set(found.tables["parameters"]["name"])
    assert not re.search(r"\b(nan|inf)\b|[a-z] None\b| [,.] ", text)
    plots = {plot.name: plot for plot in blocks(found, Plot)}
    for name in ("curves", "poststratified", "poststratified_2"):
        plots[name].draw().draw_without_rendering()
