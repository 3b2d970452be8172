"""Small made-up analyses for the checks. Those that several tests read are fitted once."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from ratepool.designs.meta import fitting as meta_fitting
from ratepool.designs.meta.trials import Trials, parameter_classes
from ratepool.designs.rates import fitting as rates_fitting
from ratepool.designs.rates.counts import Counts, Grouping
from ratepool.priors import choose_priors
from ratepool.reporting.checks import Tracked, review
from ratepool.reporting.report import Listing, Plot
from ratepool.settings import Sampler, StanAnalysis


def settings(**given):
    return StanAnalysis(**{"name": "a", "model": "any", "data": "a.csv", "seed": 1} | given)


def make_counts(events, trials, predictors=None, groups=None, priors=None):
    predictors, groups, rows = predictors or {}, groups or {}, len(events)
    classes = {"b_Intercept": "Intercept"} | {f"b_{name}": "b" for name in predictors}
    classes |= {f"sd_{name}__Intercept": "sd" for name in groups}
    return Counts(
        np.asarray(events, float),
        np.broadcast_to(trials, rows).astype(float),
        np.column_stack([np.ones(rows), *predictors.values()]),
        ["Intercept", *predictors],
        True,
        np.zeros(rows),
        [
            Grouping(name, [f"{name}{i}" for i in range(max(at) + 1)], np.asarray(at))
            for name, at in groups.items()
        ],
        choose_priors(priors or {}, classes, prior_only=False),
    )


def make_trials(events, totals, moderators=None):
    moderators, names = moderators or {}, [f"study{i}" for i in range(len(events))]
    coefficients = ["Intercept", *moderators]
    return Trials(
        names,
        np.asarray(events, float),
        np.broadcast_to(totals, (len(names), 2)).astype(float),
        np.column_stack([np.ones(len(names)), *moderators.values()]),
        coefficients,
        choose_priors({}, parameter_classes(coefficients), prior_only=False),
    )


def odds_ratio(posterior):
    return np.exp(np.diff(posterior["b"].values[..., 0])[..., 0])


def typical_rate(posterior):
    return expit(posterior["b"].values[..., 0])


def reviewed(data, tree, used, **more):
    """The review of a fit, with its headline and all of its words."""
    of = odds_ratio if isinstance(data, Trials) else typical_rate
    headline = Tracked("Odds ratio", of(tree["posterior"]), 1, of, "ratio")
    if of is typical_rate:
        headline = Tracked("Typical rate", headline.draws, None, of, "rate")
    checked = review(tree, data.priors, {}, {"headline": headline}, used, "unit", **more)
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
    fit = meta_fitting.fit if isinstance(data, Trials) else rates_fitting.fit
    return reviewed(data, fit(data, used, 1), used)


@pytest.fixture(scope="session")
def make():
    return SimpleNamespace(
        counts=make_counts, trials=make_trials, settings=settings, analysis=analyse, review=reviewed
    )


@pytest.fixture(scope="session")
def hospitals():
    """Fifteen groups of two rows. The first is far above the rest, and the last has no trials."""
    rng = np.random.default_rng(1)
    group, x = np.arange(30) // 2, np.tile([0.0, 1.0], 15)
    effects, trials = np.append(3, rng.normal(0, 0.25, 14)), np.where(group == 14, 0, 150)
    events = rng.binomial(trials, expit(-2 + 0.5 * x + effects[group]))
    return analyse(make_counts(events, trials, {"x": x}, {"site": group}))


@pytest.fixture(scope="session")
def trials():
    """Sixteen trials that agree, but for the first, where the treatment does great harm."""
    rng = np.random.default_rng(2)
    log_odds = rng.normal(-2, 0.5, (16, 1)) + np.outer(np.append(2, np.full(15, -0.4)), [0, 1])
    return analyse(make_trials(rng.binomial(500, expit(log_odds)), 500))


@pytest.fixture(scope="session")
def sparse_trials():
    """Three small trials with three events in all."""
    return analyse(make_trials([[0, 0], [0, 1], [1, 1]], [[15, 15], [50, 50], [40, 40]]))
