"""The pilot fit of a meta-analysis: a normal approximation, in the form that meta.stan samples in."""

from functools import partial
from typing import Any

import numpy as np

from ratepool.arrays import Floats
from ratepool.fitting import pilot as shared
from ratepool.fitting.densities import as_normals, log_density
from ratepool.priors import Prior

ROUNDS = 20


def fit_pilot(events: Floats, totals: Floats, design: Floats, priors: list[Prior]) -> dict[str, Any]:
    """Iteratively reweighted least squares, with the SDs and correlation at their approximate means."""
    width = design.shape[1]
    response, weight = shared.empirical_logits(events, totals)
    eta, b = response, np.zeros(2 * width)
    centre, scale = np.array([-0.5, -0.5, 0.5]), np.eye(3)
    for _ in range(ROUNDS):
        location, precision = as_normals(priors[:-3], b)
        precision += np.tile(shared.ridge(design), 2)
        integrate = partial(_integrate, design, response, weight, location, precision)
        last_centre, last_scale = centre, scale
        centre, scale = shared.refine_moments(
            partial(_log_posterior, integrate, priors[-3:]), centre, scale, 7
        )

        _, (b,), (marginal,) = integrate(centre[None])
        fitted = design @ b.reshape(2, width).T
        sd = np.exp(centre[:2])
        covariance = np.outer(sd, sd) * np.where(np.eye(2), 1, np.tanh(centre[2]))
        gain = covariance @ marginal
        target = fitted + (gain @ (response - fitted)[..., None])[..., 0]
        change = np.linalg.solve(scale, np.column_stack([centre - last_centre, scale - last_scale]))
        if np.mean(weight * (target - eta) ** 2) < 1e-3 and np.abs(change).max() < 0.1:
            break
        variance = np.diagonal(covariance - gain @ covariance, axis1=1, axis2=2).clip(0)
        eta = shared.towards(eta, target)
        response, weight = shared.working_response(events, totals, eta, variance)

    by_arm = precision.reshape(2, width)
    information = (design.T * np.trace(marginal, axis1=1, axis2=2)) @ design + np.diag(by_arm.sum(axis=0))
    axes = np.linalg.inv(np.linalg.cholesky(information)).T
    pairs = {
        "centre": b.reshape(2, width),
        "prior_weight": by_arm @ axes**2,
        "prior_pull": (precision * (location - b)).reshape(2, width) @ axes,
        "weight": weight.T,
        "response": response.T,
    }
    return {"hyper_centre": centre, "hyper_scale": scale, "axes": axes} | {
        f"{name}_{arm}": values
        for name, pair in pairs.items()
        for arm, values in zip("ct", pair, strict=True)
    }


def _log_posterior(integrate: partial, priors: list[Prior], hyper: Floats) -> Floats:
    hyper = hyper.clip(-15, 15)
    values = np.column_stack([np.exp(hyper[:, :2]), np.tanh(hyper[:, 2])])
    jacobian = hyper[:, :2].sum(axis=1) - 2 * np.log(np.cosh(hyper[:, 2]))
    return integrate(hyper)[0] + jacobian + sum(map(log_density, priors, values.T))


def _integrate(
    design: Floats, response: Floats, weight: Floats, location: Floats, precision: Floats, hyper: Floats
) -> tuple[Floats, Floats, Floats]:
    """At each point of `hyper`: the normal model's log likelihood with all else integrated out, the
    coefficients' mean, and each study's 2 x 2 precision about the regression."""
    sd_c, sd_t, cor = np.exp(hyper[:, :1]), np.exp(hyper[:, 1:2]), np.tanh(hyper[:, 2:])
    w_c, w_t = weight.T
    determinant = 1 + sd_c**2 * w_c + sd_t**2 * w_t + (sd_c * sd_t) ** 2 * (1 - cor**2) * w_c * w_t
    cross = -cor * sd_c * sd_t * w_c * w_t
    entries = np.array([[w_c * (1 + sd_t**2 * w_t), cross], [cross, w_t * (1 + sd_c**2 * w_c)]]) / determinant

    width = design.shape[1]
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    blocks = (entries @ products).reshape(2, 2, -1, width, width).transpose(2, 0, 3, 1, 4)
    information = blocks.reshape(-1, 2 * width, 2 * width) + np.diag(precision)
    weighted = entries[:, 0] * response[:, 0] + entries[:, 1] * response[:, 1]
    pull = np.hstack(list(weighted @ design)) + precision * location
    b = np.linalg.solve(information, pull[..., None])[..., 0]
    misfit = weighted[0] @ response[:, 0] + weighted[1] @ response[:, 1] - (b * pull).sum(axis=1)
    logs = -0.5 * (misfit + np.log(determinant).sum(axis=1) + np.linalg.slogdet(information)[1])
    return logs, b, entries.transpose(2, 3, 0, 1)
