import openpyxl
import pytest

from ratepool.reading.table import read_table
from ratepool.settings import Source


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=("site", "cases", "size"), **keys):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(Source(data=path, **keys), wanted)

    return read


@pytest.fixture
def workbook(tmp_path):
    def workbook(merge="", cells=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            for area in merge.split():
                sheet.merge_cells(area)
        for place, value in (cells or {}).items():  # on the last sheet
            sheet[place] = value
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook
