"""Numbers as people write them, with either decimal mark and any thousands separator."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ratepool.arrays import Floats

MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "nr", ".", "-", "–", "—", "?"])
OTHER_MARK = {".": ",", ",": "."}
PLAIN = re.compile(r"-?\d{1,99}(?:([.,])(?!\d{3}$)\d+)?")  # most cells: no thousands, and no doubt


def _pattern(decimal: str) -> re.Pattern[str]:
    group, mark = rf"[{OTHER_MARK[decimal]}'’ \u00a0\u202f\u2009]", re.escape(decimal)
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>{group})(?:\d{{2,3}}(?P=gap))*\d{{3}}"  # also India's 1,00,000
    return re.compile(rf"([-+−]?)(?={mark}?\d)(\d*|{grouped})(?:{mark}(\d*))?([eE][-+]?\d+)?")


PATTERNS = {mark: _pattern(mark) for mark in OTHER_MARK}


def _parse(text: str, decimal: str) -> float:
    """The value under one decimal mark, or NaN."""
    if not (match := PATTERNS[decimal].fullmatch(text)):
        return math.nan
    sign, whole, _, fraction, exponent = match.groups("")
    digits = whole if whole.isdecimal() else re.sub(r"\D", "", whole)
    value = float(f"{sign.replace('−', '-')}{digits}.{fraction}{exponent}")
    return value if math.isfinite(value) else math.nan


def _parse_both_ways(text: str) -> tuple[float, float]:
    if plain := PLAIN.fullmatch(text):
        value = float(text.replace(",", "."))
        return math.nan if plain[1] == "," else value, math.nan if plain[1] == "." else value
    return _parse(text, "."), _parse(text, ",")


def number_text(value: float) -> str:
    """The shortest text that gives the value back. A whole number has no decimals, and NaN is blank."""
    return "" if value != value else repr(value or 0).removesuffix(".0")


def widened(values: np.ndarray) -> np.ndarray:
    """Floats of single precision as the decimals that they print as, so that 0.7 is still 0.7."""
    return values.astype(str).astype(float) if values.dtype in (np.float16, np.float32) else values


@dataclass(frozen=True)
class Readings:
    """The distinct cells of a column, read under each decimal mark."""

    by_mark: dict[str, Floats]
    missing: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str] | np.ndarray, stored_numbers: frozenset[str] = frozenset()) -> Readings:
        pairs = ((float(text),) * 2 if text in stored_numbers else _parse_both_ways(text) for text in texts)
        point, comma = np.fromiter(pairs, dtype=(float, 2), count=len(texts)).T
        missing = np.isnan(point) & np.isnan(comma)
        missing[missing] = [texts[place].casefold() in MISSING for place in np.flatnonzero(missing).tolist()]
        return cls({".": point, ",": comma}, missing)

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> Readings:
        values = values.astype(float)
        return cls(dict.fromkeys(OTHER_MARK, np.where(np.isinf(values), np.nan, values)), np.isnan(values))

    @property
    def either(self) -> Floats:
        """The value under whichever mark gives one, and the larger where both do."""
        return np.fmax(self.by_mark["."], self.by_mark[","])

    @property
    def ambiguous(self) -> np.ndarray:
        return np.abs(self.by_mark["."] - self.by_mark[","]) > 0

    @property
    def plain(self) -> Floats:
        """The values that are in no doubt."""
        return self.either[~self.ambiguous & ~np.isnan(self.either)]

    def votes(self) -> dict[str, int]:
        """For each decimal mark in evidence, how many cells are numbers under it alone."""
        alone = {
            mark: int(np.sum(~np.isnan(self.by_mark[mark]) & np.isnan(self.by_mark[other])))
            for mark, other in OTHER_MARK.items()
        }
        return {mark: count for mark, count in alone.items() if count}

    def marks_giving_thousands(self) -> set[str]:
        """The decimal mark, if any, under which every ambiguous cell is in thousands."""
        sizes = {mark: np.abs(values[self.ambiguous]) for mark, values in self.by_mark.items()}
        return {mark for mark in sizes if np.all(sizes[mark] >= 1000)}


def decimal_mark(
    column: Readings, are_counts: bool, all_columns: Iterable[Readings], comma_separated: bool
) -> str | None:
    """The decimal mark that the file bears out for a column, or None if its evidence is absent or mixed."""
    if votes := column.votes():
        return max(votes, key=lambda mark: votes[mark])
    if not column.ambiguous.any():
        return "."
    numeric = (other for other in all_columns if np.all(other.missing | ~np.isnan(other.either)))
    marks = {mark for other in numeric for mark in other.votes()}
    thousands = column.marks_giving_thousands()
    # Commas between cells imply a decimal point, but "1,234" without hundreds near it may be a decimal.
    if comma_separated and not marks and (are_counts or np.any(column.plain >= 100) or thousands != {"."}):
        marks = {"."}
    # Counts are whole. But 1.234 beside 5678 is no thousand, and 12.000 beside 7.000 may be 12.
    if (
        are_counts
        and np.all(column.plain < 1000)
        and (column.plain.any() or np.any(column.either[column.ambiguous] % 1000))
    ):
        marks |= thousands
    return marks.pop() if len(marks) == 1 else None
