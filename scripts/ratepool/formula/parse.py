"""A formula's text to its response, terms, offsets and groupings, by the rules of R's terms() and brms."""

from collections.abc import Iterable
from dataclasses import dataclass

from ratepool.formula.functions import numeric_columns, refusals
from ratepool.formula.syntax import Node, column_node, parse_expression
from ratepool.limits import MAX_COEFFICIENTS, MAX_GROUPINGS
from ratepool.problems import InputError, raise_if_any

RESERVED_INTERCEPT = column_node("Intercept")

Term = tuple[Node, ...]  # the variables that interact


@dataclass(frozen=True)
class Varying:
    """One bracket's effects on one grouping, as in (1 + x | g)."""

    columns: tuple[str, ...]  # that make up the groups
    effects: Terms
    correlated: bool


@dataclass(frozen=True)
class Terms:
    """The right-hand side of a formula."""

    has_intercept: bool
    fixed: tuple[Term, ...]  # in the order of the design's columns
    offsets: tuple[Node, ...]
    varying: tuple[Varying, ...]

    @property
    def groupings(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(each.columns for each in self.varying))

    @property
    def has_plain_intercept(self) -> bool:
        """Whether this is brms's `0 + Intercept`: a column of ones that is a coefficient like any other."""
        return not self.has_intercept and (RESERVED_INTERCEPT,) in self.fixed

    @property
    def variables(self) -> list[Node]:
        found = [variable for term in self.fixed for variable in term]
        own = [node for node in found if not (self.has_plain_intercept and node == RESERVED_INTERCEPT)]
        return list(dict.fromkeys(own + [node for each in self.varying for node in each.effects.variables]))

    @property
    def predictors(self) -> list[str]:
        """The columns behind the fixed terms, slopes and offsets."""
        return _distinct(name for node in (*self.variables, *self.offsets) for name in node.columns())

    @property
    def grouping_columns(self) -> list[str]:
        return _distinct(name for grouping in self.groupings for name in grouping)


@dataclass(frozen=True)
class Formula:
    events: Node
    trials: Node | None  # or the exposure; None if there is neither
    terms: Terms
    is_rate: bool = False  # the response has rate() in place of trials()

    @property
    def count_columns(self) -> list[str]:
        return _distinct(numeric_columns(self.events) + numeric_columns(self.trials)) if self.trials else []

    @property
    def columns(self) -> list[str]:
        response = self.events.columns() + (self.trials.columns() if self.trials else [])
        return _distinct([*response, *self.terms.predictors, *self.terms.grouping_columns])


def parse_formula(text: str) -> Formula:
    """Read `events | trials(n) ~ terms`."""
    try:
        tree = parse_expression(text)
        if not tree.calls("~"):
            raise InputError(f"'{text}' needs a response and a ~, as in events | trials(n) ~ x + (1 | group)")
        response, right = tree.arguments
        expansion = _Expansion()
        events, size = _response(response, expansion.problems)
        terms = expansion.terms(right)
        return Formula(events, size and size.arguments[0], terms, bool(size and size.calls("rate")))
    except InputError as error:
        raise InputError(*(f"formula: {problem}" for problem in error.problems)) from None


def parse_terms(text: str, key: str = "formula") -> Terms:
    """Read a right-hand side alone. Problems name the config's `key`."""
    try:
        return _Expansion().terms(parse_expression(text.strip().removeprefix("~")))
    except InputError as error:
        raise InputError(*(f"{key}: {problem}" for problem in error.problems)) from None


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _response(node: Node, problems: list[str]) -> tuple[Node, Node | None]:
    """The events, and the call of trials() or rate()."""
    events, trials = node, None
    if node.calls("|"):
        events, additions = node.arguments
        pending = [additions]
        while pending:
            addition = pending.pop()
            if addition.calls("+"):
                pending += reversed(addition.arguments)
            elif addition.calls("trials", "rate") and len(addition.arguments) == 1 and trials is None:
                trials = addition
            else:
                problems.append(
                    f"'{addition.text}' is not supported. The response takes one trials(n) or rate(time)."
                )
    if events.calls("cbind") and len(events.arguments) == 2:
        yes, no = (argument.text for argument in events.arguments)
        problems.append(f"'{events.text}' is not supported. Write {yes} | trials({yes} + {no})")
    elif events.calls("/"):
        yes, total = (argument.text for argument in events.arguments)
        problems.append(
            f"'{events.text}' is a proportion. Write {yes} | trials({total}), or rate({total}) for time"
        )
    elif not events.columns():
        problems.append(f"the response '{events.text}' names no column.")
    else:
        problems += refusals(events)
    problems += refusals(trials.arguments[0]) if trials else []
    return events, trials


