"""The lesson's points, read from a file or simulated, and its checked runs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.formula.counts import perhaps_columns, read_number, resolve_column
from ratepool.metropolis.fitting.lesson import Lesson
from ratepool.metropolis.fitting.regression import LeastSquares, least_squares
from ratepool.metropolis.runs import default_runs, priors_of, resolve, run_problems
from ratepool.metropolis.settings import Settings, Simulation
from ratepool.problems import InputError, raise_if_any
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table


@dataclass(frozen=True)
class Data:
    model_input: Lesson
    line: LeastSquares
    rows: pd.DataFrame  # the predictor, then the response, under their own names
    notes: list[str]


def load(settings: Settings) -> Data:
    if settings.simulate:
        place, (rows, notes) = "simulate", _simulated(settings.simulate, settings)
    else:
        place, rows, notes = _read(settings)
    rows.index = pd.Index([f"point {number}" for number in range(1, len(rows) + 1)])
    x, y = rows.to_numpy().T
    line = _checked_line(x, y, place, *rows.columns)
    runs = [resolve(run, settings, line) for run in settings.runs or default_runs(settings, line)]
    raise_if_any(problem for run in runs for problem in run_problems(run))
    return Data(Lesson(x, y, priors_of(line, settings), runs), line, rows, notes)


def _read(settings: Settings) -> tuple[str, pd.DataFrame, list[str]]:
    names = [settings.x or "x", settings.y or "y"]
    table = read_table(settings, [column for name in names for column in perhaps_columns(name)])
    if not (settings.x or settings.y or all(name in table for name in names)):
        numeric = [column for column in table.columns if table.is_numeric(column)]
        if len(numeric) != 2:
            raise InputError(
                f"{table.place}: name the predictor's column with 'x' and the response's with 'y'. "
                f"The columns of numbers are: {', '.join(numeric) or 'none'}."
            )
        names = numeric
        table.notes.append(f"Took '{names[0]}' as x and '{names[1]}' as y. The settings x and y change that.")
    nodes = [resolve_column(name, table) for name in names]
    screen(table, [column for node in nodes for column in node.columns()])
    rows = pd.DataFrame(np.column_stack([read_number(node, table) for node in nodes]), columns=names)
    table.raise_problems()
    return table.place, rows, table.notes


def _simulated(truth: Simulation, settings: Settings) -> tuple[pd.DataFrame, list[str]]:
    rng = np.random.default_rng(settings.seed)
    x = rng.uniform(min(truth.x_range), max(truth.x_range), truth.points)
    y = rng.normal(truth.slope * x + truth.intercept, truth.error)
    note = (
        f"The data are simulated, with a slope of {truth.slope:g}, an intercept of {truth.intercept:g} "
        f"and an error SD of {truth.error:g}. Another seed gives other points."
    )
    return pd.DataFrame(np.column_stack([x, y]), columns=[settings.x or "x", settings.y or "y"]), [note]


def _checked_line(x: Floats, y: Floats, place: str, x_name: str, y_name: str) -> LeastSquares:
    if len(x) < 3:
        raise InputError(f"{place}: a line and its error need at least 3 points, and there are {len(x)}.")
    for name, values in ((x_name, x), (y_name, y)):
        if np.ptp(values) == 0:
            raise InputError(
                f"{place}: '{name}' is {values[0]:g} at every point, so there is no line to fit."
            )
        if not 1e-30 < np.abs(values).max() < 1e30:
            raise InputError(f"{place}: '{name}' is too large or small to compute with. Change its units.")
    line = least_squares(x.tolist(), y.tolist())
    if line.estimates[2] < 1e-10 * np.abs(y).max():
        raise InputError(
            f"{place}: '{y_name}' is an exact line in '{x_name}', so there is no error to estimate."
        )
    return line
