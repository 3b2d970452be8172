"""A workbook's sheets to cells."""

import io
from collections.abc import Sequence
from datetime import datetime
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from ratepool.problems import InputError, suggestion
from ratepool.reading.cells import FileCells, check_size
from ratepool.reading.extent import Extent, stated_extents
from ratepool.reading.header import find_header
from ratepool.reading.spelling import fold
from ratepool.settings import Source

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
LARGEST_EXACT = 2**53
ERROR = "#N/A"  # stands for every error in a formula


def read_sheets(content: bytes, source: Source, wanted: Sequence[str]) -> list[FileCells]:
    """The sheet that the source names or, if it names none, every visible sheet that is not empty."""
    try:
        for name, extent in stated_extents(content, source):
            extent.check(_place(source, name))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [
            sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
        ]
        if source.sheet is not None:
            names = [name for name in workbook.sheet_names if fold(name) == fold(source.sheet)]
        if not names:
            hint = suggestion(source.sheet or "", workbook.sheet_names)
            raise InputError(f"{source.data} has no sheet '{source.sheet}'. {hint}")
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=_has_merges(source)) for name in names)
        found = [_sheet_cells(sheet, source, wanted) for sheet in sheets if sheet.height]
    except (CalamineError, BadZipFile, ParseError) as error:
        raise InputError(f"{source.data} cannot be opened as a workbook: {error}.") from None
    if not found:
        raise InputError(f"{source.data}{f', sheet {source.sheet!r},' if source.sheet else ''} is empty.")
    others = len(workbook.sheet_names) - len(names) + len(found) - 1
    if others and source.sheet is None:
        for cells in found:
            cells.notes.append(
                f"Read the sheet '{cells.sheet}' alone, since it has the columns in the config. "
                f"The workbook has {others} more, hidden ones included."
            )
    return found


def _place(source: Source, sheet: str) -> str:
    return f"{source.data}, sheet '{sheet}'"


def _has_merges(source: Source) -> bool:
    """Calamine reports merged cells for Excel's formats alone."""
    return source.data.suffix.lower() != ".ods"


def _sheet_cells(sheet: CalamineSheet, source: Source, wanted: Sequence[str]) -> FileCells:
    place = _place(source, sheet.name)
    bottom, right = sheet.end or (0, 0)
    if source.data.suffix.lower() == ".xls":  # which states no extent, but has a small grid
        cells = sum(len(row) - row.count("") for row in sheet.iter_rows())
        Extent(bottom + 1, right + 1, cells).check(place)
    check_size(place, bottom + 1, right + 1)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if _has_merges(source) else []:
        for row in values[top + 1 : bottom + 1]:  # a label merged over several rows
            if left < len(row) and isinstance(label := values[top][left], str):
                row[left] = label
    rows = [tuple(map(_as_text, row)) for row in values]
    stored = {_as_text(value) for row in values for value in row if isinstance(value, float) and value % 1}
    return FileCells(
        place, rows, find_header(rows, wanted, source.header_row), None, sheet.name, frozenset(stored)
    )


def _as_text(value: object) -> str:
    if isinstance(value, float):
        # A spreadsheet keeps 15 digits, but a program may have stored a longer identifier exactly.
        return f"{value:.0f}" if 1e15 <= value < LARGEST_EXACT else f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, CellError):
        return ERROR
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)
