"""A population's cells, each with its predictors, groups and size."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.groups import is_nested
from ratepool.designs.rates.new_rows import ModelRows, read_rows, screen_like
from ratepool.designs.rates.own_columns import own_columns
from ratepool.engine.rows import first_rows, patterns
from ratepool.formula.design import LARGEST
from ratepool.formula.encoder import Encoder
from ratepool.formula.levels import as_numbers, collation_key, note_doubtful_labels
from ratepool.limits import MAX_CELLS, MAX_ESTIMATES, MAX_STRATA
from ratepool.model.terms import Grouping
from ratepool.problems import InputError
from ratepool.reading.table import Table, read_table
from ratepool.reading.totals import total_rows
from ratepool.settings import RowRule, Selection, Source


@dataclass(frozen=True)
class Breakdown:
    """The population divided by one column, by several, or by none."""

    columns: list[str]  # as the config spells them
    index: Integers  # each cell's level
    levels: pd.DataFrame  # in their order, with each column as the file has it


@dataclass(frozen=True)
class Strata(ModelRows):
    sizes: Floats
    breakdowns: list[Breakdown]  # the whole population first

    @property
    def averaged(self) -> list[str]:
        """The groupings that the file lacks."""
        return [name for name, levels in self.levels.items() if not any(levels)]


def read_strata(
    source: Source,
    size: str,
    divisions: list[list[str]],
    encoder: Encoder,
    groupings: Sequence[Grouping],
    selected: dict[str, Selection],
) -> Strata:
    """`selected` is the analysis's own `select`, which says if it is one part of a larger file."""
    terms = encoder.terms
    dividing = list(dict.fromkeys(name for columns in divisions for name in columns))
    table = read_table(source, [size, *terms.predictors, *terms.grouping_columns, *dividing])
    table.select(_own_part(selected, source, table))
    _check_length(table, encoder)
    named = [name for name in terms.grouping_columns if name in table]
    screen_like(encoder, table, [size, *named, *dividing])
    sizes = table.numbers(size, otherwise="is not a number, so it is not a size.")
    table.complain(sizes < 0, size, "is negative, so it is not a size.")
    table.complain(sizes > LARGEST, size, "is too large.")
    if (sizes == 0).all():
        raise InputError(f"{table.place}: '{size}' is zero in every row, so there is no population.")
    _check_totals(table, size, sizes)
    table.set_aside(sizes == 0)  # an empty cell needs no rate, so it may have a level that the data lack
    rows = read_rows(encoder, groupings, table)
    _check_lacking(encoder, groupings, table)
    table.raise_problems()

    order = {name: _order(name, rows.predictors, table) for name in dividing}
    shown = own_columns(table, dividing, rows.predictors, encoder)
    breakdowns = [Breakdown([], np.zeros(len(table), np.intp), pd.DataFrame(index=[0]))]
    for columns in divisions:
        index = shown.groupby([order[name] for name in columns]).ngroup().to_numpy()
        levels = shown.iloc[first_rows(index)][[table[name].name for name in columns]]
        breakdowns.append(Breakdown(columns, index, levels.reset_index(drop=True)))
    if (count := sum(len(each.levels) for each in breakdowns[1:])) > MAX_ESTIMATES:
        raise InputError(f"poststratify: 'by' asks for {count:,} rates, and the limit is {MAX_ESTIMATES:,}.")
    table.raise_problems()
    return Strata(rows.predictors, rows.levels, rows.index, table.notes, sizes[sizes > 0], breakdowns)


def _own_part(selected: dict[str, Selection], source: Source, table: Table) -> dict[str, Selection]:
    """Under `each`, a part gets its own cells if the file has that column."""
    return {
        column: rule.exactly
        for column, rule in selected.items()
        if isinstance(rule, RowRule) and rule.exactly is not None
        if column in table and column not in source.select
    }


def _check_length(table: Table, encoder: Encoder) -> None:
    most = min(MAX_STRATA, MAX_CELLS // max(len(encoder.coefficients), 1))
    if len(table) > most:
        raise InputError(f"{table.place} has {len(table):,} cells, and the limit for this model is {most:,}.")


def _check_totals(table: Table, size: str, sizes: Floats) -> None:
    if not table.source.distinct_rows:
        table.complain(
            total_rows(table.others([size]), sizes[:, None]),
            size,
            "is a total of other rows, whose people would be counted twice. Delete such rows or, if they "
            "count different people, set distinct_rows: true",
        )


def _check_lacking(encoder: Encoder, groupings: Sequence[Grouping], table: Table) -> None:
    """A grouping that the file lacks is averaged over, which is wrong for the region of a known state."""
    lacking = [[name for name in columns if name not in table] for columns in encoder.terms.groupings]
    given = [grouping for grouping, names in zip(groupings, lacking, strict=True) if not names]
    if not given:
        return
    together = patterns(*(grouping.index for grouping in given))
    divisions = [grouping.index for grouping in given]
    if 2 * together.max() < len(together):  # groups of one row would seem to determine anything
        divisions.append(together)
    for grouping, names in zip(groupings, lacking, strict=True):
        if names and any(is_nested(division, grouping.index) for division in divisions):
            table.problems.append(
                f"{table.place} has no column '{names[0]}'. In the data it follows from the other groupings, "
                "so each cell needs its own."
            )


def _order(name: str, predictors: pd.DataFrame, table: Table) -> Integers:
    """Each cell's place among a column's values: a factor's order, or numeric, or alphabetical."""
    if name in predictors:
        return pd.factorize(predictors[name], sort=True)[0]
    index, found = pd.factorize(table.names(name))
    note_doubtful_labels(table, name, list(found))
    numbers = as_numbers(found)
    keys = (
        list(map(collation_key, found)) if np.isnan(numbers).any() else list(zip(numbers, found, strict=True))
    )
    return np.argsort(sorted(range(len(found)), key=keys.__getitem__))[index]
