"""The phrases that the sections and templates of every design with studies share."""

from typing import Any, Literal

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.scale import additive
from ratepool.reporting import numbers
from ratepool.reporting.numbers import capital
from ratepool.reporting.prose import Prose

Side = Literal["lower", "higher", "unclear"]


def prose(beside: str, name: str, **helpers: Any) -> Prose:
    """A template that can use these phrases, and the `helpers`."""
    phrases = (article, capital, chance, p_value, per_so_many, side, so_many, studies)
    return Prose(beside, name, **{phrase.__name__: phrase for phrase in phrases}, **helpers)


def studies(number: float) -> str:
    return numbers.count(number, "study", "studies")


def side(row: Any, null: float | None) -> Side:
    """Where an interval lies, against no effect."""
    if null is None:
        return "unclear"
    return "lower" if row["upper"] < null else "higher" if row["lower"] > null else "unclear"


def side_in_words(where: Side, null: float | None) -> str:
    """As a conclusion has it."""
    if where == "unclear":
        return "not settled"
    return f"{'below' if where == 'lower' else 'above'} {'one' if null else 'zero'}"


def width(row: Any, measure: Measure) -> float:
    """Of an interval, on the scale where it is about symmetric."""
    return additive(measure, row["upper"]) - additive(measure, row["lower"])


def article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def chance(row: Any) -> str:
    """The probability in a row of estimates, which is the mean of its draws."""
    return numbers.probability(row["mean"], row["mcse_mean"])


def p_value(p: float, name: str = "p") -> str:
    if not 0.001 <= p <= 0.99:
        return f"{name} < 0.001" if p < 0.5 else f"{name} > 0.99"
    return f"{name} = {numbers.number(p, digits=2 if p >= 0.01 else 1)}"


def so_many(difference: Any) -> int:
    """A thousand, or the higher power of ten that makes a difference several events."""
    largest = max(abs(difference["lower"]), abs(difference["upper"]))
    return next((10**power for power in range(3, 9) if largest * 10**power >= 5), 10**9)


def per_so_many(difference: Any) -> tuple[str, str, str]:
    """A risk or rate difference in whole events, as in "20 fewer", "1,000" and "31 fewer to 8 fewer"."""
    people = so_many(difference)

    def worded(key: str) -> str:
        value = people * difference[key]
        size = numbers.number(abs(value), 0.1 if abs(value) < 1 else 1)
        return f"{size} {'fewer' if value < 0 else 'more'}"

    return worded("median"), numbers.count(people), f"{worded('lower')} to {worded('upper')}"
