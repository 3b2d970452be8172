"""How units compare with a typical one: the caterpillar plot."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.figures.parts import divide_rows, label_rows, stack
from ratepool.reporting.style import BLUE, GREY, INK, VERMILION, log_ticks, new_figure, note_spots, wrap

MOST_NAMED = 40  # beyond this, only the extremes are named
EXTREMES = 10
MOST_DRAWN = 1500  # intervals; more would overprint
FLAG_STYLES: dict[str, dict[str, Any]] = {
    "alarm_high": {"color": VERMILION, "marker": "^", "ms": 7, "mew": 0},
    "alert_high": {"color": VERMILION, "marker": "^", "ms": 5.5, "mew": 0.9, "mfc": "white"},
    "none": {"color": GREY, "marker": "o", "ms": 4, "mew": 0},
    "alert_low": {"color": BLUE, "marker": "v", "ms": 5.5, "mew": 0.9, "mfc": "white"},
    "alarm_low": {"color": BLUE, "marker": "v", "ms": 7, "mew": 0},
}


def caterpillar(
    units: pd.DataFrame, column: str, flags: dict[str, str], axis: str, typical: float = 1
) -> Figure:
    """Units from highest to lowest. Where they are many: all of them unnamed, beside the extremes.

    `column` starts the names of the ratio's median and ends, and `flags` words each `flag`.
    """
    units = units.rename(columns={f"{column}_{end}": end for end in ("median", "lower", "upper")})
    ranked = units.sort_values("median", ascending=False, kind="stable")
    many = len(ranked) > MOST_NAMED
    named = pd.concat([ranked.head(EXTREMES), ranked.tail(EXTREMES)]) if many else ranked
    labels, places, height = stack(named["label"], 26 if many else 36)
    figure, grid = new_figure(height + 1.3, 1, 1 + many, squeeze=False)
    axes = grid[0, -1]
    _intervals(axes, named, places, 1.3, 4)
    label_rows(axes, labels, places, height)
    note_spots(axes, named["label"], named["median"], places)
    if many:
        divide_rows(axes, labels, places, EXTREMES - 1)
        axes.set_title(f"Highest and lowest {EXTREMES}")
        drawn = np.unique(np.linspace(0, len(ranked) - 1, MOST_DRAWN).round().astype(int))
        thin = np.clip(80 / len(drawn), 0.15, 1)
        _intervals(grid[0, 0], ranked.iloc[drawn], drawn + 1.0, thin, 1 + 1.5 * thin)
        grid[0, 0].set(title=f"All {len(ranked):,}", ylabel="Place, from the highest")
        note_spots(grid[0, 0], ranked["label"], ranked["median"], np.arange(len(ranked)) + 1)
        grid[0, 0].invert_yaxis()
    for one in grid.flat:
        one.axvline(1, color=INK, lw=0.8)
        if typical != 1:
            one.axvline(typical, color=INK, lw=0.8, ls="--")
        one.set_xscale("log")
        if np.ptp(one.get_xlim()) < 1e-6:  # every unit is typical
            one.set_xlim(0.5, 2)
        log_ticks(one.xaxis)
    figure.legend(handles=flag_keys(flags, units["flag"]), loc="outside upper center", ncols=5)
    figure.supxlabel(wrap(axis, 80), size=9)
    return figure


def flag_keys(names: dict[str, str], flags: pd.Series) -> list[Line2D]:
    """For the flags that occur."""
    found = set(flags)
    return [
        Line2D([], [], ls="none", label=names[flag], **FLAG_STYLES[flag]) for flag in names if flag in found
    ]


def _intervals(axes: Axes, units: pd.DataFrame, places: Floats, width: float, size: float) -> None:
    for flag, look in FLAG_STYLES.items():
        inside = (units["flag"] == flag).to_numpy()
        some = units[inside]
        axes.hlines(places[inside], some["lower"], some["upper"], look["color"], lw=width)
        axes.plot(some["median"], places[inside], ls="none", **look | {"ms": size * look["ms"] / 4.5})
