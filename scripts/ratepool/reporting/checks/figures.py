"""The checks' figures."""

import math
from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ratepool.reporting import numbers, style
from ratepool.reporting.checks.tracked import Tracked

LINE = 0.15  # inches for a line of a label


def calibration(bins: pd.DataFrame, inside: float, measure: str, as_percent: bool) -> Figure:
    """`measure` labels the values. `bins` has `trials` or `exposure` where the rows have either."""
    figure, axes = style.new_figure(3.0)
    axes.use_sticky_edges = False  # or the lowest bar would seem cut off
    at = np.arange(len(bins))
    label = f"Simulated: median and {numbers.level(inside)} range"
    axes.bar(at, bins["upper"] - bins["lower"], 0.5, bins["lower"], color=style.SKY, alpha=0.45, label=label)
    axes.hlines(bins["median"], at - 0.25, at + 0.25, color=style.BLUE)
    axes.plot(at, bins["observed"], "o", color=style.INK, markersize=4.5, label="Observed", clip_on=False)
    written = numbers.percent if as_percent else numbers.number
    ticks = [written(rate, digits=2) for rate in bins["median"]]
    label = f"Predicted {'rate' if 'trials' in bins or 'exposure' in bins else 'count'} of each bin"
    for column, noun in (("trials", "denominator"), ("exposure", "exposure")):
        if column in bins and (sizes := bins[column] / bins["rows"]).nunique() > 1:
            ticks = [f"{tick}\n{_size(size)}" for tick, size in zip(ticks, sizes, strict=True)]
            label += f", above its average {noun}"
    axes.set_xticks(at, ticks)
    axes.set(xlabel=label, ylabel=style.wrap(measure, 36))
    if 0 < 20 * bins[["lower", "observed"]].min(axis=None) < bins["upper"].max():
        axes.set_yscale("log")
        style.log_ticks(axes.yaxis)
    elif not as_percent and 10 * bins["median"].median() < bins["upper"].max():  # long tails, and zeros
        axes.set_yscale(
            "function", functions=(lambda y: np.sign(y) * np.abs(y) ** 0.5, lambda y: y * np.abs(y))
        )
        axes.set(ylim=(0, None), ylabel=style.wrap(f"{measure} (square-root scale)", 36))
    if as_percent:
        style.percent_ticks(axes.yaxis)
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def _size(value: float) -> str:
    return numbers.number(value, digits=2) if value < 1e6 else f"{value:.0e}"


def without_each(whole: pd.Series, rows: pd.DataFrame, headline: Tracked, interval: float) -> Figure:
    labels = [style.wrap(unit, 36) for unit in rows["without"]]
    heights = np.array([label.count("\n") + 1.15 for label in labels])
    at = np.cumsum(heights) - heights / 2
    figure, axes = style.new_figure(1.2 + LINE * heights.sum())
    axes.axvspan(
        whole["lower"], whole["upper"], color=style.LIGHT, alpha=0.6, linewidth=0, label="All the data"
    )
    axes.axvline(whole["median"], color=style.GREY, linewidth=0.8)
    flagged = (rows["influential"] | rows["changes_conclusion"]).to_numpy()
    for chosen, colour, marker, label in (
        (~flagged, style.BLUE, "o", f"One left out ({numbers.level(interval)} interval)"),
        (flagged, style.VERMILION, "D", "Influential, or changes the conclusion"),
    ):
        if chosen.any():
            axes.hlines(at[chosen], rows["lower"][chosen], rows["upper"][chosen], color=colour)
            axes.plot(rows["median"][chosen], at[chosen], marker, color=colour, markersize=4, label=label)
    if headline.null is not None:
        axes.axvline(headline.null, color=style.INK, linewidth=0.8, linestyle="--")
    axes.set_yticks(at, labels)
    axes.tick_params(axis="y", length=0)
    axes.set(ylim=(heights.sum() + 0.3, -0.3), ylabel="Left out")
    axes.set_xlabel(style.wrap(headline.label, 60))
    if headline.scale == "ratio":
        axes.set_xscale("log")
        style.log_ticks(axes.xaxis)
    elif headline.scale == "rate":
        style.percent_ticks(axes.xaxis)
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def priors(table: pd.DataFrame, prior_only: bool, logged: Collection[str]) -> Figure:
    figure, panels = _panels(table["name"].nunique(), 3, 2.0)
    for axes, (name, bins) in zip(panels, table.groupby("name", sort=False), strict=True):
        edges, label = np.append(bins["left"], bins["right"].iloc[-1]), bins["label"].iloc[0]
        middles, stretch = (edges[:-1] + edges[1:]) / 2, 1.0
        if name in logged:  # the density of the logarithm, so that areas are still probabilities
            middles, stretch = np.sqrt(edges[:-1] * edges[1:]), np.diff(edges) / np.diff(np.log(edges))
            label += " (log scale)"
            axes.set_xscale("log")
        draws = "Draws" if prior_only else "Posterior"
        axes.stairs(bins["posterior"] * stretch, edges, fill=True, color=style.SKY, label=draws)
        axes.plot(middles, bins["prior"] * stretch, color=style.VERMILION, label="Prior")
        axes.set(xlabel=style.wrap(label, 32), yticks=[], xlim=(edges[0], edges[-1]))
        if name in logged:
            _sparse_log_ticks(axes)
        else:
            axes.locator_params(axis="x", nbins=4)
    panels[0].set_ylabel("Density")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _sparse_log_ticks(axes: Axes) -> None:
    """Few enough, and short enough, for a narrow panel."""
    style.log_ticks(axes.xaxis)
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticks() if low <= tick <= high]
    ticks = ticks[:: math.ceil(len(ticks) / 4) or 1]
    axes.set_xticks(ticks, [f"{tick:,.6g}" if 1e-3 <= tick < 1e5 else f"{tick:.3g}" for tick in ticks])


def traces(table: pd.DataFrame) -> Figure:
    figure, panels = _panels(table["name"].nunique(), 2, 1.9)
    for axes, (_, draws) in zip(panels, table.groupby("name", sort=False), strict=True):
        for _, chain in draws.groupby("chain"):
            axes.plot(chain["draw"], chain["value"], linewidth=0.6, alpha=0.8)
        axes.set_xlabel("Draw")
        axes.set_title(style.wrap(draws["label"].iloc[0], 42))
    return figure


def _panels(count: int, most_columns: int, height: float) -> tuple[Figure, list]:
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    figure, grid = style.new_figure(0.4 + height * rows, rows, columns, squeeze=False)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])
