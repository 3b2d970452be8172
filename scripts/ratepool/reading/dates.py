"""Dates as people write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

Texts = Sequence[str] | np.ndarray

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
DAY, YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"\d\d(?:\d\d)?"
TIME = r"(?:,? |[T:]| at )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[A-Z]{1,4}){0,2}(?: ?[-+]\d\d?(?::?\d\d)?)?"
COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?")
FORMS = [
    r"\d{4}(?P<gap>[-/]|\. ?)\d\d?(?P=gap)\d\d?\.?",
    rf"\d\d?(?P<mark>[-/]|\. ?)\d\d?(?P=mark){YEAR}",
    r"\d{4}[-/M]\d\d|\d\d?[-/]\d{4}|\d{4}年\d\d?月(?:\d\d?日)?",
    rf"(?:{DAY}(?:[- /]| of )?)?{MONTH},?[- /]?(?:{DAY}(?:, ?|[- /]))?{YEAR}",
    rf"\d{{4}}[- /]?{MONTH}(?:[- /]?{DAY})?",
    COMPACT.pattern,
]
DATE_LIKE = re.compile(rf"(?:{WEEKDAY})?(?P<day>{'|'.join(FORMS)})(?:{TIME})?", re.IGNORECASE)
YEARLESS = re.compile(rf"(?:{WEEKDAY})?(?:{DAY}[- /]?{MONTH}|{MONTH}[- /]?{DAY})", re.IGNORECASE)
MONTH_AND_NUMBER = re.compile(rf"({MONTH})([- /]?)(\d\d)", re.IGNORECASE)
THREE_PAIRS = re.compile(r"\d\d([-/.])\d\d\1\d\d(?!\d)")

PLAIN = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%b %Y", "%b %y"]
PLAIN += ["%Y %b %d", "%Y %b"]
BY_ORDER = {
    "day_first": ["%d %m %Y", "%d %m %y"],
    "month_first": ["%m %d %Y", "%m %d %y"],
    "year_first": ["%y %m %d"],
}
LAST_SHORT_YEAR = 2039  # 39 is 2039, and 40 is 1940
LONGEST_SPAN = np.timedelta64(50 * 365, "D")  # beyond it, two digits do not show the century

NO_YEAR = "does not show its year. Write the year in four digits or, for a level per value, use factor()."
NO_CENTURY = "has a year of two digits, among dates that may lie in two centuries. Write it in four."


def are_dates(texts: Texts) -> bool:
    """Whether these distinct cells are mostly dates. Years such as 2010-11 and 2011-12 are not."""
    some = [text for text in texts[:200] if text]
    if all(
        re.fullmatch(r"\d{4}[-/]\d\d", text) and int(text[5:]) == (int(text[2:4]) + 1) % 100 for text in some
    ):
        return False
    yearless = np.array([bool(YEARLESS.fullmatch(text)) for text in some])
    return any(2 * np.sum(yearless | ~np.isnat(read_days(some, order))) > len(some) for order in BY_ORDER)


def are_compact_dates(texts: Texts) -> bool:
    """Whether these distinct numbers are all dates such as 20240131, or all months such as 202401."""
    some = [text for text in texts if text]
    return all(map(COMPACT.fullmatch, some)) and len(set(map(len, some))) == 1 and are_dates(some)


def read_days(texts: Texts, order: str) -> np.ndarray:
    """Each cell's day, or NaT. A month stands for its first day, and a time of day is ignored."""
    written = pd.Series(
        [match["day"] if (match := DATE_LIKE.fullmatch(text)) else "" for text in texts], dtype=str
    )
    codes, distinct = pd.factorize(written)
    fields = pd.Series(list(map(_fields, distinct)), dtype=str)
    days = np.full(len(fields), np.datetime64("NaT", "D"))
    for layout in BY_ORDER[order] + PLAIN:
        unread = np.isnat(days)
        read = pd.to_datetime(fields[unread], format=layout, errors="coerce")
        if "%y" in layout:
            read = read.mask(read.dt.year > LAST_SHORT_YEAR, read - pd.DateOffset(years=100))
        days[unread] = read.to_numpy("datetime64[D]")
    return days[codes]


def likeliest_readings(texts: Texts) -> dict[str, np.ndarray]:
    """The cells' days under each order that reads as many as any does."""
    ways = {order: read_days(texts, order) for order in ("day_first", "month_first")}
    if marks := {match[1] for text in texts if (match := THREE_PAIRS.match(text))}:
        ways["year_first"] = read_days(texts, "year_first")
    fewest = min(np.isnat(days).sum() for days in ways.values())
    ways = {order: days for order, days in ways.items() if np.isnat(days).sum() == fewest}
    # Few write 24/01/31 with the year first, so that counts only if it brings the dates closer together.
    if "year_first" in ways and "-" not in marks and min(ways, key=lambda o: _span(ways[o])) != "year_first":
        del ways["year_first"]
    return ways


def doubtful_years(texts: Texts, days: np.ndarray) -> dict[str, np.ndarray]:
    """The cells whose year is not known, by the reason."""
    yearless = np.array([bool(YEARLESS.fullmatch(text)) for text in texts], dtype=bool)
    if _may_be_days_of_the_month(texts) or np.isnat(days[yearless]).any():
        return {NO_YEAR: yearless}
    if _span(days) > LONGEST_SPAN:
        return {NO_CENTURY: np.array([not re.search(r"\d{4}", text) for text in texts]) & ~np.isnat(days)}
    return {}


def _may_be_days_of_the_month(texts: Texts) -> bool:
    """In Jan 23, Feb 23 and Jan 24 the numbers are years. In Jan 15 and Jun 30 they may not be."""
    found = [match.groups() for text in texts if (match := MONTH_AND_NUMBER.fullmatch(text))]
    if not found:
        return False
    months, marks, digits = map(set, zip(*found, strict=True))
    numbers = sorted(map(int, digits))
    is_one_month = len(months) == 1 and len(numbers) > 1 and " " in marks
    return 0 < numbers[0] <= numbers[-1] <= 31 and (is_one_month or bool(np.any(np.diff(numbers) > 2)))


def _fields(day: str) -> str:
    if compact := COMPACT.fullmatch(day):
        return " ".join(filter(None, compact.groups()))
    return " ".join(re.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{3}", day))


def _span(days: np.ndarray) -> np.timedelta64:
    known = days[~np.isnat(days)]
    return np.ptp(known) if len(known) else np.timedelta64(0, "D")
