"""Whether to integrate the group effects out, by which rule, and whether that rule is accurate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ratepool.arrays import Floats
from ratepool.engine.distinct import DistinctGroups
from ratepool.engine.integrated_surface import coordinates, enough_nodes, find_surface, surface_data
from ratepool.engine.nodes import as_in_stan, node_data
from ratepool.engine.pilot import Pilot
from ratepool.engine.polynomial import Surface
from ratepool.engine.stan_data import coefficient_block, is_huge, shared_data
from ratepool.engine.tolerance import POINTS, is_negligible
from ratepool.model.glmm import Model

NODE_COUNTS = (3, 5, 7, 9, 11, 15, 21, 31, 45, 61)
FEWEST_INTEGRATED = 150  # groups; with fewer, sampling their effects is as quick
MANY_ROWS = 20_000  # unless they have so many rows
MOST_SAMPLED = 10_000  # groups; beyond this, integrating wins on memory whatever it costs


class QuadratureRule(NamedTuple):
    nodes: int
    tabulated: bool = False  # the nodes stay where the pilot put them, and do not follow the parameters
    polynomial: Surface | None = None  # fitted to the quadrature's values, for Stan to use in its place

    @property
    def cost(self) -> float:
        return self.nodes * (0.4 if self.tabulated else 1)


@dataclass(frozen=True)
class Integral:
    groups: DistinctGroups

    def rules(self, rng: np.random.Generator) -> Iterator[QuadratureRule]:
        """Those that look accurate before sampling, the quickest first."""
        b, sd = self.pilot_draws(rng)
        with np.errstate(all="ignore"):
            nodes = enough_nodes(self.groups, b, sd)
            surface = find_surface(self.groups, nodes, rng) if nodes else None
        if nodes and surface:
            yield QuadratureRule(nodes, polynomial=surface)
        yield from (rule for rule in self.affordable_rules() if self.is_accurate(rule, b, sd))

    def affordable_rules(self) -> list[QuadratureRule]:
        """Those that are quicker than sampling the effects, the quickest first."""
        copies, group = self.groups.copies, self.groups.group
        sampling = 11 * copies.sum() + 2 * copies[group].sum()
        rules = []
        if not is_huge(self.groups.rows):  # which would leave Stan's own likelihood too few digits
            rules += [QuadratureRule(nodes) for nodes in NODE_COUNTS]
        if len(group) == len(copies):
            rules += [QuadratureRule(nodes, tabulated=True) for nodes in NODE_COUNTS]
        if copies.sum() <= MOST_SAMPLED:
            rules = [rule for rule in rules if rule.cost * len(group) <= sampling]
        return sorted(rules, key=lambda rule: rule.cost)

    def pilot_draws(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Coefficients and SDs, spread more widely than the pilot expects of the posterior."""
        pilot = self.groups.pilot
        axes, pull, _ = coefficient_block(pilot, len(self.groups.rows.coefficients))
        z = 2 * rng.standard_normal((POINTS, len(pull) + 1))
        return (pull + z[:, 1:]) @ axes.T, np.abs(pilot.covariances[0].sd(z[:, :1]))[:, 0]

    def is_accurate(self, rule: QuadratureRule, b: Floats, sd: Floats) -> bool:
        """At these draws, against a rule twice as fine that is placed at each group's own mode."""
        with np.errstate(all="ignore"):  # a rule that overflows is not accurate
            if rule.polynomial:
                values = rule.polynomial.at(coordinates(self.groups.pilot, b, sd))
            else:
                values = as_in_stan(self.groups, rule.nodes, rule.tabulated, b, sd)
            return is_negligible(values - self.groups.log_likelihood(2 * rule.nodes + 3, b, sd))

    def stan_data(self, rule: QuadratureRule) -> dict[str, Any]:
        """With a polynomial, Stan needs no rows."""
        if rule.polynomial:
            groups, nodes, surface = self.groups.emptied(), 1, rule.polynomial
        else:
            groups, nodes, surface = (
                self.groups,
                rule.nodes,
                Surface.empty(len(self.groups.rows.coefficients) + 1),
            )
        shared = shared_data(groups.rows, groups.pilot)
        return shared | node_data(groups, nodes, rule.tabulated) | surface_data(surface)


def can_integrate(rows: Model, pilot: Pilot) -> bool:
    """For one random intercept with many levels, none of which the pilot has put before the coefficients."""
    if len(rows.groupings) != 1 or not rows.family.merges or (rows.groupings[0].design != 1).any():
        return False
    *earlier, last = (block.grouping for block in pilot.blocks)
    is_large = len(np.unique(rows.groupings[0].index)) >= FEWEST_INTEGRATED or len(rows.events) >= MANY_ROWS
    return is_large and rows.groupings[0].width == 1 and last == 0 and 0 not in earlier


def integral(rows: Model, pilot: Pilot, threads: int = 1) -> Integral:
    return Integral(DistinctGroups.of(rows, pilot, threads))
