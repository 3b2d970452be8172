"""Small made-up analyses for the checks. Those that several tests read are fitted once."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from ratepool.engine import crossvalidation, fit
from ratepool.reporting.checks import Nouns, Tracked, review
from ratepool.reporting.report import Listing, Plot
from ratepool.settings import Sampler, StanAnalysis


def settings(**given):
    return StanAnalysis(**{"name": "a", "model": "any", "data": "a.csv", "seed": 1} | given)


def odds_ratio(posterior):
    return np.exp(posterior["b"].sel(coefficient="treated_Intercept").values - posterior["b"].values[..., 0])


def typical_rate(posterior):
    return expit(posterior["b"].values[..., 0])


def reviewed(data, tree, used, **more):
    """The review of a fit, with its headline and all of its words."""
    of = odds_ratio if data.compared is not None else typical_rate
    headline = Tracked("Odds ratio", of(tree["posterior"]), 1, of, "ratio")
    if of is typical_rate:
        headline = Tracked("Typical rate", headline.draws, None, of, "rate")
    checked = review(
        tree, data, {}, {"headline": headline}, used, Nouns("unit" if data.units else "row"), **more
    )
    blocks = [block for section in checked.sections for block in section.blocks]
    words = [
        block.finding if isinstance(block, Plot) else block.caption if isinstance(block, Listing) else block
        for block in blocks
    ]
    return SimpleNamespace(
        data=data,
        tree=tree,
        settings=used,
        headline=headline,
        review=checked,
        tables=checked.tables,
        blocks=blocks,
        text=" ".join(words),
    )


def analyse(data, **given):
    used = settings(**{"sampler": Sampler(chains=2, draws=2000)} | given)
    return reviewed(data, fit(data, used, 1), used)


@pytest.fixture(scope="session")
def make(model_of):
    return SimpleNamespace(
        counts=model_of.counts, trials=model_of.trials, settings=settings, analysis=analyse, review=reviewed
    )


@pytest.fixture(scope="session")
def hospitals(model_of):
    """Fifteen groups of two rows. The first is far above the rest, and the last has no trials."""
    rng = np.random.default_rng(1)
    group, x = np.arange(30) // 2, np.tile([0.0, 1.0], 15)
    effects, trials = np.append(3, rng.normal(0, 0.25, 14)), np.where(group == 14, 0, 150)
    events = rng.binomial(trials, expit(-2 + 0.5 * x + effects[group]))
    return analyse(model_of.counts(events, trials, {"x": x}, {"site": group}))


@pytest.fixture(scope="session")
def trials(model_of):
    """Sixteen trials that agree, but for the first, where the treatment does great harm."""
    rng = np.random.default_rng(2)
    log_odds = rng.normal(-2, 0.5, (16, 1)) + np.outer(np.append(2, np.full(15, -0.4)), [0, 1])
    return analyse(model_of.trials(rng.binomial(500, expit(log_odds)), 500))


@pytest.fixture(scope="session")
def sparse_trials(model_of):
    """Three small trials with three events in all, for the checks of priors."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(crossvalidation, "MOST_REFITS", 0)
        return analyse(model_of.trials([[0, 0], [0, 1], [1, 1]], [[15, 15], [50, 50], [40, 40]]))
