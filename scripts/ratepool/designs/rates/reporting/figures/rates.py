"""Rates at chosen predictor values: the typical rate, a new group's count, combinations and curves."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ratepool.designs.rates.reporting.figures.parts import divide_rows, label_rows, rate_ticks, stack
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.numbers import capital, level
from ratepool.reporting.style import (
    BLUE,
    INK,
    LIGHT,
    MARKERS,
    PALETTE,
    VERMILION,
    new_figure,
    percent_ticks,
    wrap,
)

DASHES = ("-", "--", ":", "-.", (0, (6, 2)), (0, (3, 1, 1, 1, 1, 1)))  # a second cue beside colour
MOST_IN_OWN_ORDER = 12  # levels of a population. More go from highest to lowest
MOST_LEVELS = 60  # beyond this, only the extremes are drawn
EXTREMES = 20


def typical(density: pd.DataFrame, row: pd.Series, centre: str, words: Words, interval: float) -> Figure:
    figure, axes = new_figure(2.6)
    axes.stairs(density["density"], [*density["left"], density["right"].iloc[-1]], fill=True, color=LIGHT)
    height = 0.05 * density["density"].max()
    label = f"Shortest {level(interval)} interval"
    axes.plot([row["hdi_lower"], row["hdi_upper"]], [height, height], color=BLUE, lw=2, label=label)
    axes.plot(row[centre], height, "o", color=BLUE, label=capital(centre))
    axes.set(xlabel=wrap(words.rate_axis, 80), ylabel="Density", yticks=[])
    rate_ticks(axes.xaxis, words)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def new_count(table: pd.DataFrame, row: pd.Series, axis_label: str, interval: float) -> Figure:
    figure, axes = new_figure(2.8)
    bars = table[~table["is_tail"]].astype({"count_to": int})
    inside = (bars["count_to"] >= row["hdi_lower"]) & (bars["count_from"] <= row["hdi_upper"])
    edges = [*bars["count_from"] - 0.5, bars["count_to"].iloc[-1] + 0.5]
    axes.stairs(bars["probability"], edges, fill=True, color=LIGHT)
    label = f"Shortest {level(interval)} interval"
    axes.stairs(bars["probability"] * inside, edges, fill=True, color=BLUE, label=label)
    axes.vlines(edges[1:-1], 0, bars["probability"][1:], "white", lw=0.4)
    axes.axvline(row["median"], color=INK, lw=0.9, ls="--", label="Median")
    width = int(edges[1] - edges[0])
    axes.set(
        xlabel=wrap(axis_label, 80),
        ylabel=f"Probability\nper {width:,} counts" if width > 1 else "Probability",
    )
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    percent_ticks(axes.yaxis)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def combinations(rates: pd.DataFrame, words: Words, bases: dict[str, str]) -> Figure:
    """A line for each combination and basis. `bases` words them."""
    typical_rows = rates[rates["basis"] == "typical"]
    labels, places, height = stack(map(capital, typical_rows["label"]), 44)
    places, height = 1.4 * places, 1.4 * height
    figure, axes = new_figure(height + 1.3)
    for number, (basis, label) in enumerate(bases.items()):
        rows, colour = rates[rates["basis"] == basis], (BLUE, VERMILION)[number]
        shifted = places + 0.08 * (number - (len(bases) - 1) / 2)
        axes.hlines(shifted, rows["lower"], rows["upper"], colour)
        axes.plot(rows["median"], shifted, MARKERS[number], color=colour, ms=4, label=wrap(label, 30))
    axes.plot(typical_rows["raw_rate"], places, "o", mfc="none", mec=INK, mew=0.6, label=f"Raw {words.noun}")
    # With few groups an average has a very long tail, which would leave the rest no room.
    reach = 3 * np.nanmax([*typical_rows["upper"], *typical_rows["raw_rate"], *rates["median"]])
    if not words.bounded and rates["upper"].max() > reach:
        axes.set_xlim(0, reach)
    label_rows(axes, labels, places, height)
    axes.set_xlabel(wrap(words.rate_axis, 45))
    rate_ticks(axes.xaxis, words)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def poststratified(whole: pd.DataFrame, levels: pd.DataFrame, words: Words) -> Figure:
    """The whole population's row, unless it is withheld, above those of one breakdown."""
    if len(levels) > MOST_IN_OWN_ORDER:
        levels = levels.sort_values("median", ascending=False, kind="stable")
    is_cut = len(levels) > MOST_LEVELS
    rows = pd.concat([whole, *([levels.head(EXTREMES), levels.tail(EXTREMES)] if is_cut else [levels])])
    labels, places, height = stack(map(capital, rows["label"]), 44)
    figure, axes = new_figure(height + 1.1)
    is_whole = np.arange(len(rows)) < len(whole)
    is_new = ~is_whole & np.isclose(rows["share_new"], 1)
    kinds = (
        (is_whole, INK, "D", "Whole population"),
        (~is_whole & ~is_new, BLUE, "o", "A part of it"),
        (is_new, VERMILION, "s", "A part that lies wholly in new groups"),
    )
    for inside, colour, marker, label in kinds:
        if inside.any():
            axes.hlines(places[inside], rows["lower"][inside], rows["upper"][inside], colour)
            axes.plot(rows["median"][inside], places[inside], marker, color=colour, ms=4, label=label)
    for median in whole["median"]:
        axes.axvline(median, color=INK, lw=0.7, ls=":")
    label_rows(axes, labels, places, height)
    if is_cut:
        divide_rows(axes, labels, places, len(whole) + EXTREMES - 1)
    axes.set_xlabel(wrap(words.rate_axis, 45))
    rate_ticks(axes.xaxis, words)
    if is_new.any():
        figure.legend(loc="outside upper center", ncols=3)
    return figure


