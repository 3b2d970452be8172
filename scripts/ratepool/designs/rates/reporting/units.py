"""Each unit's adjusted rate, expected events, standing and rank. Memory stays near that of the effects."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.reporting.model import Effects, Model, ratio, variance
from ratepool.designs.rates.reporting.privacy import whole_counts
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.summary import hdi, quantiles

CHUNK = 1_000_000  # rows x draws held at once
BATCHES = 25
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Cells:
    """The file's rows, merged where they share their predictors and groups."""

    cell: Integers  # of each row
    row: Integers  # the first row of each cell
    events: Floats
    trials: Floats
    effects: Effects

    @classmethod
    def of(cls, model: Model) -> Self:
        counts, predictors = model.counts, model.data.predictors
        keys = [*(grouping.index for grouping in counts.groupings), *predictors.columns]
        cell = predictors.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
        row = np.unique(cell, return_index=True)[1]
        events, trials = np.bincount(cell, counts.events), np.bincount(cell, counts.trials)
        width = sum(grouping.width for grouping in counts.groupings)
        return cls(cell, row, events, trials, model.effects(len(row) * width))


def unit_table(model: Model, cells: Cells, position: int, words: Words, interval: float) -> pd.DataFrame:
    """A row for each level that may be shown, in the file's order. Rank 1 has the highest effect."""
    grouping = model.counts.groupings[position]
    index, effects = grouping.index[cells.row], _effects(model, cells, position)
    adjusted, typical, middle = _rates(model, cells, position, index)
    withheld = model.privacy.units[position].uncounted
    table = _counts(cells, index).join(_adjusted(adjusted, interval))
    table.insert(0, "grouping", grouping.name)
    table.insert(1, "unit", grouping.levels)
    table.insert(2, "label", [words.value(grouping.name, level) for level in grouping.levels])
    table["expected"] = np.bincount(index, cells.trials * middle)
    table["expected_sd"] = table["trials"] * typical.std(axis=1)
    counts, family, row_rates = model.counts, model.counts.family, middle[cells.cell]
    k = counts.dispersion(
        {family.parameter: np.median(model.posterior[family.parameter])} if family.parameter else {}
    )
    table["chance_variance"] = np.bincount(grouping.index, family.variance(counts.trials, row_rates, k))
    if family.parameter:
        plain = pd.Series(np.bincount(grouping.index, counts.trials * family.link.slope(row_rates)))
        table["variance_inflation"] = table["chance_variance"] / plain
    if words.against_expected:
        table["p_above_expected"] = (adjusted > 1).mean(axis=1)
    table["observed_over_expected"] = table["events"] / table["expected"].where(table["expected"] > 0)
    with np.errstate(all="ignore"):
        adjusted /= typical
    table = table.join(spread("adjusted_over_expected", adjusted, interval))
    del adjusted, typical
    if withheld.any():
        table, effects = table[~withheld].reset_index(drop=True), effects[~withheld]
    table = table.join(spread(model.scale.key, effects, interval).apply(ratio))
    table["p_above_typical"] = (effects > 0).mean(axis=1)
    ranks = _ranks(effects)
    table = table.join(spread("rank", ranks, interval).round().astype(int))
    table["p_highest"] = (ranks == 1).mean(axis=1)
    table["p_lowest"] = (ranks == len(ranks)).mean(axis=1)
    table["ess"] = batch_ess(effects)
    table["standing"] = sides(table["p_above_typical"], interval)
    return table


def sides(p_above: pd.Series, interval: float) -> np.ndarray:
    tail = (1 - interval) / 2
    return np.select([p_above > 1 - tail, p_above < tail], ["above", "below"], "unclear")


def between_sd(model: Model, cells: Cells, position: int) -> Floats:
    """Draws of the SD of the units' effects. With slopes, its square is the mean of their variances."""
    term = model.counts.groupings[position]
    if not model.has_slopes(term):
        return model.counts.by_grouping("sd", model.posterior["sd"].to_numpy())[position]
    root = np.linalg.qr(_mean_design(model, cells, position), mode="r")  # has the same sum of z'Σz
    return np.sqrt(sum(variance(z, cells.effects.factors[position]) for z in root) / len(term.levels))


def standing(model: Model, cells: Cells, position: int, units: pd.DataFrame) -> dict[str, float]:
    """How many units stand out, how many of those calls are wrong, and how wide the ranks' intervals are."""
    called = (units["standing"] != "unclear").to_numpy()
    sign = np.where(units["standing"][called] == "above", 1, -1).astype(np.int8)
    shown = np.flatnonzero(~model.privacy.units[position].uncounted)
    wrong = (sign[:, None] * _effects(model, cells, position)[shown[called]] < 0).sum(axis=0)
    return {
        "units": len(units),
        "above": int((sign > 0).sum()),
        "below": int((sign < 0).sum()),
        "wrong_calls": float(wrong.mean()),
        "wrong_calls_mcse": float(wrong.std() / np.sqrt(units["ess"].median())),
        "p_all_right": float((wrong == 0).mean()),
        "median_rank_span": int((units["rank_upper"] - units["rank_lower"] + 1).median()),
        "draws": wrong.size,
    }


