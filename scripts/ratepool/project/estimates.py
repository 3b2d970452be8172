"""The columns of each study's own estimate, and what it measures."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ratepool.designs.meta.measures import Measure
from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal
from ratepool.project.roles import MOSTLY, Profile

MEASURE_WORDS = {  # the first that fits counts
    "hazard_ratio": "a?hr|hazard ratio",
    "odds_ratio": "a?or|odds ratio",
    "rate_ratio": "irr|rate ratio",
    "risk_ratio": "a?rr|risk ratio|relative risk",
    "risk_difference": "rd|risk diff(erence)?",
    "standardised_mean_difference": "smd|(standardi[sz]ed|std) mean diff(erence)?|hedges|cohens?|^[gd]$",
    "mean_difference": "w?md|mean diff(erence)?",
    "ratio": "ratio",
    "difference": "diff(erence)?",
}
ESTIMATE = "estimate est effect es beta coef coefficient"
LOWER = "lower low lo lcl lci lb ll l start"
UPPER = "upper high hi up ucl uci ub ul u end"
VARIANCE = "variance var vi v"
LOG = "log ln"
CLEARER = 3  # times smaller must an interval's lopsidedness be on one scale than on the other


@dataclass(frozen=True)
class Estimates:
    keys: dict[str, Any]  # those under `effect`
    measure: str | None  # as far as the file shows it
    column: Profile
    used: list[Profile]

    @property
    def is_named(self) -> bool:
        return _measure_in(self.column.name) is not None

    def propose(self, proposal: Proposal, measures: tuple[str, ...] = ()) -> None:
        """`measures` are those that the studies' arms allow, if some have arms."""
        measure = self.measure
        if measures and measure not in measures:
            measure = proposal.one_of(measures, f"Which measure is '{self.column.name}'?")
        elif measure is None:
            question = (
                f"Is '{self.column.name}' a difference or a ratio? Name its kind, such as hazard_ratio."
            )
            if "se" in self.keys:
                question += " If it is the logarithm of a ratio, change the key estimate to log_estimate."
            measure = proposal.ask(["difference", "ratio"], question)
        else:
            evidence = (
                "its name says" if self.is_named else "its values show. If you know its kind, name that"
            )
            logs = "" if self.keys.get("estimate") == self.column.name else "the logarithm of "
            proposal.assumptions.append(
                f"'{self.column.name}' is {logs}each study's {Measure(measure).words}, as {evidence}."
            )
        proposal.keys |= {"effect": self.keys, "measure": measure}


def find_estimates(columns: list[Profile]) -> Estimates | None:
    if joined := _in_one_cell(columns):
        return joined
    numeric = [one for one in columns if one.is_numeric]
    errors = [one for one in numeric if one.says(words.SE)]
    variances = [one for one in numeric if words.says_only(one.name, VARIANCE, f"{LOG} of sampling hr or rr")]
    lowers, uppers = ([one for one in numeric if one.says(side)] for side in (LOWER, UPPER))
    others = [one for one in numeric if one not in errors + variances + lowers + uppers]
    named = [one for one in others if _measure_in(one.name)]
    named = named or [one for one in others if one.says(ESTIMATE) or one.name.lower() in ("yi", "te")]
    logs = [one for one in named if one.says(LOG)]
    is_paired = len(lowers) == len(uppers) == 1
    if is_paired and not (logs and (errors or variances)):
        inside = [one for one in named or others if _lies_between(one, *lowers, *uppers)]
        if len(inside) == 1:
            return _with_limits(inside[0], *lowers, *uppers)
    if len(logs or named) == len(errors or variances) == 1:
        [estimate], [spread] = logs or named, errors or variances
        is_log = _is_log(estimate)
        keys = {
            "log_estimate" if is_log else "estimate": estimate.name,
            "se": spread.name if errors else f"sqrt({spread.term})",
        }
        measure = _measure_in(estimate.name) or ("ratio" if is_log else None)
        return Estimates(keys, measure, estimate, [estimate, spread])
    return None


def _in_one_cell(columns: list[Profile]) -> Estimates | None:
    """Cells such as 1.2 (0.9 to 1.5), or 0.9-1.5 beside a column of estimates."""
    intervals = [one for one in columns if one.holds("lower")]
    if len(intervals) != 1:
        return None
    [interval] = intervals
    limits = interval.part("lower"), interval.part("upper")
    beside = [one for one in columns if one.is_numeric and (_measure_in(one.name) or one.says(ESTIMATE))]
    inside = [interval.part("estimate")] if interval.holds("estimate") else beside
    inside = [one for one in inside if _lies_between(one, *limits)]
    if len(inside) != 1 or _is_log(inside[0]) or interval.says(f"median iqr range age {words.SHARE_ALONE}"):
        return None
    estimate = interval if interval.holds("estimate") else inside[0]
    return replace(_with_limits(inside[0], *limits), column=estimate, used=[estimate, interval])


def _with_limits(estimate: Profile, lower: Profile, upper: Profile) -> Estimates:
    used, is_log = [estimate, lower, upper], _is_log(estimate)
    keys: dict[str, Any] = {
        key: f"exp({one.term})" if is_log else one.name
        for key, one in zip(("estimate", "lower", "upper"), used, strict=True)
    }
    if level := re.search(r"(?<![\d.])(80|90|99)(?![\d.])", lower.name):
        keys["level"] = int(level[1]) / 100
    measure = _measure_in(estimate.name) or ("ratio" if is_log else _by_symmetry(*used))
    return Estimates(keys, measure, estimate, used)


def _measure_in(name: str) -> str | None:
    said = " ".join(words.tokens(name))
    if said.split().count("or") and not words.says_only(said, "or", f"{LOG} a adjusted adj crude pooled ci"):
        said = re.sub(r"\bor\b", "", said)  # as in Death or stroke
    return next((key for key, text in MEASURE_WORDS.items() if re.search(rf"\b({text})\b", said)), None)


def _is_log(estimate: Profile) -> bool:
    measure = _measure_in(estimate.name)
    if measure and not Measure(measure).is_ratio:
        return False
    return estimate.says(LOG) or bool(measure and (estimate.decimals < 0).any())


def _lies_between(estimate: Profile, lower: Profile, upper: Profile) -> bool:
    known = np.isfinite(estimate.decimals + lower.decimals + upper.decimals)
    inside = (lower.decimals <= estimate.decimals) & (estimate.decimals <= upper.decimals)
    return bool(known.any() and inside[known].mean() >= MOSTLY)


def _by_symmetry(*columns: Profile) -> str | None:
    """A difference's interval is symmetric as it stands, and a ratio's on the log scale."""
    estimate, lower, upper = (one.decimals for one in columns)
    if (lower < 0).any():
        return "difference"
    as_ratio = np.nansum(np.abs(np.sqrt(np.abs(lower * upper)) - estimate))
    as_difference = np.nansum(np.abs((lower + upper) / 2 - estimate))
    if CLEARER * as_ratio < as_difference:
        return "ratio"
    return "difference" if CLEARER * as_difference < as_ratio else None
