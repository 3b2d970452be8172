"""Input for the program that integrates the group effects out, and the accuracy of its quadrature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from ratepool.arrays import Floats, Integers
from ratepool.engine.chunks import in_threads, slices
from ratepool.engine.conditional import intercepts
from ratepool.engine.groups import Groups, hermite_rule
from ratepool.engine.pilot import Pilot
from ratepool.engine.polynomial import Region, Surface, approximate, peak
from ratepool.engine.rows import patterns
from ratepool.engine.stan_data import coefficient_block, is_huge, shared_data
from ratepool.engine.tolerance import POINTS, TOLERANCE, is_negligible
from ratepool.model.densities import log_density
from ratepool.model.glmm import Model
from ratepool.model.terms import Grouping, GroupTerm

NODE_COUNTS = (3, 5, 7, 9, 11, 15, 21, 31, 45, 61)
DOUBLING_NODES = (5, 9, 17, 33, 65, 129)  # behind a polynomial, where they cost little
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
    """One copy of each distinct group, and the pilot's guess at where its effect lies."""

    rows: Model
    copies: Floats
    weight: Floats
    pull: Floats
    shift: Floats
    pilot: Pilot
    threads: int

    @property
    def group(self) -> Integers:
        return self.rows.groupings[0].index

    def rules(self, rng: np.random.Generator) -> Iterator[QuadratureRule]:
        """Those that look accurate before sampling, the quickest first."""
        b, sd = self.pilot_draws(rng)
        if rule := self._polynomial_rule(b, sd, rng):
            yield rule
        yield from (rule for rule in self.affordable_rules() if self.is_accurate(rule, b, sd))

    def affordable_rules(self) -> list[QuadratureRule]:
        """Those that are quicker than sampling the effects, the quickest first."""
        rows, groups = len(self.group), self.copies.sum()
        sampling = 11 * groups + 2 * self.copies[self.group].sum()
        # Moving nodes work out the likelihood in Stan, where huge counts would leave it too few digits.
        kinds = [False] * (not is_huge(self.rows)) + [True] * (rows == len(self.copies))
        rules = sorted(
            (QuadratureRule(nodes, kind) for nodes in NODE_COUNTS for kind in kinds), key=lambda it: it.cost
        )
        return [rule for rule in rules if rule.cost * rows <= sampling or groups > MOST_SAMPLED]

    def pilot_draws(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Coefficients and SDs, spread more widely than the pilot expects of the posterior."""
        axes, pull, _ = coefficient_block(self.pilot, len(self.rows.coefficients))
        z = 2 * rng.standard_normal((POINTS, len(pull) + 1))
        return (pull + z[:, 1:]) @ axes.T, np.abs(self.pilot.covariances[0].sd(z[:, :1]))[:, 0]

    def is_accurate(self, rule: QuadratureRule, b: Floats, sd: Floats) -> bool:
        """At these draws, against a rule twice as fine that is placed at each group's own mode."""
        with np.errstate(all="ignore"):  # a rule that overflows is not accurate
            if rule.polynomial:
                values = rule.polynomial.at(self._point(b, sd))
            else:
                values = np.array([self._as_in_stan(rule, *each) for each in zip(b, sd, strict=True)])
            return is_negligible(values - self._log_likelihood(2 * rule.nodes + 3, b, sd))

    def stan_data(self, rule: QuadratureRule) -> dict[str, Any]:
        if rule.polynomial:
            return self._without_rows().stan_data(QuadratureRule(1)) | _polynomial_data(rule.polynomial)
        points, log_weights = hermite_rule(rule.nodes, 1)
        middle = len(points) // 2
        node, log_mass = self._table(points, log_weights) if rule.tabulated else (points[:0], points[:0])
        return shared_data(self.rows, self.pilot) | {
            "J": len(self.copies),
            "group": self.group + 1,
            "first_row": np.searchsorted(self.group, np.arange(len(self.copies) + 1)) + 1,
            "copies": self.copies,
            "Q": middle,
            "node": points[middle + 1 :, 0],
            "log_weight": log_weights[middle + 1 :] - log_weights[middle],
            "weight": self.weight,
            "pull": self.pull,
            "shift": self.shift,
            "n_table": len(node),
            "table_node": node,
            "table_log_mass": log_mass,
            **_polynomial_data(Surface.empty(len(self.rows.coefficients) + 1)),
        }

    def _polynomial_rule(self, b: Floats, sd: Floats, rng: np.random.Generator) -> QuadratureRule | None:
        """`b` and `sd` are the pilot's draws. The pilot can be many SDs off, so the peak is found anew."""
        with np.errstate(all="ignore"):
            nodes = self._enough_nodes(b, sd)
            region = nodes and peak(partial(self._log_posterior, nodes), self._pilots_region(), rng)
            fitted = region and approximate(partial(self._at_points, nodes), region, TOLERANCE / 2, rng)
        return QuadratureRule(nodes, polynomial=fitted) if fitted else None

    def _enough_nodes(self, b: Floats, sd: Floats) -> int:
        """The fewest that more would hardly change, or zero."""
        by_nodes = ((nodes, self._log_likelihood(nodes, b, sd)) for nodes in DOUBLING_NODES)
        for (nodes, coarse), (_, fine) in pairwise(by_nodes):
            if np.std(coarse - fine) < TOLERANCE / 10:
                return nodes
        return 0

    def _pilots_region(self) -> Region:
        axes, pull, _ = coefficient_block(self.pilot, len(self.rows.coefficients))
        middle, above = self._spread(self.pilot.covariances[0].sd(np.array([[0.0], [1.0]]))[:, 0])
        return Region(np.append(axes @ pull, middle), linalg.block_diag(axes, above - middle))

    def _spread(self, sd: Floats) -> Floats:
        """The SD on a scale along which the likelihood is smooth, even at zero."""
        return np.log1p((sd / self.pilot.covariances[0].unit) ** 2)

    def _point(self, b: Floats, sd: Floats) -> Floats:
        return np.column_stack([b, self._spread(sd)])

    def _at_points(self, nodes: int, points: Floats) -> Floats:
        sd = self.pilot.covariances[0].unit * np.sqrt(np.expm1(points[:, -1]))
        return self._log_likelihood(nodes, points[:, :-1], sd)

    def _log_posterior(self, nodes: int, points: Floats) -> Floats:
        """With the priors on the coefficients alone, since many groups outweigh that on their SD."""
        priors = map(log_density, self.rows.priors_on("b"), points[:, :-1].T, strict=True)
        return self._at_points(nodes, points) + sum(priors)

    def _log_likelihood(self, nodes: int, b: Floats, sd: Floats) -> Floats:
        """At each draw, with the nodes placed at each group's own mode."""

        def of(some: slice) -> Floats:
            groups = intercepts(self.rows, b[some], sd[some])
            with np.errstate(all="ignore"):
                return groups.integrate(*groups.mode(), nodes).reshape(-1, len(self.copies)) @ self.copies

        return np.concatenate(in_threads(self.threads, of, slices(len(sd), len(self.group))))

    def _as_in_stan(self, rule: QuadratureRule, b: Floats, sd: float) -> float:
        groups = self._groups(b, sd)
        if rule.tabulated:
            eta, width = self._table_layout
            centre, root = (eta - groups.fixed) / sd, sd / width
        else:
            root = np.sqrt(1 + sd**2 * self.weight)
            centre = sd * (self.pull - self.shift @ b) / root**2
        return self.copies @ groups.integrate(centre[None], root[None, None], rule.nodes)

    def _without_rows(self) -> Integral:
        by_group = {name: getattr(self, name)[:0] for name in ("copies", "weight", "pull", "shift")}
        return replace(self, rows=self.rows.take(self.group[:0]), **by_group)

    def _table(self, points: Floats, log_weights: Floats) -> tuple[Floats, Floats]:
        (middle, width), groups = self._table_layout, self._at_pilot
        node = middle + width * points
        log_mass = log_weights[:, None] + np.array([groups.log_kernel(each) for each in node])
        # A constant for each group brings its terms near one, where they cannot underflow.
        return node, log_mass - groups.log_density((middle - groups.fixed) / groups.loadings)

    @cached_property
    def _table_layout(self) -> tuple[Floats, Floats]:
        """The mode and width of each one-row group's linear predictor, at the pilot's estimates."""
        mode, factor = (groups := self._at_pilot).mode()
        return groups.fixed + groups.moved(mode), groups.loadings[0] / factor[0, 0]

    @cached_property
    def _at_pilot(self) -> Groups:
        return self._groups(
            self.pilot.terms[: len(self.rows.coefficients)], self.pilot.covariances[0].sd().item()
        )

    def _groups(self, b: Floats, sd: float) -> Groups:
        return intercepts(self.rows, b[None], np.array([sd]))


def can_integrate(rows: Model, pilot: Pilot) -> bool:
    """For one random intercept with many levels, none of which the pilot has set apart."""
    if len(rows.groupings) != 1 or not rows.family.merges or (rows.groupings[0].design != 1).any():
        return False
    blocks = [block for block in pilot.blocks if block.grouping is not None]
    is_large = len(np.unique(rows.groupings[0].index)) >= FEWEST_INTEGRATED or len(rows.events) >= MANY_ROWS
    return is_large and len(blocks) == rows.groupings[0].width == 1


def integral(rows: Model, pilot: Pilot, threads: int = 1) -> Integral:
    """`rows` must be sorted by group, as merging leaves them."""
    level, block = rows.groupings[0].index, pilot.blocks[-1]
    pattern = patterns(*rows.design.T, rows.offset, rows.events, rows.trials)
    present, starts = np.unique(level, return_index=True)
    contents = np.array([each.tobytes() for each in np.split(pattern, starts[1:])], dtype=object)
    _, first, copies = np.unique(contents, return_index=True, return_counts=True)
    distinct, copies = present[np.sort(first)], copies[np.argsort(first)]
    kept = np.flatnonzero(np.isin(level, distinct))
    shift = sparse.csr_array(block.shift)[distinct][:, : len(rows.coefficients)].toarray()
    group = np.searchsorted(distinct, level[kept])
    weight, pull = block.weight[0, 0, distinct], block.pull[distinct]
    term = GroupTerm.intercept(Grouping(rows.groupings[0].name, [""] * len(copies), group))
    return Integral(
        replace(rows.take(kept), groupings=[term]), 1.0 * copies, weight, pull, shift, pilot, threads
    )


def _polynomial_data(polynomial: Surface) -> dict[str, Any]:
    region = polynomial.region
    to_standard = np.pad(np.linalg.inv(region.axes), [(1, 0), (0, 0)])
    return {
        "degree": polynomial.factors.shape[1],
        "n_terms": len(polynomial.weights),
        "factors": polynomial.factors.T + 1,
        "term_weights": polynomial.weights,
        "reach": region.reach,
        "u_offset": -to_standard @ region.centre,
        "u_by_b": to_standard[:, :-1],
        "u_by_spread": to_standard[:, -1:],
    }
