"""What the report shows where the config is silent: predictor values, panels and a new group's size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.designs.rates.comparing import named_grouping
from ratepool.designs.rates.data import FEWEST, Data
from ratepool.designs.rates.groups import is_nested
from ratepool.designs.rates.reporting.model import Case, Value, encoded
from ratepool.designs.rates.reporting.privacy import Privacy, blurred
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
    mixed: bool  # the typical rate and the new group are for the data's case mix, and not for `at`
    main: int | None  # the grouping that leads
    panels: list[str]
    new_trials: float
    row_trials: float  # of a usual row
    unit_interval: float


def choose(data: Data, settings: Settings, privacy: Privacy) -> Choices:
    groupings = data.model_input.groupings
    main = _leading(data, settings, privacy)
    units = None if main is None else groupings[main]
    factors = {name: _common(data.predictors[name], values, privacy) for name, values in data.factors.items()}
    at: dict[str, Value] = {}
    for name, column in data.predictors.items():
        if name in settings.at:
            at[name] = data.encoder.value_of(name, settings.at[name])
        else:
            at[name] = factors[name][0] if name in factors else observed_quantile(blurred(column, data), 0.5)
    panels = _panels(data, units) if settings.panels is None else settings.panels
    return Choices(
        factors=factors,
        at=_private_case(at, data, settings, privacy),
        mixed=bool(at) and not settings.at,
        main=main,
        panels=_private_panels(data.predictors, panels, units, privacy) if units else panels,
        new_trials=settings.new_trials or _new_size(data, units),
        row_trials=_row_size(data),
        unit_interval=settings.unit_interval or settings.interval,
    )


def _leading(data: Data, settings: Settings, privacy: Privacy) -> int | None:
    """Of the groupings that can be shown and are not time, the outer one; and of several, that with most."""
    terms = data.model_input.groupings
    if settings.unit is not None:
        return named_grouping(settings.unit, [term.name for term in terms])
    time = data.periods and data.periods.column
    shown = [term for at, term in enumerate(terms) if privacy.can_compare(at) and term.name != time]

    def merit(term: Grouping) -> tuple[bool, bool, int]:
        outer = (other for other in shown if len(other.levels) < len(term.levels))
        is_inner = any(is_nested(term.index, other.index) for other in outer)
        return any(term is other for other in shown), not is_inner, len(term.levels)

    return max(range(len(terms)), key=lambda at: merit(terms[at]), default=None)


def observed_quantile(column: pd.Series, probability: float) -> float:
    """A value that the column really takes, so that every term of the formula is defined at it."""
    return float(column.quantile(probability, interpolation="lower"))


def _common(column: pd.Series, values: list[Value], privacy: Privacy) -> list[Value]:
    """The values that are common enough to be shown, or all if none is."""
    index, found = pd.factorize(column)
    small = set(found[privacy.is_small(index)])
    return [value for value in values if value not in small] or values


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
    if data.suppress_below:
        raise InputError(
            "suppress_below: the rate at the chosen predictor values would give away a count below "
            f"{data.suppress_below}. Merge rare levels, or choose a commoner one under 'at'."
        )
    raise InputError(
        f"The rate at the chosen predictor values rests on fewer than {privacy.fewest} rows, so it would "
        "show those people's outcomes. Merge rare levels, choose a commoner one under 'at' or, if rows are "
        "not people, set individuals: false"
    )


def _panels(data: Data, units: Grouping | None) -> list[str]:
    """Up to two factors: those that sort the units, then one that divides them into few parts.

    Individuals' factors are case mix, and dividing by one would only show noise.
    """
    if units is None:
        return []

    def parts(names: list[str]) -> int:
        return data.predictors.groupby([units.index, *names], observed=True).ngroups

    small = {name: parts([name]) for name, values in data.factors.items() if len(values) <= MOST_PANELS}
    chosen = [name for name, found in small.items() if found == len(units.levels)][:2]
    if data.individuals:
        return chosen
    dividing = [name for name in small if name not in chosen and len(chosen) < 2]
    return chosen + [name for name in dividing if parts([*chosen, name]) <= MOST_PARTS][:1]


def _private_panels(
    predictors: pd.DataFrame, panels: list[str], units: Grouping, privacy: Privacy
) -> list[str]:
    """Where dividing the units could show or give away a few people, just the panels that sort them."""
    parts = predictors.groupby([units.index, *panels], observed=True).ngroup().to_numpy()
    if privacy.withholds_any or privacy.threshold.least or privacy.is_small(parts).any():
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
