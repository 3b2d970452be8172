import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal, stats

from ratepool.reporting.summary import hdi, histogram, mcse_mean, quantiles, summarise


def chains(correlation=0.0, shape=(4, 1001)):
    return signal.lfilter([1], [1, -correlation], np.random.default_rng(1).normal(size=shape))


def summary(draws, interval=0.95):
    return summarise({"a": draws}, {}, interval).iloc[0]


@pytest.mark.parametrize("correlation", [-0.3, 0, 0.9])
def test_a_summary_matches_arviz(correlation):
    draws = np.exp(chains(correlation) / 3)
    row = summary(draws, 0.89)
    expected = {
        "mean": draws.mean(),
        "sd": draws.std(ddof=1),
        "lower": np.quantile(draws, 0.055),
        "upper": np.quantile(draws, 0.945),
        "hdi_lower": array_stats.hdi(draws.ravel(), 0.89)[0],
        "hdi_upper": array_stats.hdi(draws.ravel(), 0.89)[1],
        "mcse_mean": array_stats.mcse(draws),
        "mcse_median": array_stats.mcse(draws, method="median"),
        "mcse_lower": array_stats.mcse(draws, method="quantile", prob=0.055),
        "mcse_upper": array_stats.mcse(draws, method="quantile", prob=0.945),
        "ess_bulk": array_stats.ess(draws),
        "rhat": array_stats.rhat(draws),
    }
    assert list(row[list(expected)]) == pytest.approx(list(map(float, expected.values())), rel=1e-6)


def test_hdi_is_the_shortest_interval_along_any_axis():
    draws = np.random.default_rng(2).gamma(2, size=(3, 500, 2))
    lower, upper = hdi(draws, 0.8, axis=1)
    ordered = np.sort(draws, axis=1)
    assert np.array_equal(upper - lower, (ordered[:, 400:] - ordered[:, :100]).min(axis=1))
    assert (((draws >= lower[:, None]) & (draws <= upper[:, None])).sum(axis=1) == 401).all()


@pytest.mark.parametrize("scale", [1, 1e-20, 1e200])
def test_the_error_of_a_mean_is_that_of_an_autoregression_at_any_scale(scale):
    draws = chains(0.8, (4, 50_000))
    assert mcse_mean(scale * draws) / scale == pytest.approx(1 / (1 - 0.8) / np.sqrt(draws.size), rel=0.05)


def test_a_constant_is_exact():
    row = summary(np.full((4, 100), 0.1))
    assert set(row[["mean", "median", "lower", "upper", "hdi_lower", "hdi_upper"]]) == {0.1}
    assert set(row[["sd", "mcse_mean", "mcse_median"]]) == {0}


@pytest.mark.filterwarnings("error")
def test_infinite_draws_leave_the_median_alone():
    draws = chains()
    row, finite = summary(np.where(draws > 1, np.inf, draws)), summary(draws)
    assert row["mean"] == row["upper"] == row["hdi_upper"] == np.inf
    for column in ("median", "lower", "mcse_median"):
        assert row[column] == finite[column]
    assert row["ess_bulk"] > 2000
    assert quantiles(np.array([-np.inf, 0, np.inf]), 0.9) == {"median": 0, "lower": -np.inf, "upper": np.inf}


def test_a_histogram_counts_the_draws_beyond_its_limits():
    bins = histogram(chains(shape=(4, 50_000)), bins=4, limits=(0, 2))
    expected = (stats.norm.cdf(bins["right"]) - stats.norm.cdf(bins["left"])) / 0.5
    assert bins["density"].to_numpy() == pytest.approx(expected, abs=0.007)
