"""The user's words, and the phrases that several sections share."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from ratepool.designs.meta.data import Data
from ratepool.designs.meta.measures import Measure, Outcome
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.scale import Fixed, Scale, additive
from ratepool.designs.meta.settings import Settings
from ratepool.designs.meta.trials import ARMS
from ratepool.reporting import numbers

Side = Literal["lower", "higher", "unclear"]


def capitalised(text: str) -> str:
    """A capital first letter, unless the first word has its own capitals, as mRNA has."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def studies(number: float) -> str:
    return numbers.count(number, "study", "studies")


def side(row: Any, null: float | None) -> Side:
    """Where an interval lies, against no effect."""
    if null is None:
        return "unclear"
    return "lower" if row["upper"] < null else "higher" if row["lower"] > null else "unclear"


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


@dataclass(frozen=True)
class Words:
    events: str
    participants: str
    control: str
    treated: str
    outcome: str  # what the means or estimates are of, or nothing
    unit: str
    event_is: Literal["good", "bad"] | None
    level: str  # such as "95%"
    at: str  # such as " at dose = 10", or nothing without moderators
    varies: bool  # between studies, in the model
    study_count: int
    names_arms: bool
    holds: Outcome
    scale: Scale
    fixed: Fixed  # the measure's decimals, throughout the report

    @classmethod
    def of(cls, settings: Settings, data: Data, moderators: Moderators, scale: Scale, fixed: Fixed) -> Self:
        labels = settings.labels
        values = numbers.listed(
            f"{name} = {moderators.written(name, value)}" for name, value in moderators.stated.items()
        )
        at = [f" at {values}"] if values else []
        if moderators.averaged:
            at.append(f" over the studies' mix of {numbers.listed(moderators.averaged)}")
        counted = labels.events if "events" in labels.model_fields_set else ""
        return cls(
            labels.events,
            labels.participants,
            labels.control or data.arm_names[0],
            labels.treated or data.arm_names[1],
            labels.outcome or counted,
            labels.unit or "",
            settings.event_is,
            numbers.level(settings.interval),
            " and".join(at),
            bool(data.model_input.groupings),
            len(data.trials.studies),
            bool(labels.treated or data.arm_names != ARMS),
            data.trials.outcome,
            scale,
            fixed,
        )

    @property
    def measure(self) -> Measure:
        return self.scale.measure

    @property
    def pooled(self) -> str:
        return "pooled " if self.study_count > 1 else ""

    @property
    def typical(self) -> str:
        """Whose effect the pooled one is."""
        return f" in a typical study{self.at}" if self.varies else self.at

    @property
    def at_baseline(self) -> str:
        """For a measure that the model gives only at some control risk."""
        if self.measure == self.scale.fitted:
            return ""
        comma, baseline = "," if self.typical else "", numbers.level(self.scale.baseline or 0)
        return f"{comma} at a control {self.risk} of {baseline}"

    @property
    def change(self) -> str:
        """What a moderator's coefficient is."""
        fitted = self.scale.fitted
        if fitted.null is None:
            return "odds ratio"
        return f"ratio of {fitted.words}s" if fitted.is_ratio else f"change in the {fitted.words}"

    @property
    def heading(self) -> str:
        """For a column of the measure."""
        unit = "%" if self.measure.null is None else self.suffix.strip()
        return f"{self.measure.label}, {unit}" if unit else self.measure.label

    @property
    def axis(self) -> str:
        return f"{self.measure.label} (log scale)" if self.measure.is_ratio else self.heading

    @property
    def suffix(self) -> str:
        """What follows a value of the measure."""
        if self.measure.name == "risk_difference":
            return " percentage points"
        return f" {self.unit}" if self.unit and self.measure.name in ("mean_difference", "difference") else ""

    def amount(self, row: Any) -> str:
        """Such as "−14.6 days (95% interval −32 to 3)"."""
        median, limits = self.fixed.number(row["median"]), self.fixed.span(row, self._sign)
        return f"{median}{self._sign}{self.suffix} ({self.level} interval {limits})"

    def span(self, row: Any) -> str:
        return self.fixed.span(row, self._sign) + self.suffix

    def value(self, value: float, measure: Measure | None = None) -> str:
        """One that the user gave."""
        measure = measure or self.measure
        suffix = {"risk_difference": " percentage points", "proportion": "%"}.get(measure.name)
        text = (
            f"{100 * value:.10g}{suffix}"
            if suffix
            else f"{value:.10g}{self.suffix if measure == self.measure else ''}"
        )
        return text.replace("-", numbers.MINUS)

    @property
    def _sign(self) -> str:
        return "%" if self.measure.null is None else ""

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
        """The arm that an effect on this side favours, if it is known whether events are welcome."""
        if self.event_is is None or direction == "unclear":
            return None
        return self.treated if (direction == "lower") == (self.event_is == "bad") else self.control

    def sides(self) -> tuple[str, str] | None:
        """What values below and above no effect mean."""
        if self.measure.null is None:
            return None
        if self.event_is:
            return f"Favours {self.favoured('lower')}", f"Favours {self.favoured('higher')}"
        if self.holds in ("counts", "rates"):
            return f"Fewer {self.events} in {self.treated} arm", f"More {self.events} in {self.treated} arm"
        where = f" in {self.treated} arm" if self.holds == "means" else ""
        return f"Lower{where}", f"Higher{where}"

    def needed_for(self, signed: float) -> str:
        """What a number needed to treat achieves. A negative one is for an event fewer."""
        kinds = {None: ("for one event fewer", "for one event more"), "bad": ("to benefit", "to harm")}
        fewer, more = kinds.get(self.event_is, ("to harm", "to benefit"))
        return fewer if signed < 0 else more

    def needed(self, row: Any) -> str:
        """A number needed to treat with its interval, which may pass through infinity."""

        def size(key: str) -> str:
            return numbers.number(abs(row[key]), max(row[f"mcse_{key}"], 0.1 if abs(row[key]) < 10 else 1))

        if row["through_infinity"]:
            limits = f"{size('from')} {self.needed_for(-1)}, through ∞, to {size('to')} {self.needed_for(1)}"
        else:
            limits = " to ".join(map(size, sorted(("from", "to"), key=lambda key: abs(row[key]))))
        return f"{size('median')} {self.needed_for(row['median'])} ({limits})"


def so_many(difference: Any) -> int:
    """A thousand, or the higher power of ten that makes a difference several events."""
    largest = max(abs(difference["lower"]), abs(difference["upper"]))
    return next((10**power for power in range(3, 9) if largest * 10**power >= 5), 10**9)


def per_so_many(difference: Any) -> tuple[str, str, str]:
    """A risk or rate difference in whole events, as in "20 fewer", "1,000" and "31 fewer to 8 fewer"."""
    people = so_many(difference)

    def worded(key: str) -> str:
        value = people * difference[key]
        finest = 0.1 if abs(value) < 1 else 1
        size = numbers.number(abs(value), max(people * difference[f"mcse_{key}"], finest))
        return f"{size} {'fewer' if value < 0 else 'more'}"

    return worded("median"), numbers.count(people), f"{worded('lower')} to {worded('upper')}"
