"""A table's CSV text to a DataFrame, so that a new fit's tables and a stored one's are the same."""

import io
import re
from collections.abc import Collection

import pandas as pd

from ratepool.reporting.spreadsheet import without_guard

NAMES = ("name", "label", "title", "part", "main", "variant")  # text, though it be 1.2
# As a number is written, and so not 007 or 1.10.
NUMBER = re.compile(r"-?(?:(?:0|[1-9]\d{0,17})(?:\.(?:0|\d*[1-9]))?(?:e[-+]\d+)?|inf)")


def read_csv(text: str, worded: Collection[str] = NAMES) -> pd.DataFrame:
    """Blanks are NaN, and no other cell is: a unit may be called NA."""
    table = pd.read_csv(
        io.StringIO(text), dtype=str, keep_default_na=False, na_values=[""], skip_blank_lines=False
    )
    columns = {without_guard(str(name)): _typed(cells, name in worded) for name, cells in table.items()}
    return pd.DataFrame(columns)


def _typed(cells: pd.Series, is_text: bool) -> pd.Series:
    present = cells.dropna().unique().tolist()
    if not is_text and all(map(NUMBER.fullmatch, present)):
        are_whole = cells.notna().all() and all(cell.removeprefix("-").isdecimal() for cell in present)
        return cells.astype(object).astype("int64" if are_whole else float)
    if not is_text and set(present) <= {"True", "False"}:
        return cells.map({"True": True, "False": False})
    return cells.map(without_guard, na_action="ignore")
