"""A Cochrane review's data package, which is a zip file of tables."""

import io
from zipfile import BadZipFile, ZipFile, is_zipfile

import pandas as pd

from ratepool.limits import MAX_MEGABYTES
from ratepool.problems import InputError, Mistake
from ratepool.settings import Frame, Source

DATA_ROWS = "data-rows.csv"
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "content.xml"}
WHAT_TO_GIVE = (
    f"Give the review's whole data package (.zip), or the file in it whose name ends in {DATA_ROWS}"
)


def unpacked(content: bytes, source: Source) -> bytes:
    """A package's data rows. Text and workbooks are left as they are."""
    if b"<COCHRANE_REVIEW" in content[:1000]:
        raise InputError(
            Mistake(
                f"{source.data} is a RevMan 5 review, not a table. In RevMan 5, choose File > Export > Data "
                "and analyses, tick every field but the risk of bias tables, and give the CSV file. Or "
                "download the review's data package (.zip) from the Cochrane Library."
            )
        )
    if not content.startswith(b"PK") or not is_zipfile(io.BytesIO(content)):
        return content
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            if any(name in WORKBOOK_PARTS or name.startswith("xl/") for name in archive.namelist()):
                return content
            rows = _member(archive, DATA_ROWS)
    except (BadZipFile, RuntimeError) as error:  # the latter if it has a password
        raise InputError(f"{source.data} cannot be unzipped: {error}.") from None
    if rows is None:
        raise InputError(
            f"{source.data} is neither a workbook nor the data package of one Cochrane review, which has one "
            f"file whose name ends in {DATA_ROWS}. Unzip it, and give the table or the package inside."
        )
    return rows


def read_member(source: Source, ending: str) -> pd.DataFrame:
    """Another of the package's tables, as text. It is empty if there is none, or the file is no package."""
    if isinstance(source.data, Frame) or not is_zipfile(source.data):
        return pd.DataFrame()
    try:
        with ZipFile(source.data) as archive:
            content = _member(archive, ending)
        return pd.read_csv(io.BytesIO(content), dtype=str, na_filter=False) if content else pd.DataFrame()
    except (BadZipFile, ValueError) as error:
        raise InputError(
            f"{source.data}: its {ending} cannot be read ({error}). Download the package again."
        ) from None


def _member(archive: ZipFile, ending: str) -> bytes | None:
    found = [one for one in archive.infolist() if one.filename.endswith(ending)]
    found = [one for one in found if not one.filename.startswith("__MACOSX")]
    if any(one.file_size > MAX_MEGABYTES * 1e6 for one in found):
        raise InputError(f"The package's {ending} is above the limit of {MAX_MEGABYTES} MB.")
    return archive.read(found[0]) if len(found) == 1 else None
