"""Every outcome's layouts give each study's estimate as metafor's escalc does, and refuse bad cells."""

import numpy as np
import pytest
from pydantic import ValidationError

from ratepool.designs.meta.settings import Settings
from ratepool.problems import Caution


def arms(**keys):
    return {arm: {key: f"{arm[0]}{name}" for key, name in keys.items()} for arm in ("control", "treated")}


COUNTS = "s,te,tn,ce,cn\nAsh,2,48,5,50\nElm,0,31,4,30\nFir,14,82,9,80\n"
RATES = "s,te,tt,ce,ct\nAsh,2,410.5,5,398\nElm,0,263,4,245.25\nFir,14,487,9,435\n"
MEANS = "s,tm,ts,tn,cm,cs,cn\nAsh,5.1,1.2,48,6.3,1.4,50\nElm,4.2,1.1,31,5,1.3,30\nFir,-3.3,.9,82,-3.9,1,80\n"
ESTIMATES = "s,hr,lo,hi,log,se\nAsh,2,1,4,0.693147,0.353653\nElm,0.5,0.4,0.625,-0.693147,0.113851\n"
MIXED = "s,te,tn,ce,cn,hr,lo,hi\nAsh,2,48,5,50,,,\nOak,,40,NR,,2,1,4\n"
OF_COUNTS, OF_RATES = arms(events="e", total="n"), arms(events="e", time="t")
OF_MEANS = arms(mean="m", sd="s", total="n")
OF_LIMITS = {"effect": {"estimate": "hr", "lower": "lo", "upper": "hi"}, "measure": "hazard_ratio"}
OF_BOTH = OF_COUNTS | OF_LIMITS | {"measure": "odds_ratio"}
ONE_ARM = {"prevalence": {"events": "te", "total": "tn"}}

MEAN_DIFFERENCES = [[-1.2, -0.8, 0.6], [0.0692, 0.09536559, 0.02237805]]
RATE_RATIOS = [[-0.9472147, -2.267101, 0.3289147], [0.7, 2.222222, 0.1825397]]
HAZARD_RATIOS = [np.log([2, 0.5]), (np.log([2, 1.25]) / 1.959964) ** 2]


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        (COUNTS, OF_COUNTS, [[-0.9382696, -2.370067, 0.4850049], [0.7439614, 2.291704, 0.2113301]]),
        (
            COUNTS,
            OF_COUNTS | {"measure": "risk_ratio"},
            [[-0.8754687, -2.228973, 0.4171401], [0.6591667, 2.158714, 0.1578446]],
        ),
        (  # RevMan, unlike metafor, corrects only the variance for a zero cell
            COUNTS,
            OF_COUNTS | {"measure": "risk_difference"},
            [[-0.05833333, -4 / 30, 0.05823171], [0.002631887, 0.004483539, 0.002974661]],
        ),
        (COUNTS, ONE_ARM, [[-3.135494, -4.143135, -1.58045], [0.5217391, 2.031746, 0.08613445]]),
        (RATES, OF_RATES, RATE_RATIOS),
        (MEANS, OF_MEANS, MEAN_DIFFERENCES),
        (ESTIMATES, OF_LIMITS, HAZARD_RATIOS),
        (ESTIMATES, OF_LIMITS | {"effect": {"estimate": "hr", "se": "se"}}, HAZARD_RATIOS),
        (ESTIMATES, OF_LIMITS | {"effect": {"log_estimate": "log", "se": "se"}}, HAZARD_RATIOS),
        (
            ESTIMATES,
            OF_LIMITS | {"effect": OF_LIMITS["effect"] | {"level": 0.9}},
            [np.log([2, 0.5]), (np.log([2, 1.25]) / 1.644854) ** 2],
        ),
        (MIXED, OF_BOTH, [[-0.9382696, np.log(2)], [0.7439614, HAZARD_RATIOS[1][0]]]),
    ],
)
def test_each_study_s_estimate_and_variance(loaded, text, keys, expected):
    np.testing.assert_allclose(loaded(text, study="s", **keys).trials.observed(), expected, rtol=1e-5)


