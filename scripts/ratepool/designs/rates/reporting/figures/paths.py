"""Units' rates over time, each in a small panel."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ratepool.designs.rates.periods import Periods
from ratepool.designs.rates.reporting.figures.parts import widest
from ratepool.designs.rates.reporting.words import Words, capital
from ratepool.reporting.style import BLUE, GREY, INK, LIGHT, VERMILION, WIDTH, blank_figure, wrap

MOST_PANELS = 30
COLUMNS = 5
STYLES = {"rising": (VERMILION, "^"), "falling": (BLUE, "v"), "none": (INK, "o")}
LEFT, RIGHT, GAP = 0.85, 0.15, 0.12  # inches, as are all places here


def panels(
    paths: pd.DataFrame,
    units: pd.DataFrame,
    periods: Periods,
    words: Words,
    trends: dict[str, str],
    plural: str,
) -> Figure:
    """All panels share one pair of axes, since thirty of matplotlib's own would take seconds to draw."""
    columns = min(len(units), COLUMNS)
    rows, width = math.ceil(len(units) / columns), (WIDTH - LEFT - RIGHT + GAP) / columns - GAP
    titles = [wrap(label, int(14 * width)) for label in units["label"]]
    head, height = 0.08 + 0.13 * (1 + max(title.count("\n") for title in titles)), min(0.7 * width, 2.0)
    total = rows * (head + height + 0.05) + 0.9
    figure = blank_figure(total)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, total))
    axes.set_axis_off()
    drawn = paths[paths["unit"].isin(units["unit"])]
    ticks = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(
        0, drawn[["rate", "all_units_rate"]].max(axis=None) or 1
    )
    top = 1.04 * (drawn[["rate", "all_units_rate"]].max(axis=None) or 1)
    named = _named_periods(periods, width)
    for place, (unit, trend, title) in enumerate(zip(units["unit"], units["trend"], titles, strict=True)):
        row, column = divmod(place, columns)
        left, bottom = LEFT + column * (width + GAP), total - 0.35 - (row + 1) * (head + height + 0.05)
        path, (colour, marker) = drawn[drawn["unit"] == unit], STYLES[trend]
        x, levels = left + width * (0.04 + 0.92 * path["time"]), ticks[ticks <= top]
        axes.hlines(bottom + height * levels / top, left, left + width, LIGHT, lw=0.5)
        axes.plot(x, bottom + height * path["all_units_rate"] / top, color=GREY, lw=0.8, ls="--")
        axes.plot(
            x, bottom + height * path["rate"] / top, color=colour, marker=marker, ms=2 + width / 2, lw=1
        )
        axes.text(left, bottom + height + 0.04, title, size=7.5, va="bottom")
        for level in levels if column == 0 else ():
            axes.text(
                left - 0.05,
                bottom + height * level / top,
                f"{words.per * level:,.8g}",
                size=7,
                ha="right",
                va="center",
            )
        for at, align in named if place + columns >= len(units) and row == rows - 1 else ():
            where = left + width * (0.04 + 0.92 * periods.times[at])
            axes.text(where, bottom - 0.06, periods.labels[at], size=7, ha=align, va="top")
    figure.supxlabel(wrap(capital(words.column(periods.column)), 80), size=9, y=0.08 / total)
    figure.supylabel(wrap(words.rate_axis, max(int(11 * total), 20)), size=9, x=0.01)
    keys = [
        Line2D([], [], color=colour, marker=marker, ms=3, lw=1, label=trends[trend])
        for trend, (colour, marker) in STYLES.items()
        if trend in set(units["trend"])
    ]
    keys.append(Line2D([], [], color=GREY, lw=0.8, ls="--", label=wrap(f"All {plural}", 30)))
    figure.legend(handles=keys, loc="upper center", ncols=4)
    return figure


def _named_periods(periods: Periods, width: float) -> list[tuple[int, str]]:
    """Those that are labelled, and how: as many as have room, or else the two ends."""
    size, last = 0.065 * (widest(periods.labels) + 2), len(periods.labels) - 1
    step = math.ceil(size / (width * np.diff(periods.times).min()))
    if 2 * step <= last and size < width / 3:
        return [(at, "center") for at in range(0, last + 1, step)]
    return [(0, "left"), (last, "right")] if 2 * size - 0.2 < width else [(0, "left")]
