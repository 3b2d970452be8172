"""Whole reports on counts, from real fits."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from statsmodels.stats.contingency_tables import Table2x2

from ratepool.config import load_config

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Glyph")
TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial-meta.md"
COUNTS = ["control_events", "control_total", "treated_events", "treated_total"]


def test_the_tutorial(tmp_path, monkeypatch, analysis_of):
    text = TUTORIAL.read_text(encoding="utf-8")
    counts, config = (re.search(f"```{kind}\n(.*?)```", text, re.DOTALL)[1] for kind in ("csv", "yaml"))
    data = tmp_path / yaml.safe_load(config)["analyses"][0]["data"]
    data.parent.mkdir()
    data.write_text(counts)
    (tmp_path / "config.yaml").write_text(config)
    monkeypatch.chdir(tmp_path)
    (settings,) = load_config(Path("config.yaml"))
    page = analysis_of(settings).page()

    assert "do not settle whether deaths are more or less common in the aspirin arm" in page.answer[0]
    assert "At a risk of 8% in the placebo arm" in page.answer[1]
    assert "Mantel-Haenszel gives 0.90 (0.84 to 0.96)" in " ".join(page.answer)
    assert "(ISIS-2) has 73% of the weight under a common effect" in page.prose
    assert "odds ratio in a typical study is below 0.9" in page.prose
    report = text[text.index("## 3.") : text.index("## 4.")]
    assert set(re.findall(r"`(\w+)\.csv`", report)) <= set(page.tables)


def test_four_large_trials_that_agree_settle_the_question(analyse):
    """Coronary death or infarction under intensive statins: Cannon et al. 2006."""
    counts = [(172, 2063, 147, 2099), (235, 2232, 205, 2265), (418, 5006, 334, 4995), (463, 4449, 411, 4439)]
    page = analyse(pd.DataFrame(counts, columns=COUNTS), checks=False, sampler={"draws": 2500}).page()
    assert "Across 4 studies with 27,548 participants, events are less common" in page.answer[0]
    assert page.tables["methods_compared"]["i_squared"][0] < 0.5


class TestBcg:
    @pytest.fixture(scope="class")
    @staticmethod
    def bcg(analyse, published):
        return analyse(published["bcg"])

    def test_the_favoured_arm_follows_the_kind_of_event(self, bcg):
        labels = {"events": "cases", "treated": "vaccine", "control": "unvaccinated"}
        bad, good = bcg.page(event_is="bad", labels=labels), bcg.page(event_is="good")
        assert "cases are less common in the vaccine arm" in bad.answer[0]
        assert "favours vaccine" in bad.answer[0]
        assert "favours the control arm" in good.answer[0]
        assert "← Favours vaccine" in bad.legible("forest")
        assert bad.made.conclusions == good.made.conclusions
        assert not re.search("death|patient|favour|benefit|harm", bcg.page().prose, re.IGNORECASE)

    def test_one_i_squared_follows_from_tau(self, bcg, published):
        page, (c, control, a, treated) = bcg.page(), published["bcg"][COUNTS].to_numpy().T
        weights = 1 / (1 / a + 1 / c + 1 / (treated - a) + 1 / (control - c))
        within = 12 * weights.sum() / (weights.sum() ** 2 - (weights**2).sum())
        tau = page.estimate("tau")["median"]
        (shown,) = [text for text in page.legible("forest") if "I²" in text]
        assert shown.startswith(f"Tau {tau:.2f} ") and shown.endswith(f"I² {tau**2 / (tau**2 + within):.0%}")

    def test_further_columns_and_the_order(self, analyse, published):
        table = published["bcg"].assign(blinding=["Low risk", "some concerns", *["High"] * 11])
        forest = {"columns": ["latitude"], "risk_of_bias": ["blinding"], "order": "latitude"}
        texts = analyse(table, checks=False).page(forest=forest).legible("forest")
        names = [f"Trial {at}" for at in table["latitude"].sort_values(kind="stable").index]
        assert [text for text in texts if text.startswith("Trial")] == names
        assert [texts.count(symbol) for symbol in "+?−"] == [1, 1, 11]
        assert "55" in texts

    def test_the_arm_based_model_is_brms_and_shows_the_prior_that_it_implies(self, analyse, published, bcg):
        page = analyse(published["bcg"], checks=False, pooling="arms").page()
        tau = page.estimate("tau")
        assert tau["median"] == pytest.approx(0.7514, abs=4 * tau["mcse_median"])
        rng = np.random.default_rng(1)
        (first, second), cor = 2.5 * abs(rng.standard_t(3, (2, 10**6))), rng.uniform(-1, 1, 10**6)
        below = np.mean(first**2 + second**2 - 2 * cor * first * second < 0.5**2)
        assert page.tables["tau_implied"]["implied_below_moderate"][0] == pytest.approx(below, abs=0.002)
        page.legible("tau_prior")
        default, beside = bcg.page().estimate("odds_ratio"), page.tables["tau_priors"].iloc[1]
        assert beside["median"] == pytest.approx(default["median"], abs=4 * default["mcse_median"])
        assert f"contrast-based model gives an odds ratio of {beside['median']:.2f}" in page.prose


@pytest.mark.parametrize("pooling", ["contrasts", "arms"])
def test_moderators(analyse, published, pooling):
    counts = published["bcg"].assign(era=list("babababababcc"))
    analysis = analyse(counts, checks=False, moderators="latitude + era", pooling=pooling)
    page, b = analysis.page(at={"latitude": 40}), analysis.tree["posterior"]["b"].to_numpy()
    intercept, slope, era_b, era_c = np.moveaxis(b[..., 4:] - b[..., :4] if pooling == "arms" else b, -1, 0)
    mix = (6 * era_b + 2 * era_c) / 13

    def median(log_ratio):
        return pytest.approx(np.median(np.exp(log_ratio)))

    assert "at latitude = 40 and over the studies' mix of era" in page.answer[0]
    assert "The odds ratio changes with latitude" in " ".join(page.answer)
    assert page.estimate("odds_ratio")["median"] == median(intercept + 40 * slope + mix)
    assert page.estimate("ratio_of_odds_ratios_latitude")["median"] == median(slope)
    assert list(page.tables["moderator_levels"]["median"]) == [
        median(intercept + 40 * slope + era) for era in (0, era_b, era_c)
    ]
    assert list(page.tables["moderator_contrasts"]["median"]) == [
        median(ratio) for ratio in ((44 - 19) * slope, era_b, era_c)
    ]
    assert page.tables["moderator_curves"]["median"].iloc[-1] == median(intercept + 55 * slope + mix)
    assert not [text for text in page.legible("forest") if text.startswith("All")]
    for name in ("bubble_1", "subgroups_2"):
        page.legible(name)


@pytest.mark.parametrize("pooling", ["contrasts", "arms"])
def test_zero_cells_an_empty_arm_and_long_labels(analyse, published, pooling):
    names = ["北京协和医院多中心随机对照试验研究协作组第二阶段", "Иванова $x^2$", "The Group " * 9, *"defgh"]
    counts = published["sparse"].copy()
    counts.loc[len(counts)] = 0, 0, 3, 30
    counts = counts.assign(study=[name.strip() for name in names], dose=[0, 1] * 4)
    labels = {
        "events": "unplanned readmissions within thirty days",
        "treated": "high-dose intravenous magnesium",
    }
    page = analyse(counts, moderators="dose", labels=labels, pooling=pooling).page()

    studies, kept = page.tables["studies"], 8 if pooling == "arms" else 7
    assert list(studies["study"]) == list(counts["study"])[:kept]
    assert list(studies["in_classical_pooling"]) == [True, True, False, True, True, True, False, False][:kept]
    assert np.isfinite(studies["shrunken_median"]).all()
    assert np.isnan(studies["observed_odds_ratio"][2])
    for row, cells in ((0, [[2.5, 20.5], [0.5, 20.5]]), (3, [[4, 54], [12, 48]])):
        expected = Table2x2(cells)
        found = studies.loc[row, ["observed_odds_ratio", "observed_lower", "observed_upper"]]
        assert list(found) == pytest.approx([expected.oddsratio, *expected.oddsratio_confint()])
    assert {"0/15", "Not estimable", "dose: 1"} <= set(page.legible("forest"))
    for name in ("new_trial", "labbe", "funnel"):
        page.legible(name)
    assert not re.search(r"\bnan\b", page.prose)


def test_where_the_prior_on_tau_decides_the_answer_says_so(analyse):
    counts = pd.DataFrame([(300, 2000, 210, 2000), (320, 2100, 225, 2050)], columns=COUNTS)
    page = analyse(counts, checks=False, sampler={"draws": 2500}).page()
    assert "The studies say too little about tau" in " ".join(page.answer)
    page.legible("forest")


def test_small_studies_that_differ_are_in_the_answer(analyse):
    size = np.geomspace(60, 6000, 12).round()
    treated = np.round(0.3 * size * (1 - 5 / np.sqrt(size)))
    counts = pd.DataFrame(np.transpose([np.round(0.3 * size), size, treated, size]), columns=COUNTS)
    page = analyse(counts.astype(int), checks=False).page()
    assert "Small studies report different effects" in " ".join(page.answer)
    assert "0.01 to 0.05" in page.legible("funnel")


def test_many_studies_take_several_pages(analyse):
    rng = np.random.default_rng(0)
    events = {f"{arm}_events": rng.binomial(200, 0.1, 47) for arm in ("control", "treated")}
    page = analyse(pd.DataFrame(events).assign(control_total=200, treated_total=200), checks=False).page()
    shown = [text for name in ("forest", "forest_2") for text in page.legible(name)]
    assert [text for text in shown if text.startswith("Trial")] == [f"Trial {number}" for number in range(47)]


@pytest.mark.parametrize(("pooling", "key"), [("contrasts", "effect"), ("arms", "Intercept")])
def test_prior_only_claims_nothing_about_the_studies(analyse, published, pooling, key):
    """This prior reaches ratios that are beyond floating point."""
    page = analyse(
        published["aspirin"], prior_only=True, pooling=pooling, priors={key: "normal(0, 500)"}
    ).page()
    assert "Before any data" in " ".join(page.answer)
    assert not {"studies", "methods_compared"} & set(page.tables)
    assert not page.made.conclusions
    page.legible("new_trial")


def test_a_failed_fit_shows_no_estimate(analyse, published):
    made = analyse(published["aspirin"], sampler={"chains": 2, "draws": 10, "retries": 0}).page().made
    assert made.verdict.level == "fail"
    assert not made.answer and not made.headlines and "estimates" not in made.tables


def test_identical_studies_print_no_rounding_noise(analyse):
    page = analyse(pd.DataFrame([(20, 100, 10, 100)] * 10, columns=COUNTS)).page()
    methods = page.cells["methods_compared"].set_index("Method").drop("This model")
    assert methods.loc["REML with Hartung-Knapp", "Odds ratio (95% interval)"] == "0.44 (0.44 to 0.44)"
    assert list(methods["Cochran's Q"]) == ["0.0, p > 0.99"] * 3
    text = page.prose + "".join(table.to_csv() for table in page.cells.values())
    assert not re.findall(r"\de[−+]\d|\.\d{6}", text)
    assert "is 20% in every study" in text
