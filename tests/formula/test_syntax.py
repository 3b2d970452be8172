import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ratepool.formula.evaluator import Evaluator
from ratepool.formula.parse import parse_formula
from ratepool.formula.syntax import parse_expression
from ratepool.problems import InputError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
FRAME = pd.DataFrame({"x": [2.0], "z": [3.0]})


def value(text):
    return Evaluator({})(parse_expression(text), FRAME)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2", -4),
        ("x^-1 * 4", 2),
        ("x^z^2", 512),
        ("x ** z", 8),
        ("12 / x * z", 18),
        ("10 - x - z", 5),
        ("-z %% x", 1),
        ("x * 7 %/% z", 4),  # unlike Python, R binds %/% before *
        ("!x > z", 1),
        ("x > 1 | z > 5 & x > 5", 1),
        ("log(8, x)", 3),
        ("log(base = x, 8)", 3),
        ("1e1 + .5 + 2L + TRUE", 13.5),
    ],
)
def test_precedence_is_that_of_r(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("I( age ^ 2 )", "I(age^2)"),
        ("I(a+b*c/d)", "I(a + b * c/d)"),
        ("I(x*100000)", "I(x * 1e+05)"),
        ("I(x/1000.0+0.0010+.0001)", "I(x/1000 + 0.001 + 1e-04)"),
        ("scale(x,scale=FALSE)", "scale(x, scale = FALSE)"),
        ("I(sex=='F')", 'I(sex == "F")'),
        ("log(`plain.name`)", "log(plain.name)"),
        ("log(`bed count`)", "log(`bed count`)"),
        ("उम्र+年齢", "उम्र + 年齢"),
    ],
)
def test_expressions_print_as_in_r(typed, printed):
    assert parse_expression(typed).text == printed


arithmetic = st.recursive(
    st.sampled_from(["x", "z", "0.5", "1.25"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", " - ", "*", " /", "^"]), inner).map("".join),
        inner.map("({})".format),
        inner.map("-{}".format),
    ),
    max_leaves=8,
)


@seeded
@given(arithmetic)
def test_arithmetic_agrees_with_python_whose_rules_are_the_same_here(text):
    names = {name: np.float64(number) for name, number in {"x": 2, "z": 3, "h": 0.5, "q": 1.25}.items()}
    with np.errstate(all="ignore"):
        expected = eval(text.replace("^", "**").replace("0.5", "h").replace("1.25", "q"), names)
    if np.isfinite(expected) and np.isfinite(value(text)):
        assert value(text) == pytest.approx(expected)
    else:
        assert "^" in text or "/" in text


@seeded
@given(arithmetic)
def test_printing_keeps_the_meaning(text):
    printed = parse_expression(text).text
    assert parse_expression(printed).text == printed
    np.testing.assert_equal(value(printed), value(text))


PIECES = [*"yxg01~|+-*/:^(),=`'\". !&<%", "I(", "log(", "trials(", "offset(", "scale(", "factor(", "%in%"]


@settings(seeded, max_examples=600)
@given(st.sampled_from(["", "y ~ ", "y | "]), st.lists(st.sampled_from(PIECES), max_size=9) | st.text())
def test_any_text_gives_a_formula_or_a_message(start, pieces):
    text = start + "".join(pieces)
    with contextlib.suppress(InputError):
        assert all(column in text for column in parse_formula(text).columns)


@pytest.mark.parametrize(
    "code",
    [
        "I(__import__('pathlib').Path('{}').touch())",
        "open('{}', 'w')",
        "I(eval(\"open('{}', 'w')\"))",
        "{{open('{}', 'w')}}",
        "offset(system('touch {}'))",
    ],
)
def test_code_is_refused_and_never_run(code, tmp_path):
    with pytest.raises(InputError):
        parse_formula(f"y ~ {code.format(tmp_path / 'ran')}")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("terms", ["(" * 5000 + "x" + ")" * 5000, "x + " * 5000 + "x", "-" * 5000 + "x"])
def test_endless_formulas_are_refused(terms):
    with pytest.raises(InputError, match="more than 200 operations"):
        parse_formula(f"y ~ {terms}")


def test_the_deepest_allowed_expression_can_be_computed():
    text = "abs(" * 195 + "x" + ")" * 195
    assert parse_formula(f"y ~ {text}").columns == ["y", "x"]
    assert value(text) == 2