def test_a_standardised_difference_is_hedges_s(loaded):
    data = loaded(MEANS, study="s", **OF_MEANS, measure="standardised_mean_difference")
    estimates, variances = data.trials.observed()
    hedges, sizes = np.array([-0.9116945, -0.6567985, 0.6281564]), np.array([98, 61, 162])
    np.testing.assert_allclose(estimates, hedges, rtol=1e-5)
    # RevMan divides g² by 2(N - 3.94), where metafor has 2N.
    metafors = variances - hedges**2 / 2 * (1 / (sizes - 3.94) - 1 / sizes)
    np.testing.assert_allclose(metafors, [0.04507408, 0.06912733, 0.02591296], rtol=1e-5)


def test_where_everybody_had_the_event_the_risk_ratio_is_one(loaded):
    data = loaded(COUNTS + "Oak,59,59,30,30\n", study="s", **OF_COUNTS, measure="risk_ratio")
    estimate, variance = np.array(data.trials.observed())[:, -1]
    assert (estimate, np.exp(1.959964 * variance**0.5)) == (0, pytest.approx(1.051997))  # as in RevMan


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        (RATES, {"events": "e", "time": "t"}, RATE_RATIOS),
        (MEANS, {"mean": "m", "sd": "d", "total": "n"}, MEAN_DIFFERENCES),
    ],
)
def test_a_row_per_arm(loaded, text, keys, expected):
    rows = [f"s,arm,{','.join(keys.values())}"]
    for study, *cells in (line.split(",") for line in text.splitlines()[1:]):
        rows += [
            ",".join([study, "Zed", *cells[: len(keys)]]),
            ",".join([study, "Sham", *cells[len(keys) :]]),
        ]
    data = loaded("\n".join(rows), study="s", arms={"treatment": "arm", "control": "Sham", **keys})
    np.testing.assert_allclose(data.trials.observed(), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "cell",
    ["2 (1-4)", "2.0 [1.0, 4.0]", "2,0 (1,0–4,0)", "2.00 (1.00,4.00)", "2 (95% CI 1 to 4)", "2 (1; 4)"],
)
def test_an_estimate_and_its_limits_in_one_cell(loaded, cell):
    effect = dict.fromkeys(["estimate", "lower", "upper"], "hr")
    data = loaded(f's,hr\nAsh,"{cell}"\n', study="s", effect=effect, measure="hazard_ratio")
    np.testing.assert_allclose(data.trials.observed(), np.array(HAZARD_RATIOS)[:, :1], rtol=1e-6)


@pytest.mark.parametrize("cell", ["-3 (-5 to -1)", "-3 (-5--1)", "−3 (−5, −1)", "–3 (–5 – –1)"])
def test_negative_limits_in_one_cell(loaded, cell):
    effect = dict.fromkeys(["estimate", "lower", "upper"], "d")
    data = loaded(f's,d\nAsh,"{cell}"\n', study="s", effect=effect, measure="difference")
    np.testing.assert_allclose(data.trials.observed(), [[-3], [(2 / 1.959964) ** 2]], rtol=1e-6)


