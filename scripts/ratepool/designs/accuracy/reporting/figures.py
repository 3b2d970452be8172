"""The figures other than the forest plot. Each draws tables and computes no estimate."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ratepool.designs.accuracy.counts import CELLS
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.reporting import numbers
from ratepool.reporting.style import (
    BLUE,
    GREY,
    INK,
    LIGHT,
    MARKERS,
    ORANGE,
    PALETTE,
    SKY,
    VERMILION,
    new_figure,
    percent_ticks,
    wrap,
)

MOST_OVERLAID = 4  # groups. Any more get a panel each
PANELS_ACROSS = 3
STARTS = (0.99, 0.98, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.2, 0)  # of an enlarged axis
RESULTS = {
    "tp": ("found\n(true positives)", BLUE, "o"),
    "fn": ("missed\n(false negatives)", VERMILION, "X"),
    "fp": ("false alarms\n(false positives)", ORANGE, "^"),
    "tn": ("cleared\n(true negatives)", LIGHT, "o"),
}

type Tables = Mapping[str, pd.DataFrame]


def roc_plot(tables: Tables, centres: Mapping[str, Sequence[float]], interval: float) -> Figure:
    """`centres` has each group's sensitivity and specificity. A crowded corner is drawn again, enlarged."""
    studies, regions = tables["studies"].dropna(subset=list(MEASURES)), tables["roc_regions"]
    shown = pd.concat([studies, regions[regions["region"] == "credible"]])
    starts = [next(start for start in STARTS if start <= shown[measure].min()) for measure in MEASURES]
    is_overlaid = len(centres) <= MOST_OVERLAID
    if not is_overlaid:
        figure, panels = _panels(len(centres), 2.3)
        for axes, (group, centre) in zip(panels, centres.items(), strict=True):
            _roc_axes(axes, starts, wrap(group, 26), ticks=3)
            _draw_group(axes, tables, group, centre, 0)
    else:
        views = {"": [0.0, 0.0], "Enlarged": starts} if max(starts) >= 0.5 else {"": [0.0, 0.0]}
        height = (3.9 if len(views) > 1 else 5.6) + 0.2 * len(centres)
        figure, grid = new_figure(height, 1, len(views), squeeze=False, layout="compressed")
        for axes, (title, view) in zip(grid.flat, views.items(), strict=True):
            _roc_axes(axes, view, title, ticks=5)
            for _, rows in studies[studies.duplicated("study", keep=False)].groupby("study"):
                axes.plot(rows["specificity"], rows["sensitivity"], color=GREY, lw=0.4, alpha=0.6, zorder=1)
            for at, (group, centre) in enumerate(centres.items()):
                _draw_group(axes, tables, group, centre, at)

    colour, level = INK if is_overlaid and len(centres) > 1 else BLUE, numbers.level(interval)
    handles = [
        Line2D([], [], ls="", marker="o", mfc="none", color=colour, label="Study (area shows size)"),
        Line2D([], [], ls="", marker="o", ms=7, mec="white", color=colour, label="Summary point"),
        Patch(color=colour, alpha=0.3, lw=0, label=f"{level} credible region"),
    ]
    if (regions["region"] == "prediction").any():
        handles.append(Line2D([], [], color=colour, ls="--", lw=0.9, label=f"{level} prediction region"))
    if "roc_curve" in tables:
        handles.append(Line2D([], [], color=colour, label="Summary curve"))
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    if is_overlaid:
        _group_legend(figure, list(centres))
    return figure


def parts_plot(rows: pd.DataFrame) -> Figure:
    """Summary points with their two intervals, each marked with its number."""
    starts = [
        next(start for start in STARTS if start <= rows[f"{measure}_lower"].min()) for measure in MEASURES
    ]
    figure, axes = new_figure(5.0, width=5.4)
    _roc_axes(axes, starts, "", ticks=5)
    axes.hlines(rows["sensitivity"], rows["specificity_lower"], rows["specificity_upper"], color=SKY, lw=0.9)
    axes.vlines(rows["specificity"], rows["sensitivity_lower"], rows["sensitivity_upper"], color=SKY, lw=0.9)
    for row in rows.itertuples():
        badge = {"boxstyle": "circle,pad=0.2", "color": BLUE}
        axes.text(
            row.specificity,
            row.sensitivity,
            str(row.number),
            ha="center",
            va="center",
            size=7,
            color="white",
            bbox=badge,
        )
    return figure


def _roc_axes(axes: Axes, starts: Sequence[float], title: str, ticks: int) -> None:
    (bottom, right), spare = starts, 0.025 * (1 - np.array(starts))
    axes.set(ylim=(bottom - spare[0], 1 + spare[0]), xlim=(1 + spare[1], right - spare[1]), box_aspect=1)
    axes.set(xlabel="Specificity", ylabel="Sensitivity", title=title)
    axes.plot([1, 0], [0, 1], color=LIGHT, lw=0.8, zorder=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(ticks + 1, steps=[1, 2, 5, 10]))
        percent_ticks(axis)


