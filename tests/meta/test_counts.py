"""Counts with a row per study or per arm give the same trials, and unusable data are refused by cause."""

import numpy as np
import pytest
import yaml
from pydantic import ValidationError

from ratepool.designs.meta.settings import Settings
from ratepool.limits import MAX_STUDIES

HEADER = "trial,ce,cn,te,tn,dose,site\n"
WIDE = HEADER + "Ash,5,50,2,48,10,in\nNA,0,30,0,31,20,in\n007,9,80,4,82,40,out\nElm,3,20,1,25,30,out\n"
KEYS = {
    "study": "trial",
    "control": {"events": "ce", "total": "cn"},
    "treated": {"events": "te", "total": "tn"},
}
OF_ARMS = {"pooling": "arms"}

LONG = """trial,drug,r,n,dose
Ash,Sham,5,50,10
Ash,Zed,2,48,10
Ash,Other,x,9,10
Oak,Sham,1,9,
Oak,Other,1,9,
NA,Zed,0,31,20
NA,Sham,0,30,20.0
007,Sham,9,80,40
Elm,Sham,3,20,30
Elm,Zed,1,25,30
007,Zed,4,82,40
"""
ARMS = {"treatment": "drug", "events": "r", "total": "n", "control": "sham", "treated": "Zed"}


@pytest.mark.parametrize(
    ("text", "keys", "arm_names"),
    [
        (WIDE, KEYS, ("control", "treated")),
        (LONG, {"study": "trial", "arms": ARMS, "moderators": "dose"}, ("Sham", "Zed")),
    ],
)
def test_every_layout_gives_the_same_trials(loaded, text, keys, arm_names):
    data = loaded(text, **keys)
    assert data.trials.studies == list(data.rows.index) == ["Ash", "NA", "007", "Elm"]
    assert data.trials.events.tolist() == [[5, 2], [0, 0], [9, 4], [3, 1]]
    assert data.trials.totals.tolist() == [[50, 48], [30, 31], [80, 82], [20, 25]]
    assert data.arm_names == arm_names


@pytest.mark.parametrize("moderators", ["dose + site", ["dose", "site"]])
def test_moderators_make_the_design(loaded, moderators):
    data = loaded(WIDE, **KEYS, moderators=moderators, priors={"b": "normal(0, 1)"})
    assert data.encoder.coefficients == ["Intercept", "dose", "siteout"]
    assert data.design.tolist() == [[1, 10, 0], [1, 20, 0], [1, 40, 1], [1, 30, 1]]


def test_a_listed_moderator_may_have_spaces_in_its_name(loaded):
    data = loaded(WIDE.replace("dose", "daily dose"), **KEYS, moderators=["daily dose"])
    assert data.predictors["daily dose"].tolist() == [10, 20, 40, 30]


