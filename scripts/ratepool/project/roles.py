"""What each column of a file may be for, from its name and its values."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.formula.syntax import column_node
from ratepool.project import vocabulary as words
from ratepool.reading.column import DataColumn
from ratepool.reading.dates import are_dates
from ratepool.reading.screening import LIKE_A_MARKER
from ratepool.reading.spelling import MARKER, joined_figures
from ratepool.reading.table import Table

MOSTLY = 0.8  # a rule may fail in the other rows, which the check of the data then reports
NO_VALUE = (-999, -99, -9, -1, 999, 9999)
GLIMPSE = 5_000  # rows that show what kind of cells a column holds


@dataclass(frozen=True, eq=False)
class Profile:
    column: DataColumn
    is_first: bool

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def term(self) -> str:
        return column_node(self.name).text

    def says(self, vocabulary: str) -> bool:
        return words.says(self.name, vocabulary)

    @property
    def rows(self) -> int:
        return len(self.column.codes)

    @cached_property
    def glimpse(self) -> Profile:
        """Some of its rows, where it has too many distinct cells to parse them all."""
        if len(self.column.distinct) <= GLIMPSE:
            return self
        return Profile(self.column.only(np.random.default_rng(0).integers(self.rows, size=GLIMPSE)), False)

    @cached_property
    def levels(self) -> int:
        return len(pd.unique(self.column.codes))

    @cached_property
    def values(self) -> Floats:
        """NaN where a cell is not a number. Of 12/150 or 12 (8%), the 12."""
        return self.column.counted("events").rough_numbers

    @cached_property
    def decimals(self) -> Floats:
        """Its values as measurements, where 1.234 is near one."""
        point, comma = self.column.readings().by_mark.values()
        return np.where(np.isnan(point) | (np.abs(comma) < np.abs(point)), comma, point)[self.column.codes]

    def holds(self, key: str) -> bool:
        """Whether most cells have this figure among others, as 5.1 (1.2) has an sd."""
        cells = self.glimpse.column
        return bool(2 * cells.where(lambda text: key in joined_figures(text)).sum() > (~cells.missing).sum())

    def part(self, key: str) -> Profile:
        return Profile(self.column.measured(key), self.is_first)

    @cached_property
    def is_time(self) -> bool:
        if not words.is_time(self.name) or not self.is_numeric or self.is_yes_no:
            return False
        are_years = self.is_whole and not np.any((self.values < 1900) | (self.values > 2100))
        return not (are_years or (self.values < 0).any() or self.is_identifier)

    @cached_property
    def is_numeric(self) -> bool:
        if self.glimpse is not self:
            return self.glimpse.is_numeric
        known = ~np.isnan(self.values)
        unknown = ~known & ~self.column.missing & ~self.column.words_where(MARKER.fullmatch)
        is_named = self.says(f"{words.EVENT} {words.TOTAL} {words.COUNT}")
        if is_named and (self.column.words_where(LIKE_A_MARKER.fullmatch) >= unknown).all():
            return bool(known.sum() >= 2 and known.sum() >= unknown.sum() / 3)
        return bool(known.any() and known.sum() >= 3 * unknown.sum())

    @property
    def is_all_numbers(self) -> bool:
        return not np.isnan(self.decimals).any()

    @property
    def has_markers(self) -> bool:
        """Whether some cells stand for no value: words among numbers, or a code such as 999 or -1."""
        if not self.is_numeric:
            return False
        return not self.is_all_numbers or bool(np.isin(self.decimals, NO_VALUE).any())

    @cached_property
    def is_whole(self) -> bool:
        known = self.glimpse.values[~np.isnan(self.glimpse.values)]
        return self.is_numeric and bool(np.mean((known >= 0) & (known % 1 == 0)) >= MOSTLY)

    @cached_property
    def is_yes_no(self) -> bool:
        return self.glimpse.column.is_yes_no()

    @cached_property
    def holds_both(self) -> bool:
        """Whether the cells are such as 12/150."""
        some = self.glimpse
        return self.is_whole and bool(2 * some.column.has_total.sum() > np.sum(~np.isnan(some.values)))

    @property
    def says_both(self) -> bool:
        """Whether such cells are headed as events out of a total: Deaths or n/N, and not Deaths (M/F)."""
        _, stroke, after = self.name.rpartition("/")
        return words.says(after, f"n {words.TOTAL} {words.SUBJECT}") if stroke else self.says_events

    @cached_property
    def is_share(self) -> bool:
        """A percentage or a rate, and not a count with one beside it."""
        column = self.glimpse.column
        has_count = (np.isnan(column.rough_numbers) & ~np.isnan(self.glimpse.values)).any()
        if re.search(r"(?i)%.*\bn\b", self.name):  # under % (n), the 8 of 8 (12) is no count
            has_count = has_count and column.where(lambda text: "%" in text or "/" in text).any()
        is_named = self.is_numeric and not has_count and ("%" in self.name or self.says(words.SHARE))
        return is_named or bool(column.where(re.compile(r"[\d., ]+%").fullmatch).mean() > 0.5)

    @cached_property
    def is_identifier(self) -> bool:
        """Numbers that name things: by the heading, as 1, 2, 3 in order, or as codes of one length."""
        if not self.is_whole or self.holds_both:
            return self.says(words.IDENTIFIER)
        if self.says(words.IDENTIFIER) or re.search("[A-Z]ID$", self.name):
            return True
        if words.says_only(self.name, f"{words.UNIT} {words.SUBJECT}", "no number num nr record full"):
            return not self.says_total
        known = self.values[~np.isnan(self.values)]
        is_serial = len(known) > 2 and np.array_equal(np.sort(known) - known.min(), np.arange(len(known)))
        if self.says_events or self.says_total:
            return is_serial and len(known) > 5 and known.min() <= 1
        is_plain = words.says_only(self.name, "n count case")
        rises = len(known) > 2 and (np.diff(known) > 0).all() and not is_plain
        is_code = len(known) > 2 and known.min() >= 10_000 and known.max() < 1.1 * known.min()
        return bool(
            (is_serial and known.min() <= 1) or (rises and self.is_first) or (is_code and not is_plain)
        )

    @cached_property
    def is_count(self) -> bool:
        if not self.is_whole or self.is_share or self.is_identifier:
            return False
        if self.holds_both:  # and neither a blood pressure, 110/70, nor a financial year, 21/22
            rest = self.column.counted("total").rough_numbers - self.values
            if np.mean(rest < 0) > 0.5 or (np.all(rest == 1) and not self.says_both):
                return False
        if self.says_events or self.says_total:
            return not self.says("date age mean median sd se score expected predicted time")
        are_years = not np.any((self.values < 1900) | (self.values > 2100)) and not self.says("n")
        return not (are_years or self.says(words.MEASUREMENT))

    @property
    def says_non_events(self) -> bool:
        return words.is_non_event(self.name)

    @property
    def says_events(self) -> bool:
        return self.says(words.EVENT) and not self.says_non_events and not self.says(words.EARLIER)

    @property
    def may_be_share(self) -> bool:
        """Whole numbers that could as well be percentages: 8 under Mortality, or 8.0 under Response."""
        is_plural = any(word.endswith("s") for word in words.tokens(self.name))
        if is_plural or self.says(words.COUNT) or not self.says_events or np.nanmax(self.values) > 100:
            return False
        has_decimals = self.column.where(re.compile(r"\d+[.,]\d\d?").fullmatch).any()
        is_bare = not np.isnan(self.column.rough_numbers).all()
        return bool(has_decimals or (is_bare and words.says_only(self.name, "mortality")))

    @property
    def says_total(self) -> bool:
        return words.is_total(self.name)

    @cached_property
    def is_label(self) -> bool:
        if self.levels < 2 or self.is_share or self.is_yes_no:
            return False
        if self.is_numeric:
            return self.is_whole and self.is_identifier
        return not self.says(f"{words.MEASUREMENT} {words.REMARK}") and not are_dates(self.column.distinct)

    def fits_in(self, other: Profile) -> bool:
        """Whether this could count the events among the other's trials."""
        above, below = np.sum(self.values > other.values), np.sum(self.values < other.values)
        return bool(below > above and above <= max(self.rows > 3, (1 - MOSTLY) * self.rows))

    def doubts(self, total: Profile) -> list[str]:
        """What else the events may be, where it is unclear that this column counts them."""
        # Beside no_patients, the no of no_deaths is a number.
        if self.says_non_events and not words.tokens(self.name)[:1] == words.tokens(total.name)[:1] == ["no"]:
            return [f"{total.term} - {self.term}"]
        return [f"round({self.term} * {total.term} / 100)"] if self.may_be_share else []

    def determines(self, other: Profile) -> bool:
        """Whether each of its values goes with one of the other's."""
        return (
            len(pd.unique(self.column.codes * len(other.column.distinct) + other.column.codes)) == self.levels
        )

    def sums(self, first: Profile, second: Profile) -> bool:
        agree = self.values == first.values + second.values
        return bool(agree.sum() >= 2 and (agree | np.isnan(self.values + first.values + second.values)).all())


def opposites(counts: list[Profile]) -> list[tuple[Profile, Profile]]:
    """The columns of events, each with its column of non-events."""
    rests = [one for one in counts if one.says(" ".join([words.NEGATION, *words.OPPOSITES.values()]))]
    return [(yes, no) for yes in counts for no in rests if words.are_opposite(yes.name, no.name)]


def profile(table: Table) -> list[Profile]:
    return [
        Profile(table[name], name == table.columns[0])
        for name in table.columns
        if table.columns.count(name) == 1
    ]
