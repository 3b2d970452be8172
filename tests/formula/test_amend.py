import pytest

from ratepool.formula.amend import with_slope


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
