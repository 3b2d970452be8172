import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ratepool.reporting.numbers import count, estimate, level, listed, number, percent, probability


@pytest.mark.parametrize(
    ("value", "mcse", "text"),
    [
        (-2.4312, 0.004, "−2.43"),
        (-2.4312, 0.04, "−2.4"),
        (0.0012345, 0, "0.00123"),
        (12345.6, 0, "12,300"),
        (9.9996, 0, "10.0"),
        (-0.001, 0.02, "0.0"),
        (1e-25, 1e-20, "0"),
        (412, 150, "400"),
        (0.0021, 0.0011, "0.002"),
        (3.21e-12, 0, "3.21e−12"),
        (math.inf, math.nan, "∞"),
        (math.nan, 0, "–"),
    ],
)
def test_number(value, mcse, text):
    assert number(value, mcse) == text


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e30, 1e30).filter(lambda value: abs(value) > 1e-30))
def test_a_number_reads_back_to_three_digits(value):
    assert float(number(value).replace("−", "-").replace(",", "")) == pytest.approx(value, rel=0.005, abs=0)


@pytest.mark.parametrize(
    ("values", "errors", "text"),
    [
        ((0.7834, 0.6812, 0.9004), (0.0007, 0.002, 0.002), "0.78 (0.68 to 0.90)"),
        ((9.9932, 9.9736, 10.0128), (0, 0, 0), "9.993 (9.974 to 10.013)"),
        ((0.0512, 0.00123, 31.7), (0.0008, 0.00005, 2), "0.051 (0.0012 to 30)"),
        ((1e-7, -60.2, 60.2), (0, 2, 2), "0 (−60 to 60)"),
        ((0.512, 1e-88, 2.31), (0.004, 1e-85, 0.04), "0.51 (0.0 to 2.3)"),
        ((4 / 9, 4 / 9, math.nextafter(4 / 9, 1)), (0, 0, 0), "0.444 (0.444 to 0.444)"),
        ((-2.5, -2.5 - 1e-14, -2.5 + 1e-14), (0, 0, 0), "−2.50 (−2.50 to −2.50)"),
        ((41.2, 22.3, math.inf), (0.3, 0.3, 0), "41 (22 to ∞)"),
    ],
)
def test_an_estimate_has_matching_digits(values, errors, text):
    keys = ("median", "lower", "upper")
    row = dict(zip([*keys, *(f"mcse_{key}" for key in keys)], values + errors, strict=True))
    assert estimate(row) == text


def test_percentages():
    row = {"median": 0.183, "lower": 0.124, "upper": 0.255}
    assert estimate(row, 0.89, as_percent=True) == "18.3% (89% interval 12.4% to 25.5%)"
    assert [percent(0.183, 0.004), percent(0.99996), level(0.975)] == ["18%", "99.996%", "97.5%"]


def test_a_probability_is_never_certain():
    texts = [probability(value) for value in (0, 0.004, 0.131, 0.996, 0.99999, 1)]
    assert texts == ["<0.1%", "0.4%", "13%", "99.6%", ">99.9%", ">99.9%"]
    assert probability(0.996, mcse=0.002) == ">99%"


def test_counts_and_lists():
    assert [count(1, "row"), count(2, "study", "studies"), count(1200)] == ["1 row", "2 studies", "1,200"]
    assert [listed("a"), listed("abc")] == ["a", "a, b and c"]


def test_an_interval_s_end_is_not_rounded_up_to_certainty():
    row = {"median": 0.51, "lower": 0.0005, "upper": 0.9996, "mcse_median": 0.009}
    assert estimate(row, as_percent=True) == "51% (0.050% to >99%)"
