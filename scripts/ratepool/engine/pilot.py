"""The pilot fit: a normal approximation that scales the sampler's coordinates. A poor one only costs time."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ratepool.arrays import Floats, Integers
from ratepool.engine.blocks import (
    FEW_LEVELS,
    Block,
    Matrix,
    Place,
    conditional_root,
    eliminate,
    mean_and_draws,
)
from ratepool.engine.hyper import Covariance, Dispersion, Guess
from ratepool.engine.rows import group_sums
from ratepool.model.arms import Deviations
from ratepool.model.densities import as_normals
from ratepool.model.glmm import Model
from ratepool.model.terms import GroupTerm

MOST_MISFIT = 1.9  # from 2, the rounds would not settle
MOST_DENSE = 200  # terms
ROUNDS = 30
LOST = 1e4  # a step this long means that the rounds diverge, so the last one stands
NODES, SHARES = np.array([-np.sqrt(3), 0, np.sqrt(3)]), np.array([1, 4, 1]) / 6  # Gauss-Hermite


@dataclass(frozen=True)
class Pilot:
    terms: Floats  # the coefficients, then each grouping's effects
    blocks: list[Block]  # in the order of sampling
    covariances: list[Covariance]
    dispersion: Dispersion | None


def fit_pilot(model: Model) -> Pilot:
    """Iteratively reweighted least squares, with the other parameters at their approximate means."""
    family, width, design = model.family, len(model.coefficients), _whole_design(model)
    dispersion = Dispersion.first_guess(model) if family.parameter else None
    eta = family.link.observed(model.events, model.trials)
    response, weight = _working_response(model, eta + 0 * NODES[:, None], dispersion)
    covariances = [Covariance.first_guess(model, it, _level_weights(it, weight)) for it in model.groupings]
    terms, ridge = np.zeros(design.shape[1]), _ridge(model.design)
    pilot = None
    for _ in range(ROUNDS):
        location, precision = as_normals(model.priors_on("b"), terms[:width])
        hessian = design.T @ (design * weight[:, None]) + _diagonal(precision + ridge, design)
        score = design.T @ (weight * (response - model.offset))
        score[:width] += precision * location
        level_weights = [_level_weights(term, weight) for term in model.groupings]
        factors = [each.factor for each in covariances]
        for slopes_late in (False, True):
            if model.baselines:
                order = _order_of_arms(model)
            else:
                order = _order(width, covariances, level_weights, slopes_late)
            blocks = eliminate(hessian, score, order, factors, terms)
            if blocks[0].misfit < MOST_MISFIT:
                break
        terms, draws = mean_and_draws(blocks, len(terms))
        step = model.offset + design @ terms - eta
        if pilot and np.abs(step).max(initial=0) > LOST:
            break

        last: list[Guess | None] = [*covariances, dispersion]
        covariances = [_refined(each, at, blocks, draws) for at, each in enumerate(covariances)]
        eta = eta + np.sign(step) * np.log1p(np.abs(step))  # short enough for the curvature to hold
        variance = sum(
            map(_effect_variance, model.groupings, level_weights, factors, strict=True), np.zeros_like(eta)
        )
        nodes = eta + np.sqrt(variance.clip(0, 9)) * NODES[:, None]
        dispersion = dispersion and dispersion.refined(model, nodes, SHARES)
        pilot = Pilot(terms, blocks, covariances, dispersion)
        settled = (
            new.is_near(old) for new, old in zip([*covariances, dispersion], last, strict=True) if new and old
        )
        if weight @ step**2 <= 1e-3 * len(step) and all(settled):
            break
        response, weight = _working_response(model, nodes, dispersion)
    assert pilot
    return pilot


def effects_design(model: Model) -> sparse.csr_array:
    """Rows x effects."""
    rows = len(model.events)
    parts = [sparse.csr_array((rows, 0))]
    for term in model.groupings:
        entries = term.design.ravel(), term.places.ravel(), term.design.shape[1] * np.arange(rows + 1)
        parts.append(sparse.csr_array(entries, shape=(rows, term.size)))
    whole = sparse.hstack(parts, format="csr")
    whole.eliminate_zeros()
    return whole


def _whole_design(model: Model) -> Matrix:
    effects = effects_design(model)
    if (effects.shape[1] <= MOST_DENSE and len(model.events) <= 2 * MOST_DENSE) or not model.groupings:
        return np.hstack([model.design, effects.toarray()])
    return sparse.hstack([sparse.csr_array(model.design), effects], format="csr")


def _diagonal(first: Floats, like: Matrix) -> Matrix:
    values = np.pad(first, (0, like.shape[1] - len(first)))
    return sparse.diags_array(values, format="csr") if sparse.issparse(like) else np.diag(values)


def _ridge(design: Floats) -> Floats:
    """Precisions too weak to matter, which keep the equations solvable under flat priors."""
    return 1e-6 * (design**2).sum(axis=0) / max(1, len(design)) + 1e-300


def _working_response(model: Model, nodes: Floats, dispersion: Dispersion | None) -> tuple[Floats, Floats]:
    """The normal (mean, precision) most like each row's likelihood, over these values of its predictor."""
    k = dispersion.values(model) if dispersion else model.dispersion({})
    at = nodes.clip(-30, 30) if model.family.link.bounded else nodes
    score, weight = (
        SHARES @ each for each in model.family.score_and_weight(model.events, model.trials, at, k)
    )
    return SHARES @ nodes + np.divide(score, weight, out=np.zeros_like(score), where=weight > 0), weight


