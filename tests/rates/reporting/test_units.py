import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

from ratepool.designs.rates.reporting import units
from ratepool.designs.rates.reporting.funnel import funnel, rate_distribution
from ratepool.designs.rates.reporting.scales import LOG_ODDS
from ratepool.designs.rates.reporting.sections.cells import with_errors

FORMULA = "falls | trials(n) ~ sex + age + offset(log(years)) + (1 | clinic) + (1 | doctor)"


def by_row(visits, fit):
    """Draws x rows of the fixed part, and of each grouping's effect."""
    fixed = fit.b @ [np.ones(len(visits)), visits["sex"] == "M", visits["age"]] + np.log(
        visits["years"].values
    )
    clinic, doctor = (pd.factorize(visits[name])[0] for name in ("clinic", "doctor"))
    return fixed, {"clinic": fit.r[:, clinic], "doctor": fit.r[:, 5 + doctor]}


@pytest.mark.parametrize("chunk", [1000, units.CHUNK])
@pytest.mark.parametrize(("position", "name"), [(0, "clinic"), (1, "doctor")])
def test_each_unit_matches_a_loop_over_its_rows(visits, made_up, monkeypatch, position, name, chunk):
    monkeypatch.setattr(units, "CHUNK", chunk)
    fit = made_up(visits, FORMULA)
    table = units.unit_table(fit.model, units.Cells.of(fit.model), position, fit.words, 0.9)
    fixed, effects = by_row(visits, fit)
    log_odds, own = fixed + sum(effects.values()), fit.r[:, :5] if name == "clinic" else fit.r[:, 5:]
    ranks = stats.rankdata(-own, axis=1)
    assert table["unit"].tolist() == visits[name].unique().tolist()
    for place, unit in table[table["trials"] > 0].iterrows():
        rows = (visits[name] == unit["unit"]).to_numpy()
        events, trials = visits["falls"][rows].sum(), visits["n"][rows].to_numpy()
        adjusted = expit(log_odds[:, rows]) @ trials / trials.sum()
        typical = expit(log_odds - effects[name])[:, rows]
        expected = np.median(typical, axis=0) @ trials
        ordered = np.sort(adjusted)
        wanted = {
            "raw_rate": events / trials.sum(),
            "adjusted_mean": adjusted.mean(),
            "adjusted_lower": np.quantile(adjusted, 0.05),
            "adjusted_hdi_lower": ordered[np.argmin(ordered[360:] - ordered[:40])],
            "expected": expected,
            "observed_over_expected": events / expected,
            "adjusted_over_expected_upper": np.quantile(adjusted * trials.sum() / (typical @ trials), 0.95),
            "odds_ratio_median": np.exp(np.median(own[:, place])),
            "p_above_typical": np.mean(own[:, place] > 0),
            "rank_upper": round(np.quantile(ranks[:, place], 0.95)),
            "p_highest": np.mean(own.argmax(axis=1) == place),
            "p_lowest": np.mean(own.argmin(axis=1) == place),
        }
        assert unit[list(wanted)].to_dict() == pytest.approx(wanted)


def test_a_unit_with_no_trials_has_an_estimate_and_no_raw_rate(visits, made_up):
    fit = made_up(visits, FORMULA)
    idle = units.unit_table(fit.model, units.Cells.of(fit.model), 0, fit.words, 0.9).iloc[3]
    fixed, effects = by_row(visits, fit)
    rates = expit(fixed + sum(effects.values()))[:, visits["clinic"] == "Idle"]
    assert idle["adjusted_mean"] == pytest.approx(rates.mean())
    assert idle["expected"] == 0 and idle[["raw_rate", "observed_over_expected"]].isna().all()


