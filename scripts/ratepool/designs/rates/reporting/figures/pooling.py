"""Raw rates against smoothed ones: unit by unit, all at once, and as distributions."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ratepool.designs.rates.reporting.figures.parts import divide_rows, label_rows, rate_ticks, stack, widest
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.numbers import capital, level
from ratepool.reporting.style import BLUE, GREY, INK, LIGHT, MARKERS, PALETTE, new_figure, note_spots, wrap

SMALLEST_CIRCLE, LARGEST_CIRCLE = 5, 190  # square points
SHORT_LABEL = 10  # columns; panels with such labels fit side by side
ROWS_IN_A_COLUMN = 25


def panels(table: pd.DataFrame, words: Words, unit: str, interval: float) -> Figure:
    """A line for each unit, a panel for each value of the first factor, and a colour for the second's."""
    side_by_side = widest(table["label"]) <= SHORT_LABEL
    pieces = [piece for _, piece in table.groupby("panel", sort=False)]
    wrapped = side_by_side and len(pieces) == 1
    if wrapped:
        parts = np.array_split(np.arange(len(table)), min(math.ceil(len(table) / ROWS_IN_A_COLUMN), 3))
        pieces = [table.iloc[part] for part in parts]
    columns = (2 if len(pieces) == 4 else min(len(pieces), 3)) if side_by_side else 1
    stacks = [stack(piece["label"]) for piece in pieces]
    heights = [max(one[2] for one in stacks[at : at + columns]) for at in range(0, len(pieces), columns)]
    splits = list(table["split"].unique())
    figure, grid = new_figure(
        sum(heights) + 0.6 * len(heights) + 0.75 + 0.1 * len(splits),
        len(heights),
        columns,
        height_ratios=heights,
        squeeze=False,
        sharex=wrapped,
    )
    for number, (piece, (labels, places, _)) in enumerate(zip(pieces, stacks, strict=True)):
        axes, split = grid.flat[number], piece["split"].map(splits.index).to_numpy()
        colours = [PALETTE[one % len(PALETTE)] for one in split]
        areas = LARGEST_CIRCLE * piece["trials"] / ((table if wrapped else piece)["trials"].max() or 1)
        axes.hlines(places, piece["adjusted_hdi_lower"], piece["adjusted_hdi_upper"], colours)
        for one in np.unique(split):
            inside = split == one
            axes.plot(piece["adjusted_mean"][inside], places[inside], **_dots(one))
        note_spots(axes, piece["label"], piece["adjusted_mean"], places)
        faces = np.where(areas < 2 * SMALLEST_CIRCLE, "white", "none").tolist()  # not to be taken for dots
        areas = areas.clip(lower=SMALLEST_CIRCLE)
        axes.scatter(piece["raw_rate"], places, areas, faces, edgecolors=INK, lw=0.6, zorder=3, clip_on=False)
        for before in np.flatnonzero(np.diff(split)).tolist():
            divide_rows(axes, labels, places, before)
        if words.against_expected:
            axes.axvline(1, color=GREY, lw=0.6)
        axes.set_xmargin(0.03 * columns + 0.02)
        label_rows(axes, labels, places, heights[number // columns])
        axes.set_title(wrap(capital(piece["panel"].iloc[0]), 56 if columns == 1 else 75 // columns), size=9)
        rate_ticks(axes.xaxis, words, 7 - columns)
    for axes in grid.flat[len(pieces) :]:
        axes.remove()
    keys = [_raw_key(f"Raw {words.noun}; area shows {words.trials}")]
    for number, split in enumerate(splits):
        text = capital(split) or f"Smoothed {words.noun} with {level(interval)} interval"
        keys.append(Line2D([], [], **_dots(number, ls="-"), label=wrap(text, 40)))
    _legend(figure, keys)
    figure.supxlabel(wrap(words.rate_axis, 80), size=9)
    figure.supylabel(wrap(capital(unit), max(int(12 * sum(heights)), 14)), size=9)
    return figure


def overview(table: pd.DataFrame, words: Words, units: str) -> Figure:
    """Every unit on one scale, in the panels' order."""
    figure, axes = new_figure(3.8)
    places, names = np.arange(len(table)), list(table["panel"].unique())
    size = 4 if len(table) <= 100 else 2.5
    axes.vlines(places, table["raw_rate"], table["adjusted_mean"], GREY, lw=0.5)
    axes.plot(places, table["raw_rate"], "o", ms=size + 2, mfc="none", mec=INK, mew=0.6)
    note_spots(axes, table["label"], places, table["adjusted_mean"])
    keys = [_raw_key(f"Raw {words.noun}")]
    if len(names) <= len(PALETTE):
        for number, name in enumerate(names):
            inside = (table["panel"] == name).to_numpy()
            label = wrap(f"Smoothed, {name}" if name else f"Smoothed {words.noun}", 40)
            keys += axes.plot(
                places[inside], table["adjusted_mean"][inside], **_dots(number, ms=size), label=label
            )
        for column, style in (("split", "--"), ("panel", "-")):
            changes = np.flatnonzero(table[column].to_numpy()[1:] != table[column].to_numpy()[:-1]) + 0.5
            axes.vlines(changes, 0, 1, GREY, linestyles=style, lw=0.6, transform=axes.get_xaxis_transform())
    else:
        keys += axes.plot(places, table["adjusted_mean"], **_dots(0, ms=size), label=f"Smoothed {words.noun}")
    axes.set(xticks=[], xlabel=wrap(capital(units), 80), ylabel=wrap(words.rate_axis, 36))
    rate_ticks(axes.yaxis, words)
    _legend(figure, keys)
    return figure


def distribution(table: pd.DataFrame, words: Words, units: str) -> Figure:
    figure, axes = new_figure(3.2)
    edges = [*table["left"], table["right"].iloc[-1]]
    axes.stairs(table["raw"], edges, fill=True, color=LIGHT, label=f"Raw {words.noun}s")
    axes.stairs(table["adjusted"], edges, color=BLUE, lw=1.4, label=f"Smoothed {words.noun}s")
    axes.set(xlabel=wrap(words.rate_axis, 80), ylabel=wrap(f"Number of {units}", 36))
    rate_ticks(axes.xaxis, words)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _dots(number: int, **changes: Any) -> dict[str, Any]:
    number %= len(PALETTE)
    return {"color": PALETTE[number], "marker": MARKERS[number], "ms": 3, "ls": "none", **changes}


def _raw_key(label: str) -> Line2D:
    return Line2D([], [], marker="o", ls="none", mfc="none", mec=INK, mew=0.6, label=wrap(label, 40))


def _legend(figure: Figure, keys: list[Line2D]) -> None:
    columns = 3 if widest(str(key.get_label()) for key in keys) <= 30 else 2
    figure.legend(handles=keys, loc="outside upper center", ncols=columns)
