"""A data file to its cells, whether it is text or a workbook."""

from collections.abc import Sequence

from ratepool.limits import MAX_MEGABYTES
from ratepool.problems import InputError, Mistake, suggestion
from ratepool.reading.cells import Cells
from ratepool.reading.delimited import read_text
from ratepool.reading.package import unpacked
from ratepool.reading.workbook import SIGNATURES, read_sheets
from ratepool.settings import Source


def read_all(source: Source, wanted: Sequence[str]) -> list[Cells]:
    """A text file's one table, or the sheets that the source leaves open."""
    content = unpacked(_content(source), source)
    if content.startswith(SIGNATURES):
        return read_sheets(content, source, wanted)
    return [read_text(content, source, wanted)]


def read_cells(source: Source, wanted: Sequence[str]) -> Cells:
    """Of several sheets, the one with most of the `wanted` column names."""
    sheets = read_all(source, wanted)
    most = max(sheet.header.matches for sheet in sheets)
    best = [sheet for sheet in sheets if sheet.header.matches == most]
    if len(best) > 1:
        names = ", ".join(f"'{sheet.sheet}'" for sheet in best)
        raise InputError(f"{source.data} has the sheets {names}. Choose one, as in sheet: {best[0].sheet}")
    return best[0]


def _content(source: Source) -> bytes:
    path = source.data
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise InputError(f"{path} is above the limit of {MAX_MEGABYTES} MB. Remove unused columns.")
        return path.read_bytes()
    except FileNotFoundError:
        beside = sorted(other.name for other in path.parent.glob("[!.]*.*"))
        hint = suggestion(path.name, beside) if beside else ""
        raise InputError(Mistake(f"{path} does not exist. {hint}")) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
