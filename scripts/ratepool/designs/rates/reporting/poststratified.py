"""A population's rates: in each draw, the mean of its cells' rates, weighted by their sizes."""

import numpy as np
import pandas as pd
from scipy import sparse

from ratepool.arrays import Floats, Mask
from ratepool.designs.rates.own_columns import renamed_apart
from ratepool.designs.rates.reporting.combinations import case_key
from ratepool.designs.rates.reporting.draws import MOST_HELD, spaced_draws
from ratepool.designs.rates.reporting.linear import Linear
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.words import Words
from ratepool.designs.rates.strata import Breakdown, Strata
from ratepool.engine.chunks import slices
from ratepool.engine.rows import patterns
from ratepool.fitting.convergence import effective_size
from ratepool.reporting.summary import quantiles

NAME, WHOLE = "poststratified_rate", "Whole population"
WORK = 200_000_000  # cells x draws, beyond which draws are thinned
WORK_PER_INTEGRAL = 8  # against that of one cell's rate
WORK_PER_ESTIMATE = 20  # to hold and summarise it


def poststratified(
    model: FittedModel, strata: Strata, words: Words, interval: float, seed: int
) -> pd.DataFrame:
    """A row for the whole population, and for each level of each breakdown.

    A withheld group is taken for a new one, and a cell whose rate is withheld is left out.
    """
    linear = Linear.of(model, strata).forgetting([units.uncounted for units in model.privacy.units])
    linear = linear.drawing(strata, unnamed=False)
    is_new = np.any([np.zeros(len(strata.sizes), bool), *(one.new >= 0 for one in linear.groups)], axis=0)
    left_out = model.privacy.withholds(linear.design)

    sizes = sparse.vstack([_sizes(strata, breakdown) for breakdown in strata.breakdowns], format="csr")
    totals, covered = sizes.sum(axis=1), sizes @ ~left_out
    shown = np.flatnonzero((covered > 0) & ~_is_a_suppressed_combination(model, strata))
    table = pd.concat([_described(breakdown, words) for breakdown in strata.breakdowns], ignore_index=True)
    table["size"] = totals.astype(np.int64) if not (totals % 1).any() and totals[0] < 2**53 else totals
    table["share_new"], table["share_withheld"] = sizes @ is_new / totals, sizes @ left_out / totals
    shares = sparse.diags_array(1 / np.where(covered > 0, covered, 1)) @ sizes
    weights = shares @ sparse.diags_array(1.0 * ~left_out)
    table = table.join(_summary(_draws(model, linear, weights, seed), interval).iloc[shown])

    own = pd.concat([each.levels.convert_dtypes() for each in strata.breakdowns])
    own = renamed_apart(own.reset_index(drop=True), table.columns)
    return pd.concat([table.loc[:, :"level"], own, table.loc[:, "size":]], axis=1)


def _sizes(strata: Strata, breakdown: Breakdown) -> sparse.csr_array:
    """Levels x cells."""
    return sparse.csr_array((strata.sizes, (breakdown.index, np.arange(len(strata.sizes)))))


def _described(breakdown: Breakdown, words: Words) -> pd.DataFrame:
    if not breakdown.columns:
        return pd.DataFrame({"name": [NAME], "label": WHOLE, "by": "all", "level": "all"})
    levels = breakdown.levels.astype(str).to_numpy().tolist()
    cases = [dict(zip(breakdown.columns, level, strict=True)) for level in levels]
    return pd.DataFrame(
        {
            "name": [f"{NAME}[{case_key(case)}]" for case in cases],
            "label": [words.case(case) for case in cases],
            "by": ":".join(breakdown.columns),
            "level": [":".join(level) for level in levels],
        }
    )


def _is_a_suppressed_combination(model: FittedModel, strata: Strata) -> Mask:
    """By level: whether all its cells are one combination of factors whose rate rates.csv leaves out."""
    data, division = model.data, model.privacy.combinations
    if not data.suppress_below or not data.factors:
        return np.zeros(sum(len(each.levels) for each in strata.breakdowns), bool)
    both = pd.concat([data.predictors, strata.predictors])
    of_data, of_cells = np.split(
        patterns(*(both[name].to_numpy() for name in data.factors)), [len(data.rows)]
    )
    suppressed = of_data[division.uncounted[division.cell]]
    ranges = pd.concat(
        pd.Series(of_cells).groupby(each.index).agg(["min", "max"]) for each in strata.breakdowns
    )
    return ((ranges["min"] == ranges["max"]) & ranges["min"].isin(suppressed)).to_numpy()


def _draws(model: FittedModel, linear: Linear, weights: sparse.csr_array, seed: int) -> Floats:
    """Estimates x chains x draws. A few draws are worked on at a time, since cells share new effects."""
    first, alike = linear.distinct()
    linear, weights = linear.take(first), weights @ sparse.eye_array(len(first), format="csr")[alike]
    integrates, estimates = linear.integrates, weights.shape[0]
    work = len(first) * (WORK_PER_INTEGRAL if integrates else 1)
    chosen = spaced_draws(model.with_effects, WORK // (work + WORK_PER_ESTIMATE * estimates))
    rng, draws = np.random.default_rng(seed), np.empty((estimates, chosen.size))
    for some in slices(chosen.size, work, MOST_HELD):
        effects = model.effects.take(chosen.ravel()[some])
        eta = linear.drawn(effects, rng)
        rates = model.scale.averaged(eta, linear.sd(effects)) if integrates else model.scale.link.inverse(eta)
        draws[:, some] = weights @ rates
    return draws.reshape(estimates, *chosen.shape)


def _summary(draws: Floats, interval: float) -> pd.DataFrame:
    """As in estimates.csv, but quick for thousands of rows."""
    some_at_a_time = slices(len(draws), draws[0].size)
    return pd.concat(_summarised(draws[some], interval) for some in some_at_a_time).reset_index(drop=True)


def _summarised(draws: Floats, interval: float) -> pd.DataFrame:
    merged = draws.reshape(len(draws), -1)
    ordered, ends = np.sort(merged), quantiles(merged, interval, axis=1)
    table = pd.DataFrame({"mean": merged.mean(axis=1), "sd": merged.std(axis=1, ddof=1), **ends})
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant has every draw
        ess = effective_size(draws)
        table["mcse_mean"] = table["sd"] / np.sqrt(ess)
        for name, end in ends.items():
            below = (draws <= end[:, None, None]).astype(np.float32)
            share = below.mean(axis=(1, 2))
            error = np.sqrt(share * (1 - share) / effective_size(below))
            places = np.clip([share - error, share + error], 0, 1).T * (merged.shape[1] - 1)
            table[f"mcse_{name}"] = (
                np.ptp(np.take_along_axis(ordered, places.round().astype(int), 1), axis=1) / 2
            )
    return table.assign(ess=ess)