def test_all_problems_come_at_once(refusal):
    text = WIDE + "Ash,1,9,1,9,5,in\nFir,12,9,,9,5,in\nTotal,30,198,8,204,,\n"
    found = refusal(text, **KEYS, moderators="dose", at={"dos": "1"}, priors={"sigma": "normal(0, 1)"})
    expected = [
        "row 8 (Total)",
        "row 7 (Fir), column 'te': the value is missing",
        "row 6 (Ash), column 'trial': 'Ash' repeats the study in row 2",
        "row 7 (Fir), column 'ce': '12' is above the total of 9 in 'cn'",
        "at: 'dos' is not a moderator. Did you mean 'dose'?",
        "priors: 'sigma'",
    ]
    assert all(part in problem for part, problem in zip(expected, found, strict=True))


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (HEADER + "A,1,9,2,9,1,x\n", OF_ARMS, "only one study"),
        (HEADER + "A,1,9,2,9,1,x\nB,0,0,1,9,1,x\n", OF_ARMS, "only one study"),
        (HEADER + "A,1,9,0,9,1,x\nB,2,9,0,9,1,x\n", OF_ARMS, "no events in the treated arm of any study"),
        (
            HEADER + "A,9,9,1,9,1,x\nB,7,7,0,9,1,x\n",
            OF_ARMS,
            "had the event in the control arm of every study",
        ),
        (HEADER + "A,0,9,0,9,1,x\nB,0,7,0,9,1,x\n", {}, "neither arm had an event"),
        (HEADER + "A,0,0,1,9,1,x\n", {}, "Each has an arm with no participants"),
        (WIDE, {"priors": {"sd": "normal(0, 1)"}}, "add pooling: arms"),
        (WIDE, OF_ARMS | {"priors": {"tau": "normal(0, 1)"}}, "Leave out pooling: arms"),
        (WIDE, {"pooling": "common", "priors": {"tau": "normal(0, 1)"}}, "there is no tau"),
        (WIDE, {"moderators": "dose + I(2 * dose)"}, "is collinear with 'dose'"),
        (WIDE, {"moderators": "dose + (1 | site)"}, "does not take a random intercept"),
        (WIDE, {"moderators": "0 + site"}, "the pooled effect is its intercept"),
        (WIDE, {"moderators": "dos"}, "no column 'dos'. Did you mean 'dose'?"),
        (WIDE, {"moderators": "log(dose)", "at": {"dose": "0"}}, "infinite or undefined"),
        (WIDE, {"moderators": "dose", "at": {"dose": "high"}}, "'high' is not a number"),
        (WIDE, {"moderators": "site", "at": {"site": "outt"}}, "Did you mean 'out'?"),
        (WIDE, {"treated": KEYS["control"]}, "both take their events from 'ce'"),
        (WIDE, {"control": {"events": "cee", "total": "cn"}}, "no column 'cee'"),
        (WIDE, {"revman_outcome": "1.1"}, "is not a RevMan export"),
        (WIDE, {"control": None, "treated": None, "study": None}, "so name its columns"),
    ],
)
def test_one_cause_gives_one_message(refusal, text, keys, message):
    (problem,) = refusal(text, **KEYS | keys)
    assert message in problem


@pytest.mark.parametrize("rows", ["A,1,9,2,9,1,x\n", "A,1,9,0,9,1,x\nB,2,8,0,7,1,x\n"])
def test_one_study_or_an_arm_without_events_is_ordinary_data(loaded, rows):
    assert len(loaded(HEADER + rows, **KEYS).rows) == rows.count("\n")


def test_the_limit_on_studies(refusal):
    text = HEADER + "".join(f"s{n},1,9,1,9,1,x\n" for n in range(MAX_STUDIES + 1))
    assert "the limit is 5,000" in refusal(text, **KEYS)[0]


def test_sampling_the_priors_needs_no_events(loaded):
    assert not loaded(HEADER + "A,0,9,0,9,1,x\n", **KEYS, prior_only=True).trials.events.any()


@pytest.mark.parametrize(("control_events", "start"), [(5, "In the treated arms: Sep"), (0, "Separation")])
def test_the_suggested_line_mends_separation(loaded, refusal, control_events, start):
    text = WIDE.replace("Ash,5,50,2", f"Ash,{control_events},50,0")
    keys = KEYS | OF_ARMS | {"moderators": "site", "priors": {"sd": "exponential(1)"}}
    (problem,) = refusal(text, **keys)
    assert f"trials.csv: {start}" in problem
    priors = loaded(text, **keys | yaml.safe_load(problem[problem.index("priors: {") :])).model_input.priors
    assert priors["b_treated_siteout"].family == "normal"
    assert priors["b_control_siteout"].family == ("flat" if control_events else "normal")
    assert priors["sd_study__control_Intercept"].family == "exponential"


def test_studies_without_the_comparison_are_listed(loaded):
    assert loaded(LONG, study="trial", arms=ARMS).notes == [
        "Left out the studies that do not compare 'Zed' with 'Sham': Oak.",
        "1 study was left out for not comparing 'Zed' with 'Sham'.",
        "Left out the arms with other treatments: row 4 (Ash).",
    ]


