"""The section that sets this model beside the classical methods, and says why they differ."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.templates import prose
from ratepool.designs.meta.reporting.words import p_value, side
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Section

PROSE = prose("comparison")
NAMES = {
    "this_model": "This model",
    "mantel_haenszel": "Mantel-Haenszel",
    "peto": "Peto",
    "reml": "REML with Hartung-Knapp",
    "reml_moderators": "REML meta-regression with Hartung-Knapp",
}
FINEST_Q = 0.001
FEW = 10  # studies
SPARSE = 0.15  # the share of studies with a zero cell


def comparison_section(results: Results) -> Section:
    table = _methods(results)
    cells = pd.DataFrame([_worded(results, row) for _, row in table.iterrows()])
    caption = "Mantel-Haenszel and Peto assume one common effect. The others let it vary between studies."
    found, reasons = disagreements(results), []
    if found:
        differing = {method for methods in found.values() for method in methods}
        reasons = list(_reasons(results, differing)) or [PROSE.weighting()]
    named = {way: _named(methods) for way, methods in found.items()}
    agreeing = _named(list(_comparable(results).index))
    verdict = PROSE.verdict(named, results.side("odds_ratio"), agreeing, bool(results.words.at))
    listing = Listing(cells, caption, "methods_compared")
    blocks = [*reasons, *_tau(results), PROSE.conventions()]
    return Section("Beside the classical methods", [verdict, listing, *blocks])


def _worded(results: Results, row: pd.Series) -> dict[str, str]:
    estimate, share, tau_error, share_error = row.rename({"odds_ratio": "median"}), row["i_squared"], 0, 0
    if row.name == "this_model":
        estimate, tau_error = results.estimate("odds_ratio"), results.estimate("tau")["mcse_median"]
        share_error = 2 * share * (1 - share) * tau_error / row["tau"]
    q = numbers.MISSING
    if not np.isnan(row["q"]):
        q = f"{numbers.number(row['q'], FINEST_Q)}, {p_value(row['q_p_value'])}"
    at = results.words.at if row.name in ("this_model", "reml_moderators") else ""
    return {
        "Method": NAMES[row.name] + at,
        "Studies": numbers.count(row["studies"]),
        f"Odds ratio ({results.words.level} interval)": (
            "No estimate" if np.isnan(row["odds_ratio"]) else numbers.estimate(estimate)
        ),
        "Tau": numbers.number(row["tau"], tau_error, digits=2),
        "I²": numbers.percent(share, max(0.01, share_error)),
        "Cochran's Q": q,
    }


def disagreements(results: Results) -> dict[str, list[str]]:
    """The methods that differ from this model, by how: their own interval's side, "outside" or "narrow"."""
    model = _methods(results).loc["this_model"]
    ways: dict[str, list[str]] = {}
    for method, row in _comparable(results).iterrows():
        if side(row) != side(model):
            way: str = side(row)
        elif not model["lower"] <= row["odds_ratio"] <= model["upper"]:
            way = "outside"
        elif _width(model) > 2 * _width(row):
            way = "narrow"
        else:
            continue
        ways.setdefault(way, []).append(method)
    return ways


def _reasons(results: Results, differing: set[str]) -> Iterator[str]:
    table, totals, random = _methods(results), results.row("totals"), _counterpart(results)
    if random["tau"] == 0:
        yield PROSE.zero_tau()
    elif differing & {"mantel_haenszel", "peto"}:
        each = results.tables["studies"]
        heaviest = each.loc[each["weight_mantel_haenszel"].fillna(0).idxmax()]
        dominates = heaviest["weight_mantel_haenszel"] > max(1.2 * heaviest["weight_reml"], 0.1)
        yield PROSE.common_effect(heaviest, dominates)
    if (
        "peto" in differing
        and abs(np.log(table["odds_ratio"]["peto"] / table["odds_ratio"]["mantel_haenszel"])) > 0.1
    ):
        yield PROSE.peto_bias()
    if totals["studies_with_a_zero_cell"] >= SPARSE * totals["studies"]:
        yield PROSE.sparse(totals)
    if random.name in differing and random["variance_factor"] < 0.8:
        yield PROSE.little_scatter()
    if totals["studies"] < FEW:
        yield PROSE.few_studies(totals["studies"])


def _tau(results: Results) -> Iterator[str]:
    """Why this model's tau is the larger, where it clearly is."""
    own, classical = results.estimate("tau")["median"], _counterpart(results)["tau"]
    if own > 1.2 * classical and own - classical > 0.05:
        yield PROSE.larger_tau()


def _methods(results: Results) -> pd.DataFrame:
    return results.tables["methods_compared"].set_index("method")


def _named(methods: list[str]) -> str:
    return numbers.listed(NAMES[method] for method in methods)


def _comparable(results: Results) -> pd.DataFrame:
    """The classical estimates of what this model estimates."""
    methods = ["reml_moderators"] if results.words.at else ["mantel_haenszel", "peto", "reml"]
    return _methods(results).loc[methods].dropna(subset="odds_ratio")


def _counterpart(results: Results) -> pd.Series:
    return _methods(results).loc["reml_moderators" if results.words.at else "reml"]


def _width(row: pd.Series) -> float:
    with np.errstate(divide="ignore"):
        return np.log(row["upper"]) - np.log(row["lower"])
