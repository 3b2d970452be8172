"""The pilot fit of a rates model: a normal approximation, in the form that rates.stan samples in.

The terms fall into blocks: each grouping, and the coefficients. Given the blocks before it, and with
those after it integrated out, a block's terms are nearly independent normals along its axes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ratepool.arrays import Floats
from ratepool.designs.rates.fitting.rows import Rows
from ratepool.fitting import pilot as shared
from ratepool.fitting.densities import as_normals, log_density
from ratepool.priors import Prior

FEW_LEVELS = 30  # such a grouping's SD sets the coefficients' width, so it comes before them
MOST_ROTATED = 600  # levels; the axes of a larger grouping are its levels themselves
ROUNDS = 25


@dataclass(frozen=True)
class Pilot:
    """Terms are the coefficients, then each grouping's effects. An SD is unit * sinh(centre + scale * z)."""

    terms: Floats
    sd_unit: Floats
    sd_centre: Floats
    sd_scale: Floats
    weight: Floats
    pull: Floats
    axes: sparse.csr_array
    shift: sparse.csr_array

    def sd(self, z: Floats | float = 0.0) -> Floats:
        return self.sd_unit * np.sinh(self.sd_centre + self.sd_scale * z)


@dataclass(frozen=True)
class _Block:
    terms: np.ndarray
    axes: sparse.csr_array
    weight: Floats
    pull: Floats
    shift: sparse.csr_array  # axes x all terms
    variance: Floats


def fit_pilot(rows: Rows) -> Pilot:
    """Iteratively reweighted least squares, with each SD at its approximate posterior mean."""
    width = rows.design.shape[1]
    model = sparse.hstack(
        [sparse.csr_array(rows.design)]
        + [
            sparse.eye_array(size, format="csr")[level]
            for level, size in zip(rows.levels, rows.sizes, strict=True)
        ],
        format="csr",
    )
    response, weight = shared.empirical_logits(rows.events, rows.trials)
    eta, terms = response, np.zeros(model.shape[1])
    unit = np.array([_sd_unit(totals) for totals in _level_weights(rows, weight)])
    centre = np.arcsinh(0.5 / unit)
    scale = np.maximum(centre / 3, 1)
    for _ in range(ROUNDS):
        location, precision = as_normals(rows.b_priors, terms[:width])
        padding = (0, len(terms) - width)
        prior = sparse.diags_array(np.pad(precision + shared.ridge(rows.design), padding))
        hessian = (model.T @ (model * weight[:, None]) + prior).tocsr()
        score = model.T @ (weight * (response - rows.offset)) + np.pad(precision * location, padding)
        sd = unit * np.sinh(centre)
        blocks = _eliminate(hessian, score, width, rows.sizes, sd)

        terms, last_centre, last_scale = np.zeros_like(terms), centre.copy(), scale.copy()
        for k, block in blocks.items():
            pull = block.pull - block.shift @ terms
            terms[block.terms] = block.axes @ (block.variance * pull)
            if k is not None:
                centre[k], scale[k] = _sd_moments(
                    block.weight, pull, rows.sd_priors[k], unit[k], centre[k], scale[k]
                )

        target = rows.offset + model @ terms
        moved = np.mean(weight * (target - eta) ** 2) if len(eta) else 0
        if moved < 1e-3 and (np.abs(centre - last_centre) + np.abs(scale - last_scale) < 0.2 * scale).all():
            break
        variance = np.zeros_like(eta)
        for level, totals, each in zip(rows.levels, _level_weights(rows, weight), sd, strict=True):
            variance += 1 / (totals + each**-2)[level]
        eta = shared.towards(eta, target)
        response, weight = shared.working_response(rows.events, rows.trials, eta, variance)

    ordered = sorted(blocks.values(), key=lambda block: block.terms[0])
    return Pilot(
        terms,
        unit,
        centre,
        scale,
        np.concatenate([block.weight for block in ordered]),
        np.concatenate([block.pull for block in ordered]),
        sparse.block_diag([block.axes for block in ordered], format="csr"),
        sparse.vstack([block.shift for block in ordered], format="csr"),
    )


def _level_weights(rows: Rows, weight: Floats) -> list[Floats]:
    return [np.bincount(level, weight, size) for level, size in zip(rows.levels, rows.sizes, strict=True)]


def _sd_unit(level_weights: Floats) -> float:
    """About the smallest SD that the data tell from zero. The SD moves linearly below it, in logs above."""
    return float(1 / np.sqrt(1 + np.quantile(level_weights, 0.75)))


def _eliminate(
    hessian: sparse.csr_array, score: Floats, width: int, sizes: list[int], sd: Floats
) -> dict[int | None, _Block]:
    """The blocks in sampling order, by grouping (None for the coefficients), found from last to first."""
    starts = np.cumsum([width, *sizes])
    order: list[int | None] = np.argsort(sizes, kind="stable").tolist()
    if width:
        order.insert(sum(size <= FEW_LEVELS for size in sizes), None)
    earlier = np.ones(len(score))
    blocks = {}
    for k in reversed(order):
        terms = np.arange(width) if k is None else np.arange(starts[k], starts[k + 1])
        earlier[terms] = 0
        band = hessian[terms]
        axes, weight = _whitening(band[:, terms]) if k is None else _principal_axes(band[:, terms])
        variance = 1 / (weight + (0 if k is None else sd[k] ** -2))
        shift = (axes.T @ band @ sparse.diags_array(earlier)).tocsr()
        pull = axes.T @ score[terms]
        blocks[k] = _Block(terms, axes, weight, pull, shift, variance)
        if k != order[0]:
            hessian = (hessian - shift.T @ (shift * variance[:, None])).tocsr()
            score = score - shift.T @ (variance * pull)
    return dict(reversed(blocks.items()))


def _whitening(precision: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
    factor = np.linalg.cholesky(precision.toarray())
    return sparse.csr_array(np.triu(np.linalg.inv(factor).T)), np.ones(len(factor))


def _principal_axes(precision: sparse.csr_array) -> tuple[sparse.csr_array, Floats]:
    """Orthogonal axes, so that the effects' prior is the same along them."""
    size = precision.shape[0]
    if size > MOST_ROTATED or precision.nnz == np.count_nonzero(precision.diagonal()):
        # Absolute row sums are exact for a diagonal matrix, and otherwise keep what remains positive.
        return sparse.eye_array(size, format="csr"), abs(precision).sum(axis=1)
    weight, axes = np.linalg.eigh(precision.toarray())
    return sparse.csr_array(axes), weight.clip(0)


def _sd_moments(
    weight: Floats, pull: Floats, prior: Prior, unit: float, centre: float, scale: float
) -> tuple[float, float]:
    """The approximate posterior mean and SD of arcsinh(SD / unit)."""

    def log_posterior(grid: Floats) -> Floats:
        sd = unit * np.sinh(grid[:, 0])
        precision = 1 + np.outer(sd**2, weight)
        likelihood = 0.5 * (sd**2 * ((1 / precision) @ pull**2) - np.log(precision).sum(axis=1))
        return np.where(sd >= 0, likelihood + log_density(prior, sd) + np.log(np.hypot(sd, unit)), -np.inf)

    mean, spread = np.array([centre]), np.array([[scale]])
    for _ in range(2):
        mean, spread = shared.refine_moments(log_posterior, mean, spread, points=15)
    return mean.item(), spread.item()
