"""A file's own columns beside its results, so that the two can be joined."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from ratepool.engine.rows import first_rows
from ratepool.formula.encoder import Encoder
from ratepool.reading.table import Table

PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}")
PREFIX = "file_"


def own_columns(table: Table, names: Iterable[str], parsed: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
    """Under the file's names, and as typed. A number that was `parsed` from 1.234,5 is written 1234.5."""
    columns = {}
    for name in names:
        index, texts = pd.factorize(table.text(name))
        if name in parsed and name not in encoder.column_levels and name not in encoder.first_years:
            values = parsed[name].to_numpy()[first_rows(index)]
            texts = np.array(list(map(_plain, texts, values, strict=True)), dtype=object)
        columns[table[name].name] = _as_numbers_if_exact(texts)[index]
    return pd.DataFrame(columns, index=range(len(table)))


def renamed_apart(own: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """A column that has one of the results' names gets a prefix."""
    names: list[str] = []
    for name in own.columns:
        chosen = name
        while chosen in taken or chosen in names or (chosen != name and chosen in own.columns):
            chosen = PREFIX + chosen
        names.append(chosen)
    return own.set_axis(names, axis=1)


def _plain(text: str, value: float) -> str:
    is_plain = PLAIN_NUMBER.fullmatch(text) and float(text) == value
    return text if is_plain else np.format_float_positional(value, trim="-")


def _as_numbers_if_exact(texts: np.ndarray) -> np.ndarray:
    """Numbers only if they would be written just as they were typed, so that 007 and 1.10 stay text."""
    if all(map(WHOLE_NUMBER.fullmatch, texts)):
        return texts.astype(np.int64)
    if all(PLAIN_NUMBER.fullmatch(text) and repr(float(text)) == text for text in texts):
        return texts.astype(float)
    return texts
