"""One group effect at a time, given everything else: integrating it out, and drawing it exactly."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ratepool.arrays import Floats, Integers
from ratepool.fitting.groups import hermite_rule, log_kernel, log_orderings

CHUNK = 50_000  # rows at a time, over all draws


@dataclass(frozen=True)
class Groups:
    """Independent groups, each with an effect sd * g, where g is standard normal a priori."""

    events: Floats
    trials: Floats
    fixed: Floats  # the log odds without the effect
    group: Integers
    sd: Floats  # by group

    def total(self, by_row: Floats) -> Floats:
        return np.bincount(self.group, by_row, len(self.sd))

    def log_density(self, g: Floats) -> Floats:
        """Up to the constants of the binomial and the normal."""
        eta = self.fixed + (self.sd * g)[self.group]
        return self.total(log_kernel(self.events, self.trials, eta)) - g**2 / 2

    def slope_and_precision(self, g: Floats) -> tuple[Floats, Floats]:
        rate = 1 / (1 + np.exp(np.minimum(-self.fixed - (self.sd * g)[self.group], 700)))
        expected = self.trials * rate
        return self.sd * self.total(self.events - expected) - g, 1 + self.sd**2 * self.total(
            expected * (1 - rate)
        )

    def mode_and_width(self) -> tuple[Floats, Floats]:
        """By Newton's method from the empirical logits, with steps damped so that it always converges."""
        rate = (self.events + 0.5) / (self.trials + 1)
        weight = self.trials * rate * (1 - rate)
        gap = self.total(weight * (np.log(rate / (1 - rate)) - self.fixed))
        g = self.sd * gap / (1 + self.sd**2 * self.total(weight))
        for _ in range(200):
            slope, precision = self.slope_and_precision(g)
            reach = np.abs(self.sd * slope / precision) + 1e-300
            g = g + slope / precision * np.log1p(reach) / reach
            if (slope**2 < 1e-3 * precision).all():
                break
        return g, precision**-0.5

    def integrate(self, centre: Floats, width: Floats, nodes: int) -> Floats:
        """The log of each group's likelihood averaged over its effect, without the binomial's constant."""
        at_centre = self.log_density(centre)
        total = sum(
            np.exp(log_weight + self.log_density(centre + width * node) - at_centre)
            for node, log_weight in zip(*hermite_rule(nodes), strict=True)
        )
        return at_centre + np.log(total * width)

    def draw(self, rng: np.random.Generator) -> Floats:
        """Each g from its log-concave conditional, by rejection under a tangent on each side of the mode."""
        mode, width = self.mode_and_width()
        left, right = mode - width, mode + width
        rise, fall = self.slope_and_precision(left)[0], -self.slope_and_precision(right)[0]
        at_left = self.log_density(left)
        peak = left + (self.log_density(right) - at_left + fall * 2 * width) / (rise + fall)
        height = at_left + rise * (peak - left)
        drawn, pending, groups = np.empty_like(mode), np.arange(len(mode)), self
        while len(pending):
            up, down = rise[pending], fall[pending]
            drop, slack = rng.standard_exponential((2, len(pending)))
            g = peak[pending] + drop / np.where(rng.random(len(pending)) * (up + down) < up, down, -up)
            drawn[pending] = g
            rejected = groups.log_density(g) < height[pending] - drop - slack
            pending, groups = pending[rejected], groups.subset(rejected)
        return drawn

    def subset(self, chosen: np.ndarray) -> "Groups":
        rows = np.flatnonzero(chosen[self.group])
        group = (np.cumsum(chosen) - 1)[self.group[rows]]
        return Groups(self.events[rows], self.trials[rows], self.fixed[rows], group, self.sd[chosen])


def by_draws(
    events: Floats, trials: Floats, group: Integers, size: int, fixed: Floats, sd: Floats
) -> Iterator[Groups]:
    """The `size` groups under each draw of `fixed` (draws x rows) and `sd`, some draws at a time."""
    step = max(1, CHUNK // max(len(group), size))
    for start in range(0, len(sd), step):
        chunk = slice(start, start + step)
        count = len(sd[chunk])
        numbered = (group + size * np.arange(count)[:, None]).ravel()
        yield Groups(
            np.tile(events, count),
            np.tile(trials, count),
            fixed[chunk].ravel(),
            numbered,
            sd[chunk].repeat(size),
        )


def log_marginal(
    events: Floats, trials: Floats, group: Integers, fixed: Floats, sd: Floats, nodes: int = 15
) -> Floats:
    """Each group's binomial log likelihood (draws x groups), with its effect integrated out."""
    constant = np.bincount(group, log_orderings(events, trials))
    chunks = by_draws(events, trials, group, len(constant), fixed, sd)
    logs = np.concatenate([groups.integrate(*groups.mode_and_width(), nodes) for groups in chunks])
    return logs.reshape(len(sd), -1) + constant