def test_wrong_calls_are_counted_jointly(visits, made_up):
    fit = made_up(visits, FORMULA)
    cells = units.Cells.of(fit.model)
    table = units.unit_table(fit.model, cells, 0, fit.words, 0.5)
    lower, upper = np.quantile(fit.r[:, :5], [0.25, 0.75], axis=0)
    right = np.hstack([fit.r[:, :5][:, lower > 0] > 0, fit.r[:, :5][:, upper < 0] < 0])
    found = units.standing(fit.model, cells, 0, table)
    assert (found["above"], found["below"]) == ((lower > 0).sum(), (upper < 0).sum())
    assert found["wrong_calls"] == pytest.approx((1 - right.mean(axis=0)).sum()) and found["wrong_calls"] > 0
    assert found["p_all_right"] == pytest.approx(right.all(axis=1).mean())


def test_panels_divide_a_unit_by_its_rows(visits, made_up):
    fit = made_up(visits, FORMULA, labels={"levels": {"sex": {"M": "men"}}})
    table = units.panel_table(fit.model, units.Cells.of(fit.model), 0, ["sex"], fit.words, 0.9)
    fixed, effects = by_row(visits, fit)
    rows = (visits["clinic"] == "007") & (visits["sex"] == "M")
    rates = expit(fixed + sum(effects.values()))[:, rows].mean(axis=0)
    found = table.set_index(["panel", "unit"]).loc[("sex: men", "007")]
    assert len(table) == 10 and found["events"] == visits["falls"][rows].sum()
    assert found["adjusted_mean"] == pytest.approx(np.average(rates, weights=visits["n"][rows]))


def counted(events, trials, rate):
    expected = trials * rate
    columns = {"trials": trials, "expected": expected, "chance_variance": expected * (1 - rate)}
    return pd.DataFrame(columns).assign(observed_over_expected=events / expected)


def test_funnel_limits_hold_their_share_of_units():
    rng = np.random.default_rng(1)
    trials = rng.integers(100, 5000, 40_000)
    alike = rng.binomial(trials, 0.1)
    shape = funnel(LOG_ODDS, counted(alike, trials, 0.1), np.full(100, 0.5))
    mid_p = stats.binom.sf(alike, trials, 0.1) + stats.binom.pmf(alike, trials, 0.1) / 2
    assert shape.as_rates and np.allclose(shape.points["funnel_size"], trials)
    assert np.mean((shape.points["chance_95"] == "above") != (mid_p < 0.025)) < 0.001
    assert np.mean(shape.points["chance_998"] != "inside") == pytest.approx(0.002, abs=0.0007)

    varied = rng.binomial(trials, expit(rng.normal(logit(0.1), 0.5, len(trials))))
    sides = funnel(LOG_ODDS, counted(varied, trials, 0.1), np.full(100, 0.5)).points["variation_95"]
    assert [np.mean(sides == side) for side in ("above", "below")] == pytest.approx([0.025] * 2, abs=0.003)


def test_funnel_limits_allow_for_different_expected_rates():
    rng = np.random.default_rng(1)
    trials, rates = rng.integers(100, 5000, 40_000), rng.uniform(0.02, 0.8, 40_000)
    shape = funnel(LOG_ODDS, counted(rng.binomial(trials, rates), trials, rates), np.full(100, 0.5))
    outside = shape.points["chance_95"] != "inside"
    assert not shape.as_rates
    assert [outside[rates < 0.4].mean(), outside[rates >= 0.4].mean()] == pytest.approx([0.05] * 2, abs=0.005)


def test_the_distribution_counts_every_unit():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"raw_rate": [np.nan, *rng.beta(1, 9, 999)], "adjusted_mean": rng.beta(10, 90, 1000)}
    )
    assert rate_distribution(table)[["raw", "adjusted"]].sum().tolist() == [999, 1000]


def test_a_units_errors_match_the_spread_over_repeats():
    noise = np.random.default_rng(1).normal(size=(1000, 1001))
    repeats = (noise[:, 1:] + noise[:, :-1]) / 2  # half as many effective draws
    assert np.median(units.batch_ess(repeats)) == pytest.approx(500, rel=0.1)
    row = with_errors(0, -1.96, 1.96, 1001, 0.95)
    spread = np.quantile(noise, [0.5, 0.975], axis=1).std(axis=1)
    assert [row["mcse_median"], row["mcse_upper"]] == pytest.approx(spread, rel=0.1)
