"""The runs that the lesson adds: one with steps shaped like the posterior, and a sweep of their size."""

from dataclasses import replace
from math import sqrt

import numpy as np

from ratepool.metropolis.fitting.exact import exact_posterior
from ratepool.metropolis.fitting.lesson import LessonRun, Priors
from ratepool.metropolis.fitting.regression import LeastSquares
from ratepool.metropolis.settings import TUNED

BEST_SCALE = 2.38 / sqrt(3)  # in posterior SDs, for a random walk on a normal target in three dimensions
KEPT, BURN_IN = 10_000, 1_000
MULTIPLES = (0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30)
CORNERS = ((0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 0))  # whether each chain starts low or high


def tuned_run(line: LeastSquares, priors: Priors) -> LessonRun:
    """Four chains that start in the posterior's far tails."""
    slope, intercept, error = marginals = exact_posterior(line, priors)
    data_precision = line.n / error.quantiles([0.5])[0] ** 2
    precision = data_precision + (priors[1].arguments[1] ** -2 if priors[1].family == "normal" else 0)
    # The intercept's slope on the slope, and its SD about that. A prior's bound can narrow both.
    steepest = intercept.sd / slope.sd
    pivot = min(max(line.mean_x * data_precision / precision, -steepest), steepest)
    sds = (slope.sd, min(precision**-0.5, intercept.sd), error.sd)
    tails = np.array([marginal.quantiles([0.001, 0.999]) for marginal in marginals])
    starts = tails[np.arange(3), np.array(CORNERS)]
    # The intercept's tails are those beside the ridge. Its own could be thousands of steps off it.
    beside = (
        intercept.mean
        - pivot * (starts[:, 0] - slope.mean)
        + 3 * sds[1] * np.sign(starts[:, 1] - intercept.mean)
    )
    starts[:, 1] = beside.clip(*tails[1])
    return LessonRun(
        name=TUNED,
        priors=priors,
        step_size=tuple(float(BEST_SCALE * sd) for sd in sds),
        starts=tuple(map(tuple, starts.tolist())),
        steps=BURN_IN + KEPT,
        burn_in=BURN_IN,
        pivot=float(pivot),
    )


def sweep_runs(line: LeastSquares, tuned: LessonRun) -> list[LessonRun]:
    """The tuned steps at each multiple, from the middle of the posterior so that no burn-in is needed."""
    middle = tuple(float(marginal.quantiles([0.5])[0]) for marginal in exact_posterior(line, tuned.priors))
    chain = replace(tuned, starts=(middle,), steps=KEPT, burn_in=0)
    return [
        replace(chain, name=f"sweep {multiple}", step_size=tuple(multiple * size for size in tuned.step_size))
        for multiple in MULTIPLES
    ]
