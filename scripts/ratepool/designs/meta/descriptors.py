"""What describes the studies without entering the model: subgroups, years, further columns and order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta.shared_arms import YEAR
from ratepool.designs.meta.source import ORDERS, MetaSource
from ratepool.designs.meta.studies import StudyRows
from ratepool.formula.design import listed_levels
from ratepool.formula.levels import read_factor
from ratepool.limits import MAX_SUBGROUPS
from ratepool.problems import suggestion
from ratepool.reading.table import Table
from ratepool.reporting.numbers import MINUS

NO_JUDGEMENT = (
    "is not a judgement of bias. Use low, unclear, some concerns, moderate, high, serious or critical."
)
SYMBOLS = {
    **dict.fromkeys(["low", "+"], "+"),
    **dict.fromkeys(["unclear", "some concerns", "some concern", "moderate", "?"], "?"),
    **dict.fromkeys(["high", "serious", "-", MINUS], MINUS),
    **dict.fromkeys(["critical", "very high"], "!"),
    **dict.fromkeys(["", "na", "n/a", "no information", "not applicable"], ""),
}


@dataclass(frozen=True)
class Descriptors:
    subgroups: pd.Categorical | None
    years: Floats | None  # only if every study has one
    columns: pd.DataFrame  # as text
    judgements: pd.DataFrame  # of the risk of bias, as text
    order: np.ndarray | None  # the values of the column to sort by


def describe(studies: StudyRows, source: MetaSource) -> Descriptors:
    table, order, by_order = studies.table, source.forest.order, None
    years = _years(studies, source.year)
    if order == "year" and years is None and not source.year:
        table.problems.append(
            "forest.order: not every study's name holds a year. Name their column as 'year'."
        )
    elif order not in ORDERS and order not in table:
        hint = suggestion(order, [*ORDERS, *table.columns])
        table.problems.append(f"forest.order: '{order}' is not an order or a column. {hint}")
    elif order not in ORDERS:
        by_order = table.snapshot().numbers(order) if table.is_numeric(order) else table.text(order)
    bias = {name: name for name in source.forest.risk_of_bias}
    if "risk_of_bias" not in source.forest.model_fields_set:
        bias = studies.bias_columns
    columns, judgements = (
        pd.DataFrame({label: table.text(name) for label, name in names.items()}, range(len(table)))
        for names in ({name: name for name in source.forest.columns}, bias)
    )
    for name in source.forest.risk_of_bias:
        table.complain([symbol(text) is None for text in judgements[name]], name, NO_JUDGEMENT)
    return Descriptors(_subgroups(table, source), years, columns, judgements, by_order)


def symbol(judgement: str) -> str | None:
    words = " ".join(judgement.casefold().replace("_", " ").split())
    return SYMBOLS.get(words.removesuffix(" of bias").removesuffix(" risk"))


def _subgroups(table: Table, source: MetaSource) -> pd.Categorical | None:
    """In the order of `factors`, of a DataFrame's categories, or else of the file."""
    if not source.subgroups or source.subgroups not in table:
        return None
    texts = table.text(source.subgroups)
    listed = listed_levels(source.factors, source.subgroups) or table.categories(source.subgroups)
    if len(set(texts)) > MAX_SUBGROUPS:
        table.problems.append(
            f"subgroups: '{source.subgroups}' has {len(set(texts)):,} values, and the limit is "
            f"{MAX_SUBGROUPS}. For a measurement such as dose, use 'moderators'."
        )
    if len(set(texts)) == 1:
        table.notes.append(
            f"Every study has the same {source.subgroups}, so there are no subgroups to compare."
        )
        return None
    levels = pd.Categorical(read_factor(table, source.subgroups, listed))
    if listed is None:
        return levels.reorder_categories(levels.dropna().unique().tolist())
    return levels.remove_unused_categories()


def _years(studies: StudyRows, stated: str | None) -> Floats | None:
    """From the stated column, or the layout's own, or the studies' names."""
    table = studies.table
    if stated:
        years = _in_texts(table.text(stated))
        table.complain(np.isnan(years), stated, "holds no year, such as 2004.")
        return years
    years = _in_texts(studies.trials.studies)
    if studies.year_column:
        listed = _in_texts(table.text(studies.year_column))
        years = np.where(np.isnan(listed), years, listed)
    # A row of bare numbers that happen to pass 1900 is no row of years.
    are_numbers = not studies.year_column and any(name.isdecimal() for name in studies.trials.studies)
    return None if are_numbers or np.isnan(years).any() else years


def _in_texts(texts: np.ndarray | list[str]) -> Floats:
    return np.array([float(found[-1]) if (found := YEAR.findall(text)) else np.nan for text in texts])
