"""One page of the forest plot of outcomes: panels one above another, laid out in inches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ratepool.designs.meta.reporting import forest_marks
from ratepool.designs.meta.reporting.forest_marks import Axis, ForestLine
from ratepool.reporting.numbers import MINUS
from ratepool.reporting.style import BLUE, GREY, INK, LIGHT, WIDTH, blank_figure, wrap

SIZE = 7.5  # points
LINE, PADDING, HEAD, FOOT, MARGIN = 0.125, 0.1, 0.3, 0.5, 0.08  # inches
PANEL_MARGINS = HEAD + FOOT
PLOT_LEFT, PLOT_WIDTH, REACH_WIDTH = 3.1, 2.05, 0.36
COLUMNS = {"label": (MARGIN, "left"), "studies": (2.95, "right"), "effect": (WIDTH - MARGIN, "right")}


@dataclass(frozen=True)
class ForestPanel:
    title: str
    axis: Axis
    lines: list[ForestLine]
    has_own_scales: bool  # each line's values are shares of its `reach`

    @property
    def has_authors(self) -> bool:
        return any(line.observed for line in self.lines)


def height_of(line: ForestLine) -> float:
    return PADDING + LINE * max(1 + text.count("\n") for text in line.cells.values())


def draw_page(panels: Sequence[ForestPanel]) -> Figure:
    heights = [PANEL_MARGINS + sum(map(height_of, panel.lines)) for panel in panels]
    figure = blank_figure(sum(heights))
    for panel, top in zip(panels, np.cumsum(heights[::-1])[::-1], strict=True):
        _draw_panel(figure, panel, top - HEAD)
    return figure


def _draw_panel(figure: Figure, panel: ForestPanel, top: float) -> None:
    heights = np.array([height_of(line) for line in panel.lines])
    bottom, placed = (
        top - heights.sum(),
        list(zip((top - heights.cumsum() + heights / 2).tolist(), panel.lines, strict=True)),
    )
    header = ForestLine(
        "header", {"label": panel.title, "studies": "Studies", "effect": "Estimate (interval)"}
    )
    for y, line in [(top + LINE, header), *placed]:
        for key, (x, align) in COLUMNS.items():
            _write(figure, x, y, line.cells.get(key, ""), ha=align, weight=line.font_weight)
    if panel.has_authors:
        _write(figure, PLOT_LEFT + 0.3, top + LINE, "● This model", color=BLUE)
        _write(figure, PLOT_LEFT + 1.2, top + LINE, "■ Authors")
    _rule(figure, MARGIN, WIDTH - MARGIN, top, INK)

    inset = REACH_WIDTH if panel.has_own_scales else 0
    left, width = PLOT_LEFT + inset, PLOT_WIDTH - 2 * inset
    box = np.array([[left, bottom], [width, top - bottom]]) / figure.get_size_inches()
    axes = figure.add_axes(tuple(box.ravel()), ylim=(bottom, top), yticks=[])
    forest_marks.draw(axes, panel.axis, placed)
    if panel.has_own_scales:
        axes.set_xticks([])
        axes.spines["bottom"].set_visible(False)
        for y, line in placed:
            if reach := line.cells.get("reach"):
                _rule(figure, left, left + width, y, LIGHT)
                _write(figure, left - 0.03, y, MINUS + reach, ha="right", size=6, color=GREY)
                _write(figure, left + width + 0.03, y, reach, ha="left", size=6, color=GREY)
    _label_sides(axes, panel.axis, -4 if panel.has_own_scales else -18)


def _write(figure: Figure, x: float, y: float, text: str, size: float = SIZE, **look: Any) -> None:
    if text:
        figure.text(x, y, text, transform=figure.dpi_scale_trans, va="center", size=size, **look)


def _rule(figure: Figure, left: float, right: float, y: float, colour: str) -> None:
    figure.add_artist(
        Line2D([left, right], [y, y], color=colour, lw=0.6, transform=figure.dpi_scale_trans, zorder=-1)
    )


def _label_sides(axes: Axes, axis: Axis, drop: float) -> None:
    if axis.sides and axis.null is not None:
        lower, higher = (wrap(side, 30) for side in axis.sides)
        place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
        for text, align, offset in ((f"← {lower}", "right", -4), (f"{higher} →", "left", 4)):
            axes.annotate(text, (axis.null, 0), (offset, drop), ha=align, va="top", size=7, **place)
