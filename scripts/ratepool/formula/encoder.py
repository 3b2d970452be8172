"""Predictors to a design matrix, with the columns, order and names of R's model.matrix()."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers, Mask
from ratepool.formula import time
from ratepool.formula.curves import Bands, Spline
from ratepool.formula.evaluator import Evaluator
from ratepool.formula.functions import CLAMPS, CURVES, FACTORS, first_argument, is_logical
from ratepool.formula.parse import RESERVED_INTERCEPT, Terms
from ratepool.formula.syntax import Node, column_node, number_text
from ratepool.limits import MAX_CELLS, MAX_COEFFICIENTS, MAX_EFFECTS
from ratepool.problems import InputError, raise_if_any, suggestion


class Part(NamedTuple):
    """One multiplicand of a design column: a number, a level's indicator, or one function of a basis."""

    variable: Node
    level: str | None = None
    reference: str | None = None  # None where every level has its own column
    basis: int | None = None  # its place in ns() or poly()


class Effects(NamedTuple):
    """What varies between one grouping's levels."""

    parts: list[tuple[Part, ...]]
    names: list[str]  # as brms gives them
    blocks: list[int]  # effects with the same number are correlated


def subject(variable: Node) -> Node:
    """The x of factor(x) or of a curve, or else the variable itself."""
    return first_argument(variable) if variable.calls(*FACTORS, *CURVES) else variable


def in_curve(parts: tuple[Part, ...]) -> bool:
    """Whether a design column is a piece of a spline or polynomial, and so means little alone."""
    return any(part.basis is not None for part in parts)


def plain_name(variable: Node) -> str:
    """A variable for people: its column's name, or its expression without I()."""
    node = subject(variable)
    node = node.arguments[0] if node.calls("I") else node
    return node.value if node.kind == "name" else node.text


