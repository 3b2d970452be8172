"""Whole reports on simulated audits whose truth is known."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ratepool.designs.rates.data import load
from ratepool.designs.rates.overview import overview
from ratepool.designs.rates.reporting import report
from ratepool.designs.rates.settings import Settings
from ratepool.engine import fit
from ratepool.reporting.report import Plot
from ratepool.reporting.write import write_report

CASES = Path(__file__).parents[1] / "cases"
FORMULAS = {
    "lone_outlier": "deaths | trials(operations) ~ (1 | hospital)",
    "five_bad": "deaths | trials(operations) ~ (1 | hospital)",
    "nested": "deaths | trials(operations) ~ (1 | hospital/surgeon)",
    "trend": "deaths | trials(operations) ~ quarter + (1 | hospital)",
    "ab_test": "conversions | trials(visitors) ~ arm + (1 | site)",
    "risk_score": "died ~ offset(qlogis(risk)) + (1 | hospital)",
}


def configured(case, **keys):
    keys = {"formula": FORMULAS[case], "sampler": {"chains": 2, "draws": 1000}} | keys
    return Settings(name=case, model="rates", data=CASES / f"{case}.csv", seed=1, event_is="bad", **keys)


@cache
def fitted(case):
    return fit(load(configured(case)).model_input, configured(case), 1)


def audit(case, **keys):
    settings = configured(case, **keys)
    return report(load(settings), fitted(case), settings)


def with_flag(found, flag, column="flag"):
    units = found.tables["units"]
    return units["unit"][units[column] == flag].tolist()


def test_a_lone_outlier_is_named_first_and_by_one_rule_everywhere():
    found = audit("lone_outlier")
    assert found.answer[0].endswith(
        "worse rate of deaths than is typical: H001 (16 deaths against 4.5 expected). "
        "This allows for no case mix or other difference between hospitals."
    )
    assert with_flag(found, "alarm_high") == ["H001"]
    assert found.conclusions["Which hospitals have an alarm for a worse rate?"] == "H001."
    blocks = [block for section in found.sections for block in section.blocks]
    assert not [block for block in blocks if isinstance(block, str) and "outlier" in block]
    (axes,) = (
        next(block for block in blocks if isinstance(block, Plot) and block.name == "funnel").draw().axes
    )
    units = found.tables["units"]
    assert {text.get_text() for text in axes.texts} == set(units["unit"][units["flag"] != "none"])
    assert axes.get_xlabel() == "Expected deaths"
    assert found.tables["standing"]["draws"].tolist() == [2000]


def test_a_margin_or_a_target_changes_the_flags():
    assert not with_flag(audit("lone_outlier", margin=4), "alarm_high")
    found = audit("lone_outlier", target=0.01)
    assert "than the target of 1%" in found.answer[0]
    units = found.tables["units"]
    assert units["expected"].tolist() == pytest.approx((0.01 * units["trials"]).tolist(), rel=1e-6)


def test_five_bad_hospitals_accuse_no_other_and_are_not_normal():
    found, rows = audit("five_bad"), pd.read_csv(CASES / "five_bad.csv")
    units, ordinary = found.tables["units"], rows["true_u"] == 0
    assert units["flag"][~ordinary].str.endswith("high").all()
    assert not units["flag"][ordinary].str.startswith("alarm").any()
    assert units["expected"][ordinary].sum() == pytest.approx(rows["deaths"][ordinary].sum(), rel=0.01)
    assert "far from the normal" in found.misfits[0] and set(found.misfits) <= set(found.answer)


def test_hospitals_lead_and_their_surgeons_do_not_excuse_them():
    found = audit("nested")
    first = found.tables["units"].iloc[0]
    assert (first["unit"], first["flag"], first["leading"]) == ("H01", "alarm_high", True)
    assert first["expected"] == pytest.approx(97, rel=0.05)
    assert "15 hospitals" in found.answer[0] and "60 surgeons" in found.answer[1]
    assert not found.misfits
    chance = 1 - np.exp(-found.tables["standing"]["alerts_by_luck"][0])
    assert f"about {10 * chance:.0f} of 10 such reports" in found.answer[2]
    assert "60 surgeons" in audit("nested", unit="surgeon").answer[0]


def test_a_surgeons_expected_deaths_hold_none_of_their_own():
    """Against the mean of the hospital's effect given the other surgeons alone, in a normal model."""
    found, rows = audit("nested"), pd.read_csv(CASES / "nested.csv")
    sds = found.tables["parameters"].set_index("name")["mean"].filter(like="sd_").to_numpy()
    gaps = np.log(rows["deaths"] / (rows["operations"] - rows["deaths"]))
    gaps, weights = gaps - gaps.mean(), 1 / (sds[1] ** 2 + 1 / rows["deaths"])
    others = [each.groupby(rows["hospital"]).transform("sum") - each for each in (weights * gaps, weights)]
    surgeons = found.tables["units"].query("not leading").reset_index()
    ours = np.log(surgeons["expected"] / (surgeons["trials"] - surgeons["expected"]))
    assert np.corrcoef(ours, others[0] / (others[1] + sds[0] ** -2))[0, 1] > 0.95


