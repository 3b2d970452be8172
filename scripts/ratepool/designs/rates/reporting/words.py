"""The user's words for the events, units and predictors, and the scale on which rates read well."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ratepool.designs.rates.data import Data
from ratepool.designs.rates.reporting import names
from ratepool.designs.rates.reporting.model import Case, Value
from ratepool.designs.rates.reporting.scales import SCALES, LinkScale
from ratepool.designs.rates.settings import Labels, Settings
from ratepool.formula.encoder import Encoder, VaryingEffects
from ratepool.reporting import numbers
from ratepool.reporting.checks.nouns import FAMILY_NAMES
from ratepool.reporting.numbers import ENDS, capital

DISPERSIONS = {"shape": "shape", "phi": "precision phi"}
MOST_LISTED = 3
EXPOSURES = (1, 100, 1000, 10**5, 10**6, 10**9, 10**12)  # that rates are commonly given per


@dataclass(frozen=True)
class Words:
    labels: Labels
    events: str  # plural
    trials: str  # plural
    per: int  # rates are given per this many trials
    event_is: str | None
    nested: Mapping[str, str]  # from `inner_names`
    encoder: Encoder
    scale: LinkScale
    family: str
    dispersion: str  # the family's own parameter, or ""
    has_size: bool  # the formula names trials or an exposure
    against_expected: bool  # the exposure is an expected count
    has_benchmark: bool  # expected counts come from outside too
    in_table: bool = False  # the caption gives the unit of exposure, so the cells do not

    @classmethod
    def of(cls, data: Data, settings: Settings) -> Self:
        labels, family, events = settings.labels, data.model_input.family, data.events_name
        counted = labels.events or names.events_noun(events)
        return cls(
            labels,
            counted,
            labels.trials or _trials(data, counted),
            settings.per or _per(data, settings),
            settings.event_is,
            inner_names([grouping.name for grouping in data.model_input.groupings]),
            data.encoder,
            SCALES[family.link],
            FAMILY_NAMES[family.name],
            DISPERSIONS.get(family.parameter or "", ""),
            data.trials_name is not None,
            data.against_expected,
            data.has_benchmark,
        )

    @property
    def bounded(self) -> bool:
        return self.scale.link.bounded

    @property
    def counts_rows(self) -> bool:
        """Whether a rate is the mean count of a row."""
        return not self.bounded and not self.has_size

    @property
    def noun(self) -> str:
        return "ratio" if self.against_expected else "rate"

    @property
    def rate_title(self) -> str:
        return "Observed ÷ expected" if self.against_expected else "Rate"

    @property
    def measured(self) -> str:
        if self.against_expected:
            return f"ratio of observed to expected {self.events}"
        return f"mean number of {self.events}" if self.counts_rows else f"rate of {self.events}"

    @property
    def among(self) -> str:
        """What joins a count to its trials or exposure."""
        if self.bounded:
            return "among"
        return "against" if self.against_expected else "in"

    @property
    def benchmark(self) -> str:
        """What the count of a typical unit is called. Where the data give expected counts, those are."""
        return "typical" if self.has_benchmark else "expected"

    @property
    def expected_events(self) -> str:
        return f"{self.events} expected if typical" if self.has_benchmark else f"expected {self.events}"

    def counted(self, events: float) -> str:
        """The noun that follows this number of events."""
        return names.singular(self.events) if events == 1 else self.events

    def size(self, trials: float) -> str:
        """Trials or an exposure, as a number."""
        return numbers.count(trials) if trials >= 100 or trials % 1 == 0 else numbers.number(trials)

    def amount(self, trials: float) -> str:
        """A chosen number of trials or exposure, with its noun."""
        if trials == 1 and not self.bounded:
            return f"one {_one(self.trials)}"
        return f"{trials:,.15g} {self.trials}"

    def terms(self, of: VaryingEffects | None = None) -> list[str]:
        """A label for each coefficient, or for each of a grouping's effects."""
        return self.encoder.worded(self.labels.columns, self.labels.levels, of)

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
        if bands := self.encoder.sole_bands(column):
            return self.value(column, bands.labels[bands(np.array([value]))[0]])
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

    def case_mix(self, columns: Iterable[str]) -> str:
        """A few predictors by name, or else all together."""
        named = [self.column(name) for name in columns]
        return numbers.listed(named) if len(named) <= MOST_LISTED else "case mix"

    def member(self, grouping: str, label: str) -> str:
        return self.members(grouping, [label])

    def members(self, grouping: str, labels: list[str]) -> str:
        """Units in a sentence. Short codes need their noun, and names do not."""
        listed = numbers.listed(labels)
        if any(re.search(r"[^\W\d]{3}|[^\W\d]\d\d", label) for label in labels):
            return listed
        return f"{self._nouns(grouping)[len(labels) > 1]} {listed}"

    def side(self, above: bool) -> str:
        """Higher or lower; or worse or better, where the user has said whether events are welcome."""
        if self.event_is is None:
            return "higher" if above else "lower"
        return "better" if above == (self.event_is == "good") else "worse"

    @property
    def is_percent(self) -> bool:
        return self.bounded and self.per == 100

    @property
    def rate_unit(self) -> str:
        return f"per {_one(self.trials) if self.per == 1 else self.amount(self.per)}"

    @property
    def suffix(self) -> str:
        if self.bounded:
            return "%" if self.is_percent else f" per {self.per:,}"
        if self.in_table or (self.against_expected and self.per == 1):
            return ""
        return f" {self.rate_unit}"

    @property
    def for_table(self) -> Self:
        return replace(self, in_table=True)

    def with_unit(self, caption: str) -> str:
        """A table's caption, with the unit that its cells leave out."""
        if self.bounded:
            return caption
        if self.against_expected:
            return f"{caption} Ratios are of observed to expected {self.events}: {self.per:,} is as expected."
        return f"{caption} Rates are {self.events} {self.rate_unit}."

    @property
    def rate_axis(self) -> str:
        if self.against_expected and self.per == 1:
            return f"Observed ÷ expected {self.events}"
        return f"{capital(self.events)} {self.rate_unit}"

    def rate(self, value: float, mcse: float = 0.0, digits: int = 3) -> str:
        if self.is_percent or math.isnan(value):
            return numbers.percent(value, mcse, digits)
        return numbers.number(self.per * value, self.per * mcse, digits) + self.suffix

    def fixed_rate(self, value: float) -> str:
        """One that the formula sets, with no zeros to suggest that it was measured."""
        return self.rate(value, digits=1 if float(f"{value:.0e}") == value else 3)

    def rate_estimate(self, row: Any, interval: float | None = None) -> str:
        if self.is_percent:
            return numbers.estimate(row, interval, as_percent=True)
        return numbers.estimate(self.scaled(row), interval).replace(" (", f"{self.suffix} (", 1)

    def scaled(self, row: Mapping[str, Any]) -> dict[str, float]:
        """A summary of a rate or a difference of rates, per `per` trials."""
        return {key: self.per * row[key] for key in (*ENDS, *(f"mcse_{end}" for end in ENDS))}

    def _nouns(self, grouping: str) -> tuple[str, str]:
        return unit_nouns(self.labels, grouping, self.nested)


