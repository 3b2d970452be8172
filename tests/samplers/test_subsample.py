"""A few weighted rows against all of them."""

import json

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import expit, softmax

from ratepool.engine import sampling
from ratepool.engine.integrated import MANY_ROWS, can_integrate
from ratepool.engine.pilot import fit_pilot
from ratepool.engine.subsample import subsample
from ratepool.engine.tolerance import pilot_terms
from ratepool.engine.units import Units
from ratepool.fitting.posterior import flat, with_effects
from ratepool.reporting.checks.verdict import attempts
from ratepool.settings import Sampler

QUICK = Sampler(chains=2, draws=1000)


def patients(make_counts, family="binomial", slope=False, size=30_000):
    """A skewed predictor and a rare one. Of eight wards, one has five patients and one has no events.

    With `slope`, each ward has its own for the skewed predictor, and events.
    """
    rng = np.random.default_rng(0)
    ward = np.append(np.zeros(5, int), rng.choice(np.arange(1, 8), size - 5))
    x, rare = rng.lognormal(0, 0.5, size), 1.0 * (rng.random(size) < 0.002)
    eta = -2 + 0.4 * x + rare + rng.normal(0, 0.4, 8)[ward] + slope * rng.normal(0, 0.1, 8)[ward] * x
    events = rng.binomial(1, expit(eta)) if family == "binomial" else rng.poisson(np.exp(eta))
    if slope:
        return make_counts(events, 1, [(ward, {"Intercept": 1, "x": x}, [0, 1])], [x, rare], family=family)
    return make_counts(events * (ward != 7), 1, [ward], [x, rare], family=family)


def log_likelihood(rows, b, r):
    """By draw, from the definitions."""
    term = rows.groupings[0]
    eta = b @ rows.design.T + (r[:, term.places] * term.design).sum(axis=-1)
    normaliser = np.log1p(np.exp(eta)) if rows.family_name == "binomial" else np.exp(eta)
    return eta @ rows.events - normaliser @ rows.trials


@pytest.mark.parametrize(("family", "slope"), [("binomial", False), ("poisson", True)])
def test_they_have_the_likelihood_of_the_whole_over_the_posterior(make_counts, family, slope):
    model = patients(make_counts, family, slope)
    tree = sampling.sample(model, QUICK, 1, 1)
    rows, uncentre = sampling.sampler_rows(model)
    fewer = subsample(rows, pilot_terms(fit_pilot(rows))).rows
    assert tree.attrs["weighted_rows"] == len(fewer.events) < 3000
    b, r = (flat(with_effects(tree)[name])[::20] for name in ("b", "r"))
    errors = log_likelihood(fewer, b @ np.linalg.inv(uncentre).T, r) - log_likelihood(model, b, r)
    assert errors.std() < 0.002


def test_a_fit_has_the_posterior_of_a_grid_over_every_row(make_counts):
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    x -= x.mean()
    events = rng.binomial(1, expit(-2 + 0.5 * x))
    tree = sampling.sample(make_counts(events, 1, covariates=[x]), QUICK, 1, 1)
    assert tree.attrs["weighted_rows"] < 600
    levels, slopes = np.linspace(-2.25, -1.75, 21), np.linspace(0.25, 0.75, 21)
    eta = levels[:, None, None] + slopes[:, None] * x
    mass = softmax(
        eta @ events - np.log1p(np.exp(eta)).sum(axis=-1) + stats.t.logpdf(levels, 3, 0, 2.5)[:, None]
    )
    for at, grid in enumerate((levels, slopes)):
        draws, weights = tree["posterior/b"].values[..., at], mass.sum(axis=1 - at)
        mean = weights @ grid
        assert abs(draws.mean() - mean) < 4 * array_stats.mcse(draws, method="mean")
        assert abs(draws.std() - np.sqrt(weights @ (grid - mean) ** 2)) < 4 * array_stats.mcse(
            draws, method="sd"
        )


def test_rows_that_were_chosen_far_from_the_posterior_are_found_out(make_counts, monkeypatch):
    monkeypatch.setattr(sampling, "pilot_terms", lambda pilot: pilot.terms + np.ones((2, 1)))
    tree = sampling.sample(patients(make_counts), QUICK, 1, 1)
    first, *_, last = json.loads(tree.attrs["attempts"])
    assert first["trouble"][0]["kind"] == "subsample" and not last["trouble"]
    assert "weighted rows were too few" in attempts(tree)[0]["trouble"]


def test_a_few_groups_are_sampled_however_many_rows_they_have(make_counts):
    rows = sampling.sampler_rows(patients(make_counts))[0]
    assert len(rows.events) > MANY_ROWS and not can_integrate(rows, fit_pilot(rows))


def test_each_unit_is_predicted_as_from_all_its_rows(make_counts):
    model = patients(make_counts)
    tree = sampling.sample(model, QUICK, 1, 1)
    whole, fewer = Units.of(model), Units.of(model, tree)
    assert fewer.cells < whole.cells / 10
    draws = {name: flat(tree["posterior"][name])[::400] for name in ("b", "sd")}
    np.testing.assert_allclose(fewer.log_marginal(draws), whole.log_marginal(draws), atol=0.002)
    np.testing.assert_allclose(fewer.tails(draws), whole.tails(draws), rtol=0.01)
