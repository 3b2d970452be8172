"""Posterior predictive checks. Each replicated data set has new group effects, so that they can fail."""

import numpy as np
import xarray as xr
from scipy.special import expit

from ratepool.arrays import Floats, Integers
from ratepool.fitting.checkable import Checkable, chunks, per_draw, stored
from ratepool.fitting.groups import group_sums

MOST_BINS = 10
ROUNDING = 1e-12  # a smaller spread of log odds is what arithmetic leaves of zero


def predictive_groups(
    model: Checkable, posterior: xr.Dataset, rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    events, trials = model.events.values.ravel(), model.trials.values.ravel()
    typical = {str(name): np.median(values, axis=(0, 1))[None] for name, values in posterior.items()}
    statistics = model.statistics(typical)
    bins = calibration_bins(model.fixed(typical)[0], trials)

    def measure(counts: Floats) -> Floats:
        return np.column_stack([*(each.of(counts) for each in statistics), group_sums(counts, bins)])

    whole = np.int32 if trials.max() < 2**31 else np.int64
    replicates = np.empty((posterior.sizes["chain"] * posterior.sizes["draw"], len(events)), whole)
    measured, done = [measure(events[None])], 0  # the data first, then the replicates
    for draws in chunks(posterior, len(events)):
        counts = rng.binomial(trials.astype(whole), expit(model.fixed(draws) + model.new_effects(draws, rng)))
        replicates[done : (done := done + len(counts))] = counts
        measured.append(measure(counts.astype(float)))
    values, binned = np.hsplit(np.vstack(measured), [len(statistics)])

    bin_trials = group_sums(trials, bins)
    values = np.column_stack([values, _distance(log_odds(binned, bin_trials))])
    names = [*(each.name for each in statistics), "calibration"]
    labels = [*(each.label for each in statistics), "Distance of the binned rates from their predictions"]
    named = xr.DataArray(values[0], {"statistic": names, "label": ("statistic", labels)}, "statistic")
    rates = xr.DataArray(binned[0] / bin_trials, {"bin": np.arange(len(bin_trials)) + 1})
    return {
        "observed_data": xr.Dataset({"events": model.events.astype(whole)}),
        "constant_data": xr.Dataset({"trials": model.trials.astype(whole)}),
        "posterior_predictive": stored(per_draw(replicates, posterior, model.events)).assign_attrs(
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


def log_odds(events: Floats, trials: Floats) -> Floats:
    """Empirical log odds, which stay finite at zero events."""
    return np.log((events + 0.5) / (trials - events + 0.5))


def log_odds_variance(expected: Floats, trials: Floats) -> Floats:
    """Roughly the sampling variance of `log_odds`. It is infinite without trials."""
    return np.where(trials > 0, 1 / (expected + 0.5) + 1 / (trials - expected + 0.5), np.inf)


def spread(residuals: Floats, variances: Floats) -> Floats:
    """The SD along the last axis, weighted by precision."""
    weights = 1 / variances / (1 / variances).sum()
    sd = np.sqrt((residuals - (residuals @ weights)[:, None]) ** 2 @ weights)
    return np.where(sd < ROUNDING, 0, sd)


def _distance(points: Floats) -> Floats:
    """Each row's Mahalanobis distance from the rest, which allows for bins that rise and fall together."""
    centred = points - points.mean(axis=0)
    precision = np.linalg.pinv(centred.T @ centred / len(points), hermitian=True)
    return np.sqrt(np.maximum(np.einsum("si,ij,sj->s", centred, precision, centred), 0))
