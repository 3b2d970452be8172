"""The checks' words, tables and figures for counts, extra spread, slopes and each kind of unit."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from ratepool.engine import fit
from ratepool.model.glmm import Model
from ratepool.model.terms import Grouping, GroupTerm
from ratepool.reporting.checks import Nouns, review
from ratepool.reporting.checks.effects import LeftOutEffects
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Plot
from ratepool.settings import StanAnalysis

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def grouping(name, index):
    return Grouping(name, [f"{name}{level}" for level in range(max(index) + 1)], np.asarray(index))


def model_of(family, events, trials=1, terms=(), units=None, priors=None):
    rows = len(events)
    counts = np.asarray(events, float), np.broadcast_to(trials, rows).astype(float)
    model = Model(family, *counts, np.ones((rows, 1)), ["Intercept"], [0], np.zeros(rows), list(terms), units)
    return model.with_priors(priors or {})


def analyse(model, priors=None):
    """Fits the model, and returns a function that reviews it in some nouns."""
    keys = {"sampler": {"chains": 2, "draws": 1500}, "priors": priors or {}}
    settings = StanAnalysis(name="a", model="any", data="a.csv", seed=1, **keys)
    tree = fit(model, settings, 1)

    def reviewed(**nouns):
        checked = review(tree, model, {}, {}, settings, Nouns(**nouns))
        blocks = [block for section in checked.sections for block in section.blocks]
        plots = {block.name: block for block in blocks if isinstance(block, Plot)}
        paragraphs = [block for block in blocks if isinstance(block, str)]
        return SimpleNamespace(
            tree=tree,
            tables=checked.tables,
            plots=plots,
            text=" ".join([*paragraphs, *(plot.finding for plot in plots.values())]),
            methods=methods_section("", tree, model, {}, settings, Nouns(**nouns)).blocks[0],
        )

    return reviewed


def texts(figure):
    figure.draw_without_rendering()
    (axes,) = figure.axes
    ticks = [label.get_text() for label in (*axes.get_xticklabels(), *axes.get_yticklabels())]
    return " ".join([axes.get_xlabel(), axes.get_ylabel(), *ticks]).replace("\n", " ")


@pytest.fixture(scope="module")
def spread_counts():
    """Events over days, with far more spread than a Poisson count has."""
    rng = np.random.default_rng(1)
    days = rng.uniform(200, 2000, 60)
    return rng.poisson(rng.gamma(4, 0.02 * days / 4)), days


@pytest.fixture(scope="module")
def poisson(spread_counts):
    return analyse(model_of("poisson", *spread_counts))


@pytest.fixture(scope="module")
def negbinomial(spread_counts):
    return analyse(model_of("negbinomial", *spread_counts))()


def test_too_much_spread_suggests_the_family_that_allows_it(poisson, negbinomial):
    assert "(in Poisson SDs) is higher than it predicts" in poisson().text
    assert "family: negbinomial" in poisson().text
    assert "family:" not in poisson(has_families=False).text
    assert "family:" not in negbinomial.text


@pytest.mark.parametrize(
    ("events", "result", "suggests"),
    [([2, 6, 10, 14, 18] * 8, "too high", True), ([10] * 40, "too low", False)],
)
def test_only_too_much_binomial_spread_suggests_the_beta_binomial(events, result, suggests):
    found = analyse(model_of("binomial", events, 20))()
    assert found.tables["predictive_checks"].set_index("name")["result"]["spread_rows"] == result
    assert ("family: beta_binomial" in found.text) == suggests


def test_calibration_is_in_the_unit_of_exposure(poisson, spread_counts):
    events, days = spread_counts
    found = poisson(rate="Falls per 1,000 days", per=1000)
    bins = found.tables["calibration"]
    assert "trials" not in bins and bins["exposure"].sum() == pytest.approx(days.sum())
    assert bins["observed"] @ bins["exposure"] / 1000 == pytest.approx(events.sum())
    assert bins["median"].to_numpy() == pytest.approx(1000 * events.sum() / days.sum(), rel=0.05)
    shown = texts(found.plots["calibration"].draw())
    assert "Falls per 1,000 days" in shown and "average exposure" in shown and "%" not in shown
    assert "Events per unit of exposure" in texts(poisson().plots["calibration"].draw())


def test_a_shape_is_set_against_its_prior_on_the_log_scale(negbinomial):
    table, draws = negbinomial.tables["prior_posterior"], negbinomial.tree["posterior"]["shape"].values
    widths, prior = table["right"] - table["left"], stats.invgamma(0.4, scale=0.3)
    expected = prior.cdf(table["right"]) - prior.cdf(table["left"])
    np.testing.assert_allclose(table["prior"] * widths, expected, rtol=1e-3)
    shares = [((left <= draws) & (draws < right)).mean() for left, right in table[["left", "right"]].values]
    np.testing.assert_allclose(table["posterior"] * widths, shares)
    (axes,) = negbinomial.plots["prior_posterior"].draw().axes
    heights, edges, _ = axes.patches[0].get_data()
    assert axes.get_xscale() == "log" and heights @ np.diff(np.log(edges)) == pytest.approx(sum(shares))


def test_methods_say_which_defaults_came_from_the_counts(negbinomial, spread_counts):
    events, days = spread_counts
    centre = round(np.median(np.log(events)), 1) - np.log(days).mean()
    assert f"student_t(3, {round(centre, 2)}, 2.5) for the intercept" in negbinomial.methods
    assert "inv_gamma(0.4, 0.3) for the shape." in negbinomial.methods
    assert "median log count, less the mean log exposure. Its scale is" in negbinomial.methods
    given = {"Intercept": "normal(-4.125, 1)", "shape": "normal(0, 10)"}
    methods = analyse(model_of("negbinomial", events, days, priors=given), given)().methods
    assert "normal(-4.125, 1) for the intercept; normal(0, 10) truncated at zero for the shape." in methods
    assert "default" not in methods


class TestSlopes:
    @pytest.fixture(scope="class")
    @staticmethod
    def found():
        """Counts with no exposure, and three correlated effects at each site."""
        rng = np.random.default_rng(2)
        sites = grouping("site", np.arange(160) // 8)
        design = np.column_stack([np.ones(160), rng.normal(size=(160, 2))])
        events = rng.poisson(np.exp(3 + (design * rng.normal(0, 0.4, (20, 3))[sites.index]).sum(axis=1)))
        term = GroupTerm("site", sites.levels, sites.index, ["Intercept", "x", "z"], design, [0, 0, 0])
        return analyse(model_of("poisson", events, terms=[term], units=sites))(unit="site")

    def test_each_correlation_has_its_marginal_prior(self, found):
        """Under lkj(1) in three dimensions, (r + 1) / 2 is beta(1.5, 1.5)."""
        table = found.tables["prior_posterior"]
        correlations = table[table["name"].str.startswith("cor_")]
        middle = (correlations["left"] + correlations["right"]) / 2
        np.testing.assert_allclose(correlations["prior"], stats.beta.pdf((middle + 1) / 2, 1.5, 1.5) / 2)
        assert len(found.plots["prior_posterior"].draw().axes) == 6

    def test_the_words_speak_of_counts_and_of_several_effects(self, found):
        assert "with its own effects integrated out" in found.text
        assert "with its effects integrated out" in found.methods
        labels = found.tables["predictive_checks"]["label"]
        assert "Spread of the change in the log count with x between levels of site" in set(labels)
        assert not labels.str.contains("rate|odds").any()


def test_units_that_are_no_grouping():
    """Wards lie within regions, and shifts cross them."""
    rows = np.arange(96)
    terms = [GroupTerm.intercept(grouping(*each)) for each in (("ward", rows // 4), ("shift", rows % 6))]
    rng = np.random.default_rng(3)
    events = rng.poisson(np.exp(2 + sum(rng.normal(0, 0.4, len(it.levels))[it.index] for it in terms)))
    found = analyse(model_of("poisson", events, terms=terms, units=grouping("region", rows // 8)))(
        unit="region"
    )
    assert (
        "Each region was left out in turn and predicted from the others, with the effects of ward integrated "
        "out. The effects of the other groupings (shift) are learned from the remaining rows."
    ) in found.text


@pytest.mark.parametrize(
    ("units", "integrated", "expected"),
    [
        ("", "", ("", "", ["site", "ward"], [])),
        ("ward", "ward", ("ward", "effect", ["site"], [])),
        ("site", "ward", ("ward", "", [], ["site"])),
    ],
)
def test_effects_within_a_unit_are_not_learned_from_the_rest(units, integrated, expected):
    known = {"site": grouping("site", np.arange(8) // 4), "ward": grouping("ward", np.arange(8) // 2)}
    model = model_of(
        "poisson", [1] * 8, terms=map(GroupTerm.intercept, known.values()), units=known.get(units)
    )
    tree = {"leave_one_out": SimpleNamespace(attrs={"grouping": units, "integrated": integrated})}
    assert LeftOutEffects.of(tree, model, Nouns()) == LeftOutEffects(*expected)
