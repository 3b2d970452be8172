"""What a narrower and a wider prior on tau give, and the prior on tau that the arm-based model implies."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta.reporting.population import StudyPopulation
from ratepool.designs.meta.reporting.subsets import Subsets
from ratepool.fitting.importance import effective_k, pareto_limit, smoothed_weights
from ratepool.model.densities import log_density
from ratepool.model.glmm import Model
from ratepool.priors import Prior
from ratepool.reporting.checks.tracked import reweighted
from ratepool.reporting.summary import histogram

FACTORS = {"narrower": 0.5, "as_set": 1.0, "wider": 2.0}
SIMULATED = 200_000
MODERATE = 0.5  # on the log odds ratio, most meta-analyses have a smaller tau


def reweighted_priors(prior: Prior, effect: Floats, tau: Floats, interval: float) -> pd.DataFrame:
    """The contrast-based model's own draws under each prior. Estimates from unreliable weights are empty."""
    priors = [prior.scaled(factor) for factor in FACTORS.values()]
    logs = np.transpose([log_density(each, tau.ravel(), 0) for each in priors])
    log_weights, pareto_k = smoothed_weights(logs - log_density(prior, tau.reshape(-1, 1), 0))
    of_effect, of_tau = (reweighted(draws, draws, np.exp(log_weights), interval) for draws in (effect, tau))
    table = of_effect.join(of_tau.add_prefix("tau_"))
    table[effective_k(log_weights, pareto_k) > pareto_limit(len(logs))] = np.nan
    return _labelled(table, priors)


def default_priors(subsets: Subsets) -> pd.DataFrame:
    """The default model under each prior, to set beside the arm-based one."""
    priors = [subsets.priors["tau"].scaled(factor) for factor in FACTORS.values()]
    return _labelled(pd.DataFrame([subsets.estimate(subsets.compared, prior) for prior in priors]), priors)


def implied_prior(model: Model, default: Prior, tau: Floats) -> pd.DataFrame:
    """Binned densities of tau: its posterior, the prior that the arms' priors imply, and the default."""
    rng, (lkj,) = np.random.default_rng(0), model.priors_on("cor")
    sds = [_quantile(prior, rng.random(SIMULATED)) for prior in model.priors_on("sd")]
    cor = 2 * rng.beta(lkj.arguments[0], lkj.arguments[0], SIMULATED) - 1
    implied = StudyPopulation(cor, cor, sds[0], sds[1], cor).tau
    limits = 0.0, MODERATE * max(4, 2 * np.ceil(np.quantile(tau, 0.95) / (2 * MODERATE)))
    table = histogram(tau, 40, limits).rename(columns={"density": "posterior"})
    return table.assign(
        implied=histogram(implied, 40, limits)["density"],
        default=np.exp(log_density(default, (table["left"] + table["right"]) / 2, 0)),
        implied_below_moderate=np.mean(implied < MODERATE),
        default_below_moderate=np.mean(_quantile(default, np.arange(0.5, SIMULATED) / SIMULATED) < MODERATE),
    )


def _quantile(prior: Prior, probability: Floats) -> Floats:
    """Of a prior that is truncated at zero."""
    values = np.geomspace(1e-8, 1e8, 8001)
    mass = np.exp(log_density(prior, values, 0)) * values
    return np.interp(probability, (mass.cumsum() - mass / 2) / mass.sum(), values)


def _labelled(table: pd.DataFrame, priors: list[Prior]) -> pd.DataFrame:
    table.insert(0, "priors", list(FACTORS))
    table.insert(1, "prior", [str(prior.rounded()) for prior in priors])
    return table
