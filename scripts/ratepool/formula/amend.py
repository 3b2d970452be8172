"""A formula's text with one more term, slope or curve, for a report to suggest."""

from collections.abc import Collection

from ratepool.formula.parse import parse_terms
from ratepool.formula.syntax import UNSPACED, Node, column_node, parse_expression


def with_term(formula: str, term: str) -> str:
    return f"{formula.strip()} + {term}"


def with_curve(formula: str, replaced: Collection[Node], curve: str) -> str:
    """The curve in place of these variables, outside the groups' brackets. With none of them, it is added."""

    def rewritten(node: Node) -> str:
        if node in replaced:
            return curve
        if node.calls("+") and len(node.arguments) == 2:
            return " + ".join(dict.fromkeys(map(rewritten, _addends(node))))
        if node.calls("("):
            return f"({rewritten(node.arguments[0])})"
        if node.calls("-", "*", ":", "/", "^", "%in%") and len(node.arguments) == 2:
            gap = "" if node.value in UNSPACED else " "
            return f"{gap}{node.value}{gap}".join(map(rewritten, node.arguments))
        return node.text

    response, right = parse_expression(formula).arguments
    changed = rewritten(right)
    is_a_term = (parse_expression(curve),) in parse_terms(changed).fixed
    return f"{response.text} ~ {changed if is_a_term else with_term(changed, curve)}"


def _addends(node: Node) -> list[Node]:
    is_sum = node.calls("+") and len(node.arguments) == 2
    return [*_addends(node.arguments[0]), node.arguments[1]] if is_sum else [node]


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
