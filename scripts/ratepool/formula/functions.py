"""The functions that a formula may name, and the arguments that each takes. Nothing else is ever called."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ratepool.formula.syntax import Node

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
    "min": np.min,
    "max": np.max,
    "sd": lambda x: np.sqrt(np.sum((x - np.mean(x)) ** 2) / (x.size - 1.0)),
}
FACTORS = ("factor", "as.factor")
CLAMPS = {"pmin": np.minimum, "pmax": np.maximum}
CURVES = ("ns", "poly", "cut")
SUPPORTED = [*FUNCTIONS, *SUMMARIES, "scale", *FACTORS, *CLAMPS, *CURVES]
VECTORS = ("c", ":", "seq", "quantile")  # only in the options of a curve
OPTIONS = {  # the arguments after x
    "log": ("base",),
    "scale": ("center", "scale"),
    "ns": ("df", "knots", "intercept", "Boundary.knots"),
    "poly": ("degree", "raw"),
    "cut": ("breaks", "labels", "include.lowest", "right", "dig.lab"),
    "quantile": ("probs",),
    "seq": ("to", "by"),
}
FORMS = {
    **dict.fromkeys(["df", "degree", "dig.lab"], "a whole number"),
    **dict.fromkeys(
        ["knots", "Boundary.knots", "breaks"], "numbers, from c(), seq(from, to, by) or quantile(x, probs)"
    ),
    "labels": 'names, as in c("low", "high")',
}

ADVICE = {
    **dict.fromkeys(["s", "t2", "te", "gp", "bs", "rcs"], "For a curve, use a spline such as ns(x, 3)."),
    **dict.fromkeys(["min", "max"], "To cap each row's value, use pmin(x, 80) or pmax(x, 0)."),
    **dict.fromkeys(
        ["mo", "ordered", "relevel", "C", *FACTORS], "Set the levels and their order under `factors`."
    ),
}


def refusals(root: Node, is_term: bool = False) -> Iterator[str]:
    """What is not supported in one variable, by name. A term may be a factor(), curve or offset()."""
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
        elif node.calls(*CLAMPS):
            if len(node.arguments) < 2 or any(node.keywords):
                yield f"'{node.text}' is not supported. The form is {node.value}(x, y)."
            pending += reversed(node.arguments)
        elif node.value not in OPERATORS and not named_arguments(node):
            usage = f"{node.value}({', '.join(['x', *OPTIONS.get(node.value, ())])})"
            yield f"'{node.text}' is not supported. The form is {usage}. {ADVICE.get(node.value, '')}".strip()
        elif node.calls(*FACTORS, *CURVES, "offset") and not (is_term and node is root):
            yield f"'{node.text}' must be a term of its own, not part of '{root.text}'."
        elif node.calls("scale") and any(
            key != "x" and option.columns() for key, option in named_arguments(node).items()
        ):
            yield f"in '{node.text}', center and scale must each be TRUE, FALSE or a number."
        elif node.calls(*CURVES):
            pending.append(first_argument(node))
            yield from _curve_refusals(node)
        else:
            pending += reversed(node.arguments)


def _curve_refusals(call: Node) -> Iterator[str]:
    options = named_arguments(call)
    if not options.pop("x").columns():
        yield f"'{call.text}' needs a column as its first argument."
    for key, option in options.items():
        if not is_names(option) and not _is_constant(option):
            yield f"in '{call.text}', {key} must be {FORMS.get(key, 'TRUE or FALSE')}, not {option.text}."


def is_names(option: Node) -> bool:
    return option.calls("c") and {argument.kind for argument in option.arguments} == {"text"}


def _is_constant(option: Node) -> bool:
    """Whether it comes to numbers that are the same for every row."""
    if option.kind != "call":
        return option.kind in ("number", "logical")
    if option.calls("c", ":", *OPERATORS):
        return all(map(_is_constant, option.arguments))
    rest = named_arguments(option)
    if not rest or (option.calls("seq", "quantile") and rest.keys().isdisjoint({"to", "probs"})):
        return False
    if option.calls("quantile", *SUMMARIES):
        return not any(refusals(rest.pop("x"))) and all(map(_is_constant, rest.values()))
    return option.calls("seq", *FUNCTIONS) and all(map(_is_constant, rest.values()))


def first_argument(call: Node) -> Node:
    return named_arguments(call)["x"].unwrapped()


def named_arguments(call: Node) -> dict[str, Node]:
    """R's matching, by keyword and then by position. Empty if the arguments do not fit."""
    names = ("x", *OPTIONS.get(call.value, ()))
    keywords = ["x" if call.calls("seq") and key == "from" else key for key in call.keywords]
    pairs = list(zip(keywords, call.arguments, strict=True))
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
    found = [root.value] if root.kind == "name" else []
    for argument in root.arguments:
        found += numeric_columns(argument)
    return found


def is_logical(node: Node) -> bool:
    while node.calls("I", "("):
        node = node.arguments[0]
    return node.calls(*COMPARISONS, *LOGIC)
