"""The events in a new trial, by quadrature over its two risks in place of simulation.

Each draw's bivariate normal is covered by a Fibonacci lattice of equally likely points. Unlike a Gauss rule,
a lattice stays accurate when the integrand is nearly a step, as it is with large SDs or a large trial.
Shifting it from draw to draw makes the draws' small errors cancel in the mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import map_coordinates, zoom
from scipy.special import betaincc, expit, logit, ndtri

from ratepool.arrays import Floats, Integers
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.binomials import chance_of_more
from ratepool.designs.meta.reporting.population import StudyPopulation
from ratepool.designs.meta.reporting.scale import treated_log_odds

POINTS, STRIDE = 89, 55  # consecutive Fibonacci numbers
SHIFTS = np.array([0.7548776662466927, 0.5698402909980532])  # their multiples fill the unit square evenly
DRAWS_AT_ONCE = 400
WIDEST_GAP = 7.0  # in units of noise; beyond it the larger risk is sure to give the larger count
MOST_CELLS = 101  # per side of the joint distribution
KNOTS_PER_CELL = 8
BULK = (0.001, 0.25, 0.5, 0.75, 0.999)
TAIL_REACH = 6  # in distances from the median to a quartile


@dataclass(frozen=True)
class NewTrial:
    more: Floats  # the chance of more events in the treated arm, chain x draw
    fewer: Floats
    cells: pd.DataFrame  # the joint distribution of the two counts


def predict(population: StudyPopulation, size: int, measure: Measure) -> NewTrial:
    chances, joint = _Chances(size), _Joint(_edges(population, size, measure), size)
    means = []
    for control, treated in _risks(population, measure):
        means.append([chance.mean(axis=1) for chance in chances.more_and_fewer(control, treated)])
        joint.add(control, treated)
    more, fewer = np.hstack(means).reshape(2, *population.cor.shape)
    return NewTrial(more, fewer, joint.table())


def _risks(population: StudyPopulation, measure: Measure) -> Iterator[tuple[Floats, Floats]]:
    """Both arms' risks at the lattice's points, as draws x points, for a few draws at a time.

    The first axis of the lattice is the effect, across which the outcome changes fastest.
    """
    p = population
    across = p.sd_control * p.sd_treated * np.sqrt(1 - p.cor**2) / p.tau
    columns = np.reshape([p.control, p.effect, p.tau, p.covariance / p.tau, across], (5, -1, 1))
    lattice = np.arange(POINTS) * np.array([[[1]], [[STRIDE]]]) / POINTS
    for start in range(0, p.cor.size, DRAWS_AT_ONCE):
        mean, effect, tau, along, across = columns[:, start : start + DRAWS_AT_ONCE]
        points = lattice + np.outer(SHIFTS, start + 1 + np.arange(len(mean)))[..., None]
        first, second = ndtri(np.maximum(points - np.floor(points), 1e-16))
        control = mean + along * first + across * second
        yield expit(control), expit(treated_log_odds(measure, control, effect + tau * first))


class _Chances:
    """`chance_of_more`, tabulated in coordinates where it is smooth for any size of trial.

    A count's noise is the same everywhere on the scale arcsin(sqrt(risk)). The table's axes are the arms'
    gap on that scale, in units of the noise, and their mean level, stretched near risks of 0 and 1.
    """

    def __init__(self, size: int) -> None:
        self.noise = 1 / np.sqrt(2 * size)
        self.span = np.pi / 2 + 2 * self.noise
        self.reach = 1 - logit(self.noise / self.span)  # past risks of 0 and 1, to keep off the spline's ends
        coarse = np.linspace(-1, 1, 101)
        level = expit(self.reach * coarse)[:, None] * self.span - self.noise
        half_gap = WIDEST_GAP * coarse * self.noise / 2
        exact = chance_of_more(np.sin(level - half_gap) ** 2, np.sin(level + half_gap) ** 2, size)
        self.table = np.clip(zoom(exact, (4, 8)), 0, 1)

    def more_and_fewer(self, control: Floats, treated: Floats) -> list[Floats]:
        first, second = np.arcsin(np.sqrt(control)), np.arcsin(np.sqrt(treated))
        level = logit(((first + second) / 2 + self.noise) / self.span) / self.reach
        gap = np.clip((second - first) / self.noise / WIDEST_GAP, -1, 1)
        rows, columns = (np.array(self.table.shape) - 1) / 2
        return [
            map_coordinates(self.table, [rows * (1 + level), columns * (1 + side)], order=1, mode="nearest")
            for side in (gap, -gap)
        ]


def _edges(population: StudyPopulation, size: int, measure: Measure) -> Floats:
    """The first count of each cell, then size + 1. Cells are single counts where few enough will do.

    Otherwise they are equally wide over the bulk of both arms, and the end cells take the rest.
    """
    if size < MOST_CELLS:
        return np.arange(size + 2.0)
    low, high = bulk(size * np.quantile(next(_risks(_spread_out(population), measure)), BULK, axis=(1, 2)))
    low, high = max(low - 4 * _noise(low, size) - 4, 0), min(high + 4 * _noise(high, size) + 4, size)
    width = np.ceil((high - low + 1) / (MOST_CELLS - 2))
    inner = width * np.arange(low // width + 1, (high + 1) // width)
    return np.concatenate([[0], inner, [size + 1]])


def bulk(quantiles: Floats) -> tuple[float, float]:
    """The range worth showing, from each arm's `BULK` quantiles. Long tails would squeeze the rest aside."""
    lowest, lower, median, upper, highest = quantiles
    low = np.maximum(lowest, median - TAIL_REACH * (median - lower))
    high = np.minimum(highest, median + TAIL_REACH * (upper - median))
    return low.min(), high.max()


