"""A formula's text with one more term or slope, for a report to suggest."""

from ratepool.formula.parse import parse_terms
from ratepool.formula.syntax import Node, column_node, parse_expression


def with_term(formula: str, term: str) -> str:
    return f"{formula.strip()} + {term}"


def with_slope(formula: str, grouping: tuple[str, ...], effect: str) -> str:
    """In the grouping's first bracket. One such as (1 | a/b) is first written out as (1 | a) + (1 | a:b)."""
    tree = parse_expression(formula)
    for node in tree.arguments[1].walk():
        if node.calls("(") and node.arguments[0].calls("|", "||"):
            groupings = parse_terms(node.text).groupings
            if grouping in groupings:
                bar = node.arguments[0]
                brackets = [_bracket(bar, each, effect if each == grouping else "") for each in groupings]
                return tree.text.replace(node.text, " + ".join(brackets), 1)
    raise ValueError(f"{formula} has no grouping {grouping}")


def _bracket(bar: Node, grouping: tuple[str, ...], effect: str) -> str:
    effects = " + ".join(filter(None, [bar.arguments[0].text, effect]))
    return f"({effects} {bar.value} {':'.join(column_node(name).text for name in grouping)})"
