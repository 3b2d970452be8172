"""Rows of another file, read as the data were, so that the model can predict them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.groups import group_labels, labelling_columns, naming_column, row_labels
from ratepool.designs.rates.own_columns import own_columns
from ratepool.designs.rates.response import read_size
from ratepool.designs.rates.settings import Settings
from ratepool.formula.design import read_like, with_level_na, worded_factors
from ratepool.formula.encoder import Encoder
from ratepool.formula.parse import Formula
from ratepool.limits import MAX_NEW_ROWS
from ratepool.model.families import Family
from ratepool.model.terms import Grouping
from ratepool.problems import InputError
from ratepool.reading.screening import screen
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table, read_table
from ratepool.settings import Source

WHOLE_NUMBER = re.compile(r"(?<![^:])0*(\d+)(?:[.,]0+)?(?![^:])")  # as a label, or as one part of a:b


@dataclass(frozen=True)
class ModelRows:
    """What the model needs to know of each row."""

    predictors: pd.DataFrame
    levels: dict[str, list[str]]  # by grouping, each row's group; "" where the file names none
    index: dict[str, Integers]  # by grouping, each row's place among the data's levels; -1 for a new group
    notes: list[str]


@dataclass(frozen=True)
class NewRows(ModelRows):
    labels: list[str]
    numbers: Integers  # in the file
    trials: Floats | None  # or exposure; None unless the file has their columns
    own: pd.DataFrame  # the file's columns that go beside the predictions


def read_new_rows(
    source: Source,
    formula: Formula,
    family: Family,
    encoder: Encoder,
    groupings: Sequence[Grouping],
    settings: Settings,
    kept: Sequence[str] = (),
) -> NewRows:
    """`kept` are further columns that the file must have."""
    terms, row_label = formula.terms, settings.row_label
    table = read_table(source, [*formula.columns, *kept])
    if len(table) > MAX_NEW_ROWS:
        raise InputError(
            f"{table.place} has {len(table):,} rows to predict, and the limit is {MAX_NEW_ROWS:,}."
        )
    table.label_column = naming_column(table, terms, row_label)
    has_size = formula.trials and all(name in table for name in formula.trials.columns())
    size = formula.trials if has_size else None
    screen_like(encoder, table, size.columns() if size else [])
    rows = read_rows(encoder, groupings, table)
    trials, parsed = read_size(size, family, table) if size else None, rows.predictors
    if size and size.kind == "name":
        parsed = parsed.assign(**{size.value: trials})
    own = own_columns(table, [*_named_columns(formula, settings, table), *kept], parsed, encoder)
    table.raise_problems()

    for name, index in rows.index.items():
        if new := np.count_nonzero(index < 0):
            table.notes.append(
                f"{new:,} of {len(table):,} rows name no '{name}' that is in the data, and are predicted as "
                "new groups."
            )
    names = labelling_columns(table, terms, row_label)
    labels = row_labels(table, names, rows.predictors, []).tolist()
    return NewRows(
        rows.predictors, rows.levels, rows.index, table.notes, labels, table.row_numbers, trials, own
    )


def _named_columns(formula: Formula, settings: Settings, table: Table) -> list[str]:
    """Those of the config's that the file has, but for any that would show its rows' outcomes."""
    terms, outcomes = formula.terms, formula.events.columns()
    sizes = formula.trials.columns() if formula.trials else []
    named = [settings.row_label, *terms.grouping_columns, *terms.predictors, settings.time]
    named += sizes if set(sizes).isdisjoint(outcomes) else []
    return [name for name in named if name and name in table]


def screen_like(encoder: Encoder, table: Table, others: Sequence[str]) -> None:
    """Screen the predictors, and these `others`. A grouping among them holds labels."""
    predictors = encoder.terms.predictors
    worded = worded_factors(encoder.column_levels, predictors)
    groups = [name for name in others if name in encoder.terms.grouping_columns and name not in predictors]
    screen(
        table,
        [*predictors, *others],
        labels=worded + groups,
        named_na=with_level_na(encoder.column_levels, worded),
    )


def read_rows(encoder: Encoder, groupings: Sequence[Grouping], table: Table) -> ModelRows:
    predictors, levels, index = read_like(encoder, table), {}, {}
    for columns, grouping in zip(encoder.terms.groupings, groupings, strict=True):
        named = np.full(len(table), "", dtype=object)
        if all(column in table for column in columns):
            complete = np.all([table.text(column) != "" for column in columns], axis=0)
            named[complete] = group_labels(table, columns)[complete]
        levels[grouping.name] = named.tolist()
        index[grouping.name] = _places(named, grouping, table)
    return ModelRows(predictors, levels, index, table.notes)


def _places(named: np.ndarray, grouping: Grouping, table: Table) -> Integers:
    """Each name's level: the one typed alike or, failing that, the only one that is spelt nearly alike."""
    codes, names = pd.factorize(named)
    places = pd.Index(grouping.levels, dtype=object).get_indexer(names)
    if len(unknown := np.flatnonzero((places < 0) & (names != ""))):
        alike = pd.Series(range(len(grouping.levels)), list(map(_spelling, grouping.levels)))
        alike = alike[~alike.index.duplicated(keep=False)]
        places[unknown] = alike.reindex(list(map(_spelling, names[unknown])), fill_value=-1)
        if len(matched := unknown[places[unknown] >= 0]):
            typed, level = names[matched[0]], grouping.levels[places[matched[0]]]
            table.notes.append(f"In '{grouping.name}', a name such as '{typed}' was taken to be '{level}'.")
    return places[codes]


def _spelling(name: str) -> str:
    """Without what differs between one program's file and another's: letter case, and 07 or 7.0 for 7."""
    return WHOLE_NUMBER.sub(r"\1", fold(name))
