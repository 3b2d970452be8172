import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from ratepool.designs.rates.reporting import units
from ratepool.designs.rates.reporting.sections.cells import with_errors
from ratepool.engine import chunks

FORMULA = "falls | trials(n) ~ sex + age + offset(log(years)) + (1 | clinic) + (1 | doctor)"


def by_row(visits, fit):
    """Draws x rows of the fixed part, and of each grouping's effect."""
    fixed = fit.b @ [np.ones(len(visits)), visits["sex"] == "M", visits["age"]] + np.log(
        visits["years"].values
    )
    clinic, doctor = (pd.factorize(visits[name])[0] for name in ("clinic", "doctor"))
    return fixed, {"clinic": fit.r[:, clinic], "doctor": fit.r[:, 5 + doctor]}


@pytest.mark.parametrize("chunk", [1000, chunks.CHUNK])
@pytest.mark.parametrize(("position", "name"), [(0, "clinic"), (1, "doctor")])
def test_each_unit_matches_a_loop_over_its_rows(visits, made_up, monkeypatch, position, name, chunk):
    monkeypatch.setattr(chunks, "CHUNK", chunk)
    fit = made_up(visits, FORMULA)
    table = units.unit_table(fit.model, units.DistinctRows.of(fit.model), position, fit.words, 0.9)
    fixed, effects = by_row(visits, fit)
    log_odds, own = fixed + sum(effects.values()), fit.r[:, :5] if name == "clinic" else fit.r[:, 5:]
    ranks = stats.rankdata(-own, axis=1)
    assert table["unit"].tolist() == visits[name].unique().tolist()
    for place, unit in table[table["trials"] > 0].iterrows():
        rows = (visits[name] == unit["unit"]).to_numpy()
        events, trials = visits["falls"][rows].sum(), visits["n"][rows].to_numpy()
        adjusted = expit(log_odds[:, rows]) @ trials / trials.sum()
        typical = expit(log_odds - effects[name])[:, rows]
        standardised = (
            adjusted * trials.sum() / (typical @ trials) * visits["falls"].sum() / visits["n"].sum()
        )
        ordered = np.sort(adjusted)
        wanted = {
            "raw_rate": events / trials.sum(),
            "adjusted_mean": adjusted.mean(),
            "adjusted_lower": np.quantile(adjusted, 0.05),
            "adjusted_hdi_lower": ordered[np.argmin(ordered[360:] - ordered[:40])],
            "standardised_median": np.median(standardised),
            "standardised_lower": np.quantile(standardised, 0.05),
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
    idle = units.unit_table(fit.model, units.DistinctRows.of(fit.model), 0, fit.words, 0.9).iloc[3]
    fixed, effects = by_row(visits, fit)
    rates = expit(fixed + sum(effects.values()))[:, visits["clinic"] == "Idle"]
    assert idle["adjusted_mean"] == pytest.approx(rates.mean())
    assert np.isnan(idle["raw_rate"])


def test_panels_divide_a_unit_by_its_rows(visits, made_up):
    fit = made_up(visits, FORMULA, labels={"levels": {"sex": {"M": "men"}}})
    table = units.panel_table(fit.model, units.DistinctRows.of(fit.model), 0, ["sex"], fit.words, 0.9)
    fixed, effects = by_row(visits, fit)
    rows = (visits["clinic"] == "007") & (visits["sex"] == "M")
    rates = expit(fixed + sum(effects.values()))[:, rows].mean(axis=0)
    found = table.set_index(["panel", "unit"]).loc[("sex: men", "007")]
    assert len(table) == 10 and found["events"] == visits["falls"][rows].sum()
    assert found["adjusted_mean"] == pytest.approx(np.average(rates, weights=visits["n"][rows]))


def test_the_distribution_counts_every_unit():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"raw_rate": [np.nan, *rng.beta(1, 9, 999)], "adjusted_mean": rng.beta(10, 90, 1000)}
    )
    assert units.rate_distribution(table)[["raw", "adjusted"]].sum().tolist() == [999, 1000]


def test_a_units_errors_match_the_spread_over_repeats():
    noise = np.random.default_rng(1).normal(size=(1000, 1001))
    repeats = (noise[:, 1:] + noise[:, :-1]) / 2  # half as many effective draws
    assert np.median(units.batch_ess(repeats)) == pytest.approx(500, rel=0.1)
    row = with_errors(0, -1.96, 1.96, 1001, 0.95)
    spread = np.quantile(noise, [0.5, 0.975], axis=1).std(axis=1)
    assert [row["mcse_median"], row["mcse_upper"]] == pytest.approx(spread, rel=0.1)