def _draw_group(axes: Axes, tables: Tables, group: str, centre: Sequence[float], at: int) -> None:
    colour, marker = PALETTE[at], MARKERS[at]
    own = {name: table[table["group"] == group] for name, table in tables.items() if "group" in table}
    rows = own["studies"]
    crowding = 1 if len(tables["studies"]) <= 60 else 0.6
    look: dict[str, Any] = {
        "marker": marker,
        "facecolors": "none",
        "linewidths": 0.7 * crowding,
        "alpha": 0.8 * crowding,
    }
    axes.scatter(
        rows["specificity"],
        rows["sensitivity"],
        crowding * _areas(tables["studies"])[rows.index],
        edgecolors=colour,
        **look,
    )
    for kind, outline in own["roc_regions"].groupby("region"):
        x, y = outline["specificity"], outline["sensitivity"]
        if kind == "credible":
            axes.fill(x, y, color=colour, alpha=0.3, lw=0, zorder=3)
        else:
            axes.plot(x, y, color=colour, ls="--", lw=0.9)
    if "roc_curve" in own:
        axes.plot(own["roc_curve"]["specificity"], own["roc_curve"]["median"], color=colour, zorder=3)
    axes.plot(centre[1], centre[0], marker, color=colour, mec="white", ms=7, zorder=4)


def _areas(studies: pd.DataFrame) -> pd.Series:
    sizes = studies[CELLS].sum(axis=1)
    return (110 * sizes / max(sizes.max(), 3 * sizes.median())).clip(lower=6)


def predictive_plot(table: pd.DataFrame, groups: Sequence[str], marked: Sequence[float]) -> Figure:
    """Where the prevalences of interest are all low, the axis stops at a few times the highest."""
    figure, panels = new_figure(3.1 + 0.2 * (len(groups) > 1), 1, 2)
    top = 1 if max(marked) > 0.05 else 5 * max(marked)
    for axes, (name, rows) in zip(panels, table.groupby("name", sort=False), strict=True):
        for at, group in enumerate(groups):
            own = rows[(rows["group"] == group) & (rows["prevalence"] <= top)]
            _band(axes, own["prevalence"], own, PALETTE[at])
            points = own[own["prevalence"].isin(marked)]
            axes.plot(points["prevalence"], points["median"], MARKERS[at], color=PALETTE[at], ms=4)
        axes.set(xlabel="Prevalence", ylabel=str(name).replace("_", " ").capitalize(), xlim=(0, top))
        axes.set_ylim(0 if top == 1 or name.startswith("positive") else None, min(axes.get_ylim()[1], 1))
        percent_ticks(axes.xaxis)
        percent_ticks(axes.yaxis)
    _group_legend(figure, groups)
    return figure


def people_plot(people: Mapping[str, Mapping[str, int]]) -> Figure:
    """A mark for each of 1,000 people, by group. Those with the condition come first."""
    figure, panels = new_figure(0.2 + 2.4 * len(people), len(people), squeeze=False)
    column, row = np.divmod(np.arange(1000), 20)
    for axes, (group, cells) in zip(panels.flat, people.items(), strict=True):
        result = np.repeat(list(RESULTS), [cells[key] for key in RESULTS])
        for key, (label, colour, marker) in RESULTS.items():
            own = result == key
            axes.plot(
                column[own], -row[own], marker, color=colour, ms=5.4, mew=0, label=f"{cells[key]} {label}"
            )
        axes.set(title=wrap(group, 70), xlim=(-1, 50))
        axes.set_axis_off()
        axes.legend(
            loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0.1, labelspacing=1.2, fontsize=7.5
        )
    return figure


def moderator_plot(studies: pd.DataFrame, curves: pd.DataFrame, name: str, label: str) -> Figure:
    figure, panels = new_figure(3.1, 1, 2)
    for axes, measure in zip(panels, MEASURES, strict=True):
        curve = curves[curves["name"] == measure]
        _band(axes, curve["value"], curve, BLUE)
        look: dict[str, Any] = {"facecolors": "none", "edgecolors": INK, "linewidths": 0.6, "clip_on": False}
        axes.scatter(studies[f"moderator_{name}"], studies[measure], _areas(studies), **look)
        low, high = axes.get_ylim()
        axes.set(xlabel=wrap(label, 40), ylabel=measure.capitalize(), ylim=(max(low, 0), min(high, 1)))
        axes.locator_params(axis="x", nbins=5)
        percent_ticks(axes.yaxis)
    return figure


def _band(axes: Axes, along: pd.Series, rows: pd.DataFrame, colour: str) -> None:
    axes.fill_between(along, rows["lower"], rows["upper"], color=colour, alpha=0.2, lw=0)
    axes.plot(along, rows["median"], color=colour)


def _group_legend(figure: Figure, groups: Sequence[str]) -> None:
    if len(groups) > 1:
        looks = zip(groups, PALETTE, MARKERS, strict=False)
        handles = [Line2D([], [], color=colour, marker=marker) for _, colour, marker in looks]
        labels = [wrap(group, 90 // len(groups)) for group in groups]
        figure.legend(handles, labels, loc="outside upper center", ncols=len(groups))


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    rows = math.ceil(count / PANELS_ACROSS)
    figure, grid = new_figure(0.5 + height * rows, rows, PANELS_ACROSS)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])
