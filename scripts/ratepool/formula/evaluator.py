"""A formula's variables, computed on columns."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.formula.curves import Bands, Basis, Polynomial, Spline
from ratepool.formula.functions import (
    CLAMPS,
    FUNCTIONS,
    OPERATORS,
    OPTIONS,
    SUMMARIES,
    VECTORS,
    is_names,
    named_arguments,
    text_comparison,
)
from ratepool.formula.syntax import Node
from ratepool.limits import MAX_PIECES
from ratepool.problems import InputError


class Evaluator:
    """Computes variables. It keeps the first means, SDs and knots, so new rows are treated as the data."""

    def __init__(self, level_values: Mapping[str, Mapping[str, float]], fewest: int = 0) -> None:
        self.level_values = level_values  # the number behind each level, for factors in arithmetic
        self.remembered: dict[tuple[str, Node], float] = {}
        self.fewest = fewest  # rows that must share a value for a level's name to show it
        self.curves: dict[Node, Basis | Bands] = {}

    def __call__(self, node: Node, frame: pd.DataFrame) -> Floats:
        with np.errstate(all="ignore"):  # callers report what is not finite, with its row
            return np.broadcast_to(self._value(node, frame), len(frame))

    def curve(self, call: Node, frame: pd.DataFrame) -> Basis | Bands:
        """That of ns(), poly() or cut(), which the first rows that it is given fix."""
        if call not in self.curves:
            try:
                with np.errstate(all="ignore"):
                    self.curves[call] = self._learn(call, frame)
            except ValueError as error:
                raise InputError(f"in '{call.text}', {error}") from None
        return self.curves[call]

    def _learn(self, call: Node, frame: pd.DataFrame) -> Basis | Bands:
        named = named_arguments(call)
        subject = named.pop("x")
        x = self(subject, frame)
        x = x[np.isfinite(x)]
        if not len(x) or not np.ptp(x):
            raise ValueError(f"{subject.text} needs at least two different numbers.")
        options = {key: self._option(option, frame) for key, option in named.items()}
        if not call.calls("cut"):
            return (Spline if call.calls("ns") else Polynomial).of(x, options)
        from_data = "breaks" in named and (bool(named["breaks"].columns()) or len(options["breaks"]) == 1)
        has_rare_end = min(np.sum(x == x.min()), np.sum(x == x.max())) < self.fewest
        return Bands.of(x, options, hides_ends=from_data and has_rare_end)

    def _option(self, option: Node, frame: pd.DataFrame) -> np.ndarray:
        if option.kind == "logical":
            return np.array([option.value == "TRUE"])
        if is_names(option):
            return np.array([argument.value for argument in option.arguments])
        return np.array(self._value(option, frame), float, ndmin=1)

    def _vector(self, node: Node, frame: pd.DataFrame) -> Floats:
        arguments = node.arguments
        if node.calls("seq", "quantile"):
            named = named_arguments(node)
            arguments = tuple(named[key] for key in ("x", *OPTIONS[node.value]) if key in named)
        values = [self._value(argument, frame) for argument in arguments]
        if node.calls("c"):
            return np.hstack([np.zeros(0), *values])
        if node.calls("quantile"):
            if not np.all((values[1] >= 0) & (values[1] <= 1)):
                raise ValueError("the probs of quantile() must lie from 0 to 1.")
            return np.nanquantile(*values)
        start, end, step = (*values, 1.0)[:3]
        steps = (end - start) / step + 1e-10
        if np.ndim(steps) or not 0 <= steps <= MAX_PIECES:
            raise ValueError(
                f"{node.text} must lead from one number to another, in {MAX_PIECES} steps at most."
            )
        return np.clip(start + step * np.arange(int(steps) + 1), min(start, end), max(start, end))

    def _value(self, node: Node, frame: pd.DataFrame) -> Any:
        if node.kind == "name":
            return self._column(node.value, frame)
        if node.kind != "call":
            return np.float64(node.value == "TRUE" if node.kind == "logical" else node.value)
        if compared := text_comparison(node):
            column, text = compared
            return np.where(frame[column].isna(), np.nan, (frame[column] == text) == node.calls("=="))
        if node.value in OPERATORS:
            operands = [self._value(argument, frame) for argument in node.arguments]
            result = OPERATORS[node.value](*operands)
            # A comparison would otherwise turn NaN into FALSE.
            return np.where(np.isnan(operands[0]) | np.isnan(operands[-1]), np.nan, result)
        if node.calls(*CLAMPS):
            return reduce(CLAMPS[node.value], [self._value(argument, frame) for argument in node.arguments])
        if node.calls(*VECTORS):
            return self._vector(node, frame)
        named = named_arguments(node)
        x = self._value(named.pop("x"), frame)
        if node.value in SUMMARIES:
            return self._summary(node.value, node, x)
        if node.calls("scale"):
            return self._scaled(node, x, named, frame)
        return FUNCTIONS[node.value](x, *(self._value(option, frame) for option in named.values()))

    def _column(self, name: str, frame: pd.DataFrame) -> Floats:
        column = frame[name]
        if name in self.level_values:
            column = column.map(self.level_values[name])
        try:
            return column.to_numpy(dtype=float)
        except ValueError:
            raise InputError(f"'{name}' needs numbers.") from None

    def _scaled(self, node: Node, x: Any, options: dict[str, Node], frame: pd.DataFrame) -> Any:
        center, scale = options.get("center"), options.get("scale")
        if center is None or center.text == "TRUE":
            x = x - self._summary("mean", node, x)
        else:
            x = x - self._value(center, frame)  # FALSE is zero
        if scale is None or scale.text == "TRUE":
            if ("spread", node) not in self.remembered:
                finite = np.extract(np.isfinite(x), x)
                self.remembered["spread", node] = np.sqrt(np.sum(finite**2) / max(finite.size - 1, 1))
            return x / (self.remembered["spread", node] or 1.0)  # a constant is reported as one
        return x if scale.text == "FALSE" else x / self._value(scale, frame)

    def _summary(self, function: str, node: Node, x: Any) -> float:
        """Of the finite values, so that one bad row does not make every row bad."""
        if (function, node) not in self.remembered:
            finite = np.extract(np.isfinite(x), x)
            self.remembered[function, node] = SUMMARIES[function](finite) if finite.size else np.nan
        return self.remembered[function, node]
