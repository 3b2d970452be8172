"""Rates for each combination of factors, and contrasts between them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.choices import MOST_PANELS, Choices, observed_quantile
from ratepool.designs.rates.reporting.estimates import evaluate, summary_table
from ratepool.designs.rates.reporting.model import Case, Model, Point, Value, as_frame
from ratepool.designs.rates.reporting.privacy import blurred, whole_counts
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.estimand import Estimand

MOST_COMBINATIONS = 256  # beyond this, factors change one at a time from the chosen values
MOST_CONTRASTS = 100  # likewise
SMALLEST_RATE = 1e-100  # keeps ratios finite under the heavy tails of a prior
MEASURES: dict[str, np.ufunc] = {"difference": np.subtract, "ratio": np.divide}


@dataclass(frozen=True)
class Comparisons:
    rates: pd.DataFrame
    contrasts: pd.DataFrame
    draws: dict[str, Floats]  # by the tables' names


@dataclass(frozen=True)
class Contrast:
    column: str
    value: Value
    against: Value
    others: Case  # the other factors' values


def compare(model: Model, choices: Choices, words: Words, interval: float) -> Comparisons:
    """Tables with a row for each `basis`: a typical group, and the average over groups if there are any."""
    bases: dict[str, Callable[[Point, xr.Dataset], Floats]] = {"typical": Point.rate}
    if model.counts.groupings:
        bases["averaged"] = Point.averaged_rate
    known: dict[tuple, Floats] = {}

    def rate(basis: str, case: Case, posterior: xr.Dataset) -> Floats:
        """Contrasts share their cases, so the draws from the fit's own posterior are kept."""
        key, is_own = (basis, *case.values()), posterior is model.posterior
        if is_own and key in known:
            return known[key]
        found = np.maximum(bases[basis](model.point(case), posterior), SMALLEST_RATE)
        return known.setdefault(key, found) if is_own else found

    def contrast(between: np.ufunc, basis: str, cases: list[Case], posterior: xr.Dataset) -> Floats:
        return between(*(rate(basis, case, posterior) for case in cases))

    rates, rate_rows = [], []
    cells = [cell for cell in _cells(choices) if not model.withholds([{**choices.at, **cell}]).any()]
    for cell, (events, trials) in zip(cells, _observed(model, cells), strict=True):
        if model.data.suppress_below and np.isnan(events):
            continue  # its estimate would hint at its count
        for basis in bases:
            of = partial(rate, basis, {**choices.at, **cell})
            rates.append(Estimand(f"{basis}_rate[{case_key(cell)}]", words.case(cell), of))
            raw_rate = events / trials if trials else np.nan
            rate_rows.append({"basis": basis, "events": events, "trials": trials, "raw_rate": raw_rate})

    contrasts, contrast_rows = [], []
    for pair in _contrasts(model, choices):
        cases: list[Case] = [
            {**choices.at, **pair.others, pair.column: one} for one in (pair.value, pair.against)
        ]
        if model.withholds(cases).any():
            continue
        label = f"{words.condition(pair.column, pair.value)} vs {words.value(pair.column, pair.against)}"
        key = case_key({pair.column: pair.value, **pair.others}, pair.against)
        for basis, (measure, between) in product(bases, MEASURES.items()):
            of = partial(contrast, between, basis, cases)
            contrasts.append(Estimand(f"{basis}_{measure}[{key}]", label, of))
            contrast_rows.append(
                {
                    "where": words.case(pair.others),
                    "basis": basis,
                    "measure": measure,
                    "p_higher": np.mean(contrast(np.greater, basis, cases, model.posterior)),
                }
            )
    draws = evaluate(rates + contrasts, model.posterior)
    return Comparisons(
        summary_table(rates, draws, interval).join(whole_counts(pd.DataFrame(rate_rows))),
        summary_table(contrasts, draws, interval).join(pd.DataFrame(contrast_rows)),
        draws,
    )


