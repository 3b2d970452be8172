"""The section on the studies: what goes into the forest plot, and what it shows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ratepool.designs.meta.reporting.forest import Frame, Line, axis_limits, forest_plot
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.templates import prose
from ratepool.designs.meta.reporting.words import capitalised, studies
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Plot, Section
from ratepool.reporting.style import wrap

PROSE = prose("forest")
STUDIES_PER_PAGE = 45
MOST_DRAWN = 225  # beyond this, one page shows the most precise


def forest_section(results: Results) -> Section:
    table, words = results.tables["studies"], results.words
    every = _study_lines(table)
    drawn = table.index
    if len(table) > MOST_DRAWN:
        drawn = table["standard_error"].nsmallest(STUDIES_PER_PAGE).index.sort_values()
    lines = _arranged(results, {row: every[row] for row in drawn})
    closing = _closing_lines(results)
    headings = [
        "Study",
        *(f"{wrap(capitalised(arm), 14)}\nn/N" for arm in (words.treated, words.control)),
        *(f"{kind}\n({words.level} interval)" for kind in ("Observed", "Model")),
    ]
    pooled = None if words.at else results.estimate("odds_ratio")["median"]
    frame = Frame(headings, axis_limits([*lines, *closing]), words.sides(), pooled)

    pages = _pages(lines, -(-len(drawn) // STUDIES_PER_PAGE))
    blocks: list[str | Plot | Listing] = [
        Plot(
            "forest" if number == 1 else f"forest_{number}",
            partial(forest_plot, page, closing, frame),
            f"Forest plot of the odds ratios for {words.events} in "
            f"{studies(sum(line.kind == 'study' for line in page))}, as observed and as shrunken by the "
            "model, with the pooled estimate and the prediction interval.",
            PROSE.page(number, len(pages), _finding(results, len(drawn))),
        )
        for number, page in enumerate(pages, 1)
    ]
    if len(table) > STUDIES_PER_PAGE:
        names = ["Study", *(f"{capitalised(arm)}, n/N" for arm in (words.treated, words.control))]
        cells = pd.DataFrame([line.texts for line in every], columns=[*names, "Observed", "Shrunken"])
        blocks.append(Listing(cells, f"Each study's odds ratio and {words.level} interval.", "studies", True))
    return Section("The studies", blocks)


def _finding(results: Results, drawn: int) -> str:
    table = results.tables["studies"]
    below, above = (table["observed_odds_ratio"] < 1).sum(), (table["observed_odds_ratio"] > 1).sum()
    clear = ((table["observed_upper"] < 1) | (table["observed_lower"] > 1)).sum()
    lowest, highest = (
        numbers.number(table.loc[row, "shrunken_median"], table.loc[row, "shrunken_mcse_median"], digits=2)
        for row in (table["shrunken_median"].idxmin(), table["shrunken_median"].idxmax())
    )
    return PROSE.finding(results, below, above, clear, lowest, highest, drawn)


def _study_lines(table: pd.DataFrame) -> list[Line]:
    lines, least_error = [], table["standard_error"].min()
    for row in table.to_dict("records"):
        shrunken = {key.removeprefix("shrunken_"): row[key] for key in row if key.startswith("shrunken_")}
        observed = {
            "median": row["observed_odds_ratio"],
            "lower": row["observed_lower"],
            "upper": row["observed_upper"],
        }
        known = not np.isnan(observed["median"])
        texts = [row["study"], *_counts(row), _text(observed) if known else "No estimate", _text(shrunken)]
        precision = (least_error / row["standard_error"]) ** 2 if known else 0
        lines.append(
            Line(
                "study",
                texts,
                _ends(shrunken),
                _ends(observed) if known else None,
                precision,
                row["zero_cell"],
            )
        )
    return lines


def _arranged(results: Results, lines: dict[int, Line]) -> list[Line]:
    """In the file's order. Where the only moderator has subgroups, they are set apart with a diamond each."""
    moderators = results.moderators
    if len(moderators.stated) != 1 or "subgroups" not in results.tables:
        return list(lines.values())
    (name,) = moderators.stated
    column, arranged = results.tables["studies"][f"moderator_{name}"], []
    for level, (_, row) in zip(moderators.levels(name), results.tables["subgroups"].iterrows(), strict=True):
        arranged += [
            Line("heading", _texts(f"{name}: {moderators.written(name, level)}")),
            *(line for position, line in lines.items() if column[position] == level),
            Line("pooled", _texts(f"Subgroup, {studies(row['studies'])}", _text(row)), _ends(row)),
        ]
    return arranged


def _closing_lines(results: Results) -> list[Line]:
    pooled, prediction = results.estimate("odds_ratio"), results.row("prediction_interval")
    at, counts = results.words.at, _counts(results.row("totals"))
    tau = numbers.estimate(_two_decimals(results.estimate("tau")))
    new = Line(
        "prediction", _texts("Prediction interval", _text(prediction).partition(" ")[2]), _ends(prediction)
    )
    if at:
        return [
            Line("note", ["All studies", *counts, "", ""]),
            Line("pooled", _texts(f"Pooled{at}", _text(pooled)), _ends(pooled)),
            new,
            Line("note", _texts("Remaining tau", tau)),
        ]
    i_squared = results.tables["methods_compared"].set_index("method").loc["mantel_haenszel", "i_squared"]
    return [
        Line("pooled", ["Pooled", *counts, "", _text(pooled)], _ends(pooled)),
        new,
        Line("note", _texts("Tau", tau)),
        Line("note", ["I² (Cochran's Q)", "", "", numbers.percent(i_squared, 0.01), ""]),
    ]


def _texts(label: str, estimate: str = "") -> list[str]:
    return [label, "", "", "", estimate]


def _pages(lines: list[Line], pages: int) -> list[list[Line]]:
    """Even shares of the studies. A subgroup's heading stays with the study after it."""
    positions = [
        i - (i > 0 and lines[i - 1].kind == "heading") for i, line in enumerate(lines) if line.kind == "study"
    ]
    starts = [0, *(part[0] for part in np.array_split(positions, pages)[1:])]
    return [lines[start:end] for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)]


def _counts(row: Any) -> list[str]:
    return [f"{row[f'{arm}_events']:,}/{row[f'{arm}_total']:,}" for arm in ("treated", "control")]


def _ends(row: Any) -> tuple[float, float, float]:
    return row["median"], row["lower"], row["upper"]


def _text(row: Any) -> str:
    return numbers.estimate(_two_decimals(row))


def _two_decimals(row: Any) -> dict[str, float]:
    """As journals print ratios, unless the values or their interval are too small to show that way."""
    limited: dict[str, float] = {}
    for key in ("median", "lower", "upper"):
        finest = min(0.01, row[key] / 2, (row["upper"] - row["lower"]) / 5)
        limited |= {key: row[key], f"mcse_{key}": max(row.get(f"mcse_{key}", 0.0), finest)}
    return limited
