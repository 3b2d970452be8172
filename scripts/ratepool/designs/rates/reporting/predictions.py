"""Predictions for the second file. Known groups keep their effects, and new ones are integrated over."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.new_rows import NewRows
from ratepool.designs.rates.reporting.model import Model, variance
from ratepool.designs.rates.reporting.new_group import (
    ENDS,
    count_per_rate,
    end_probabilities,
    quantile_errors,
)
from ratepool.designs.rates.reporting.population import Population
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.designs.rates.reporting.units import batch_ess
from ratepool.designs.rates.reporting.words import Words

WORK_PER_ROW = 20  # a prediction's cost per draw, against that of a fitted rate
POINTS_PER_DRAW = 4  # that stand for an overdispersed row


def predictions(model: Model, rows: NewRows, words: Words, interval: float) -> pd.DataFrame:
    """Each row's rate and, if the file gives trials or exposure, its count."""
    encoder, groupings = model.data.encoder, model.counts.groupings
    design, offset = encoder.matrix(rows.predictors), encoder.offset(rows.predictors)
    index = np.array([rows.index[grouping.name] for grouping in groupings], int).reshape(-1, len(design)).T
    if model.data.suppress_below:  # a withheld group's own rate would give its count away
        for column, division in zip(index.T, model.privacy.units, strict=True):
            column[division.uncounted[column]] = -1
    unsized = 1.0 if words.counts_rows else np.nan
    trials = np.full(len(design), unsized) if rows.trials is None else rows.trials
    z = [encoder.matrix(rows.predictors, effects) for effects in encoder.effects]
    keys = np.column_stack([design, offset, *z, index, np.nan_to_num(trials)])
    _, distinct, repeats = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    effects = model.effects.affordable(WORK_PER_ROW * len(distinct))

    predicted = []
    for row in distinct:
        eta, spread = design[row] @ effects.b + offset[row], np.zeros(effects.draws)
        for position, level in enumerate(index[row]):
            if level >= 0:
                eta += z[position][row] @ effects.r[position][:, level]
            else:
                spread += variance(z[position][row], effects.factors[position])
        predicted.append(_prediction(model, eta, np.sqrt(spread), effects.k, trials[row], interval))

    names = [words.unit(grouping.name) for grouping in groupings]
    cases = rows.predictors.to_dict("records") or [{}] * len(design)
    described = {
        "label": rows.labels,
        "predictors": [words.case(case) for case in cases],
        "new": [
            ", ".join(name for name, level in zip(names, row, strict=True) if level < 0) for row in index
        ],
    }
    table = whole_counts(pd.DataFrame(predicted)).iloc[repeats].reset_index(drop=True)
    if model.data.suppress_below:
        table = table[~model.privacy.withholds(design)]
    return pd.DataFrame(described).join(table, how="inner")


def _prediction(
    model: Model, eta: Floats, sd: Floats, k: Floats | None, trials: float, interval: float
) -> dict[str, float]:
    scale = model.scale
    population, probabilities = Population.mixing(scale, eta, sd), end_probabilities(interval)
    means, rates = scale.averaged(eta, sd), population.rate_quantiles(probabilities)
    mixing = means if scale.link.bounded else scale.of_rate(means)  # whose variance is sure to be finite
    errors = quantile_errors(population, eta, sd, probabilities, batch_ess(mixing[None])[0])
    row = {"rate_mean": means.mean()}
    row |= zip((f"rate_{end}" for end in ENDS), rates, strict=True)
    row |= zip((f"rate_mcse_{end}" for end in ENDS), errors, strict=True)
    if np.isnan(trials):
        return row
    if k is not None:
        population = Population.of_rows(scale, eta, sd, model.dispersion(k, trials), POINTS_PER_DRAW * len(k))
    counts = population.count_quantiles(probabilities, trials)
    row |= {"trials": trials, "count_mean": trials * means.mean()}
    row |= zip((f"count_{end}" for end in ENDS), counts.astype(int), strict=True)
    errors = errors * count_per_rate(counts, rates, trials, k)
    row |= zip((f"count_mcse_{end}" for end in ENDS), errors, strict=True)
    return row