def _noise(mean: float, size: int) -> float:
    """The SD of a binomial count."""
    return np.sqrt(mean * (1 - mean / size))


def _spread_out(population: StudyPopulation) -> StudyPopulation:
    """One batch of draws, taken evenly from all the chains."""
    step = -(-population.cor.size // DRAWS_AT_ONCE)
    return StudyPopulation(*(values.ravel()[::step] for values in vars(population).values()))


class _Joint:
    """Gathers the points on a fine grid of risks, so that the binomials are needed only at its knots."""

    def __init__(self, edges: Floats, size: int) -> None:
        self.edges, self.size = edges, size
        first, last = edges[1], edges[-2]
        width = (last - first) / max(len(edges) - 3, 1) or 1.0
        # Beyond these margins, every count falls in an end cell.
        below, above = (np.ceil(5 * _noise(x, size) / width) + 9 for x in (first, last))
        self.start, self.step = max(first - below * width, 0), width / KNOTS_PER_CELL
        self.knots = int(np.ceil((min(last + above * width, size) - self.start) / self.step)) + 1
        self.weights = np.zeros(self.knots**2)

    def add(self, control: Floats, treated: Floats) -> None:
        """Share each point among the four knots around it, which keeps its mean."""
        (row, down), (column, right) = self._place(control), self._place(treated)
        corner = row * self.knots + column
        for offset, share in ((0, 1 - down), (self.knots, down)):
            np.add.at(self.weights, corner + offset, share * (1 - right))
            np.add.at(self.weights, corner + offset + 1, share * right)

    def _place(self, risk: Floats) -> tuple[Integers, Floats]:
        position = np.clip((risk.ravel() * self.size - self.start) / self.step, 0, self.knots - 1 - 1e-9)
        knot = position.astype(np.intp)
        return knot, position - knot

    def table(self) -> pd.DataFrame:
        risks = np.minimum((self.start + self.step * np.arange(self.knots)) / self.size, 1)
        inner = self.edges[1:-1]
        short_of = betaincc(inner, self.size - inner + 1, risks[:, None])
        in_cell = np.maximum(np.diff(short_of, prepend=0, append=1), 0)
        weights = self.weights.reshape(self.knots, self.knots) / self.weights.sum()
        # einsum's sums do not depend on the number of cores, as a matrix product's may.
        joint = np.einsum("ki,kj->ij", in_cell, np.einsum("kl,lj->kj", weights, in_cell))
        first, last = self.edges[:-1].astype(np.int64), self.edges[1:].astype(np.int64) - 1
        control, treated = np.indices(joint.shape).reshape(2, -1)
        return pd.DataFrame(
            {
                "control_from": first[control],
                "control_to": last[control],
                "treated_from": first[treated],
                "treated_to": last[treated],
                "probability": joint.ravel(),
            }
        )
