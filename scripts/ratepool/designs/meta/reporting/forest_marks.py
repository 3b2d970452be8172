"""The lines of a forest plot, and what is drawn for them between its columns of text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from matplotlib.axes import Axes

from ratepool.arrays import Floats
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.figures import measure_ticks
from ratepool.reporting.numbers import MINUS
from ratepool.reporting.style import BLUE, GREEN, GREY, INK, VERMILION

Estimate = tuple[float, float, float]  # the value, then its limits
APART = 0.042  # inches, of the observed and shrunken estimates from their row's middle
SYMBOL_COLOURS = {"+": GREEN, "?": "#f0e442", MINUS: VERMILION, "!": INK}
MARKS: dict[str, dict[str, Any]] = {
    "Observed (area shows weight)": {"marker": "s", "color": INK},
    "Observed, 0.5 added to each cell": {"marker": "s", "color": INK, "mfc": "white"},
    "Shrunken by the model": {"marker": "o", "color": BLUE},
}


@dataclass(frozen=True)
class ForestLine:
    kind: Literal["header", "heading", "study", "pooled", "prediction", "note"]
    cells: Mapping[str, str]  # by column
    modelled: Estimate | None = None
    observed: Estimate | None = None
    weight: float = 0.0  # as a share of the heaviest study's
    corrected: bool = False
    beside: Sequence[ForestLine] = ()  # its marks in a frame's further plots

    @property
    def font_weight(self) -> str:
        return "bold" if self.kind in ("header", "heading", "pooled") else "normal"

    @property
    def runs_on(self) -> bool:
        return self.kind in ("heading", "note")


@dataclass(frozen=True)
class Axis:
    measure: Measure
    limits: tuple[float, float]
    sides: tuple[str, str] | None  # what lies left and right of no effect
    pooled: float | None  # where the dashed line goes
    steps: int | None = None  # equal ones between its ticks, on an axis too narrow for the usual number

    @classmethod
    def around(
        cls,
        lines: Sequence[ForestLine],
        measure: Measure,
        sides: tuple[str, str] | None,
        pooled: float | None,
    ) -> Self:
        """With room for no effect, every point and the last diamond. The widest intervals end in arrows."""
        straight: Callable[..., np.ndarray] = np.log if measure.is_ratio else np.asarray
        back: Callable[..., np.ndarray] = np.exp if measure.is_ratio else np.asarray
        drawn = straight([each for line in lines for each in (line.observed, line.modelled) if each])
        diamond = straight([line.modelled for line in lines if line.kind == "pooled" and line.modelled][-1:])
        whole = [*drawn[:, 0], *diamond.ravel(), *([] if measure.null is None else [0])]
        if measure.is_ratio:
            whole += [-0.2, 0.2]
        reach = np.log(30) if measure.is_ratio else np.ptp(whole)
        wanted = [
            np.quantile(drawn[:, 1], 0.05, method="lower"),
            np.quantile(drawn[:, 2], 0.95, method="higher"),
        ]
        wanted += [
            end for line in lines if line.kind == "prediction" for end in straight(line.modelled or ())
        ]
        shown = [*whole, *np.clip(wanted, min(whole) - reach, max(whole) + reach)]
        spare = 0.04 * np.ptp(shown)
        limits = back([min(shown) - spare, max(shown) + spare])
        low, high = limits.clip(0, 1) if measure.null is None else limits
        return cls(measure, (low, high), sides, pooled)

    @property
    def null(self) -> float | None:
        return self.measure.null

    def straightened(self, values: Floats) -> Floats:
        return np.log(values) if self.measure.is_ratio else values


def legend(lines: Sequence[ForestLine]) -> dict[str, dict[str, Any]]:
    studies = [line for line in lines if line.kind == "study"]
    is_used = [
        len(studies) > 1,
        any(line.corrected and line.observed for line in studies),
        any(line.modelled for line in studies),
    ]
    return {label: look for (label, look), used in zip(MARKS.items(), is_used, strict=True) if used}


def draw(axes: Axes, axis: Axis, lines: list[tuple[float, ForestLine]]) -> None:
    axes.set(xscale="log" if axis.measure.is_ratio else "linear", xlim=axis.limits)
    axes.spines["left"].set_visible(False)
    axes.patch.set_visible(False)
    axes.tick_params(labelsize=7)
    measure_ticks(axes.xaxis, axis.measure, most=5 if axis.measure.is_ratio else 7)
    if axis.steps:
        axes.set_xticks(np.linspace(*axis.limits, axis.steps + 1))
    if axis.null is not None:
        axes.axvline(axis.null, color=GREY, lw=0.7, zorder=0)
    if axis.pooled is not None:
        axes.axvline(axis.pooled, color=BLUE, lw=0.7, ls=(0, (2, 2)), zorder=0)
    _studies(axes, [(y, line) for y, line in lines if line.kind == "study"])
    for y, line in lines:
        if line.kind == "pooled" and line.modelled:
            middle, lower, upper = line.modelled
            axes.fill(
                [lower, middle, upper, middle], [y, y + 0.07, y, y - 0.07], color=BLUE, lw=0.4, zorder=3
            )
            _intervals(axes, np.array([y]), np.array([line.modelled]), BLUE, 0.4)
        elif line.kind == "prediction":
            _intervals(axes, np.array([y]), np.array([line.modelled]), VERMILION, 2.2)


def _studies(axes: Axes, studies: list[tuple[float, ForestLine]]) -> None:
    y, none = np.array([y for y, _ in studies]), (np.nan,) * 3
    modelled = np.array([line.modelled or none for _, line in studies]).reshape(-1, 3)
    observed = np.array([line.observed or none for _, line in studies]).reshape(-1, 3)
    apart = APART if np.isfinite(modelled).any() and np.isfinite(observed).any() else 0
    _intervals(axes, y + apart, observed, INK, 0.8)
    _intervals(axes, y - apart, modelled, BLUE, 0.8)
    areas = [max(40 * line.weight, 9 if line.corrected else 3) for _, line in studies]
    faces = ["white" if line.corrected else INK for _, line in studies]
    look: dict[str, Any] = {"marker": "s", "edgecolors": INK, "linewidths": 0.6, "clip_on": False}
    axes.scatter(observed[:, 0], y + apart, areas, faces, zorder=3, **look)
    axes.scatter(modelled[:, 0], y - apart, 9, BLUE, linewidths=0, zorder=4)


def _intervals(axes: Axes, y: Floats, estimates: Floats, colour: str, weight: float) -> None:
    low, high = axes.get_xlim()
    axes.hlines(y, *np.clip(estimates[:, 1:], low, high).T, color=colour, lw=weight)
    for end, cut, marker in ((low, estimates[:, 1] < low, "<"), (high, estimates[:, 2] > high, ">")):
        if cut.any():
            axes.plot([end] * cut.sum(), y[cut], marker, color=colour, ms=2.5 + weight, mew=0, clip_on=False)
