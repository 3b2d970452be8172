"""The user's words for the outcome and the arms, and the measure in those words."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from ratepool.designs.meta.data import Data
from ratepool.designs.meta.measures import Measure, OutcomeKind
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.phrases import Side
from ratepool.designs.meta.reporting.scale import EffectScale, Fixed
from ratepool.designs.meta.settings import OutcomeLabels, Settings
from ratepool.designs.meta.trials import ARMS
from ratepool.reporting import numbers


@dataclass(frozen=True)
class OutcomeWords:
    """For what was measured and how it is compared. A network's words build on these too."""

    labels: OutcomeLabels
    event_is: Literal["good", "bad"] | None
    level: str  # such as "95%"
    at: str  # such as " at dose = 10", or nothing without moderators
    holds: OutcomeKind
    fixed: Fixed  # the measure's decimals, throughout the report

    @property
    def events(self) -> str:
        return self.labels.events

    @property
    def participants(self) -> str:
        return self.labels.participants

    @property
    def unit(self) -> str:
        return self.labels.unit or ""

    @property
    def measure(self) -> Measure:
        return self.fixed.measure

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

    @property
    def _sign(self) -> str:
        return "%" if self.measure.null is None else ""


@dataclass(frozen=True)
class Words(OutcomeWords):
    control: str
    treated: str
    names_arms: bool
    varies: bool  # between studies, in the model
    study_count: int
    scale: EffectScale

    @classmethod
    def of(
        cls, settings: Settings, data: Data, moderators: Moderators, scale: EffectScale, fixed: Fixed
    ) -> Self:
        labels = settings.labels
        return cls(
            labels,
            settings.event_is,
            numbers.level(settings.interval),
            moderators.where(),
            data.trials.outcome,
            fixed,
            control=labels.control or data.arm_names[0],
            treated=labels.treated or data.arm_names[1],
            names_arms=bool(labels.treated or data.arm_names != ARMS),
            varies=bool(data.model_input.groupings),
            study_count=len(data.trials.studies),
            scale=scale,
        )

    @property
    def outcome(self) -> str:
        """What the means or estimates are of, or nothing."""
        return self.labels.outcome or (self.events if "events" in self.labels.model_fields_set else "")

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
