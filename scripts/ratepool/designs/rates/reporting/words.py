"""The user's words for the events, units and predictors, and the scale on which rates read well."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ratepool.designs.rates.data import Data
from ratepool.designs.rates.reporting.model import Case, Value
from ratepool.designs.rates.settings import Labels, Settings
from ratepool.formula.encoder import Encoder
from ratepool.reporting import numbers


@dataclass(frozen=True)
class Words:
    labels: Labels
    events: str  # plural
    trials: str  # plural
    per: int  # rates are given per this many trials
    event_is: str | None
    nested: Mapping[str, str]  # the b of each grouping a:b that comes from a/b
    encoder: Encoder

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Self:
        labels, counts = settings.labels, data.model_input
        events, trials = data.events_name, data.trials_name
        counted = labels.events or (events if _is_plural(events) else f"{events} events")
        out_of = labels.trials or (
            "observations" if trials is None else trials if _is_plural(trials) else "trials"
        )
        overall = (counts.events.sum() + 0.5) / (counts.trials.sum() + 1)
        per = 100 if overall >= 2e-3 or settings.prior_only else 10**5 if overall >= 1e-6 else 10**9
        nested = _nested([grouping.name for grouping in counts.groupings])
        return cls(labels, counted, out_of, per, settings.event_is, nested, data.encoder)

    def unit(self, grouping: str) -> str:
        return self._nouns(grouping)[0]

    def units(self, grouping: str) -> str:
        return self._nouns(grouping)[1]

    def column(self, name: str) -> str:
        return self.labels.columns.get(name, name)

    def axis(self, name: str) -> str:
        return self.encoder.with_unit(name, self.column(name))

    def value(self, column: str, value: Value) -> str:
        named = self.labels.levels.get(column, {})
        if isinstance(value, str):
            return named.get(value, value)
        words = (word for key, word in named.items() if self.encoder.value_of(column, key) == value)
        return next(words, self.encoder.written(column, value, digits=8))

    def condition(self, column: str, value: Value) -> str:
        """ "sex: women", or the level alone where it already says what it is a level of."""
        name, level = self.column(column), self.value(column, value)
        return level if len(name) > 2 and name.casefold() in level.casefold() else f"{name}: {level}"

    def case(self, case: Case) -> str:
        return "; ".join(self.condition(column, value) for column, value in case.items())

    def where(self, case: Case) -> str:
        """The case as an aside, to follow a noun."""
        return f" ({self.case(case)})" if case else ""

    def member(self, grouping: str, label: str) -> str:
        return self.members(grouping, [label])

    def members(self, grouping: str, labels: list[str]) -> str:
        """Units in a sentence. Short codes need their noun, and names do not."""
        names = numbers.listed(labels)
        if any(re.search(r"[^\W\d]{3}", label) for label in labels):
            return names
        return f"{self._nouns(grouping)[len(labels) > 1]} {names}"

    def side(self, above: bool) -> str:
        """Higher or lower; or worse or better, where the user has said whether events are welcome."""
        if self.event_is is None:
            return "higher" if above else "lower"
        return "better" if above == (self.event_is == "good") else "worse"

    @property
    def suffix(self) -> str:
        return "%" if self.per == 100 else f" per {self.per:,}"

    @property
    def rate_axis(self) -> str:
        return f"{capital(self.events)} per {self.per:,} {self.trials}"

    def rate(self, value: float, mcse: float = 0.0, digits: int = 3) -> str:
        if self.per == 100 or math.isnan(value):
            return numbers.percent(value, mcse, digits)
        return numbers.number(self.per * value, self.per * mcse, digits) + self.suffix

    def rate_estimate(self, row: Any, interval: float | None = None) -> str:
        if self.per == 100:
            return numbers.estimate(row, interval, as_percent=True)
        return numbers.estimate(self.scaled(row), interval).replace(" (", f"{self.suffix} (", 1)

    def scaled(self, row: Mapping[str, Any]) -> dict[str, float]:
        """A summary of a rate or a difference of rates, per `per` trials."""
        ends = ("median", "lower", "upper")
        return {key: self.per * row[key] for key in (*ends, *(f"mcse_{end}" for end in ends))}

    def _nouns(self, grouping: str) -> tuple[str, str]:
        given = self.labels.units.get(grouping, self.labels.columns.get(grouping))
        if isinstance(given, tuple):
            return given
        word = given or re.sub(
            r"(?<=[a-z]{4})([_. ]?ID|[_. ]id|Id)$", "", self.nested.get(grouping, grouping)
        )
        if given is None and (not re.fullmatch(r"[A-Za-z][a-z]{3,}", word) or word.endswith("s")):
            word += " group"  # a column name that is not a plain singular noun
        if not re.search(r"[A-Za-z]$", word):
            return word, word
        stem = re.sub(r"(?<=[^aeiou])y$", "ie", word)
        return word, stem + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def capital(text: str) -> str:
    """Text to start a sentence or heading. A first word that looks like a code stays as typed."""
    first = text.partition(" ")[0].rstrip(":,")
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() and len(first) > 1 else text


def _nested(groupings: list[str]) -> dict[str, str]:
    parts = {name: name.rpartition(":") for name in groupings}
    return {name: inner for name, (outer, _, inner) in parts.items() if outer in parts and inner not in parts}


def _is_plural(name: str) -> bool:
    return re.fullmatch(r"[\w .]{2,}[^\Ws]s", name, re.IGNORECASE) is not None
