"""The user's words, and the phrases that several of a network's sections share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

from ratepool.designs.meta.measures import Measure, Outcome
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.scale import Fixed
from ratepool.designs.meta.reporting.templates import PHRASES
from ratepool.designs.network.data import Data
from ratepool.designs.network.settings import Settings
from ratepool.reporting import numbers
from ratepool.reporting.prose import Prose

MOST_NAMED = 5


def named(names: Iterable[str], conjunction: str = "and") -> str:
    """A list that stays short."""
    every = list(names)
    if len(every) > MOST_NAMED + 1:
        every[MOST_NAMED:] = [f"{len(every) - MOST_NAMED:,} more"]
    return numbers.listed(every, conjunction)


def prose(name: str) -> Prose:
    return Prose(__file__, name, named=named, **{phrase.__name__: phrase for phrase in PHRASES})


@dataclass(frozen=True)
class Words:
    events: str
    participants: str
    outcome: str
    unit: str
    reference: str
    event_is: Literal["good", "bad"] | None
    level: str  # such as "95%"
    at: str  # such as " at dose = 10", or nothing without moderators
    holds: Outcome
    fixed: Fixed

    @classmethod
    def of(cls, settings: Settings, data: Data, moderators: Moderators, fixed: Fixed) -> Self:
        values = [f"{name} = {moderators.written(name, value)}" for name, value in moderators.stated.items()]
        at = [f" at {numbers.listed(values)}"] if values else []
        if moderators.averaged:
            at.append(f" over the studies' mix of {numbers.listed(moderators.averaged)}")
        labels = settings.labels
        return cls(
            labels.events,
            labels.participants,
            labels.outcome or "",
            labels.unit or "",
            data.names[data.reference],
            settings.event_is,
            numbers.level(settings.interval),
            " and".join(at),
            data.network.outcome,
            fixed,
        )

    @property
    def measure(self) -> Measure:
        return self.fixed.measure

    @property
    def suffix(self) -> str:
        return f" {self.unit}" if self.unit and self.measure.has_unit else ""

    @property
    def heading(self) -> str:
        return f"{self.measure.label},{self.suffix}" if self.suffix else self.measure.label

    @property
    def axis(self) -> str:
        return f"{self.measure.label} (log scale)" if self.measure.is_ratio else self.heading

    @property
    def mean(self) -> str:
        return f"mean {self.outcome}".strip()

    @property
    def first(self) -> str:
        """What the treatment that ranks first has."""
        if self.holds == "means":
            return f"the {'lowest' if self.event_is == 'bad' else 'highest'} {self.mean}"
        return f"the {'fewest' if self.event_is == 'bad' else 'most'} {self.events}"

    def amount(self, row: Any) -> str:
        median, span = self.fixed.number(row["median"]), self.fixed.span(row)
        return f"{median}{self.suffix} ({self.level} interval {span})"

    def prediction(self, row: Any) -> str:
        return self.fixed.span({end: row[f"prediction_{end}"] for end in ("lower", "upper")})

    def sides(self, own: str, other: str) -> tuple[str, str]:
        """What values below and above no effect mean, for one treatment against another."""
        if self.event_is:
            lower, higher = (own, other) if self.event_is == "bad" else (other, own)
            return f"Favours {lower}", f"Favours {higher}"
        if self.holds == "means":
            return f"Lower than with {other}", f"Higher than with {other}"
        return f"Fewer {self.events} than with {other}", f"More {self.events} than with {other}"
