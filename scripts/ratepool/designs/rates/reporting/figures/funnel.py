"""The funnel plot: each unit's observed over expected events, with the limits at which it gets a flag."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from ratepool.designs.rates.reporting.figures.parts import widest
from ratepool.designs.rates.reporting.figures.standing import FLAG_STYLES, MOST_DRAWN, flag_keys
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.numbers import capital
from ratepool.reporting.style import GREY, INK, blank_figure, log_ticks, note_spots, wrap

TIERS: dict[str, dict[str, Any]] = {
    "alert": {"color": GREY, "ls": (0, (3, 1.5)), "lw": 0.8},
    "alarm": {"color": INK, "ls": "-", "lw": 0.8},
}
CROWDED: dict[str, Any] = {"ms": 2, "mew": 0.3, "alpha": 0.5, "rasterized": True}
FEWEST_JOINED = 6
ROUGH = 1.5  # how much further than straight a limit may wander, and still be drawn as one line
FLAT = 0.02  # and how far it may wander if it is level, as it is at the margin
MOST_LABELLED, FEW_LABELLED = 40, 10
LONGEST_LABEL = 24  # columns
LETTER, LINE = 0.0105, 0.034  # a label's size, as shares of the axes
PLACES = [(x, y) for y in (1, -1, 2, -2, 3, -3) for x in (0, 1, -1)]  # around its point, the nearest first


def funnel(
    units: pd.DataFrame,
    limits: pd.DataFrame,
    words: Words,
    flags: dict[str, str],
    own: pd.Series | None = None,
) -> Figure:
    """`flags` words each flag. With `own`, that unit alone is named."""
    figure = blank_figure(4.6)
    axes = figure.add_axes((0.11, 0.13, 0.86, 0.75))
    units = units[units["expected"] > 0]
    axes.axhline(1, color=GREY, lw=0.7, ls=":")
    _limits(axes, limits)
    for flag, look in FLAG_STYLES.items():
        points = units[units["flag"] == flag]
        look = look | CROWDED if len(units) > MOST_DRAWN else look
        axes.plot(points["expected"], points["observed_over_expected"], ls="none", zorder=3, **look)

    ratios = units["observed_over_expected"]
    # The smallest units' limits can dwarf the points.
    top = np.nanmax([1.1, ratios.max(), *limits["alarm_high"].tail(1)])
    bottom = np.nanmin([0.9, ratios.min(), *limits["alarm_low"].tail(1)])
    room = _span(units["expected"]) ** 0.05
    axes.set(
        xscale="log",
        xlim=(units["expected"].min() / room, units["expected"].max() * room),
        ylim=(bottom - 0.08 * (top - bottom), top + 0.12 * (top - bottom)),
        xlabel=wrap(capital(words.expected_events), 90),
        ylabel=wrap(f"Observed ÷ {words.benchmark} {words.events}", 44),
    )
    log_ticks(axes.xaxis)
    if own is None:
        _label(axes, _flagged(units), units)
        note_spots(axes, units["label"], units["expected"], ratios)
    elif own["expected"] > 0:
        axes.plot(
            own["expected"], own["observed_over_expected"], "o", ms=13, mfc="none", mec=INK, mew=1.4, zorder=4
        )
        _label(axes, own.to_frame().T, units, gap=0.02)
    keys = flag_keys(flags, units["flag"])
    keys += [Line2D([], [], label=f"Mid-p limit for an {tier}", **look) for tier, look in TIERS.items()]
    figure.legend(handles=keys, loc="upper center", ncols=4)
    return figure


def _flagged(units: pd.DataFrame) -> pd.DataFrame:
    """Alarms first, and the furthest of each tier first. Of a crowd, only a few can be named."""
    flagged = units[units["flag"] != "none"]
    keys = [-(flagged["observed_over_expected"] - 1).abs(), flagged["flag"].str.startswith("alert")]
    return flagged.iloc[np.lexsort(keys)].head(MOST_LABELLED if len(units) <= MOST_DRAWN else FEW_LABELLED)


def _span(expected: pd.Series) -> float:
    return max(expected.max() / expected.min(), 1.2)


def _limits(axes: Axes, limits: pd.DataFrame) -> None:
    """Each unit has its own. Where they do not follow its expected count alone, they are short strokes."""
    x, upper = limits["expected"].to_numpy(), np.log(limits["alert_high"].dropna())
    joined = len(upper) >= FEWEST_JOINED and np.abs(np.diff(upper)).sum() <= ROUGH * np.ptp(upper) + FLAT
    reach = _span(limits["expected"]) ** 0.012
    for tier, look in TIERS.items():
        for y in (limits[f"{tier}_high"], limits[f"{tier}_low"]):
            if joined:
                axes.plot(x, y, **look)
            else:
                axes.hlines(y, x / reach, x * reach, **look)


def _label(axes: Axes, named: pd.DataFrame, units: pd.DataFrame, gap: float = 0) -> None:
    """Each name goes in the nearest free place. One with none is left to the table."""
    to_axes = axes.transData + axes.transAxes.inverted()
    columns = ["expected", "observed_over_expected"]
    points = to_axes.transform(units[columns].to_numpy(float))
    taken: list[tuple[float, float, float]] = []
    for label, point in zip(named["label"], named[columns].to_numpy(float), strict=True):
        label = label if widest([label]) <= LONGEST_LABEL else f"{wrap(label, 10).split()[0]}…{label[-10:]}"
        (x, y), half = to_axes.transform(point), LETTER * (widest([label]) + 1) / 2
        free: list[tuple[bool, int, tuple[float, float], bool]] = []
        for across, up in PLACES:
            up = up if point[1] > 1 else -up
            at = np.clip(x + across * half, half, 1 - half), y + up * LINE + np.sign(up) * gap
            clashes = any(
                abs(at[0] - a) < half + other and abs(at[1] - b) < LINE * 1.05 for a, b, other in taken
            )
            if not clashes and LINE / 2 < at[1] < 1:
                covers = (np.abs(points - at) < (half, LINE / 2 + 0.008)).all(axis=1).any()
                free.append((covers, len(free), at, abs(up) > 1))
        if free:
            *_, at, is_far = min(free)
            taken.append((*at, half))
            halo = [withStroke(linewidth=2, foreground="white")]
            axes.text(
                *at,
                label,
                transform=axes.transAxes,
                ha="center",
                va="center",
                size=7,
                path_effects=halo,
                zorder=5,
            )
            if is_far:
                axes.plot([x, at[0]], [y, at[1]], transform=axes.transAxes, color=GREY, lw=0.4)
