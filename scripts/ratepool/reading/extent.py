"""How far a sheet's cells reach, found before Calamine takes memory for every place up to the last."""

import io
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

from ratepool.limits import MAX_UNPACKED_MEGABYTES
from ratepool.problems import InputError
from ratepool.reading.cells import check_size, is_too_sparse
from ratepool.reading.spelling import fold
from ratepool.settings import Source

# A cell with a format and nothing in it is <c r="A1" s="1"/>.
FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>(?!</)')
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Extent(NamedTuple):
    rows: int
    columns: int
    cells: int  # that hold something

    def check(self, place: str) -> None:
        if is_too_sparse(*self):
            raise InputError(
                f"{place} reaches row {self.rows:,} and column {_letters(self.columns)}, with only "
                f"{self.cells:,} cells filled. Delete the stray cells: Ctrl+End goes to the last."
            )
        check_size(place, self.rows, self.columns)


def stated_extents(content: bytes, source: Source) -> Iterator[tuple[str, Extent]]:
    """The name and extent of each sheet that opening an .xlsx or .ods file would load."""
    if not content.startswith(b"PK"):
        return
    archive = ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 1e6:
        raise InputError(
            f"{source.data} unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES:,} MB. Save it as CSV."
        )
    if "content.xml" in archive.namelist():
        yield from _ods_extents(archive)
    for name, member in _xlsx_sheets(archive):
        if source.sheet is None or fold(name) == fold(source.sheet):
            yield name, _xlsx_extent(archive.read(member))


def _xlsx_sheets(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """Each sheet's name, and the member of the archive that holds it."""
    members = {PurePosixPath(name).parts[-2:]: name for name in archive.namelist()}
    book, links = members.get(("xl", "workbook.xml")), members.get(("_rels", "workbook.xml.rels"))
    if not (book and links):
        return
    targets = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(archive.read(links))}
    for sheet in ElementTree.fromstring(archive.read(book)).iterfind(".//{*}sheet"):
        target = next((targets.get(value, "") for key, value in sheet.items() if key.endswith("}id")), "")
        if member := members.get(PurePosixPath(target).parts[-2:]):
            yield sheet.get("name", ""), member


def _xlsx_extent(xml: bytes) -> Extent:
    last_row, letters, cells = b"0", set(), 0
    for cell in FILLED_CELL.finditer(xml):  # rows are in order
        letters.add(cell[1])
        last_row = cell[2]
        cells += 1
    return Extent(int(last_row), max(map(_column_number, letters), default=0), cells)


def _ods_extents(archive: ZipFile) -> Iterator[tuple[str, Extent]]:
    row, extent = 0, Extent(0, 0, 0)
    for _, element in ElementTree.iterparse(archive.open("content.xml")):
        if element.tag == f"{ODS}table-row":
            row += int(element.get(f"{ODS}number-rows-repeated", 1))
            column = 0
            for cell in element:
                column += int(cell.get(f"{ODS}number-columns-repeated", 1))
                if any(key.endswith("}value-type") for key in cell.attrib):
                    extent = Extent(row, max(extent.columns, column), extent.cells + 1)
            element.clear()
        elif element.tag == f"{ODS}table":
            yield element.get(f"{ODS}name", ""), extent
            row, extent = 0, Extent(0, 0, 0)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _letters(column: int) -> str:
    rest, last = divmod(column - 1, 26)
    return (_letters(rest) if rest else "") + chr(65 + last)
