"""What a fit says of rows that it has not seen, for callers that want draws or a table and no report."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.rates.data import Data
from ratepool.designs.rates.formula import read_formula
from ratepool.designs.rates.new_rows import NewRows, read_new_rows
from ratepool.designs.rates.reporting.draws import MOST_HELD, EffectDraws, spaced_draws
from ratepool.designs.rates.reporting.linear import Linear
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.poststratified import poststratified
from ratepool.designs.rates.reporting.words import Words
from ratepool.designs.rates.settings import Settings, as_breakdowns
from ratepool.designs.rates.strata import read_strata
from ratepool.engine.chunks import slices
from ratepool.problems import InputError, raise_if_any, suggestion
from ratepool.settings import Source

MOST_VALUES = 50_000_000  # rows x draws that are returned, beyond which draws are thinned
CHOICES = {"groups": ("known", "new", "typical"), "scale": ("rate", "count")}


def predict(
    data: Data,
    tree: xr.DataTree,
    settings: Settings,
    source: Source,
    *,
    groups: Literal["known", "new", "typical"] = "known",
    scale: Literal["rate", "count"] = "rate",
    seed: int | None = None,
) -> xr.DataArray:
    """Draws of each row's rate, per one trial or unit of exposure, or of its count: chain x draw x row.

    `known` keeps the fitted effect of a group that is in the data, and draws one for any other. `new` draws
    one for every group, and `typical` sets them all to zero. Rows that name one group share its effect.
    The `draw` coordinate gives the posterior's draws that were used, which may be fewer than all.
    """
    raise_if_any(
        f"{key}: {given!r} is not a choice. {suggestion(str(given), CHOICES[key])}"
        for key, given in (("groups", groups), ("scale", scale))
        if given not in CHOICES[key]
    )
    model, (formula, family) = FittedModel.of(data, tree), read_formula(settings.formula, settings.family)
    rows = read_new_rows(source, formula, family, data.encoder, model.counts.groupings, settings)
    trials = _trials(data, rows) if scale == "count" else None
    linear, posterior = Linear.of(model, rows), model.with_effects
    if groups != "known":
        linear = linear.forgetting([np.ones(len(term.levels), bool) for term in model.counts.groupings])
        posterior = model.posterior
    if groups != "typical":
        linear = linear.drawing(rows, unnamed=True)

    every = EffectDraws.of(model.counts, posterior)
    chosen = spaced_draws(posterior, MOST_VALUES // len(rows.labels))
    rng = np.random.default_rng(settings.seed if seed is None else seed)
    values = np.empty((chosen.size, len(rows.labels)), float if trials is None else np.int64)
    for some in slices(chosen.size, len(rows.labels), MOST_HELD):
        effects = every.take(chosen.ravel()[some])
        rates = family.link.inverse(linear.drawn(effects, rng)).T
        if trials is None:
            values[some] = rates
        else:
            k = np.ones(1) if effects.k is None else model.dispersion(effects.k[:, None], trials)
            values[some] = family.simulate(rng, trials, rates, k)
    coords = {
        "chain": posterior["chain"].to_numpy(),
        "draw": posterior["draw"].to_numpy()[chosen[0]],
        "row": np.arange(len(rows.labels)),
        "label": ("row", rows.labels),
        "row_number": ("row", rows.numbers),
    }
    shaped = values.reshape(*chosen.shape, -1)
    return xr.DataArray(shaped, coords, ("chain", "draw", "row"), scale, {"notes": rows.notes})


def poststratify(
    data: Data,
    tree: xr.DataTree,
    settings: Settings,
    source: Source,
    size: str,
    by: str | Sequence[str | list[str]] = (),
) -> pd.DataFrame:
    """The table that the config's `poststratify` writes for these cells. `attrs` has the notes on them."""
    assert settings.seed is not None
    strata = read_strata(
        source, size, as_breakdowns(by), data.encoder, data.model_input.groupings, settings.select
    )
    model, words = FittedModel.of(data, tree), Words.of(data, settings)
    table = poststratified(model, strata, words, settings.interval, settings.seed)
    table.attrs["notes"] = strata.notes
    return table


def _trials(data: Data, rows: NewRows) -> Floats:
    if data.trials_name is None:
        return np.ones(len(rows.labels))
    if rows.trials is None:
        raise InputError(f"To predict counts, the new rows need '{data.trials_name}'.")
    return rows.trials
