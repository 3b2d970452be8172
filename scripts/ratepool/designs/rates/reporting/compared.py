"""The values of each predictor that a report sets against each other."""

import pandas as pd

from ratepool.designs.rates.reporting.choices import Choices, observed_quantile
from ratepool.designs.rates.reporting.model import FittedModel, Value, as_frame
from ratepool.designs.rates.reporting.privacy import blurred


def compared_values(model: FittedModel, choices: Choices) -> dict[str, list[Value]]:
    """Each factor's levels, and each number's quartiles or, where those are equal, its extremes.

    The first is the one that the rest are set against.
    """
    found = acting_factors(model, choices)
    for name in acting_numbers(model, choices):
        column = blurred(model.data.predictors[name], model.data)
        low, high = (observed_quantile(column, probability) for probability in (0.25, 0.75))
        found[name] = [low, high] if high > low else [float(column.min()), float(column.max())]
        if bands := model.data.encoder.sole_bands(name):
            by_band = column.groupby(bands(column.to_numpy()))
            found[name] = by_band.quantile(0.5, interpolation="lower").tolist()
        elif model.data.encoder.is_curved(name):
            found[name] = _along_curve(model, choices, name, column)
    return found


def _along_curve(model: FittedModel, choices: Choices, name: str, column: pd.Series) -> list[Value]:
    """The median and the outer deciles, since a curve's two sides may cancel.

    Where the formula makes a decile the same as the median, the extreme stands in for it.
    """
    encoder = model.data.encoder

    def terms(value: float) -> list[list]:
        frame = as_frame(model.data, [{**choices.at, name: value}])
        return [encoder.values(variable, frame).tolist() for variable in encoder.variables_of(name)]

    middle = observed_quantile(column, 0.5)
    found: list[Value] = [middle]
    for side in ((0.1, 0), (0.9, 1)):
        values = (observed_quantile(column, probability) for probability in side)
        found += [value for value in values if terms(value) != terms(middle)][:1]
    return found


def acting_factors(model: FittedModel, choices: Choices) -> dict[str, list[Value]]:
    """The factors that change a typical group's rate, as against those in a slope alone."""
    in_offsets = {name for node in model.data.encoder.terms.offsets for name in node.columns()}
    acting = model.fixed_columns | in_offsets
    return {name: values for name, values in choices.factors.items() if name in acting}


def acting_numbers(model: FittedModel, choices: Choices) -> list[str]:
    return [name for name in choices.at if name in model.fixed_columns and name not in choices.factors]
