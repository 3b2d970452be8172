"""A data file as named columns, with the problems found in it so far."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ratepool.arrays import Floats
from ratepool.limits import MAX_COUNT
from ratepool.problems import BadCell, Mistake, raise_if_any, suggestion
from ratepool.reading.body import MOST_LISTED, Body, read_body
from ratepool.reading.cells import Cells
from ratepool.reading.column import Column, Part
from ratepool.reading.files import read_cells
from ratepool.reading.frames import read_frame
from ratepool.reading.header import NO_HEADER
from ratepool.reading.numerals import decimal_mark
from ratepool.reading.selection import select_rows
from ratepool.reading.skipped import Skipped, rows_text
from ratepool.reading.spelling import fold
from ratepool.settings import Frame, Selection, Source

MOST_LABELLED = 500  # beyond this, rows are listed by number alone

AMBIGUOUS = (
    "has either a decimal mark or a thousands separator, and the file does not show which. "
    'Give the decimal mark, as decimal: "." or decimal: ","'
)
NOT_A_NUMBER = "is not a number. If the column holds categories, list its levels under 'factors'."
LOST_DIGITS = (
    "has been rounded by a spreadsheet, which keeps 15 digits of a number, so different identifiers may "
    "now be alike. Get the column from its source again, formatted as text."
)


_parsed: ContextVar[dict[tuple, Any] | None] = ContextVar("parsed", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Inside this, a file is parsed once for each set of wanted columns, however many parts read it."""
    token = _parsed.set({})
    try:
        yield
    finally:
        _parsed.reset(token)


def once[T](key: tuple, make: Callable[[], T]) -> T:
    """What `make` gives. Inside `reading_once`, it is called once for each key."""
    if (parsed := _parsed.get()) is None:
        return make()
    if key not in parsed:
        parsed[key] = make()
    return parsed[key]


def file_key(source: Source) -> tuple:
    """The settings on which a file's cells depend."""
    return source.data, source.sheet, source.encoding, source.header_row


def read_table(source: Source, wanted: Sequence[str]) -> Table:
    """The selected rows of a file. The `wanted` column names help to find its header."""
    names = [*wanted, *source.select]
    whole = once((file_key(source), frozenset(names)), lambda: _whole_table(source, names))
    table = whole.copy_for(source)
    table.select(source.select)
    return table


def _whole_table(source: Source, wanted: Sequence[str]) -> Table:
    if isinstance(source.data, Frame):
        return Table(Cells(str(source.data), [], NO_HEADER), source, read_frame(source.data))
    return Table(read_cells(source, wanted), source)


@lru_cache(maxsize=4096)
def _positions(names: tuple[str, ...], name: str) -> list[int]:
    exact = [position for position, other in enumerate(names) if other == name]
    return exact or [position for position, other in enumerate(names) if fold(other) == fold(name)]


