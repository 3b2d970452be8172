"""R's ns(), poly() and cut(). Each is fixed by the data, and then applies to any values.

Their options come under R's names, as arrays. A bad one is a ValueError, whose text is for the user.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ratepool.arrays import Floats, Integers
from ratepool.limits import MAX_PIECES

Options = Mapping[str, np.ndarray]

HIGHEST_DEGREE = 20


@dataclass(frozen=True)
class Spline:
    """A natural cubic spline, which goes on as a straight line beyond its boundary knots."""

    knots: Floats  # the inner ones
    ends: Floats  # the boundary knots
    has_constant: bool

    @classmethod
    def of(cls, x: Floats, options: Options) -> Self:
        has_constant = _flag(options, "intercept", False)
        ends = np.sort(_numbers(options, "Boundary.knots", np.array([x.min(), x.max()])))
        if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] == ends[1]:
            raise ValueError("Boundary.knots must be two different numbers, as in c(20, 80).")
        if "knots" in options:
            knots = np.sort(_numbers(options, "knots"))
            if knots[0] <= ends[0] or knots[-1] >= ends[1]:
                raise ValueError(
                    f"the knots must lie between the boundary knots, {ends[0]:g} and {ends[1]:g}."
                )
            if _most_repeats(knots) > 3 or len(knots) > MAX_PIECES:
                raise ValueError(f"there may be {MAX_PIECES} knots at most, and no more than 3 at one value.")
            return cls(knots, ends, has_constant)
        pieces = _whole(options, "df", 1 + has_constant, MAX_PIECES) - has_constant
        inside = x[(x >= ends[0]) & (x <= ends[1])]
        if not len(inside):
            raise ValueError("no value lies between the boundary knots.")
        knots = np.quantile(inside, np.arange(1, pieces) / pieces)
        if np.isin(knots, ends).any() or _most_repeats(knots) > 3:
            raise ValueError(
                "so many rows share one value that the knots at its quantiles coincide. Lower df, or place "
                "them yourself with knots = c(...)."
            )
        return cls(knots, ends, has_constant)

    @property
    def width(self) -> int:
        return len(self.knots) + 1 + self.has_constant

    def __call__(self, x: Floats) -> Floats:
        """Cubic B-splines, combined as R combines them so that they do not bend at the ends."""
        from scipy.interpolate import BSpline  # slow to import, and most formulas have no spline

        knots = np.sort([*self.knots, *np.repeat(self.ends, 4)])
        splines = np.eye(len(knots) - 4)[:, 0 if self.has_constant else 1 :]
        bends = BSpline(knots, splines, 3)(self.ends, nu=2) + 0.0  # a negative zero would flip a sign
        natural = BSpline(knots, splines @ np.linalg.qr(bends.T, mode="complete").Q[:, 2:], 3)
        inside = np.clip(x, *self.ends)
        return natural(inside) + (x - inside)[:, None] * natural(inside, nu=1)


@dataclass(frozen=True)
class Polynomial:
    """Powers of x. Unless they are raw, they are orthogonal over the data, each with a length of one."""

    width: int
    ends: Floats  # of the data
    centres: Floats | None = None  # with `lengths`, the three-term recurrence. None for raw powers
    lengths: Floats | None = None
    has_constant = False

    @classmethod
    def of(cls, x: Floats, options: Options) -> Self:
        degree, ends = _whole(options, "degree", 1, HIGHEST_DEGREE), np.array([x.min(), x.max()])
        if _flag(options, "raw", False):
            return cls(degree, ends)
        if degree >= (distinct := len(np.unique(x))):
            raise ValueError(f"the degree must be less than the number of distinct values, {distinct}.")
        centres, lengths = np.empty(degree), np.full(degree + 1, np.sqrt(len(x)))
        before, last = np.zeros(len(x)), np.full(len(x), 1 / lengths[0])
        for power in range(degree):
            centres[power] = x @ last**2
            column = (x - centres[power]) * last - lengths[power] * before
            lengths[power + 1] = np.linalg.norm(column)
            before, last = last, column / lengths[power + 1]
        return cls(degree, ends, centres, lengths)

    def __call__(self, x: Floats) -> Floats:
        if self.centres is None or self.lengths is None:
            return x[:, None] ** np.arange(1, self.width + 1)
        columns = [np.zeros(len(x)), np.full(len(x), 1 / self.lengths[0])]
        for power, centre in enumerate(self.centres):
            column = (x - centre) * columns[-1] - self.lengths[power] * columns[-2]
            columns.append(column / self.lengths[power + 1])
        return np.column_stack(columns[2:])


@dataclass(frozen=True)
class Bands:
    """A number as a factor, with a level between each two breaks."""

    breaks: Floats
    labels: list[str]
    right: bool  # a band holds its upper break, and not its lower
    closed: bool  # the outermost break that this leaves out is held too

    @classmethod
    def of(cls, x: Floats, options: Options, hides_ends: bool = False) -> Self:
        """With `hides_ends`, the outer bands are open, so that their names give no one's value."""
        if "breaks" not in options:
            raise ValueError(
                "the breaks are missing. Give them as in c(0, 18, 65, Inf), or a number of bands."
            )
        breaks = np.sort(_numbers(options, "breaks"))
        if len(breaks) == 1:
            breaks = np.linspace(x.min(), x.max(), _whole(options, "breaks", 2, MAX_PIECES) + 1)
            breaks[[0, -1]] += np.ptp(x) / 1000 * np.array([-1, 1])
        if _most_repeats(breaks) > 1 or not 2 <= len(breaks) - 1 <= MAX_PIECES:
            raise ValueError(f"the breaks must all differ, and make from 2 to {MAX_PIECES} bands.")
        if hides_ends:
            breaks[0] = -np.inf if breaks[0] <= x.min() else breaks[0]
            breaks[-1] = np.inf if breaks[-1] >= x.max() else breaks[-1]
        right, closed = _flag(options, "right", True), _flag(options, "include.lowest", False)
        labels = options.get("labels")
        if labels is None:
            digits = _whole(options, "dig.lab", 1, 15) if "dig.lab" in options else 3
            return cls(breaks, _interval_names(breaks, right, closed, digits), right, closed)
        if labels.dtype.kind != "U" or len(set(labels)) != len(labels) or len(labels) != len(breaks) - 1:
            raise ValueError(f'labels must be {len(breaks) - 1} different names, as in c("low", "high").')
        return cls(breaks, labels.tolist(), right, closed)

    def __call__(self, x: Floats) -> Integers:
        """Each value's band, or -1."""
        band = np.searchsorted(self.breaks, x, "left" if self.right else "right") - 1
        if self.closed:
            band[x == self.breaks[0]], band[x == self.breaks[-1]] = 0, len(self.labels) - 1
        return np.where(band < len(self.labels), band, -1)

    @property
    def span(self) -> str:
        opening, closing = (
            "[" if self.closed or not self.right else "(",
            "]" if self.closed or self.right else ")",
        )
        return f"{opening}{self.breaks[0]:.6g}, {self.breaks[-1]:.6g}{closing}".replace("inf", "Inf")


