"""The user's words, and the phrases that several of a network's sections share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from ratepool.designs.meta.reporting import phrases
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.scale import Fixed
from ratepool.designs.meta.reporting.words import OutcomeWords
from ratepool.designs.network.data import Data
from ratepool.designs.network.settings import Settings
from ratepool.reporting import numbers
from ratepool.reporting.prose import Prose

MOST_NAMED = 5


def named(names: Iterable[str], conjunction: str = "and") -> str:
    """A list that stays short."""
    every = list(names)
    if len(every) > MOST_NAMED + 1:
        every[MOST_NAMED:] = [f"{'any of ' if conjunction == 'or' else ''}{len(every) - MOST_NAMED:,} others"]
    return numbers.listed(every, conjunction)


def prose(name: str) -> Prose:
    return phrases.prose(__file__, name, named=named)


@dataclass(frozen=True)
class Words(OutcomeWords):
    reference: str

    @classmethod
    def of(cls, settings: Settings, data: Data, moderators: Moderators, fixed: Fixed) -> Self:
        return cls(
            settings.labels,
            settings.event_is,
            numbers.level(settings.interval),
            moderators.where(),
            data.network.outcome,
            fixed,
            reference=data.names[data.reference],
        )

    @property
    def mean(self) -> str:
        return f"mean {self.labels.outcome}" if self.labels.outcome else "mean"

    @property
    def first(self) -> str:
        """What the treatment that ranks first has."""
        if self.holds == "means":
            return f"the {'lowest' if self.event_is == 'bad' else 'highest'} {self.mean}"
        return f"the {'fewest' if self.event_is == 'bad' else 'most'} {self.events}"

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
