"""The rows that a run read, kept to compare with. Those of individuals are kept outside results/."""

import csv
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ratepool.workflow.files import RESULTS, atomically
from ratepool.workflow.history import Summary

if TYPE_CHECKING:
    import pandas as pd

PUBLIC, PRIVATE = RESULTS / "history", Path(".snakemake/ratepool-rows")
ROWS_FILE = re.compile(r"[0-9a-f]{64}\.rows\.gz")


@dataclass(frozen=True)
class KeptRows:
    columns: list[str]
    labels: list[str]  # if private, the rows' numbers in their file, or empty text
    cells: list[tuple[str, ...]]
    is_private: bool


def save_rows(rows: pd.DataFrame, analysis: str) -> str:
    """Keep the rows under a name made from their content, and return it."""
    text = rows.to_csv(float_format="%.15g", lineterminator="\r\n", index_label="").encode()
    # With the analysis in the name, two jobs never write one file.
    name = f"{hashlib.sha256(analysis.encode() + text).hexdigest()}.rows.gz"
    _write((PRIVATE if rows.attrs.get("private") else PUBLIC) / name, text)
    return name


def read_rows(results: Path, summary: Summary) -> KeptRows | None:
    """None if they were not kept, or are damaged."""
    name = summary["rows_file"]
    public = results / PUBLIC.name / name
    try:
        with gzip.open(
            public if public.exists() else PRIVATE / name, "rt", encoding="utf-8", newline=""
        ) as file:
            (_, *columns), *lines = csv.reader(file)
    except OSError, EOFError, ValueError, zlib.error, csv.Error:
        return None
    if any(len(line) != len(columns) + 1 for line in lines):
        return None
    labels, cells = [line[0] for line in lines], [tuple(line[1:]) for line in lines]
    if _is_of_first_release(summary) and _may_show_people(summary["settings"]["formula"], cells):
        return KeptRows(columns, [""] * len(cells), cells, is_private=True)
    return KeptRows(columns, labels, cells, is_private=not public.exists())


def move_private_rows(summaries: Iterable[Summary]) -> None:
    """The first release kept all rows in results/, labelled by a column that the config need not name."""
    for summary in filter(_is_of_first_release, summaries):
        path = PUBLIC / summary["rows_file"]
        if ROWS_FILE.fullmatch(summary["rows_file"]) and path.exists():
            rows = read_rows(RESULTS, summary)
            if rows and rows.is_private:
                text = io.StringIO()
                csv.writer(text).writerows(["", *line] for line in [rows.columns, *rows.cells])
                _write(PRIVATE / path.name, text.getvalue().encode())
            if rows is None or rows.is_private:
                path.unlink()


def kept_files() -> list[Path]:
    return [
        path for folder in (PUBLIC, PRIVATE) for path in folder.glob("*") if ROWS_FILE.fullmatch(path.name)
    ]


def keep_only(summaries: Iterable[Summary]) -> None:
    used = {summary["rows_file"] for summary in summaries}
    for path in kept_files():
        if path.name not in used:
            path.unlink()


def _is_of_first_release(summary: Summary) -> bool:
    return "formula" in summary["settings"] and "individuals" not in summary["settings"]


def _may_show_people(formula: str, cells: list[tuple[str, ...]]) -> bool:
    """Whether each row is one trial, or has no grouping to take its label from. Trials came last."""
    response, _, terms = formula.partition("~")
    return "|" not in response or "|" not in terms or all(line[-1] in ("0", "1") for line in cells)


def _write(path: Path, text: bytes) -> None:
    with atomically(path) as partial:
        partial.write_bytes(gzip.compress(text, compresslevel=1, mtime=0))
