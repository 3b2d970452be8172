"""How units compare with a typical one: the caterpillar and funnel plots."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.figures.parts import divide_rows, label_rows, rate_ticks, stack, widest
from ratepool.designs.rates.reporting.funnel import Funnel
from ratepool.designs.rates.reporting.words import Words, capital
from ratepool.reporting.style import BLUE, GREY, INK, LIGHT, VERMILION, log_ticks, new_figure, wrap

MOST_NAMED = 40  # beyond this, only the extremes are named
EXTREMES = 10
MOST_DRAWN = 1500  # intervals; more would overprint
STYLES = {"above": (VERMILION, "^"), "unclear": (GREY, "o"), "below": (BLUE, "v")}
LIMIT_STYLES = {
    "chance_95": ("95% limits by chance alone", "--"),
    "chance_998": ("99.8% limits by chance alone", "-"),
}


def caterpillar(
    units: pd.DataFrame, column: str, sides: tuple[str, str], axis: str, typical: float = 1
) -> Figure:
    """Units from highest to lowest. Where they are many: all of them unnamed, beside the extremes.

    `column` starts the names of the ratio's median and ends, and `sides` words above and below typical.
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
    if many:
        divide_rows(axes, labels, places, EXTREMES - 1)
        axes.set_title(f"Highest and lowest {EXTREMES}")
        drawn = np.unique(np.linspace(0, len(ranked) - 1, MOST_DRAWN).round().astype(int))
        thin = np.clip(80 / len(drawn), 0.15, 1)
        _intervals(grid[0, 0], ranked.iloc[drawn], drawn + 1.0, thin, 1 + 1.5 * thin)
        grid[0, 0].set(title=f"All {len(ranked):,}", ylabel="Place, from the highest")
        grid[0, 0].invert_yaxis()
    for one in grid.flat:
        one.axvline(1, color=INK, lw=0.8)
        if typical != 1:
            one.axvline(typical, color=INK, lw=0.8, ls="--")
        one.set_xscale("log")
        if np.ptp(one.get_xlim()) < 1e-6:  # every unit is typical
            one.set_xlim(0.5, 2)
        log_ticks(one.xaxis)
    names = {"above": f"Clearly {sides[0]}", "below": f"Clearly {sides[1]}"}
    keys = [
        Line2D([], [], color=colour, marker=marker, ms=4, label=names.get(standing, "Not clearly different"))
        for standing, (colour, marker) in STYLES.items()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=3)
    figure.supxlabel(wrap(axis, 80), size=9)
    return figure


def funnel(units: pd.DataFrame, shape: Funnel, words: Words, grouping: str) -> Figure:
    figure, axes = new_figure(4.2)
    limits, crowded = shape.limits, len(units) > MOST_DRAWN
    axes.fill_between(
        limits["size"],
        limits["variation_95_lower"],
        limits["variation_95_upper"],
        color=LIGHT,
        alpha=0.6,
        lw=0,
        label=wrap(f"95% limits allowing for variation between {words.units(grouping)}", 60),
    )
    for name, (label, style) in LIMIT_STYLES.items():
        for end, text in (("lower", label), ("upper", None)):
            axes.plot(
                limits["size"], limits[f"{name}_{end}"], color=INK, lw=0.7, ls=style, label=text, zorder=3
            )
    axes.plot(limits["size"], limits["centre"], color=INK, lw=0.7, ls=":", zorder=3)
    for side, (colour, marker) in STYLES.items():
        points = units[units["chance_998"] == ("inside" if side == "unclear" else side)]
        look = (
            {"ms": 1.5, "alpha": 0.5, "rasterized": True}
            if crowded
            else {"ms": 4.5 if side == "unclear" else 7}
        )
        axes.plot(points["funnel_size"], points["funnel_value"], marker, color=colour, mew=0, **look)
    axes.set(
        xscale="log",
        xlim=limits["size"].iloc[[0, -1]].tolist(),
        xlabel=wrap(_size_label(shape, words), 80),
        ylabel=wrap(
            words.rate_axis if shape.as_rates else f"Observed ÷ {words.benchmark} {words.events}", 40
        ),
    )
    # The smallest units' limits can dwarf the points.
    top = max(units["funnel_value"].max(), limits["chance_998_upper"].iloc[-1])
    if axes.get_ylim()[1] > 1.5 * top:
        axes.set_ylim(-0.03 * top, 1.5 * top)
    log_ticks(axes.xaxis)
    if shape.as_rates:
        rate_ticks(axes.yaxis, words)
    _name_outliers(axes, units[units["chance_95"].isin(["above", "below"])])
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _size_label(shape: Funnel, words: Words) -> str:
    if shape.overdispersed:
        return f"Effective {words.trials}, allowing for the variation between rows"
    if shape.as_rates:
        return capital(words.trials)
    return f"{capital(words.trials)}, weighted by {words.benchmark} {words.noun}"


def _intervals(axes: Axes, units: pd.DataFrame, places: Floats, width: float, size: float) -> None:
    for standing, (colour, marker) in STYLES.items():
        inside = (units["standing"] == standing).to_numpy()
        some = units[inside]
        axes.hlines(places[inside], some["lower"], some["upper"], colour, lw=width)
        axes.plot(some["median"], places[inside], marker, color=colour, ms=size)


def _name_outliers(axes: Axes, outside: pd.DataFrame) -> None:
    """Name a few points, where their labels are short and keep clear of each other."""
    if not 0 < len(outside) <= EXTREMES:
        return
    taken: list[tuple[float, float, float]] = []
    to_axes = axes.transData + axes.transAxes.inverted()
    for label, side, *point in outside[["label", "chance_95", "funnel_size", "funnel_value"]].itertuples(
        index=False
    ):
        (x, y), reach = to_axes.transform(point), 0.006 * (widest([label]) + 1)  # as shares of the axes
        crowded = any(abs(x - a) < reach + other and abs(y - b) < 0.05 for a, b, other in taken)
        if not crowded and reach < min(x, 1 - x, 0.13):
            halo = [withStroke(linewidth=2, foreground="white")]
            shift = (0, -11 if side == "below" and y > 0.08 else 5)
            axes.annotate(
                label, point, shift, textcoords="offset points", ha="center", size=8, path_effects=halo
            )
            taken.append((x, y, reach))
