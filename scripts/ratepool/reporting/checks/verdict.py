"""The diagnostics' findings in words, and the config line most likely to help."""

import json
from collections.abc import Mapping
from typing import Any

import xarray as xr

from ratepool.fitting.diagnostics import Diagnosis, smaller_steps
from ratepool.limits import MAX_DRAWS
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Verdict

PROSE = Prose(__file__, "verdict")


def verdict(tree: xr.DataTree, diagnosis: Diagnosis) -> Verdict:
    if not diagnosis.findings:
        return Verdict("pass", PROSE.sound())
    last = json.loads(tree.attrs["attempts"])[-1]
    more_draws = min(MAX_DRAWS // last["chains"], max(2500, 4 * last["draws"]))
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
    """Each kind of trouble has a macro of its name."""
    return getattr(PROSE, trouble["kind"])(trouble)
