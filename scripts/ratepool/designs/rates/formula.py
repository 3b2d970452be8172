"""A formula and a family, checked against each other."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ratepool.formula.parse import Formula, parse_formula
from ratepool.formula.syntax import Node, parse_expression
from ratepool.model.families import FAMILIES, Family
from ratepool.problems import InputError

EXPECTED = {"expected", "expect", "exp"}
SCORES = {"risk", "score", "logit", "odds", "logodds", "lp", "predicted", "pred", "prob", "p", *EXPECTED}
TIMES = {"time", "hours", "days", "weeks", "months", "years", "yrs"}  # beside these, "exp" is for exposure


def read_formula(text: str, family_name: str | None) -> tuple[Formula, Family]:
    """Under a log link the offsets become the exposure, unless rate() names one."""
    formula = parse_formula(text)
    family = FAMILIES[family_name or ("poisson" if formula.is_rate else "binomial")]
    if problem := _mismatch(formula, family):
        raise InputError(f"family: {problem}")
    if family.link.bounded or formula.is_rate or not formula.terms.offsets:
        return formula, family
    exposure, terms = _exposure(formula.terms.offsets), replace(formula.terms, offsets=())
    return replace(formula, trials=exposure, terms=terms), family


def names_expected_counts(exposure: Node) -> bool:
    """Whether an exposure is one column, or its exponential, with a name such as expected_deaths or E."""
    node = exposure.arguments[0].unwrapped() if exposure.calls("exp") else exposure.unwrapped()
    if node.kind != "name":
        return False
    words = words_of(node.value) - {"log", "ln"}
    return words == {"e"} or bool(words & EXPECTED and not words & TIMES)


def is_risk_score(offsets: Sequence[Node]) -> bool:
    """Whether a logistic model's offsets are someone else's log odds, as in offset(qlogis(risk))."""
    parts = [part for node in offsets for part in node.walk()]
    return any(
        part.calls("qlogis") or (part.kind == "name" and words_of(part.value) & SCORES) for part in parts
    )


def words_of(column: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column)}


def _mismatch(formula: Formula, family: Family) -> str | None:
    events, size = formula.events.text, formula.trials.text if formula.trials else None
    if family.link.bounded and formula.is_rate:
        return (
            f"rate({size}) is an exposure, which {family.name} does not take. Set family: poisson or "
            f"negbinomial. If {size} counts people who each could have one event, write trials({size})."
        )
    if not family.link.bounded and size and not formula.is_rate:
        return (
            f"{family.name} has no upper limit, so it does not take trials({size}). Set family: binomial or "
            f"beta_binomial. If {size} is time at risk or an expected count, write {events} | rate({size})."
        )
    if family.name == "beta_binomial" and not size:
        return (
            f"beta_binomial needs {events} | trials(n). For one yes or no per row set family: binomial, and "
            "for counts with no upper limit set family: negbinomial."
        )
    return None


def _exposure(offsets: tuple[Node, ...]) -> Node:
    first = offsets[0].arguments[0].unwrapped()
    if len(offsets) == 1 and first.calls("log") and len(first.arguments) == 1:
        return first.arguments[0]
    return parse_expression(f"exp({' + '.join(offset.arguments[0].text for offset in offsets)})")
