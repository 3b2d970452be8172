"""The checked input of the lesson."""

from dataclasses import dataclass

from ratepool.arrays import Floats
from ratepool.metropolis.fitting.sampler import Point
from ratepool.priors import Prior

Priors = tuple[Prior, ...]  # like a Point, in the order slope, intercept, error


@dataclass(frozen=True)
class LessonRun:
    name: str
    priors: Priors
    step_size: Point
    starts: tuple[Point, ...]  # one for each chain
    steps: int
    burn_in: int
    prior_only: bool = False
    pivot: float = 0.0  # the x about which a change of slope turns the line


@dataclass(frozen=True)
class Lesson:
    """All that the fit sees."""

    x: Floats
    y: Floats
    priors: Priors  # the analysis's own, which the tuned run uses
    runs: list[LessonRun]
