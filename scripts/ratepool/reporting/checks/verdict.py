"""The diagnostics' findings in words, and the config line most likely to help."""

import json
from collections.abc import Mapping
from typing import Any

import xarray as xr

from ratepool.fitting.diagnostics import Diagnosis, smaller_steps
from ratepool.reporting.report import Verdict
from ratepool.settings import Sampler

SOUND = "The chains agree, with no divergences and enough independent draws."
TROUBLES = {
    "divergences": "{count:,} of {draws:,} draws diverged: the sampler could not follow part of the posterior.",
    "tree_depth": "The sampler cut {count:,} of {draws:,} paths short, so it explored slowly.",
    "energy": "A chain reached the posterior's tails too slowly (E-BFMI {ebfmi:.2f}).",
    "mixing": "{what} for {name} (R-hat {rhat:.3f}, bulk ESS {ess_bulk:,.0f}, tail ESS {ess_tail:,.0f}){more}.",
    "scant": "The lowest effective sample size was {ess:,.0f}.",
    "quadrature": "Quadrature with {nodes} nodes was too coarse.",
}


def verdict(tree: xr.DataTree, diagnosis: Diagnosis) -> Verdict:
    if not diagnosis.findings:
        return Verdict("pass", SOUND)
    last = json.loads(tree.attrs["attempts"])[-1]
    more_draws = min(Sampler.most_draws // last["chains"], max(2500, 4 * last["draws"]))
    setting = {
        "smaller steps": f"adapt_delta: {smaller_steps(last['adapt_delta'])}",
        "deeper trees": f"max_treedepth: {min(20, last['max_treedepth'] + 2)}",
        "more draws": f"draws: {more_draws}",
    }[diagnosis.remedies[0]]
    cause = " ".join(_worded({"kind": each.kind, **each.figures}) for each in diagnosis.findings)
    return Verdict(diagnosis.level, cause, f"sampler: {{{setting}}}")


def attempts(tree: xr.DataTree) -> list[dict[str, Any]]:
    """Each run of the sampler, with its trouble in words."""
    return [
        attempt | {"trouble": " ".join(map(_worded, attempt.get("trouble", ())))}
        for attempt in json.loads(tree.attrs["attempts"])
    ]


def _worded(trouble: Mapping[str, Any]) -> str:
    if trouble["kind"] == "mixing":
        trouble = {
            **trouble,
            "what": "The chains disagree"
            if trouble["rhat"] >= 1.01
            else "There are too few independent draws",
            "name": trouble["name"] or "a group effect",
            "more": f" and {trouble['others']:,} more" if trouble["others"] else "",
        }
    return TROUBLES[trouble["kind"]].format(**trouble)
