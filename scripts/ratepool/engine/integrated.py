"""Input for the program that integrates the group effects out, and the accuracy of its quadrature."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ratepool.arrays import Floats
from ratepool.engine.chunks import CHUNK
from ratepool.engine.groups import Groups, hermite_rule
from ratepool.engine.pilot import Pilot
from ratepool.engine.rows import patterns
from ratepool.engine.stan_data import coefficient_block, is_huge, shared_data
from ratepool.model.glmm import Model

NODE_COUNTS = (3, 5, 7, 9, 11, 15, 21, 31, 45, 61)
# The SD over the posterior of the error in the log density. It bounds the bias of any posterior mean,
# in posterior SDs, where 10,000 independent draws leave a Monte Carlo error of 0.01.
TOLERANCE = 0.002
POINTS = 12  # at which that is measured
FEWEST_INTEGRATED = 150  # groups; with fewer, sampling their effects is as quick
MOST_SAMPLED = 10_000  # groups; beyond this, integrating wins on memory whatever it costs


class Rule(NamedTuple):
    nodes: int
    tabulated: bool  # the nodes stay where the pilot put them, and do not follow the parameters

    @property
    def cost(self) -> float:
        return self.nodes * (0.4 if self.tabulated else 1)


@dataclass(frozen=True)
class Integral:
    """One copy of each distinct group, and the pilot's guess at where its effect lies."""

    rows: Model
    group: np.ndarray
    copies: Floats
    weight: Floats
    pull: Floats
    shift: Floats
    pilot: Pilot

    def affordable_rules(self) -> list[Rule]:
        """Those that are quicker than sampling the effects, the quickest first."""
        rows, groups = len(self.group), self.copies.sum()
        sampling = 11 * groups + 2 * self.copies[self.group].sum()
        # Moving nodes work out the likelihood in Stan, where huge counts would leave it too few digits.
        kinds = [False] * (not is_huge(self.rows)) + [True] * (rows == len(self.copies))
        rules = sorted((Rule(nodes, kind) for nodes in NODE_COUNTS for kind in kinds), key=lambda it: it.cost)
        return [rule for rule in rules if rule.cost * rows <= sampling or groups > MOST_SAMPLED]

    def pilot_draws(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Coefficients and SDs, spread more widely than the pilot expects of the posterior."""
        axes, pull, _ = coefficient_block(self.pilot, len(self.rows.coefficients))
        z = 2 * rng.standard_normal((POINTS, len(pull) + 1))
        return (pull + z[:, 1:]) @ axes.T, np.abs(self.pilot.covariances[0].sd(z[:, :1]))[:, 0]

    def is_accurate(self, rule: Rule, b: Floats, sd: Floats) -> bool:
        """At these draws, against a rule twice as fine that is placed at each group's own mode."""
        errors = []
        with np.errstate(all="ignore"):  # a rule that overflows is not accurate
            for each_b, each_sd in zip(b, sd, strict=True):
                groups = self._groups(each_b, each_sd)
                if rule.tabulated:
                    eta, width = self._table_layout
                    centre, root = (eta - groups.fixed) / each_sd, each_sd / width
                else:
                    root = np.sqrt(1 + each_sd**2 * self.weight)
                    centre = each_sd * (self.pull - self.shift @ each_b) / root**2
                best = groups.integrate(*groups.mode(), 2 * rule.nodes + 3)
                errors.append(
                    self.copies @ (groups.integrate(centre[None], root[None, None], rule.nodes) - best)
                )
            return bool(np.std(errors) < TOLERANCE)

    def stan_data(self, rule: Rule) -> dict[str, Any]:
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
        }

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
        return _groups(self.rows, self.group, len(self.copies), b[None], np.array([sd]))


def can_integrate(rows: Model, pilot: Pilot) -> bool:
    """For one random intercept with many levels, none of which the pilot has set apart."""
    if len(rows.groupings) != 1 or not rows.family.merges or (rows.groupings[0].design != 1).any():
        return False
    blocks = [block for block in pilot.blocks if block.grouping is not None]
    return (
        len(blocks) == rows.groupings[0].width == 1
        and len(np.unique(rows.groupings[0].index)) >= FEWEST_INTEGRATED
    )


def integral(rows: Model, pilot: Pilot) -> Integral:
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
    return Integral(
        rows.take(kept), group, 1.0 * copies, block.weight[0, 0, distinct], block.pull[distinct], shift, pilot
    )


def draw_effects(rows: Model, b: Floats, sd: Floats, rng: np.random.Generator, threads: int) -> Floats:
    """The group effects (draws x groups) that go with these draws of the coefficients and SD."""
    term = rows.groupings[0]
    effects = np.empty((len(sd), term.size), dtype=np.float32)
    step = max(1, CHUNK // max(len(rows.events), term.size))

    def draw(start: int, own_rng: np.random.Generator) -> None:
        chunk = slice(start, start + step)
        groups = _groups(rows, term.index, term.size, b[chunk], sd[chunk])
        effects[chunk] = sd[chunk, None] * groups.draw(own_rng).reshape(-1, term.size)

    starts = range(0, len(sd), step)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(draw, starts, rng.spawn(len(starts))))
    return effects


def _groups(rows: Model, group: np.ndarray, size: int, b: Floats, sd: Floats) -> Groups:
    return Groups.by_draws(rows, group, size, rows.fixed({"b": b}), sd[None, :, None], np.ones(1))
