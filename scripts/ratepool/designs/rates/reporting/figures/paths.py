"""Units' rates over time, each in a small panel."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ratepool.arrays import Floats
from ratepool.designs.rates.periods import Periods
from ratepool.designs.rates.reporting.figures.parts import widest
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.numbers import capital
from ratepool.reporting.style import BLUE, GREY, INK, LIGHT, VERMILION, WIDTH, blank_figure, wrap

MOST_PANELS = 30
COLUMNS = 5
STYLES = {"rising": (VERMILION, "^"), "falling": (BLUE, "v"), "none": (INK, "o")}
LEFT, RIGHT, ABOVE, BELOW, GAP = 0.85, 0.15, 0.35, 0.55, 0.12  # inches, as are all places here


@dataclass(frozen=True)
class PathPanel:
    """A part of the one pair of axes. Thirty of matplotlib's own would take seconds to draw."""

    axes: Axes
    left: float
    bottom: float
    width: float
    height: float
    top: float  # the rate at its upper edge

    def x(self, time: Floats) -> Floats:
        return self.left + self.width * (0.04 + 0.92 * time)

    def y(self, rate: Floats) -> Floats:
        return self.bottom + self.height * rate / self.top

    @property
    def ticks(self) -> Floats:
        ticks = np.array(MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(0, self.top))
        return ticks[ticks <= self.top]

    def draw(self, path: pd.DataFrame, trend: str, title: str) -> None:
        x, (colour, marker) = self.x(path["time"]), STYLES[trend]
        self.axes.hlines(self.y(self.ticks), self.left, self.left + self.width, LIGHT, lw=0.5)
        self.axes.plot(x, self.y(path["all_units_rate"]), color=GREY, lw=0.8, ls="--")
        self.axes.plot(x, self.y(path["rate"]), color=colour, marker=marker, ms=2 + self.width / 2, lw=1)
        self.axes.text(self.left, self.bottom + self.height + 0.03, title, size=7.5, va="bottom")

    def label_rates(self, per: int) -> None:
        for tick, y in zip(self.ticks, self.y(self.ticks), strict=True):
            self.axes.text(self.left - 0.05, y, f"{per * tick:,.8g}", size=7, ha="right", va="center")

    def label_periods(self, periods: Periods) -> None:
        """As many as have room, or else the two ends."""
        size, last = 0.065 * (widest(periods.labels) + 2), len(periods.labels) - 1
        step = math.ceil(size / (0.92 * self.width * np.diff(periods.times).min()))
        if 2 * step <= last and size < self.width / 3:
            named = dict.fromkeys(range(0, last + 1, step), "center")
        else:
            named = {0: "left", last: "right"} if 2 * size - 0.2 < self.width else {0: "left"}
        for at, align in named.items():
            x = self.x(periods.times)[at]
            self.axes.text(x, self.bottom - 0.06, periods.labels[at], size=7, ha=align, va="top")


def panels(
    paths: pd.DataFrame,
    units: pd.DataFrame,
    periods: Periods,
    words: Words,
    trends: dict[str, str],
    plural: str,
) -> Figure:
    """`trends` words each trend. All panels have one scale."""
    columns = min(len(units), COLUMNS)
    rows, width = math.ceil(len(units) / columns), (WIDTH - LEFT - RIGHT + GAP) / columns - GAP
    titles = [wrap(label, int(14 * width)) for label in units["label"]]
    height = min(0.7 * width, 2.0)
    pitch = height + 0.3 + 0.13 * max(title.count("\n") for title in titles) + 0.05
    total = ABOVE + rows * pitch + BELOW
    figure = blank_figure(total)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, total))
    axes.set_axis_off()
    drawn = paths[paths["unit"].isin(units["unit"])]
    top = 1.04 * (drawn[["rate", "all_units_rate"]].max(axis=None) or 1)
    for place, (unit, trend, title) in enumerate(zip(units["unit"], units["trend"], titles, strict=True)):
        row, column = divmod(place, columns)
        panel = PathPanel(
            axes, LEFT + column * (width + GAP), total - ABOVE - (row + 1) * pitch, width, height, top
        )
        panel.draw(drawn[drawn["unit"] == unit], trend, title)
        if column == 0:
            panel.label_rates(words.per)
        if place + columns >= len(units):
            panel.label_periods(periods)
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
