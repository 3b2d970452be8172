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
from ratepool.designs.rates.reporting.choices import MOST_PANELS, Choices
from ratepool.designs.rates.reporting.compared import compared_values
from ratepool.designs.rates.reporting.estimates import evaluate, summary_table
from ratepool.designs.rates.reporting.model import Case, FittedModel, Value
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.designs.rates.reporting.profile import PredictorProfile
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.estimand import Estimand

MOST_COMBINATIONS = 256  # beyond this, factors change one at a time from the chosen values
MOST_CONTRASTS = 100  # likewise
SMALLEST_RATE = 1e-100  # keeps ratios finite under the heavy tails of a prior
MEASURES: dict[str, np.ufunc] = {"difference": np.subtract, "ratio": np.divide}


@dataclass(frozen=True)
class CombinationTables:
    rates: pd.DataFrame
    contrasts: pd.DataFrame
    draws: dict[str, Floats]  # by the tables' names


@dataclass(frozen=True)
class Contrast:
    column: str
    value: Value
    against: Value
    others: Case  # the other factors' values


def compare(model: FittedModel, choices: Choices, words: Words, interval: float) -> CombinationTables:
    """Tables with a row for each `basis`: a typical group, and the average over groups if there are any."""
    bases: dict[str, Callable[[PredictorProfile, xr.Dataset], Floats]] = {"typical": PredictorProfile.rate}
    if model.counts.groupings:
        bases["averaged"] = PredictorProfile.averaged_rate
    known: dict[tuple, Floats] = {}

    def rate(basis: str, case: Case, posterior: xr.Dataset) -> Floats:
        """Contrasts share their cases, so the draws from the fit's own posterior are kept."""
        key, is_own = (basis, *case.values()), posterior is model.posterior
        if is_own and key in known:
            return known[key]
        found = np.maximum(bases[basis](model.profile(case), posterior), SMALLEST_RATE)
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
    return CombinationTables(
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


def _observed(model: FittedModel, cells: list[Case]) -> Iterator[tuple[float, float]]:
    """The events and trials of the rows in each cell, or NaN where they are withheld."""
    withheld = model.privacy.combinations
    for cell in cells:
        inside = np.all([model.data.predictors[name] == value for name, value in cell.items()], axis=0)
        if withheld.uncounted[withheld.cell[inside]].any():
            yield np.nan, np.nan
        else:
            yield model.counts.events[inside].sum(), model.counts.trials[inside].sum()


def case_key(case: Case, against: Value | None = None) -> str:
    """A case in a row's name. The first of its values may be set against another."""
    parts = [f"{name}={_plain(value)}" for name, value in case.items()]
    if against is not None:
        parts[0] += f" vs {_plain(against)}"
    return ",".join(parts)


def _contrasts(model: FittedModel, choices: Choices) -> list[Contrast]:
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


def _plain(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"
