"""Whole reports, from real fits."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from matplotlib.text import Text
from statsmodels.stats.contingency_tables import Table2x2

from ratepool.config import load_config
from ratepool.designs.meta.data import load
from ratepool.designs.meta.reporting import report
from ratepool.designs.meta.settings import Settings
from ratepool.engine import fit
from ratepool.reporting.report import Listing, Plot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:Glyph")
TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial-meta.md"


@pytest.fixture(scope="module")
def analyse(tmp_path_factory):
    """Fits a table of counts. Returns the draws, and a function that reports them under further settings."""

    def fitted(counts, **keys):
        path = tmp_path_factory.mktemp("meta") / "trials.csv"
        names = counts.get("study", [f"Trial {number}" for number in range(len(counts))])
        counts.assign(study=names).to_csv(path, index=False)
        arms = {arm: {"events": f"{arm}_events", "total": f"{arm}_total"} for arm in ("control", "treated")}
        keys = {"name": "a", "model": "meta", "data": path, "seed": 1, "study": "study", **arms, **keys}
        settings = Settings(**{"sampler": {"draws": 600}} | keys)
        tree = fit(load(settings).model_input, settings, 1)

        def reported(**more):
            changed = Settings(**settings.model_dump() | more)
            return report(load(changed), tree, changed)

        return tree["posterior"].dataset, reported

    return fitted


def blocks(made):
    return [block for section in made.sections for block in section.blocks]


def plots(made):
    return {block.name: block for block in blocks(made) if isinstance(block, Plot)}


def prose(made):
    parts = [getattr(block, "finding", block) for block in blocks(made)]
    return " ".join([*made.answer, *(part for part in parts if isinstance(part, str))])


def assert_legible(plot):
    """No text leaves the figure or covers another."""
    figure = plot.draw()
    figure.draw_without_rendering()
    every_axis = [axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]
    undrawn = set()
    for axis in every_axis:
        low, high = sorted(axis.get_view_interval())
        undrawn |= {tick.label1 for tick in axis.majorTicks if not low <= tick.get_loc() <= high}
        undrawn |= {tick.label2 for tick in axis.majorTicks if not low <= tick.get_loc() <= high}
    texts = [t for t in figure.findobj(Text) if t.get_visible() and t.get_text() and t not in undrawn]
    boxes = [(text.get_text(), text.get_window_extent()) for text in dict.fromkeys(texts)]
    for text, box in boxes:
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), (plot.name, text)
    for (first, box), (second, other) in combinations(boxes, 2):
        assert not box.overlaps(other), (plot.name, first, second)
    return [text for text, _ in boxes]


def test_the_tutorial(tmp_path, monkeypatch):
    text = TUTORIAL.read_text(encoding="utf-8")
    counts, config = (re.search(f"```{kind}\n(.*?)```", text, re.DOTALL)[1] for kind in ("csv", "yaml"))
    data = tmp_path / yaml.safe_load(config)["analyses"][0]["data"]
    data.parent.mkdir()
    data.write_text(counts)
    (tmp_path / "config.yaml").write_text(config)
    monkeypatch.chdir(tmp_path)
    (settings,) = load_config(Path("config.yaml"))
    loaded = load(settings)
    made = report(loaded, fit(loaded.model_input, settings, 1), settings)

    assert "do not settle whether deaths are more or less common in the aspirin arm" in made.answer[0]
    assert "At a risk of 8% in the placebo arm" in made.answer[1]
    assert "The methods disagree" in prose(made)
    assert "(ISIS-2) has 73% of the Mantel-Haenszel weight" in prose(made)
    assert "odds ratio in a typical study is below 0.9" in prose(made)
    assert set(re.findall(r"`(\w+)\.csv`", text)) - {"aspirin"} <= set(made.tables)


class TestBcg:
    @pytest.fixture(scope="class")
    @staticmethod
    def reported(analyse, published):
        return analyse(published["bcg"])[1]

    def test_tau_is_brms_and_larger_than_reml(self, reported):
        made = reported()
        tau = made.tables["estimates"].set_index("name").loc["tau"]
        assert tau["median"] == pytest.approx(0.7514, abs=4 * tau["mcse_median"])
        assert "This model's tau is larger than REML's" in prose(made)
        assert not re.search("death|patient|favour|benefit|harm", prose(made), re.IGNORECASE)

    def test_the_favoured_arm_follows_the_kind_of_event(self, reported):
        labels = {"events": "cases", "treated": "vaccine", "control": "unvaccinated"}
        bad, good = reported(event_is="bad", labels=labels), reported(event_is="good")
        assert "cases are less common in the vaccine arm" in bad.answer[0]
        assert "favours vaccine" in bad.answer[0]
        assert "favours control" in good.answer[0]
        assert "← Favours vaccine" in assert_legible(plots(bad)["forest"])
        assert bad.conclusions == good.conclusions


def test_moderators(analyse, published):
    counts = published["bcg"].assign(era=list("babababababcc"))
    posterior, reported = analyse(counts, moderators="latitude + era")
    made = reported(at={"latitude": 40})
    effect = posterior["b"].sel(arm="treated") - posterior["b"].sel(arm="control")
    intercept, slope, era_b, era_c = np.moveaxis(effect.to_numpy(), -1, 0)

    def median(log_ratio):
        return pytest.approx(np.median(np.exp(log_ratio)))

    estimates = made.tables["estimates"].set_index("name")["median"]
    assert "at latitude = 40 and era = b" in made.answer[0]
    assert estimates["odds_ratio"] == median(intercept + 40 * slope + era_b)
    assert estimates["ratio_of_odds_ratios_latitude"] == median(slope)
    assert list(made.tables["subgroups"]["median"]) == [
        median(intercept + 40 * slope + era) for era in (0, era_b, era_c)
    ]
    assert list(made.tables["moderator_contrasts"]["median"]) == [
        median(ratio) for ratio in ((44 - 19) * slope, era_b, era_c)
    ]
    assert made.tables["moderator_curves"]["median"].iloc[-1] == median(intercept + 55 * slope + era_b)
    for name in ("bubble_1", "subgroups_2"):
        assert_legible(plots(made)[name])


def test_zero_cells_an_empty_arm_and_long_labels(analyse, published):
    names = ["北京协和医院多中心随机对照试验研究协作组第二阶段", "Иванова $x^2$", "The Group " * 9, *"defgh"]
    counts = published["sparse"].copy()
    counts.loc[len(counts)] = 0, 0, 3, 30
    counts = counts.assign(study=[name.strip() for name in names], dose=[0, 1] * 4)
    labels = {
        "events": "unplanned readmissions within thirty days",
        "treated": "high-dose intravenous magnesium",
    }
    made = analyse(counts, moderators="dose", labels=labels)[1]()

    studies = made.tables["studies"]
    assert list(studies["study"]) == list(counts["study"])
    assert list(studies["in_classical_pooling"]) == [True, True, False, True, True, True, False, False]
    assert np.isfinite(studies["shrunken_median"]).all()
    for row, cells in ((0, [[2.5, 20.5], [0.5, 20.5]]), (3, [[4, 54], [12, 48]])):
        expected = Table2x2(cells)
        found = studies.loc[row, ["observed_odds_ratio", "observed_lower", "observed_upper"]]
        assert list(found) == pytest.approx([expected.oddsratio, *expected.oddsratio_confint()])
    assert {"0/15", "No estimate", "dose: 1"} <= set(assert_legible(plots(made)["forest"]))
    for name in ("new_trial", "labbe", "funnel"):
        assert_legible(plots(made)[name])
    assert not re.search(r"\bnan\b", prose(made))


def test_a_prior_warning_stands_beside_its_conclusion(analyse, published):
    made = analyse(published["sparse"][:2])[1]()
    assert "depends on the priors" in made.answer[0]
    assert_legible(plots(made)["forest"])


def test_many_studies_take_several_pages(analyse):
    rng = np.random.default_rng(0)
    events = {f"{arm}_events": rng.binomial(200, 0.1, 47) for arm in ("control", "treated")}
    made = analyse(pd.DataFrame(events).assign(control_total=200, treated_total=200))[1]()
    shown = [text for name in ("forest", "forest_2") for text in assert_legible(plots(made)[name])]
    assert [text for text in shown if text.startswith("Trial")] == [f"Trial {number}" for number in range(47)]


def test_prior_only_claims_nothing_about_the_studies(analyse, published):
    made = analyse(published["aspirin"], prior_only=True, priors={"Intercept": "cauchy(0, 10)"})[1]()
    assert "Before any data" in " ".join(made.answer)
    assert not {"studies", "methods_compared"} & set(made.tables)
    assert not made.conclusions
    assert_legible(plots(made)["new_trial"])


def test_a_failed_fit_shows_no_estimate(analyse, published):
    made = analyse(published["aspirin"], sampler={"chains": 2, "draws": 10, "retries": 0})[1]()
    assert made.verdict.level == "fail"
    assert not made.answer and not made.headlines and "estimates" not in made.tables


def test_identical_studies_print_no_rounding_noise(analyse):
    counts = {"control_events": 20, "control_total": 100, "treated_events": 10, "treated_total": 100}
    made = analyse(pd.DataFrame([counts] * 10))[1]()
    cells = {block.source: block.cells for block in blocks(made) if isinstance(block, Listing)}
    methods = cells["methods_compared"].set_index("Method").drop("This model")
    assert methods.loc["REML with Hartung-Knapp", "Odds ratio (95% interval)"] == "0.444 (0.444 to 0.444)"
    assert list(methods["Cochran's Q"]) == ["0, p > 0.99"] * 3
    text = prose(made) + "".join(table.to_csv() for table in cells.values())
    assert not re.findall(r"\de[−+]\d|\.\d{6}", text)
    assert "is 20% in every study" in text
