"""The section that sets this model beside the classical methods, and says why they differ."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.words import p_value, side, studies
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Section

NAMES = {
    "this_model": "This model",
    "mantel_haenszel": "Mantel-Haenszel",
    "peto": "Peto",
    "reml": "REML with Hartung-Knapp",
    "reml_moderators": "REML meta-regression with Hartung-Knapp",
}
CONVENTIONS = (
    "The classical methods follow the conventions of metafor. All leave out studies in which nobody, or "
    "everybody, had the event. The inverse-variance method (REML) adds 0.5 to each cell of a study with a "
    "zero cell; the Mantel-Haenszel and Peto estimates use the counts as they are. I² comes from Cochran's "
    "Q for those two, and from tau for the others."
)
FINEST_Q = 0.001
FEW = 10  # studies
SPARSE = 0.15  # the share of studies with a zero cell


def comparison_section(results: Results) -> Section:
    table = _methods(results)
    cells = pd.DataFrame([_worded(results, row) for _, row in table.iterrows()])
    caption = "Mantel-Haenszel and Peto assume one common effect. The others let it vary between studies."
    reasons = []
    if found := disagreements(results):
        verdict = " ".join(["The methods disagree.", *(way.format(_named(found[way])) for way in found)])
        reasons = list(_reasons(results, {method for methods in found.values() for method in methods})) or [
            "The methods weight the studies differently, and this model allows more fully for the "
            "uncertainty in tau."
        ]
    elif agreeing := list(_comparable(results).index):
        verdict = f"This model agrees with {_named(agreeing)} in its conclusion, and roughly in size."
    else:
        verdict = "No classical method gives a comparable estimate from these counts."
    if results.words.at:
        verdict += " The other methods ignore the moderators, and so answer a different question."
    listing = Listing(cells, caption, "methods_compared")
    return Section("Beside the classical methods", [verdict, listing, *reasons, *_tau(results), CONVENTIONS])


def _worded(results: Results, row: pd.Series) -> dict[str, str]:
    estimate, share, tau_error, share_error = row.rename({"odds_ratio": "median"}), row["i_squared"], 0, 0
    if row.name == "this_model":
        estimate, tau_error = results.estimate("odds_ratio"), results.estimate("tau")["mcse_median"]
        share_error = 2 * share * (1 - share) * tau_error / row["tau"]
    q = numbers.MISSING
    if not np.isnan(row["q"]):
        q = f"{numbers.number(row['q'], FINEST_Q)}, {p_value(row['q_p_value'])}"
    return {
        "Method": NAMES[row.name] + results.words.at * (row.name in ("this_model", "reml_moderators")),
        "Studies": numbers.count(row["studies"]),
        f"Odds ratio ({results.words.level} interval)": (
            "No estimate" if np.isnan(row["odds_ratio"]) else numbers.estimate(estimate)
        ),
        "Tau": numbers.number(row["tau"], tau_error, digits=2),
        "I²": numbers.percent(share, max(0.01, share_error)),
        "Cochran's Q": q,
    }


def disagreements(results: Results) -> dict[str, list[str]]:
    """The methods that differ from this model, by a sentence that says how and has a gap for their names."""
    model = _methods(results).loc["this_model"]
    ways: dict[str, list[str]] = {}
    where = {"lower": "lies below 1", "higher": "lies above 1", "unclear": "includes 1"}
    for method, row in _comparable(results).iterrows():
        if side(row) != side(model):
            way = f"This model's interval {where[side(model)]}, but the interval by {{}} {where[side(row)]}."
        elif not model["lower"] <= row["odds_ratio"] <= model["upper"]:
            way = "The estimate by {} lies outside this model's interval."
        elif _width(model) > 2 * _width(row):
            way = "This model's interval is more than twice as wide, on the log scale, as that by {}."
        else:
            continue
        ways.setdefault(way, []).append(method)
    return ways


def _reasons(results: Results, differing: set[str]) -> Iterator[str]:
    table, totals, random = _methods(results), results.row("totals"), _counterpart(results)
    if random["tau"] == 0:
        yield (
            "REML puts tau at zero, so every classical interval treats the studies as sharing one effect. "
            "This model allows for the larger values of tau that the counts cannot rule out."
        )
    elif differing & {"mantel_haenszel", "peto"}:
        text = (
            "Mantel-Haenszel and Peto ignore differences between studies, which narrows their intervals and "
            "gives large studies more say."
        )
        each = results.tables["studies"]
        heaviest = each.loc[each["weight_mantel_haenszel"].fillna(0).idxmax()]
        weights = heaviest["weight_mantel_haenszel"], heaviest["weight_reml"]
        if weights[0] > max(1.2 * weights[1], 0.1):
            heavy, light = (numbers.percent(weight, digits=2) for weight in weights)
            text += f" One study ({heaviest['study']}) has {heavy} of the Mantel-Haenszel weight"
            text += f", against {light} of REML's."
        yield text
    if (
        "peto" in differing
        and abs(np.log(table["odds_ratio"]["peto"] / table["odds_ratio"]["mantel_haenszel"])) > 0.1
    ):
        yield "Peto's approximation is biased when the effect is large or the arms differ much in size."
    if (zeros := totals["studies_with_a_zero_cell"]) >= SPARSE * totals["studies"]:
        left_out = totals["studies_left_out_of_classical_pooling"]
        yield (
            f"The counts are sparse: {numbers.count(zeros, 'study has', 'studies have')} a zero cell. "
            "Adding 0.5 tends to pull the REML estimate towards 1, and normal approximations are poor with "
            "so few events."
            + f" Classical pooling also leaves out {studies(left_out)}, which this model keeps."
            * bool(left_out)
        )
    if random.name in differing and random["variance_factor"] < 0.8:
        yield (
            "The studies scatter less than chance predicts. That shrinks the Hartung-Knapp standard error "
            "below the unadjusted one, so its interval may be too narrow."
        )
    if totals["studies"] < FEW:
        yield (
            f"With only {studies(totals['studies'])}, the counts say little about tau. This model's interval "
            "then rests partly on its priors for the SDs and the correlation."
        )


def _tau(results: Results) -> Iterator[str]:
    """Why this model's tau is the larger, where it clearly is."""
    own, classical = results.estimate("tau")["median"], _counterpart(results)["tau"]
    if own > 1.2 * classical and own - classical > 0.05:
        yield (
            "This model's tau is larger than REML's. REML reports the single best-fitting value, which can "
            "be zero, while the median here allows for every value that the counts leave open. Tau here "
            "also follows from each arm's SD between studies and their correlation. Where control risks "
            "vary widely, a small tau needs a correlation very near 1, to which a flat prior on the "
            "correlation gives little weight."
        )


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
