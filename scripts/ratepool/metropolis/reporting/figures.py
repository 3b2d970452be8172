"""The lesson's figures. Their panels are placed by hand, since there are many and a layout engine is slow."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ratepool.metropolis.reporting.results import LABELS, Result
from ratepool.reporting import style
from ratepool.reporting.numbers import number

MOST_POINTS, LINES, SHADES = 500, 40, 7


def run_figure(result: Result, best: pd.Series, points: pd.DataFrame) -> Figure:
    """Traces, histograms, the path and sampled lines. `best` is the least-squares estimates by name."""
    x_label, y_label = (style.wrap(name, 36) for name in points.columns)
    foot, indent = 0.15 * x_label.count("\n"), 0.15 * y_label.count("\n")
    height = 6.3 + foot
    figure = style.blank_figure(height)

    def panel(left: float, bottom: float, width: float, tall: float, title: str) -> Axes:
        """Placed in inches."""
        axes = figure.add_axes(
            (left / style.WIDTH, (bottom + foot) / height, width / style.WIDTH, tall / height)
        )
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(scilimits=(-4, 6))
        return axes

    for column, (name, label) in enumerate(LABELS.items()):
        left = 0.65 + 2.24 * column
        _trace(panel(left, 4.7, 1.52, 1.0, label), result.traces, name, best[name])
        bars, curve = (table[table["name"] == name] for table in (result.histograms, result.densities))
        _histogram(panel(left - 0.3, 3.0, 1.88, 1.0, label), bars, curve, best[name])
    _path(panel(0.85, 0.5, 2.45, 1.85, "Path, yellow where density is highest"), result.traces, best)
    lines = panel(4.3 + indent, 0.5, 2.4 - indent, 1.85, "Data and sampled lines")
    _lines(lines, result.traces, points)
    lines.set(xlabel=x_label, ylabel=y_label)

    keys = [
        Patch(color=style.SKY, label="Sampled"),
        Line2D([], [], color=style.INK, label=f"Exact {'prior' if result.run.prior_only else 'posterior'}"),
        Line2D([], [], color=style.VERMILION, linestyle="--", label="Least squares"),
    ]
    figure.legend(handles=keys, loc="upper center", ncols=3, fontsize=9)
    return figure


def has_arrows(result: Result, best: pd.Series) -> bool:
    """Whether a least-squares value is off its trace or its histogram."""
    for name in LABELS:
        bars = result.histograms[result.histograms["name"] == name]
        if not (_is_near(best[name], result.traces[name]) and _is_near(best[name], _edges(bars))):
            return True
    return False


def sweep_figure(sweep: pd.DataFrame) -> Figure:
    figure, (left, right) = style.new_figure(2.7, 1, 2, layout=None)
    figure.subplots_adjust(left=0.08, right=0.98, bottom=0.18, top=0.88, wspace=0.22)
    panels = ((left, "acceptance_rate", "Acceptance rate"), (right, "ess", "Effective sample size"))
    for axes, column, title in panels:
        axes.plot(sweep["multiple"], sweep[column], marker="o", markersize=4, clip_on=False)
        axes.set(
            xscale="log", ylim=(0, None), title=title, xlabel="Step size, as a multiple of the tuned one"
        )
        style.log_ticks(axes.xaxis)
    left.set_ylim(0, 1)
    style.percent_ticks(left.yaxis)
    return figure


def _trace(axes: Axes, traces: pd.DataFrame, name: str, best: float) -> None:
    colours = (style.BLUE, style.ORANGE, style.GREEN, style.PURPLE)
    for colour, (_, chain) in zip(colours, traces.groupby("chain"), strict=False):
        axes.plot(chain["step"].to_numpy(), chain[name].to_numpy(), color=colour, linewidth=0.6)
    first, last = traces["step"].min(), traces["step"].max()
    axes.set_xticks([first, last], [f"step {first:,}", f"{last:,}"])
    axes.set_xlim(first, last)
    if _is_near(best, traces[name]):
        axes.axhline(best, color=style.VERMILION, linestyle="--")
        axes.update_datalim([(0, best)])
        axes.autoscale(axis="y")
    else:
        _point_to(axes, best, "↑" if best > traces[name].max() else "↓")


def _histogram(axes: Axes, bars: pd.DataFrame, curve: pd.DataFrame, best: float) -> None:
    edges = _edges(bars)
    axes.fill_between(edges, np.append(bars["density"], 0), step="post", color=style.SKY, linewidth=0)
    axes.plot(curve["value"].to_numpy(), curve["density"].to_numpy(), color=style.INK)
    # A spike is cut short, so that the other shape stays visible.
    lower, higher = sorted((bars["density"].max(), curve["density"].max()))
    axes.set(ylim=(0, 1.15 * min(higher, 3 * lower)), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))
    axes.spines["left"].set_visible(False)
    if _is_near(best, edges):
        axes.axvline(best, color=style.VERMILION, linestyle="--")
    else:
        _point_to(axes, best, "→" if best > edges[-1] else "←")


def _path(axes: Axes, traces: pd.DataFrame, best: pd.Series) -> None:
    paths = [chain[["slope", "intercept"]].to_numpy() for _, chain in traces.groupby("chain")]
    axes.add_collection(LineCollection(paths, colors=style.LIGHT, linewidths=0.5, zorder=0))
    visited = traces.drop_duplicates(list(LABELS))
    # Ranks, since a few early steps would take up the whole scale. Equal densities share the middle colour.
    shades = ((visited["log_posterior"].rank() - 0.5) / len(visited) * SHADES).astype(int)
    for shade, points in visited.groupby(shades):
        colour = colormaps["viridis"](shade / (SHADES - 1))
        axes.plot(*points[["slope", "intercept"]].to_numpy().T, "o", color=colour, markersize=3, mew=0)
    if _is_near(best["slope"], axes.get_xlim()) and _is_near(best["intercept"], axes.get_ylim()):
        axes.plot(
            best["slope"], best["intercept"], "+", color=style.VERMILION, markersize=10, markeredgewidth=1.6
        )
    axes.set(xlabel=LABELS["slope"], ylabel=LABELS["intercept"])


def _lines(axes: Axes, traces: pd.DataFrame, points: pd.DataFrame) -> None:
    x, y = points.to_numpy().T
    ends = np.array([x.min(), x.max()])
    chosen = traces.iloc[:: max(1, len(traces) // LINES)]
    heights = np.outer(chosen["slope"], ends) + chosen[["intercept"]].to_numpy()
    segments = [np.column_stack([ends, pair]) for pair in heights]
    axes.add_collection(LineCollection(segments, colors=style.SKY, linewidths=0.6, alpha=0.5, zorder=1))
    stride = -(-len(x) // MOST_POINTS)
    axes.plot(x[::stride], y[::stride], "o", color=style.INK, markersize=2, markeredgewidth=0)


def _edges(bars: pd.DataFrame) -> np.ndarray:
    return np.append(bars["left"], bars["right"].iloc[-1])


def _is_near(value: float, shown: Collection[float]) -> bool:
    """Whether an axis can stretch to hold a value without squashing what it shows."""
    low, high = min(shown), max(shown)
    return low - 2 * (high - low) <= value <= high + 2 * (high - low)


def _point_to(axes: Axes, value: float, arrow: str) -> None:
    """Say which way a least-squares value lies, when it is off the panel."""
    axes.text(
        1,
        1.07,
        f"{arrow} {number(value)}",
        transform=axes.transAxes,
        ha="right",
        color=style.VERMILION,
        size=8,
    )
