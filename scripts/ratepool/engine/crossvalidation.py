"""Leave-one-unit-out cross-validation: importance sampling, and refits where that is unreliable."""

from enum import IntEnum

import numpy as np
import xarray as xr

from ratepool.arrays import Floats
from ratepool.engine.chunks import affordable, chunks, in_threads, per_draw, slices, stored
from ratepool.engine.sampling import sample
from ratepool.engine.units import Units
from ratepool.fitting.importance import effective_k, log_sum_exp, pareto_limit, smoothed_weights
from ratepool.model.glmm import Draws, Model
from ratepool.settings import StanAnalysis

MOST_WEIGHTS = 500  # units whose weights are stored: those that move the posterior most
MOST_REFITS = 10
REFIT_ROWS = 10_000  # refits times rows, so that large data get fewer
REFIT_SAMPLER = {"chains": 2, "draws": 1500, "retries": 2}
FEW = 5  # without one of so few units the posterior has long tails, which weights reach only at a low k
FEWEST = 3  # of so few units, none can be left out by weights, however low its k happens to come out
MOST_EXAMINED = 100  # units tested for being all that identifies a coefficient
TAIL_STEP = 5  # tail probabilities need less precision, and use every fifth draw


class Method(IntEnum):
    """How a unit was left out, or why it was not."""

    WEIGHTED = 0
    REFITTED = 1
    NOT_IDENTIFIED = 2
    NOT_REFITTED = 3
    REFIT_FAILED = 4


def cross_validate(
    model: Model, tree: xr.DataTree, settings: StanAnalysis, threads: int
) -> dict[str, xr.Dataset]:
    """The tree's groups for cross-validation. A unit without trials takes no part."""
    units = Units.of(model, tree)
    labels, cells = units.labels, units.cells
    posterior = affordable(units.posterior(tree), cells)
    likelihood = np.vstack(
        in_threads(threads, lambda some: units.log_marginal(some).astype("f4"), chunks(posterior, cells))
    )
    log_weights, pareto_k, elpd, movement = _importance(likelihood, threads)
    weights = per_draw(log_weights, posterior, labels)
    tails = _tails(units, posterior, weights.values, threads)

    risk, limit = effective_k(log_weights, pareto_k), pareto_limit(len(likelihood))
    if len(labels) <= FEW:
        limit = min(limit, 0.5)
    most_refits = min(MOST_REFITS, REFIT_ROWS // units.distinct_rows)
    needs_refit = (risk > limit) | (len(labels) <= min(FEWEST, most_refits))
    method = np.where(needs_refit, Method.NOT_REFITTED, Method.WEIGHTED).astype(np.int8)
    worst = np.argsort(-risk, kind="stable")
    for at in worst[:MOST_EXAMINED]:
        # The true k of such a unit is 1, but its estimate can fall below the limit.
        if (needs_refit[at] or risk[at] > limit / 2) and not units.identified_without(at):
            method[at], elpd[at], tails[:, at] = Method.NOT_IDENTIFIED, np.nan, np.nan

    refits = {}
    for at in worst[method[worst] == Method.NOT_REFITTED][:most_refits]:
        refit = _refit(units, at, settings, threads)
        method[at] = Method.REFIT_FAILED if refit is None else Method.REFITTED
        if refit is not None:
            elpd[at], tails[:, at] = _predicted(units.alone(at), refit, threads)
            refits[at] = refit.drop_dims("unit", errors="ignore")

    columns = {
        "elpd": elpd,
        "pareto_k": pareto_k,
        "p_as_low": tails[0],
        "p_as_high": tails[1],
        "method": method,
    }
    notes = {**labels.attrs, "pareto_limit": limit, "methods": " ".join(each.name.lower() for each in Method)}
    trusted = np.flatnonzero(method == Method.WEIGHTED)
    kept = np.sort(trusted[np.argsort(-movement[trusted], kind="stable")[:MOST_WEIGHTS]])
    groups = {
        "log_likelihood": stored(per_draw(likelihood, posterior, labels)).assign_attrs(labels.attrs),
        "leave_one_out": xr.Dataset(
            {name: (labels.dims, v) for name, v in columns.items()}, labels.coords, notes
        ),
        "leave_one_out_weights": weights[:, :, kept].to_dataset(name="log_weight"),
    }
    if refits:
        left_out = xr.DataArray(labels.values[list(refits)], dims="left_out", name="left_out")
        groups["leave_one_out_refits"] = xr.concat(list(refits.values()), left_out, join="inner")
    return groups


def _importance(likelihood: np.ndarray, threads: int) -> tuple[np.ndarray, Floats, Floats, Floats]:
    """Log weights, and for each unit Pareto k, elpd and how far its removal moves the posterior."""
    log_weights = np.empty_like(likelihood)
    pareto_k, elpd, movement = np.empty((3, likelihood.shape[1]))

    def fill(some: slice) -> None:
        values = likelihood[:, some].astype(float)
        smoothed, pareto_k[some] = smoothed_weights(-values)
        log_weights[:, some] = smoothed
        elpd[some], movement[some] = log_sum_exp(smoothed + values), values.var(axis=0)

    in_threads(threads, fill, slices(likelihood.shape[1], len(likelihood)))
    return log_weights, pareto_k, elpd, movement


def _tails(units: Units, posterior: xr.Dataset, log_weights: np.ndarray, threads: int) -> Floats:
    """Weighted means of the units' tail probabilities. `log_weights` is chain x draw x units."""
    picked = log_weights[:, ::TAIL_STEP].reshape(-1, len(units.labels))
    weights = np.exp(picked - log_sum_exp(picked))

    def weighted(draws: Draws, some: slice) -> Floats:
        return (units.tails(draws) * weights[some]).sum(axis=1)

    by_chunk = chunks(posterior.isel(draw=slice(None, None, TAIL_STEP)), units.cells)
    return np.minimum(sum(in_threads(threads, weighted, by_chunk, slices(len(weights), units.cells))), 1)


def _predicted(alone: Units, refit: xr.Dataset, threads: int) -> tuple[Floats, Floats]:
    """One unit's elpd and its two tails, from a posterior that has not seen it."""
    scores = np.concatenate([alone.log_marginal(some)[:, 0] for some in chunks(refit, alone.cells)])
    equal = np.zeros((refit.sizes["chain"], refit.sizes["draw"], 1))
    return log_sum_exp(scores) - np.log(len(scores)), _tails(alone, refit, equal, threads)[:, 0]


def _refit(units: Units, unit: int, settings: StanAnalysis, threads: int) -> xr.Dataset | None:
    """The posterior without a unit, unless that fit fails its own checks."""
    sampler = settings.sampler.model_copy(update=REFIT_SAMPLER)
    seed = np.random.default_rng([settings.seed or 0, unit]).integers(2**30)
    tree = sample(units.without(unit), sampler, int(seed), threads)
    if tree.attrs["verdict"] == "fail":
        return None
    return units.posterior(tree).isel(draw=slice(sampler.draws))  # a retry may have taken more
