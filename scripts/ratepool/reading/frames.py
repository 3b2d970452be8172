"""A DataFrame's columns, as a file's would be read."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from ratepool.problems import InputError
from ratepool.reading.body import Body, tidy_column
from ratepool.reading.cells import check_size
from ratepool.reading.column import DataColumn
from ratepool.reading.numerals import number_text, widened
from ratepool.reading.spelling import tidy
from ratepool.settings import FramePath


def read_frame(frame: FramePath) -> Body:
    """A named level of the index is one more column. Rows go by position, as an index may identify people."""
    table = frame.table
    check_size(str(frame), *table.shape)
    if not len(table):
        raise InputError(f"{frame} has no rows of data.")
    named = [(_heading(name), cells) for name, cells in table.items()]
    taken = {"", *(name for name, _ in named)}
    levels = [(at, name) for at, name in enumerate(map(_heading, table.index.names)) if name not in taken]
    named += [(name, pd.Series(table.index.get_level_values(at))) for at, name in levels]
    return Body([_column(name, cells) for name, cells in named], np.arange(len(table)), [], [])


def cell_text(value: object) -> str:
    """A value as a file or a config would have it. A missing one is blank."""
    if isinstance(value, str):
        return str.__str__(value)  # of an enum, its value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating):
        return number_text(float(widened(np.array(value))))
    if isinstance(value, datetime | np.datetime64):
        return str(pd.Timestamp(value).tz_localize(None)).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _heading(name: object) -> str:
    """Several levels are joined, as the rows of a file's header are."""
    levels = name if isinstance(name, tuple) else (name,)
    return " ".join(tidy(" ".join(map(cell_text, levels))).split())


def _column(name: str, cells: pd.Series) -> DataColumn:
    if cells.dtype.kind == "m":
        days = _column(name, cells / pd.Timedelta(days=1))
        return replace(days, note=f"In '{name}', durations were read as days.")
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":  # of any types, or of lists
        return _mixed(name, cells.to_numpy())
    codes, distinct = pd.factorize(cells)
    is_missing = codes < 0
    codes = np.where(is_missing, len(distinct), codes)
    if cells.dtype.kind in "iuf":
        values = np.asarray(distinct)
        if is_missing.any():  # a float cannot hold every integer
            values = values if values.dtype.kind == "f" else values.astype(object)
            values = np.append(values, np.full(1, np.nan, values.dtype))
        return DataColumn.of_numbers(name, values, codes)
    if cells.dtype.kind == "M":  # many times quicker than one by one
        distinct = distinct.tz_localize(None).astype(str).str.removesuffix(" 00:00:00")
    values = distinct.to_numpy(object)
    column = _mixed(name, np.append(values, [None]) if is_missing.any() else values)
    levels = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else ()
    categories = dict.fromkeys(tidy(cell_text(level)) for level in levels)
    return replace(column.take(codes), categories=tuple(filter(None, categories)))


def _mixed(name: str, values: np.ndarray) -> DataColumn:
    texts = np.array([cell_text(value) for value in values], dtype=object)
    numbers = (text for text, value in zip(texts, values, strict=True) if isinstance(value, Real | Decimal))
    return tidy_column(name, texts, frozenset(text for text in numbers if "." in text))
