"""The forest plot, laid out in inches so that its columns fit their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from ratepool.reporting.style import BLUE, GREY, INK, LIGHT, VERMILION, WIDTH, blank_figure, log_ticks, wrap

Estimate = tuple[float, float, float]  # the value, then its limits
SIZE = 7.5  # points
LINE, PADDING, GAP, MARGIN, LEAST_PLOT = 0.125, 0.085, 0.13, 0.08, 2.3  # inches
LETTERS_PER_INCH = 14
APART = 0.042  # of the observed and shrunken estimates from their row's middle


@dataclass(frozen=True)
class Line:
    """A row of the plot. Its texts are the label, the two arms' counts and the two estimates."""

    kind: Literal["heading", "study", "pooled", "prediction", "note"]
    texts: Sequence[str]
    modelled: Estimate | None = None
    observed: Estimate | None = None
    precision: float = 0.0  # as a share of the most precise study's
    corrected: bool = False


@dataclass(frozen=True)
class Frame:
    """What the pages of one plot share."""

    headings: Sequence[str]
    limits: tuple[float, float]
    sides: tuple[str, str]  # what lies left and right of no effect
    pooled: float | None  # where the dashed line goes


def axis_limits(lines: Sequence[Line]) -> tuple[float, float]:
    """Room for 1, every point and every diamond. The few widest intervals end in arrows."""

    def estimates(kind: str) -> np.ndarray:
        chosen = [e for line in lines if line.kind == kind for e in (line.observed, line.modelled) if e]
        return np.log(chosen)

    studies = estimates("study")
    whole = [*studies[:, 0], *estimates("pooled").ravel(), -0.2, 0.2]
    wanted = [np.quantile(studies[:, 1], 0.05), np.quantile(studies[:, 2], 0.95), *estimates("prediction")[0]]
    shown = [*whole, *np.clip(wanted, min(whole) - np.log(30), max(whole) + np.log(30))]
    spare = 0.04 * np.ptp(shown)
    return float(np.exp(min(shown) - spare)), float(np.exp(max(shown) + spare))


