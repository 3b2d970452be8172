"""The forest plot, laid out in inches so that its columns fit their text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from ratepool.arrays import Floats
from ratepool.designs.meta.reporting import forest_marks
from ratepool.designs.meta.reporting.forest_marks import Axis, ForestLine
from ratepool.reporting.report import Listing, SmallPrint
from ratepool.reporting.style import INK, LIGHT, WIDTH, blank_figure, wrap

SIZE = 7.5  # points
LINE, PADDING, GAP, MARGIN, LEAST_PLOT, SYMBOL = 0.125, 0.085, 0.13, 0.08, 2.3, 0.15  # inches
LETTERS_PER_INCH = 14
STUDIES_PER_PAGE = 45
MOST_DRAWN = 225  # beyond this, one page shows the heaviest


@dataclass(frozen=True)
class ForestColumn:
    key: str  # in a line's cells
    heading: str
    kind: Literal["text", "number", "symbol", "plot"] = "number"


@dataclass(frozen=True)
class ForestLayout:
    """What the pages of one plot share. The first column has the lines' labels."""

    columns: Sequence[ForestColumn]
    axis: Axis
    marks: Mapping[str, dict[str, Any]] = field(default_factory=dict)  # the legend: a label to its look
    key: str = ""  # to the symbols
    beside: Sequence[Axis] = ()  # of the columns that are plots, after the first


def forest_plot(body: Sequence[ForestLine], closing: Sequence[ForestLine], frame: ForestLayout) -> Figure:
    figure, columns = blank_figure(1), frame.columns
    header = ForestLine("header", {column.key: column.heading for column in columns})
    lines = [header, *body, *closing]
    lefts, widths = _places(figure, lines, columns)
    width = lefts[-1] + widths[-1] + MARGIN + (GAP if columns[-1].kind == "plot" else 0)  # for its last tick
    plot, *further = (at for at, column in enumerate(columns) if column.kind == "plot")

    sides = _sides(frame.axis, lefts[plot], widths[plot], width)
    key = wrap(frame.key, int(width * (LETTERS_PER_INCH + 3)))
    key_height = LINE * (key.count("\n") + 1.5) if key else 0
    foot = key_height + (0.56 if frame.marks else 0.32) + LINE * max(map(_depth, sides), default=0)
    heights = np.array([PADDING + LINE * max(map(_depth, line.cells.values())) for line in lines])
    tops = foot + heights[::-1].cumsum()[::-1]
    middles, height = tops - heights / 2, tops[0] + MARGIN
    figure.set_size_inches(width, height)

    for line, y in zip(lines, middles, strict=True):
        for column, left, room in zip(columns, lefts, widths, strict=True):
            if text := line.cells.get(column.key):
                _write(figure, line, column, text, left, room, y)
    for y, colour in ((tops[1], INK), *([(tops[1 + len(body)], LIGHT)] if closing else [])):
        rule = Line2D([MARGIN / width, 1 - MARGIN / width], [y / height] * 2, color=colour, lw=0.7)
        figure.add_artist(rule)

    def axes_of(column: int) -> Axes:
        box = (lefts[column] / width, foot / height, widths[column] / width, (tops[1] - foot) / height)
        return figure.add_axes(box, ylim=(foot, tops[1]), yticks=[])

    axes, placed = axes_of(plot), list(zip(middles.tolist(), lines, strict=True))
    forest_marks.draw(axes, frame.axis, placed)
    _label_sides(axes, sides, frame.axis.null)
    for at, axis in enumerate(frame.beside):
        marks = [(y, line.beside[at]) for y, line in placed if line.beside]
        forest_marks.draw(axes_of(further[at]), axis, marks)
    if frame.marks:
        handles = [
            Line2D([], [], lw=0.8, ms=3.5, mew=0.6, label=label, **look)
            for label, look in frame.marks.items()
        ]
        place = (0.5, key_height / height)
        figure.legend(
            handles=handles, loc="lower center", bbox_to_anchor=place, ncols=len(handles), fontsize=7
        )
    if key:
        figure.text(MARGIN / width, MARGIN / height, key, size=7, va="bottom")
    return figure


def paginated(lines: list[ForestLine]) -> list[list[ForestLine]]:
    """Even shares of the studies. A subgroup's heading stays with the study after it."""
    positions = [
        i - (i > 0 and lines[i - 1].kind == "heading") for i, line in enumerate(lines) if line.kind == "study"
    ]
    pages = -(-len(positions) // STUDIES_PER_PAGE)
    starts = [0, *(part[0] for part in np.array_split(positions, pages)[1:])]
    return [lines[start:end] for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)]


