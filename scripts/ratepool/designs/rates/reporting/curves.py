"""A typical group's rate along each numeric predictor."""

import math

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.choices import MOST_PANELS, Choices
from ratepool.designs.rates.reporting.compared import acting_factors, acting_numbers
from ratepool.designs.rates.reporting.model import Case, FittedModel, encoded
from ratepool.designs.rates.reporting.privacy import blurred
from ratepool.designs.rates.reporting.words import Words
from ratepool.formula.encoder import subject
from ratepool.formula.functions import FACTORS
from ratepool.reporting.summary import quantiles

MOST_CURVES = 6  # but every predictor that the formula bends has one
POINTS = 25
POINTS_IF_CURVED = 101
DRAWS = 2000


def curves(model: FittedModel, choices: Choices, words: Words, interval: float) -> pd.DataFrame:
    """Across each one's range, with a line for each level of a small factor. A withheld stretch is empty."""
    step = math.ceil(math.prod(model.posterior["b"].shape[:2]) / DRAWS)
    pieces = []
    for place, name in enumerate(acting_numbers(model, choices)):
        if place >= MOST_CURVES and not model.data.encoder.is_curved(name):
            continue
        values = _grid(model, choices, name)
        for line in _lines(model, choices, name):
            cases: list[Case] = [{**choices.at, **line, name: value} for value in values]
            shown = np.flatnonzero(~model.withholds(cases))
            if len(shown) < 2:
                continue
            rates = pd.DataFrame(quantiles(model.typical_rates(cases, step), interval, axis=1))
            table = pd.DataFrame({"predictor": name, "line": words.case(line), "value": values})
            pieces.append(table.join(rates.iloc[shown]).loc[shown[0] : shown[-1]])
    return pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame()


def _lines(model: FittedModel, choices: Choices, name: str) -> list[Case]:
    """The levels of the first small factor that interacts with the predictor, or else of the first."""
    factors = acting_factors(model, choices)
    small = [factor for factor, values in factors.items() if len(values) <= MOST_PANELS]
    first = [factor for factor in small if factor in model.data.encoder.partners(name)][:1] or small[:1]
    return [{factor: value} for factor in first for value in factors[factor]] or [{}]


def _grid(model: FittedModel, choices: Choices, name: str) -> Floats:
    """Observed values, at which every term is defined. A curve needs those between them too."""
    encoder = model.data.encoder
    seen = np.unique(blurred(model.data.predictors[name], model.data))
    has_levels = any(node.calls(*FACTORS) and name in node.columns() for node in encoder.levels)
    if has_levels or not encoder.is_curved(name):
        return np.unique(seen[np.searchsorted(seen, np.linspace(seen[0], seen[-1], POINTS))])
    grid = [np.linspace(seen[0], seen[-1], POINTS_IF_CURVED)]
    for variable, bands in encoder.bands.items():
        if subject(variable).value == name:  # a point on each side of a break makes its step upright
            breaks = bands.breaks[np.isfinite(bands.breaks)]
            grid += [breaks, breaks + (1e-9 if bands.right else -1e-9) * np.ptp(seen)]
    values = np.unique(np.concatenate(grid).clip(seen[0], seen[-1]))
    design, offset = encoded(model.data, [{**choices.at, name: value} for value in values])
    return values[np.isfinite(design.sum(axis=1) + offset)]