def curves(table: pd.DataFrame, words: Words) -> Figure:
    figure, panels = _by_predictor(table, words)
    share_lines = len({tuple(curve["line"].unique()) for _, curve in panels}) == 1
    for axes, curve in panels:
        keys = []
        for number, (label, line) in enumerate(curve.groupby("line", sort=False)):
            colour, text = PALETTE[number], wrap(capital(str(label)), 40)
            axes.fill_between(line["value"], line["lower"], line["upper"], color=colour, alpha=0.15, lw=0)
            keys += axes.plot(
                line["value"],
                line["median"],
                color=colour,
                ls=DASHES[number],
                label=text,
            )
        axes.set_ylabel(wrap(words.rate_axis, 28))
        rate_ticks(axes.yaxis, words)
        if len(keys) > 1 and not share_lines:
            axes.legend(handles=keys)
    if len(keys) > 1 and share_lines:
        figure.legend(handles=keys, loc="outside upper center", ncols=2)
    return figure


def residuals(table: pd.DataFrame, words: Words) -> Figure:
    figure, panels = _by_predictor(table, words)
    for axes, bins in panels:
        axes.axhline(1, color=INK, lw=0.7, ls=":")
        axes.vlines(bins["value"], bins["lower"], bins["upper"], LIGHT, lw=5)
        axes.plot(bins["value"], bins["ratio"], "o", color=BLUE, ms=4)
        axes.set_ylabel("Observed ÷ fitted")
    return figure


def _by_predictor(table: pd.DataFrame, words: Words) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each predictor, with its rows of the table."""
    predictors = list(table.groupby("predictor", sort=False))
    columns = min(len(predictors), 2)
    rows = math.ceil(len(predictors) / columns)
    figure, grid = new_figure(0.8 + 2.4 * rows, rows, columns, squeeze=False)
    for axes in np.ravel(grid)[len(predictors) :]:
        axes.remove()
    panels = []
    for axes, (name, own) in zip(grid.flat, predictors, strict=False):
        axes.set_xlabel(wrap(capital(words.axis(str(name))), 70 // columns))
        axes.xaxis.set_major_locator(MaxNLocator(8 // columns, steps=[1, 2, 5, 10]))
        panels.append((axes, own))
    return figure, panels
