"""The pooled figure that a review's authors got, rebuilt from the weights in their file."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtri

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.trials import Trials

COMMON = "inverse variance, common effect"
ROUNDING = 0.01  # of a weight, in percent
ALIKE = 0.02  # standard errors, by which two methods may differ and still give one figure


class AuthorsFigure(NamedTuple):
    """On the natural scale. The interval is of 95% unless `method` says otherwise."""

    estimate: float
    lower: float
    upper: float
    measure: str
    method: str


class _Pooled(NamedTuple):
    weights: Floats
    estimate: float  # on the additive scale
    error: float


def rebuild(trials: Trials, weights: Floats, wanted: Mask, is_peto: bool) -> AuthorsFigure | None:
    """For the `wanted` studies, by the method of RevMan's that gives all the studies these weights."""
    used = np.isfinite(own_estimates(trials, is_peto)[0]) & (weights > 0)
    trials, weights, wanted = trials.take(used), weights[used], wanted[used]
    if not wanted.any():
        return None
    if wanted.sum() == 1:
        [estimate], [variance] = own_estimates(trials.take(wanted), is_peto)
        return _figure(
            estimate, np.sqrt(variance), trials.measure, "Peto, one study" if is_peto else "one study"
        )
    methods = dict(_methods(trials, is_peto))
    gaps = {
        name: 100 * np.abs(pooled.weights / pooled.weights.sum() - weights / weights.sum()).max()
        for name, pooled in methods.items()
    }
    fitting = [name for name, gap in gaps.items() if gap <= min(2 * min(gaps.values()) + 1e-5, ROUNDING)]
    if not wanted.all():
        methods = dict(_methods(trials.take(wanted), is_peto))
    figures = np.array([methods[name][1:] for name in fitting])
    if not fitting or np.ptp(figures, axis=0).max() > ALIKE * figures[0, 1]:
        return None
    is_either = fitting[0] == COMMON and len(fitting) > 1
    method = "inverse variance, with a tau of zero" if is_either else fitting[0]
    return _figure(figures[0, 0], figures[0, 1], trials.measure, method)


def own_estimates(trials: Trials, is_peto: bool) -> tuple[Floats, Floats]:
    """Each study's estimate on the additive scale and its variance, as the authors' method has them."""
    if not is_peto:
        return trials.observed()
    size, events, treated = trials.totals.sum(axis=1), trials.events.sum(axis=1), trials.totals[:, 1]
    with np.errstate(divide="ignore", invalid="ignore"):
        information = trials.totals.prod(axis=1) * events * (size - events) / (size**2 * (size - 1))
        return (trials.events[:, 1] - treated * events / size) / information, 1 / information


def _figure(estimate: float, error: float, measure: Measure, method: str) -> AuthorsFigure:
    ends = estimate + ndtri(0.975) * error * np.array([0, -1, 1])
    middle, lower, upper = (np.exp(ends) if measure.is_ratio else ends).tolist()
    return AuthorsFigure(middle, lower, upper, measure.name, method)


def _methods(trials: Trials, is_peto: bool) -> Iterator[tuple[str, _Pooled]]:
    estimates, variances = own_estimates(trials, is_peto)

    def weighted(tau_squared: float) -> _Pooled:
        weights = 1 / (variances + tau_squared)
        return _Pooled(weights, np.average(estimates, weights=weights), weights.sum() ** -0.5)

    def by_moments(centre: float) -> float:
        """DerSimonian and Laird's tau squared."""
        weights, df = 1 / variances, len(variances) - 1
        q = np.sum(weights * (estimates - centre) ** 2)
        return max(q - df, 0) / (weights.sum() - np.sum(weights**2) / weights.sum())

    def restricted_deviance(tau: float) -> float:
        weights, centre, error = weighted(tau**2)
        return np.sum(weights * (estimates - centre) ** 2 - np.log(weights)) - 2 * np.log(error)

    common = weighted(0)
    if is_peto:
        yield "Peto, common effect", common
        return
    yield COMMON, common
    yield "inverse variance, random effects", weighted(by_moments(common.estimate))
    if trials.outcome == "counts":
        mantel_haenszel = _mantel_haenszel(trials, estimates, variances)
        yield "Mantel-Haenszel, common effect", mantel_haenszel
        yield "Mantel-Haenszel, random effects", weighted(by_moments(mantel_haenszel.estimate))
    span = np.ptp(estimates)
    tau = minimize_scalar(restricted_deviance, bounds=(0, span), options={"xatol": 1e-9 * span}).x
    yield "inverse variance, random effects by REML, Wald interval", weighted(tau**2)


def _mantel_haenszel(trials: Trials, estimates: Floats, variances: Floats) -> _Pooled:
    """RevMan adds 0.5 to the cells of a study with a zero here too."""
    if trials.measure.name == "risk_difference":
        weights = trials.totals.prod(axis=1) / trials.totals.sum(axis=1)
        error = np.sqrt(np.sum(weights**2 * variances)) / weights.sum()
        return _Pooled(weights, np.average(estimates, weights=weights), error)
    added = 0.5 * trials.has_zero[:, None]
    (c, a), (control, treated) = (trials.events + added).T, (trials.totals + 2 * added).T
    size = control + treated
    if trials.measure.name == "odds_ratio":
        r, s, p = a * (control - c) / size, c * (treated - a) / size, (a + control - c) / size
        variance = np.sum((r / r.sum() + s / s.sum()) * (p / r.sum() + (1 - p) / s.sum())) / 2
    else:
        r, s = a * control / size, c * treated / size
        variance = np.sum(control * treated * (a + c) / size**2 - a * c / size) / (r.sum() * s.sum())
    return _Pooled(s, np.log(np.average(np.exp(estimates), weights=s)), np.sqrt(variance))
