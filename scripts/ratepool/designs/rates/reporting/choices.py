"""What the report shows where the config is silent: predictor values, panels and a new group's size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.designs.rates.data import Data
from ratepool.designs.rates.reporting.model import Case, Value, encoded
from ratepool.designs.rates.reporting.privacy import FEWEST, Privacy, blurred
from ratepool.designs.rates.settings import Settings
from ratepool.model.terms import Grouping
from ratepool.problems import InputError

MOST_PANELS = 6
MOST_PARTS = 60  # into which panels may divide the units
MANY = 100  # people in a new group, where the data's groups are too small to go by


@dataclass(frozen=True)
class Choices:
    factors: dict[str, list[Value]]  # the predictors that take a few values, with those values
    at: Case
    main: int | None  # of the groupings whose units can be shown, the one with most
    panels: list[str]
    new_trials: float
    row_trials: float  # of a usual row
    unit_interval: float


def choose(data: Data, settings: Settings, privacy: Privacy) -> Choices:
    groupings = data.model_input.groupings
    order = {at: (privacy.can_compare(at), len(grouping.levels)) for at, grouping in enumerate(groupings)}
    main = max(order, key=order.__getitem__, default=None)
    units = None if main is None else groupings[main]
    factors = {name: _common(data.predictors[name], values, privacy) for name, values in data.factors.items()}
    at: dict[str, Value] = {}
    for name, column in data.predictors.items():
        if name in settings.at:
            at[name] = data.encoder.value_of(name, settings.at[name])
        else:
            at[name] = factors[name][0] if name in factors else observed_quantile(blurred(column, data), 0.5)
    panels = _panels(data.predictors, data.factors, units) if settings.panels is None else settings.panels
    return Choices(
        factors=factors,
        at=_private_case(at, data, settings, privacy),
        main=main,
        panels=_private_panels(data.predictors, panels, units, privacy) if units else panels,
        new_trials=settings.new_trials or _new_size(data, units),
        row_trials=_row_size(data),
        unit_interval=settings.unit_interval or settings.interval,
    )


def observed_quantile(column: pd.Series, probability: float) -> float:
    """A value that the column really takes, so that every term of the formula is defined at it."""
    return float(column.quantile(probability, interpolation="lower"))


def _common(column: pd.Series, values: list[Value], privacy: Privacy) -> list[Value]:
    """The values that enough rows share to be shown, or all if none is."""
    sizes = column.value_counts()
    return [value for value in values if sizes[value] >= privacy.fewest] or values


def _private_case(at: Case, data: Data, settings: Settings, privacy: Privacy) -> Case:
    """These predictor values or, if their rate is withheld, those with the commonest factors."""
    cases = [at]
    free = [name for name in data.factors if name not in settings.at]
    if free and privacy.rare.any() and not privacy.rare.all():
        commonest = data.predictors.loc[~privacy.rare, free].value_counts().index[0]
        cases.append({**at, **dict(zip(free, commonest, strict=True))})
    for case in cases:
        if not privacy.withholds(encoded(data, [case])[0]).any():
            return case
    raise InputError(
        f"The rate at the chosen predictor values rests on fewer than {privacy.fewest} rows, so it would "
        "show those people's outcomes. Merge rare levels, choose a commoner one under 'at' or, if rows are "
        "not people, set individuals: false"
    )


def _panels(predictors: pd.DataFrame, factors: dict[str, list[Value]], units: Grouping | None) -> list[str]:
    """Up to two factors: those that sort the units, then one that divides them into few parts."""
    if units is None:
        return []

    def parts(names: list[str]) -> int:
        return predictors.groupby([units.index, *names], observed=True).ngroups

    small = {name: parts([name]) for name, values in factors.items() if len(values) <= MOST_PANELS}
    chosen = [name for name, found in small.items() if found == len(units.levels)][:2]
    dividing = [name for name in small if name not in chosen and len(chosen) < 2]
    return chosen + [name for name in dividing if parts([*chosen, name]) <= MOST_PARTS][:1]


def _private_panels(
    predictors: pd.DataFrame, panels: list[str], units: Grouping, privacy: Privacy
) -> list[str]:
    """Where dividing the units could show or give away a few people, just the panels that sort them."""
    if (
        predictors.groupby([units.index, *panels], observed=True).size().min() < privacy.fewest
        or privacy.withholds_any
    ):
        return [name for name in panels if predictors[name].groupby(units.index).nunique().max() == 1]
    return panels


def _new_size(data: Data, units: Grouping | None) -> float:
    """The median unit's trials, or with no units the median row's, to one digit. A lone trial says little.

    Where a family's spread is that of one row, so is the size.
    """
    counts = data.model_input
    bounded = counts.family.link.bounded
    if not (counts.family.merges or counts.scales_shape) or not (bounded or data.trials_name):
        return _row_size(data)
    sizes = counts.trials if units is None else np.bincount(units.index, counts.trials)
    if bounded:
        return _rounded(_median(sizes)) if _median(sizes) >= 2 else MANY
    if data.individuals and (units is None or np.median(np.bincount(units.index)) < FEWEST):
        return _rounded(MANY * _row_size(data))
    return _rounded(_median(sizes))


def _row_size(data: Data) -> float:
    """The median row's, to one digit. Of individuals it is the mean, since a median is someone's own."""
    trials = data.model_input.trials
    size = _rounded(trials.mean() if data.individuals and trials.any() else _median(trials))
    return max(size, 2) if data.model_input.family.link.bounded else size


def _median(sizes: np.ndarray) -> float:
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1


def _rounded(size: float) -> float:
    return float(f"{size:.0e}")
