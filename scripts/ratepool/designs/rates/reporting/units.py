"""Each unit's smoothed and standardised rates, effect and rank. Memory stays near that of the effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.reporting.draws import MOST_HELD, EffectDraws
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.designs.rates.reporting.words import Words
from ratepool.engine.chunks import slices
from ratepool.engine.rows import first_rows
from ratepool.reporting.summary import hdi, quantiles, ratio

BATCHES = 25
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class DistinctRows:
    """The file's rows, merged where they share their predictors and groups."""

    cell: Integers  # of each row
    row: Integers  # the first row of each cell
    events: Floats
    trials: Floats
    effects: EffectDraws

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        counts, predictors = model.counts, model.data.predictors
        keys = [*(grouping.index for grouping in counts.groupings), *predictors.columns]
        cell = predictors.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
        row = first_rows(cell)
        events, trials = np.bincount(cell, counts.events), np.bincount(cell, counts.trials)
        width = sum(grouping.width for grouping in counts.groupings)
        return cls(cell, row, events, trials, model.effects.affordable(len(row) * width))


def unit_table(
    model: FittedModel, cells: DistinctRows, position: int, words: Words, interval: float
) -> pd.DataFrame:
    """The model's estimates for each level that may be shown, by its place. Rank 1 has the highest effect."""
    grouping, shown = model.counts.groupings[position], ~model.privacy.units[position].uncounted
    index = grouping.index[cells.row]
    adjusted = _rates(model, cells, index, range(len(model.counts.groupings)))
    typical = _rates(model, cells, index, model.outside(position))  # the unit, and all in it, made typical
    table = _counts(cells, index).join(_adjusted(adjusted, interval))
    table.insert(0, "grouping", grouping.name)
    table.insert(1, "unit", grouping.levels)
    table.insert(2, "label", [words.value(grouping.name, level) for level in grouping.levels])
    if words.against_expected:
        table["p_above_expected"] = (adjusted > 1).mean(axis=1)
    overall = _overall_rate(model, table[shown] if model.privacy.withholds_total else table, typical)
    with np.errstate(all="ignore"):
        adjusted /= typical
    relative = spread("", adjusted, interval)
    del adjusted, typical
    standardised = (overall * relative).clip(upper=1 if words.bounded else None)
    table = table.join(
        [standardised.add_prefix("standardised"), relative.add_prefix("adjusted_over_expected")]
    )

    effects = _effects(model, cells, position)[shown]
    own = spread(model.scale.key, effects, interval).apply(ratio)
    own["p_above_typical"] = (effects > 0).mean(axis=1)
    ranks = _ranks(effects)
    own = own.join(spread("rank", ranks, interval).round().astype(int))
    own["p_highest"] = (ranks == 1).mean(axis=1)
    own["p_lowest"] = (ranks == len(ranks)).mean(axis=1)
    own["ess"] = np.minimum(batch_ess(effects), cells.effects.draws)
    return table[shown].join(own.set_axis(np.flatnonzero(shown)))


def _overall_rate(model: FittedModel, units: pd.DataFrame, typical: Floats) -> float:
    """That of these units together. With no intercept, it is what the formula expects of them."""
    if model.has_intercept:
        return units["events"].sum() / units["trials"].sum()
    return units["trials"] @ typical[units.index].mean(axis=1) / units["trials"].sum()


def sides(p_above: pd.Series, interval: float) -> np.ndarray:
    tail = (1 - interval) / 2
    return np.select([p_above > 1 - tail, p_above < tail], ["above", "below"], "unclear")


def panel_table(
    model: FittedModel, cells: DistinctRows, position: int, panels: list[str], words: Words, interval: float
) -> pd.DataFrame:
    """Raw and adjusted rates for each unit within each panel and split, in the order that they are drawn."""
    grouping = model.counts.groupings[position]
    keys = model.data.predictors[panels].iloc[cells.row].set_axis(["panel", "split"][: len(panels)], axis=1)
    parts = keys.assign(unit=grouping.index[cells.row]).groupby([*keys.columns, "unit"], observed=True)
    index, found = parts.ngroup().to_numpy(), parts.size().index.to_frame(index=False)
    table = pd.DataFrame({"panel": "", "split": "", "unit": np.array(grouping.levels, object)[found["unit"]]})
    for key, name in zip(keys.columns, panels, strict=True):
        table[key] = [words.condition(name, value) for value in found[key].tolist()]
    table["label"] = [words.value(grouping.name, level) for level in table["unit"]]
    withheld = model.privacy.units[position].uncounted[found["unit"].to_numpy()]
    rates = _adjusted(_rates(model, cells, index, range(len(model.counts.groupings))), interval)
    table = table.join([_counts(cells, index), rates])
    return table[~withheld].reset_index(drop=True)


