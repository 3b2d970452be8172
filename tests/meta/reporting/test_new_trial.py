import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.binomials import chance_of_more
from ratepool.designs.meta.reporting.new_trial import predict


@pytest.mark.parametrize("size", [1, 2, 17, 100, 5000])
def test_chance_of_more_is_the_double_sum(size):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 5, 100)
    control = np.append(expit(log_odds), [0, 0, 1, 1])
    treated = np.append(expit(log_odds + rng.normal(size=100) * np.geomspace(0.01, 10, 100)), [0, 1, 0, 1])
    counts = np.arange(size + 1)[:, None]
    expected = np.sum(stats.binom.pmf(counts, size, control) * stats.binom.sf(counts, size, treated), axis=0)
    assert chance_of_more(control, treated, size) == pytest.approx(expected, abs=1e-10)


def test_chance_of_more_in_a_trial_of_a_billion():
    assert chance_of_more(3e-9, 4e-9, 10**9) == pytest.approx(stats.skellam.sf(0, 4, 3), abs=1e-8)
    normal = stats.norm.cdf((1e4 - 0.5) / np.sqrt(1e9 * (0.3 * 0.7 + 0.30001 * 0.69999)))
    assert chance_of_more(0.3, 0.30001, 10**9) == pytest.approx(normal, abs=1e-8)


@pytest.mark.parametrize(
    ("size", "values"),
    [
        (100, (-2.2, -2.45, 0.54, 0.51, 0.92)),
        (40, (-4, -3.8, 9, 5, 0.3)),
        (1, (0, 1, 2, 2, -0.5)),
        (60, (5, 4, 1, 0.2, 0)),
    ],
)
def test_prediction_matches_a_dense_grid(known_population, size, values):
    control, treated, sd_control, sd_treated, cor = values
    scores, counts = np.linspace(-7, 7, 1201), np.arange(size + 1)[:, None]
    grid = np.stack(np.meshgrid(scores, scores, indexing="ij"), axis=-1)
    weights = stats.multivariate_normal(cov=[[1, cor], [cor, 1]]).pdf(grid)
    first = stats.binom.pmf(counts, size, expit(control + sd_control * scores))
    second = stats.binom.pmf(counts, size, expit(treated + sd_treated * scores))
    joint = first @ (weights / weights.sum()) @ second.T

    trial = predict(known_population(*values, draws=2500), size, Measure("odds_ratio"))
    more, fewer = np.triu(joint, 1).sum(), np.tril(joint, -1).sum()
    # A tenth of the Monte Carlo error of a fit's 10,000 draws, which is about 0.001.
    assert trial.more.mean() == pytest.approx(more, abs=1e-4)
    assert trial.fewer.mean() == pytest.approx(fewer, abs=1e-4)
    assert trial.more.std() < 0.01
    assert np.abs(trial.cells["probability"].to_numpy() - joint.ravel()).sum() < 0.005


@pytest.mark.parametrize(
    ("size", "values"),
    [
        (5000, (-4, -4.7, 1.6, 1.2, 0.9)),
        (10**6, (-12, -12.5, 1, 1, 0.9)),
        (10**9, (-2, -2.2, 0.05, 0.1, 0.5)),
        (1000, (0, 1, 30, 30, 0.999)),
        (300, (7, 8, 0.3, 0.3, 1 - 1e-6)),
    ],
)
def test_a_big_trial_matches_simulation(known_population, simulate_studies, size, values):
    rng, population = np.random.default_rng(0), known_population(*values)
    control, treated = rng.binomial(size, expit(simulate_studies(population, 200, rng))).T
    trial = predict(population, size, Measure("odds_ratio"))
    assert trial.more.mean() == pytest.approx(np.mean(treated > control), abs=4 * 0.5 / np.sqrt(len(control)))

    edges = np.append(trial.cells["control_from"].unique(), size + 1) - 0.5
    seen = np.histogram2d(control, treated, [edges, edges])[0] / len(control)
    joint = trial.cells["probability"].to_numpy().reshape(seen.shape)
    assert len(joint) <= 101
    assert joint.sum() == pytest.approx(1)
    assert np.abs((joint - seen).cumsum(0).cumsum(1)).max() < 2.5 / np.sqrt(len(control))
