"""The engine's form of a network is the stated model, which is written out here arm by arm."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import helmert
from scipy.special import expit, logsumexp

from ratepool.designs.meta.data import load as load_pairwise
from ratepool.designs.meta.settings import Settings as PairwiseSettings
from ratepool.engine.sampling import sample
from ratepool.engine.units import Units
from ratepool.fitting.posterior import flat
from ratepool.reporting.summary import mcse_quantile
from ratepool.settings import Sampler
from tests.samplers.test_log_density import assert_same_sampled

STUDY = np.array([0, 0, 1, 1, 1, 2, 2, 3, 3, 3, 3])
TREATMENT = np.array([0, 1, 0, 2, 3, 1, 2, 0, 1, 2, 3])
EVENTS, TOTAL = (
    np.array([0, 0, 3, 9, 1, 150, 90, 12, 7, 0, 5]),
    np.array([9, 8, 40, 45, 20, 900, 950, 12, 11, 9, 30]),
)
DOSE = np.array([1.0, 4, 2, 7])
ARMS = pd.DataFrame({"study": STUDY, "treatment": TREATMENT, "dose": DOSE[STUDY]})
OUTCOMES = {
    "counts": ARMS.assign(events=EVENTS, total=TOTAL),
    "rates": ARMS.assign(events=EVENTS, time=TOTAL),
    "means": ARMS.assign(mean=100 + 3 * np.sin(EVENTS), sd=4 + STUDY + TREATMENT, total=TOTAL),
}


def centred(values):
    return values - pd.Series(values).groupby(STUDY).transform("mean").to_numpy()


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_log_density_in_stan(outcome, read):
    rows = OUTCOMES[outcome]
    model, unit = read(rows, moderators="dose")[1].model_input, 1
    if outcome == "means":
        unit = np.median(
            [np.average(it["sd"] ** 2, weights=it["total"] - 1) ** 0.5 for _, it in rows.groupby("study")]
        )

    def log_density(values):
        d, slope, (tau,), mu, contrasts = np.split(unit * values, [4, 8, 9, 13])
        by_study = np.split(contrasts, [1, 3, 4])
        deviations = np.concatenate([helmert(len(own) + 1).T @ own for own in by_study]) / 2**0.5
        eta = mu[STUDY] + centred(d[TREATMENT] + slope[TREATMENT] * (DOSE - DOSE.mean())[STUDY]) + deviations
        terms = [
            stats.norm.logpdf(d, 0, unit * 2.5 / 2**0.5),
            stats.norm.logpdf(slope, 0, unit * 2.5 / 2**0.5 / (2 * DOSE.std())),
            [stats.t.logpdf(tau, 3, 0, unit * 0.5)],
        ]
        for study in range(4):  # independent deviations less their mean have this singular normal
            own = deviations[study == STUDY]
            covariance = tau**2 / 2 * (np.eye(len(own)) - 1 / len(own))
            terms.append([stats.multivariate_normal.logpdf(own, cov=covariance, allow_singular=True)])
        if outcome == "means":
            terms.append(stats.norm.logpdf(centred(rows["mean"].to_numpy()), eta, rows["sd"] / TOTAL**0.5))
        else:
            rate = TOTAL * np.exp(eta) * EVENTS.sum() / TOTAL.sum()
            counts = stats.binom(TOTAL, expit(eta)) if outcome == "counts" else stats.poisson(rate)
            terms += [counts.logpmf(EVENTS), stats.norm.logpdf(mu, 0, 10)]
        return np.concatenate(terms).sum()

    assert_same_sampled(model, log_density)


def test_a_study_s_likelihood_with_its_effects_integrated_out(read):
    """On grids: given the baseline less the mean deviation, the arms are independent. Only changes matter."""
    b, tau = (
        np.array([[0.0, -0.3, 0.2, 0.1], [0.5, -0.5, -1, 0.4], [0, 0, 0, 0]]),
        np.array([[0.3], [0.9], [0.6]]),
    )
    found = Units.of(read(OUTCOMES["counts"])[1].model_input).log_marginal({"b": b, "sd": tau})
    level, z, expected = np.linspace(-50, 5, 1101), np.linspace(-9, 9, 361)[:, None, None], np.empty((3, 4))
    for draw, study in np.ndindex(3, 4):
        own, sd = study == STUDY, tau[draw, 0] / 2**0.5
        eta = level[:, None] + centred(b[draw, TREATMENT])[own] + sd * z
        arms = logsumexp(EVENTS[own] * eta - TOTAL[own] * np.logaddexp(0, eta) - z**2 / 2, axis=0)
        prior = stats.norm.logpdf(level, 0, (100 - sd**2 / own.sum()) ** 0.5)
        expected[draw, study] = logsumexp(arms.sum(axis=1) + prior)
    assert found[1:] - found[0] == pytest.approx(expected[1:] - expected[0], abs=0.03)


@pytest.mark.parametrize("outcome", ["counts", "rates", "means"])
def test_two_treatments_give_the_pairwise_answer(outcome, read, simulate):
    rows = simulate(np.random.default_rng(1), 8, 2, baseline=-3, sizes=(20, 150), means=outcome == "means")
    rows = rows.rename(columns={"total": "time"} if outcome == "rates" else {})
    settings, data = read(rows)
    arms = settings.arms.model_dump(exclude_none=True) | {"control": "t0"}
    pairwise = load_pairwise(
        PairwiseSettings(name="a", model="meta", data=settings.data, study="study", arms=arms)
    )
    ours, theirs = (
        sample(each.model_input, Sampler(chains=2), 1, 2)["posterior"] for each in (data, pairwise)
    )
    for one, other in ((np.diff(ours["b"]), theirs["b"].values), (ours["sd"].values, theirs["sd"].values)):
        for share in (0.025, 0.5, 0.975):
            error = np.hypot(*(mcse_quantile(each[..., 0], share) for each in (one, other)))
            assert np.quantile(one, share) == pytest.approx(np.quantile(other, share), abs=4 * error)


def test_the_published_smoking_figures(read, smoking):
    """Dias et al., NICE DSU Technical Support Document 4, whose prior on tau was uniform up to 5."""
    data = read(smoking, priors={"effect": "normal(0, 100)", "tau": "normal(0, 100)"})[1]
    posterior = sample(data.model_input, Sampler(), 1, 2)["posterior"]
    d = pd.Series(flat(posterior["b"]).mean(axis=0), data.names)
    assert list(d[["self-help", "individual", "group"]] - d["none"]) == pytest.approx(
        [0.49, 0.84, 1.10], abs=0.02
    )
    assert np.median(posterior["sd"]) == pytest.approx(0.82, abs=0.02)