class Encoder:
    """Learns levels, centres, scales and knots from the data, and then encodes any rows in the same way."""

    def __init__(
        self, terms: Terms, predictors: pd.DataFrame, evaluate: Evaluator, first_years: Mapping[str, int]
    ) -> None:
        self.terms = terms
        self.has_intercept = terms.has_intercept
        self.evaluate = evaluate
        self.first_years = first_years  # by column of dates, the year from whose start it counts
        self.column_levels: dict[str, list[str]] = {
            str(name): list(column.cat.categories)
            for name, column in predictors.items()
            if column.dtype == "category"
        }
        curves = {node: evaluate.curve(node, predictors) for node in terms.variables if node.calls(*CURVES)}
        self.bands = {node: curve for node, curve in curves.items() if isinstance(curve, Bands)}
        self.bases = {node: curve for node, curve in curves.items() if not isinstance(curve, Bands)}
        self.levels = {
            variable: levels
            for variable in terms.variables
            if (levels := self._learn(variable, predictors)) is not None
        }
        self.offset(predictors)  # fixes any centre or scale inside the offsets
        self.parts = self._lay_out(terms, len(predictors))
        self.coefficients = _made_unique([self._name(parts) for parts in self.parts])
        self.labels = self.worded({}, {})
        self.effects = [self._effects(columns, len(predictors)) for columns in terms.groupings]
        self.reference_levels = {
            plain_name(part.variable): part.reference
            for parts in self.parts
            for part in parts
            if part.reference is not None
        }

    def worded(
        self, columns: Mapping[str, str], levels: Mapping[str, Mapping[str, str]], of: Effects | None = None
    ) -> list[str]:
        """A label for each coefficient or effect, using the given words for columns and their levels."""

        def word(part: Part) -> str:
            name = plain_name(part.variable)
            shown = [level for level in (part.level, part.reference) if level is not None]
            compared = " vs ".join(levels.get(name, {}).get(level, level) for level in shown)
            called = self.with_unit(name, columns.get(name, name))
            if part.basis is not None:
                kind = "spline" if isinstance(self.bases[part.variable], Spline) else "polynomial"
                return f"{called}: {kind} term {part.basis + 1}"
            return f"{called}: {compared}" if shown else called

        labels = [" × ".join(map(word, parts)) or "Intercept" for parts in (of or self).parts]
        return _made_unique(labels, " ({})", 2)

    def with_unit(self, column: str, word: str) -> str:
        """The word for a column, and its unit if it holds dates."""
        return time.with_unit(word, self.first_years[column]) if column in self.first_years else word

    def value_of(self, column: str, text: str) -> str | float:
        """A predictor's value as the config gives it: a level, a date or a number. NaN if it is none."""
        if column in self.column_levels:
            return text
        if column in self.first_years:
            return time.as_years(self.first_years[column], text)
        return float(pd.to_numeric(text, errors="coerce"))

    def written(self, column: str, value: str | float, digits: int) -> str:
        if isinstance(value, str):
            return value
        if column in self.first_years:
            return time.as_date(self.first_years[column], value)
        return f"{value:.{digits}g}"

    def matrix(self, predictors: pd.DataFrame, of: Effects | None = None) -> Floats:
        """Rows x coefficients or effects, not centred.

        A value that is missing or in no band gives NaN, and an unknown level an InputError.
        """
        columns = (of or self).parts
        if columns == [()]:
            return np.ones((len(predictors), 1))
        codes, problems = {}, []
        for variable, levels in self.levels.items():
            codes[variable], unknown = self.codes(variable, predictors)
            problems += [
                f"'{value}' is not a level of '{plain_name(variable)}'. {suggestion(value, levels)}"
                for value in unknown[:10]
            ]
        raise_if_any(problems)
        numbers = {
            variable: self.values(variable, predictors)
            for variable in self.terms.variables
            if variable not in codes
        }
        design = np.empty((len(predictors), len(columns)))
        for index, parts in enumerate(columns):
            column = np.ones(len(predictors))
            with np.errstate(all="ignore"):  # callers report what is not finite, with its row
                for variable, level, _, basis in parts:
                    if level is None:
                        column *= numbers[variable][:, basis or 0]
                    else:
                        column *= codes[variable] == self.levels[variable].index(level)
                        column[codes[variable] < 0] = np.nan
            design[:, index] = column + 0.0  # no negative zeros
        return design

    def offset(self, predictors: pd.DataFrame) -> Floats:
        return sum(
            (self.evaluate(node, predictors) for node in self.terms.offsets), np.zeros(len(predictors))
        )

    def variables_of(self, column: str) -> list[Node]:
        """Those in the fixed terms that depend on this column."""
        fixed = dict.fromkeys(variable for term in self.terms.fixed for variable in term)
        return [variable for variable in fixed if column in variable.columns()]

    def partners(self, column: str) -> list[str]:
        """The columns that share a fixed term with this one."""
        terms = ([name for node in term for name in node.columns()] for term in self.terms.fixed)
        return list(
            dict.fromkeys(name for term in terms if column in term for name in term if name != column)
        )

    def has_basis(self, column: str) -> bool:
        return any(variable in self.bases for variable in self.variables_of(column))

    def is_curved(self, column: str) -> bool:
        parts = (part for variable in self.variables_of(column) for part in variable.walk())
        return any(part.calls(*CURVES, *CLAMPS) for part in parts)

    def sole_bands(self, column: str) -> Bands | None:
        """Its bands, if the model knows a column of numbers by those alone."""
        for variable, bands in self.bands.items():
            if subject(variable) == column_node(column) and column not in self.first_years:
                uses = [
                    node for node in (*self.terms.variables, *self.terms.offsets) if column in node.columns()
                ]
                return bands if uses == [variable] else None
        return None

    def outside_bands(self, variable: Node, predictors: pd.DataFrame) -> Mask:
        """The rows whose value is in none of the levels of a cut()."""
        return (self.codes(variable, predictors)[0] < 0) & np.isfinite(
            self.evaluate(subject(variable), predictors)
        )

    def values(self, variable: Node, predictors: pd.DataFrame) -> Floats:
        """Rows x the functions of its basis; or one column, of numbers or of the places of levels."""
        if variable in self.levels:
            return 1.0 * self.codes(variable, predictors)[0][:, None]
        values = self.evaluate(subject(variable), predictors)
        with np.errstate(all="ignore"):
            return self.bases[variable](values) if variable in self.bases else values[:, None]

    def _band(self, variable: Node, predictors: pd.DataFrame) -> Integers:
        values = self.evaluate(subject(variable), predictors)
        return np.where(np.isfinite(values), self.bands[variable](values), -1)

    def _learn(self, variable: Node, predictors: pd.DataFrame) -> list[str] | None:
        """A categorical variable's levels, or None for a number."""
        node = subject(variable)
        if variable in self.bases:
            return None
        if variable in self.bands:  # less any empty ones at either end
            labels, found = self.bands[variable].labels, self._band(variable, predictors)
            return labels[found[found >= 0].min() : found.max() + 1] if found.max() >= 0 else labels
        if node.kind == "name" and node.value in self.column_levels:
            return self.column_levels[node.value]
        values = self.evaluate(node, predictors)
        if is_logical(node):
            return ["FALSE", "TRUE"]
        if not variable.calls(*FACTORS):
            return None
        distinct = np.unique(values[np.isfinite(values)])[: MAX_COEFFICIENTS + 2]  # enough to be refused
        return list(dict.fromkeys(map(number_text, distinct + 0.0)))

    def _effects(self, columns: tuple[str, ...], rows: int) -> Effects:
        """From every bracket on a grouping, with any intercept first."""
        found: list[tuple[tuple[Part, ...], int]] = []
        for bracket in (each for each in self.terms.varying if each.columns == columns):
            layout, start = self._lay_out(bracket.effects, rows), len(found)
            found += [(parts, start if bracket.correlated else start + at) for at, parts in enumerate(layout)]
        found.sort(key=lambda each: bool(each[0]))
        grouping, names = ":".join(columns), [self._name(parts) for parts, _ in found]
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(
                f"formula: '{grouping}' has the effect '{twice[0]}' twice. (1 | a/b) includes (1 | a), and "
                "(x | g) has an intercept unless it is written (0 + x | g)."
            )
        if len(names) > MAX_EFFECTS:
            raise InputError(
                f"formula: '{grouping}' has {len(names)} effects, and the limit is {MAX_EFFECTS}. For a "
                f"factor with many levels, add an intercept for each pair, as in (1 | {grouping}:factor)."
            )
        return Effects([parts for parts, _ in found], names, [block for _, block in found])

    def _lay_out(self, terms: Terms, rows: int) -> list[tuple[Part, ...]]:
        """Each column's parts. Within a term, the first variable's levels change fastest."""
        blocks = list(self._blocks(terms))
        count = sum(math.prod(map(len, block)) for block in blocks)
        if count > MAX_COEFFICIENTS:
            widest = max(self.levels, key=lambda variable: len(self.levels[variable]), default=None)
            advice = (
                widest
                and f" Should '{plain_name(widest)}' be a grouping, as in (1 | {subject(widest).text})?"
            )
            raise InputError(
                f"The model has more than the limit of {MAX_COEFFICIENTS} coefficients.{advice or ''}"
            )
        if rows * count > MAX_CELLS:
            raise InputError(
                f"The model has {rows:,} rows and {count} coefficients, and the limit on their product is "
                f"{MAX_CELLS:,}. Add up rows that share their predictors and groups."
            )
        return [parts[::-1] for block in blocks for parts in product(*reversed(block))]

    def _blocks(self, terms: Terms) -> Iterator[list[list[Part]]]:
        """For each term, the choice of parts for each of its variables.

        A factor drops its first level where the rest of its term lies within an earlier term. Without an
        intercept, the first factor of all keeps every level.
        """
        has_constant = terms.has_intercept or terms.has_plain_intercept
        earlier: list[set[Node]] = [set()]
        if terms.has_intercept:
            yield []
        for term in terms.fixed:
            block = []
            for variable in term:
                levels, rest = self.levels.get(variable), set(term) - {variable}
                if variable == RESERVED_INTERCEPT and terms.has_plain_intercept:
                    continue
                if variable in self.bases:
                    block.append([Part(variable, basis=at) for at in range(self.bases[variable].width)])
                elif levels is None:
                    block.append([Part(variable)])
                elif has_constant and any(rest <= other for other in earlier):
                    block.append([Part(variable, level, levels[0]) for level in levels[1:]])
                else:
                    block.append([Part(variable, level) for level in levels])
                    has_constant = True
            earlier.append(set(term))
            yield block

    def _name(self, parts: tuple[Part, ...]) -> str:
        def suffix(part: Part) -> str:
            if part.basis is not None and self.bases[part.variable].width > 1:
                return str(part.basis + 1)
            return part.level or ""

        return ":".join(part.variable.text + suffix(part) for part in parts) or "Intercept"

    def codes(self, variable: Node, predictors: pd.DataFrame) -> tuple[Integers, list[str]]:
        """Each row's level, or -1, and the values that are not levels."""
        node, levels = subject(variable), self.levels[variable]
        if variable in self.bands:
            band = self._band(variable, predictors) - self.bands[variable].labels.index(levels[0])
            return np.where((band >= 0) & (band < len(levels)), band, -1), []
        if node.kind == "name" and node.value in self.column_levels:
            index, seen = pd.factorize(predictors[node.value])
        else:
            values = self.evaluate(node, predictors)
            index, distinct = pd.factorize(np.where(np.isfinite(values), values + 0.0, np.nan))
            seen = [str(bool(x)).upper() if is_logical(node) else number_text(x) for x in distinct]
        position = {level: place for place, level in enumerate(levels)}
        codes = np.array([*(position.get(value, -1) for value in seen), -1], dtype=np.intp)
        return codes[index], [str(value) for value in seen if value not in position]


def _made_unique(names: list[str], suffix: str = "__{}", first: int = 1) -> list[str]:
    """Number the repeats of a name, as brms does: x, x__1, x__2."""
    unique: dict[str, None] = {}
    for name in names:
        chosen, number = name, first
        while chosen in unique or (chosen != name and chosen in names):
            chosen, number = name + suffix.format(number), number + 1
        unique[chosen] = None
    return list(unique)
