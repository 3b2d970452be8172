"""Sorts the rows of a file. Each that is not empty is header, data, skipped for a reason, or a problem."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Integers
from ratepool.problems import InputError
from ratepool.reading.cells import FileCells, is_too_sparse
from ratepool.reading.column import DataColumn
from ratepool.reading.delimited import SPACE
from ratepool.reading.skipped import Skipped, rows_text
from ratepool.reading.spelling import Row, filled, filled_width, fold, is_figure, is_value, tidy, tidy_all

MOST_LISTED = 25  # rows named for one kind of problem


@dataclass(frozen=True)
class Body:
    columns: list[DataColumn]
    row_numbers: Integers
    skipped: list[Skipped]
    problems: list[str]


def read_body(cells: FileCells, header_is_stated: bool = False) -> Body:
    start = cells.header.rows.stop
    rows, names = cells.rows[start:], cells.header.names
    numbers = np.arange(len(rows)) + start + 1
    lengths = np.fromiter(map(len, rows), dtype=int, count=len(rows))
    if _has_row_names(rows, lengths, len(names)):
        names = ["", *names]
    expected, names = len(names), names[: filled_width(tuple(names))]
    if is_too_sparse(len(rows), len(names), lengths.sum() + len(rows)):
        raise InputError(f"{cells.place}: most rows have far fewer cells than the header in row {start}.")
    columns = _columns(names, rows, cells.stored_numbers)
    inside = np.any([np.zeros(len(rows), bool), *(~column.blank for column in columns)], axis=0)
    beyond = lengths > len(names)
    beyond[beyond] = [any(map(str.strip, rows[at][len(names) :])) for at in np.flatnonzero(beyond)]

    skipped, problems = _above(cells, header_is_stated)
    repeats, others = _headers(cells, columns)
    problems += [
        f"{cells.place}, row {number}: this header differs from that in row {start}. "
        "Give each part of the file the same columns in the same order."
        for number in numbers[others][:MOST_LISTED]
    ]
    data = (inside | beyond) & ~others
    reasons = {
        "the header again. The rows under each header were read as one table": repeats,
        "a title or note above a repeated header": _prose_above(
            np.flatnonzero(repeats | others), cells, data
        ),
        "a note below the table": _footer(cells, data),
        "nothing in the table's columns": _aside(cells, beyond & ~inside),
    }
    for reason, mask in reasons.items():
        if (mask := mask & data).any():
            skipped.append(Skipped(numbers[mask], f"Skipped {rows_text(numbers[mask])}: {reason}."))
            data &= ~mask
    if not data.any():
        raise InputError(*problems, f"{cells.place} has no rows of data under the header in row {start}.")

    ragged = data & beyond & ((lengths > expected) | ~inside)
    for length in np.unique(lengths[data & (lengths != expected)]):
        taken = [column.take(data) for column in columns]
        ragged[data] |= (lengths[data] == length) & _perhaps_shifted(taken, length, expected, cells.separator)
    problems += [_ragged(cells, number, len(names)) for number in numbers[ragged][:MOST_LISTED]]
    if ragged.sum() > MOST_LISTED:
        problems.append(f"{cells.place}: {ragged.sum() - MOST_LISTED:,} more rows do not fit the header.")
    data &= ~ragged
    return Body([column.only(data) for column in columns], numbers[data], skipped, problems)


def _columns(names: list[str], rows: list[Row], stored_numbers: frozenset[str]) -> list[DataColumn]:
    width = len(names)
    padding = ("",) * width
    grid = np.array([row if len(row) == width else (row + padding)[:width] for row in rows], dtype=object)
    pairs = zip(names, grid.reshape(len(rows), width).T, strict=True)
    return [tidy_column(name, cells, stored_numbers) for name, cells in pairs]


def tidy_column(name: str, cells: np.ndarray, stored_numbers: frozenset[str]) -> DataColumn:
    codes, distinct = pd.factorize(cells)
    if (tidied := tidy_all(distinct.tolist())) != distinct.tolist():
        merged, distinct = pd.factorize(np.array(tidied, dtype=object))
        codes = merged[codes]
    return DataColumn.of(name, distinct, codes, stored_numbers)


def _above(cells: FileCells, header_is_stated: bool) -> tuple[list[Skipped], list[str]]:
    """The rows above the header are titles, unless they look like data."""
    header = cells.header
    above = [number for number, row in enumerate(cells.rows[: header.rows.start], 1) if filled(row)]
    data = [number for number in above if header.fits(cells.rows[number - 1])]
    if data and not header_is_stated:
        return [], [
            f"{cells.place}, {rows_text(data, MOST_LISTED)}: this looks like data, but the header is in row "
            f"{header.rows.stop}. Move the header above it or, if it is no part of the table, set "
            f"header_row: {header.rows.stop}"
        ]
    return [Skipped(np.array(above), f"Skipped {rows_text(above)}: above the header.")] if above else [], []


def _headers(cells: FileCells, columns: list[DataColumn]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat the header, and those that are a header with its names in other places."""
    header = cells.header

    def ending_at(stop: int) -> list[dict[int, str]]:
        return [filled(tuple(map(fold, row))) for row in cells.rows[stop - len(header.rows) : stop]]

    spelled = ending_at(header.rows.stop)
    words = {text for text in spelled[-1].values() if not is_value(text)}
    named = [column.among(words) for column in columns]
    # Among words, a row such as "treated,died" may be data. Then each of them is in other rows too.
    often = np.sum(named, axis=0) >= min(len(words), max(2, len(words) - 1))
    alone = [len(named) > 1 and not (rows & ~often).any() for rows in named]
    named = [rows for at, rows in enumerate(named) if at in header.valued or alone[at]]
    repeats, others = np.zeros((2, len(cells.rows) - header.rows.stop), dtype=bool)
    for at in np.flatnonzero(np.any([repeats, *named], axis=0)).tolist():
        found = ending_at(header.rows.stop + at + 1)
        if found == spelled:
            repeats[max(at + 1 - len(spelled), 0) : at + 1] = True
        elif not any(map(is_figure, found[-1].values())):
            others[at] = len(words.intersection(found[-1].values())) > 1
    return repeats, others


