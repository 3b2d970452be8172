"""The rows in use, as `changes.md` compares them from run to run, and whether any is there twice."""

import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.groups import labelling_columns, row_labels
from ratepool.designs.rates.settings import Settings
from ratepool.formula.parse import Terms
from ratepool.model.terms import Grouping
from ratepool.problems import Caution, InputError
from ratepool.reading.body import MOST_LISTED
from ratepool.reading.table import Table


def rows_in_use(
    settings: Settings,
    terms: Terms,
    table: Table,
    predictors: pd.DataFrame,
    counts: dict[str, Floats],
    individuals: bool,
) -> pd.DataFrame:
    """Private rows go by their numbers in the file, and the others by their labels."""
    if individuals or settings.suppress_below:
        rows = predictors.set_axis(table.row_numbers.astype(str))
        rows.attrs["private"] = True
    else:
        names = labelling_columns(table, terms, settings.row_label)
        rows = predictors.set_axis(row_labels(table, names, predictors, list(counts.values())))
    for name in [*terms.grouping_columns, settings.time]:
        if name and name not in rows:
            rows[name] = table.text(name)
    for name, values in counts.items():
        rows[name] = values
    return rows


def check_copies(rows: pd.DataFrame, groupings: list[Grouping], table: Table) -> None:
    """Exact copies, in a file that otherwise has one row per group, or per group and predictor value."""
    copies = rows.duplicated().to_numpy()
    alike = rows.iloc[:, :-2].duplicated().to_numpy() if groupings else ~copies  # but for their counts
    if table.source.distinct_rows or not copies.any() or (alike != copies).any():
        return
    found = table.list_rows(copies, MOST_LISTED)
    if 4 * copies.sum() <= len(rows):
        table.notes.append(
            Caution(f"These rows repeat an earlier row exactly, and were counted again: {found}.")
        )
    else:
        raise InputError(
            f"{table.place}, {found}: these repeat earlier rows exactly, as when a file is joined to itself. "
            "Delete them or, if they count different people, set distinct_rows: true"
        )
