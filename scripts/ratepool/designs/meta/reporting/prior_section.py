"""How far the answer rests on the prior for tau."""

from functools import partial

import pandas as pd

from ratepool.designs.meta.reporting.figures import implied_prior
from ratepool.designs.meta.reporting.phrases import prose, side, width
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.tau_priors import MODERATE
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.report import Listing, Plot

PROSE = prose(__file__, "priors")
MUCH_WIDER = 1.5  # the interval under the wider prior, over that under the narrower


def blocks(results: Results) -> list[str | Plot | Listing]:
    if "tau_priors" not in results.tables:
        return []
    is_arms, words = results.settings.pooling == "arms", results.words
    names = {"narrower": "Narrower", "as_set": "Default" if is_arms else "As set", "wider": "Wider"}
    rows = [
        _cells(
            results,
            f"{names[row['priors']]}: {row['prior']}",
            row,
            {key: row.get(f"tau_{key}") for key in ENDS},
        )
        for row in results.tables["tau_priors"].to_dict("records")
    ]
    if not is_arms:
        caption = f"Medians and {words.level} intervals, from the same draws with other weights."
        return [
            PROSE.contrasts(results, *_effect(results)),
            Listing(pd.DataFrame(rows), caption, "tau_priors"),
        ]
    own = _cells(results, "Implied by this model", results.estimate(results.name), results.estimate("tau"))
    caption = (
        f"Medians and {words.level} intervals. The last three rows are from the contrast-based model"
        f"{' with no moderators' if words.at else ''}."
    )
    plot = Plot(
        "tau_prior",
        partial(implied_prior, results.tables["tau_implied"]),
        "The posterior of tau, the prior that the arm-based model implies for it, and the default prior.",
        PROSE.implied(results.row("tau_implied"), MODERATE),
    )
    return [plot, Listing(pd.DataFrame([own, *rows]), caption, "tau_priors")]


def warning(results: Results) -> str:
    """For the top of the report."""
    if "tau_priors" not in results.tables:
        return ""
    rows = _rows(results)
    if results.settings.pooling == "arms":
        return PROSE.default_answer(results, rows["as_set"]) if "as_set" in rows else ""
    is_decisive, is_much_wider = _effect(results)
    return PROSE.warning(results, rows, is_decisive) if is_decisive or is_much_wider else ""


def _rows(results: Results) -> dict[str, pd.Series]:
    """Those with an estimate."""
    return dict(results.tables["tau_priors"].set_index("priors").dropna(subset="median").iterrows())


def _effect(results: Results) -> tuple[bool, bool]:
    """Whether the prior decides the interval's side, and whether it changes the interval's width by much."""
    rows, measure = _rows(results).values(), results.words.measure
    widths = [width(row, measure) for row in rows]
    return len({side(row, measure.null) for row in rows}) > 1, max(widths) > MUCH_WIDER * min(widths)


def _cells(results: Results, prior: str, effect: pd.Series | dict, tau: pd.Series | dict) -> dict[str, str]:
    is_known = not pd.isna(effect.get("median"))
    return {
        "Prior on tau": prior,
        results.words.heading: results.fixed.estimate(effect) if is_known else "unreliable",
        "Tau": results.fixed_tau.estimate(tau) if is_known else "unreliable",
    }