def _is_prose(row: Row, cells: FileCells, usual: int) -> bool:
    """`usual` is the number of cells that a row of data fills."""
    texts = filled(row).values()
    return len(texts) != usual and 4 * sum(map(is_figure, texts)) < len(texts) and not cells.header.fits(row)


def _prose_before(end: int, cells: FileCells, data: np.ndarray) -> Iterator[int]:
    """Going up from `end`, the places of the rows that are blank or prose."""
    start, first = cells.header.rows.stop, int(data.argmax())
    usual = len(filled(cells.rows[start + first]))
    for at in range(end - 1, first, -1):
        if data[at] and not _is_prose(cells.rows[start + at], cells, usual):
            return
        yield at


def _prose_above(headers: Integers, cells: FileCells, data: np.ndarray) -> np.ndarray:
    prose = np.zeros_like(data)
    for end in headers.tolist():
        prose[list(_prose_before(end, cells, data))] = True
    return prose


def _footer(cells: FileCells, data: np.ndarray) -> np.ndarray:
    """Lines of prose at the end, set off from the table by a blank row."""
    blanks = [at for at in _prose_before(len(data), cells, data) if not data[at]] if data.any() else []
    return np.arange(len(data)) >= min(blanks, default=len(data))


def _aside(cells: FileCells, outside: np.ndarray) -> np.ndarray:
    """Of the rows whose cells all lie to the right of the table, those that are not data moved there."""
    start, aside = cells.header.rows.stop, outside.copy()
    aside[outside] = [not cells.header.fits(cells.rows[start + at]) for at in np.flatnonzero(outside)]
    return aside


def _has_row_names(rows: list[Row], lengths: Integers, width: int) -> bool:
    """R's write.table numbers the rows in a column with no heading."""
    if not np.all(lengths == width + 1):
        return False
    return all(row[0] == str(number) and row[-1] for number, row in enumerate(rows, 1))


def _perhaps_shifted(
    columns: list[DataColumn], length: int, expected: int, separator: str | None
) -> np.ndarray:
    """Among rows of an unexpected `length`, those that differ by more than empty cells at the end.

    A cell too few or too many would move the cells after it into the wrong columns.
    """
    last = columns[min(length, len(columns)) - 1]
    is_number = ~np.isnan(last.rough_numbers)
    if length > expected:
        return is_number & (np.count_nonzero(is_number) == 1 < len(is_number) - 1)
    if length >= len(columns):
        return np.zeros_like(is_number)
    if length == 1 or separator == SPACE or any(column.is_numeric() for column in columns[length:]):
        return np.ones_like(is_number)
    return ~is_number & (last.is_numeric() or 2 * is_number.sum() > len(is_number))


def _ragged(cells: FileCells, number: int, width: int) -> str:
    row = cells.rows[number - 1]
    if not filled(row[:width]):
        return f"{cells.place}, row {number}: its figures lie to the right of the table. Move or delete them."
    if len(row) > width:
        mark = "a space" if cells.separator == SPACE else repr(cells.separator)
        fix = f"Put quotation marks round any value that holds {mark}."
    elif len(row) == 1:
        fix = "If it is a note, put a blank row above it, at the end of the file."
    else:
        fix = "Give every column a cell, and write NA where a number is missing."
    text = tidy((cells.separator or " ").join(row)).strip(" ,;\t")
    shown = text if len(text) <= 80 else text[:77] + "..."
    found = "1 cell" if len(row) == 1 else f"{len(row)} cells"
    return f"{cells.place}, row {number}: '{shown}' has {found}, and the header has {width}. {fix}"