def test_a_hospital_that_is_getting_worse_is_named():
    found, rows = audit("trend"), pd.read_csv(CASES / "trend.csv")
    assert found.alarms == found.answer[:2]
    assert found.answer[1] == "From quarter 1 to 8, 1 hospital is clearly getting worse: H01."
    assert found.conclusions["Which hospitals are clearly getting worse?"] == "H01."
    assert found.tables["paths"]["rate"].tolist() == pytest.approx(
        (rows["deaths"] / rows["operations"]).tolist()
    )


def test_an_effect_that_varies_is_not_called_clear():
    found = audit("ab_test")
    assert "clear difference" not in " ".join(found.answer)
    assert (
        found.conclusions["Odds ratio, arm: B vs A: is it clearly different from one?"]
        == "The formula cannot tell."
    )
    mended = configured("ab_test", formula=found.misfits[0].partition("Use this formula: ")[2])
    assert mended.formula == "conversions | trials(visitors) ~ arm + (1 + arm | site)"
    again = report(data := load(mended), fit(data.model_input, mended, 1), mended)
    assert "There is no clear difference for arm: B vs A" in " ".join(again.answer) and not again.misfits


def test_a_risk_score_stays_a_benchmark():
    found, rows = audit("risk_score"), pd.read_csv(CASES / "risk_score.csv")
    assert "The risk score predicts 285 deaths, and there were 425" in found.answer[0]
    assert found.alarms == found.answer[:1] and "H07 (53 against 27.8)" in found.answer[0]
    scores = rows.groupby("hospital", sort=False)["risk"].sum()
    assert found.tables["units"]["benchmark_expected"].tolist() == pytest.approx(scores.tolist())
    assert "H07" in with_flag(found, "alarm_high", "benchmark_flag") and not with_flag(found, "alarm_high")
    typical = found.tables["estimates"].set_index("name")["median"]["typical_rate"]
    assert typical == pytest.approx(rows["died"].mean(), rel=0.03)


def test_a_units_page_names_no_other(tmp_path):
    found = audit("trend", unit_pages=True)
    assert [page.name for page in found.pages] == [f"H{at:02}" for at in range(1, 31)]
    for page in found.pages[::11]:
        plots = [block for section in page.sections for block in section.blocks if isinstance(block, Plot)]
        drawn = [text.get_text() for plot in plots for axes in plot.draw().axes for text in axes.texts]
        assert len(plots) == 2 and set(re.findall(r"H\d\d", " ".join(drawn))) == {page.name}
    write_report(replace(found, sections=[], pages=found.pages[:1]), "Deaths", [], tmp_path, 1)
    text = re.sub(r'base64,[^"]*', "", (tmp_path / "units" / "H01.html").read_text())
    assert set(re.findall(r"H\d\d", text)) == {"H01"} and "<a " not in text
    assert "231 deaths among 3,239 operations" in text and "clearly getting worse" in text


def test_the_overview_has_each_parts_own_flags(tmp_path):
    found = audit("nested")
    write_report(replace(found, sections=[]), "Deaths", [], tmp_path, 1)
    settings = configured("nested")
    part = SimpleNamespace(name="2020", values={"year": "2020"}, variant="", title="", settings=settings)
    part.table = lambda name: pd.read_csv(tmp_path / "tables" / f"{name}.csv")
    made = overview([part], settings)
    assert made.tables["flags"]["flag"].tolist() == found.tables["units"]["flag"].tolist()
    assert made.answer[0].startswith("Of 15 hospitals, 1 has an alarm: H01 (worse in")
    assert made.answer[1].startswith("Of 60 surgeons")


def test_suppressed_counts_are_in_no_table_sentence_or_figure():
    found, rows = (
        audit("lone_outlier", suppress_below=8, unit_pages=True),
        pd.read_csv(CASES / "lone_outlier.csv"),
    )
    small = set(rows["hospital"][rows["deaths"] < 8])
    units = found.tables["units"].set_index("unit")
    assert set(units.index[units["standing"] == "withheld"]) == small
    assert set(units.loc[list(small)].dropna(axis=1, how="all")) == {"grouping", "standing", "leading"}
    others = "".join(table.to_csv() for name, table in found.tables.items() if name != "units")
    assert not small & set(re.findall(r"H\d{3}", f"{others} {found.answer} {found.conclusions}"))
    assert "calibration" not in found.tables and "zeros" not in set(found.tables["predictive_checks"]["name"])
    assert "observed" not in found.tables["predictive_checks"]
    assert all(not page.sections for page in found.pages if page.name in small)
    assert "H001" in found.answer[0]
    assert load(configured("lone_outlier", suppress_below=8)).rows.attrs["private"]