class Table:
    """Call `screening.screen` first, since it may drop rows, then read columns, then `raise_problems`.

    Reading never raises: a bad cell, or any cell of an unknown column, is NaN or empty text and
    is recorded in `problems`. Column names are matched without regard to case and stray spaces.
    """

    def __init__(self, cells: Cells, source: Source, body: Body | None = None) -> None:
        body = body or read_body(cells, header_is_stated=source.header_row is not None)
        self.place, self.source = cells.place, source
        self.row_numbers = body.row_numbers  # as an editor or a spreadsheet shows them, or as iloc counts
        self.skipped, self.problems = body.skipped, body.problems
        self.notes = cells.notes + [skipped.reason for skipped in body.skipped]
        self.label_column: str | None = None  # names rows in messages
        self.labels: set[str] = set()  # folded names; a label such as 1.10 is no evidence of a decimal mark
        self.before_dropping: Table | None = None
        self._columns = self._as_parsed = body.columns
        self._header_row, self._comma_separated = cells.header.rows.stop, cells.separator == ","
        self._faulty: dict[str, np.ndarray] = {}  # by column, the row numbers already complained of
        if not len(self):
            self.raise_problems()

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, column: str) -> bool:
        return bool(self._positions(column))

    def __getitem__(self, name: str) -> Column:
        return self.find(name) or Column.of(name, np.array([""], dtype=object), np.zeros(len(self), np.intp))

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._columns if column.name]

    def others(self, names: Sequence[str]) -> list[Column]:
        """Every column but these."""
        named = {position for name in names for position in self._positions(name)}
        return [column for position, column in enumerate(self._columns) if position not in named]

    def find(self, name: str) -> Column | None:
        positions = self._positions(name)
        where = f"{self.place}, row {self._header_row}" if self._header_row else self.place
        if not positions:
            hint = suggestion(name, self.columns)
            self.problems.append(Mistake(f"{where}: there is no column '{name}'. {hint}"))
        elif len(positions) > 1:
            places = " and ".join(str(position + 1) for position in positions)
            self.problems.append(
                Mistake(f"{where}: columns {places} are each called '{name}'. Rename all but one.")
            )
        return self._columns[positions[0]] if len(positions) == 1 else None

    def text(self, column: str) -> np.ndarray:
        """The cells as typed, without surrounding spaces: an object array of str."""
        return self[column].text

    def names(self, column: str) -> np.ndarray:
        """The text of a column that tells groups apart."""
        self.complain(self[column].lost_digits(), column, LOST_DIGITS)
        return self.text(column)

    def categories(self, column: str) -> list[str] | None:
        """Those of a DataFrame's categorical column that these rows have, in its order."""
        if column not in self or not self[column].categories:
            return None
        present = set(self[column].distinct[np.unique(self[column].codes)])
        return [name for name in self[column].categories if name in present]

    def is_numeric(self, column: str) -> bool:
        """Whether the column is meant as numbers: true despite a stray word, but not for 0, 1, 2, 3+."""
        return self[column].is_numeric()

    def is_yes_no(self, column: str) -> bool:
        """Whether the column holds only 0 and 1, yes and no, or true and false."""
        return self[column].is_yes_no()

    def rough_numbers(self, column: str) -> Floats:
        """Unchecked numbers for recognising a layout, with 1.234 as thousands. Words are NaN."""
        return self[column].rough_numbers

    def numbers(self, column: str, otherwise: str = NOT_A_NUMBER) -> Floats:
        return self._values(self[column], are_counts=False, otherwise=otherwise)

    def measurements(self, column: str, key: str) -> Floats:
        """Of a cell such as 5.1 (1.2) or 1.2 (0.9-1.5), this takes the figure that the config `key` names."""
        return self._values(self[column].measured(key), are_counts=False, otherwise="is not a number.")

    def counts(self, column: str, part: Part = "events") -> Floats:
        """Of a cell such as 12/150, this takes the number before the stroke or the one after."""
        if part == "total" and (has_total := self[column].has_total).any():
            self.complain(~has_total, column, "lacks its total. Other rows have one, as in 12/150.")
        values = self._values(self[column].counted(part), are_counts=True, otherwise="is not a count.")
        faults = {
            "is negative, so it is not a count.": values < 0,
            "is not a whole number, so it is not a count.": values % 1 > 0,
            f"is above the limit of {MAX_COUNT:.0e} for a count.": values > MAX_COUNT,
        }
        for message, mask in faults.items():
            self.complain(mask, column, message)
            values[mask] = np.nan
        return values + 0.0  # no negative zero

    def yes_no(self, column: str) -> Floats:
        """1 for yes, y, true and 1, and 0 for their opposites."""
        values = self[column].answers
        wrong = ~np.isin(values, (0, 1))
        self.complain(wrong, column, "is not 0 or 1, yes or no, or true or false.")
        return np.where(wrong, np.nan, values)

    def complain(self, mask: ArrayLike, column: str, message: str | Sequence[str]) -> None:
        """Record "FILE, row 3 (LABEL), column 'C': 'VALUE' MESSAGE" for the rows in `mask`, once a cell.

        There is one message, or one for each row of the table.
        """
        if not len(rows := np.flatnonzero(mask)):
            return
        earlier = self._faulty.get(fold(column), np.array([], dtype=int))
        rows = rows[~np.isin(self.row_numbers[rows], earlier)]
        if not len(rows) or not (found := self.find(column)):
            return
        self._faulty[fold(column)] = np.concatenate([earlier, self.row_numbers[rows]])
        listed = rows[:MOST_LISTED]
        for row, where, value in zip(listed, self.describe_rows(listed), found.text[listed], strict=True):
            shown = f"'{value}'" if value else "the value"
            said = message if isinstance(message, str) else message[int(row)]
            self.problems.append(BadCell(f"{self.place}, {where}, column '{found.name}': {shown} {said}"))
        if more := len(rows) - len(listed):
            self.problems.append(
                BadCell(f"{self.place}, column '{found.name}': likewise in {more:,} more rows.")
            )

    def describe_rows(self, positions: np.ndarray) -> list[str]:
        """Such as "row 3 (Oslo)"."""
        labels = self.text(self.label_column)[positions] if self.label_column else [""] * len(positions)
        pairs = zip(self.row_numbers[positions], labels, strict=True)
        return [f"row {number} ({label})" if label else f"row {number}" for number, label in pairs]

    def list_rows(self, mask: np.ndarray, most: int = MOST_LABELLED) -> str:
        if self.label_column and mask.sum() <= most:
            return ", ".join(self.describe_rows(np.flatnonzero(mask)))
        return rows_text(self.row_numbers[mask], most)

    def raise_problems(self) -> None:
        raise_if_any(self.problems)

    def leave_out(self, mask: np.ndarray, reason: str) -> None:
        """Remove rows, and tell the user why."""
        if mask.any():
            self.skipped.append(Skipped(self.row_numbers[mask], reason))
            self.notes.append(reason)
            self.set_aside(mask)

    def set_aside(self, mask: np.ndarray) -> None:
        """Remove rows that need no note: those read already, and those that are a problem."""
        self.row_numbers = self.row_numbers[~mask]
        self._columns = [column.take(~mask) for column in self._columns]

    def snapshot(self) -> Self:
        """The table as it is now. What reading it finds is not reported."""
        other = copy(self)
        other.problems, other.notes, other.skipped, other._faulty = [], [], [], {}
        return other

    def only(self, rows: np.ndarray) -> Self:
        """A copy with these rows, which is read in a time that does not depend on the others."""
        other = self.copy_for(self.source)
        other.row_numbers, other._columns = self.row_numbers[rows], [one.only(rows) for one in self._columns]
        return other

    def copy_for(self, source: Source) -> Self:
        """A table of the same file, with all that was found in it so far, to read under other settings."""
        other = self.snapshot()
        other.problems, other.notes, other.skipped = [*self.problems], [*self.notes], [*self.skipped]
        other.source, other.labels, other._columns = source, set(), [*self._columns]
        return other

    def add_column(self, name: str, texts: Sequence[str]) -> None:
        added = Column.of(name, *np.unique(np.array(texts, dtype=object), return_inverse=True))
        self._columns = [*self._columns, added]

    def matching(self, column: str, value: str, key: str) -> np.ndarray:
        """The rows that hold a value from the config's `key`: as typed or, failing that, in another case."""
        cells, folded = self[column], fold(value)
        rows = cells.where(lambda text: text in (value, f"{value}.0", f"{value},0"))
        if not rows.any():
            rows = cells.where(lambda text: fold(text) == folded)
        if not rows.any() and column in self:
            hint = suggestion(value, filter(None, dict.fromkeys(cells.text[:10_000])))
            kind = Mistake if key == "select" else str  # other keys look among the rows of one part
            self.problems.append(
                kind(f"{key}: no row of {self.place} has '{value}' in column '{column}'. {hint}")
            )
        return rows

    def select(self, selection: Mapping[str, Selection]) -> None:
        if selection:
            select_rows(self, selection)

    def _positions(self, name: str) -> list[int]:
        return _positions(tuple(column.name for column in self._columns), name)

    def _values(self, column: Column, are_counts: bool, otherwise: str) -> Floats:
        name, readings = column.name, column.readings()
        everything = (other.readings() for other in self._as_parsed if fold(other.name) not in self.labels)
        mark = self.source.decimal or decimal_mark(readings, are_counts, everything, self._comma_separated)
        values, ambiguous = readings.by_mark[mark or "."][column.codes], readings.ambiguous[column.codes]
        if mark is None:
            self.complain(ambiguous, name, AMBIGUOUS)
            values[ambiguous] = np.nan
        elif not self.source.decimal and np.any(ambiguous & (np.abs(values) >= 1000)):
            thousands = "1,234" if mark == "." else "1.234"
            if (note := f"In '{name}', a value such as {thousands} was read as 1234.") not in self.notes:
                self.notes.append(note)
        if column.note and column.note not in self.notes:
            self.notes.append(column.note)
        unread = np.isnan(values)
        whose = "the config gives" if self.source.decimal else "the other rows use"
        mismatch = f"is not a number under the decimal mark that {whose}, '{mark}'."
        self.complain(unread & ~np.isnan(column.rough_numbers), name, mismatch)
        self.complain(column.missing, name, "is missing.")
        self.complain(unread, name, otherwise)
        return values