def forest_plot(body: Sequence[Line], closing: Sequence[Line], frame: Frame) -> Figure:
    figure, lines = blank_figure(1), [*body, *closing]
    rows = [frame.headings, *([wrap(line.texts[0], 32), *line.texts[1:]] for line in lines)]
    bold = [True, *(line.kind in ("heading", "pooled") for line in lines)]
    widths = [max(_width(figure, row[i], b) for row, b in zip(rows, bold, strict=True)) for i in range(5)]
    plot_width = max(LEAST_PLOT, WIDTH - sum(widths) - 5 * GAP - 2 * MARGIN)
    right_edges = np.cumsum(np.add([*widths[:3], plot_width, *widths[3:]], GAP)) - GAP + MARGIN
    _, treated, control, plot, observed, shrunken = right_edges
    heights = np.array([PADDING + LINE * (1 + max(text.count("\n") for text in row)) for row in rows])
    no_effect = plot - plot_width * np.log(frame.limits[1]) / np.log(frame.limits[1] / frame.limits[0])
    room = np.minimum([no_effect, shrunken - no_effect], 3.2) - 0.25
    sides = [
        wrap(side, int(inches * LETTERS_PER_INCH)) for side, inches in zip(frame.sides, room, strict=True)
    ]
    foot = 0.56 + LINE * (1 + max(side.count("\n") for side in sides))
    tops = foot + heights[::-1].cumsum()[::-1]
    middles = tops - heights / 2
    width, height = shrunken + MARGIN, tops[0] + MARGIN
    figure.set_size_inches(width, height)

    for row, is_bold, y in zip(rows, bold, middles, strict=True):
        for x, text in zip((MARGIN, treated, control, observed, shrunken), row, strict=True):
            if text:
                options: dict[str, Any] = {
                    "ha": "left" if x == MARGIN else "right",
                    "weight": "bold" if is_bold else "normal",
                }
                figure.text(x / width, y / height, text, size=SIZE, va="center", **options)
    for y, colour in ((tops[1], INK), (tops[1 + len(body)], LIGHT)):
        figure.add_artist(
            Line2D([MARGIN / width, 1 - MARGIN / width], [y / height] * 2, color=colour, lw=0.7)
        )

    box = ((plot - plot_width) / width, foot / height, plot_width / width, (tops[1] - foot) / height)
    axes = figure.add_axes(box, xscale="log", xlim=frame.limits, ylim=(foot, tops[1]), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.patch.set_visible(False)
    axes.tick_params(labelsize=7)
    log_ticks(axes.xaxis)
    if frame.limits[1] > 1e5 * frame.limits[0]:  # long numbers need more room than this narrow axis has
        axes.locator_params("x", numticks=5)
    axes.axvline(1, color=GREY, lw=0.7, zorder=0)
    if frame.pooled is not None:
        axes.axvline(frame.pooled, color=BLUE, lw=0.7, ls=(0, (2, 2)), zorder=0)
    _draw_studies(
        axes, [(y, line) for y, line in zip(middles[1:], lines, strict=True) if line.kind == "study"]
    )
    for y, line in zip(middles[1:], lines, strict=True):
        _draw_summary(axes, y, line)
    _label_sides(axes, sides)
    _legend(figure, lines)
    return figure


def _width(figure: Figure, text: str, bold: bool) -> float:
    font = FontProperties(size=SIZE, weight="bold" if bold else "normal")
    measure = figure.canvas.get_renderer().get_text_width_height_descent  # type: ignore[attr-defined]
    return max(measure(part, font, False)[0] for part in text.split("\n")) / figure.dpi


def _draw_studies(axes: Axes, studies: list[tuple[float, Line]]) -> None:
    y = np.array([y for y, _ in studies])
    modelled = np.array([line.modelled for _, line in studies])
    observed = np.array([line.observed or (np.nan,) * 3 for _, line in studies])
    _intervals(axes, y + APART, observed, INK, 0.8)
    _intervals(axes, y - APART, modelled, BLUE, 0.8)
    areas = [max(40 * line.precision, 9 if line.corrected else 3) for _, line in studies]
    faces = ["white" if line.corrected else INK for _, line in studies]
    axes.scatter(
        observed[:, 0], y + APART, areas, faces, marker="s", edgecolors=INK, linewidths=0.6, zorder=3
    )
    axes.scatter(modelled[:, 0], y - APART, 9, BLUE, linewidths=0, zorder=4)


def _draw_summary(axes: Axes, y: float, line: Line) -> None:
    if line.kind == "pooled" and line.modelled:
        middle, lower, upper = line.modelled
        axes.fill([lower, middle, upper, middle], [y, y + 0.07, y, y - 0.07], color=BLUE, lw=0.4, zorder=3)
    elif line.kind == "prediction":
        _intervals(axes, np.array([y]), np.array([line.modelled]), VERMILION, 2.2)


def _intervals(axes: Axes, y: np.ndarray, estimates: np.ndarray, colour: str, weight: float) -> None:
    low, high = axes.get_xlim()
    axes.hlines(y, *np.clip(estimates[:, 1:], low, high).T, color=colour, lw=weight)
    for end, cut, marker in ((low, estimates[:, 1] < low, "<"), (high, estimates[:, 2] > high, ">")):
        if cut.any():
            axes.plot([end] * cut.sum(), y[cut], marker, color=colour, ms=2.5 + weight, mew=0, clip_on=False)


def _label_sides(axes: Axes, sides: list[str]) -> None:
    """Either side of the line of no effect, each clear of the other wherever that line falls."""
    for text, side, offset in ((f"← {sides[0]}", "right", -4), (f"{sides[1]} →", "left", 4)):
        place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
        axes.annotate(text, (1, 0), (offset, -18), ha=side, va="top", size=7, **place)
    axes.set_title("Odds ratio (log scale)", loc="center", size=SIZE, weight="bold", pad=9)


def _legend(figure: Figure, lines: Sequence[Line]) -> None:
    keys: dict[str, Any] = {"Observed (area shows precision)": {"marker": "s", "color": INK}}
    if any(line.corrected for line in lines):
        keys["Observed, 0.5 added to each cell"] = {"marker": "s", "color": INK, "mfc": "white"}
    keys["Shrunken by the model"] = {"marker": "o", "color": BLUE}
    handles = [Line2D([], [], lw=0.8, ms=3.5, mew=0.6, label=label, **look) for label, look in keys.items()]
    figure.legend(handles=handles, loc="lower center", ncols=len(handles), fontsize=7)
