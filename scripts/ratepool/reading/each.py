"""The values of the columns that `each` names."""

import numpy as np

from ratepool.limits import MAX_ANALYSES
from ratepool.problems import InputError
from ratepool.reading.screening import MISSING
from ratepool.reading.spelling import fold
from ratepool.reading.table import read_table
from ratepool.settings import Source

Values = tuple[str, ...]  # one for each column


def read_values(source: Source, columns: list[str]) -> tuple[dict[Values, int], list[str]]:
    """The number of selected rows with each combination of values, in order, and notes on the rest."""
    table = read_table(source, columns)
    blank, notes = np.zeros(len(table), dtype=bool), []
    nothing = {"", "#N/A", "NA"} if source.missing == "drop" else {"", "#N/A"}  # as for any label
    for name in columns:
        table.names(name)
        lacking = table[name].where(nothing.__contains__)
        if source.missing == "refuse":
            table.complain(lacking, name, MISSING)
        elif lacking.any():
            notes.append(f"In no part, for a missing value in '{name}': {table.list_rows(lacking)}.")
        blank |= lacking
    table.raise_problems()
    table.set_aside(blank)
    if not len(table):
        raise InputError(f"each: no row of {table.place} has a value in {' and '.join(columns)}.")

    ordered, ranks = zip(*(_ranked(table[name].distinct, table[name].codes) for name in columns), strict=True)
    combinations, sizes = np.unique(np.column_stack(ranks), axis=0, return_counts=True)
    if len(sizes) > MAX_ANALYSES:
        raise InputError(
            f"each: {table.place} has {len(sizes):,} different values of {' and '.join(columns)}, and the "
            f"limit is {MAX_ANALYSES:,} parts. Name a column with fewer, or keep some with select."
        )
    for name, values in zip(columns, ordered, strict=True):
        if len(set(map(fold, values))) < len(values):
            notes.append(
                f"Some values of '{name}' differ only in case or spacing. Each is a part of its own."
            )
    found = [tuple(values[at] for values, at in zip(ordered, row, strict=True)) for row in combinations]
    return dict(zip(found, sizes.tolist(), strict=True)), notes


def _ranked(distinct: np.ndarray, codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The values in the file's order, or whole numbers by size, and each row's place among them."""
    used, first_rows = np.unique(codes, return_index=True)
    order = used[np.argsort(first_rows)].tolist()
    if all(text.isdecimal() for text in distinct[order]):
        order.sort(key=lambda code: float(distinct[code]))
    rank = np.zeros(len(distinct), dtype=int)
    rank[order] = np.arange(len(order))
    return distinct[order].tolist(), rank[codes]
