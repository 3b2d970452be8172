"""The user's words, and the phrases that several sections share."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.settings import Settings
from ratepool.reporting import numbers

Side = Literal["lower", "higher", "unclear"]


def capitalised(text: str) -> str:
    """A capital first letter, unless the first word has its own capitals, as mRNA has."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def studies(number: float) -> str:
    return numbers.count(number, "study", "studies")


def side(row: Any, null: float = 1) -> Side:
    """Where an interval lies, against no effect."""
    return "lower" if row["upper"] < null else "higher" if row["lower"] > null else "unclear"


def span(row: Any) -> str:
    return " to ".join(numbers.estimate_parts(row)[1:])


def chance(row: Any) -> str:
    """The probability in a row of estimates, which is the mean of its draws."""
    return numbers.probability(row["mean"], row["mcse_mean"])


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else "p > 0.99" if p > 0.99 else f"p = {numbers.number(p, digits=2)}"


@dataclass(frozen=True)
class Words:
    events: str
    participants: str
    control: str
    treated: str
    event_is: Literal["good", "bad"] | None
    level: str  # such as "95%"
    at: str  # such as " at dose = 10", or nothing without moderators

    @classmethod
    def of(cls, settings: Settings, arm_names: tuple[str, str], moderators: Moderators) -> Self:
        labels = settings.labels
        values = numbers.listed(
            f"{name} = {moderators.written(name, value)}" for name, value in moderators.stated.items()
        )
        return cls(
            labels.events,
            labels.participants,
            labels.control or arm_names[0],
            labels.treated or arm_names[1],
            settings.event_is,
            numbers.level(settings.interval),
            values and f" at {values}",
        )

    @property
    def control_arm(self) -> str:
        return f"the {self.control} arm"

    @property
    def treated_arm(self) -> str:
        return f"the {self.treated} arm"

    @property
    def risk(self) -> str:
        return "chance" if self.event_is == "good" else "risk"

    def favoured(self, direction: Side) -> str | None:
        """The arm that an odds ratio on this side of 1 favours, if it is known whether events are welcome."""
        if self.event_is is None or direction == "unclear":
            return None
        return self.treated if (direction == "lower") == (self.event_is == "bad") else self.control

    def sides(self) -> tuple[str, str]:
        """What odds ratios below and above 1 mean."""
        if self.event_is:
            return f"Favours {self.favoured('lower')}", f"Favours {self.favoured('higher')}"
        return f"Fewer {self.events} in {self.treated} arm", f"More {self.events} in {self.treated} arm"

    def needed(self, row: Any) -> str:
        """A number needed to treat with its interval, which may pass through infinity."""
        kinds = {None: ("for one event fewer", "for one event more"), "bad": ("to benefit", "to harm")}
        fewer, more = kinds.get(self.event_is, ("to harm", "to benefit"))

        def size(key: str) -> str:
            return numbers.number(abs(row[key]), max(row[f"mcse_{key}"], 0.1 if abs(row[key]) < 10 else 1))

        if row["through_infinity"]:
            limits = f"{size('from')} {fewer}, through ∞, to {size('to')} {more}"
        else:
            limits = " to ".join(map(size, sorted(("from", "to"), key=lambda key: abs(row[key]))))
        return f"{size('median')} {fewer if row['median'] < 0 else more} ({limits})"


def per_so_many(difference: Any) -> tuple[str, str, str]:
    """A risk difference in whole people, as in "20 fewer", "1,000" and "31 fewer to 8 fewer"."""
    largest = max(abs(difference["lower"]), abs(difference["upper"]))
    people = next((10**power for power in range(3, 9) if largest * 10**power >= 5), 10**9)

    def worded(key: str) -> str:
        value = people * difference[key]
        finest = 0.1 if abs(value) < 1 else 1
        size = numbers.number(abs(value), max(people * difference[f"mcse_{key}"], finest))
        return f"{size} {'fewer' if value < 0 else 'more'}"

    return worded("median"), numbers.count(people), f"{worded('lower')} to {worded('upper')}"