class _Expansion:
    """Multiplies out the operators. On the way, a term is the set of its variables."""

    def __init__(self) -> None:
        self.has_intercept = True
        self.variables: dict[Node, int] = {}  # each one's rank by first appearance
        self.problems: list[str] = []

    def terms(self, tree: Node) -> Terms:
        expanded = sorted(self.expand(tree, adding=True), key=len)
        fixed, offsets, varying = [], [], []
        for members in expanded:
            term = sorted(members, key=self.variables.__getitem__)
            special = next((node for node in term if node.calls("offset", "|", "||")), None)
            if special is None:
                fixed.append(term)
            elif len(term) > 1:
                self.problems.append(f"'{special.text}' cannot be part of an interaction. Add it with +.")
            elif special.calls("offset"):
                offsets.append(special)
            else:
                varying += self.varying(special)
        self.check_groupings([each.columns for each in varying])
        # brms hands R the sorted terms afresh, so main effects set the order within an interaction.
        order = list(dict.fromkeys(variable for term in fixed for variable in term))
        self.problems += [problem for node in order + offsets for problem in refusals(node, is_term=True)]
        if not (fixed or self.has_intercept or varying or self.problems):
            self.problems.append("there is neither an intercept nor a predictor. Keep at least one.")
        raise_if_any(self.problems)
        ordered = tuple(tuple(sorted(term, key=order.index)) for term in fixed)
        return Terms(self.has_intercept, ordered, tuple(offsets), tuple(varying))

    def expand(self, node: Node, adding: bool) -> list[frozenset[Node]]:
        node = node.unwrapped()
        if node.text in ("0", "1"):
            self.has_intercept = (node.text == "1") == adding
            return []
        if node.calls("+", "-"):
            *first, second = node.arguments
            left = self.expand(first[0], adding) if first else []
            right = self.expand(second, adding == node.calls("+"))
            return self.merged(left + right) if node.calls("+") else [t for t in left if t not in right]
        if node.calls("^"):
            return self.power(node, adding)
        if not node.calls(":", "*", "/", "%in%"):
            if node.calls("offset") and not adding:
                self.problems.append(f"'{node.text}' cannot be removed. For its negative, write offset(-x).")
            self.variables.setdefault(node, len(self.variables))
            return [frozenset([node])]
        left, right = (self.expand(argument, adding) for argument in node.arguments)
        if not (left and right):
            self.problems.append(f"'{node.text}' needs a column on each side. For arithmetic, use I().")
        if node.calls(":"):
            return self.products(left, right)
        if node.calls("*"):
            return self.merged(left + right + self.products(left, right))
        if node.calls("/"):
            return self.merged(left + self.products([frozenset().union(*left)], right))
        return self.products(left, [frozenset().union(*right)])

    def power(self, node: Node, adding: bool) -> list[frozenset[Node]]:
        base, exponent = node.arguments
        terms = result = self.expand(base, adding)
        if not exponent.text.isdecimal() or exponent.kind != "number" or int(exponent.text) < 2:
            self.problems.append(
                f"in '{node.text}', ^ crosses terms and takes a whole number from 2 up. "
                f"For a power, write I({node.text})"
            )
            return terms
        for _ in range(min(int(exponent.text), MAX_COEFFICIENTS.bit_length() + 1) - 1):  # more adds no term
            result = self.products(terms, result)
        return result

    def products(self, left: list[frozenset[Node]], right: list[frozenset[Node]]) -> list[frozenset[Node]]:
        return self.merged(one | other for one in left for other in right)

    def merged(self, terms: Iterable[frozenset[Node]]) -> list[frozenset[Node]]:
        distinct: dict[frozenset[Node], None] = {}
        for term in terms:
            distinct[term] = None
            if len(distinct) > MAX_COEFFICIENTS:
                raise InputError(f"it has more than {MAX_COEFFICIENTS} terms, the limit on coefficients.")
        return list(distinct)

    def varying(self, bar: Node) -> list[Varying]:
        left, groups = bar.arguments
        if any(
            node.calls("|", "||", "offset") for node in left.walk() if node is left or node.calls("offset")
        ):
            what = "links effects by an ID" if left.calls("|", "||") else "has an offset"
            self.problems.append(
                f"'({bar.text})' {what}, which is not supported. Write (1 + x | {groups.text})"
            )
            return []
        try:
            effects = _Expansion().terms(left)
        except InputError as error:
            self.problems += [f"in '({bar.text})', {problem}" for problem in error.problems]
            return []
        if effects.varying:
            self.problems.append(
                f"'({bar.text})' has one bracket inside another. For nesting, write (1 | a/b)."
            )
        return [Varying(columns, effects, bar.calls("|")) for columns in self.groupings(groups)]

    def groupings(self, groups: Node) -> list[tuple[str, ...]]:
        if groups.calls("gr") and len(groups.arguments) == 1:
            groups = groups.arguments[0]
        if not all(node.kind == "name" or node.calls(":", "/", "+", "(") for node in groups.walk()):
            self.problems.append(
                f"'{groups.text}' is not supported as a grouping. Name a column, or join columns by : or /."
            )
            return []
        columns = groups.columns()
        expanded = _Expansion().expand(groups, adding=True)
        return [tuple(name for name in columns if column_node(name) in term) for term in expanded]

    def check_groupings(self, groupings: list[tuple[str, ...]]) -> None:
        distinct = list(dict.fromkeys(groupings))
        if len(distinct) > MAX_GROUPINGS:
            self.problems.append(f"it has {len(distinct)} groupings, and the limit is {MAX_GROUPINGS}.")
        seen = set()
        for grouping in distinct:
            name = ":".join(grouping)
            if name in seen or frozenset(grouping) in seen:
                self.problems.append(f"'{name}' is a grouping twice, under two spellings. Keep one.")
            seen |= {name, frozenset(grouping)}
