"""The second file, whose rows get predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.groups import group_labels, naming_column, row_labels
from ratepool.designs.rates.response import read_size
from ratepool.formula.design import read_like, with_level_na, worded_factors
from ratepool.formula.encoder import Encoder
from ratepool.formula.parse import Formula
from ratepool.model.families import Family
from ratepool.model.terms import Grouping
from ratepool.problems import InputError
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table
from ratepool.settings import Source

MAX_NEW_ROWS = 100_000


@dataclass(frozen=True)
class NewRows:
    predictors: pd.DataFrame
    labels: list[str]
    levels: dict[str, list[str]]  # by grouping, each row's group; "" where the file names none
    index: dict[str, Integers]  # by grouping, each row's place among the data's levels; -1 for a new group
    trials: Floats | None  # or exposure; None unless the file has their columns
    notes: list[str]


def read_new_rows(
    source: Source,
    formula: Formula,
    family: Family,
    encoder: Encoder,
    groupings: Sequence[Grouping],
    row_label: str | None,
) -> NewRows:
    terms = formula.terms
    table = read_table(source, formula.columns)
    if len(table) > MAX_NEW_ROWS:
        raise InputError(
            f"{table.place} has {len(table):,} rows to predict, and the limit is {MAX_NEW_ROWS:,}."
        )
    table.label_column = naming_column(table, terms, row_label)
    has_trials = formula.trials is not None and all(name in table for name in formula.trials.columns())
    needed = terms.predictors + (formula.trials.columns() if formula.trials and has_trials else [])
    worded = worded_factors(encoder.column_levels, terms.predictors)
    screen(table, needed, labels=worded, named_na=with_level_na(encoder.column_levels, worded))
    predictors = read_like(encoder, table)
    trials = read_size(formula.trials, family, table) if formula.trials and has_trials else None
    table.raise_problems()

    notes = [f"{source.data.name}: {note}" for note in table.notes]
    levels, index = {}, {}
    for columns, grouping in zip(terms.groupings, groupings, strict=True):
        named = np.full(len(table), "", dtype=object)
        if all(column in table for column in columns):
            complete = np.all([table.text(column) != "" for column in columns], axis=0)
            named[complete] = group_labels(table, columns)[complete]
        levels[grouping.name] = named.tolist()
        index[grouping.name] = pd.Index(grouping.levels, dtype=object).get_indexer(named)
        if new := np.count_nonzero(index[grouping.name] < 0):
            notes.append(
                f"{source.data.name}: {new:,} of {len(table):,} rows name no '{grouping.name}' that is in "
                "the data, and are predicted as new groups."
            )
    names = [name for name in dict.fromkeys([row_label, *terms.grouping_columns]) if name and name in table]
    return NewRows(
        predictors, row_labels(table, names, predictors, []).tolist(), levels, index, trials, notes
    )