def _effects(model: FittedModel, cells: DistinctRows, position: int) -> Floats:
    """Units x draws of how far each is from typical. With slopes, that is the mean over its own rows."""
    r = model.effects.r[position]
    if not model.has_slopes(model.counts.groupings[position]):
        return r[0]
    z = _mean_design(model, cells, position)
    effects = np.einsum("ue,eud->ud", z.astype(r.dtype), r)
    # A unit whose rows cancel its slopes is exactly typical. Noise shares out its ties fairly.
    tied = ~z.any(axis=1)
    effects[tied] = np.random.default_rng(0).normal(0, NEGLIGIBLE, effects[tied].shape)
    return effects


def _mean_design(model: FittedModel, cells: DistinctRows, position: int) -> Floats:
    """Units x effects."""
    term = model.counts.groupings[position]
    index, design = term.index[cells.row], term.design[cells.row]
    means = np.column_stack([np.bincount(index, _weights(cells, index) * column) for column in design.T])
    return np.where(np.abs(means) > NEGLIGIBLE * np.abs(design).max(axis=0), means, 0)


def _weights(cells: DistinctRows, part: Integers) -> Floats:
    """Within its part a cell weighs by its trials, or equally where the part has none."""
    weight = np.where(np.bincount(part, cells.trials)[part] > 0, cells.trials, 1.0)
    return weight / np.bincount(part, weight)[part]


def _in_rows(model: FittedModel, cells: DistinctRows, position: int, rows: Integers) -> Floats:
    """Rows x draws of what one grouping adds to the linear predictor."""
    term, r = model.counts.groupings[position], cells.effects.r[position]
    if not model.has_slopes(term):
        return r[0, term.index[rows]]
    return np.einsum("ne,end->nd", term.design[rows], r[:, term.index[rows]])


def _rates(model: FittedModel, cells: DistinctRows, part: Integers, groupings: Sequence[int]) -> Floats:
    """For each part of the cells, draws of its rate with the effects of these groupings."""
    counts, effects, weight = model.counts, cells.effects, _weights(cells, part)
    precision = effects.r[0].dtype if model.scale.link.bounded else float  # a rate may overflow
    rates = np.zeros((part.max() + 1, effects.draws), precision)
    order = np.argsort(part, kind="stable")
    for chunk in slices(len(order), effects.draws):
        cell = order[chunk]
        row = cells.row[cell]
        eta = counts.design[row] @ effects.b + counts.offset[row, None]
        for at in groupings:
            eta += _in_rows(model, cells, at, row)
        present, starts = np.unique(part[cell], return_index=True)
        rates[present] += np.add.reduceat(weight[cell, None] * model.scale.link.inverse(eta), starts)
    return rates


def _counts(cells: DistinctRows, part: Integers) -> pd.DataFrame:
    events, trials = (pd.Series(np.bincount(part, values)) for values in (cells.events, cells.trials))
    return whole_counts(pd.DataFrame({"events": events, "trials": trials, "raw_rate": events / trials}))


def _adjusted(rates: Floats, interval: float) -> pd.DataFrame:
    table = spread("adjusted", rates, interval)
    table.insert(0, "adjusted_mean", rates.mean(axis=1, dtype=float))
    ends = [np.column_stack(hdi(rates[chunk], interval, axis=1)) for chunk in slices(*rates.shape)]
    table[["adjusted_hdi_lower", "adjusted_hdi_upper"]] = np.vstack(ends)
    return table


def spread(name: str, draws: np.ndarray, interval: float) -> pd.DataFrame:
    ordered = (np.sort(draws[chunk]) for chunk in slices(*draws.shape))  # which halves the time of quantiles
    pieces = [pd.DataFrame(quantiles(some, interval, axis=1)) for some in ordered]
    return pd.concat(pieces, ignore_index=True).add_prefix(f"{name}_")


def _ranks(effects: Floats) -> np.ndarray:
    ranks = np.empty(effects.shape, np.int32)
    places = np.arange(len(effects), 0, -1)[None]
    for chunk in slices(effects.shape[1], len(effects), MOST_HELD):
        np.put_along_axis(ranks.T[chunk], np.argsort(effects.T[chunk], axis=1), places, axis=1)
    return ranks


def batch_ess(draws: Floats) -> Floats:
    """Effective sample sizes from batch means: rough, but quick, and enough to decide digits."""
    length = max(draws.shape[1] // BATCHES, 1)
    batches = draws[:, : draws.shape[1] // length * length].reshape(len(draws), -1, length).mean(axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant has every draw
        return np.fmin(batches.shape[1] * draws.var(axis=1) / batches.var(axis=1, ddof=1), draws.shape[1])


def rate_distribution(units: pd.DataFrame, bins: int = 50) -> pd.DataFrame:
    """How many units have raw and adjusted rates in each bin. The end bins take in those beyond."""
    raw, adjusted = units["raw_rate"].dropna(), units["adjusted_mean"]
    low, high = min(raw.quantile(0.01), adjusted.min()), max(raw.quantile(0.99), adjusted.max())
    edges = np.histogram_bin_edges([low, high], bins)
    counts = {
        name: np.histogram(rates.clip(low, high), edges)[0]
        for name, rates in (("raw", raw), ("adjusted", adjusted))
    }
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], **counts})