TWO_ARMS = "".join(
    line for line in LONG.splitlines(keepends=True) if "Other" not in line and "Oak" not in line
)


def test_with_two_treatments_one_name_is_enough(loaded):
    assert loaded(TWO_ARMS, study="trial", arms=ARMS | {"treated": None}).arm_names == ("Sham", "Zed")


def test_dropping_an_arm_drops_its_study(loaded):
    data = loaded(LONG.replace("Zed,0,31", "Zed,,31"), study="trial", arms=ARMS, missing="drop")
    assert data.trials.studies == ["Ash", "007", "Elm"]
    assert np.array_equal(data.trials.totals[:, 1], [48, 82, 25])
    assert any("row 7 (NA)" in note for note in data.notes)


@pytest.mark.parametrize(
    ("text", "arms", "message"),
    [
        (LONG, {"treated": None}, "name two treatments"),
        (LONG, {"treated": "Zedd"}, "Did you mean 'Zed'?"),
        (LONG + "Fir,New,1,9,1\n", {"treated": "New"}, "no study"),
        (LONG + "Elm,Zed,1,9,30\n", {}, "row 13 (Elm), column 'trial': 'Elm' repeats the study in row 11"),
        (LONG.replace("Elm,Zed", "Elm,ZED"), {}, "'ZED' is spelled another way"),
        (LONG.replace("1,25,30", "1,25,31"), {}, "'31' differs from the study's control row"),
        (LONG.replace("Elm,Zed", "Elm,"), {}, "row 11 (Elm), column 'drug': the value is missing"),
        (TWO_ARMS + "Fir,Sham,1,9,1\n", {}, "'Fir' lacks a row"),
        (TWO_ARMS + "Total,Sham,17,180,1\nTotal,Zed,7,186,1\n", {}, "these are totals"),
    ],
)
def test_mistakes_with_a_row_per_arm(refusal, text, arms, message):
    (problem,) = refusal(text, study="trial", arms=ARMS | arms, moderators="dose")
    assert message in problem


@pytest.mark.parametrize("keys", [KEYS | {"treated": None}, KEYS | {"arms": ARMS}, {"arms": ARMS}])
def test_the_keys_must_describe_one_layout(keys):
    with pytest.raises(ValidationError, match=r"Add '|not both"):
        Settings(name="a", model="meta", data="a.csv", **keys)


@pytest.mark.parametrize(
    "total", ["ce + alive well", "`alive well` + ce", "ce+`alive well`", "round(100 * ce / share)"]
)
def test_an_expression_stands_wherever_a_column_does(loaded, total):
    text = "trial,ce,alive well,share,te,tn\nAsh,5,45,10,2,48\nElm,3,17,15,1,25\n"
    data = loaded(text, **KEYS | {"control": {"events": "ce", "total": total}})
    assert data.trials.totals.tolist() == [[50, 48], [20, 25]]


def test_a_column_whose_name_looks_like_an_expression_is_that_column(loaded, refusal):
    keys = KEYS | {"control": {"events": "ce", "total": "ce + te"}}
    assert loaded(WIDE.replace("cn", "ce + te"), **keys).trials.totals[0, 0] == 50
    (problem,) = refusal(WIDE, **KEYS | {"control": {"events": "ce", "total": "ce + cm"}})
    assert "no column 'cm'" in problem


def test_a_study_is_named_by_two_columns(loaded):
    text = "author,year,ce,cn,te,tn\nAsh,2001,5,50,2,48\nAsh,2005,3,20,1,25\n"
    assert loaded(text, **KEYS | {"study": ["author", "year"]}).trials.studies == [
        "Ash 2001",
        "Ash 2005",
    ]


def test_columns_whose_names_differ_only_in_case_are_two(loaded):
    text = "trial,c n,c N,te,tn\nAsh,5,50,2,48\nElm,3,20,1,25\n"
    data = loaded(text, **KEYS | {"control": {"events": "c n", "total": "c N"}})
    assert data.trials.totals.tolist() == [[50, 48], [20, 25]]
