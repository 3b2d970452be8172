"""Forest plots with a line for each comparison."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ratepool.designs.meta.reporting.forest import ForestColumn, ForestLayout, forest_plot
from ratepool.designs.meta.reporting.forest_marks import MARKS, Axis, ForestLine
from ratepool.designs.network.reporting.results import Results
from ratepool.reporting import numbers
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.style import wrap

SQUARE, _, DOT = MARKS.values()
WEIGHT = 0.35  # which sets the size of a square


def against_reference(results: Results) -> Figure:
    words, totals = results.words, results.tables["treatments"]
    table = results.against_reference.loc[[at for at in results.order if at != results.data.reference]]
    lines = []
    for at, row in table.iterrows():
        cells = {
            "label": wrap(row["label"], 28),
            "studies": numbers.count(totals["studies"][at]),
            "direct": numbers.count(row["direct_studies"]),
            "estimate": words.fixed.estimate(row),
            "new": words.prediction(row) if results.varies else "",
        }
        new = (row["median"], row["prediction_lower"], row["prediction_upper"]) if results.varies else None
        lines.append(ForestLine("study", cells, new, (row["median"], row["lower"], row["upper"]), WEIGHT))
    columns = [
        ForestColumn("label", wrap(f"Against {words.reference}", 28), "text"),
        ForestColumn("studies", "Studies"),
        ForestColumn("direct", "Direct"),
        ForestColumn("plot", wrap(words.axis, 30), "plot"),
        ForestColumn("estimate", f"Estimate\n({words.level} interval)"),
        *([ForestColumn("new", "Prediction\ninterval")] if results.varies else []),
    ]
    marks = {"Network estimate": SQUARE, "True effect in a new study": DOT} if results.varies else {}
    return _plot(results, lines, columns, words.sides("the treatment", words.reference), marks)


def direct_and_indirect(results: Results, table: pd.DataFrame) -> Figure:
    words, names, lines = results.words, results.data.names, []
    for (own, other), row in zip(table.index, table.to_dict("records"), strict=True):
        direct, indirect = (source_of(row, source) for source in ("direct", "indirect"))
        cells = {
            "label": wrap(f"{names[own]} vs {names[other]}", 28),
            "direct": words.fixed.estimate(direct),
            "indirect": words.fixed.estimate(indirect),
            "tail": tail_text(row["tail_probability"]) + ("*" if row["conflict"] else ""),
        }
        lines.append(ForestLine("study", cells, tuple(indirect.values()), tuple(direct.values()), WEIGHT))  # type: ignore[arg-type]
    columns = [
        ForestColumn("label", "Comparison", "text"),
        ForestColumn("plot", wrap(words.axis, 30), "plot"),
        *(
            ForestColumn(key, f"{key.capitalize()}\n({words.level} interval)")
            for key in ("direct", "indirect")
        ),
        ForestColumn("tail", "Tail\nprob."),
    ]
    marks = {"Direct evidence": SQUARE, "Indirect evidence": DOT}
    return _plot(results, lines, columns, words.sides("the first", "the second"), marks)


def source_of(row: Mapping[Any, Any], source: str) -> dict[str, float]:
    return {end: row[f"{source}_{end}"] for end in ENDS}


def tail_text(tail: float) -> str:
    return "<0.001" if tail < 0.001 else f"{np.minimum(tail, 0.99):.{3 if tail < 0.1 else 2}f}"


def _plot(
    results: Results,
    lines: list[ForestLine],
    columns: list[ForestColumn],
    sides: tuple[str, str],
    marks: Mapping[str, Any],
) -> Figure:
    return forest_plot(
        lines, [], ForestLayout(columns, Axis.around(lines, results.words.measure, sides, None), marks)
    )
