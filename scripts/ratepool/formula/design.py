"""A table's columns to checked predictors, and the encoder that turns them into a design matrix.

Screen the table first. Bad cells are NaN and are recorded in the table's problems.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.formula.encoder import Encoder, subject
from ratepool.formula.evaluator import Evaluator
from ratepool.formula.functions import CURVES, FACTORS, SUMMARIES, numeric_columns, text_comparison
from ratepool.formula.levels import LOGICAL, as_numbers, match_levels, read_factor
from ratepool.formula.parse import Terms, parse_terms
from ratepool.formula.syntax import Node
from ratepool.formula.time import first_year, read_dates, with_unit, years_since
from ratepool.problems import InputError, suggestion
from ratepool.reading.dates import are_compact_dates, are_dates
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table

Factors = Mapping[str, Sequence[str]]

LARGEST = 1e100  # squares and sums of larger predictors overflow
EARLIEST_COMPACT = 10_000_000  # of dates such as 20240131


def listed_levels(factors: Factors, column: str) -> Sequence[str] | None:
    """The column's entry in `factors`. As in headers, letter case is forgiven."""
    return factors.get(column, {fold(name): levels for name, levels in factors.items()}.get(fold(column)))


def worded_factors(factors: Factors, columns: Sequence[str]) -> list[str]:
    """The columns with listed levels that are not all numbers. In these, `NA` may be a name."""
    return [name for name in columns if np.isnan(as_numbers(listed_levels(factors, name) or [])).any()]


def with_level_na(factors: Factors, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if "NA" in (listed_levels(factors, name) or ())]


def encode(
    terms: Terms | str, table: Table, factors: Factors, fewest: int = 0
) -> tuple[pd.DataFrame, Encoder]:
    """The predictors, with numbers as floats and factors as ordered categories, and their encoder.

    No level is named after an extreme value that fewer than `fewest` rows share.
    """
    terms = parse_terms(terms) if isinstance(terms, str) else terms
    table.problems += [
        f"factors: {table.place} has no column '{name}'. {suggestion(name, table.columns)}"
        for name in factors
        if name not in table
    ]
    computed = [
        node
        for node in (*terms.variables, *terms.offsets)
        if node.calls(*CURVES) or subject(node).kind != "name"
    ]
    in_arithmetic = {name for node in computed for name in numeric_columns(node)}
    bare = {node.value for node in terms.variables if node.kind == "name"}

    predictors = pd.DataFrame(index=range(len(table)))
    level_values: dict[str, Mapping[str, float]] = {}
    first_years: dict[str, int] = {}
    for name in terms.predictors:
        listed = listed_levels(factors, name) or table.categories(name)
        if listed is None and name in bare | in_arithmetic and _holds_dates(table, name, computed):
            days = read_dates(table, name)
            first_years[name] = first_year(days)
            predictors[name] = years_since(first_years[name], days)
            table.notes.append(f"Dates were read as time: {with_unit(name, first_years[name])}.")
            continue
        as_number = name in in_arithmetic or (name in bare and _is_meant_as_numbers(table, name))
        if name not in table or (listed is None and as_number and not _is_logical(table, name)):
            predictors[name] = table.numbers(name)
            continue
        predictors[name] = factor = read_factor(table, name, listed)
        if name in in_arithmetic:
            level_values[name] = (
                LOGICAL if _is_logical(table, name) else dict(zip(factor, table.numbers(name), strict=True))
            )
    try:
        evaluate = _evaluator(terms, table, level_values, first_years, fewest)
        encoder = Encoder(terms, predictors, evaluate, first_years)
    except InputError as error:
        raise InputError(*table.problems, *error.problems) from None
    for node in (*terms.variables, *terms.offsets):
        check_comparisons(node, predictors, table)
        is_computed = subject(node).value not in encoder.column_levels
        if is_computed and len(encoder.levels.get(node, ())) == 1 and _complete(node, predictors).all():
            table.problems.append(f"{table.place}: '{node.text}' is constant. Remove it from the model.")
    _check_values(encoder, predictors, table)
    _check_empty_bands(encoder, predictors, table)
    return predictors, encoder


def read_like(encoder: Encoder, table: Table) -> pd.DataFrame:
    """The predictors of further rows, each column read as it was in the data."""
    predictors = pd.DataFrame(index=range(len(table)))
    for name in encoder.terms.predictors:
        if name in encoder.column_levels:
            complaint = "is not a level in the data, so its effect is unknown."
            predictors[name] = match_levels(table, name, encoder.column_levels[name], complaint)
        else:
            predictors[name] = _numbers(table, name, encoder.first_years)
    _check_values(encoder, predictors, table)
    for variable in encoder.levels:
        if variable.calls(*FACTORS) and variable.columns():
            unknown = (encoder.codes(variable, predictors)[0] < 0) & _complete(variable, predictors)
            table.complain(
                unknown, variable.columns()[0], f"gives {variable.text} a level that the data lack."
            )
    for variable, basis in encoder.bases.items():
        values = encoder.evaluate(subject(variable), predictors)
        if beyond := np.count_nonzero((values < basis.ends[0]) | (values > basis.ends[1])):
            table.notes.append(
                f"In {beyond:,} of {len(table):,} rows, {variable.text} is carried beyond the range on which "
                "it was fitted."
            )
    return predictors


