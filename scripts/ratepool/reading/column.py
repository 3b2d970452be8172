"""One column's cells, and what kind of values they are."""

import re
from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from ratepool.arrays import Floats, Integers
from ratepool.reading.numerals import Readings, number_text, widened
from ratepool.reading.spelling import MARKER, YES_NO, count_parts, joined_figures

CountPart = Literal["events", "total"]

WITH_UNIT = re.compile(r"-?[$€£] ?[-\d., ]+|[-\d., ]+\s?[%$€£]")
NUMBERS_PER_STRAY_WORD = 8
SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?[eE]\+(?:1[1-9]|[2-9]\d)")  # as it shows 12 digits or more
ROUNDED = re.compile(r"\d{15}0+")  # a spreadsheet keeps 15 digits


@dataclass(frozen=True)
class DataColumn:
    """Each distinct cell is held and parsed once, however many rows there are."""

    name: str
    spell: Callable[[], np.ndarray]  # gives `distinct`
    codes: Integers  # each row's place in `distinct`
    readings: Callable[[], Readings]  # of `distinct`, so of the rows that were left out too
    stored_numbers: frozenset[str] = frozenset()
    values: np.ndarray | None = None  # of `distinct`, in a column that a DataFrame holds as numbers
    categories: tuple[str, ...] = ()  # in order, in one that it holds as categories
    note: str = ""  # for the report, if its numbers are used

    @classmethod
    def of(
        cls, name: str, distinct: np.ndarray, codes: Integers, stored_numbers: frozenset[str] = frozenset()
    ) -> DataColumn:
        readings = cache(lambda: Readings.of(distinct, stored_numbers))
        return cls(name, lambda: distinct, codes, readings, stored_numbers)

    @classmethod
    def of_numbers(cls, name: str, values: np.ndarray, codes: Integers) -> DataColumn:
        """They are never parsed, and are put into text only if that is asked for."""
        spell = cache(lambda: np.array([number_text(value) for value in widened(values).tolist()], object))
        return cls(name, spell, codes, cache(lambda: Readings.of_numbers(widened(values))), values=values)

    @property
    def distinct(self) -> np.ndarray:
        return self.spell()

    def take(self, rows: np.ndarray) -> DataColumn:
        return replace(self, codes=self.codes[rows])

    def only(self, rows: np.ndarray) -> DataColumn:
        """These rows, with no trace of the others' cells."""
        used = np.bincount(self.codes[rows], minlength=len(self.distinct)) > 0
        codes = (np.cumsum(used) - 1)[self.codes[rows]]
        if self.values is not None:
            return replace(DataColumn.of_numbers(self.name, self.values[used], codes), note=self.note)
        part = DataColumn.of(self.name, self.distinct[used], codes, self.stored_numbers)
        return replace(part, categories=self.categories)

    def where(self, test: Callable[[str], object]) -> np.ndarray:
        """The rows whose text passes a test."""
        return np.fromiter(map(bool, map(test, self.distinct)), dtype=bool)[self.codes]

    def among(self, words: Set[str]) -> np.ndarray:
        """The rows whose text is one of these case-folded words."""
        found = map(words.__contains__, map(str.casefold, self.distinct))
        return np.fromiter(found, dtype=bool)[self.codes]

    def words_where(self, test: Callable[[str], object]) -> np.ndarray:
        """The same, among the rows that are neither numbers nor missing."""
        passes = self._words
        passes[passes] = [bool(test(text)) for text in self.distinct[passes]]
        return passes[self.codes]

    @property
    def text(self) -> np.ndarray:
        return self.distinct[self.codes]

    @property
    def blank(self) -> np.ndarray:
        return (self.distinct == "" if self.values is None else self.values != self.values)[self.codes]

    @property
    def missing(self) -> np.ndarray:
        """The rows that are blank or say NA or its like."""
        return self.readings().missing[self.codes]

    @property
    def rough_numbers(self) -> Floats:
        return self.readings().either[self.codes]

    @property
    def answers(self) -> Floats:
        """The numbers, with 1 for yes and 0 for no."""
        worded = np.array([YES_NO.get(text.casefold(), np.nan) for text in self.distinct])
        return np.fmin.reduce([worded, *self.readings().by_mark.values()])[self.codes]

    @property
    def has_total(self) -> np.ndarray:
        """The rows that give a count with its total, as 12/150."""
        return self.words_where(lambda text: "total" in count_parts(text, self.name))

    def counted(self, part: CountPart) -> DataColumn:
        """With each cell such as 12/150 or 12 (8%) cut down to the number that is wanted of it."""

        def cut(text: str) -> str:
            parts = count_parts(text, self.name)
            return parts.get(part, parts["events"]) if parts else text

        return self._with_words(cut)

    def measured(self, key: str) -> DataColumn:
        """Likewise for a cell such as 5.1 (1.2) or 1.2 (0.9-1.5). `key` is mean, sd, estimate or a limit."""
        return self._with_words(lambda text: joined_figures(text).get(key, text))

    def _with_words(self, change: Callable[[str], str]) -> DataColumn:
        if self.values is not None:
            return self
        distinct, words = self.distinct.copy(), self._words
        distinct[words] = [change(text) for text in distinct[words]]
        return DataColumn.of(self.name, distinct, self.codes, self.stored_numbers) if words.any() else self

    def is_yes_no(self) -> bool:
        values = self.answers[~self.missing & ~self._unavailable[self.codes]]
        return bool(len(values) and np.isin(values, (0, 1)).all())

    def is_numeric(self) -> bool:
        uses = np.bincount(self.codes, minlength=len(self.distinct))
        numbers = ~np.isnan(self.readings().either) & (uses > 0)
        words = self._words & ~self._unavailable & (uses > 0)
        if words.any() and all(map(WITH_UNIT.fullmatch, self.distinct[words])):
            return True
        one_slip = uses[words].sum() == 1 and uses[numbers].sum() >= 4
        return bool(numbers.any() and (one_slip or NUMBERS_PER_STRAY_WORD * words.sum() <= numbers.sum()))

    def lost_digits(self) -> np.ndarray:
        """The rows whose identifier a spreadsheet has rounded, as it does a number."""
        long = self.where(lambda text: len(text) > 15 and text.isdecimal())
        repeats = len(np.unique(self.codes[long])) < long.sum()
        is_rounded = repeats and self.where(ROUNDED.fullmatch)[long].all()
        return self.where(SCIENTIFIC.fullmatch) | (long & is_rounded)

    @property
    def _words(self) -> np.ndarray:
        return np.isnan(self.readings().either) & ~self.readings().missing

    @property
    def _unavailable(self) -> np.ndarray:
        """The markers that cannot be a category, as <5 can."""
        marked = self._words
        marked[marked] = [
            bool(MARKER.fullmatch(text)) and not re.search(r"\d", text) for text in self.distinct[marked]
        ]
        return marked
