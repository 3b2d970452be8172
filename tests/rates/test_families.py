"""The loader's families, exposures, slopes and units of cross-validation."""

from pathlib import Path

import numpy as np
import pytest

from ratepool.designs.rates.data import load
from ratepool.designs.rates.formula import names_expected_counts
from ratepool.designs.rates.settings import Settings
from ratepool.formula.syntax import parse_expression
from ratepool.problems import InputError

WARDS = """\
ward,area,x,falls,beds,days,big
a,north,1,0,10,120.5,0
a,north,2,4,12,300.25,3
b,north,1,14,20,80.5,900
b,north,3,31,9,45.5,20000
c,south,2,2,15,610.5,45
c,south,4,17,11,95.75,1
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(formula, text=WARDS, **settings):
    Path("data.csv").write_text(text)
    return load(Settings(name="test", model="rates", data="data.csv", formula=formula, **settings))


def test_rate_and_an_offset_differ_only_in_the_shape():
    rate, offset = (
        loaded(formula, family="negbinomial").model_input
        for formula in ("falls | rate(days) ~ x", "falls ~ x + offset(log(days))")
    )
    assert rate.trials.tolist() == offset.trials.tolist() == [120.5, 300.25, 80.5, 45.5, 610.5, 95.75]
    assert rate.scales_shape and not offset.scales_shape and not offset.offset.any()
    assert loaded("falls | rate(days) ~ x").model_input.family_name == "poisson"


def test_several_offsets_multiply():
    counts = loaded("falls ~ offset(log(beds)) + offset(x)", family="poisson").model_input
    assert counts.trials == pytest.approx(np.array([10, 12, 20, 9, 15, 11]) * np.exp([1, 2, 1, 3, 2, 4]))


def test_a_formula_may_have_no_coefficient():
    counts = loaded(
        "falls ~ 0 + offset(log(days)) + (1 | ward)", family="poisson", priors={"sd": "normal(0, 1)"}
    ).model_input
    assert list(counts.priors) == ["sd_ward__Intercept"]


# From get_prior() in brms 2.18 with family = poisson(), and offset(log(days)) where there is an exposure.
@pytest.mark.parametrize(
    ("formula", "location", "scale"),
    [
        ("falls ~ x + (1 | ward)", 2, 2.5),
        ("big ~ x + (1 | ward)", 2.5, 5),
        ("falls ~ offset(log(days)) + (1 | ward)", -2.94637560764729, 2.5),
        ("falls | rate(days) ~ (1 | ward)", -2.94637560764729, 2.5),
    ],
)
def test_default_priors_are_those_of_brms(formula, location, scale):
    priors = loaded(formula, family="poisson").model_input.priors
    assert priors["b_Intercept"].arguments == pytest.approx((3, location, scale))
    assert priors["sd_ward__Intercept"].arguments == (3, 0, scale)


@pytest.mark.parametrize(
    ("term", "sds", "correlations"),
    [
        ("(1 + x | ward)", ["Intercept", "x"], ["cor_ward__Intercept__x"]),
        ("(1 + x || ward)", ["Intercept", "x"], []),
        ("(0 + x | ward) + (1 | ward)", ["Intercept", "x"], []),
        ("(0 + x | ward)", ["x"], []),
    ],
)
def test_slopes_have_the_names_of_brms(term, sds, correlations):
    counts = loaded(f"falls | rate(days) ~ {term}").model_input
    assert counts.names["sd"] == [f"sd_ward__{name}" for name in sds] and counts.names["cor"] == correlations
    assert counts.groupings[0].design[:, -1].tolist() == [1, 2, 1, 3, 2, 4]


def test_the_unit_left_out_need_not_be_a_grouping():
    def units(**settings):
        return loaded("falls | rate(days) ~ (1 | ward)", **settings).model_input.units

    assert units().name == "ward" and units(leave_out="rows") is None
    assert units(leave_out="area", labels={"units": {"area": "region"}}).index.tolist() == [0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("formula", "settings", "advice"),
    [
        ("falls | trials(beds) ~ x", {}, "falls | rate(beds) for a Poisson model"),
        ("falls | trials(days) ~ x", {}, "falls | rate(days) for a Poisson model"),
        ("falls ~ x", {}, "set family: poisson"),
        ("falls | rate(days) ~ x", {"family": "binomial"}, "Set family: poisson or negbinomial"),
        ("falls | trials(beds) ~ x", {"family": "poisson"}, "Set family: binomial or beta_binomial"),
        ("falls ~ x", {"family": "beta_binomial"}, "set family: negbinomial"),
        ("falls | rate(days) ~ x", {"leave_out": "aera"}, "area"),
        ("falls ~ x", {"family": "poisson", "exposure_is_expected": True}, "the model has no exposure"),
        ("falls ~ x", {"family": "poisson", "new_trials": 2.5}, "2.5 is not a whole number"),
    ],
)
def test_a_mismatch_gets_the_way_out(formula, settings, advice):
    with pytest.raises(InputError) as raised:
        loaded(formula, **settings)
    assert advice in " ".join(raised.value.problems)


def test_counts_of_one_at_most_are_taken_for_people():
    assert loaded("died | rate(days) ~ 1", "died,days\n0,3.5\n1,2\n0,8\n").individuals
    assert not loaded("falls | rate(days) ~ 1", new_trials=2.5).individuals


def test_expected_counts_are_known_by_their_name():
    expected = ["expected", "E", "exp", "exp_deaths", "ExpectedCases", "exp(logE)", "exp(log_expected)"]
    others = ["exposure", "exp_years", "e_visits", "days", "expected / 100", "experience"]
    assert [name for name in expected + others if names_expected_counts(parse_expression(name))] == expected
