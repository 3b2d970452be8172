"""The figure of the rate along each numeric predictor, and what it shows."""

import math
from functools import partial

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.results import Results
from ratepool.reporting.numbers import ENDS, ROUNDING, listed
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Plot

PROSE = Prose(__file__, "curves")
WAVER = 0.01  # of a line's range
ROUGH = 0.02  # about the Monte Carlo error of a point, as a share of its interval's width


def blocks(results: Results) -> list[str | Plot]:
    """A spline or polynomial also gets its highest and lowest points, in place of its coefficients."""
    words, encoder, table = results.words, results.words.encoder, results.tables["curves"]
    by_predictor = {str(name): curve for name, curve in table.groupby("predictor", sort=False)}
    names = [words.column(name) for name in by_predictor]
    shapes = [
        f"{_shape(curve)} with {name}" for name, curve in zip(names, by_predictor.values(), strict=True)
    ]
    place = f" in a typical {results.unit}" if results.unit else ""
    has_others, has_gaps = len(results.choices.at) > 1, table["median"].hasnans
    plot = Plot(
        "curves",
        partial(rates.curves, table, words),
        f"The {words.noun}{place} across the range of {listed(names)}.",
        PROSE.figure(words, results.unit, shapes, results.settings.interval, has_others, has_gaps),
    )
    smooth = [name for name in by_predictor if encoder.has_basis(name)]
    if not smooth:
        return [plot]
    others = dict.fromkeys(other for name in smooth for other in encoder.partners(name))
    interacting = [words.column(other) for other in others if other not in smooth]
    extremes = [_extremes(results, name, by_predictor[name]) for name in smooth]
    return [plot, *extremes, PROSE.no_ratios(words, list(map(words.column, smooth)), interacting)]


def _shape(curve: pd.DataFrame) -> str:
    """Such as "rises and then falls", if that is true of every line."""
    shapes = set()
    for _, line in curve.dropna().groupby("line", sort=False):
        moves = _moves(line["median"].to_numpy())
        shapes.add(" and then ".join(moves or ["does not change"]) if len(moves) < 3 else "changes")
    return shapes.pop() if len(shapes) == 1 else "changes"


def _moves(medians: Floats) -> list[str]:
    """Each rise and fall in turn. Medians of draws waver a little, which is neither."""
    least, moves = max(WAVER * np.ptp(medians), ROUNDING * medians.max()), list[str]()
    low = high = medians[0]
    for value in medians:
        low, high = min(low, value), max(high, value)
        move = "rises" if value > low + least else "falls" if value < high - least else None
        if move:
            low = high = value
            moves += [] if moves[-1:] == [move] else [move]
    return moves


def _extremes(results: Results, name: str, curve: pd.DataFrame) -> str:
    """For each line or, if they are parallel, for the first."""
    words, lines = results.words, list(curve.groupby("line", sort=False))
    decimals = 1 - math.floor(math.log10(np.ptp(curve["value"])))
    found = []
    are_parallel = set(words.encoder.partners(name)).isdisjoint(results.choices.factors)
    for label, line in lines[:1] if are_parallel else lines:
        described = []
        for row in (line.loc[line["median"].idxmax()], line.loc[line["median"].idxmin()]):
            errors = {f"mcse_{end}": ROUGH * (row["upper"] - row["lower"]) for end in ENDS}
            described += [
                dict(row) | errors,
                words.encoder.written(name, round(row["value"], decimals) + 0.0, 8),
            ]
        found.append(PROSE.extremes(words, words.column(name), label, *described))
    return " ".join(found)
