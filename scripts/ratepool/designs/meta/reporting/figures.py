"""The figures other than the forest plot. Each draws tables and computes no estimate."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.new_trial import BULK, bulk
from ratepool.designs.meta.reporting.scale import natural
from ratepool.designs.meta.reporting.words import Words
from ratepool.reporting import numbers
from ratepool.reporting.numbers import capital
from ratepool.reporting.style import (
    BLUE,
    GREY,
    INK,
    SKY,
    VERMILION,
    log_ticks,
    new_figure,
    percent_ticks,
    wrap,
)

SQUARE = 4.8  # inches
TICK_LETTERS = 36  # that fit along the shortest axis
SHADES = ("white", "#b4bcc6", "#d3d9e0", "#eef1f4")  # of a funnel's contours, from the middle outwards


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
        axis.set_label_text(wrap(capital(f"{words.events} in {arm}, of {numbers.count(size)}"), 60))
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


def measure_ticks(axis: Axis, measure: Measure, most: int = 7) -> None:
    """For an axis whose limits and scale are set. Its label gives the unit of a risk difference."""
    low, high = sorted(axis.get_view_interval())
    if measure.is_ratio:
        log_ticks(axis)
        if high > 1e4 * low:  # long numbers need more room
            axis.set_major_locator(LogLocator(numticks=most))
        return
    letters = 3 + 4 / 3 * abs(np.log10(max(-low, high)))
    axis.set_major_locator(MaxNLocator(min(most, max(2, int(TICK_LETTERS / letters))), steps=[1, 2, 5, 10]))
    factor = 100 if measure.name == "risk_difference" else 1
    axis.set_major_formatter(FuncFormatter(lambda x, _: f"{factor * x:,.8g}".replace("-", numbers.MINUS)))
    if measure.null is None:
        percent_ticks(axis)


def labbe_plot(studies: pd.DataFrame, curve: pd.DataFrame, words: Words) -> Figure:
    figure, axes = new_figure(SQUARE + 0.3, width=SQUARE)
    top, pooled = curve["control_risk"].max(), f"Pooled {words.scale.fitted.words}"
    axes.plot([0, top], [0, top], color=GREY, lw=0.8, label="Equal risks")
    axes.plot("control_risk", "treated_risk", data=curve, color=BLUE, ls="--", zorder=4, label=pooled)
    sizes = (studies["control_total"] + studies["treated_total"]).astype(float)
    _bubbles(axes, studies["control_risk"], studies["treated_risk"], sizes, clip_on=False)
    axes.set(xlim=(-0.02 * top, top), ylim=(-0.02 * top, top))
    for axis, arm in ((axes.xaxis, words.control_arm), (axes.yaxis, words.treated_arm)):
        axis.set_label_text(wrap(capital(f"{words.events} in {arm}"), 60))
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        percent_ticks(axis)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def funnel_plot(points: pd.DataFrame, limits: pd.DataFrame, measure: Measure, label: str) -> Figure:
    """`points` has each `effect` on the additive scale, its `error`, and whether it was `corrected`."""
    figure, axes = new_figure(4.1, width=5.8)
    errors, shown = limits["standard_error"], partial(natural, measure)
    ends = [*points["effect"], *limits["lower"], *limits["upper"], 0]
    low, high = min(ends) - 0.05 * np.ptp(ends), max(ends) + 0.05 * np.ptp(ends)
    contours = limits.filter(like="contour_")
    if len(contours.columns):
        axes.set_facecolor(SHADES[-1])
        for (_, reach), shade in reversed(list(zip(contours.items(), SHADES, strict=False))):
            axes.fill_betweenx(errors, shown(-reach), shown(reach), color=shade, lw=0)
    for end in ("lower", "centre", "upper"):
        axes.plot(shown(limits[end]), errors, color=BLUE, ls="--" if end == "centre" else ":", lw=1)
    for corrected, group in points.groupby("corrected"):
        look = {"facecolors": "white" if corrected else INK, "edgecolors": INK, "linewidths": 0.7}
        axes.scatter(shown(group["effect"]), group["error"], 18 if len(points) <= 60 else 7, zorder=3, **look)
    axes.set(xscale="log" if measure.is_ratio else "linear", xlim=shown(np.array([low, high])))
    axes.set(ylim=(errors.max(), 0), xlabel=label, ylabel=f"Standard error of the {measure.additive}")
    measure_ticks(axes.xaxis, measure)
    if measure.name == "risk_difference":
        measure_ticks(axes.yaxis, measure)

    handles: list[Any] = []
    if len(contours.columns):
        p = [name.removeprefix("contour_") for name in contours]
        bands = [f"p > {p[0]}", *(f"{less} to {more}" for more, less in pairwise(p)), f"p < {p[-1]}"]
        handles = [
            Patch(fc=shade, ec=GREY, lw=0.4, label=band) for shade, band in zip(SHADES, bands, strict=True)
        ]
    if points["corrected"].any():
        handles.append(Line2D([], [], ls="", marker="o", ms=4, mec=INK, mfc="white", label="0.5 added"))
    if handles:
        figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), columnspacing=1)
    return figure


def bubble_plot(studies: pd.DataFrame, values: pd.Series, curve: pd.DataFrame, words: Words) -> Figure:
    figure, axes = new_figure(3.9, width=6)
    if words.measure.null is not None:
        axes.axhline(words.measure.null, color=GREY, lw=0.7)
    axes.fill_between("value", "lower", "upper", data=curve, color=BLUE, alpha=0.15, lw=0)
    axes.plot("value", "median", data=curve, color=BLUE)
    _bubbles(axes, values.to_numpy(), studies["observed"], studies["standard_error"] ** -2)
    axes.set(yscale="log" if words.measure.is_ratio else "linear")
    axes.set(xlabel=wrap(str(values.name), 70), ylabel=words.axis)
    axes.margins(0.06, 0.08)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=bool((values % 1 == 0).all()), steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:.10g}".replace("-", numbers.MINUS)))
    measure_ticks(axes.yaxis, words.measure)
    return figure


def implied_prior(bins: pd.DataFrame) -> Figure:
    figure, axes = new_figure(2.8, width=5.6)
    edges, middles = np.append(bins["left"], bins["right"].iloc[-1]), (bins["left"] + bins["right"]) / 2
    axes.stairs(bins["posterior"], edges, fill=True, color=SKY, label="Posterior")
    axes.plot(middles, bins["implied"], color=VERMILION, label="This model's implied prior")
    axes.plot(middles, bins["default"], color=INK, ls="--", label="The default model's prior")
    axes.set(
        xlim=(0, edges[-1]),
        yticks=[],
        ylabel="Density",
        xlabel="SD of the log odds ratio between studies (tau)",
    )
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def _bubbles(axes: Axes, x: Any, y: Any, weights: pd.Series, **options: Any) -> None:
    """Circles whose area follows `weights`, down to the smallest that can be seen."""
    largest = 500 if len(weights) <= 60 else 150
    areas = np.maximum(largest * weights / weights.max(), 7)
    axes.scatter(x, y, areas, facecolors=(INK, 0.15), edgecolors=INK, linewidths=0.6, zorder=3, **options)