def unit_nouns(labels: Labels, grouping: str, nested: Mapping[str, str]) -> tuple[str, str]:
    """What a grouping's levels are called: singular and plural."""
    given = labels.units.get(grouping, labels.columns.get(grouping))
    if isinstance(given, tuple):
        return given
    word = given or names.unit_noun(nested.get(grouping, grouping))
    return word, names.plural(word)


def _trials(data: Data, events: str) -> str:
    name = data.trials_name
    if data.model_input.family.link.bounded:
        return "observations" if name is None else names.trials_noun(name) or "trials"
    if name is None:
        return "rows"
    if data.against_expected:
        return f"expected {events}"
    return names.trials_noun(name) or f"units of {name}"


def _per(data: Data, settings: Settings) -> int:
    counts = data.model_input
    if counts.family.link.bounded:
        overall = (counts.events.sum() + 0.5) / (counts.trials.sum() + 1)
        return 100 if overall >= 2e-3 or settings.prior_only else 10**5 if overall >= 1e-6 else 10**9
    if data.against_expected or data.trials_name is None:
        return 1
    overall = (counts.events.sum() + 0.5) / (counts.trials.sum() or 1)
    return next((per for per in EXPOSURES if per * overall >= 0.5), EXPOSURES[-1])


def _one(plural: str) -> str:
    return f"unit of {plural}" if names.singular(plural) == plural else names.singular(plural)


def inner_names(groupings: list[str]) -> dict[str, str]:
    """The b of each grouping a:b that comes from a/b."""
    parts = {name: name.rpartition(":") for name in groupings}
    return {name: inner for name, (outer, _, inner) in parts.items() if outer in parts and inner not in parts}
