"""Predictions for the second file. Known groups keep their effects, and new ones are integrated over."""

from itertools import compress

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.new_rows import NewRows
from ratepool.designs.rates.own_columns import renamed_apart
from ratepool.designs.rates.reporting.group_distribution import GroupDistribution
from ratepool.designs.rates.reporting.linear import Linear
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.new_group import count_per_rate, quantile_errors
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.designs.rates.reporting.units import batch_ess
from ratepool.designs.rates.reporting.words import Words
from ratepool.engine.chunks import slices
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.summary import end_probabilities

WORK_PER_ROW = 20  # a prediction's cost per draw, against that of a fitted rate
POINTS_PER_DRAW = 4  # that stand for an overdispersed row
COUNT_COLUMNS = ["trials", "count_mean", *(f"count_{kind}{end}" for kind in ("", "mcse_") for end in ENDS)]


def predictions(model: FittedModel, rows: NewRows, words: Words, interval: float) -> pd.DataFrame:
    """Each row's rate and, if the file gives trials or exposure, its count."""
    linear = Linear.of(model, rows)
    if model.data.suppress_below:  # a withheld group's own rate would give its count away
        linear = linear.forgetting([units.uncounted for units in model.privacy.units])
    unsized = 1.0 if words.counts_rows else np.nan
    trials = np.full(len(rows.labels), unsized) if rows.trials is None else rows.trials
    distinct, repeats = linear.distinct(np.nan_to_num(trials))
    effects = model.effects.affordable(WORK_PER_ROW * len(distinct))

    predicted = []
    for some in slices(len(distinct), effects.draws):
        part = linear.take(distinct[some])
        for eta, sd, size in zip(part.centre(effects), part.sd(effects), trials[distinct[some]], strict=True):
            predicted.append(_prediction(model, eta, sd, effects.k, size, interval))

    names = [words.unit(grouping.name) for grouping in model.counts.groupings]
    cases = rows.predictors.to_dict("records") or [{}] * len(trials)
    is_new = np.reshape([one.unknown for one in linear.groups], (len(names), len(trials))).T
    described = {
        "label": rows.labels,
        "predictors": [words.case(case) for case in cases],
        "new": [", ".join(compress(names, row)) for row in is_new],
    }
    table = pd.DataFrame(described).join(
        whole_counts(pd.DataFrame(predicted)).iloc[repeats].reset_index(drop=True)
    )
    table = table.join(renamed_apart(rows.own, [*table.columns, *COUNT_COLUMNS]))
    return table[~model.privacy.withholds(linear.design)] if model.data.suppress_below else table


def _prediction(
    model: FittedModel, eta: Floats, sd: Floats, k: Floats | None, trials: float, interval: float
) -> dict[str, float]:
    scale = model.scale
    groups, probabilities = GroupDistribution.mixing(scale, eta, sd), end_probabilities(interval)
    means, rates = scale.averaged(eta, sd), groups.rate_quantiles(probabilities)
    mixing = means if scale.link.bounded else scale.of_rate(means)  # whose variance is sure to be finite
    errors = quantile_errors(groups, eta, sd, probabilities, batch_ess(mixing[None])[0])
    row = {"rate_mean": means.mean()}
    row |= zip((f"rate_{end}" for end in ENDS), rates, strict=True)
    row |= zip((f"rate_mcse_{end}" for end in ENDS), errors, strict=True)
    if np.isnan(trials):
        return row
    if k is not None:
        groups = GroupDistribution.of_rows(
            scale, eta, sd, model.dispersion(k, trials), POINTS_PER_DRAW * len(k)
        )
    counts = groups.count_quantiles(probabilities, trials)
    row |= {"trials": trials, "count_mean": trials * means.mean()}
    row |= zip((f"count_{end}" for end in ENDS), counts.astype(int), strict=True)
    errors = errors * count_per_rate(counts, rates, trials, k)
    row |= zip((f"count_mcse_{end}" for end in ENDS), errors, strict=True)
    return row
