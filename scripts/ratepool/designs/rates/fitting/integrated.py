"""Input for the programs that integrate the group effects out, and the accuracy of their quadrature."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ratepool.arrays import Floats
from ratepool.designs.rates.fitting.pilot import Pilot
from ratepool.designs.rates.fitting.quadrature import CHUNK, Groups, by_draws
from ratepool.designs.rates.fitting.rows import Rows, patterns
from ratepool.fitting.groups import hermite_rule, log_kernel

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
    def program(self) -> str:
        return "rates_tabulated" if self.tabulated else "rates_integrated"

    @property
    def cost(self) -> float:
        return self.nodes * (0.4 if self.tabulated else 1)


@dataclass(frozen=True)
class Integral:
    """One copy of each distinct group, and the pilot's guess at where its effect lies."""

    rows: Rows
    copies: Floats
    weight: Floats
    pull: Floats
    shift: Floats
    pilot: Pilot

    def affordable_rules(self) -> list[Rule]:
        """Those that are quicker than sampling the effects, the quickest first."""
        rows, groups = len(self.rows.events), self.copies.sum()
        sampling = 11 * groups + 2 * self.copies[self.rows.levels[0]].sum()
        kinds = (False, True) if rows == len(self.copies) else (False,)
        rules = sorted((Rule(nodes, kind) for nodes in NODE_COUNTS for kind in kinds), key=lambda it: it.cost)
        return [rule for rule in rules if rule.cost * rows <= sampling or groups > MOST_SAMPLED]

    def pilot_draws(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Coefficients and SDs, spread more widely than the pilot expects of the posterior."""
        z = 2 * rng.standard_normal((POINTS, len(self._b_centre) + 1))
        return self._b_centre + z[:, 1:] @ self._b_scale.T, np.abs(self.pilot.sd(z[:, 0]))

    def is_accurate(self, rule: Rule, b: Floats, sd: Floats) -> bool:
        """At these draws, against a rule twice as fine that is placed at each group's own mode."""
        errors = []
        with np.errstate(all="ignore"):  # a rule that overflows is not accurate
            for each_b, each_sd in zip(b, sd, strict=True):
                groups = self._groups(each_b, each_sd)
                if rule.tabulated:
                    log_odds, width = self._table_layout
                    placed = (log_odds - groups.fixed) / each_sd, width / each_sd
                else:
                    precision = 1 + each_sd**2 * self.weight
                    placed = each_sd * (self.pull - self.shift @ each_b) / precision, precision**-0.5
                best = groups.integrate(*groups.mode_and_width(), 2 * rule.nodes + 3)
                errors.append(self.copies @ (groups.integrate(*placed, rule.nodes) - best))
            return bool(np.std(errors) < TOLERANCE)

    def stan_data(self, rule: Rule) -> dict[str, Any]:
        shared = self.rows.stan_data() | {
            "copies": self.copies,
            "b_centre": self._b_centre,
            "b_scale": self._b_scale,
            "sd_unit": self.pilot.sd_unit,
            "sd_centre": self.pilot.sd_centre,
            "sd_scale": self.pilot.sd_scale,
        }
        return shared | (self._table if rule.tabulated else self._moving_rule)(*hermite_rule(rule.nodes))

    def _table(self, points: Floats, log_weights: Floats) -> dict[str, Any]:
        middle, width = self._table_layout
        node = middle + width * points[:, None]
        log_mass = log_weights[:, None] + log_kernel(self.rows.events, self.rows.trials, node)
        # A constant for each group brings its terms near one, where they cannot underflow.
        at_pilot = self._groups(self._b_centre, self.pilot.sd().item())
        log_mass -= at_pilot.log_density((middle - at_pilot.fixed) / at_pilot.sd)
        return {"Q": len(points), "node": node, "log_mass": log_mass}

    def _moving_rule(self, points: Floats, log_weights: Floats) -> dict[str, Any]:
        group, middle = self.rows.levels[0], len(points) // 2
        return {
            "J": len(self.copies),
            "group": group + 1,
            "first_row": np.searchsorted(group, np.arange(len(self.copies) + 1)) + 1,
            "Q": middle,
            "node": points[middle + 1 :],
            "log_weight": log_weights[middle + 1 :] - log_weights[middle],
            "weight": self.weight,
            "pull": self.pull,
            "shift": self.shift,
        }

    @cached_property
    def _table_layout(self) -> tuple[Floats, Floats]:
        """The mode and width of each one-row group's log odds, at the pilot's estimates."""
        groups = self._groups(self._b_centre, self.pilot.sd().item())
        mode, width = groups.mode_and_width()
        return groups.fixed + groups.sd * mode, groups.sd * width

    def _groups(self, b: Floats, sd: float) -> Groups:
        rows = self.rows
        fixed = rows.offset + rows.design @ b
        return Groups(rows.events, rows.trials, fixed, rows.levels[0], np.full(len(self.copies), sd))

    @property
    def _b_centre(self) -> Floats:
        return self.pilot.terms[: self.rows.design.shape[1]]

    @property
    def _b_scale(self) -> Floats:
        width = self.rows.design.shape[1]
        return self.pilot.axes[:width, :width].toarray()


def can_integrate(rows: Rows) -> bool:
    return len(rows.sizes) == 1 and len(np.unique(rows.levels)) >= FEWEST_INTEGRATED


def integral(rows: Rows, pilot: Pilot) -> Integral:
    """`rows` must be sorted by group, as `merge_rows` leaves them."""
    level, width = rows.levels[0], rows.design.shape[1]
    pattern = patterns(*rows.design.T, rows.offset, rows.events, rows.trials)
    present, starts = np.unique(level, return_index=True)
    contents = np.array([each.tobytes() for each in np.split(pattern, starts[1:])], dtype=object)
    _, first, copies = np.unique(contents, return_index=True, return_counts=True)
    distinct, copies = present[np.sort(first)], copies[np.argsort(first)]
    kept = np.isin(level, distinct)
    rows = replace(
        rows,
        events=rows.events[kept],
        trials=rows.trials[kept],
        design=rows.design[kept],
        offset=rows.offset[kept],
        levels=np.searchsorted(distinct, level[kept])[None],
        sizes=[len(distinct)],
    )
    terms = width + distinct
    shift = pilot.shift[terms][:, :width].toarray()
    return Integral(rows, copies.astype(float), pilot.weight[terms], pilot.pull[terms], shift, pilot)


def draw_effects(rows: Rows, b: Floats, sd: Floats, rng: np.random.Generator, threads: int) -> Floats:
    """The group effects (draws x groups) that go with these draws of the coefficients and SD."""
    size = rows.sizes[0]
    effects = np.empty((len(sd), size), dtype=np.float32)
    step = max(1, CHUNK // max(len(rows.events), size))

    def draw(start: int, own_rng: np.random.Generator) -> None:
        chunk = slice(start, start + step)
        fixed = rows.offset + b[chunk] @ rows.design.T
        (groups,) = by_draws(rows.events, rows.trials, rows.levels[0], size, fixed, sd[chunk])
        effects[chunk] = (groups.sd * groups.draw(own_rng)).reshape(-1, size)

    starts = range(0, len(sd), step)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(draw, starts, rng.spawn(len(starts))))
    return effects
