"""The model that the peers are given is ratepool's. Each test evaluates it from its description alone."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from scipy.special import expit, logsumexp

from benchmarks import simulated
from benchmarks.description import describe_model
from benchmarks.tools import TOOLS
from ratepool.config import load_config
from ratepool.kinds import KINDS
from ratepool.model.densities import log_density
from ratepool.priors import parse_prior

ROWS = simulated.groups(40, mean_size=30).assign(ward=np.arange(40) % 8, site=np.arange(40) % 2)
TRIALS = simulated.trials(5)
ARMS = pd.DataFrame(
    {"study": list("aabbbcc"), "given": list("xyxyzyz"), "events": [3, 5, 8, 6, 9, 2, 4], "total": 20}
)


@pytest.fixture
def load(tmp_path):
    def model_and_description(table, **entry):
        table.to_csv(tmp_path / "data.csv", index=False)
        config = {"analyses": [{"name": "a", "data": "data.csv", "model": "rates", **entry}]}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
        (settings,) = load_config(tmp_path / "config.yaml")
        model = KINDS[settings.model].load(settings).model_input
        return model, describe_model(model)

    return model_and_description


def columns(described, names):
    return described.table.assign(Intercept=1.0)[names].to_numpy()


def design(described):
    return columns(
        described, [it["column"] for it in described.parameters if it["class"] in ("Intercept", "b")]
    )


def log_prior(described, values):
    pairs = zip(described.parameters, values, strict=False)
    return sum(log_density(parse_prior(parameter["prior"]), value) for parameter, value in pairs)


def peers_of(described):
    return [name for name, tool in TOOLS.items() if tool.suits(described) and name != "ratepool"]


def test_rescaled_coefficients_keep_their_means_and_priors(load):
    priors = {"Intercept": "normal(-1, 2)", "b": "normal(0.3, 0.5)"}
    model, described = load(ROWS.assign(x=50 + 9 * ROWS.x), formula="events | rate(total) ~ x", priors=priors)
    theirs = np.random.default_rng(1).normal(size=(2, 6))
    intercept, slope = described.to_ours @ theirs
    x = model.design[:, [1]]
    means = np.exp(design(described) @ theirs + described.table[["shift"]].to_numpy())
    assert means == pytest.approx(ROWS[["total"]].to_numpy() * np.exp(intercept + slope * x))
    ours = stats.norm.logpdf(intercept + slope * x.mean(), -1, 2) + stats.norm.logpdf(slope, 0.3, 0.5)
    assert np.ptp(log_prior(described, theirs) - ours) < 1e-8
    assert peers_of(described) == ["brms", "bambi-non-centred"]


@pytest.mark.parametrize(
    ("outcome", "holds"), [("events | rate(total) ~ x", "n"), ("events ~ x + offset(log(total))", "shift")]
)
def test_only_rate_scales_the_shape(load, outcome, holds):
    _, described = load(ROWS, formula=outcome, family="negbinomial")
    assert set(described.table) == {"y", "x1", holds}


@pytest.mark.parametrize(("bar", "terms"), [("|", [["Intercept", "z1"]]), ("||", [["Intercept"], ["z1"]])])
def test_only_correlated_slopes_share_a_term_and_rule_out_bambi(load, bar, terms):
    _, described = load(ROWS, formula=f"events | trials(total) ~ x + (1 + x {bar} ward)")
    assert [term["columns"] for term in described.terms] == terms
    assert described.table.z1.tolist() == ROWS.x.tolist()
    assert ("bambi-centred" in peers_of(described)) == (bar == "||")


@pytest.mark.parametrize("measure", ["odds_ratio", "risk_ratio"])
def test_the_arms_give_the_likelihood_that_ratepool_integrates(load, measure):
    model, described = load(TRIALS, **simulated.TRIALS, measure=measure)
    table, effect = described.table, -0.4
    eta = (
        design(described) @ np.linalg.solve(described.to_ours, [effect - 0.1, 0])[:1]
        + 0.1 * table.z1.to_numpy()
    )
    base, step = np.linspace(-10, 5, 3001, retstep=True)
    base = base[:, None]
    if described.family == "risk_ratio":
        eta = eta + np.arcsinh(np.exp(base) * np.sinh(eta))
    by_study = stats.binom.logpmf(table.y, table.n, expit(base + eta)).reshape(len(base), -1, 2).sum(axis=2)
    theirs = logsumexp(by_study + stats.norm.logpdf(base, *described.baseline["arguments"]), axis=0, b=step)
    assert theirs == pytest.approx(model.contrasts.curves.at(np.arange(5), np.full(5, effect)), abs=1e-3)


def test_estimates_are_given_in_the_priors_unit_with_tau_as_sigma(load):
    table = pd.DataFrame({"study": list("abc"), "gain": [120.0, 340, 90], "se": [80.0, 100, 60]})
    effect = {"estimate": "gain", "se": "se"}
    model, described = load(table, model="meta", study="study", effect=effect, measure="difference")
    assert described.to_ours == pytest.approx(model.unit * np.eye(2))
    assert model.unit * described.table[["y", "n"]].to_numpy() == pytest.approx(
        table[["gain", "se"]].to_numpy()
    )
    assert [(it["class"], it["prior"]) for it in described.parameters] == [
        ("Intercept", "normal(0, 2.5)"),
        ("sigma", "student_t(3, 0, 0.5)"),
    ]


def test_a_network_keeps_its_deviations_and_priors(load):
    arms = {"treatment": "given", "events": "events", "total": "total"}
    model, described = load(ARMS, model="network", study="study", arms=arms, reference="x")
    (term,) = described.terms
    weights = np.zeros((len(ARMS), 4))
    for group, column in zip(term["groups"], term["columns"], strict=True):
        weights[range(len(ARMS)), described.table[group]] += described.table[column]
    together = ARMS.study.to_numpy()[:, None] == ARMS.study.to_numpy()
    assert weights @ weights.T == pytest.approx((np.eye(len(ARMS)) - together / together.sum(axis=0)) / 2)
    theirs = np.random.default_rng(1).normal(size=(3, 6))
    ours = described.to_ours[:3, :3] @ theirs
    assert design(described) @ theirs == pytest.approx(model.design @ ours)
    assert np.ptp(log_prior(described, theirs) - stats.norm.logpdf(ours, 0, 2.5 / 2**0.5).sum(axis=0)) < 1e-8