def _level_weights(term: GroupTerm, weight: Floats) -> Floats:
    """The likelihood's precision for each level's effects: effect x effect x level."""
    if isinstance(term, Deviations):
        by_entry = term.design**2 * weight[:, None]
        return 1.0 * group_sums(by_entry.reshape(1, 1, -1), term.places.ravel(), term.size)
    return 1.0 * group_sums(term.design.T[:, None] * term.design.T * weight, term.index, len(term.levels))


def _effect_variance(term: GroupTerm, level_weights: Floats, factor: Floats) -> Floats:
    root = conditional_root(level_weights, factor)
    if isinstance(term, Deviations):
        return ((term.design * root[0, 0, term.places]) ** 2).sum(axis=1)
    return (np.einsum("ri,ijr->jr", term.design, root[:, :, term.index]) ** 2).sum(axis=0)


def _order(
    width: int, covariances: list[Covariance], level_weights: list[Floats], slopes_late: bool
) -> list[Place]:
    """Small groupings and dominant levels, then the coefficients, then the rest from the smallest up.

    Only one grouping with several effects can come before the coefficients, as the very first.
    """
    before, after = list[Place](), list[Place]()
    starts = np.cumsum([width, *(each.term.size for each in covariances)])
    for at in sorted(range(len(covariances)), key=lambda at: len(covariances[at].term.levels)):
        terms = np.arange(starts[at], starts[at + 1]).reshape(covariances[at].term.width, -1)
        first = _dominant(level_weights[at][0, 0], max(covariances[at].sd(-3)[0], 0))
        if len(terms) > 1 and (slopes_late or any(len(place.terms) > 1 for place in before)):
            first = first[:0]
        before += [Place(at, terms[:, first])] if len(first) else []
        after += [Place(at, np.delete(terms, first, axis=1))] if len(first) < terms.shape[1] else []
    coefficients = [Place(None, np.arange(width)[None])] if width else []
    return sorted(before, key=lambda place: len(place.terms) == 1) + coefficients + after


def _order_of_arms(model: Model) -> list[Place]:
    """Baselines come last, since their spread depends on no parameter.

    Deviations come first if few are left to tell tau once the coefficients are fitted.
    """
    width, sizes = len(model.coefficients), [term.size for term in model.groupings]
    terms = np.split(np.arange(width + sum(sizes))[None], np.cumsum([width, *sizes])[:-1], axis=1)
    coefficients, baselines, *deviations = map(Place, [None, *range(len(sizes))], terms, strict=True)
    if sum(sizes[1:]) - width <= FEW_LEVELS:
        return [*deviations, coefficients, baselines]
    return [coefficients, *deviations, baselines]


def _dominant(weight: Floats, lowest_sd: float) -> Integers:
    """All of a few levels. Of many, a few that would each outweigh the rest if the SD were at its lowest."""
    if len(weight) <= FEW_LEVELS:
        return np.arange(len(weight))
    heaviest = np.argsort(-weight, kind="stable")
    share = (weight / (1 + lowest_sd**2 * weight))[heaviest]
    rest = np.cumsum(share[::-1])[::-1][1 : FEW_LEVELS + 1]
    return np.sort(heaviest[: np.flatnonzero(share[:FEW_LEVELS] > rest).max(initial=-1) + 1])


def _refined(covariance: Covariance, grouping: int, blocks: list[Block], draws: Floats) -> Covariance:
    """Averaged over draws of the earlier terms, unless there are none."""
    draws = draws[:1] if all(block.grouping != grouping for block in blocks[1:]) else draws
    own = [block for block in blocks if block.grouping == grouping]
    weight = np.concatenate([block.weight for block in own], axis=-1)
    pull = np.dstack([block.pull_given(draws).reshape(len(draws), len(weight), -1) for block in own])
    return covariance.refined(weight, pull).refined(weight, pull)
