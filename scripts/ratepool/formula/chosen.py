"""Checks the predictor values that a config chooses with `at`."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from ratepool.formula.encoder import Encoder, subject
from ratepool.problems import InputError, suggestion


def at_problems(at: Mapping[str, str], encoder: Encoder, predictors: pd.DataFrame, noun: str) -> list[str]:
    """`noun` is the config's word for a predictor."""
    problems = []
    for name, value in at.items():
        if name not in predictors:
            hint = suggestion(name, predictors.columns) if len(predictors.columns) else "There are none."
            problems.append(f"'{name}' is not a {noun}. {hint}")
        elif problem := value_problem(name, value, encoder):
            problems.append(problem)
    if at and not problems:
        problems += _undefined(at, encoder, predictors)
    return [f"at: {problem}" for problem in problems]


def value_problem(name: str, value: str, encoder: Encoder) -> str | None:
    """Why a predictor cannot have this value."""
    levels = encoder.column_levels.get(name)
    if levels is None and not np.isfinite(float(encoder.value_of(name, value))):
        if name in encoder.first_years:
            return f"'{name}' holds dates, and '{value}' is not one such as 2024-01-31."
        return f"'{name}' is numeric, and '{value}' is not a number."
    if levels is not None and value not in levels:
        return f"'{value}' is not a level of '{name}'. {suggestion(value, levels)}"
    return None


def _undefined(at: Mapping[str, str], encoder: Encoder, predictors: pd.DataFrame) -> Iterator[str]:
    """Values that a term cannot take, such as zero under log()."""
    row = predictors.dropna().iloc[:1].copy()
    for name, value in at.items():
        row[name] = encoder.value_of(name, value)
    for node in map(subject, (*encoder.terms.variables, *encoder.terms.offsets)):
        is_affected = node.kind == "call" and at.keys() & node.columns()
        if is_affected and not np.isfinite(encoder.evaluate(node, row)).all():
            yield f"these values make {node.text} infinite or undefined."
    for variable in encoder.bands:
        if at.keys() & variable.columns() and encoder.outside_bands(variable, row).any():
            first, last = encoder.levels[variable][0], encoder.levels[variable][-1]
            yield f"these values are in no band of {variable.text}. Those run from {first} to {last}."
    try:
        encoder.matrix(row)
    except InputError as error:
        yield from error.problems
