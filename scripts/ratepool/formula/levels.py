"""A categorical column's levels: their order, and which cells belong to each."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import isnan

import numpy as np
import pandas as pd

from ratepool.problems import suggestion
from ratepool.reading.numerals import Readings
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table

LOGICAL = {"FALSE": 0.0, "TRUE": 1.0}
PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in Unicode's default collation
UNDECOMPOSED = str.maketrans({"ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338", "æ": "ae", "œ": "oe"})
MOST_UNKNOWN = 10


def collation_key(text: str) -> tuple[object, ...]:
    """R's order in an English locale, on any machine: by letter, then accent, then lower case first."""
    folded = unicodedata.normalize("NFKD", text.casefold()).translate(UNDECOMPOSED)
    letters = [
        (c.isalpha(), c.isdigit(), PUNCTUATION.index(c) if c in PUNCTUATION else len(PUNCTUATION) + ord(c))
        for c in folded
        if not unicodedata.combining(c)
    ]
    return letters, folded, text.swapcase(), text


def as_numbers(texts: Sequence[str]) -> list[float]:
    """NaN for a text that is not a number."""
    by_mark = Readings.of(np.array(texts, dtype=object), frozenset()).by_mark
    return list(np.where(np.isnan(by_mark["."]), by_mark[","], by_mark["."]))


def read_factor(table: Table, column: str, listed: Sequence[str] | None) -> pd.Categorical:
    """The column with the `listed` levels, or else those that it has, in R's order. A bad cell is NaN."""
    if listed is None:
        factor = _as_found(table, column)
    else:
        repeated = [level for level, count in Counter(listed).items() if count > 1]
        table.problems += [f"factors: '{level}' is listed twice for '{column}'." for level in repeated]
        advice = "is not among this column's levels under `factors`."
        factor = match_levels(table, column, list(dict.fromkeys(_logical_in_capitals(listed))), advice)
        factor = _without_absent(table, column, factor)
    if len(factor.categories) == 1 and not factor.isna().any():
        table.problems.append(
            f"{table.place}: the predictor '{column}' is constant: it is '{factor.categories[0]}' in every "
            "row. Remove it from the model."
        )
    note_doubtful_labels(table, column, list(factor.categories))
    return factor


def match_levels(table: Table, column: str, levels: list[str], complaint: str) -> pd.Categorical:
    """Each cell's level: the one typed alike or, failing that, the only one that is the same number."""
    index, found = pd.factorize(table.text(column))
    values = as_numbers(levels)
    uses = Counter(values)
    position = {level: place for place, level in enumerate(levels)}
    by_value = {value: place for place, value in enumerate(values) if uses[value] == 1 and not isnan(value)}
    cells = zip(found, _logical_in_capitals(found), as_numbers(found), strict=True)
    codes = np.array([position.get(text, position.get(word, by_value.get(x, -1))) for text, word, x in cells])
    for unknown in np.flatnonzero(codes < 0)[:MOST_UNKNOWN]:
        table.complain(index == unknown, column, f"{complaint} {suggestion(found[unknown], levels)}")
    table.complain(codes[index] < 0, column, complaint)
    return pd.Categorical.from_codes(codes[index], pd.Index(levels), ordered=True)


def note_doubtful_labels(table: Table, column: str, labels: list[str]) -> None:
    """Labels stay as typed, so say where that may not be what was meant."""
    if "NA" in labels and table.source.missing == "refuse":
        table.notes.append(f"In '{column}', NA was read as a name. Under missing: drop it is missing.")
    first: dict[str, str] = {}
    for label in labels:
        if (other := first.setdefault(fold(label).rstrip("."), label)) != label:
            table.notes.append(f"In '{column}', '{other}' and '{label}' were kept apart, as typed.")
            break


def _logical_in_capitals(texts: Sequence[str]) -> list[str]:
    is_logical = all(text.upper() in LOGICAL for text in texts if text)
    return [text.upper() if is_logical else text for text in texts]


def _as_found(table: Table, column: str) -> pd.Categorical:
    index, found = pd.factorize(table.names(column))
    names = _logical_in_capitals(found)
    is_number = ~np.isnan(as_numbers(found))
    if (is_number | (found == "")).all():
        values = np.empty(len(found))
        values[index] = table.numbers(column)
        if not (values % 1 > 0).any():
            names = [re.sub(r"(?<=\d)[.,]0{1,2}$", "", name) for name in names]  # 2.0 is the level 2
        value_of = {name: value for name, value in zip(names, values, strict=True) if not isnan(value)}
        levels = sorted(value_of, key=lambda name: (value_of[name], name))
        for one, other in pairwise(levels):
            if value_of[one] == value_of[other]:
                table.problems.append(
                    f"{table.place}, column '{column}': '{one}' and '{other}' are the same number. Type them "
                    "alike or, if they are different levels, list the column's levels under `factors`."
                )
    else:
        levels = sorted(filter(None, set(names)), key=collation_key)
        if 2 * is_number[index].sum() > len(index):
            word = next(name for name, number in zip(names, is_number, strict=True) if name and not number)
            table.notes.append(f"'{column}' was read as categories, not numbers, because it holds '{word}'.")
    categories = pd.Index(levels, dtype=str)
    return pd.Categorical.from_codes(categories.get_indexer(names)[index], categories, ordered=True)


def _without_absent(table: Table, column: str, factor: pd.Categorical) -> pd.Categorical:
    """Drop listed levels that no row has, as brms does, unless that would change the reference level."""
    kept = factor.remove_unused_categories()
    absent = [level for level in factor.categories if level not in kept.categories]
    if factor.isna().any() or not absent:
        return factor
    if absent[0] == factor.categories[0]:
        table.problems.append(
            f"factors: no row of {table.place} has '{absent[0]}', the reference level of '{column}'. "
            f"Its levels are {json.dumps(list(kept.categories), ensure_ascii=False)}"
        )
    else:
        table.notes.append(f"Left out the levels of '{column}' that no row has: {', '.join(absent)}.")
    return kept
