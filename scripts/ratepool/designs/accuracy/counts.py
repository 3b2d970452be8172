"""A file's rows as checked two-by-two tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Mask
from ratepool.designs.accuracy.settings import Settings
from ratepool.designs.meta.rows import (
    leave_out,
    name_rows,
    part_of,
    refuse_other_spellings,
    refuse_repeats,
    screen_columns,
)
from ratepool.designs.meta.values import columns_in
from ratepool.formula.counts import perhaps_columns, read_count, resolve_column
from ratepool.limits import MAX_STUDIES
from ratepool.problems import Caution, InputError
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table, read_table

CELLS = ["tp", "fp", "fn", "tn"]
SIDES = {"with": ("tp", "fn"), "without": ("tn", "fp")}  # the condition: the right results, then the wrong
UNLIKELY_TWIN = 50  # smaller studies have the same four counts by chance


def read_counts(settings: Settings, moderators: Sequence[str]) -> tuple[Table, pd.DataFrame]:
    """The rows in use, and their `study`, `label` and four cells. A bad cell is NaN, and a problem."""
    cells, labels = settings.cells.model_dump(), [*settings.study_columns, *settings.dividers]
    named = [column for text in cells.values() for column in perhaps_columns(text)]
    table = read_table(settings, [*named, *labels, *moderators])
    if len(table) > MAX_STUDIES:
        raise InputError(f"{table.place} has {len(table):,} rows, and the limit is {MAX_STUDIES:,}.")
    _refuse_shared_columns(table, cells)
    study, counted = name_rows(table, settings.study_columns), columns_in(table, [cells])
    lacking = _lacking(table, cells)
    unused = {column: lacking[side] for side in SIDES for column in _own_columns(table, cells, side)}
    screen_columns(table, settings.factors, labels, counted, counted, moderators, unused)
    if not all(column in table for column in [*labels, *counted]):
        table.raise_problems()
    for column in [*([study] if settings.dividers else []), *settings.dividers]:
        refuse_other_spellings(table, column)
    _refuse_repeats(table, study, settings)

    counts = pd.DataFrame({"study": table.text(study), **_values(table, cells)})
    counts = _without(table, counts, (counts[CELLS] == 0).all(axis=1).to_numpy(), "no participants")
    if settings.direct_only:
        tests = pd.Series(table.text(str(settings.test)), counts.index).groupby(counts["study"])
        counts = _without(table, counts, (tests.transform("nunique") == 1).to_numpy(), "one test alone")
    counts["label"] = _labels(table, counts["study"], settings.dividers)
    _note_twins(table, counts)
    for side, keys in SIDES.items():
        if (is_empty := (counts[list(keys)] == 0).all(axis=1).to_numpy()).any():
            informed = "specificity" if side == "with" else "sensitivity"
            table.notes.append(
                f"These have no counts for people {side} the condition, so they inform the {informed} "
                f"alone: {table.list_rows(is_empty)}."
            )
    return table, counts


def _own_columns(table: Table, cells: dict[str, str], side: str) -> list[str]:
    """Those that only this side's two cells use."""
    others = columns_in(table, [cells], [key for key in CELLS if key not in SIDES[side]])
    return [name for name in columns_in(table, [cells], SIDES[side]) if name in table and name not in others]


def _lacking(table: Table, cells: dict[str, str]) -> dict[str, Mask]:
    """The rows that leave one side blank and not the other, as a study of cases alone does."""
    blank = {}
    for side in SIDES:
        missing = [table[name].missing for name in _own_columns(table, cells, side)]
        blank[side] = np.all(missing, axis=0) if missing[1:] else np.zeros(len(table), bool)
    return {side: rows & ~(blank["with"] & blank["without"]) for side, rows in blank.items()}


def _values(table: Table, cells: dict[str, str]) -> dict[str, Floats]:
    values = {key: np.zeros(len(table)) for key in CELLS}
    for side, lacks in _lacking(table, cells).items():
        if lacks.all():
            continue
        given = part_of(table, ~lacks)
        for key in SIDES[side]:
            values[key][~lacks] = read_count(resolve_column(cells[key], table), given)
    return values


def _without(table: Table, counts: pd.DataFrame, rows: Mask, reason: str) -> pd.DataFrame:
    leave_out(table, rows, reason)
    return counts[~rows].reset_index(drop=True)


def _labels(table: Table, studies: pd.Series, dividers: list[str]) -> pd.Series:
    """A study's name and, if it has several rows, what tells them apart."""
    if not dividers:
        return studies
    parts = pd.Series(map(", ".join, zip(*map(table.text, dividers), strict=True)))
    return studies.mask(studies.duplicated(keep=False), studies + " (" + parts + ")")


def _refuse_shared_columns(table: Table, cells: dict[str, str]) -> None:
    first: dict[str, str] = {}
    for key, text in cells.items():
        if (other := first.setdefault(fold(text), key)) != key:
            table.problems.append(f"cells: '{other}' and '{key}' are both taken from '{text}'.")


def _refuse_repeats(table: Table, study: str, settings: Settings) -> None:
    what = "the study and its test" if settings.test else "the study"
    tests = "one threshold or reader of each test" if settings.test else "one test or threshold"
    compare = "" if settings.test else ", or compare them by naming their column as 'test'"
    advice = (
        f"If the rows count the same people, choose {tests} with 'select' or 'each'{compare}. "
        "If they are different studies, name each by two columns, as in study: [author, year]."
    )
    refuse_repeats(table, study, settings.dividers, what, advice)


def _note_twins(table: Table, counts: pd.DataFrame) -> None:
    studies = counts.groupby(CELLS)["study"].transform("nunique")
    twins = ((studies > 1) & (counts[CELLS].sum(axis=1) >= UNLIKELY_TWIN)).to_numpy()
    if twins.any() and not table.source.distinct_rows:
        table.notes.append(
            Caution(
                f"Some studies have the same four counts: {table.list_rows(twins, most=10)}. If they report "
                "the same people, keep one. If not, set distinct_rows: true"
            )
        )
