"""The look of every figure."""

import io
import re
import unicodedata
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any, Literal
from weakref import WeakKeyDictionary

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, NullLocator
from numpy.typing import ArrayLike

from ratepool.reporting.numbers import MINUS

# Okabe and Ito's colours, which stay distinct under each common kind of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, LIGHT = "#1c2430", "#6b7480", "#d9dee4"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")  # a second cue beside colour, for print
WIDTH = 7.0  # inches: a journal's full page width
DPI = 200

PARAMS: dict[Any, Any] = {
    "text.parse_math": False,  # "$" in a label is a dollar sign
    "font.family": ["DejaVu Sans"],
    "font.size": 9,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place saves measuring the axes on every draw
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": LIGHT,
    "grid.linewidth": 0.5,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",  # text stays text, which is smaller and can be edited
    "svg.hashsalt": "ratepool",  # the same ids on every run
}
_spots: WeakKeyDictionary[Axes, list[tuple[str, Any]]] = WeakKeyDictionary()


def house_style() -> AbstractContextManager[None]:
    """Draw inside this. A user's own style must not change the results, nor ours their plots."""
    return matplotlib.style.context(["default", PARAMS])


class ShownFigure(Figure):
    """A notebook shows a plain figure only once pyplot has been used."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=DPI)
        return png.getvalue(), {"width": round(self.get_figwidth() * DPI / 2)}


def new_figure(
    height: float = 3.6,
    rows: int = 1,
    columns: int = 1,
    *,
    width: float = WIDTH,
    layout: Literal["constrained", "compressed"] | None = "constrained",
    **options: Any,
) -> tuple[Figure, Any]:
    """A figure, sized in inches, and its axes as `Figure.subplots(rows, columns, **options)` gives them."""
    figure = blank_figure(height, width=width, layout=layout)
    return figure, figure.subplots(rows, columns, **options)


def blank_figure(
    height: float, *, width: float = WIDTH, layout: Literal["constrained", "compressed"] | None = None
) -> Figure:
    """A figure with no axes yet. Placing them by hand draws about twice as fast as a layout engine."""
    figure = ShownFigure(figsize=(width, height), dpi=DPI, layout=layout)
    FigureCanvasAgg(figure)
    return figure


def note_spots(axes: Axes, labels: Iterable[str], x: ArrayLike, y: ArrayLike) -> None:
    """Record where each unit is drawn, so that the page can ring it."""
    points = np.column_stack([np.asarray(x, float), np.asarray(y, float)])
    _spots.setdefault(axes, []).extend(zip(labels, points, strict=True))


def spots_in(figure: Figure) -> dict[str, list[list[int]]]:
    """By label, in thousandths of a drawn figure from its top left."""
    found: dict[str, list[list[int]]] = {}
    for axes in filter(_spots.get, figure.axes):
        labels, points = zip(*_spots[axes], strict=True)
        shares = (axes.transData - figure.transFigure).transform(points)
        for label, (x, y) in zip(labels, shares.tolist(), strict=True):
            if 0 <= x <= 1 and 0 <= y <= 1:
                found.setdefault(label, []).append([round(1000 * x), round(1000 * (1 - y))])
    return found


def log_ticks(axis: Axis) -> None:
    """Plain numbers on a log axis whose limits are set. matplotlib's own labels there need mathtext."""
    low, high = sorted(axis.get_view_interval())
    steps = (1, 1.5, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5) if high < 500 * low else (1,)
    axis.set_major_locator(AutoLocator() if high < 2.5 * low else LogLocator(subs=steps, numticks=8))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.7g}".replace("-", MINUS)))


def percent_ticks(axis: Axis) -> None:
    """Label an axis of proportions in percent."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.6g}%".replace("-", MINUS)))


def text_columns(text: str) -> int:
    """The width of a line in Latin letters: East Asian characters count double and accents not at all."""
    return sum(
        0 if unicodedata.combining(letter) else 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        for letter in text
    )


def wrap(text: str, columns: int = 30) -> str:
    """Break a label into lines of at most `columns`, between words where it can. Nothing is cut off."""
    lines = [""]
    for word in re.findall(r"\S+\s*", " ".join(str(text).split())):
        for piece in [word] if text_columns(word.rstrip()) <= columns else word:
            if lines[-1] and text_columns((lines[-1] + piece).rstrip()) > columns:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)
