"""A DataFrame is read as its file would be, and keeps what a file would lose."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import ratepool
from ratepool.api.keywords import as_file, as_typed
from ratepool.config import read_entry
from ratepool.reading import column
from ratepool.workflow.keys import digest
from ratepool.workflow.loading import load_entry

FORMULA = "y | trials(n) ~ x + (1 | g)"
RNG = np.random.default_rng(4)
FRAME = pd.DataFrame(
    {"y": RNG.binomial(30, 0.3, 40), "n": 30, "x": RNG.normal(size=40), "g": np.arange(40) % 8}
)


def load(data, formula=FORMULA, **settings):
    typed = {"name": "a", "model": "rates", "data": as_file(data, "data"), "formula": formula}
    (entry,) = read_entry(as_typed(typed | settings)).entries
    return load_entry(entry).data


def problems(data, **settings):
    with pytest.raises(ratepool.InputError) as caught:
        ratepool.fit(data, **{"model": "rates", "formula": FORMULA} | settings)
    return caught.value.problems


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda frame: frame, id="plain"),
        pytest.param(lambda frame: frame.convert_dtypes(), id="nullable"),
        pytest.param(lambda frame: frame.astype(float), id="whole floats"),
        pytest.param(lambda frame: frame.astype(object), id="objects"),
        pytest.param(lambda frame: frame.astype({"g": "category", "y": "category"}), id="categorical"),
        pytest.param(lambda frame: frame.set_index(["g", "x"]), id="named index"),
        pytest.param(lambda frame: frame.set_index("g", drop=False), id="index and column"),
        pytest.param(lambda frame: frame.set_axis(["same"] * 40), id="repeated index"),
        pytest.param(lambda frame: frame.rename(columns={"y": " Y ", "n": "N"}), id="untidy names"),
        pytest.param(lambda frame: frame.assign(other=[[1]] * 40, none=None), id="unused lists"),
    ],
)
def test_it_gives_the_model_of_its_file_and_is_left_alone(change, tmp_path):
    FRAME.to_csv(tmp_path / "data.csv", index=False)
    frame = change(FRAME)
    before = frame.copy(deep=True)
    assert digest(load(frame).model_input) == digest(load(tmp_path / "data.csv").model_input)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("kind", [float, object, Decimal])
@pytest.mark.parametrize("decimal", [None, ","])
def test_a_float_is_exact_and_never_thousands(kind, decimal):
    values = [1.234, 2.345, 0.1 + 0.2, -1e-7] * 10
    cells = [Decimal(repr(value)) for value in values] if kind is Decimal else pd.Series(values, dtype=kind)
    assert load(FRAME.assign(x=cells), decimal=decimal).predictors["x"].tolist() == values


def test_single_precision_is_selected_as_pandas_would():
    frame = FRAME.assign(x=np.tile(np.float32([0.6, 0.7, 0.8, 0.9, 1]), 8))
    assert len(load(frame, select={"x": {"at_least": 0.7}}).rows) == (frame["x"] >= 0.7).sum() == 32


def test_an_infinite_value_that_is_not_selected_changes_no_other():
    studies = pd.DataFrame({"study": list("abcd"), "d": [1.234, 2.345, 3.456, np.inf], "se": 0.5})
    typed = {"name": "a", "model": "meta", "data": studies, "study": "study", "measure": "difference"}
    typed |= {"effect": {"estimate": "d", "se": "se"}, "select": {"study": {"not": "d"}}}
    model = load_entry(read_entry(as_typed(typed)).entries[0]).data.model_input
    assert (model.events / model.trials).tolist() == [1.234, 2.345, 3.456]


def test_categories_give_the_levels_unless_factors_does():
    frame = FRAME.assign(x=pd.Categorical([1, 2, 3, 2, 1] * 8, categories=[9, 3, 1, 2]))
    assert load(frame).model_input.coefficients == ["Intercept", "x1", "x2"]
    assert load(frame, select={"x": [1, 2]}).model_input.coefficients == ["Intercept", "x2"]
    assert load(frame, factors={"x": (2, 1, 3)}).model_input.coefficients == ["Intercept", "x1", "x3"]


def test_booleans_are_yes_and_no_whatever_the_order_of_categories():
    high, words = FRAME["y"] > 9, np.where(FRAME["y"] > 9, "yes", "no")
    for response in (high, high.astype("boolean"), pd.Categorical(words, ["yes", "no"])):
        model = load(FRAME.assign(y=response, x=FRAME["x"] > 0), "y ~ x").model_input
        assert model.events.tolist() == high.tolist()
        assert model.coefficients == ["Intercept", "xTRUE"]


def test_dates_are_time_in_their_own_zone():
    days = pd.date_range("2021-01-01", periods=40, freq="9D")
    just_past_midnight = (days + pd.Timedelta(minutes=30)).tz_localize("Asia/Tokyo")
    expected = load(FRAME.assign(x=days.strftime("%Y-%m-%d"))).predictors["x"]
    assert expected.iloc[-1] == pytest.approx(351 / 365.25, abs=0.001)
    for cells in (days, just_past_midnight, days.date, just_past_midnight.astype(object)):
        assert load(FRAME.assign(x=cells)).predictors["x"].equals(expected)
    later = load(FRAME.assign(x=days), select={"x": {"not": datetime.date(2021, 1, 1)}})
    assert len(later.rows) == 39


def test_durations_are_days():
    data = load(FRAME.assign(n=pd.to_timedelta(np.arange(1, 41) * 12, "h")), "y | rate(n) ~ x")
    assert data.model_input.trials.tolist() == (np.arange(1, 41) / 2).tolist()
    assert "In 'n', durations were read as days." in data.notes


def test_long_identifiers_stay_apart_beside_a_missing_one():
    frame = FRAME.assign(g=pd.array([None, *(2**60 + FRAME["g"][1:])], "Int64"))
    assert len(load(frame, missing="drop").model_input.groupings[0].levels) == 8


def test_names_may_be_numbers_or_have_levels():
    frame = FRAME.set_axis(pd.MultiIndex.from_tuples([("y", ""), ("n", ""), ("x", "mean"), ("g", 1)]), axis=1)
    assert load(frame, "y | trials(n) ~ `x mean` + (1 | `g 1`)").predictors["x mean"].equals(FRAME["x"])
    assert len(load(FRAME.set_axis(range(4), axis=1), "`0` | trials(`1`) ~ `2`").rows) == 40


@pytest.mark.parametrize("dtype", ["float64", "Float64", "object", "category"])
def test_a_missing_value_is_named_by_position_and_never_by_the_index(dtype):
    frame = FRAME.assign(x=FRAME["x"].round().mask(FRAME.index == 3).astype(dtype)).set_axis(range(900, 940))
    assert problems(frame) == (
        "DataFrame (rows by position), row 3 (3), column 'x': the value is missing. Fill it in, or leave "
        "such rows out with missing: drop",
    )


def test_a_row_of_totals_is_refused():
    total = pd.DataFrame([{"y": FRAME["y"].sum(), "n": 1200, "x": 0, "g": "Total"}])
    assert "row 40 (Total): this is a total" in problems(pd.concat([FRAME, total], ignore_index=True))[0]


def test_unused_numbers_are_never_put_into_text(monkeypatch):
    spelt = []
    monkeypatch.setattr(column, "number_text", lambda value: spelt.append(value) or str(value))
    load(FRAME.assign(unused=123.5))
    assert spelt
    assert 123.5 not in spelt


def test_the_settings_and_the_data_are_checked_together():
    assert problems(FRAME, formula="y | trials(m) ~ x", sampler={"chain": 2}) == (
        "'sampler.chain' is not a setting. Did you mean 'chains'?",
        "DataFrame: there is no column 'm'. The choices are 'y', 'n', 'x', 'g'.",
    )


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (FRAME["y"], {}, "data: should be a pandas DataFrame or a file's path, not a pandas.Series."),
        (FRAME[:0], {}, "DataFrame has no rows of data."),
        (None, {}, "'data' is missing."),
        (FRAME, {"model": "rate"}, "'rate' is not a model. Did you mean 'rates'?"),
        (FRAME, {"threads": 0}, "threads: should be a whole number from 1 up, not 0."),
        (FRAME, {"predict": FRAME[["g"]]}, "DataFrame for predict: there is no column 'x'."),
        (FRAME.set_axis(list("ynxx"), axis=1), {"formula": "y | trials(n) ~ x"}, "each called 'x'"),
    ],
    ids=["series", "empty", "no data", "model", "threads", "predict", "repeated name"],
)
def test_a_mistake_is_named(data, settings, message):
    assert message in problems(data, **settings)[0]
