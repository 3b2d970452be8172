"""How a part appears in the overview's tables."""

from collections.abc import Sequence

import pandas as pd

from ratepool.reporting.numbers import MISSING
from ratepool.reporting.overview import Finished, PartResult, Unfinished
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Cell

PROSE = Prose(__file__, "general")


def state_of(part: PartResult) -> str:
    if isinstance(part, Finished):
        return part.verdict
    return "not_analysed" if part.reason else "not_finished"


def remarks_on(part: PartResult) -> list[str]:
    if isinstance(part, Unfinished):
        return [part.reason or PROSE.not_finished()]
    cause = [] if part.verdict == "pass" else [part.summary["verdict"]["cause"]]
    return [*cause, *part.summary["misfits"], *([PROSE.prior_only()] if ignores_data(part) else [])]


def ignores_data(part: PartResult) -> bool:
    return isinstance(part, Finished) and getattr(part.settings, "prior_only", False)


def interval_levels(parts: Sequence[Finished]) -> list[float]:
    return sorted({part.settings.interval for part in parts})


def linked(part: PartResult, text: str) -> Cell:
    return Cell(text, part.link if isinstance(part, Finished) else "")


def headline_cells(parts: Sequence[PartResult]) -> pd.DataFrame:
    """Where all have one headline, its label heads the column."""
    headlines = [part.headline for part in parts]
    labels = {headline["label"] for headline in headlines if headline}
    texts = [headline.get("text", MISSING) for headline in headlines]
    if len(labels) == 1:
        return pd.DataFrame({labels.pop(): texts})
    return pd.DataFrame(
        {"Headline": [headline.get("label", "") for headline in headlines], "Estimate": texts}
    )


def checks_cell(part: PartResult) -> Cell:
    state = state_of(part)
    text = state.replace("_", " ").capitalize()
    if isinstance(part, Finished) and part.summary["misfits"]:
        text += ", with a misfit"
    if ignores_data(part):
        text += ", priors only"
    return Cell(
        text, tone="fail" if state in ("fail", "not_finished") else "caution" if remarks_on(part) else ""
    )
