"""The figures other than the forest plot. Each draws tables and computes no estimate."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ratepool.designs.meta.reporting.new_trial import BULK, bulk
from ratepool.designs.meta.reporting.words import Words, capitalised
from ratepool.reporting import numbers
from ratepool.reporting.style import (
    BLUE,
    GREY,
    INK,
    LIGHT,
    VERMILION,
    log_ticks,
    new_figure,
    percent_ticks,
    wrap,
)

SQUARE = 4.8  # inches


def heat_map(cells: pd.DataFrame, size: int, words: Words) -> Figure:
    """The joint distribution of the events in a new trial's arms."""
    grid = cells.pivot(index="treated_from", columns="control_from", values="probability")
    edges = np.append(grid.index, size + 1) - 0.5
    cumulative = np.cumsum([grid.sum(axis=0), grid.sum(axis=1)], axis=1)
    first, last = map(int, bulk(np.transpose([np.searchsorted(arm, BULK) for arm in cumulative])))
    first, last = max(min(first, last - 6), 0), min(max(last, first + 6) + 1, len(grid))
    width = np.median(np.diff(edges))
    # An end cell that gathers the rest of the range is left out, and a small start is drawn from zero.
    first = max(0 if first < last / 4 else first, int(edges[1] - edges[0] > width))
    last = min(last, len(grid) - int(edges[-1] - edges[-2] > 2 * width))
    edges, shown = edges[first : last + 1], grid.to_numpy()[first:last, first:last]

    figure, axes = new_figure(SQUARE, width=SQUARE + 0.9)
    limits = edges[0], edges[-1]
    mesh = axes.pcolormesh(edges, edges, shown, cmap="Blues", norm=PowerNorm(0.5, vmin=0), rasterized=True)
    axes.plot(limits, limits, color=VERMILION, lw=1)
    axes.set(xlim=limits, ylim=limits)
    for axis, arm in ((axes.xaxis, words.control_arm), (axes.yaxis, words.treated_arm)):
        axis.set_label_text(wrap(capitalised(f"{words.events} in {arm}, of {numbers.count(size)}"), 60))
        axis.set_major_locator(MaxNLocator(6 if edges[-1] < 1e5 else 3, integer=True, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: numbers.count(value)))
    for x, y, side, end, amount in (
        (0.03, 0.97, "left", "top", "More"),
        (0.97, 0.03, "right", "bottom", "Fewer"),
    ):
        text = wrap(f"{amount} {words.events} in {words.treated_arm}", 24)
        backing = {"color": "white", "alpha": 0.7, "lw": 0, "pad": 2}
        axes.text(x, y, text, ha=side, va=end, size=8, transform=axes.transAxes, bbox=backing)
    cell = "pair of counts" if width == 1 else f"cell, {numbers.count(width)} counts wide"
    bar = figure.colorbar(mesh, label=f"Probability of each {cell}", aspect=30)
    percent_ticks(bar.ax.yaxis)
    return figure


def labbe_plot(studies: pd.DataFrame, curve: pd.DataFrame, words: Words) -> Figure:
    figure, axes = new_figure(SQUARE + 0.3, width=SQUARE)
    top = curve["control_risk"].max()
    axes.plot([0, top], [0, top], color=GREY, lw=0.8, label="Equal risks")
    axes.plot(
        "control_risk", "treated_risk", data=curve, color=BLUE, ls="--", zorder=4, label="Pooled odds ratio"
    )
    sizes = studies["control_total"] + studies["treated_total"]
    _bubbles(axes, studies["control_risk"], studies["treated_risk"], sizes, clip_on=False)
    axes.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
    for axis, arm in ((axes.xaxis, words.control_arm), (axes.yaxis, words.treated_arm)):
        axis.set_label_text(wrap(capitalised(f"{words.events} in {arm}"), 60))
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        percent_ticks(axis)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def funnel_plot(studies: pd.DataFrame, limits: pd.DataFrame, column: str, label: str) -> Figure:
    figure, axes = new_figure(3.9, width=5.6)
    axes.fill_betweenx("standard_error", "lower", "upper", data=limits, color=LIGHT, alpha=0.6, lw=0)
    axes.plot(limits["centre"], limits["standard_error"], color=BLUE, ls="--")
    for corrected, group in studies.groupby("zero_cell"):
        look = {"facecolors": "white" if corrected else INK, "edgecolors": INK, "linewidths": 0.7}
        name = "0.5 added to each cell" if corrected else "As observed"
        size = 18 if len(studies) <= 60 else 7
        axes.scatter(group[column], group["standard_error"], size, label=name, zorder=3, **look)
    axes.set(xscale="log", ylim=(limits["standard_error"].max(), 0))
    axes.set(xlabel=f"{label} (log scale)", ylabel="Standard error of the log odds ratio")
    log_ticks(axes.xaxis)
    if studies["zero_cell"].any():
        figure.legend(loc="outside upper center", ncols=2)
    return figure


def bubble_plot(studies: pd.DataFrame, values: pd.Series, curve: pd.DataFrame) -> Figure:
    figure, axes = new_figure(3.9, width=6)
    axes.axhline(1, color=GREY, lw=0.7)
    axes.fill_between("value", "lower", "upper", data=curve, color=BLUE, alpha=0.15, lw=0)
    axes.plot("value", "median", data=curve, color=BLUE)
    _bubbles(axes, values.to_numpy(), studies["observed_odds_ratio"], studies["standard_error"] ** -2)
    axes.set(yscale="log", xlabel=wrap(str(values.name), 70), ylabel="Odds ratio (log scale)")
    axes.margins(0.06, 0.08)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=bool((values % 1 == 0).all()), steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.10g}".replace("-", numbers.MINUS)))
    log_ticks(axes.yaxis)
    return figure


def subgroup_plot(subgroups: pd.DataFrame) -> Figure:
    """The odds ratio at each level of one moderator."""
    labels = [
        wrap(f"{level} ({numbers.count(studies, 'study', 'studies')})", 34)
        for level, studies in zip(subgroups["level"], subgroups["studies"], strict=True)
    ]
    heights = np.array([0.2 + 0.13 * (1 + label.count("\n")) for label in labels])
    y = heights.cumsum() - heights / 2
    title = wrap(subgroups["moderator"].iloc[0], 40)
    figure, axes = new_figure(1 + heights.sum() + 0.16 * title.count("\n"))
    axes.axvline(1, color=GREY, lw=0.7)
    axes.hlines(y, subgroups["lower"], subgroups["upper"], color=BLUE)
    axes.plot(subgroups["median"], y, "D", color=BLUE)
    axes.set(xscale="log", ylim=(heights.sum(), 0), xlabel="Odds ratio (log scale)", title=title)
    axes.set_yticks(y, labels)
    values = axes.secondary_yaxis("right")
    values.set_yticks(y, [numbers.estimate(row) for _, row in subgroups.iterrows()])
    for side, edge in ((axes, "left"), (values, "right")):
        side.tick_params(axis="y", length=0)
        side.spines[edge].set_visible(False)
    log_ticks(axes.xaxis)
    return figure


def _bubbles(axes: Axes, x: Any, y: Any, weights: pd.Series, **options: Any) -> None:
    """Circles whose area follows `weights`, down to the smallest that can be seen."""
    largest = 500 if len(weights) <= 60 else 150
    areas = np.maximum(largest * weights / weights.max(), 7)
    axes.scatter(x, y, areas, facecolors=(INK, 0.15), edgecolors=INK, linewidths=0.6, zorder=3, **options)
