"""Naming, checking and leaving out a file's rows, as every design with studies does."""

import re
from collections.abc import Mapping, Sequence
from copy import copy

import pandas as pd

from ratepool.arrays import Mask
from ratepool.formula.design import Factors, with_level_na, worded_factors
from ratepool.problems import Caution, InputError
from ratepool.reading.screening import screen
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table

SPACING = re.compile(r"[\s_]+|(?<=[^\W\d])[-–](?=[^\W\d])|\.$")


def name_rows(table: Table, columns: list[str]) -> str:
    """The column of the studies' names. Several, such as author and year, are joined into a new one."""
    study = " + ".join(columns)
    parts = [table.names(column) for column in columns]
    if len(columns) > 1 and study not in table:
        table.add_column(study, [" ".join(filter(None, words)) for words in zip(*parts, strict=True)])
    table.label_column = study if study in table else None
    return study


def screen_columns(
    table: Table,
    factors: Factors,
    labels: Sequence[str],
    results: Sequence[str],
    counted: Sequence[str],
    moderators: Sequence[str],
    unused: Mapping[str, Mask],
    may_have_totals: bool = True,
) -> None:
    """The `counted` are the `results` that hold counts. `unused` has the rows that may leave one blank."""
    screen(
        table,
        [*labels, *results, *moderators],
        counts=counted,
        may_have_totals=may_have_totals,
        labels=[*labels, *worded_factors(factors, moderators)],
        named_na=[*labels, *with_level_na(factors, moderators)],
        unused=unused,
    )


def refuse_repeats(table: Table, study: str, others: Sequence[str], what: str, advice: str) -> None:
    """Rows that are alike in the column `study` and in the `others`."""
    keys = [table.text(column) for column in (study, *others)]
    first = pd.Series(table.row_numbers).groupby(keys).transform("first").to_numpy()
    messages = [f"repeats {what} in row {number}. {advice}" for number in first]
    table.complain((first != table.row_numbers) & (keys[0] != ""), study, messages)


def refuse_other_spellings(table: Table, column: str) -> None:
    """The commonest spelling is taken for the right one."""
    texts, usual = table.text(column), dict[str, str]()
    meant = {
        name: usual.setdefault(SPACING.sub("", fold(name)), name)
        for name in pd.Series(texts).value_counts().index
    }
    advice = "only in case, spacing or punctuation. Use one spelling or, if they do differ, clearer names."
    messages = [f"differs from '{meant[text]}' {advice}" for text in texts]
    table.complain([text != "" and meant[text] != text for text in texts], column, messages)


def leave_out(table: Table, rows: Mask, reason: str) -> None:
    """Studies that have no result. `reason` follows the word "for"."""
    if rows.all():
        raise InputError(*table.problems, f"{table.place}: no study has a result. Each has {reason}.")
    if rows.any():
        table.leave_out(rows, f"Left out for {reason}: {table.list_rows(rows)}.")
        counted = f"{rows.sum():,} studies were" if rows.sum() > 1 else "1 study was"
        table.notes.append(Caution(f"{counted} left out for {reason}."))


def part_of(table: Table, rows: Mask) -> Table:
    """Some rows of a table, whose problems and notes are still the table's."""
    part = copy(table)
    part.set_aside(~rows)
    return part
