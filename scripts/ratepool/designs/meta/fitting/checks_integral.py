"""A study's likelihood and tail probabilities, with its two correlated effects integrated out."""

import numpy as np
from scipy.special import expit, logit

from ratepool.arrays import Floats
from ratepool.fitting.groups import hermite_rule, log_kernel, log_orderings
from ratepool.fitting.tails import upper_tail

MOST_STEPS = 100


def log_marginal(
    events: Floats, totals: Floats, fixed: Floats, sd: Floats, cor: Floats, nodes: int = 9
) -> Floats:
    """Draws x studies, by adaptive quadrature.

    `fixed` is draws x studies x arms, `sd` is draws x arms, and `cor` has a value for each draw.
    """
    (y0, y1), (n0, n1), (f0, f1) = events.T, totals.T, np.moveaxis(fixed, -1, 0)
    a, b, c = _loadings(sd, cor)
    z0, z1, h00, h01, h11 = _mode(events, totals, fixed, a, b, c)
    scale0, scale1 = (h00 - h01**2 / h11) ** -0.5, h11**-0.5
    points, log_weights = hermite_rule(nodes)

    def control(z: Floats) -> Floats:
        return log_kernel(y0, n0, f0 + a * z) - z**2 / 2

    def treated(given: Floats, z: Floats) -> Floats:
        return log_kernel(y1, n1, f1 + b * given + c * z) - z**2 / 2

    peak = control(z0) + treated(z0, z1)
    total = np.zeros_like(peak)
    for point, log_weight in zip(points, log_weights, strict=True):
        outer = z0 + scale0 * point
        inner = z1 - h01 / h11 * (outer - z0) + scale1 * points[:, None, None]
        heights = treated(outer, inner) + (control(outer) - peak + log_weight)
        total += np.tensordot(np.exp(log_weights), np.exp(heights), 1)
    return peak + np.log(total * scale0 * scale1) + log_orderings(events, totals).sum(axis=1)


def tails(events: Floats, totals: Floats, fixed: Floats, sd: Floats, cor: Floats) -> Floats:
    """The chances of as few and as many treated events, given the control arm's: 2 x draws x studies."""
    sides = (totals - events, -fixed), (events, fixed)
    return np.stack(
        [_at_least(counted, totals, log_odds, *_loadings(sd, cor)) for counted, log_odds in sides]
    )


def _at_least(events: Floats, totals: Floats, fixed: Floats, a: Floats, b: Floats, c: Floats) -> Floats:
    """By r*, which compares the best fit to both arms with the best fit to each on its own."""
    (y0, observed), (n0, n1), (f0, f1) = events.T, np.maximum(totals, 1e-12).T, np.moveaxis(fixed, -1, 0)
    y1 = np.where(observed > 0, observed - 0.5, n1 / 2)  # corrected for continuity
    z0, z1, h00, h01, h11 = _mode(np.column_stack([y0, y1]), totals, fixed, a, b, c)
    alone, _, curvature, _, _ = _mode(events * [1, 0], totals * [1, 0], fixed, a, b, c)
    treated = f1 + b * z0 + c * z1
    together = log_kernel(y0, n0, f0 + a * z0) + log_kernel(y1, n1, treated) - (z0**2 + z1**2) / 2
    apart = log_kernel(y0, n0, f0 + a * alone) + log_kernel(y1, n1, logit(y1 / n1)) - alone**2 / 2
    information = n1 * expit(treated) * expit(-treated) + 1e-300
    score = (y1 - n1 * expit(treated)) * np.sqrt((h00 * h11 - h01**2) / curvature) / np.sqrt(information)
    return np.where(observed > 0, upper_tail(2 * (apart - together), score), 1.0)


def _loadings(sd: Floats, cor: Floats) -> tuple[Floats, Floats, Floats]:
    """The effects are (a z0, b z0 + c z1) for standard normal z, which is tame at any SD or correlation."""
    return sd[:, :1], sd[:, 1:] * cor[:, None], sd[:, 1:] * np.sqrt(1 - cor[:, None] ** 2)


def _mode(
    events: Floats, totals: Floats, fixed: Floats, a: Floats, b: Floats, c: Floats
) -> tuple[Floats, ...]:
    """The most probable z and the curvature there: z0, z1, h00, h01, h11."""

    def newton(z0: Floats, z1: Floats, score: Floats, information: Floats) -> tuple[Floats, ...]:
        (s0, s1), (w0, w1) = np.moveaxis(score, -1, 0), np.moveaxis(information, -1, 0)
        g0, g1 = a * s0 + b * s1 - z0, c * s1 - z1
        h00, h01, h11 = 1 + a**2 * w0 + b**2 * w1, b * c * w1, 1 + c**2 * w1
        determinant = (1 + a**2 * w0) * h11 + b**2 * w1
        return (h11 * g0 - h01 * g1) / determinant, (h00 * g1 - h01 * g0) / determinant, h00, h01, h11

    # Start from the normal approximation about the observed log odds.
    observed = (events + 0.5) / (totals + 1)
    information = totals * observed * (1 - observed)
    origin = np.zeros(fixed.shape[:2])
    z0, z1, *_ = newton(origin, origin, information * (logit(observed) - fixed), information)
    for _ in range(MOST_STEPS):
        rate = expit(fixed + np.stack([a * z0, b * z0 + c * z1], axis=-1))
        d0, d1, h00, h01, h11 = newton(z0, z1, events - totals * rate, totals * rate * (1 - rate))
        reach = np.maximum(1, np.maximum(np.abs(a * d0), np.abs(b * d0 + c * d1)))  # in log odds
        z0, z1 = z0 + d0 / reach, z1 + d1 / reach
        if np.max(h00 * d0**2 + 2 * h01 * d0 * d1 + h11 * d1**2) < 1e-5:
            break
    return z0, z1, h00, h01, h11
