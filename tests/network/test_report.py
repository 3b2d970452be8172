"""What a network's report says, and the tutorial through the command."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from scipy.special import expit, logit

from ratepool.fitting.posterior import flat
from ratepool.project.propose import propose
from ratepool.reporting.report import Plot

HEAD = "study,treatment,events,total"
CLEAR = f"{HEAD} / " + " / ".join(
    f"{name}{at},placebo,{100 + at},400 / {name}{at},{name},{events - at},400"
    for name, events in (("old", 85), ("new", 40))
    for at in range(4)
)


@pytest.fixture(scope="module")
def fitted(analyse, smoking):
    return analyse(smoking, reference="none", event_is="good", baseline_risk=0.07)


def effects(found):
    return pd.DataFrame(flat(found.tree["posterior"]["b"]), columns=found.data.names)


def text_of(report):
    blocks = [block for section in report.sections for block in section.blocks]
    return " ".join([*report.answer, *(getattr(it, "finding", getattr(it, "caption", it)) for it in blocks)])


def test_the_answer(fitted):
    first, ranking, consistency, *_ = fitted.report.answer
    assert first.startswith(
        "Across 24 studies of 4 treatments with 16,740 participants, events are more common with "
        "individual and group than with none"
    )
    assert first.endswith("For self-help, the evidence does not settle the direction.")
    assert "does not single out" in ranking
    assert consistency.startswith("No inconsistency")
    assert fitted.report.headlines[0].name == "odds_ratio[group vs none]"


def test_absolute_risks_and_predictions(fitted):
    d, tau = effects(fitted), flat(fitted.tree["posterior"]["sd"])[:, 0]
    risk = np.median(expit(logit(0.07) + d["group"] - d["none"]))
    assert list(
        fitted.estimates.loc[["risk[group]", "risk_difference[group vs none]"], "median"]
    ) == pytest.approx([risk, risk - 0.07])
    for row in fitted.tables["comparisons"].itertuples():
        difference = d[row.treatment] - d[row.versus]
        assert np.log([row.lower, row.upper]) == pytest.approx(np.quantile(difference, [0.025, 0.975]))
        below = [
            stats.norm.cdf(np.log(end), difference, tau).mean()
            for end in (row.prediction_lower, row.prediction_upper)
        ]
        assert below == pytest.approx([0.025, 0.975], abs=0.007)


def test_sucra_is_the_area_under_the_cumulative_ranks(fitted):
    ranks, table = (
        effects(fitted).rank(axis=1, ascending=False),
        fitted.tables["ranks"].set_index("treatment"),
    )
    area = sum((ranks <= rank).mean() for rank in (1, 2, 3)) / 3
    assert table["sucra"].to_dict() == pytest.approx(area.to_dict())
    assert table["p_first"].to_dict() == pytest.approx((ranks == 1).mean().to_dict())
    assert table.loc["none", ["rank_lower", "rank_upper", "sucra_lower"]].tolist() == [3, 4, 0]


def test_the_league_table_has_the_row_against_the_column(fitted):
    league = fitted.tables["league"].set_index("Treatment")
    assert league.loc["group", "none"] == fitted.report.headlines[0].text
    assert league.loc["none", "group"].startswith("0.3")


def test_no_comparison_depends_on_the_reference(fitted, analyse, smoking):
    other = analyse(smoking, fitted.tree, reference="group", event_is="good")
    for name in ("comparisons", "ranks", "league", "consistency"):
        pd.testing.assert_frame_equal(other.tables[name], fitted.tables[name])
    assert other.estimates.loc["odds_ratio[none vs group]", "upper"] == pytest.approx(
        1 / fitted.estimates.loc["odds_ratio[group vs none]", "lower"], rel=1e-4
    )
    ours, theirs = (each.tables["direct_indirect"] for each in (other, fitted))
    assert list(ours["tail_probability"]) == pytest.approx(list(theirs["tail_probability"]))
    turned = np.where(ours["treatment"] == theirs["treatment"], 1, -1)
    assert list(ours["direct_median"] ** turned) == pytest.approx(list(theirs["direct_median"]), rel=1e-4)


def test_a_clear_winner_is_called_the_best_only_if_the_direction_is_known(analyse):
    found = analyse(CLEAR, event_is="bad")
    assert found.report.answer[1].startswith("On this outcome, the best treatment is new")
    assert "cannot show whether the network is consistent" in found.report.answer[2]
    assert "best" not in " ".join(analyse(CLEAR, found.tree).report.answer)


def test_one_small_trial_does_not_make_a_treatment_the_best(analyse):
    found = analyse(f"{CLEAR} / tiny,placebo,19,20 / tiny,wonder,1,20", event_is="bad")
    top = found.tables["ranks"].iloc[0]
    assert (top["treatment"], top["rank_upper"]) == ("wonder", 1)
    assert "best" not in " ".join(found.report.answer)
    assert "wonder rests on one study, with 20 participants on that treatment" in found.report.answer[1]
    assert found.tables["leave_one_out"].set_index("unit").loc["tiny", "method"] == "not_identified"
    assert not found.tables["estimates_without"]["name"].str.contains("wonder").any()


def test_an_odd_arm_of_three_makes_its_study_an_outlier(analyse, simulate):
    rows = simulate(np.random.default_rng(0), 40, 3, tau=0.05, means=True)
    odd = rows["study"].value_counts().idxmax()
    rows.loc[rows.index[rows["study"] == odd][1], "mean"] += 1.5
    table = analyse(rows).tables["leave_one_out"]
    assert list(table["unit"][table["outlier"] != ""]) == [odd]


@pytest.mark.parametrize("shared", [False, True], ids=["own slopes", "shared slope"])
def test_a_moderator_s_slope_is_recovered(shared, analyse, simulate):
    rows = simulate(np.random.default_rng(0), 40, 3, tau=0.05, means=True)
    rows["age"] = 50 + rows["study"].str[1:].astype(int) % 20
    plain = rows.pivot(index="study", columns="treatment", values="mean")
    rows["mean"] += 0.05 * (rows["age"] - 50) * (rows["treatment"] != "t0")
    found = analyse(
        rows, moderators="age", at={"age": 50}, reference="t0", slopes_against="t0" if shared else None
    )
    slope = found.estimates.loc["change_in_mean_difference_age" + ("" if shared else "[t2 vs t0]")]
    assert slope["median"] == pytest.approx(0.05, abs=0.012)
    at_fifty = (plain["t1"] - plain["t0"]).mean()
    assert found.estimates.loc["mean_difference[t1 vs t0]", "median"] == pytest.approx(at_fifty, abs=0.1)
    direct = (
        found.tables["direct_indirect"].set_index(["treatment", "versus"]).loc[("t1", "t0"), "direct_median"]
    )
    assert direct == pytest.approx(at_fifty, abs=0.1)
    assert found.report.conclusions["Do the effects change with age?"] == "yes"


ODD = {
    "one study": (f"{HEAD} / A,a,3,40 / A,b,7,41 / A,c,19,40", {}, "Nothing was pooled"),
    "two treatments": (CLEAR, {"select": {"treatment": {"not": "old"}}}, "prediction interval"),
    "common rates": (CLEAR.replace("total", "time"), {"pooling": "common"}, "same true rate ratio"),
    "priors alone": (CLEAR, {"prior_only": True}, "Before any data"),
}


@pytest.mark.parametrize("case", ODD)
def test_unusual_networks_get_a_whole_report(case, analyse):
    rows, keys, said = ODD[case]
    found = analyse(rows, **keys)
    assert found.report.verdict.level == "pass"
    assert said in " ".join(found.report.answer)
    assert not re.search(r"\bnan\b|None|  | [,.]", text_of(found.report))
    if case == "priors alone":
        assert found.tables["parameters"]["sd"][0] == pytest.approx(2.5, rel=0.1)


def test_no_labels_overlap_among_thirty_treatments(analyse, simulate):
    found = analyse(
        simulate(np.random.default_rng(0), 100, 30, means=True), pooling="common", prior_only=True
    )
    plots = {
        it.name: it for section in found.report.sections for it in section.blocks if isinstance(it, Plot)
    }
    figure = plots["league"].draw()
    figure.draw_without_rendering()
    for labels in (figure.axes[0].get_xticklabels(), figure.axes[0].get_yticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * 30
    figure = plots["network"].draw()
    figure.draw_without_rendering()
    assert all(
        figure.bbox.contains(*corner)
        for text in figure.axes[0].texts
        for corner in text.get_window_extent().corners()
    )


def test_the_tutorial(tutorial, tmp_path):
    (tmp_path / "smoking.csv").write_text(tutorial["csv"][0])
    config = yaml.safe_load(tutorial["yaml"][0])
    proposed = propose(tmp_path / "smoking.csv").keys
    assert all(config["analyses"][0][key] == proposed[key] for key in ("model", "study", "arms", "reference"))
    (tmp_path / "edited.yaml").write_text(tutorial["yaml"][0])
    start, run = tutorial["sh"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = f"{start}cp ../edited.yaml config.yaml\n{run}"
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)

    results = tmp_path / "review" / "results" / "smoking"
    page = (Path(__file__).parents[2] / "docs" / "networks.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`(\w+\.csv)`", page)) - {"smoking.csv"} <= {
        it.name for it in results.glob("tables/*")
    }
    assert (
        "individual counselling and group counselling than with no contact"
        in (results / "report.html").read_text()
    )
