"""The section that sets this model beside the classical methods, and says why they differ."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ratepool.designs.meta.reporting.phrases import p_value, prose, side, width
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.scale import share
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Section

PROSE = prose(__file__, "comparison")
NAMES = {
    "this_model": "This model",
    "mantel_haenszel": "Mantel-Haenszel",
    "peto": "Peto",
    "inverse_variance": "Inverse variance",
    "reml": "REML with Hartung-Knapp",
    "reml_moderators": "REML meta-regression with Hartung-Knapp",
}
COMMON = ("mantel_haenszel", "peto", "inverse_variance")  # the methods that assume one effect
FEW, FEWEST = 10, 4  # studies
SPARSE = 0.15  # the share of studies with a zero cell


def comparison_section(results: Results) -> Section:
    table, words = _methods(results), results.words
    cells = pd.DataFrame([_worded(results, row) for _, row in table.iterrows()])
    found, reasons = disagreements(results), []
    if found:
        differing = {method for methods in found.values() for method in methods}
        reasons = list(_reasons(results, differing)) or [PROSE.weighting(words.varies)]
    named = {way: _named(methods) for way, methods in found.items()}
    verdict = PROSE.verdict(
        words, named, results.side(results.name), _named(list(_comparable(results).index))
    )
    common = [method for method in table.index if method in COMMON]
    listing = Listing(cells, PROSE.caption(words, _named(common), len(common)), "methods_compared")
    return Section(
        "Beside the classical methods", [verdict, listing, *reasons, PROSE.conventions(words, table.index)]
    )


def warning(results: Results) -> str:
    """For the top of the report: the methods that reach another conclusion, or another size."""
    if "methods_compared" not in results.tables:
        return ""
    table = _methods(results)
    methods = [method for way, some in disagreements(results).items() if way != "narrow" for method in some]
    given = [f"{_name(method)} gives {_estimate(results, table.loc[method])}" for method in methods]
    return PROSE.warning(given) if given else ""


def disagreements(results: Results) -> dict[str, list[str]]:
    """The methods that differ from this model, by how: their own interval's side, "outside" or "narrow"."""
    model, words = _methods(results).loc["this_model"], results.words
    is_same_quantity = not words.at_baseline  # a classical risk difference is at the studies' own risks
    ways: dict[str, list[str]] = {}
    for method, row in _comparable(results).iterrows():
        if side(row, words.measure.null) != side(model, words.measure.null):
            way: str = side(row, words.measure.null)
        elif is_same_quantity and not model["lower"] <= row["estimate"] <= model["upper"]:
            way = "outside"
        elif (
            is_same_quantity
            and method not in COMMON
            and width(model, words.measure) > 2 * width(row, words.measure)
        ):
            way = "narrow"
        else:
            continue
        ways.setdefault(way, []).append(method)
    return ways


def _worded(results: Results, row: pd.Series) -> dict[str, str]:
    """I² stands only beside a tau, from which it is worked out."""
    words, is_own = results.words, row.name == "this_model"
    fixed_tau = results.fixed if words.at_baseline and not is_own else results.fixed_tau
    q = numbers.MISSING if np.isnan(row["q"]) else f"{row['q']:,.1f}, {p_value(row['q_p_value'])}"
    name = NAMES[row.name] + (words.at if row.name in ("this_model", "reml_moderators") else "")
    return {
        "Method": name + (words.at_baseline if is_own else ""),
        "Studies": numbers.count(row["studies"]),
        f"{words.heading} ({words.level} interval)": _estimate(results, row),
        "Tau": fixed_tau.number(row["tau"]),
        "I²": numbers.MISSING if np.isnan(row["tau"] + row["i_squared"]) else share(row["i_squared"]),
        "Cochran's Q": q,
    }


def _estimate(results: Results, row: pd.Series) -> str:
    return (
        "No estimate"
        if np.isnan(row["estimate"])
        else results.fixed.estimate(row.rename({"estimate": "median"}))
    )


def _reasons(results: Results, differing: set[str]) -> Iterator[str]:
    table, totals, words = _methods(results), results.row("totals"), results.words
    random = table.loc["reml_moderators" if words.at else "reml"]
    if common := [method for method in COMMON if method in differing and words.varies]:
        if random["tau"] == 0:
            yield PROSE.zero_tau()
        else:
            yield PROSE.common_effect(_named(common), len(common), _dominant(results.tables["studies"]))
    if (
        "peto" in differing
        and abs(np.log(table["estimate"]["peto"] / table["estimate"]["mantel_haenszel"])) > 0.1
    ):
        yield PROSE.peto_bias()
    if totals.get("studies_with_a_zero_cell", 0) >= SPARSE * totals["studies"]:
        yield PROSE.sparse(totals, words)
    if random.name in differing and not words.varies:
        yield PROSE.no_tau()
    if random.name in differing and random["variance_factor"] < 0.8 and not _is_wider(results, random):
        yield PROSE.little_scatter()
    if random.name in differing and random["studies"] <= FEWEST and _is_wider(results, random):
        yield PROSE.wide_t(random["studies"])
    if totals["studies"] < FEW and words.varies and (random.name in differing or random["tau"] == 0):
        yield PROSE.few_studies(totals["studies"])


def _is_wider(results: Results, row: pd.Series) -> bool:
    measure = results.words.measure
    return width(row, measure) > width(results.estimate(results.name), measure)


def _dominant(studies: pd.DataFrame) -> dict[str, object] | None:
    """A study that has much more weight under a common effect."""
    common = studies[
        "weight_mantel_haenszel" if "weight_mantel_haenszel" in studies else "weight_inverse_variance"
    ]
    at = common.fillna(0).idxmax()
    if common[at] > max(1.2 * studies["weight"][at], 0.1):
        return {"study": studies["study"][at], "common": common[at], "own": studies["weight"][at]}
    return None


def _methods(results: Results) -> pd.DataFrame:
    return results.tables["methods_compared"].set_index("method")


def _name(method: str) -> str:
    return "the inverse-variance method" if method == "inverse_variance" else NAMES[method]


def _named(methods: list[str]) -> str:
    return numbers.listed(map(_name, methods))


def _comparable(results: Results) -> pd.DataFrame:
    """The classical estimates of what this model estimates."""
    table = _methods(results).drop("this_model").dropna(subset="estimate")
    return table[table.index == "reml_moderators"] if results.words.at else table