def _cells(choices: Choices) -> list[Case]:
    factors = choices.factors
    if math.prod(map(len, factors.values())) <= MOST_COMBINATIONS:
        return [dict(zip(factors, values, strict=True)) for values in product(*factors.values()) if values]
    chosen = {name: choices.at[name] for name in factors}
    changed = ({**chosen, name: value} for name, values in factors.items() for value in values)
    return list({case_key(cell): cell for cell in changed}.values())


def _observed(model: Model, cells: list[Case]) -> Iterator[tuple[float, float]]:
    """The events and trials of the rows in each cell, or NaN where they are withheld."""
    withheld = model.privacy.combinations
    for cell in cells:
        inside = np.all([model.data.predictors[name] == value for name, value in cell.items()], axis=0)
        if withheld.uncounted[withheld.cell[inside]].any():
            yield np.nan, np.nan
        else:
            yield model.counts.events[inside].sum(), model.counts.trials[inside].sum()


def compared_values(model: Model, choices: Choices) -> dict[str, list[Value]]:
    """Each factor's levels, and each number's quartiles or, where those are equal, its extremes.

    The first is the one that the rest are set against.
    """
    found = acting_factors(model, choices)
    for name in acting_numbers(model, choices):
        column = blurred(model.data.predictors[name], model.data)
        low, high = (observed_quantile(column, probability) for probability in (0.25, 0.75))
        found[name] = [low, high] if high > low else [float(column.min()), float(column.max())]
        if bands := model.data.encoder.sole_bands(name):
            by_band = column.groupby(bands(column.to_numpy()))
            found[name] = by_band.quantile(0.5, interpolation="lower").tolist()
        elif model.data.encoder.is_curved(name):
            found[name] = _along_curve(model, choices, name, column)
    return found


def _along_curve(model: Model, choices: Choices, name: str, column: pd.Series) -> list[Value]:
    """The median and the outer deciles, since a curve's two sides may cancel.

    Where the formula makes a decile the same as the median, the extreme stands in for it.
    """
    encoder = model.data.encoder

    def terms(value: float) -> list[list]:
        frame = as_frame(model.data, [{**choices.at, name: value}])
        return [encoder.values(variable, frame).tolist() for variable in encoder.variables_of(name)]

    middle = observed_quantile(column, 0.5)
    found: list[Value] = [middle]
    for side in ((0.1, 0), (0.9, 1)):
        values = (observed_quantile(column, probability) for probability in side)
        found += [value for value in values if terms(value) != terms(middle)][:1]
    return found


def case_key(case: Case, against: Value | None = None) -> str:
    """A case in a row's name. The first of its values may be set against another."""
    parts = [f"{name}={_plain(value)}" for name, value in case.items()]
    if against is not None:
        parts[0] += f" vs {_plain(against)}"
    return ",".join(parts)


def _contrasts(model: Model, choices: Choices) -> list[Contrast]:
    """Pairs that differ in one predictor."""
    pairs: list[tuple[str, Value, Value]] = []
    for name, values in compared_values(model, choices).items():
        ordered = combinations(values, 2) if len(values) <= MOST_PANELS else product(values[:1], values[1:])
        pairs += [(name, value, against) for against, value in ordered]

    def others(column: str) -> dict[str, list[Value]]:
        return {name: values for name, values in choices.factors.items() if name != column}

    if sum(math.prod(map(len, others(name).values())) for name, _, _ in pairs) > MOST_CONTRASTS:
        return [Contrast(*pair, {name: choices.at[name] for name in others(pair[0])}) for pair in pairs]
    return [
        Contrast(name, value, against, dict(zip(others(name), values, strict=True)))
        for name, value, against in pairs
        for values in product(*others(name).values())
    ]


def acting_factors(model: Model, choices: Choices) -> dict[str, list[Value]]:
    """The factors that change a typical group's rate, as against those in a slope alone."""
    in_offsets = {name for node in model.data.encoder.terms.offsets for name in node.columns()}
    acting = model.fixed_columns | in_offsets
    return {name: values for name, values in choices.factors.items() if name in acting}


def acting_numbers(model: Model, choices: Choices) -> list[str]:
    return [name for name in choices.at if name in model.fixed_columns and name not in choices.factors]


def _plain(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"
