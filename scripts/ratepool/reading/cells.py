"""A file's cells as text, and the check of its size."""

from dataclasses import dataclass, field

from ratepool.limits import MAX_COLUMNS, MAX_ROWS
from ratepool.problems import InputError
from ratepool.reading.header import Header
from ratepool.reading.spelling import Row

SMALL_AREA = 1_000_000  # cells; a larger grid must have a share of them filled
SPARSEST = 20


@dataclass(frozen=True)
class Cells:
    """Every row of a file or sheet, blank ones too, so that a row's place gives its number."""

    place: str  # the file, as messages name it
    rows: list[Row]
    header: Header
    separator: str | None = None  # None for a workbook
    sheet: str | None = None
    stored_numbers: frozenset[str] = frozenset()  # the cells that a workbook holds as numbers
    notes: list[str] = field(default_factory=list)


def check_size(place: str, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS + 1:
        raise InputError(f"{place} has more than {MAX_ROWS:,} rows, which is the limit. Sum like rows first.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{place} has more than {MAX_COLUMNS:,} columns, which is the limit.")


def is_too_sparse(rows: int, columns: int, cells: int) -> bool:
    """Whether a grid would take memory out of all proportion to the cells in it."""
    return rows * columns > max(SMALL_AREA, SPARSEST * cells)
