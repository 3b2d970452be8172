"""Pieces that several figures share."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.style import GREY, text_columns, wrap

LINE = 0.125  # inches per line of a label
GAP = 0.5  # between labels, in lines


def rate_ticks(axis: Axis, words: Words, most: int = 6) -> None:
    """Ticks that go with `words.rate_axis`."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{words.per * value:,.8g}"))


def widest(labels: Iterable[str]) -> int:
    return max(map(text_columns, labels))


def stack(labels: Iterable[str], columns: int = 36) -> tuple[list[str], Floats, float]:
    """Wrapped labels, their middles when set one below another, and the total height, in inches."""
    wrapped = [wrap(label, columns) for label in labels]
    heights = LINE * (np.array([label.count("\n") + 1 for label in wrapped]) + GAP)
    return wrapped, np.cumsum(heights) - heights / 2, float(heights.sum())


def divide_rows(axes: Axes, labels: Sequence[str], places: Floats, last: int) -> None:
    """A dashed line below the row at `last`."""
    axes.axhline(places[last] + LINE * (labels[last].count("\n") + 1 + GAP) / 2, color=GREY, lw=0.6, ls="--")


def label_rows(axes: Axes, labels: Sequence[str], places: Floats, height: float) -> None:
    """Name the rows down the left. Plain text draws in half the time of ticks."""
    axes.set(ylim=(height + LINE / 2, -LINE / 2), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    for label, place in zip(labels, places, strict=True):
        axes.text(
            -0.03, place, label, transform=axes.get_yaxis_transform(), ha="right", va="center", fontsize=7.5
        )
