"""R's expression grammar: text to a tree, which is only ever inspected and never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ratepool.limits import MAX_FORMULA_DEPTH
from ratepool.problems import InputError

# How tightly each operator binds, as in R's ?Syntax.
BINARY = {
    "~": 1,
    **dict.fromkeys(["|", "||"], 2),
    **dict.fromkeys(["&", "&&"], 3),
    **dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 5),
    **dict.fromkeys(["+", "-"], 6),
    **dict.fromkeys(["*", "/"], 7),
    **dict.fromkeys(["%in%", "%%", "%/%"], 8),
    ":": 9,
    "^": 11,
}
UNARY = {"!": 4, "+": 10, "-": 10}
UNSPACED = {"/", "^", ":", "%%", "%/%"}

# A name goes on through any non-ASCII character but a space, since \w omits the vowel signs of many scripts.
NAME = r"(?:[^\W\d]|\.(?!\d))(?:[\w.]|[^\x00-\x7f\s])*"
TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?L?)
    |(?P<name>splines::ns(?=\s*\()|{NAME}|`[^`]+`)
    |(?P<text>"[^"]*"|'[^']*')
    |(?P<symbol>\*\*|\|\||&&|[<>=!]=|%in%|%/?%|[-+*/:^~|&<>!(),=])
    |(?P<other>\S)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Node:
    """A piece of a formula. Two are equal if R would print them alike."""

    text: str  # as R prints it
    kind: Literal["name", "number", "text", "logical", "call"]
    value: str = field(compare=False)  # the column, literal, function or operator; "(" for parentheses
    arguments: tuple[Node, ...] = field(default=(), compare=False)
    keywords: tuple[str, ...] = field(default=(), compare=False)  # one per argument, "" if it has none
    depth: int = field(default=1, compare=False)

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def walk(self) -> Iterator[Node]:
        """This node and all below it, from left to right."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack.extend(reversed(node.arguments))

    def columns(self) -> list[str]:
        return list(dict.fromkeys(node.value for node in self.walk() if node.kind == "name"))

    def unwrapped(self) -> Node:
        """Without the parentheses around it."""
        return self.arguments[0].unwrapped() if self.calls("(") else self


def column_node(name: str) -> Node:
    plain = re.fullmatch(NAME, name) and name not in ("TRUE", "FALSE")
    return Node(name if plain else f"`{name}`", "name", name)


def parse_expression(source: str) -> Node:
    parser = _Parser(source)
    tree = parser.expression(0, 1)
    parser.expect("")
    return tree


def _call(text: str, function: str, arguments: list[Node], keywords: list[str] | None = None) -> Node:
    depth = _checked_depth(1 + max((argument.depth for argument in arguments), default=0))
    return Node(text, "call", function, tuple(arguments), tuple(keywords or [""] * len(arguments)), depth)


def _checked_depth(depth: int) -> int:
    if depth > MAX_FORMULA_DEPTH:
        raise InputError(f"it chains or nests more than {MAX_FORMULA_DEPTH} operations.")
    return depth


class _Parser:
    """Precedence climbing over a list of (kind, text, position), which ends with an empty token."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = [(match.lastgroup, match[0], match.start()) for match in TOKEN.finditer(source)]
        self.tokens.append(("end", "", len(source)))
        self.position = 0
        self.open_vectors = 0  # inside c(), Inf is a number. Elsewhere it may be a column

    def peek(self) -> str:
        token = self.tokens[self.position][1]
        return "^" if token == "**" else token

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.position += found
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected()

    def unexpected(self) -> InputError:
        kind, token, start = self.tokens[self.position]
        if kind == "end":
            return InputError(f"'{self.source}' ends too soon. A term or a closing bracket is missing.")
        advice = " Put `backticks` round a column name that has spaces or symbols." * (kind != "symbol")
        return InputError(f"did not expect '{token}' at character {start + 1} of '{self.source}'.{advice}")

    def expression(self, floor: int, depth: int) -> Node:
        """The longest expression whose operators all bind more tightly than `floor`."""
        left = self.operand(_checked_depth(depth))
        while BINARY.get(operator := self.peek(), 0) > floor:
            self.position += 1
            right = self.expression(BINARY[operator] - (operator == "^"), depth + 1)  # ^ groups rightwards
            if BINARY[operator] == BINARY["<"] == BINARY.get(self.peek()):
                raise self.unexpected()  # R does not chain comparisons
            gap = "" if operator in UNSPACED else " "
            left = _call(f"{left.text}{gap}{operator}{gap}{right.text}", operator, [left, right])
        return left

    def operand(self, depth: int) -> Node:
        kind, token, _ = self.tokens[self.position]
        if kind not in ("number", "name", "text") and token not in (*UNARY, "("):
            raise self.unexpected()
        self.position += 1
        if token in UNARY:
            inner = self.expression(UNARY[token], depth + 1)
            return _call(token + inner.text, token, [inner])
        if token == "(":
            inner = self.expression(0, depth + 1)
            self.expect(")")
            return _call(f"({inner.text})", "(", [inner])
        if kind == "number":
            return Node(number_text(float(token.removesuffix("L"))), "number", token.removesuffix("L"))
        if kind == "text":
            return Node(f'"{token[1:-1]}"', "text", token[1:-1])
        if token == "Inf" and self.open_vectors:
            return Node(token, "number", token)
        if token in ("TRUE", "FALSE"):
            return Node(token, "logical", token)
        if token[0] == "`" or not self.accept("("):
            return column_node(token.strip("`"))
        arguments: list[Node] = []
        keywords = []
        self.open_vectors += token == "c"
        while not self.accept(")"):
            if arguments:
                self.expect(",")
            keywords.append(self.keyword())
            arguments.append(self.expression(0, depth + 1))
        self.open_vectors -= token == "c"
        listed = [f"{key} = " * bool(key) + node.text for key, node in zip(keywords, arguments, strict=True)]
        return _call(f"{token}({', '.join(listed)})", token.removeprefix("splines::"), arguments, keywords)

    def keyword(self) -> str:
        kind, token, _ = self.tokens[self.position]
        if kind != "name" or self.tokens[self.position + 1][1] != "=":
            return ""
        self.position += 2
        return token


def number_text(value: float) -> str:
    """As R prints a number: 15 digits at most, and scientific only where that is shorter."""
    mantissa, _, exponent = f"{value:.14e}".partition("e")
    if not exponent:
        return "Inf"
    mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{value:.{decimals}f}", f"{mantissa}e{exponent}", key=len)
