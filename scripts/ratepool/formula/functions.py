"""The functions that a formula may name, and their values on columns. Nothing else is ever called."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.formula.syntax import Node
from ratepool.problems import InputError

COMPARISONS: dict[str, Callable[..., Any]] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
LOGIC: dict[str, Callable[..., Any]] = {"&": np.logical_and, "|": np.logical_or, "!": np.logical_not}
OPERATORS: dict[str, Callable[..., Any]] = {
    "(": lambda x: x,
    "+": lambda x, y=0.0: x + y,
    "-": lambda x, y=None: -x if y is None else x - y,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
    **COMPARISONS,
    **LOGIC,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "offset": lambda x: x,
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "round": np.round,
    "qlogis": lambda x: np.log(x) - np.log1p(-x),
}
SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sd": lambda x: np.sqrt(np.sum((x - np.mean(x)) ** 2) / (x.size - 1.0)),
}
FACTORS = ("factor", "as.factor")
SUPPORTED = [*FUNCTIONS, *SUMMARIES, "scale", *FACTORS]
OPTIONS = {"log": ("base",), "scale": ("center", "scale")}  # the arguments after x

ADVICE = {
    **dict.fromkeys(
        ["s", "t2", "te", "gp", "poly", "bs", "ns"], "For a curve, add terms such as x + I(x^2)."
    ),
    **dict.fromkeys(
        ["mo", "ordered", "relevel", "C", *FACTORS], "Set the levels and their order under `factors`."
    ),
}


def refusals(root: Node, is_term: bool = False) -> Iterator[str]:
    """What is not supported in one variable, by name. A term may be a factor() or an offset()."""
    if is_term and (root.kind not in ("name", "call") or (root.kind == "call" and root.value in OPERATORS)):
        yield f"'{root.text}' is not a term. Name a column, in `backticks` if need be, or compute inside I()."
        return
    pending = [root]
    while pending:
        node = pending.pop()
        if node.text == ".":
            yield "'.' for all other columns is not supported. Name each predictor."
        elif node.kind == "text":
            yield f"the text {node.text} can only be compared with a column, by == or !=."
        elif node.kind != "call" or text_comparison(node):
            continue
        elif node.value not in OPERATORS and node.value not in SUPPORTED:
            advice = ADVICE.get(node.value, f"The functions are {', '.join(SUPPORTED)}.")
            yield f"'{node.text}' is not supported. {advice}"
        elif node.value not in OPERATORS and not _named_arguments(node):
            usage = f"{node.value}({', '.join(['x', *OPTIONS.get(node.value, ())])})"
            yield f"'{node.text}' is not supported. The form is {usage}. {ADVICE.get(node.value, '')}".strip()
        elif node.calls(*FACTORS, "offset") and not (is_term and node is root):
            yield f"'{node.text}' must be a term of its own, not part of '{root.text}'."
        elif node.calls("scale") and any(
            key != "x" and option.columns() for key, option in _named_arguments(node).items()
        ):
            yield f"in '{node.text}', center and scale must each be TRUE, FALSE or a number."
        else:
            pending += reversed(node.arguments)


def _named_arguments(call: Node) -> dict[str, Node]:
    """R's matching, by keyword and then by position. Empty if the arguments do not fit."""
    names = ("x", *OPTIONS.get(call.value, ()))
    pairs = list(zip(call.keywords, call.arguments, strict=True))
    named = {key: node for key, node in pairs if key in names}
    free = [name for name in names if name not in named]
    named |= dict(zip(free, (node for key, node in pairs if not key), strict=False))
    return named if len(named) == len(pairs) and "x" in named else {}


def text_comparison(node: Node) -> tuple[str, str] | None:
    """The column and the text of `column == "text"`."""
    by_kind = {argument.kind: argument.value for argument in node.arguments}
    if node.calls("==", "!=") and by_kind.keys() == {"name", "text"}:
        return by_kind["name"], by_kind["text"]
    return None


def numeric_columns(root: Node) -> list[str]:
    """The columns that `root` does arithmetic on."""
    if text_comparison(root):
        return []
    found = [root.value] * (root.kind == "name")
    for argument in root.arguments:
        found += numeric_columns(argument)
    return found


def is_logical(node: Node) -> bool:
    while node.calls("I", "("):
        node = node.arguments[0]
    return node.calls(*COMPARISONS, *LOGIC)


class Evaluator:
    """Computes variables. It keeps the first mean and SD of each, so new rows are scaled as the data."""

    def __init__(self, level_values: Mapping[str, Mapping[str, float]]) -> None:
        self.level_values = level_values  # the number behind each level, for factors in arithmetic
        self.remembered: dict[tuple[str, Node], float] = {}

    def __call__(self, node: Node, frame: pd.DataFrame) -> Floats:
        with np.errstate(all="ignore"):  # callers report what is not finite, with its row
            return np.broadcast_to(self._value(node, frame), len(frame))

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
        named = _named_arguments(node)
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
