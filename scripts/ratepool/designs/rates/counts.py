"""The checked input of a rates analysis."""

from dataclasses import dataclass

from ratepool.arrays import Floats, Integers
from ratepool.priors import Prior


@dataclass(frozen=True)
class Grouping:
    """One random intercept. Levels are in order of first appearance in the file."""

    name: str
    levels: list[str]
    index: Integers  # each row's level


@dataclass(frozen=True)
class Counts:
    """All that the fit sees, with a row for each row of the file."""

    events: Floats
    trials: Floats
    design: Floats  # rows x coefficients, not centred
    coefficients: list[str]  # as brms names them, without "b_"
    has_intercept: bool  # if so, it is the first column
    offset: Floats
    groupings: list[Grouping]
    priors: dict[str, Prior]  # by parameter name: the coefficients, then the SDs
