"""Delimited text to cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ratepool.problems import InputError
from ratepool.reading.cells import FileCells, check_size
from ratepool.reading.header import SAMPLE_ROWS, Header, find_header
from ratepool.reading.spelling import Row
from ratepool.settings import Source

SPACE, GAP = " ", "  "  # columns padded with spaces; a gap lets labels hold single spaces
SEPARATORS = (",", ";", "\t", "|", SPACE, GAP)

ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "iso8859-2", "cp1251", "koi8-r", "cp866", "cp1253"),
    *("cp932", "euc-jp", "gb18030", "cp949"),
]
FOREIGN_CELL = re.compile(rb"(?<![^\n\r,;\t])[ -+\--:<-~]*+[\x80-\xff][^\n\r,;\t]*")
# From a few labels alone, chardet misreads one Western file in five. Western words before them act as a
# prior. More of them would outweigh a few labels in Cyrillic or Japanese.
WESTERN_PRIOR = b"the of and de la les des en el "


def read_text(content: bytes, source: Source, wanted: Sequence[str]) -> FileCells:
    place = str(source.data)
    check_size(place, rows=max(content.count(b"\n"), content.count(b"\r")))
    text, notes = _decode(content, source)
    if not text.strip(" \t\r\n,;"):
        raise InputError(f"{place} is empty.")
    start, sample = text[: csv.field_size_limit()], SAMPLE_ROWS + (source.header_row or 0)
    headers = {
        mark: find_header(list(islice(_split(start, mark), sample)), wanted, source.header_row)
        for mark in SEPARATORS
    }
    separator = max(headers, key=lambda mark: headers[mark].plausibility)
    rows: list[Row] = []
    try:
        rows.extend(_split(text, separator))
    except csv.Error:
        raise InputError(
            f"{place}, row {len(rows) + 1}: a cell does not end. Look for an unclosed quotation mark."
        ) from None
    check_size(place, columns=max(map(len, rows)))
    if '"' in text:
        _check_quotes(rows, separator, headers[separator], place)
    return FileCells(place, rows, headers[separator], separator, notes=notes)


def _decode(content: bytes, source: Source) -> tuple[str, list[str]]:
    """The text, and a note where its encoding is an assumption."""
    encoding = source.encoding or _likeliest_encoding(content)
    try:
        # Files that were joined have several byte-order marks.
        text = content.decode(encoding).replace("\ufeff", "").rstrip("\x1a")
    except UnicodeError, LookupError:
        raise InputError(
            f"{source.data} is not a workbook, nor text in {source.encoding or 'one known encoding'}. "
            "Save it as .xlsx or 'CSV UTF-8', or name its encoding, as in encoding: cp1250"
        ) from None
    if source.encoding or encoding.lower().startswith("utf") or text.isascii():
        return text, []
    return text, [f"{source.data.name} was read as {encoding} text. If labels look wrong, set 'encoding'."]


def _likeliest_encoding(content: bytes) -> str:
    is_wide = b"\0" in content  # as UTF-16 is, whose cells cannot be picked out as bytes
    if content.isascii() and not is_wide:
        return "ascii"
    import chardet  # slow to start

    sample = content if is_wide else WESTERN_PRIOR + b"\n".join(dict.fromkeys(FOREIGN_CELL.findall(content)))
    return chardet.detect(sample, include_encodings=ENCODINGS)["encoding"] or "binary"


def _split(text: str, separator: str) -> Iterator[Row]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator == SPACE:
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    elif separator == GAP:
        lines, separator = (re.sub(r"[ \t]{2,}|\t", "\t", line.strip()) + "\n" for line in lines), "\t"
    return map(tuple, csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _check_quotes(rows: list[Row], separator: str, header: Header, place: str) -> None:
    """A stray quotation mark turns the rows below it into one cell."""
    separator = "\t" if separator == GAP else separator
    holds_numbers = re.compile(rf"{re.escape(separator)} ?\d")

    def holds_rows(cell: str) -> bool:
        lines = (tuple(line.split(separator)) for line in cell.split("\n"))
        return cell.count(separator) >= len(header.names) - 1 and bool(
            holds_numbers.search(cell) or any(map(header.fits, lines))
        )

    for number, row in enumerate(rows, 1):
        if "\n" in "".join(row) and any(holds_rows(cell) for cell in row if "\n" in cell):
            raise InputError(f"{place}, row {number}: a quotation mark is not closed on this row. Remove it.")
