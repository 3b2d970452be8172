"""The paired forest plots of sensitivity and specificity."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from ratepool.designs.accuracy.counts import CELLS
from ratepool.designs.accuracy.reporting.points import SummaryPoint
from ratepool.designs.accuracy.reporting.results import PERCENT, Results
from ratepool.designs.accuracy.reporting.words import prose
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.reporting import forest, forest_lines
from ratepool.designs.meta.reporting.forest import ForestColumn, ForestLayout
from ratepool.designs.meta.reporting.forest_marks import Axis, ForestLine
from ratepool.designs.meta.reporting.phrases import studies
from ratepool.reading.spelling import fold
from ratepool.reporting import numbers
from ratepool.reporting.numbers import capital
from ratepool.reporting.report import Listing, Plot, Section
from ratepool.reporting.style import wrap

PROSE = prose("studies")


def forest_section(results: Results) -> Section:
    table, descriptors = results.tables["studies"], results.data.descriptors
    sizes = table[CELLS].sum(axis=1)
    every = drawn = {at: _study(results, table.loc[at]) for at in _order(results)}
    if len(table) > forest.MOST_DRAWN:
        largest = sizes.groupby(table["group"]).nlargest(
            max(1, forest.STUDIES_PER_PAGE // len(results.groups))
        )
        drawn = {at: line for at, line in every.items() if at in largest.index.get_level_values(-1)}
    lines = list(_arranged(results, drawn))
    whole = results.summaries[0]
    closing = [] if whole.key or not results.varies else list(_summary(results, whole))
    axis, columns = _axis([*lines, *closing]), _columns(results)
    frame = ForestLayout(columns, axis, key=forest_lines.bias_key(descriptors.judgements), beside=[axis])

    pages = forest.paginated(lines)
    blocks: list[str | Plot | Listing] = [
        Plot(
            "forest" if number == 1 else f"forest_{number}",
            partial(forest.forest_plot, page, closing, frame),
            "Paired forest plots of each study's sensitivity and specificity.",
            PROSE.forest(results, table, len(drawn), number, len(pages)),
        )
        for number, page in enumerate(pages, 1)
    ]
    listed = table.loc[list(every)]
    further = {capital(results.data.by): listed["group"].tolist()} if results.data.by else {}
    values = {measure: listed[measure] for measure in MEASURES}
    blocks += forest.as_tables(list(every.values()), closing, frame, PROSE.table(), further, values)
    return Section("The studies" if results.varies else "The study", blocks)


def _columns(results: Results) -> list[ForestColumn]:
    descriptors, level = results.data.descriptors, numbers.level(results.settings.interval)
    return [
        *forest_lines.naming_columns(descriptors),
        *(ForestColumn(key, key.upper()) for key in CELLS),
        *(ForestColumn(measure, f"{measure.capitalize()}, %\n({level} interval)") for measure in MEASURES),
        *(ForestColumn(f"{measure}_plot", measure.capitalize(), "plot") for measure in MEASURES),
        *forest_lines.bias_columns(descriptors),
    ]


def _study(results: Results, row: pd.Series) -> ForestLine:
    cells = forest_lines.describing_cells(results.data.descriptors, row)
    cells |= {key: numbers.count(row[key]) for key in CELLS}
    if results.settings.test and results.settings.subgroups and results.settings.subgroups in results.levels:
        cells["label"] = wrap(
            f"{row['study']} ({row[f'moderator_{results.settings.subgroups}']})", forest_lines.LABEL
        )
    marks = []
    for measure in MEASURES:
        ends = {"median": row[measure], "lower": row[f"{measure}_lower"], "upper": row[f"{measure}_upper"]}
        is_known = not np.isnan(ends["median"])
        cells[measure] = results.percent[measure].estimate(ends) if is_known else "Not estimable"
        marks.append(forest_lines.ends(ends) if is_known else None)
    return ForestLine(
        "study", cells, None, marks[0], 0.3, beside=[ForestLine("study", {}, None, marks[1], 0.3)]
    )


def _arranged(results: Results, lines: dict[int, ForestLine]) -> Iterator[ForestLine]:
    for group in results.groups:
        if group.key:
            yield ForestLine(
                "heading", {"label": wrap(f"{results.data.by}: {group.key}", forest_lines.RUNNING)}
            )
        yield from (line for at, line in lines.items() if group.members[at])
        if group.key and results.varies:
            yield from _summary(results, group)


def _summary(results: Results, point: SummaryPoint) -> Iterator[ForestLine]:
    count = studies(results.of("totals", point)["studies"].item())
    rows = {measure: results.estimate(point.name(measure)) for measure in MEASURES}
    cells = {measure: results.percent[measure].estimate(row) for measure, row in rows.items()}
    label = f"Summary, {count}" if point.key or not results.data.by else f"All {count}"
    yield _paired("pooled", {"label": label, **cells}, rows)
    if not results.has_few:
        rows = results.predicted(point)
        cells = {measure: f"({results.percent[measure].span(row)})" for measure, row in rows.items()}
        yield _paired("prediction", {"label": "Prediction interval", **cells}, rows)


def _paired(kind: Literal["pooled", "prediction"], cells: dict[str, str], rows: dict[str, Any]) -> ForestLine:
    first, second = map(forest_lines.ends, rows.values())
    return ForestLine(kind, cells, first, beside=[ForestLine(kind, {}, second)])


def _axis(lines: list[ForestLine]) -> Axis:
    """One for both plots. It starts from zero, unless the studies and summaries all lie well above that."""
    marked = [*lines, *(beside for line in lines for beside in line.beside)]
    drawn = np.array([each for line in marked for each in (line.observed, line.modelled) if each])
    lowest = min(drawn[:, 0].min(), np.quantile(drawn[:, 1], 0.05))
    start = next((low for low in (0.9, 0.8, 0.5) if low < lowest), 0)
    return Axis(PERCENT.measure, (start, 1), None, None, steps=2)


def _order(results: Results) -> pd.Index:
    table, order = results.tables["studies"], results.settings.forest.order
    added = table[CELLS] + 0.5
    own = {"effect": -added["tp"] * added["tn"] / (added["fp"] * added["fn"]), "weight": -added.sum(axis=1)}
    if fold(order) in MEASURES:
        own[order] = -table[fold(order)]
    return forest_lines.in_order(table, results.data.descriptors, order, own)
