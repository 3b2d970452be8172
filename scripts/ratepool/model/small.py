"""Many small matrices at once, in arrays whose first axes are the matrix's. LAPACK takes each in turn."""

import numpy as np

from ratepool.arrays import Floats


def identity(width: int, more_axes: int) -> Floats:
    return np.eye(width).reshape(width, width, *[1] * more_axes)


def product(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij...,jk...->ik...", left, right)


def apply(matrix: Floats, vector: Floats) -> Floats:
    return np.einsum("ij...,j...->i...", matrix, vector)


def transposed(matrix: Floats) -> Floats:
    return matrix.swapaxes(0, 1)


def cholesky(matrix: Floats, floor: float = 1e-300) -> Floats:
    """The lower factor. No pivot falls below `floor`, whatever rounding does."""
    factor = np.zeros_like(matrix)
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j] - sum(factor[i, k] * factor[j, k] for k in range(j))
            factor[i, j] = np.sqrt(np.maximum(rest, floor)) if i == j else rest / factor[j, j]
    return factor


def lower_root(weight: Floats) -> Floats:
    """The lower triangular R with R'R = weight. A trace more on the diagonal lets a weight be singular."""
    padded = weight * (1 + 1e-10 * identity(len(weight), weight.ndim - 2))
    return transposed(cholesky(padded[::-1, ::-1], floor=1e-12))[::-1, ::-1]


def log_determinant(factor: Floats) -> Floats:
    """Of a triangular matrix."""
    return np.log(np.einsum("ii...->i...", factor)).sum(axis=0)


def solve(factor: Floats, vector: Floats) -> Floats:
    """x such that factor x = vector, for a lower factor."""
    x = np.empty(np.broadcast_shapes(vector.shape, factor.shape[1:]))
    for i in range(len(factor)):
        x[i] = (vector[i] - sum(factor[i, k] * x[k] for k in range(i))) / factor[i, i]
    return x


def solve_transposed(factor: Floats, vector: Floats) -> Floats:
    """x such that factor' x = vector."""
    return solve(transposed(factor)[::-1, ::-1], vector[::-1])[::-1]


def inverse_transposed(factor: Floats) -> Floats:
    return solve_transposed(factor[:, :, None], identity(len(factor), factor.ndim - 2))