def as_tables(
    lines: Sequence[ForestLine],
    closing: Sequence[ForestLine],
    frame: ForestLayout,
    caption: str,
    further: Mapping[str, Sequence[str]],
    values: Mapping[str, ArrayLike],
) -> list[str | Listing]:
    """The plot's text as a table for a manuscript. A long one can be searched, and has no totals.

    `further` has more columns of the studies, by heading, and `values` what a column sorts on, by its key.
    """
    is_long = len(lines) > STUDIES_PER_PAGE
    totals = [] if is_long else [line for line in closing if not line.runs_on]
    shown = [column for column in frame.columns if column.kind != "plot"]
    headings = {column.key: " ".join(column.heading.split()) for column in shown}
    cells = pd.DataFrame(
        [[" ".join(line.cells.get(key, "").split()) for key in headings] for line in [*lines, *totals]],
        columns=list(headings.values()),
    )
    for at, (heading, texts) in enumerate(further.items(), 1):
        cells.insert(at, heading, [*texts, *[""] * len(totals)], allow_duplicates=True)
    sorted_on = {heading: values[key] for key, heading in headings.items() if key in values}
    notes = [f"{line.cells['label']}." for line in closing if line.kind == "note"]
    footnote = " ".join([*notes, frame.key]).strip()
    return [
        Listing(cells, caption, "studies", is_long, sorted_on),
        *([SmallPrint(footnote)] if footnote else []),
    ]


def _places(
    figure: Figure, lines: Sequence[ForestLine], columns: Sequence[ForestColumn]
) -> tuple[Floats, Floats]:
    """Each column's left edge and width. A heading or a note may run on under the columns before the plot."""
    kinds = np.array([column.kind for column in columns])
    in_columns = [line for line in lines if not line.runs_on]
    widths = np.array([max(_width(figure, line, column.key) for line in in_columns) for column in columns])
    widths[kinds == "symbol"] = SYMBOL
    gaps = np.where((kinds == "symbol") & np.roll(kinds == "symbol", -1), 0, GAP)
    plot = int(np.argmax(kinds == "plot"))
    longest = max((_width(figure, line, columns[0].key) for line in lines if line.runs_on), default=0)
    widths[0] += max(longest + GAP - (widths + gaps)[:plot].sum(), 0)
    plots = np.flatnonzero(kinds == "plot")
    gaps[plots[:-1]] *= 2.5  # for the labels at the ends of two axes
    spare = WIDTH - 2 * MARGIN + GAP - (widths + gaps).sum()
    widths[plots] = max(LEAST_PLOT, widths[plots].sum() + max(spare, 0)) / len(plots)
    return MARGIN + np.cumsum(widths + gaps) - widths - gaps, widths


def _width(figure: Figure, line: ForestLine, key: str) -> float:
    font = FontProperties(size=SIZE, weight=line.font_weight)
    measure = figure.canvas.get_renderer().get_text_width_height_descent  # type: ignore[attr-defined]
    parts = filter(None, line.cells.get(key, "").split("\n"))
    return max((measure(part, font, False)[0] for part in parts), default=0) / figure.dpi


def _depth(text: str) -> int:
    return 1 + text.count("\n")


def _write(
    figure: Figure, line: ForestLine, column: ForestColumn, text: str, left: float, room: float, y: float
) -> None:
    align, share = {"text": ("left", 0), "number": ("right", 1)}.get(column.kind, ("center", 0.5))
    place = np.array([left + share * room, y]) / figure.get_size_inches()
    look: dict[str, Any] = {"weight": line.font_weight, "size": SIZE}
    if column.kind == "symbol" and line.kind == "study":
        colour = forest_marks.SYMBOL_COLOURS[text]
        figure.add_artist(Line2D(*place[:, None], marker="o", ms=9, mew=0, color=colour, zorder=1))
        look = {"weight": "bold", "size": SIZE - 0.5, "color": INK if text == "?" else "white"}
        place[1] -= 0.008 / figure.get_figheight()
    figure.text(place[0], place[1], text, ha=align, va="center", **look)


def _sides(axis: Axis, left: float, plot_width: float, width: float) -> list[str]:
    """Wrapped to the room on either side of the line of no effect."""
    if axis.sides is None or axis.null is None:
        return []
    low, null, high = axis.straightened(np.array([axis.limits[0], axis.null, axis.limits[1]]))
    at = left + plot_width * (null - low) / (high - low)
    room = np.minimum([at, width - at], 3.2) - 0.25
    return [
        wrap(side, max(int(inches * LETTERS_PER_INCH), 8))
        for side, inches in zip(axis.sides, room, strict=True)
    ]


def _label_sides(axes: Axes, sides: list[str], null: float | None) -> None:
    if sides and null is not None:
        for text, side, offset in ((f"← {sides[0]}", "right", -4), (f"{sides[1]} →", "left", 4)):
            place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
            axes.annotate(text, (null, 0), (offset, -18), ha=side, va="top", size=7, **place)
