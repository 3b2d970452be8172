"""Tables as CSV that a spreadsheet opens safely."""

import re

import pandas as pd

# Text that a spreadsheet would run as a formula. A plain negative number is none.
FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def csv_text(table: pd.DataFrame) -> str:
    """The table at full precision, without its index. An apostrophe goes before text like "=1+1"."""
    safe = table.rename(columns=_as_text)
    for position, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            cells = [_as_text(cell) for cell in safe.iloc[:, position]]
            safe.isetitem(position, pd.Series(cells, safe.index, dtype=object))
    return safe.to_csv(index=False, lineterminator="\n")


def without_guard(text: str) -> str:
    """Less the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if text.startswith("'") and FORMULA.match(text[1:]) else text


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # The csv module leaves a lone carriage return unquoted, where it would start a row.
    return (f"'{cell}" if FORMULA.match(cell) else cell).replace("\r\n", "\n").replace("\r", "\n")
