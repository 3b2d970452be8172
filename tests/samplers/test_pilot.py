import numpy as np
import pytest

from ratepool.engine.moments import refine_moments


def test_the_points_find_a_narrow_peak_far_beyond_them():
    """With very many groups, an SD's posterior moves by dozens of its widths between rounds."""
    mean, scale = np.zeros(1), np.eye(1)
    for _ in range(30):
        mean, scale = refine_moments(lambda grid: -0.5 * (grid[:, 0] - 100) ** 2, mean, scale)
    assert (mean.item(), scale.item()) == pytest.approx((100, 1), abs=0.05)
