"""The data beside data sets replicated from the model."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.model.glmm import Model
from ratepool.reporting import numbers
from ratepool.reporting.checks import figures
from ratepool.reporting.checks.nouns import Nouns
from ratepool.reporting.checks.part import Part, in_sentence
from ratepool.reporting.checks.withheld import Withheld
from ratepool.reporting.report import Listing, Plot
from ratepool.reporting.summary import quantiles

FAMILY_NAMES = {
    "binomial": "binomial",
    "beta_binomial": "beta-binomial",
    "poisson": "Poisson",
    "negbinomial": "negative binomial",
}
RARE = 0.01  # a check fails if no more than this share of the replicates go as far as the data
RANGE = 1 - 2 * RARE
MISFIT = (
    "The model does not reproduce these data in full, so treat its intervals and predictions with care: "
    "see “Does the model fit?”."
)


def compared(group: xr.Dataset) -> pd.DataFrame:
    """Each observed value, the range of its replicates, and how often they are as low and as high."""
    observed = group["observed"].values
    replicated = group["replicated"].values.reshape(-1, len(observed))
    as_low, as_high = (
        (1 + extreme.sum(axis=0)) / (1 + len(replicated))
        for extreme in (replicated <= observed, replicated >= observed)
    )
    columns = {"observed": observed, **quantiles(replicated, RANGE), "p_as_low": as_low, "p_as_high": as_high}
    return pd.DataFrame(columns).assign(replicates=len(replicated))


def checks_table(tree: xr.DataTree, model: Model, nouns: Nouns) -> pd.DataFrame:
    group = tree["predictive_checks"].to_dataset()
    table = compared(group)
    table.insert(0, "name", group["statistic"].values)
    about = zip(*(group[name].values for name in ("statistic", "kind", "among")), strict=True)
    table.insert(1, "label", [_label(name, kind, among, model, nouns) for name, kind, among in about])
    rare = max(RARE, 1 / (1 + table["replicates"][0]))  # beyond every replicate is rare, however few they are
    too_low = (table["p_as_low"] <= rare) & (table["name"] != "calibration")  # a small distance is no fault
    table["result"] = np.select([table["p_as_high"] <= rare, too_low], ["too high", "too low"], "fits")
    return table


def _label(name: str, kind: str, grouping: str, model: Model, nouns: Nouns) -> str:
    scale = "log odds" if model.family.link.bounded else "log rate"
    effect = name.removeprefix(f"spread_between_{grouping}").removeprefix("__")
    what = f"change in the {scale} with {effect}" if effect else scale
    among = f"levels of {grouping}" if grouping else nouns.rows
    where = f" of the same {grouping}" if grouping else ""
    return (
        nouns.spreads.get(name)
        or {
            "between": f"Spread of the {what} between {among}",
            "within": f"Spread between {nouns.rows}{where} (in {FAMILY_NAMES[model.family.name]} SDs)",
            "zeros": f"Number of {among} with no events",
            "full": f"Number of {among} with only events",
            "calibration": "Distance of the binned rates from their predictions",
        }[kind]
    )


def calibration_table(tree: xr.DataTree) -> pd.DataFrame:
    group = tree["calibration"].to_dataset()
    return pd.concat([group[["rows", "trials"]].to_dataframe().reset_index(), compared(group)], axis=1)


def replication(tree: xr.DataTree, model: Model, nouns: Nouns, withheld: Withheld) -> Part:
    checks, bins = checks_table(tree, model, nouns), calibration_table(tree)
    tables = {"calibration": bins}
    if withheld.bins or bins["rows"].min() < withheld.fewest:
        tables, bins = {}, bins[:0]
    faults = [
        _fault(*row) for row in checks.loc[checks["result"] != "fits", ["name", "label", "result"]].values
    ]
    if withheld.total:
        checks = checks[~checks["name"].isin(["zeros", "full"])].reset_index(drop=True)
    grouped = "sd" in tree["posterior"]
    opening = (
        f"The fitted model simulated {numbers.count(checks['replicates'][0])} data sets like this one"
        f"{', each with new group effects' * grouped}. "
    )
    if faults:
        opening += (
            f"The model does not reproduce the data in full: {numbers.listed(faults)}. Usual causes are "
            f"a missing {nouns.omission}, a few odd rows, or a prior at odds with the data."
        )
    else:
        opening += "The real data look like them in each respect below."
    blocks: list[str | Plot | Listing] = [opening, _listing(checks)]
    if len(bins) > 1:
        outside = ((bins["observed"] < bins["lower"]) | (bins["observed"] > bins["upper"])).sum()
        blocks.append(
            Plot(
                "calibration",
                partial(figures.calibration, bins, RANGE),
                "Observed rates against the range of simulated rates, in bins ordered by predicted rate.",
                f"The observed rate is inside the {numbers.level(RANGE)} range of the simulated ones in "
                f"{len(bins) - outside} of {len(bins)} bins.",
            )
        )
    warnings = {"misfit": MISFIT} if faults else {}
    return Part({"predictive_checks": checks, **tables}, blocks, warnings)


def _fault(name: str, label: str, result: str) -> str:
    if name == "calibration":
        return "the rates depart from their predictions in the calibration plot"
    return f"the {in_sentence(label)} is {'higher' if result == 'too high' else 'lower'} than it predicts"


def _listing(checks: pd.DataFrame) -> Listing:
    def worded(value: float, name: str) -> str:
        return numbers.count(value) if name in ("zeros", "full") else numbers.number(value, digits=2)

    cells = [
        {
            "Check": row.label,
            "Data": worded(row.observed, row.name),
            f"Simulated ({numbers.level(RANGE)} range)": " to ".join(
                worded(end, row.name) for end in (row.lower, row.upper)
            ),
            "Result": row.result,
        }
        for row in checks.itertuples()
    ]
    return Listing(pd.DataFrame(cells), "The data against the simulated data sets.", "predictive_checks")
