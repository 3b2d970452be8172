"""Rates for each combination of factors, contrasts between them, and rates along numeric predictors."""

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
from ratepool.designs.rates.reporting.model import Case, Model, Point, Value
from ratepool.designs.rates.reporting.privacy import blurred, whole_counts
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.summary import quantiles

MOST_COMBINATIONS = 256  # beyond this, factors change one at a time from the chosen values
MOST_CONTRASTS = 100  # likewise
MOST_CURVES = 6
CURVE_POINTS = 25
CURVE_DRAWS = 2000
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


def curves(model: Model, choices: Choices, words: Words, interval: float) -> pd.DataFrame:
    """A typical group's rate across each numeric predictor's range, by the first factor if it is small."""
    small = [
        (name, values) for name, values in _factors(model, choices).items() if len(values) <= MOST_PANELS
    ]
    lines: list[Case] = [{name: value} for name, values in small[:1] for value in values] or [{}]
    step = math.ceil(math.prod(model.posterior["b"].shape[:2]) / CURVE_DRAWS)
    pieces = []
    for name, line in product(_numeric(model, choices)[:MOST_CURVES], lines):
        seen = np.unique(blurred(model.data.predictors[name], model.data))
        grid = np.linspace(seen[0], seen[-1], CURVE_POINTS)
        values = np.unique(seen[np.searchsorted(seen, grid)])  # observed, so that every term is defined
        values = values[~model.withholds([{**choices.at, **line, name: value} for value in values])]
        if len(values) < 2:
            continue
        draws = model.typical_rates([{**choices.at, **line, name: value} for value in values], step)
        rates = quantiles(draws, interval, axis=1)
        pieces.append(pd.DataFrame({"predictor": name, "line": words.case(line), "value": values, **rates}))
    return pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame()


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
    """Each factor's levels, and each number's quartiles or, where those are equal, its extremes."""
    found = _factors(model, choices)
    for name in _numeric(model, choices):
        column = blurred(model.data.predictors[name], model.data)
        low, high = (observed_quantile(column, probability) for probability in (0.25, 0.75))
        found[name] = [low, high] if high > low else [float(column.min()), float(column.max())]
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


def _factors(model: Model, choices: Choices) -> dict[str, list[Value]]:
    """The factors that change a typical group's rate, as against those in a slope alone."""
    in_offsets = {name for node in model.data.encoder.terms.offsets for name in node.columns()}
    acting = model.fixed_columns | in_offsets
    return {name: values for name, values in choices.factors.items() if name in acting}


def _numeric(model: Model, choices: Choices) -> list[str]:
    return [name for name in choices.at if name in model.fixed_columns and name not in choices.factors]


def _plain(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"
