"""Dates as people write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_LIKE = re.compile(
    rf"(?P<day>\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(?:\d\d)?|\d{{4}}-\d\d|\d\d?/\d{{4}}"
    rf"|(?:\d\d?[- /]?)?{MONTH}[- /]?(?:\d\d?,? )?\d\d(?:\d\d)?)"
    r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M|Z|[-+]\d\d:?\d\d)?)?",
    re.IGNORECASE,
)
PLAIN = ["%Y %m %d", "%Y %m", "%m %Y", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y", "%b %y"]
BY_ORDER = {"day_first": ["%d %m %Y", "%d %m %y"], "month_first": ["%m %d %Y", "%m %d %y"]}


def are_dates(texts: Sequence[str] | np.ndarray) -> bool:
    """Whether these distinct cells are mostly dates. Years such as 2010-11 and 2011-12 are not."""
    some = [text for text in texts[:200] if text]
    if all(
        re.fullmatch(r"\d{4}-\d\d", text) and int(text[5:]) == (int(text[2:4]) + 1) % 100 for text in some
    ):
        return False
    return any(2 * np.count_nonzero(~np.isnat(read_days(some, order))) > len(some) for order in BY_ORDER)


def read_days(texts: Sequence[str] | np.ndarray, order: str) -> np.ndarray:
    """Each cell's day, or NaT. A month stands for its first day, and a time of day is ignored."""
    written = pd.Series(
        [match["day"] if (match := DATE_LIKE.fullmatch(text)) else "" for text in texts], dtype=str
    )
    codes, distinct = pd.factorize(written)
    fields = pd.Series(
        [" ".join(re.findall(r"\d+|(?<![A-Za-z])[A-Za-z]{3}", text)) for text in distinct], dtype=str
    )
    days = np.full(len(fields), np.datetime64("NaT", "D"))
    for layout in BY_ORDER[order] + PLAIN:
        unread = np.isnat(days)
        days[unread] = pd.to_datetime(fields[unread], format=layout, errors="coerce").to_numpy(
            "datetime64[D]"
        )
    return days[codes]
