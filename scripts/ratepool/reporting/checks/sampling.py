"""The verdict on the sampler, with the figures and attempts behind it."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.fitting.diagnostics import LEVELS, Diagnosis
from ratepool.fitting.posterior import parameters
from ratepool.reporting import numbers
from ratepool.reporting.checks import figures
from ratepool.reporting.checks.check import Check
from ratepool.reporting.checks.verdict import attempts as worded_attempts
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Verdict

PROSE = Prose(__file__, "sampling")
MOST_LISTED = 10
MOST_TRACED = 4
TRACE_LENGTH = 500


def diagnostics_table(diagnosis: Diagnosis, verdict: Verdict, labels: Mapping[str, str]) -> pd.DataFrame:
    """The fit as a whole, with the worst figures among its parameters, and then each quantity."""
    each = diagnosis.table.rename(columns={"level": "verdict"})
    each["label"] = [labels.get(name, name) for name in each["name"]]
    own = each[each["kind"] == "parameter"]
    whole = {
        "name": "overall",
        "label": "The fit as a whole",
        "kind": "fit",
        "verdict": diagnosis.level,
        "cause": verdict.cause,
        "advice": verdict.advice,
        "draws": own["draws"].max(),
        "rhat": own["rhat"].max(),
        **own[["ess_bulk", "ess_tail"]].min().to_dict(),
        **diagnosis.sampler,
    }
    table = pd.concat([pd.DataFrame([whole]), each], ignore_index=True)
    return table.astype({"divergences": "Int64", "max_treedepth_hits": "Int64"})


def sampling(
    tree: xr.DataTree,
    diagnosis: Diagnosis,
    verdict: Verdict,
    labels: Mapping[str, str],
    untraced: Collection[str],
    group: str,
) -> Check:
    table = diagnostics_table(diagnosis, verdict, labels)
    attempts = pd.DataFrame(worded_attempts(tree))
    attempts.insert(0, "attempt", attempts.index + 1)
    tables = {"diagnostics": table, "attempts": attempts}
    blocks: list[str | Plot | Listing] = [_summary(table, attempts, group)]
    if len(attempts) > 1:
        blocks.append(_attempts(attempts))
    if diagnosis.level == "pass":
        return Check(tables, blocks)

    each = table.iloc[1:].query("kind == 'parameter' or verdict != 'pass'")
    each = each.assign(severity=lambda rows: -rows["verdict"].map(LEVELS.index))
    worst = each.sort_values(["severity", "ess_bulk"], na_position="first", kind="stable")
    blocks.append(_quantities(worst.head(MOST_LISTED)))
    traced = worst[(worst["kind"] == "parameter") & ~worst["name"].isin(untraced)]
    if traced.empty:
        return Check(tables, blocks)
    tables["traces"] = _traces(tree, traced.head(MOST_TRACED))
    plot = Plot(
        "traces",
        partial(figures.traces, tables["traces"]),
        "The path of each chain, in its own colour, for the parameters that mixed worst.",
        PROSE.traces(),
    )
    return Check(tables, [*blocks, plot])


def _summary(table: pd.DataFrame, attempts: pd.DataFrame, group: str) -> str:
    whole, kinds = table.iloc[0], table["kind"].iloc[1:].value_counts(sort=False)
    kinds = kinds.rename({"group effect": f"{group} effect"})
    covered = numbers.listed(numbers.count(number, str(kind)) for kind, number in kinds.items())
    return PROSE.summary(whole, covered, len(attempts))


def _attempts(attempts: pd.DataFrame) -> Listing:
    cells = {
        "Attempt": attempts["attempt"],
        "Warm-up": attempts["warmup"].map(numbers.count),
        "Draws": attempts["draws"].map(numbers.count),
        "adapt_delta": attempts["adapt_delta"],
        "Trouble": attempts["trouble"].replace("", "None"),
    }
    return Listing(pd.DataFrame(cells), "A troubled fit is tried again with more care.", "attempts")


def _quantities(rows: pd.DataFrame) -> Listing:
    cells = {
        "Quantity": rows["label"],
        "R-hat": rows["rhat"].map("{:.3f}".format),
        "Bulk ESS": rows["ess_bulk"].map("{:,.0f}".format),
        "Tail ESS": rows["ess_tail"].map("{:,.0f}".format),
        "Verdict": rows["verdict"],
    }
    return Listing(pd.DataFrame(cells), "The quantities that mixed worst.", "diagnostics")


def _traces(tree: xr.DataTree, rows: pd.DataFrame) -> pd.DataFrame:
    named, tables = parameters(tree), []
    for name, label in zip(rows["name"], rows["label"], strict=True):
        stride = -(-named[name].shape[1] // TRACE_LENGTH)
        values = named[name][:, ::stride]
        chain, draw = np.indices(values.shape).reshape(2, -1)
        columns = {
            "name": name,
            "label": label,
            "chain": chain,
            "draw": stride * draw,
            "value": values.ravel(),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
