import numpy as np
import pytest
from scipy.special import expit

from ratepool.engine.moments import refine_moments
from ratepool.engine.pilot import fit_pilot
from ratepool.engine.sampling import sampler_rows
from ratepool.engine.stan_data import sampled_data
from ratepool.model.families import FAMILIES


def test_the_points_find_a_narrow_peak_far_beyond_them():
    """With very many groups, an SD's posterior moves by dozens of its widths between rounds."""
    mean, scale = np.zeros(1), np.eye(1)
    for _ in range(30):
        mean, scale = refine_moments(lambda grid: -0.5 * (grid[:, 0] - 100) ** 2, mean, scale)
    assert (mean.item(), scale.item()) == pytest.approx((100, 1), abs=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", FAMILIES)
def test_any_model_gets_finite_coordinates(make_counts, family):
    """From one trial a row to a trillion, with up to three groupings of any shape."""
    rng = np.random.default_rng(0)
    for _ in range(15):
        rows = rng.choice([4, 12, 60])
        size = np.ceil(10 ** (rng.choice([1, 3, 12]) * rng.random(rows))).astype(int)
        x, half = rng.normal(rng.choice([0, 5]), 1, rows), rng.integers(2, size=rows)
        shapes = [{"Intercept": 1}, {"Intercept": 1, "x": x, "half": half}, {"a": half, "b": 1 - half}]
        groups = [
            (np.arange(rows) // rng.choice([1, 2, rows // 2]), effects, [0] * len(effects))
            for effects in rng.choice(shapes, rng.integers(4))
        ]
        events = rng.binomial(size, rng.beta(2, 6, rows))
        model = sampler_rows(make_counts(events, size, groups, [x], family=family, b="normal(0, 2)"))[0]
        assert all(np.isfinite(values).all() for values in sampled_data(model, fit_pilot(model)).values())


def test_two_large_crossed_groupings_leave_the_coefficients_their_whole_spread(make_counts, monkeypatch):
    """Against the same fit with the smaller grouping rotated, which is exact."""
    rng = np.random.default_rng(0)
    first, second, x = rng.integers(80, size=3000), rng.integers(200, size=3000), rng.normal(size=3000)
    events = rng.binomial(5, expit(x + rng.normal(size=80)[first] + rng.normal(size=200)[second]))
    model = sampler_rows(make_counts(events, np.full(3000, 5), [first, second], [x]))[0]
    rotated = sampled_data(model, fit_pilot(model))
    monkeypatch.setattr("ratepool.engine.blocks.MOST_ROTATED", 50)
    solved = sampled_data(model, fit_pilot(model))
    assert (rotated["n_axes"] > 0, solved["n_axes"]) == (True, 0)
    spreads = [np.linalg.norm(data["b_scale"], axis=1) for data in (solved, rotated)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.05)
    assert solved["b_centre"] == pytest.approx(rotated["b_centre"], abs=0.01)
