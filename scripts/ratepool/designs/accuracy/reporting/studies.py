"""Each study's own accuracy, and the same as the model sees it."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betaincinv

from ratepool.arrays import Floats
from ratepool.designs.accuracy.bivariate import as_arms
from ratepool.designs.accuracy.counts import CELLS
from ratepool.designs.accuracy.data import Data
from ratepool.designs.accuracy.reporting.points import probability
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.engine.pilot import effects_design
from ratepool.fitting.posterior import flat
from ratepool.reporting.summary import quantiles


def totals(counts: pd.DataFrame) -> dict[str, int]:
    with_condition, without = as_arms(counts).totals.sum(axis=0).astype(int)
    sizes = {"with_condition": with_condition, "without_condition": without}
    return {"studies": counts["study"].nunique(), **sizes, **counts[CELLS].sum()}


def exact_interval(right: Floats, people: Floats, interval: float) -> dict[str, Floats]:
    """Clopper and Pearson's, as RevMan gives it. NaN where there is nobody."""
    tail, wrong = (1 - interval) / 2, people - right
    known = np.where(people > 0, people, np.nan)
    return {
        "": right / known,
        "_lower": np.where(right == 0, 0 / known, betaincinv(right, wrong + 1, tail)),
        "_upper": np.where(wrong == 0, known / known, betaincinv(right + 1, wrong, 1 - tail)),
    }


def study_table(data: Data, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
    arms, model, table = as_arms(data.counts), data.model_input, data.counts[["study", *CELLS]].copy()
    table.insert(1, "group", data.predictors[data.by].astype(str) if data.by else "")
    table["prevalence"] = arms.totals[:, 0] / arms.totals.sum(axis=1)
    for at, measure in enumerate(MEASURES):
        for suffix, values in exact_interval(arms.events[:, at], arms.totals[:, at], interval).items():
            table[measure + suffix] = values
    if model.groupings:
        log_odds = model.fixed({"b": flat(posterior["b"])}) + flat(posterior["r"]) @ effects_design(model).T
        ends = quantiles(log_odds, interval)
        for at, measure in enumerate(MEASURES):
            for key, values in ends.items():
                table[f"shrunken_{measure}_{key}"] = probability(values[at::2])
    # Further columns get a prefix, since a user may have called one "study" or "prevalence".
    described = data.descriptors
    further = {"moderator_": data.predictors, "column_": described.columns, "bias_": described.judgements}
    return table.join([columns.add_prefix(prefix) for prefix, columns in further.items()])
