"""Each study's own accuracy, and the same as the model sees it."""

import pandas as pd
import xarray as xr

from ratepool.designs.accuracy.bivariate import as_arms
from ratepool.designs.accuracy.counts import CELLS
from ratepool.designs.accuracy.data import Data
from ratepool.designs.accuracy.reporting.points import probability
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.reporting.studies import clopper_pearson, with_descriptions
from ratepool.engine.pilot import effects_design
from ratepool.fitting.posterior import flat
from ratepool.reporting.summary import quantiles


def totals(counts: pd.DataFrame) -> dict[str, int]:
    with_condition, without = as_arms(counts).totals.sum(axis=0).astype(int)
    sizes = {"with_condition": with_condition, "without_condition": without}
    return {"studies": counts["study"].nunique(), **sizes, **counts[CELLS].sum()}


def study_table(data: Data, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
    arms, model, table = as_arms(data.counts), data.model_input, data.counts[["study", *CELLS]].copy()
    table.insert(1, "group", data.predictors[data.by].astype(str) if data.by else "")
    table["prevalence"] = arms.totals[:, 0] / arms.totals.sum(axis=1)
    for at, measure in enumerate(MEASURES):
        exact = clopper_pearson(arms.events[:, at], arms.totals[:, at], interval)
        table[[measure, f"{measure}_lower", f"{measure}_upper"]] = exact.T
    if model.groupings:
        log_odds = model.fixed({"b": flat(posterior["b"])}) + flat(posterior["r"]) @ effects_design(model).T
        ends = quantiles(log_odds, interval)
        for at, measure in enumerate(MEASURES):
            for key, values in ends.items():
                table[f"shrunken_{measure}_{key}"] = probability(values[at::2])
    return with_descriptions(table, data.predictors, data.descriptors)
