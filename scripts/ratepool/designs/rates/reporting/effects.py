"""Each predictor's average effect: the rate if every row had one value of it, against that with another."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.casemix import PredictorRows
from ratepool.designs.rates.reporting.choices import Choices
from ratepool.designs.rates.reporting.combinations import MEASURES, SMALLEST_RATE, case_key
from ratepool.designs.rates.reporting.compared import compared_values
from ratepool.designs.rates.reporting.model import FittedModel, Value
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.summary import summarise

MOST_LEVELS = 40  # of a factor that gets average effects


def average_effects(
    model: FittedModel, choices: Choices, words: Words, interval: float
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """A difference and a ratio for each comparison, in a typical group; and their draws, by name."""
    draws, labels, about = {}, {}, []
    for column, (against, *values) in compared_values(model, choices).items():
        if len(values) >= MOST_LEVELS:
            continue
        rows = PredictorRows.of(model, ignoring=column)
        for value in values:
            if (rates := _rates(rows, column, value, against)) is None:
                continue
            key = case_key({column: value}, against)
            for measure, between in MEASURES.items():
                name = f"average_{measure}[{key}]"
                draws[name] = between(*rates)
                labels[name] = f"{words.condition(column, value)} vs {words.value(column, against)}"
                about.append({"predictor": column, "measure": measure, "p_higher": np.greater(*rates).mean()})
    return summarise(draws, labels, interval).join(pd.DataFrame(about)), draws


def _rates(rows: PredictorRows, column: str, value: Value, against: Value) -> list[Floats] | None:
    """Both are over the same rows: those whose rates can be shown at both values."""
    both = [rows.setting(column, one) for one in (value, against)]
    withheld = both[0].withheld() | both[1].withheld()
    mixes = [mix for each in both if (mix := each.mix(withheld))]
    return [np.maximum(mix.rate(rows.model.posterior), SMALLEST_RATE) for mix in mixes] or None
