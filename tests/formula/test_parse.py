import re

import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ratepool.formula.parse import parse_formula, parse_terms
from ratepool.problems import InputError


def labels(text):
    return [":".join(node.text for node in term) for term in parse_terms(text).fixed]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * b * c", "a b c a:b a:c b:c a:b:c"),
        ("a * b + c", "a b c a:b"),
        ("(a + b + c)^2", "a b c a:b a:c b:c"),
        ("(a + b):(c + d)", "a:c a:d c:b d:b"),
        ("a / b / c", "a a:b a:b:c"),
        ("(a + b) / c", "a b a:b:c"),
        ("a + b %in% a", "a a:b"),
        ("a * b - a", "b b:a"),  # brms's order; plain R would print a:b
        ("b:a + a", "a a:b"),
        ("a - a + a", "a"),
        ("a:a + a^2", "a"),
        ("a + offset(b) + (1 | c)", "a"),
    ],
)
def test_terms_come_in_the_order_of_brms(text, expected):
    assert labels(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a", True),
        ("0 + a", False),
        ("a - 1", False),
        ("-1 + a", False),
        ("0 + a + 1", True),
        ("a - 0", True),
    ],
)
def test_the_last_word_on_the_intercept_holds(text, expected):
    assert parse_terms(text).has_intercept is expected


terms = st.recursive(
    st.sampled_from("abcde"),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([" + ", "*", ":", "/"]), inner).map("".join),
        inner.map("({})".format),
        inner.map("({})^2".format).map("({})".format),
    ),
    max_leaves=7,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(terms, terms)
def test_expansion_agrees_with_patsy(kept, removed):
    for text in (kept, f"{kept} - ({removed})"):
        described = patsy.ModelDesc.from_formula(text.replace("^", "**")).rhs_termlist
        expected = {frozenset(factor.code for factor in term.factors) for term in described if term.factors}
        found = [frozenset(label.split(":")) for label in labels(text)]
        assert set(found) == expected
        assert list(map(len, found)) == sorted(map(len, expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x", []),
        ("(1 | a) + x + (1 || b)", ["a", "b"]),
        ("(1 | a/b/c)", ["a", "a:b", "a:b:c"]),
        ("(1 | b:a)", ["b:a"]),
        ("(1 | a + b)", ["a", "b"]),
        ("(1 | gr(`care home`))", ["care home"]),
    ],
)
def test_groupings(text, expected):
    assert [":".join(columns) for columns in parse_terms(text).groupings] == expected


def test_a_formula_lists_each_column_once():
    formula = parse_formula("`no. ill` | trials(`no. ill` + well) ~ log(x.1) + x.1 + offset(o) + (1 | a/b)")
    assert formula.columns == ["no. ill", "well", "x.1", "o", "a", "b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ (0 | g)", "in '(0 | g)', there is neither an intercept nor a predictor"),
        ("y ~ (s(x) | g)", "'s(x)' is not supported"),
        ("y ~ (1 + offset(x) | g)", "has an offset"),
        ("y ~ (1 + (1 | a) | g)", "one bracket inside another"),
        ("y | trials(n) + rate(t) ~ x", "takes one trials(n) or rate(time)"),
        ("y ~ (1 | p | g)", "links effects by an ID"),
        ("y ~ (1 | mm(a, b))", "'mm(a, b)' is not supported"),
        ("y ~ (1 | gr(a, by = b))", "'gr(a, by = b)' is not supported"),
        ("y ~ (1 | a:b) + (1 | b:a)", "'b:a' is a grouping twice"),
        ("y ~ x * (1 | g)", "cannot be part of an interaction"),
        ("y ~ x:offset(z)", "cannot be part of an interaction"),
        ("y ~ x - offset(z)", "cannot be removed"),
        ("y ~ s(x)", "'s(x)' is not supported"),
        ("y ~ I(poly(x, 2))", "'poly(x, 2)' must be a term of its own"),
        ("y ~ factor(x, levels = c(2, 1))", "under `factors`"),
        ("y ~ log(factor(x))", "must be a term of its own"),
        ("y ~ log()", "The form is log(x, base)"),
        ("y ~ scale(x, center = z)", "must each be TRUE, FALSE or a number"),
        ("y ~ .", "Name each predictor"),
        ("y ~ x / 10", "compute inside I()"),
        ("y ~ x^0.5", "write I(x^0.5)"),
        ("y ~ x > 3", "'x > 3' is not a term"),
        ("y ~ 0", "neither an intercept nor a predictor"),
        ("y | trials(n) + weights(w) ~ x", "'weights(w)' is not supported"),
        ("cbind(a, b) ~ x", "Write a | trials(a + b)"),
        ("a / n ~ x", "Write a | trials(n)"),
        ("y ~ bed count", "`backticks`"),
        ("y ~ (x", "ends too soon"),
        ("x + z", "needs a response"),
        (f"y ~ ({' + '.join('abcdefghijklmnopqrstuvwx')})^999999999", "more than 500 terms"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_formula(text)


def test_every_unsupported_term_is_reported_at_once():
    with pytest.raises(InputError) as raised:
        parse_formula("y | se(v) ~ s(x) + mo(z) + (z | p | g)")
    assert len(raised.value.problems) == 4
