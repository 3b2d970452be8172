"""Finds directions in the coefficients along which a likelihood of counts never falls."""

import numpy as np

from ratepool.arrays import Floats

TOLERANCE = 1e-8  # for columns of unit spread
CHUNK = 20_000


def triangle(matrix: Floats) -> Floats:
    """R of the QR decomposition, a few rows at a time. Its columns are related just as the matrix's are."""
    result = np.zeros((matrix.shape[1], matrix.shape[1]))
    for start in range(0, len(matrix), CHUNK):
        result = np.asarray(np.linalg.qr(np.vstack([result, matrix[start : start + CHUNK]]), mode="r"))
    return result


def has_finite_estimates(design: Floats, side: Floats) -> bool:
    """Whether the columns are independent and none separates. `side` is as below."""
    if len(design) < design.shape[1] or not design.any(axis=0).all():
        return False
    scaled = design / np.sqrt((design**2).mean(axis=0))
    strengths = np.linalg.svd(triangle(scaled), compute_uv=False)
    return strengths[-1] > 10 * TOLERANCE * strengths[0] and separating_direction(scaled, side) is None


def separating_direction(design: Floats, side: Floats) -> Floats | None:
    """A direction that moves some rows towards their outcome and none away from it, if there is one.

    `side` is 1 where every trial was an event, -1 where none was, and 0 for the rest, which must not move.
    The design has full rank.
    """
    _, strengths, directions = np.linalg.svd(triangle(design[side == 0]))
    free = directions[strengths <= TOLERANCE * max(strengths[0], 1)].T
    if not free.size:
        return None
    margins = (design @ free)[side != 0]
    margins *= side[side != 0, None]
    if _overlap_is_certain(margins):
        return None
    direction = _furthest_direction(margins)
    return free @ direction if (margins @ direction).max() > 100 * TOLERANCE else None


def _overlap_is_certain(margins: Floats) -> bool:
    """The cheap test, by Newton's method for a logistic fit.

    By Stiemke's lemma there is no separation if positive weights balance the rows. After any Newton step,
    the weights miss * (1 - (1 - miss) * step) balance them, and those are positive if the step is short.
    """
    fitted = np.zeros(len(margins))
    for _ in range(15):
        miss = np.exp(-np.logaddexp(0, fitted))
        information = margins.T @ (margins * (miss * (1 - miss))[:, None])
        spectrum = np.linalg.eigvalsh(information)
        if spectrum[0] <= 1e-10 * spectrum[-1]:
            break
        step = margins @ np.linalg.solve(information, margins.T @ miss)
        if ((1 - miss) * step).max() < 0.5:
            return True
        fitted += step
    return False


def _furthest_direction(margins: Floats) -> Floats:
    """Maximise the total margin, with none negative. Only distinct rows that bind enter the programme."""
    from scipy.optimize import linprog  # slow to import, and ordinary data never get here

    total = margins.sum(axis=0)
    held = np.zeros((0, margins.shape[1]))
    while True:
        direction: Floats = linprog(
            -total / max(np.abs(total).max(), 1),
            A_ub=-held,
            b_ub=np.zeros(len(held)),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": TOLERANCE / 10},
        ).x
        values, rows = np.unique(margins @ direction, return_index=True)
        worst = margins[rows[values < -TOLERANCE][: 50 + 2 * len(total)]]
        more = np.unique(np.vstack([held, worst]), axis=0)
        if len(more) == len(held):
            return direction
        held = more
