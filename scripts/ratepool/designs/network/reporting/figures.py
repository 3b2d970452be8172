"""A network's own figures. Each is drawn differently for a few treatments and for many."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, QuadMesh
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ratepool.arrays import Floats, Integers, Mask
from ratepool.reporting import style

FEW = 12  # treatments, up to which labels lie level and cells have their numbers
MOST_NUMBERED_LINKS = 20
ALONG = 0.5 + np.array([0, -1, 1, -2, 2, -3, 3, -4, 4]) / 16
CLEAR = 0.16  # inches
CELL_TYPE, SMALLEST_CELL = 6.5, 0.125  # points, inches
LABEL = 28  # letters in a line
LETTER = 0.0085  # inches for each point of its size
DIVERGING = LinearSegmentedColormap.from_list("sides", [style.SKY, "white", style.ORANGE])
RISING = LinearSegmentedColormap.from_list("chance", ["white", style.BLUE])


def graph(names: list[str], sizes: Floats, links: Integers, reference: int) -> Figure:
    """The treatments round a circle, with the reference at the top."""
    count, is_few = len(names), len(names) <= FEW
    angles = np.pi / 2 - 2 * np.pi * (np.arange(count) - reference) / count
    points, size = np.column_stack([np.cos(angles), np.sin(angles)]), 9 if is_few else _font_size(count / 2)
    labels = [style.wrap(name, 20 if is_few else LABEL if count <= 50 else 2 * LABEL) for name in names]
    radius = min(1.0 + 0.08 * count, 2.4) if count <= 50 else 0.048 * count  # inches
    margin = 0.3 + size * LETTER * _longest(labels)
    height = 2 * (radius + (0.45 + 0.15 * max(label.count("\n") for label in labels) if is_few else margin))
    width = max(style.WIDTH, 2 * (radius + margin))
    figure = style.blank_figure(height + 0.3, width=width)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-width / 2, width / 2), ylim=(-height / 2 - 0.3, height / 2))
    axes.set_axis_off()

    pairs = np.argwhere(np.triu(links, 1))
    studies, ends = links[*pairs.T], radius * points[pairs]

    def thickness(number: Floats) -> Floats:
        return (0.9 if is_few else 0.45) * number ** min(1, np.log(8) / np.log(studies.max() + 1))

    look: dict[str, Any] = {"color": style.GREY, "alpha": 0.55}
    axes.add_collection(LineCollection(list(ends), linewidths=thickness(studies), **look))  # type: ignore[arg-type]
    if is_few and len(pairs) <= MOST_NUMBERED_LINKS:
        box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": "none"}
        for (x, y), number in zip(_clear_places(ends), studies, strict=True):
            axes.text(x, y, number, ha="center", va="center", size=8, bbox=box)
    else:
        shown = np.unique(np.geomspace(1, studies.max(), 3).round())
        keys = [
            Line2D([], [], lw=thickness(n), label=f"{n:.0f} {'study' if n == 1 else 'studies'}", **look)
            for n in shown
        ]  # type: ignore[arg-type]
        figure.legend(handles=keys, loc="lower center", ncols=3)

    areas = np.maximum((650 if is_few else 320) * sizes / sizes.max(), 8)
    colours = np.where(np.arange(count) == reference, style.INK, style.BLUE)
    axes.scatter(
        radius * points[:, 0],
        radius * points[:, 1],
        areas,
        colours,
        edgecolors="white",
        linewidths=0.7,
        zorder=3,
    )
    for label, point, angle, area in zip(labels, points, np.degrees(angles), areas, strict=True):
        x, y = point.round(6)
        left, up = point * (radius + 0.06 + np.sqrt(area) / 144)
        if is_few:
            across = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
            axes.text(
                left, up, label, ha=across, va="center" if abs(y) < 0.5 else "bottom" if y > 0 else "top"
            )
        else:
            turned: dict[str, Any] = {"rotation": angle + 180 * (x < 0), "rotation_mode": "anchor"}
            axes.text(left, up, label, ha="right" if x < 0 else "left", va="center", size=size, **turned)
    return figure


def league(
    names: list[str], medians: Floats, is_clear: Mask, texts: np.ndarray, is_ratio: bool, label: str
) -> Figure:
    """The row's treatment against the column's. Bold type or a dot is for an interval clear of no effect."""
    count, is_few = len(names), len(names) <= FEW
    reach = np.nanquantile(np.abs(np.log(medians) if is_ratio else medians), 0.98)
    norm = LogNorm(np.exp(-reach), np.exp(reach)) if is_ratio else Normalize(-reach, reach)
    cell = 0.1 + CELL_TYPE * LETTER * _longest(list(texts.ravel())) if is_few else SMALLEST_CELL
    height = 1.3 + 0.36 * count if is_few else 2.2 + _row_height(names) * count
    figure, axes = style.new_figure(height, width=_width(names, cell))
    cells = _cells(axes, medians, names, cmap=DIVERGING.with_extremes(bad=style.LIGHT), norm=norm)
    if is_few:
        headings = [style.wrap(name, int(cell / 7 / LETTER) + 1) for name in names]
        axes.set_xticks(range(count), headings, size=7)
        figure.set_figheight(height + 0.12 * max(heading.count("\n") for heading in headings))
        for (row, column), text in np.ndenumerate(texts):
            weight = "bold" if is_clear[row, column] else "normal"
            axes.text(column, row, text, ha="center", va="center", size=CELL_TYPE, weight=weight)
    else:
        axes.set_xticks(range(count), _labels(names), rotation=90, size=_font_size(count))
        axes.scatter(*np.nonzero(is_clear)[::-1], 4, style.INK, linewidths=0)
    axes.tick_params(labeltop=True, labelbottom=False)
    bar = figure.colorbar(cells, ax=axes, location="bottom", shrink=0.6, aspect=35, pad=0.02, extend="both")
    bar.set_label(label)
    if is_ratio:
        style.log_ticks(bar.ax.xaxis)
    return figure


def ranks(table: pd.DataFrame, chances: Floats, level: str, first: str) -> Figure:
    """Each treatment's chance of each rank, beside its SUCRA."""
    names, count = list(table["label"]), len(table)
    figure, (left, right) = style.new_figure(
        1.3 + _row_height(names) * count, 1, 2, width=_width(names), sharey=True, width_ratios=[5, 2]
    )
    cells = _cells(left, chances, names, cmap=RISING, norm=PowerNorm(0.6, 0, chances.max()))
    ticks = range(1, count + 1) if count <= FEW else [1, *range(5, count + 1, 5 if count <= 50 else 10)]
    left.set_xticks(np.array(ticks) - 1, map(str, ticks))
    left.set(
        xlabel=style.wrap(f"Rank (1 has {first})", 55),
        title=f"Probability of each rank{', %' if count <= FEW else ''}",
    )
    if count <= FEW:
        for row, column in np.argwhere(chances > 0.005):
            chance = chances[row, column]
            colour = "white" if chance > 0.6 * chances.max() else style.INK
            text = f"{100 * chance:.0f}" if chance < 0.995 else ">99"
            left.text(column, row, text, ha="center", va="center", size=8, color=colour)
    else:
        bar = figure.colorbar(cells, ax=left, location="bottom", shrink=0.6, aspect=35, pad=0.01)
        bar.ax.xaxis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%")
    rows, is_thin = np.arange(count), table["little_evidence"].to_numpy()
    right.hlines(rows, table["sucra_lower"], table["sucra_upper"], color=style.BLUE, clip_on=False)
    faces = np.where(is_thin, "white", style.BLUE)
    right.scatter(table["sucra"], rows, 22, faces, edgecolors=style.BLUE, zorder=3, clip_on=False)
    right.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1], title=f"SUCRA, {level} interval")
    right.tick_params(axis="y", length=0)
    right.spines["left"].set_visible(False)
    right.grid(axis="x")
    style.percent_ticks(right.xaxis)
    return figure


