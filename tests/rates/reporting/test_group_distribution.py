import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit

from ratepool.designs.rates.reporting.group_distribution import GroupDistribution
from ratepool.designs.rates.reporting.new_group import count_distribution, new_group, quantile_errors
from ratepool.designs.rates.reporting.scales import LOG_ODDS


def draws(centre, spread, sd, size=20):
    rng = np.random.default_rng(1)
    return rng.normal(centre, spread, size), sd * rng.lognormal(0, 0.3, size)


def many_rates(centres, sds):
    """Equally likely rates: 4,000 evenly spaced quantiles for each draw."""
    return expit(centres[:, None] + sds[:, None] * stats.norm.ppf((np.arange(4000) + 0.5) / 4000)).ravel()


@pytest.mark.parametrize(
    ("centre", "spread", "sd", "trials"),
    [(-1.5, 0.2, 0.6, 100), (-11, 0.3, 0.5, 10**6), (0, 1, 4, 5), (0, 1, 4, 10**9), (-2, 0.001, 0.001, 100)],
)
def test_count_probabilities_match_a_sum_of_binomials(centre, spread, sd, trials):
    centres, sds = draws(centre, spread, sd)
    population, rates = GroupDistribution.mixing(LOG_ODDS, centres, sds), many_rates(centres, sds)
    probabilities = np.array([0.025, 0.5, 0.975])
    counts = population.count_quantiles(probabilities, trials)
    at, before = ([stats.binom.cdf(k, trials, rates).mean() for k in counts - less] for less in (0, 1))
    assert population.count_cdf(counts, trials) == pytest.approx(at, abs=2e-4)
    assert np.all(at >= probabilities - 2e-4) and np.all(before <= probabilities + 2e-4)


def test_without_groups_the_count_is_beta_binomial():
    rates = stats.beta(8, 30).ppf((np.arange(10_000) + 0.5) / 10_000)
    table = count_distribution(GroupDistribution.mixing(LOG_ODDS, logit(rates), np.zeros(10_000)), 60)
    assert table["cumulative"].to_numpy() == pytest.approx(
        stats.betabinom.cdf(table["count_to"], 60, 8, 30), abs=2e-4
    )


@pytest.mark.parametrize("trials", [1, 40, 121, 10**12])
def test_the_distribution_covers_every_count_once(trials):
    table = count_distribution(GroupDistribution.mixing(LOG_ODDS, *draws(-1, 0.2, 0.4)), trials)
    assert table["count_from"].tolist() == [0, *(table["count_to"][:-1] + 1)]
    assert table["count_to"].iloc[-1] == trials and len(table) < 125
    assert table["probability"].sum() == pytest.approx(1) and table["probability"].min() >= 0


@pytest.mark.parametrize("sd", [0.3, 4, 60])
def test_rate_quantiles_solve_the_mixtures_cdf(sd):
    centres, sds = draws(-2, 0.3, sd)
    for probability in (0.025, 0.5, 0.8):
        root = optimize.brentq(lambda x, p=probability: stats.norm.cdf(x, centres, sds).mean() - p, -900, 900)
        found = logit(GroupDistribution.mixing(LOG_ODDS, centres, sds).rate_quantiles(probability))
        assert found == pytest.approx(root, abs=1e-3 * sd) or expit(root) == 1


def test_a_new_groups_moments_and_shortest_intervals():
    centres, sds = draws(-1.5, 0.2, 0.6)
    rates, counts = many_rates(centres, sds), np.arange(51)
    mass = np.array([stats.binom.pmf(k, 50, rates).mean() for k in counts])
    mean_rate = pd.Series({"mean": rates.mean(), "mcse_mean": 0, "ess_bulk": 20, "ess_tail": 20, "rhat": 1})
    new = new_group(LOG_ODDS, centres, sds, None, 50, mean_rate, 0.9)

    assert new.count["mean"] == pytest.approx(mass @ counts)
    assert new.count["sd"] == pytest.approx(np.sqrt(mass @ counts**2 - (mass @ counts) ** 2), rel=1e-3)
    runs = [(b - a, a, b) for a in counts for b in counts if mass[a : b + 1].sum() >= 0.9]
    assert (new.count["hdi_lower"], new.count["hdi_upper"]) == min(runs)[1:]
    ordered, held = np.sort(rates), int(0.9 * len(rates))
    start = np.argmin(ordered[held:] - ordered[:-held])
    assert new.rate["sd"] == pytest.approx(rates.std(), rel=1e-3)
    assert [new.rate["hdi_lower"], new.rate["hdi_upper"]] == pytest.approx(
        ordered[[start, start + held]], abs=1e-3
    )


def test_monte_carlo_errors_match_the_spread_over_repeats():
    rng, probabilities = np.random.default_rng(1), np.array([0.5, 0.025, 0.975])
    found, claimed = [], []
    for _ in range(200):
        centres, sds = rng.normal(-2, 0.3, 200), rng.gamma(9, 0.06, 200)
        population = GroupDistribution.mixing(LOG_ODDS, centres, sds)
        found.append(population.rate_quantiles(probabilities))
        claimed.append(quantile_errors(population, centres, sds, probabilities, 200))
    assert np.mean(claimed, axis=0) == pytest.approx(np.std(found, axis=0), rel=0.2)
