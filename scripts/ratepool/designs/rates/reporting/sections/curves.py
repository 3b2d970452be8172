"""The figure of the rate along each numeric predictor, and what it shows."""

import math
from functools import partial

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting.curves import partners
from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.new_group import ENDS
from ratepool.designs.rates.reporting.results import Results
from ratepool.reporting.numbers import ROUNDING, listed
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Plot

PROSE = Prose(__file__, "curves")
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
    smooth = [
        name for name in by_predictor if any(map(encoder.bases.__contains__, encoder.variables_of(name)))
    ]
    if not smooth:
        return [plot]
    others = dict.fromkeys(other for name in smooth for other in sorted(partners(results.model, name)))
    interacting = [words.column(other) for other in others if other not in smooth]
    extremes = [_extremes(results, name, by_predictor[name]) for name in smooth]
    return [plot, *extremes, PROSE.no_ratios(words, list(map(words.column, smooth)), interacting)]


def _shape(curve: pd.DataFrame) -> str:
    """Such as "rises and then falls", if that is true of every line."""
    directions = set()
    for _, line in curve.groupby("line", sort=False):
        medians = line["median"].dropna().to_numpy()
        steps = np.diff(medians)
        signs = np.sign(steps[np.abs(steps) > ROUNDING * medians[1:]])
        turns = signs[np.flatnonzero(np.diff(signs, prepend=0))]
        moves = [{1: "rises", -1: "falls"}[turn] for turn in turns]
        directions.add(" and then ".join(moves or ["does not change"]) if len(moves) < 3 else "changes")
    return directions.pop() if len(directions) == 1 else "changes"


def _extremes(results: Results, name: str, curve: pd.DataFrame) -> str:
    """For each line or, if they are parallel, for the first."""
    words, lines = results.words, list(curve.groupby("line", sort=False))
    decimals = 1 - math.floor(math.log10(np.ptp(curve["value"])))
    found = []
    for label, line in lines if partners(results.model, name) & set(results.choices.factors) else lines[:1]:
        described = []
        for row in (line.loc[line["median"].idxmax()], line.loc[line["median"].idxmin()]):
            errors = {f"mcse_{end}": ROUGH * (row["upper"] - row["lower"]) for end in ENDS}
            described += [
                dict(row) | errors,
                words.encoder.written(name, round(row["value"], decimals) + 0.0, 8),
            ]
        found.append(PROSE.extremes(words, words.column(name), label, *described))
    return " ".join(found)
