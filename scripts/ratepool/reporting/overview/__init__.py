"""The page that brings the parts of one entry together, and what a kind may add to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ratepool.parts import is_piece, spoken
from ratepool.reporting.report import Section
from ratepool.reporting.spreadsheet import without_guard
from ratepool.settings import Analysis

TEXT_COLUMNS = ("name", "label", "grouping", "unit", "study")
ESTIMATE = ["median", "lower", "upper"]


@dataclass(frozen=True)
class Named:
    name: str  # as in overview.csv: 1.2, or "1.2: low risk" for a variant
    title: str  # may be empty
    main: str  # the name of its main analysis
    variant: str  # empty for a main analysis
    values: dict[str, str]  # of the columns of `each`

    def contains(self, other: Named) -> bool:
        """As the outcome 7.1 does its subgroup 7.1.2."""
        return not self.values and not self.variant and is_piece(other.name, self.name)

    @property
    def heading(self) -> str:
        name = spoken(self.name, self.values)
        return f"{name} ({self.title})" if self.title else name


@dataclass(frozen=True)
class Unfinished(Named):
    """A part or variant with no report, and so no headline or tables."""

    reason: str  # why it cannot be analysed; empty if its job went wrong
    settings: Analysis | None = None  # unless they are themselves the trouble

    def table(self, name: str, text: Sequence[str] = TEXT_COLUMNS) -> None:
        return None

    @property
    def headline(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class Finished(Named):
    """A part or variant with a current report. After a failed verdict it has no headline or estimates."""

    settings: Analysis
    summary: dict[str, Any]  # its summary.json
    folder: Path
    tables: list[str]  # the names of those that its report wrote
    link: str  # to its report, from the overview

    @property
    def verdict(self) -> str:
        return self.summary["verdict"]["level"]

    def table(self, name: str, text: Sequence[str] = TEXT_COLUMNS) -> pd.DataFrame | None:
        """Its tables/NAME.csv, if it has one. The `text` columns stay as written, and blanks are NaN."""
        if name not in self.tables:
            return None
        path = self.folder / "tables" / f"{name}.csv"
        types = dict.fromkeys(text, str)
        table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
        for column in table.columns.intersection(list(text)):
            table[column] = table[column].map(without_guard, na_action="ignore")
        return table

    @cached_property
    def headline(self) -> dict[str, Any]:
        """Its first headline, with the median, lower and upper of that row in its tables. Empty if none."""
        if not self.summary["headlines"]:
            return {}
        first = self.summary["headlines"][0]
        for name in dict.fromkeys(["estimates", "parameters", *self.tables]):
            table = self.table(name)
            if table is not None and {"name", *ESTIMATE} <= set(table.columns):
                rows = table[table["name"] == first["name"]]
                if len(rows) > 1 and first["value"] is not None:  # as with several runs of the lesson
                    rows = rows[np.isclose(rows["median"], first["value"], rtol=1e-12, atol=0)]
                if len(rows):
                    return first | rows.iloc[0][ESTIMATE].to_dict()
        return first | {"median": first["value"]}


PartResult = Finished | Unfinished
Wording = Callable[[Sequence[PartResult]], pd.DataFrame]  # the columns that give these parts' results


def without_divided(parts: Sequence[PartResult]) -> list[PartResult]:
    """Less those that are analysed only in pieces, with which nothing is amiss."""
    return [
        it for it in parts if not (isinstance(it, Unfinished) and it.reason and any(map(it.contains, parts)))
    ]


@dataclass(frozen=True)
class Addition:
    """What a kind adds to the overview. It comes before the general answer and sections."""

    answer: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    lists_every_part: bool = False  # so that the general list would only repeat it
    wording: Wording | None = None  # in place of the headlines, in the table of variants