def check_comparisons(root: Node, frame: pd.DataFrame, table: Table) -> None:
    """A misspelt text in `column == "text"` would quietly be false in every row."""
    for column, text in filter(None, map(text_comparison, root.walk())):
        known = [value for value in frame[column].unique() if isinstance(value, str)]
        if text not in known and column in table:
            hint = suggestion(text, known) if known else "It holds numbers, so leave out the quotation marks."
            table.problems.append(f"'{root.text}': no row has '{text}' in column '{column}'. {hint}")


def finite_values(node: Node, evaluate: Evaluator, frame: pd.DataFrame, table: Table) -> Floats:
    """A variable's values. One such as log(0) is NaN, and a problem in its row."""
    values = evaluate(node, frame)
    usable = np.abs(values) < LARGEST
    bad = ~usable & _complete(node, frame)
    if bad.any() and not node.columns():
        table.problems.append(f"'{node.text}' is not a finite number.")
    elif bad.any():
        cause = f"makes {node.text} infinite or undefined." if node.kind == "call" else "is too large."
        zeros = {name: (frame[name][bad] == 0).sum() for name in node.columns()}
        table.complain(bad, max(zeros, key=zeros.__getitem__), cause)  # a zero is the likeliest culprit
    return np.where(usable, values, np.nan)


def _evaluator(
    terms: Terms,
    table: Table,
    level_values: Mapping[str, Mapping[str, float]],
    first_years: Mapping[str, int],
    fewest: int,
) -> Evaluator:
    """As in R, scale(), mean() and knots are of every row that has their column, dropped rows included."""
    evaluate = Evaluator(level_values, fewest)
    if (whole := table.before_dropping) is None:
        return evaluate
    for variable in (*terms.variables, *terms.offsets):
        node = variable if variable.calls(*CURVES) else subject(variable)
        if any(part.calls("scale", *SUMMARIES, *CURVES) for part in node.walk()):
            frame = pd.DataFrame(index=range(len(whole)))
            for name in node.columns():
                if name in numeric_columns(node) and name not in level_values:
                    frame[name] = _numbers(whole, name, first_years)
                else:
                    texts = pd.Series(whole.text(name), dtype=object).mask(whole[name].missing)
                    frame[name] = texts.str.upper() if level_values.get(name) is LOGICAL else texts
            learn = evaluate.curve if node.calls(*CURVES) else evaluate  # each remembers its first values
            learn(node, frame)
    return evaluate


def _numbers(table: Table, name: str, first_years: Mapping[str, int]) -> Floats:
    if name in first_years:
        return years_since(first_years[name], read_dates(table, name))
    return table.numbers(name)


def _holds_dates(table: Table, name: str, computed: Sequence[Node]) -> bool:
    """A value such as 20240131 stays a number where the formula works on it with other numbers."""
    texts = pd.unique(table.text(name))
    if not table.is_numeric(name):
        return are_dates(texts)
    own = [node for node in computed if name in node.columns()]
    in_arithmetic = any(part.kind == "number" for node in own for part in subject(node).walk())
    numbers = (float(part.value) for node in own for part in node.walk() if part.kind == "number")
    has_such_knots = any(EARLIEST_COMPACT <= number < np.inf for number in numbers)
    return are_compact_dates(texts) and not in_arithmetic and not has_such_knots


def _complete(node: Node, frame: pd.DataFrame) -> np.ndarray:
    return frame[node.columns()].notna().all(axis=1).to_numpy()


def _is_meant_as_numbers(table: Table, column: str) -> bool:
    """Among mostly numbers, a word that occurs once is a slip rather than a level."""
    if table.is_numeric(column):
        return True
    words = table.text(column)[np.isnan(table.rough_numbers(column))]
    return 2 * len(words) < len(table) and 1 in Counter(words).values()


def _is_logical(table: Table, column: str) -> bool:
    return table.is_yes_no(column) and all(text.upper() in (*LOGICAL, "") for text in set(table.text(column)))


def _check_values(encoder: Encoder, predictors: pd.DataFrame, table: Table) -> None:
    for node in map(subject, (*encoder.terms.variables, *encoder.terms.offsets)):
        if node.kind != "name" or node.value not in encoder.column_levels:
            finite_values(node, encoder.evaluate, predictors, table)
    for variable, bands in encoder.bands.items():
        values, column = encoder.evaluate(subject(variable), predictors), subject(variable).columns()[0]
        outside = encoder.outside_bands(variable, predictors)
        where = f"is outside {bands.span}, the range of {variable.text}."
        table.complain(
            outside & (bands(values) >= 0), column, f"is in a band of {variable.text} that the data lack."
        )
        table.complain(
            outside & np.isin(values, bands.breaks),
            column,
            f"{where} To take it in, add include.lowest = TRUE",
        )
        table.complain(outside, column, f"{where} Widen the breaks, which may start at -Inf and end at Inf.")


def _check_empty_bands(encoder: Encoder, predictors: pd.DataFrame, table: Table) -> None:
    for variable, bands in encoder.bands.items():
        levels, codes = encoder.levels[variable], encoder.codes(variable, predictors)[0]
        gaps = [level for at, level in enumerate(levels) if at not in codes]
        if gaps and codes.min() >= 0:
            table.problems.append(
                f"{table.place}: no row is in the band {gaps[0]} of {variable.text}. Remove a break."
            )
        if absent := [label for label in bands.labels if label not in levels]:
            table.notes.append(f"Left out the bands of {variable.text} that no row has: {', '.join(absent)}.")
