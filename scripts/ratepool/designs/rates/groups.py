"""Which group each row is in, and a label for each row that outlasts edits to the file."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.formula.levels import note_doubtful_labels
from ratepool.formula.parse import Terms
from ratepool.limits import MAX_GROUPS
from ratepool.model.terms import Grouping
from ratepool.reading.table import Table

ROWS = "rows"


def group_labels(table: Table, columns: Sequence[str]) -> np.ndarray:
    """Each row's group. Several columns are joined by ":", with quotes where that would be ambiguous."""
    if len(columns) == 1:
        return table.names(columns[0])
    parts = []
    for column in columns:
        index, texts = pd.factorize(table.names(column))
        quoted = ['"' + t.replace('"', '""') + '"' if ":" in t or '"' in t else t for t in texts]
        parts.append(np.array(quoted, dtype=object)[index])
    return _joined(parts, ":")


def read_groupings(terms: Terms, table: Table, trials: Floats) -> list[Grouping]:
    groupings = []
    for columns in terms.groupings:
        index, levels = pd.factorize(group_labels(table, columns))
        grouping = Grouping(":".join(columns), levels.tolist(), index)
        groupings.append(grouping)
        if not all(column in table for column in columns):
            continue
        if len(columns) == 1:
            note_doubtful_labels(table, grouping.name, grouping.levels)
        sizes = np.bincount(index, np.nan_to_num(trials, nan=2))
        if np.count_nonzero(sizes) == 1:
            table.problems.append(
                f"{table.place}: '{grouping.name}' has only one group with data, '{levels[sizes.argmax()]}', "
                f"so it says nothing of how groups vary. Remove (1 | {grouping.name}) from the formula."
            )
        elif sizes.max() == 1:
            table.notes.append(f"Each '{grouping.name}' has one trial, so their SD rests on its prior.")
        table.notes += [
            f"'{other.name}' and '{grouping.name}' are the same groups, so only priors tell their SDs apart."
            for other in groupings[:-1]
            if np.array_equal(other.index, index)
        ]
    if (count := sum(len(grouping.levels) for grouping in groupings)) > MAX_GROUPS:
        table.problems.append(f"{table.place} has {count:,} groups, and the limit is {MAX_GROUPS:,}.")
    return groupings


def is_nested(inner: Integers, outer: Integers) -> bool:
    """Whether each group of one division of the rows lies within a single group of another."""
    owner = np.empty(inner.max() + 1, np.intp)
    owner[inner] = outer
    return np.array_equal(owner[inner], outer)


def read_units(name: str | None, table: Table, groupings: Sequence[Grouping]) -> Grouping | None:
    """What cross-validation leaves out in turn. None stands for the rows."""
    known = {each.name: Grouping(each.name, each.levels, each.index) for each in groupings}
    if name is None:
        return max(known.values(), key=lambda each: len(each.levels), default=None)
    if name in known or name == ROWS:
        return known.get(name)
    index, levels = pd.factorize(table.names(name))
    if len(levels) == 1 and name in table:
        table.problems.append(f"leave_out: '{name}' has only one value, so nothing would be left.")
    return Grouping(name, levels.tolist(), index)


def naming_column(table: Table, terms: Terms, row_label: str | None) -> str | None:
    """The column that names a row in messages: the config's, or else the finest grouping."""
    present = [column for column in ([row_label] if row_label else terms.grouping_columns) if column in table]
    return max(present, key=lambda column: len(pd.unique(table.text(column))), default=None)


def labelling_columns(table: Table, terms: Terms, row_label: str | None) -> list[str]:
    return [name for name in dict.fromkeys([row_label, *terms.grouping_columns]) if name and name in table]


def row_labels(
    table: Table, names: Sequence[str], predictors: pd.DataFrame, counts: list[Floats]
) -> pd.Index:
    """A unique label for each row that does not depend on its place in the file.

    A row goes by the columns in `names`. Rows that share those add their factors, then their numbers, and
    last a serial number in the order of their `counts`.
    """
    factors = [str(name) for name in predictors if predictors[name].dtype == "category" and name not in names]
    numbers = [str(name) for name in predictors if name not in (*names, *factors)]
    parts: list[np.ndarray] = []
    key = np.zeros(len(table), dtype=np.intp)  # equal for rows whose labels are so far alike
    for columns in filter(None, (names, factors, numbers)):
        is_shared = np.bincount(key)[key] > 1 if parts else np.True_
        for column in columns:
            index, values = pd.factorize(table.text(column) if column in names else predictors[column])
            lead = f"{', ' if parts else ''}{column} "
            words = [lead + (value if isinstance(value, str) else f"{value:.15g}") for value in values]
            parts.append(np.array([*words, ""], dtype=object)[np.where(is_shared, index, -1)])
            key = pd.factorize(key * len(values) + index)[0]
    order = np.lexsort([*reversed(counts), key])
    serial = np.empty_like(key)
    serial[order] = np.arange(len(key)) - np.searchsorted(key[order], key[order])
    suffixes = [f" #{number}" if parts else f"#{number}" for number in range(1, serial.max() + 2)]
    parts.append(np.array(["" if parts else suffixes[0], *suffixes[1:]], dtype=object)[serial])
    labels = pd.Index(_joined(parts, ""), dtype=object)
    # Only a cell that imitates another row's whole label can still clash.
    return labels if labels.is_unique else labels + [f" (row {number})" for number in table.row_numbers]


def _joined(parts: list[np.ndarray], separator: str) -> np.ndarray:
    return np.array(list(map(separator.join, zip(*parts, strict=True))), dtype=object)