def test_a_mean_and_its_sd_in_one_cell(loaded, refusal):
    text, keys = "s,tm,tn,cm,cn\nAsh,5.1 (1.2),48,6.3 ± 1.4,50\n", arms(mean="m", sd="m", total="n")
    np.testing.assert_allclose(loaded(text, study="s", **keys).trials.observed(), [[-1.2], [0.0692]])
    assert "'5.1' is one number" in refusal(text.replace(" (1.2)", ""), study="s", **keys)[0]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (RATES.replace("410.5", "-4"), OF_RATES, "'-4' is negative, so it is not a time at risk"),
        (RATES.replace("410.5", "0"), OF_RATES, "leaves no time for this arm's events"),
        (RATES.replace("Ash,2", "Ash,2.5"), OF_RATES, "'2.5' is not a whole number"),
        (MEANS.replace("1.2", "-1.2"), OF_MEANS, "is not a standard deviation"),
        (MEANS.replace("1.2", "0").replace("1.4", "0"), OF_MEANS, "no spread in either arm"),
        (MEANS.replace(",48", ",1").replace(",50", ",1"), OF_MEANS, "under 3 participants"),
        (MEANS.replace("5.1", "five"), OF_MEANS, "'five' is not a number"),
        (MEANS.replace("5.1", ""), OF_MEANS, "column 'tm': the value is missing"),
        (MEANS, OF_MEANS | {"treated": OF_MEANS["control"]}, "both take their mean from 'cm'"),
        (ESTIMATES.replace("2,1,4", "2,0,4"), OF_LIMITS, "'0' is not above zero, as a ratio is"),
        (ESTIMATES.replace("2,1,4", "2,4,1"), OF_LIMITS, "is not above the lower limit"),
        (ESTIMATES.replace("2,1,4", "5,1,4"), OF_LIMITS, "lies outside its own interval"),
        (ESTIMATES, OF_LIMITS | {"effect": {"estimate": "log", "se": "se"}}, "name it log_estimate"),
        (ESTIMATES, OF_LIMITS | {"effect": {"estimate": "hr", "se": "log"}}, "is not a standard error"),
        (ESTIMATES, OF_LIMITS | {"measure": "risk_difference"}, "For percentage points, divide by 100"),
        (MIXED.replace("2,1,4", "2,,4"), OF_BOTH, "row 3 (Oak), column 'lo': the value is missing"),
        (MIXED.replace("2,1,4", ",1,4"), OF_BOTH, "row 3 (Oak), column 'hr': the value is missing"),
        (MIXED.replace("2,48", "2,"), OF_BOTH, "row 2 (Ash), column 'tn': the value is missing"),
        (COUNTS.replace("2,48", "49,48"), ONE_ARM, "'49' is above the total of 48"),
        (COUNTS, OF_COUNTS | {"year": "s"}, "holds no year"),
        (COUNTS, OF_COUNTS | {"forest": {"order": "year"}}, "Name their column as 'year'"),
        (COUNTS, OF_COUNTS | {"forest": {"order": "wieght"}}, "Did you mean 'weight'?"),
        (COUNTS, OF_COUNTS | {"forest": {"risk_of_bias": ["s"]}}, "is not a judgement of bias"),
        (COUNTS, OF_COUNTS | {"subgroups": "dose"}, "no column 'dose'"),
    ],
)
def test_a_bad_cell_is_named_with_its_cause(refusal, text, keys, message):
    problems = refusal(text, study="s", **keys)
    assert all(message in problem for problem in problems), problems


def test_a_mixed_review_drops_only_the_study_that_has_neither_form(loaded):
    data = loaded(MIXED.replace("Oak", "Yew,,,,,,,\nOak"), study="s", **OF_BOTH, missing="drop")
    assert (data.trials.studies, data.trials.has_arms.tolist()) == (["Ash", "Oak"], [True, False])


def test_a_lopsided_interval_is_said_beside_the_answer(loaded):
    (note,) = loaded(ESTIMATES.replace("2,1,4", "2.01,1.81,4.01"), study="s", **OF_LIMITS).notes
    assert isinstance(note, Caution) and "row 2 (Ash)" in note


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"effect": OF_LIMITS["effect"]}, "Say what the estimates are"),
        (OF_LIMITS | {"effect": {"estimate": "hr", "lower": "lo"}}, "Give the keys"),
        ({"effect": {"log_estimate": "log", "se": "se"}, "measure": "difference"}, "is for ratios"),
        (OF_MEANS | {"measure": "odds_ratio"}, "measure is mean_difference or"),
        (OF_MEANS | {"pooling": "arms"}, "takes only events and totals"),
        (OF_MEANS | {"treated": OF_COUNTS["treated"]}, "the same keys"),
        (OF_COUNTS | ONE_ARM, "not both"),
        (OF_BOTH | {"measure": "risk_difference"}, "cannot be pooled with estimates"),
    ],
)
def test_keys_that_do_not_go_together(keys, message):
    with pytest.raises(ValidationError, match=message):
        Settings(name="a", model="meta", data="a.csv", study="s", **keys)
