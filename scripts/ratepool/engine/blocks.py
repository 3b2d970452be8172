"""A normal posterior of the coefficients and effects, as a chain of blocks.

Given the blocks before it, and with those after it integrated out, a block's terms are nearly independent
along its axes. The terms are the coefficients, then each grouping's effects.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

from ratepool.arrays import Floats, Integers
from ratepool.model import small

DRAWS = 4
ROUNDING = 4e-15
FEW_LEVELS = 30  # so few effects set the coefficients' width through their SD, and so come before them
MOST_ROTATED = 600  # levels; the axes of a larger block are its levels themselves
MOST_SOLVED = 100  # earlier terms, for each of which such a block is solved exactly
type Matrix = Floats | sparse.csr_array


class Place(NamedTuple):
    grouping: int | None  # None for the coefficients
    terms: Integers  # effect x level


@dataclass(frozen=True)
class Block:
    grouping: int | None
    terms: Integers
    axes: Matrix
    weight: Floats  # the likelihood's precision along each axis: effect x effect x axis
    pull: Floats  # its precision times its mean
    shift: Matrix  # axes x all terms: how the earlier terms lessen the pull
    variance: Matrix  # along the axes, with the prior
    root: Floats  # of that, like `weight`
    misfit: float  # the most by which the axes understate the precision in any direction, as a ratio

    def pull_given(self, terms: Floats) -> Floats:
        """`terms` may have a leading axis."""
        return self.pull - (self.shift @ terms.T).T


def eliminate(
    hessian: Matrix, score: Floats, order: list[Place], factors: list[Floats], near: Floats
) -> list[Block]:
    """The blocks, found from last to first. What their axes leave out is taken as it is at `near`."""
    like = sparse.csr_array if sparse.issparse(hessian) else dense
    earlier, blocks = np.ones(len(score)), []
    for at, (grouping, places) in reversed(list(enumerate(order))):
        terms = places.ravel()
        earlier[terms] = 0
        band = hessian[terms]
        own, (width, levels) = band[:, terms], places.shape
        is_crossed = width == 1 and levels > MOST_ROTATED and (own != 0).sum() > levels
        if is_crossed and grouping is not None and earlier.sum() <= MOST_SOLVED:
            blocks.append(block := _crossed(grouping, terms, band, score, earlier, factors[grouping]))
            reach = sparse.csr_array(band * earlier).T @ block.variance
            hessian, score = like(hessian - reach @ block.shift), score - reach @ block.pull
            continue
        # With several effects a rotation is inexact, which only a first block can afford.
        rotates = levels <= MOST_ROTATED if width == 1 else at == 0 and levels <= FEW_LEVELS
        if grouping is None:
            axes, weight = like(_whitening(dense(own))), np.ones((1, 1, len(terms)))
            pull, root = axes.T @ score[terms], weight
        else:
            sd = np.linalg.norm(factors[grouping], axis=1)
            axes, weight = _principal_axes(own, sd) if rotates else _levels(own, sd)
            axes, weight = like(axes), _never_negative(weight)
            along = (axes.T @ near[terms]).reshape(places.shape)
            pull = axes.T @ (score[terms] - own @ near[terms]) + small.apply(weight, along).ravel()
            root = conditional_root(weight, factors[grouping])
        misfit = _misfit(dense(axes.T @ own @ axes), weight, root) if rotates and width > 1 else 1.0
        variance = small.product(root, small.transposed(root))
        shift, spread = like((axes.T @ band) * earlier), _spread_out(variance, sparse.issparse(hessian))
        blocks.append(Block(grouping, terms, axes, weight, pull, shift, spread, root, misfit))
        if at:
            hessian, score = like(hessian - shift.T @ (spread @ shift)), score - shift.T @ (spread @ pull)
    return blocks[::-1]


def mean_and_draws(blocks: list[Block], size: int) -> tuple[Floats, Floats]:
    """The terms' mean, and a few draws in opposite pairs. They have the same noise every time."""
    noise = np.random.default_rng(0).choice([-1.0, 1.0], (DRAWS // 2, size))
    noise, terms = np.vstack([np.zeros(size), noise, -noise]), np.zeros((1 + DRAWS, size))
    for block in blocks:
        standard = noise[:, block.terms].reshape(len(noise), len(block.root), -1)
        own = np.einsum("ijk,djk->ikd", block.root, standard).reshape(-1, len(noise))
        terms[:, block.terms] = (block.axes @ (block.variance @ block.pull_given(terms).T + own)).T
    return terms[0], terms[1:]


def conditional_root(weight: Floats, factor: Floats) -> Floats:
    """A root of the variance of effects whose prior has this Cholesky factor, given these precisions."""
    factor = factor[..., None]
    return small.product(factor, small.inverse_transposed(precision_factor(weight, factor)))


def precision_factor(weight: Floats, factor: Floats) -> Floats:
    """The Cholesky factor of the precision of g, where the effects are factor times g."""
    gained = small.product(small.transposed(factor), small.product(weight, factor))
    return small.cholesky(gained + small.identity(len(factor), gained.ndim - 2), floor=1)


def _crossed(
    grouping: int, terms: Integers, band: Matrix, score: Floats, earlier: Floats, factor: Floats
) -> Block:
    """Too many levels to rotate, which a later grouping ties together. Their mean is still solved for."""
    own, squared_sd = sparse.csr_array(band[:, terms]), factor.item() ** 2
    weight, identity = np.abs(own.diagonal()), sparse.eye_array(len(terms), format="csr")
    gain = 1 + squared_sd * weight
    whole, guess = identity + squared_sd * own, sparse.diags_array(1 / gain)
    columns = np.flatnonzero(earlier)
    pull, *shifts = (
        gain * cg(whole, side, rtol=1e-10, maxiter=500, M=guess)[0]
        for side in [score[terms], *dense(band[:, columns]).T]
    )
    among_all = sparse.eye_array(len(score), format="csr")[columns]
    shift = sparse.csr_array(np.reshape(shifts, (-1, len(terms))).T) @ among_all
    root = conditional_root(weight[None, None], factor)
    variance = _spread_out(root**2, as_sparse=True)
    return Block(grouping, terms, identity, weight[None, None], pull, shift, variance, root, 1.0)


def _misfit(precision: Floats, weight: Floats, root: Floats) -> float:
    """With several effects, one rotation cannot suit levels whose predictors differ much."""
    standardise = _spread_out(root, as_sparse=False)
    left_out = standardise.T @ (precision - _spread_out(weight, as_sparse=False)) @ standardise
    return 1 + float(np.linalg.eigvalsh(left_out)[-1])


def _never_negative(weight: Floats) -> Floats:
    """Beside huge counts, rounding can leave a precision below zero in some direction."""
    if len(weight) == 1:
        return np.abs(weight)
    strength, axes = np.linalg.eigh(np.moveaxis(weight, -1, 0))
    return weight + np.einsum("kia,ka,kja->ijk", axes, -2 * strength.clip(max=0), axes)


def dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _spread_out(matrices: Floats, as_sparse: bool) -> Matrix:
    """One matrix over a block's terms, from a small one for each axis."""
    places = np.arange(matrices[0].size).reshape(matrices.shape[1:])
    rows, columns = (each.ravel() for each in np.broadcast_arrays(places[:, None], places))
    if as_sparse:
        return sparse.csr_array((matrices.ravel(), (rows, columns)))
    whole = np.zeros((places.size, places.size))
    whole[rows, columns] = matrices.ravel()
    return whole


def _whitening(precision: Floats) -> Floats:
    scale = np.abs(np.diag(precision)) ** -0.5
    strength, axes = np.linalg.eigh(precision * scale * scale[:, None])
    return scale[:, None] * axes / np.sqrt(strength.clip(1e-16))


def _levels(precision: Matrix, sd: Floats) -> tuple[Matrix, Floats]:
    """The levels as axes. Their overlap is added, so that what remains without them is positive."""
    width, size = len(sd), precision.shape[0] // len(sd)
    entries = sparse.coo_array(precision)
    (i, level), (j, other) = np.divmod(entries.row, size), np.divmod(entries.col, size)
    own = level == other
    cells = (i * width + np.where(own, j, i)) * size + level
    weight = np.bincount(
        cells, np.where(own, entries.data, abs(entries.data) * sd[j] / sd[i]), width**2 * size
    )
    return sparse.eye_array(width * size, format="csr"), 1.0 * weight.reshape(width, width, size)


def _principal_axes(precision: Matrix, sd: Floats) -> tuple[Matrix, Floats]:
    """One rotation of the levels for all the effects, since that leaves their prior as it is."""
    width, size = len(sd), precision.shape[0] // len(sd)
    blocks = dense(precision).reshape(width, size, width, size)
    summed = np.einsum("i,iaib->ab", sd**2, blocks)
    if np.count_nonzero(summed) == np.count_nonzero(summed.diagonal()):
        return _levels(precision, sd)
    axes = np.linalg.eigh(summed)[1]
    weight = np.einsum("ak,iajk->ijk", axes, blocks @ axes)
    # Along an axis that the coefficients absorb, rounding must not leave a pull with no weight to hold it.
    return np.kron(np.eye(width), axes), weight + small.identity(width, 1) * ROUNDING * weight.max()
