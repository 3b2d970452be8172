"""Smooth functions of one variable, tabulated as cubic splines whose knots crowd about a centre."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ratepool.arrays import Floats, Integers

KNOTS = 97
REACH = 20  # of the knots on either side. Beyond them a curve goes on as a parabola that never turns up


@dataclass(frozen=True)
class Curves:
    centre: Floats
    scale: Floats  # the knots are evenly spaced within this of the centre, and geometrically beyond
    pieces: Floats  # curve x piece x (its start, then the coefficients of powers 0 to 3 from there)

    @classmethod
    def through(cls, function: Callable[[Floats], Floats], centre: Floats, scale: Floats) -> Self:
        """`function` takes and gives curves x knots."""
        from scipy.interpolate import CubicSpline  # slow to import, and most models need none

        steps = np.linspace(-1, 1, KNOTS) * _stretch(scale)[:, None]
        knots = centre[:, None] + scale[:, None] * np.sinh(steps)
        pieces = np.zeros((len(centre), KNOTS + 1, 5))
        for own, x, y in zip(pieces, knots, function(knots), strict=True):
            spline, ends = CubicSpline(x, y), x[[0, -1]]
            own[:, 0], own[1:-1, 1:] = np.append(x[0], x), spline.c[::-1].T
            own[[0, -1], 1:4] = np.transpose([y[[0, -1]], spline(ends, 1), spline(ends, 2).clip(max=0) / 2])
        return cls(centre, scale, pieces)

    def at(self, curve: Integers, x: Floats) -> Floats:
        place = np.arcsinh((x - self.centre[curve]) / self.scale[curve]) / _stretch(self.scale)[curve]
        piece = np.clip(1 + (place + 1) * (KNOTS - 1) / 2, 0, KNOTS).astype(np.intp)
        own = self.pieces.reshape(-1, 5).take(curve * (KNOTS + 1) + piece, axis=0)
        gap = x - own[..., 0]
        return own[..., 1] + gap * (own[..., 2] + gap * (own[..., 3] + gap * own[..., 4]))

    @property
    def peak(self) -> Floats:
        """The knot at which each curve is highest."""
        return self.pieces[np.arange(len(self.centre)), self.pieces[..., 1].argmax(axis=1), 0]

    @property
    def height(self) -> Floats:
        return self.pieces[..., 1].max(axis=1)


def _stretch(scale: Floats) -> Floats:
    return np.arcsinh(REACH / scale)
