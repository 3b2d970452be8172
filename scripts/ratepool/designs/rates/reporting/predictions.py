"""Predictions for the second file. Known groups keep their effects, and new ones are integrated over."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.new_rows import NewRows
from ratepool.designs.rates.reporting.model import Model
from ratepool.designs.rates.reporting.new_group import ENDS, end_probabilities, quantile_errors
from ratepool.designs.rates.reporting.population import Population
from ratepool.designs.rates.reporting.units import batch_ess
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.averaging import averaged_rate

WORK_PER_ROW = 20  # a prediction's cost per draw, against that of a fitted rate


def predictions(model: Model, rows: NewRows, words: Words, interval: float) -> pd.DataFrame:
    """Each row's rate and, if the file gives trials, its count."""
    encoder, groupings = model.data.encoder, model.counts.groupings
    design, offset = encoder.matrix(rows.predictors), encoder.offset(rows.predictors)
    index = np.array([rows.index[grouping.name] for grouping in groupings], int).reshape(-1, len(design)).T
    trials = np.full(len(design), np.nan) if rows.trials is None else rows.trials
    keys = np.column_stack([design, offset, index, np.nan_to_num(trials)])
    _, distinct, repeats = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    effects = model.effects(WORK_PER_ROW * len(distinct))
    starts = np.array([model.first_unit(position) for position in range(len(groupings))], int)

    predicted = []
    for row in distinct:
        known = index[row] >= 0
        log_odds = design[row] @ effects.b + offset[row] + effects.r[(starts + index[row])[known]].sum(axis=0)
        sd = np.sqrt((effects.sd[~known] ** 2).sum(axis=0))
        predicted.append(_prediction(log_odds, sd, trials[row], interval))

    names = [words.unit(grouping.name) for grouping in groupings]
    cases = rows.predictors.to_dict("records") or [{}] * len(design)
    described = {
        "label": rows.labels,
        "predictors": [words.case(case) for case in cases],
        "new": [
            ", ".join(name for name, level in zip(names, row, strict=True) if level < 0) for row in index
        ],
    }
    return pd.DataFrame(described).join(pd.DataFrame(predicted).iloc[repeats].reset_index(drop=True))


def _prediction(log_odds: Floats, sd: Floats, trials: float, interval: float) -> dict[str, float]:
    population, probabilities = Population.mixing(log_odds, sd), end_probabilities(interval)
    means = averaged_rate(log_odds, sd)
    errors = quantile_errors(population, log_odds, sd, probabilities, batch_ess(means[None])[0])
    row = {"rate_mean": means.mean()}
    row |= zip((f"rate_{end}" for end in ENDS), population.rate_quantiles(probabilities), strict=True)
    row |= zip((f"rate_mcse_{end}" for end in ENDS), errors, strict=True)
    if not np.isnan(trials):
        counts = population.count_quantiles(probabilities, trials).astype(int)
        row |= {"trials": int(trials), "count_mean": trials * means.mean()}
        row |= zip((f"count_{end}" for end in ENDS), counts, strict=True)
    return row
