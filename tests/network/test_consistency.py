"""The quick fits behind the consistency checks, against slow ones; and how often they raise an alarm."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from ratepool.designs.network.model import effects_of, network_model
from ratepool.designs.network.reporting.consistency import Evidence, judgement
from ratepool.engine.sampling import sample
from ratepool.fitting.posterior import flat
from ratepool.settings import Sampler

SHARES = [0.025, 0.5, 0.975]
PRIOR_TAUS = 0.5 * np.abs(stats.t.ppf(np.linspace(0.5005, 0.99, 200), 3))


def evidence_of(data, fitted=True):
    """Unless `fitted`, the prior's draws place the grid of tau."""
    if not fitted:
        return Evidence.of(data.network, data.model_input, np.zeros(len(data.names)), PRIOR_TAUS)
    posterior = sample(data.model_input, Sampler(chains=2, draws=600, retries=0), 1, 1)["posterior"]
    return Evidence.of(
        data.network, data.model_input, flat(posterior["b"]).mean(axis=0), posterior["sd"].values
    )


def judged(evidence):
    return judgement(list(evidence.splits()), *evidence.designs())[1].iloc[0]


def split_in_stan(data, split, draws=2500):
    """Draws of the direct and the indirect estimate. The direct studies' two arms become new treatments."""
    network, pair = data.network, [split.first, split.second]
    is_direct = network.has[:, pair].all(axis=1)[network.study]
    renamed = np.where(is_direct, len(data.names) + (network.treatment == split.second), network.treatment)
    apart = replace(network, treatments=[*data.names, "first", "second"], treatment=renamed)
    apart = apart.only(~is_direct | np.isin(network.treatment, pair))
    none = np.zeros((len(apart.studies), 0))
    model = network_model(apart, effects_of(apart, [], none, []), none, data.priors, is_common=False)
    b = flat(sample(model, Sampler(chains=2, draws=draws), 1, 2)["posterior"]["b"])
    return b[:, -1] - b[:, -2], b[:, split.second] - b[:, split.first]


@pytest.mark.parametrize(
    "pair", [("group", "none"), ("group", "individual")], ids=["a zero cell", "three arms"]
)
def test_a_split_is_near_to_one_that_is_sampled(pair, read, smoking):
    data = read(smoking)[1]
    [split] = [
        it for it in evidence_of(data).splits() if (data.names[it.first], data.names[it.second]) == pair
    ]
    direct, indirect = split_in_stan(data, split)
    for quick, draws in (
        (split.direct, direct),
        (split.indirect, indirect),
        (split.difference, direct - indirect),
    ):
        assert list(map(quick.quantile, SHARES)) == pytest.approx(
            np.quantile(draws, SHARES), abs=0.2 * draws.std()
        )


def test_the_designs_test_is_the_fall_in_cochran_s_q(read, simulate):
    """Under a common effect, by plain weighted least squares with a column for each study."""
    rows = simulate(np.random.default_rng(2), 25, 4, tau=0.1, means=True)
    data = read(rows, pooling="common")[1]
    design = rows.groupby("study")["treatment"].transform(lambda own: " ".join(sorted(own)))

    def fit(effects):
        root = rows["total"].to_numpy() ** 0.5
        columns = root[:, None] * np.hstack([pd.get_dummies(rows["study"]), pd.get_dummies(effects)])
        b, _, rank, _ = linalg.lstsq(columns, root * rows["mean"], cond=1e-10)
        return np.sum((root * rows["mean"] - columns @ b) ** 2), rank

    (q, rank), (within, full) = fit(rows["treatment"]), fit(design + rows["treatment"])
    df, tail = Evidence.of(data.network, data.model_input, np.zeros(4), None).designs()
    assert (df, tail) == (full - rank, pytest.approx(stats.chi2.sf(q - within, df), rel=1e-4))


def test_a_loop_within_one_study_is_no_indirect_evidence(read):
    rows = "study,treatment,events,total / A,a,3,40 / A,b,7,41 / A,c,9,40 / B,c,5,30 / B,d,6,32"
    assert judged(evidence_of(read(rows)[1], fitted=False))["judgement"] == "not_testable"


def test_a_planted_conflict_is_found_and_named(analyse, simulate):
    found = analyse(simulate(np.random.default_rng(0), 60, 5, tau=0.15, conflict=1.2), event_is="good")
    worst = found.tables["direct_indirect"].nsmallest(1, "tail_probability").iloc[0]
    assert (worst["treatment"], worst["versus"], worst["conflict"]) == ("t2", "t1", True)
    assert worst["difference_lower"] < np.exp(1.2) < worst["difference_upper"]
    assert "conflict for t2 vs t1" in found.report.misfits[0]
    assert found.report.misfits[0] in found.report.answer
    assert "best" not in " ".join(found.report.answer)


def test_consistent_networks_rarely_raise_an_alarm(read, simulate):
    rng = np.random.default_rng(0)
    networks = (read(simulate(rng, 20, 4, means=at % 2))[1] for at in range(60))
    alarms = sum(judged(evidence_of(data, fitted=False))["judgement"] == "inconsistent" for data in networks)
    assert stats.binom.sf(alarms - 1, 60, 0.05) > 0.01


SCENARIOS = {  # how many consistent networks, and of what sort
    "small": (200, {"studies": 10, "treatments": 4}),
    "usual": (200, {"studies": 40, "treatments": 8}),
    "rare events": (100, {"studies": 40, "treatments": 8, "baseline": -4.5, "sizes": (30, 200)}),
    "varied means": (100, {"studies": 40, "treatments": 8, "means": True, "tau": 0.8}),
}


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_rates_of_alarms(scenario, read, simulate):
    """Prints the figures in docs/networks.md."""
    (count, sort), rng, alarms = SCENARIOS[scenario], np.random.default_rng(0), []
    for conflict, networks in ((0, count), (1, count // 4)):
        data = (read(simulate(rng, **sort, conflict=conflict))[1] for _ in range(networks))
        alarms.append(sum(judged(evidence_of(each))["judgement"] == "inconsistent" for each in data))
        print(f"\n{scenario}, with a conflict of {conflict}: alarms in {alarms[-1]} of {networks}")
    assert stats.binom.sf(alarms[0] - 1, count, 0.05) > 0.01
