"""One judgement of whether several differences are all zero, in place of one for each."""

import numpy as np

from ratepool.arrays import Floats


def tail_probability(differences: Floats) -> float:
    """The share of the draws (draws x differences) that lie further from their centre than zero does.

    It is the posterior's counterpart of an omnibus p-value (Box and Tiao 1973). For one difference it is
    twice the smaller tail, so that it agrees with that difference's interval.
    """
    if differences.shape[1] == 1:
        return float(2 * min(np.mean(differences < 0), np.mean(differences > 0)))
    centre, spread = np.median(differences, axis=0), differences.std(axis=0)
    points = np.vstack([-centre, differences - centre]) / spread
    precision = np.linalg.pinv(np.cov(points[1:].T), hermitian=True)
    distance = np.einsum("di,ij,dj->d", points, precision, points)
    return float(np.mean(distance[1:] >= distance[0]))