def _clear_places(ends: Floats) -> Floats:
    """On each line, the point nearest its middle that is clear of the other lines."""
    start, along = ends[:, 0], ends[:, 1] - ends[:, 0]
    places = start + ALONG[:, None, None] * along
    normals = along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True)
    distances = np.abs(np.einsum("pabi,bi->pab", places[:, :, None] - start, normals)) + CLEAR * np.eye(
        len(ends)
    )
    return places[distances.min(axis=2).clip(max=CLEAR).argmax(axis=0), np.arange(len(ends))]


def _cells(axes: Axes, values: Floats, names: list[str], **look: Any) -> QuadMesh:
    places = np.arange(len(names))
    cells = axes.pcolormesh(places, places, values, edgecolors="white", linewidth=0.3, **look)
    axes.set_yticks(places, _labels(names), size=_font_size(len(names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return cells


def _labels(names: list[str]) -> list[str]:
    return [style.wrap(name, LABEL if len(names) <= FEW else 2 * LABEL) for name in names]


def _longest(labels: list[str]) -> int:
    return max(style.text_columns(line) for label in labels for line in label.split("\n"))


def _font_size(rows: float) -> float:
    return 8 if rows <= 20 else 7


def _row_height(names: list[str]) -> float:
    lines = 1 + max(label.count("\n") for label in _labels(names))
    return max(0.3 if len(names) <= FEW else 0.16, 0.14 * lines)


def _width(names: list[str], cell: float = SMALLEST_CELL) -> float:
    """Wider than a page, where the cells would otherwise be too small to label."""
    return max(style.WIDTH, cell * len(names) + 8 * LETTER * _longest(_labels(names)) + 0.2)
