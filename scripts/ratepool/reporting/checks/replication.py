"""The data beside data sets replicated from the model."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.model.glmm import Model
from ratepool.reporting import numbers
from ratepool.reporting.checks import figures
from ratepool.reporting.checks.check import Check, in_sentence
from ratepool.reporting.checks.nouns import FAMILY_NAMES, Nouns
from ratepool.reporting.checks.withheld import Withheld
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot
from ratepool.reporting.summary import quantiles

PROSE = Prose(__file__, "replication")
WIDER_FAMILIES = {"binomial": "beta_binomial", "poisson": "negbinomial"}
RARE = 0.01  # a check fails if no more than this share of the replicates go as far as the data
RANGE = 1 - 2 * RARE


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
    measure = _measure(model)
    spread_unit = f"{FAMILY_NAMES[model.family.name]} SDs" if model.family.counts else "standard errors"
    scale = "log odds" if model.family.link.bounded else f"log {measure}"
    effect = name.removeprefix(f"spread_between_{grouping}").removeprefix("__")
    what = f"change in the {scale} with {effect}" if effect else scale
    among = f"levels of {grouping}" if grouping else nouns.rows
    where = f" of the same {grouping}" if grouping else ""
    return (
        nouns.spreads.get(name)
        or {
            "between": f"Spread of the {what} between {among}",
            "within": f"Spread between {nouns.rows}{where} (in {spread_unit})",
            "zeros": f"Number of {among} with no events",
            "full": f"Number of {among} with only events",
            "calibration": f"Distance of the binned {measure}s from their predictions",
        }[kind]
    )


def _measure(model: Model) -> str:
    """What the calibration averages. With no trials and no exposure, that is the count itself."""
    if not model.family.counts:
        return "effect"
    has_sizes = model.family.link.bounded or (model.trials[model.used] != 1).any()
    return "rate" if has_sizes else "count"


def calibration_table(tree: xr.DataTree, model: Model, per: float = 1) -> pd.DataFrame:
    """Rates are proportions, or events in `per` units of exposure, or else mean counts."""
    group = tree["calibration"].to_dataset()
    table = pd.concat([group[["rows", "trials"]].to_dataframe().reset_index(), compared(group)], axis=1)
    if model.family.link.bounded:
        return table
    if _measure(model) == "count":
        return table.drop(columns="trials")
    table[["observed", "median", "lower", "upper"]] *= per
    return table.rename(columns={"trials": "exposure"})


def replication(tree: xr.DataTree, model: Model, nouns: Nouns, withheld: Withheld) -> Check:
    checks, bins = checks_table(tree, model, nouns), calibration_table(tree, model, nouns.per)
    tables = {"calibration": bins}
    if not model.family.counts or withheld.bins or bins["rows"].min() < withheld.fewest:
        tables, bins = {}, bins[:0]
    failed = checks[checks["result"] != "fits"]
    faults = [PROSE.fault(row, in_sentence(row.label), _measure(model)) for row in failed.itertuples()]
    family = _wider_family(failed, model) if nouns.has_families else None
    opening = PROSE.opening(checks["replicates"][0], bool(model.groupings), faults, family, nouns)
    if withheld.total:
        checks = checks[~checks["name"].isin(["zeros", "full"])].reset_index(drop=True)
    blocks: list[str | Plot | Listing] = [opening, _listing(checks)]
    if len(bins) > 1:
        blocks.append(_calibration(bins, model, nouns))
    warnings = {"misfit": PROSE.misfit()} if faults else {}
    return Check({"predictive_checks": checks, **tables}, blocks, warnings)


def _wider_family(failed: pd.DataFrame, model: Model) -> str | None:
    """The family that allows more spread between rows, if the rows have too much. A yes or no has none."""
    if model.family.link.bounded and model.trials.max() <= 1:
        return None
    too_high = failed["name"][failed["result"] == "too high"]
    is_overdispersed = too_high.isin(["spread_rows", "zeros", "full"]).any()
    return WIDER_FAMILIES.get(model.family.name) if is_overdispersed else None


def _calibration(bins: pd.DataFrame, model: Model, nouns: Nouns) -> Plot:
    bounded, measure = model.family.link.bounded, _measure(model)
    if bounded:
        label = "Rate"
    elif measure == "count":
        label, measure = "Mean count", "mean count"
    else:
        exposure = "unit" if nouns.per == 1 else f"{nouns.per:,.10g} units"
        label = nouns.rate or f"Events per {exposure} of exposure"
    inside = bins["observed"].between(bins["lower"], bins["upper"]).sum()
    return Plot(
        "calibration",
        partial(figures.calibration, bins, RANGE, label, bounded),
        f"Observed {measure}s against the range of simulated {measure}s, in bins ordered by predicted "
        f"{measure}.",
        PROSE.calibration(measure, RANGE, inside, len(bins)),
    )


def _listing(checks: pd.DataFrame) -> Listing:
    cells = []
    for row in checks.itertuples():
        write = numbers.count if row.name in ("zeros", "full") else partial(numbers.number, digits=2)
        lowest = "up" if row.name == "calibration" else write(row.lower)  # no distance is too small
        cells.append(
            {
                "Check": row.label,
                "Data": write(row.observed),
                f"Simulated ({numbers.level(RANGE)} range)": f"{lowest} to {write(row.upper)}",
                "Result": row.result,
            }
        )
    return Listing(pd.DataFrame(cells), "The data against the simulated data sets.", "predictive_checks")
