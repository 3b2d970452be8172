"""Posterior predictive checks. Each replicated data set has new group effects, so that they can fail."""

from typing import Any

import numpy as np
import xarray as xr

from ratepool.arrays import Floats, Integers
from ratepool.engine.chunks import chunks, per_draw, slices, stored
from ratepool.engine.rows import group_sums
from ratepool.engine.statistics import statistics
from ratepool.fitting.posterior import flat
from ratepool.model.glmm import Draws, Model

MOST_BINS = 10


def replicate(model: Model, draws: Draws, rng: np.random.Generator) -> Floats:
    """A data set for each draw, with new effects for every group. A study keeps its baseline."""
    eta = model.expected(draws)
    for term, factor in zip(model.groupings, model.factors(draws), strict=True):
        if term is not model.baselines:
            noise = rng.standard_normal((*factor.shape[1:], len(term.levels)))
            effects = np.einsum("ijd,jdg->dig", factor, noise).reshape(len(eta), -1)
            eta += np.einsum("ri,dri->dr", term.design, effects.take(term.places, axis=1))
    return model.family.simulate(rng, model.trials, model.family.link.inverse(eta), model.dispersion(draws))


def predictive_groups(model: Model, posterior: xr.Dataset, rng: np.random.Generator) -> dict[str, xr.Dataset]:
    link, trials = model.family.link, model.trials
    typical = {str(name): np.median(flat(values), axis=0) for name, values in posterior.items()}
    measures, bins = statistics(model, typical), calibration_bins(model.expected(typical), trials)

    def measure(counts: Floats) -> Floats:
        return np.column_stack([*(each.of(counts) for each in measures), group_sums(counts, bins)])

    whole, count = _storage(model), posterior.sizes["chain"] * posterior.sizes["draw"]
    replicates: np.ndarray = np.empty((count, len(trials)), whole if model.family.counts else np.float32)
    measured = [measure(model.events[None])]  # the data first, then the replicates
    for draws, some in zip(chunks(posterior, len(trials)), slices(count, len(trials)), strict=True):
        counts = replicate(model, draws, rng)
        replicates[some] = counts
        measured.append(measure(counts.astype(float)))
    values, binned = np.hsplit(np.vstack(measured), [len(measures)])

    bin_trials = group_sums(trials, bins)
    values = np.column_stack([values, _distance(link.observed(binned, bin_trials))])
    about = {
        "statistic": [*(each.name for each in measures), "calibration"],
        "kind": ("statistic", [*(each.kind for each in measures), "calibration"]),
        "among": ("statistic", [*(each.grouping for each in measures), ""]),
    }
    named = xr.DataArray(values[0], about, "statistic")
    events = xr.DataArray(model.events, _row_labels(model))
    rates = xr.DataArray(binned[0] / bin_trials, {"bin": np.arange(len(bin_trials)) + 1})
    return {
        "observed_data": xr.Dataset({"events": events.astype(whole)}),
        "constant_data": xr.Dataset(
            {"trials": events.copy(data=trials.astype(whole if link.bounded else float))}
        ),
        "posterior_predictive": stored(per_draw(replicates, posterior, events)).assign_attrs(
            note="Each draw has new group effects."
        ),
        "predictive_checks": xr.Dataset(
            {"observed": named, "replicated": per_draw(values[1:], posterior, named)}
        ),
        "calibration": xr.Dataset(
            {
                "observed": rates,
                "replicated": per_draw(binned[1:] / bin_trials, posterior, rates),
                "rows": ("bin", group_sums(1.0 * (trials > 0), bins).astype(int)),
                "trials": ("bin", bin_trials),
            }
        ),
    }


def _storage(model: Model) -> type:
    if not model.family.counts:
        return float
    return np.int32 if model.family.link.bounded and model.trials.max() < 2**31 else np.int64


def calibration_bins(fixed: Floats, trials: Floats) -> Integers:
    """Bins of about as many cells each, by predicted rate and then by size. Equal cells share a bin."""
    used = trials > 0
    keys = np.round(fixed[used], 9) + 1j * trials[used]  # complex numbers sort by real part, then imaginary
    _, key, counts = np.unique(keys, return_inverse=True, return_counts=True)
    middle = (np.cumsum(counts) - counts / 2) / len(keys)
    wanted = np.clip(len(keys) // 4, 2, MOST_BINS)
    bins = np.zeros(len(trials), np.intp)
    bins[used] = np.unique((middle * wanted).astype(int), return_inverse=True)[1][key]
    return bins


def _row_labels(model: Model) -> dict[str, Any]:
    """The units' own where each is a row, so that ArviZ can pair each count with its likelihood."""
    rows = np.arange(len(model.events))
    if model.units and np.array_equal(model.units.index, rows):
        return {"group": model.units.levels}
    return {"row": rows + 1}


def _distance(points: Floats) -> Floats:
    """Each row's Mahalanobis distance from the rest, which allows for bins that rise and fall together."""
    centred = points - points.mean(axis=0)
    precision = np.linalg.pinv(centred.T @ centred / len(points), hermitian=True)
    return np.sqrt(np.maximum(np.einsum("si,ij,sj->s", centred, precision, centred), 0))