def panel_table(
    model: Model, cells: Cells, position: int, panels: list[str], words: Words, interval: float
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
    rates = _adjusted(_rates(model, cells, position, index)[0], interval)
    table = table.join([_counts(cells, index), rates])
    return table[~withheld].reset_index(drop=True)


def _effects(model: Model, cells: Cells, position: int) -> Floats:
    """Units x draws of how far each is from typical. With slopes, that is the mean over its own rows."""
    r = cells.effects.r[position]
    if not model.has_slopes(model.counts.groupings[position]):
        return r[0]
    z = _mean_design(model, cells, position)
    effects = np.einsum("ue,eud->ud", z.astype(r.dtype), r)
    # A unit whose rows cancel its slopes is exactly typical. Noise shares out its ties fairly.
    tied = ~z.any(axis=1)
    effects[tied] = np.random.default_rng(0).normal(0, NEGLIGIBLE, effects[tied].shape)
    return effects


def _mean_design(model: Model, cells: Cells, position: int) -> Floats:
    """Units x effects."""
    term = model.counts.groupings[position]
    index, design = term.index[cells.row], term.design[cells.row]
    means = np.column_stack([np.bincount(index, _weights(cells, index) * column) for column in design.T])
    return np.where(np.abs(means) > NEGLIGIBLE * np.abs(design).max(axis=0), means, 0)


def _weights(cells: Cells, part: Integers) -> Floats:
    """Within its part a cell weighs by its trials, or equally where the part has none."""
    weight = np.where(np.bincount(part, cells.trials)[part] > 0, cells.trials, 1.0)
    return weight / np.bincount(part, weight)[part]


def _in_rows(model: Model, cells: Cells, position: int, rows: Integers) -> Floats:
    """Rows x draws of what one grouping adds to the linear predictor."""
    term, r = model.counts.groupings[position], cells.effects.r[position]
    if not model.has_slopes(term):
        return r[0, term.index[rows]]
    return np.einsum("ne,end->nd", term.design[rows], r[:, term.index[rows]])


def _rates(model: Model, cells: Cells, position: int, part: Integers) -> tuple[Floats, Floats, Floats]:
    """For each part of the cells, draws of its rate and of its rate were its unit typical; and each cell's
    median typical rate.
    """
    counts, effects, inverse = model.counts, cells.effects, model.scale.link.inverse
    weight = _weights(cells, part)
    precision = effects.r[position].dtype if model.scale.link.bounded else float  # a rate may overflow
    adjusted, typical = np.zeros((2, part.max() + 1, effects.draws), precision)
    middle = np.empty(len(part))
    order = np.argsort(part, kind="stable")
    for chunk in _chunks(len(order), effects.draws):
        cell = order[chunk]
        row = cells.row[cell]
        present, starts = np.unique(part[cell], return_index=True)
        eta = counts.design[row] @ effects.b + counts.offset[row, None]
        for other in range(len(counts.groupings)):
            if other != position:
                eta += _in_rows(model, cells, other, row)
        rates = inverse(eta)
        typical[present] += np.add.reduceat(weight[cell, None] * rates, starts)
        middle[cell] = np.median(rates, axis=1)
        eta += _in_rows(model, cells, position, row)
        adjusted[present] += np.add.reduceat(weight[cell, None] * inverse(eta), starts)
    return adjusted, typical, middle


def _counts(cells: Cells, part: Integers) -> pd.DataFrame:
    events, trials = (pd.Series(np.bincount(part, values)) for values in (cells.events, cells.trials))
    return whole_counts(pd.DataFrame({"events": events, "trials": trials, "raw_rate": events / trials}))


def _adjusted(rates: Floats, interval: float) -> pd.DataFrame:
    table = spread("adjusted", rates, interval)
    table.insert(0, "adjusted_mean", rates.mean(axis=1, dtype=float))
    ends = [np.column_stack(hdi(rates[chunk], interval, axis=1)) for chunk in _chunks(*rates.shape)]
    table[["adjusted_hdi_lower", "adjusted_hdi_upper"]] = np.vstack(ends)
    return table


def spread(name: str, draws: np.ndarray, interval: float) -> pd.DataFrame:
    pieces = [pd.DataFrame(quantiles(draws[chunk], interval, axis=1)) for chunk in _chunks(*draws.shape)]
    return pd.concat(pieces, ignore_index=True).add_prefix(f"{name}_")


def _ranks(effects: Floats) -> np.ndarray:
    ranks = np.empty(effects.shape, np.int32)
    places = np.arange(len(effects), 0, -1)[None]
    for chunk in _chunks(*effects.T.shape):
        np.put_along_axis(ranks.T[chunk], np.argsort(effects.T[chunk], axis=1), places, axis=1)
    return ranks


def batch_ess(draws: Floats) -> Floats:
    """Effective sample sizes from batch means: rough, but quick, and enough to decide digits."""
    length = max(draws.shape[1] // BATCHES, 1)
    batches = draws[:, : draws.shape[1] // length * length].reshape(len(draws), -1, length).mean(axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):  # a constant has every draw
        return np.fmin(batches.shape[1] * draws.var(axis=1) / batches.var(axis=1, ddof=1), draws.shape[1])


def _chunks(rows: int, width: int) -> Iterator[slice]:
    size = max(CHUNK // width, 1)
    return (slice(start, start + size) for start in range(0, rows, size))
