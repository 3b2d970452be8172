"""ns(), poly(), cut(), pmin() and pmax(), against the design matrices of R 4.2.2."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ratepool.formula.chosen import at_problems
from ratepool.formula.design import encode, read_like
from ratepool.formula.parse import parse_formula
from ratepool.problems import InputError
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table
from ratepool.settings import Source

FROM_R = json.loads((Path(__file__).parent / "from_r" / "curves.json").read_text())
DATA = FROM_R["data"]


@pytest.fixture
def table_of(tmp_path):
    def read(columns, **keys):
        pd.DataFrame(columns).assign(filler=1).to_csv(tmp_path / "rows.csv", index=False)
        table = read_table(Source(data=tmp_path / "rows.csv", **keys), list(columns))
        screen(table, list(columns))
        return table

    return read


@pytest.mark.parametrize("text", FROM_R["designs"])
def test_the_data_and_further_rows_get_r_s_columns(encoded, table_of, text):
    wanted, (design, encoder, _) = FROM_R["designs"][text], encoded(text, DATA)
    assert encoder.coefficients == [name.replace("(Intercept)", "Intercept") for name in wanted["names"]]
    rows = design.to_numpy()
    if len(wanted["rows"]) > len(rows):
        rows = np.vstack([rows, encoder.matrix(read_like(encoder, table_of(FROM_R["new"])))])
    np.testing.assert_allclose(rows, wanted["rows"], rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("text", ["cut(x, 3)", "cut(x, quantile(x, 0:4/4), include.lowest = TRUE)"])
def test_breaks_from_the_data_are_kept_for_further_rows(encoded, text):
    design, encoder, _ = encoded(text, DATA)
    np.testing.assert_array_equal(encoder.matrix(pd.DataFrame(DATA)[4:9]), design[4:9])


def test_knots_take_in_rows_that_are_dropped_for_another_column(table_of):
    gaps = DATA | {"g": ["", *DATA["g"][1:]]}
    predictors, encoder = encode("ns(x, df = 3) + g", table_of(gaps, missing="drop"), {})
    wanted = np.array(FROM_R["designs"]["ns(x, df = 3)"]["rows"])[1:14]
    np.testing.assert_allclose(encoder.matrix(predictors)[:, :4], wanted, atol=1e-9)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d"])
def test_a_spline_of_dates_is_one_of_time(encoded, form):
    days = np.array([0, 20, 31, 75, 200, 365, 366, 500])
    dates = (pd.Timestamp("2023-12-01") + pd.to_timedelta(days, "D")).strftime(form)
    np.testing.assert_allclose(*(encoded("ns(x, 3)", {"x": x})[0] for x in (dates, days)), atol=1e-12)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ns(x, 2.5)", "in 'ns(x, 2.5)', df must be a whole number from 1 to 100"),
        ("ns(x, 1e9)", "df must be a whole number from 1 to 100"),
        ("ns(x, c(30, 50))", "df must be a whole number"),
        ("ns(x, k = 3)", "The form is ns(x, df, knots, intercept, Boundary.knots)"),
        ("ns(x, knots = 95)", "must lie between the boundary knots, 18 and 89"),
        ("ns(x, knots = c())", "knots must be numbers"),
        (
            "ns(x, knots = x)",
            "knots must be numbers, from c(), seq(from, to, by) or quantile(x, probs), not x",
        ),
        ("ns(x, knots = quantile(x, 50))", "must lie from 0 to 1"),
        ("ns(x, Boundary.knots = 20)", "must be two different numbers"),
        ("ns(pmax(x, 50), 3)", "the knots at its quantiles coincide"),
        ("ns(g, 3)", "column 'g': 'a' is not a number"),
        ("ns(3)", "needs a column as its first argument"),
        ("ns(z, 3)", "there is no column 'z'"),
        ("log(ns(x, 3))", "must be a term of its own"),
        ("poly(x, 13)", "less than the number of distinct values, 13"),
        ("poly(x, 0)", "degree must be a whole number from 1 to 20"),
        ("poly(x, g)", "degree must be a whole number, not g"),
        ("poly(x, 2, raw = T)", "raw must be TRUE or FALSE, not T"),
        ("poly(x, 2, raw = 1)", "raw must be TRUE or FALSE"),
        ("cut(x)", "the breaks are missing"),
        ("cut(x, 1)", "breaks must be a whole number from 2"),
        ("cut(x, c(0, 50, 50, 99))", "the breaks must all differ"),
        ("cut(x, seq(0, 100, 0))", "must lead from one number to another"),
        ("cut(x, seq(0, by = 10))", "breaks must be numbers"),
        ("cut(x, 3, labels = c('a', 'b'))", "labels must be 3 different names"),
        ("cut(x, 3, labels = FALSE)", "labels must be 3 different names"),
        (
            "cut(x, c(0, 50, 80))",
            "row 15, column 'x': '89.0' is outside (0, 80], the range of cut(x, c(0, 50, 80))",
        ),
        ("cut(x, c(18, 50, 90))", "To take it in, add include.lowest = TRUE"),
        ("cut(x, c(0, 35, 40, 90))", "no row is in the band (35,40]"),
        ("cut(x, c(0, 100, 200))", "is constant"),
        ("pmin(x)", "The form is pmin(x, y)"),
        ("pmax(x, 0, na.rm = TRUE)", "The form is pmax(x, y)"),
        ("min(x, 50)", "use pmin(x, 80) or pmax(x, 0)"),
        ("s(x)", "use a spline such as ns(x, 3)"),
        ("I(x + c(1, 2))", "'c(1, 2)' is not supported"),
    ],
)
def test_a_mistake_is_named(encoded, text, said):
    with pytest.raises(InputError, match=re.escape(said)):
        encoded(text, DATA)


def test_values_beyond_the_data(encoded, table_of):
    _, encoder, table = encoded("cut(x, c(0, 10, 50, 100)) + poly(x, 2)", DATA)
    assert table.notes == ["Left out the bands of cut(x, c(0, 10, 50, 100)) that no row has: (0,10]."]
    read_like(encoder, further := table_of({"x": [5, 50, 101]}))
    assert "'5' is in a band of" in further.problems[0] and "'101' is outside (0, 100]" in further.problems[1]
    assert further.notes == ["In 2 of 3 rows, poly(x, 2) is carried beyond the range on which it was fitted."]
    (problem,) = at_problems({"x": "101"}, encoder, pd.DataFrame(DATA), "predictor")
    assert problem.endswith("Those run from (10,50] to (50,100].")


def test_no_band_is_named_after_one_person_s_value(table_of):
    _, encoder = encode("0 + cut(x, 2)", table_of(DATA), {}, fewest=5)
    assert encoder.coefficients == ["cut(x, 2)(-Inf,53.5]", "cut(x, 2)(53.5, Inf]"]


def test_inf_is_a_column_outside_a_vector():
    assert parse_formula("Inf | trials(n) ~ cut(x, c(0, 1, Inf))").columns == ["Inf", "n", "x"]
