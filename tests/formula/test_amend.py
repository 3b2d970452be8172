import pytest

from ratepool.formula.amend import with_curve, with_slope
from ratepool.formula.syntax import parse_expression


@pytest.mark.parametrize(
    ("terms", "grouping", "amended"),
    [
        ("x + (1|g)", ("g",), "x + (1 + x | g)"),
        ("x + (1 | a/b)", ("a",), "x + (1 + x | a) + (1 | a:b)"),
        ("(1 | h) + (z || `my site`) + x", ("my site",), "(1 | h) + (z + x || `my site`) + x"),
    ],
)
def test_a_slope_joins_its_groupings_bracket(terms, grouping, amended):
    assert with_slope(f"y | trials(n) ~ {terms}", grouping, "x") == f"y | trials(n) ~ {amended}"


@pytest.mark.parametrize(
    ("terms", "amended"),
    [
        ("x + I(x^2) + z + (1 + x | g)", "ns(x, 3) + z + (1 + x | g)"),
        ("z * (x + I(x^2)) - 1", "z * (ns(x, 3)) - 1"),
        ("z + z:x + I(x * z)", "z + z:ns(x, 3) + I(x * z) + ns(x, 3)"),
        ("offset(x) + (x | g)", "offset(x) + (x | g) + ns(x, 3)"),
    ],
)
def test_a_curve_takes_the_place_of_a_predictor_s_terms(terms, amended):
    replaced = [parse_expression(text) for text in ("x", "I(x^2)")]
    assert with_curve(f"y ~ {terms}", replaced, "ns(x, 3)") == f"y ~ {amended}"