Basis = Spline | Polynomial


def _interval_names(breaks: Floats, right: bool, closed: bool, fewest_digits: int) -> list[str]:
    """As R writes them, with the digits that tell the breaks apart."""
    infinity = " Inf" if breaks[0] == -np.inf else "Inf"  # R pads it to the width of its negative
    for digits in range(fewest_digits, 18):
        ends = [
            f"{value + 0.0:.{digits}g}".replace("-inf", "-Inf").replace("inf", infinity) for value in breaks
        ]
        if len(set(ends)) == len(ends):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if closed:
        outer = 0 if right else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return names


def _most_repeats(values: Floats) -> int:
    return int(np.unique(values, return_counts=True)[1].max(initial=0))


def _numbers(options: Options, name: str, default: Floats | None = None) -> Floats:
    values = options.get(name, default)
    if values is None or values.dtype != float or not len(values) or np.isnan(values).any():
        raise ValueError(f"{name} must be numbers, as in c(30, 50).")
    return values


def _whole(options: Options, name: str, least: int, most: int) -> int:
    """The least, if it is not given."""
    value = options.get(name, np.array([least], float))
    if value.dtype != float or len(value) != 1 or value[0] not in range(least, most + 1):
        raise ValueError(f"{name} must be a whole number from {least} to {most}.")
    return int(value[0])


def _flag(options: Options, name: str, default: bool) -> bool:
    value = options.get(name, np.array([default]))
    if value.dtype != bool:
        raise ValueError(f"{name} must be TRUE or FALSE.")
    return bool(value[0])
