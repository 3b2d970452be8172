"""Each layout of a meta-analysis gives the same trials, and unusable data are refused by cause."""

import numpy as np
import pytest
import yaml
from pydantic import ValidationError

from ratepool.designs.meta.data import MAX_STUDIES, load
from ratepool.designs.meta.settings import Settings
from ratepool.problems import Caution, InputError

HEADER = "trial,ce,cn,te,tn,dose,site\n"
WIDE = HEADER + "Ash,5,50,2,48,10,in\nNA,0,30,0,31,20,in\n007,9,80,4,82,40,out\nElm,3,20,1,25,30,out\n"
KEYS = {
    "study": "trial",
    "control": {"events": "ce", "total": "cn"},
    "treated": {"events": "te", "total": "tn"},
}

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

REVMAN_5 = """\
Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Events 1,Mean 1,SD 1,Total 1,\
Events 2,Mean 2,SD 2,Total 2,Group Label 1,Group Label 2
1,0,0,Zed against sham,,,,,,,,,,,
1,1,0,Relapse,DIC,7,,,186,17,,,180,Zed,Sham
1,1,1,Inpatients,,2,,,79,5,,,80,,
1,1,1,Ash,,2,0,0,48,5,0,0,50,,
1,1,1,NA,,0,0,0,31,0,0,0,30,,
1,1,2,Outpatients,,5,,,107,12,,,100,,
1,1,2,007,,4,0,0,82,9,0,0,80,,
1,1,2,Elm,,1,0,0,25,3,0,0,20,,
1,2,0,Pain score,CON,0,,,30,0,,,31,Zed,Sham
1,2,0,Ash,,0,4.5,1.5,10,0,5,2,11,,
1,2,0,Elm,,0,3.5,1.5,20,0,4,2,20,,
"""
REVMAN_WEB = """\
Analysis group,Analysis number,Analysis name,Subgroup,Applicability,Study,Experimental mean,\
Experimental SD,Experimental cases,Experimental N,Control mean,Control SD,Control cases,Control N
1,1,Relapse,Inpatients,SUBGROUP_AND_OVERALL,Ash,0.0,0.0,2,48,0.0,0.0,5,50
1,1,Relapse,Inpatients,SUBGROUP_AND_OVERALL,NA,0.0,0.0,0,31,0.0,0.0,0,30
1,1,Relapse,Outpatients,SUBGROUP_AND_OVERALL,007,0.0,0.0,4,82,0.0,0.0,9,80
1,1,Relapse,,OVERALL_ONLY,Elm,0.0,0.0,1,25,0.0,0.0,3,20
1,1,Relapse,Outpatients,SUBGROUP_ONLY,Elm,0.0,0.0,1,15,0.0,0.0,2,10
1,2,Pain score,,SUBGROUP_AND_OVERALL,Ash,4.5,1.5,0,10,5.0,2.0,0,11
1,2,Pain score,,SUBGROUP_AND_OVERALL,Elm,3.5,1.5,0,20,4.0,2.0,0,20
"""


@pytest.fixture
def loaded(tmp_path):
    def loaded(text, **keys):
        (tmp_path / "trials.csv").write_text(text)
        return load(Settings(name="a", model="meta", data=tmp_path / "trials.csv", **keys))

    return loaded


@pytest.fixture
def refusal(loaded):
    def refusal(text, **keys):
        with pytest.raises(InputError) as caught:
            loaded(text, **keys)
        return caught.value.problems

    return refusal


@pytest.mark.parametrize(
    ("text", "keys", "arm_names", "outcome"),
    [
        (WIDE, KEYS, ("control", "treated"), None),
        (LONG, {"study": "trial", "arms": ARMS, "moderators": "dose"}, ("Sham", "Zed"), None),
        (REVMAN_5, {}, ("Sham", "Zed"), "Relapse"),
        (REVMAN_5.replace("DIC", "").replace("CON", ""), {}, ("Sham", "Zed"), "Relapse"),
        (REVMAN_5.replace(",", ";").replace(".", ","), {"revman_outcome": "1.1"}, ("Sham", "Zed"), "Relapse"),
        (REVMAN_WEB, {"revman_outcome": "relapse"}, ("control", "treated"), "Relapse"),
    ],
)
def test_every_layout_gives_the_same_trials(loaded, text, keys, arm_names, outcome):
    data = loaded(text, **keys)
    assert data.trials.studies == list(data.rows.index) == ["Ash", "NA", "007", "Elm"]
    assert data.trials.events.tolist() == [[5, 2], [0, 0], [9, 4], [3, 1]]
    assert data.trials.totals.tolist() == [[50, 48], [30, 31], [80, 82], [20, 25]]
    assert (data.arm_names, data.outcome_name) == (arm_names, outcome)


@pytest.mark.parametrize("moderators", ["dose + site", ["dose", "site"]])
def test_moderators_make_the_design(loaded, moderators):
    data = loaded(WIDE, **KEYS, moderators=moderators, priors={"b": "normal(0, 1)"})
    trials = data.trials
    assert trials.coefficients == ["Intercept", "dose", "siteout"]
    assert trials.design.tolist() == [[1, 10, 0], [1, 20, 0], [1, 40, 1], [1, 30, 1]]
    assert str(data.model_input.priors["b_treated_dose"]) == "normal(0, 1)"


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
        (HEADER + "A,1,9,2,9,1,x\n", {}, "only one study"),
        (HEADER + "A,1,9,2,9,1,x\nB,0,0,1,9,1,x\n", {}, "only one study"),
        (HEADER + "A,1,9,0,9,1,x\nB,2,9,0,9,1,x\n", {}, "no events in the treated arm of any study"),
        (HEADER + "A,9,9,1,9,1,x\nB,7,7,0,9,1,x\n", {}, "had the event in the control arm of every study"),
        (WIDE, {"moderators": "dose + I(2 * dose)"}, "is collinear with 'dose'"),
        (WIDE, {"moderators": "dose + (1 | site)"}, "does not take a random intercept"),
        (WIDE, {"moderators": "0 + site"}, "each arm keeps its intercept"),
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


def test_the_limit_on_studies(refusal):
    text = HEADER + "".join(f"s{n},1,9,1,9,1,x\n" for n in range(MAX_STUDIES + 1))
    assert "the limit is 5,000" in refusal(text, **KEYS)[0]


def test_sampling_the_priors_needs_no_events(loaded):
    assert not loaded(HEADER + "A,0,9,0,9,1,x\n", **KEYS, prior_only=True).trials.events.any()


@pytest.mark.parametrize(("control_events", "start"), [(5, "In the treated arms: Sep"), (0, "Separation")])
def test_the_suggested_line_mends_separation(loaded, refusal, control_events, start):
    text = WIDE.replace("Ash,5,50,2", f"Ash,{control_events},50,0")
    keys = KEYS | {"moderators": "site", "priors": {"sd": "exponential(1)"}}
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


@pytest.mark.parametrize("text", [REVMAN_5, REVMAN_WEB])
def test_a_continuous_outcome_is_refused(refusal, text):
    assert "1.2 'Pain score' is continuous" in refusal(text, revman_outcome="1.2")[0]
    assert "It has 1.1 'Relapse', 1.2 'Pain score'" in refusal(text, revman_outcome="Relaps")[0]


def test_naming_revman_columns_does_not_let_a_continuous_outcome_in(refusal):
    keys = {
        "control": {"events": "Control cases", "total": "Control N"},
        "treated": {"events": "Experimental cases", "total": "Experimental N"},
    }
    assert "is continuous" in refusal(REVMAN_WEB, study="Study", select={"Analysis number": "2"}, **keys)[0]


def test_several_dichotomous_outcomes_need_a_choice(loaded, refusal):
    text = REVMAN_5 + "1,10,0,Rash,DIC,3,,,20,2,,,20,Zed,Sham\n"
    text += "1,10,0,Ash,,1,0,0,10,1,0,0,10,,\n1,10,0,Elm,,2,0,0,10,1,0,0,10,,\n"
    assert "1.1 'Relapse', 1.10 'Rash'. Choose one" in refusal(text)[0]
    assert loaded(text, revman_outcome="1.10").trials.events.tolist() == [[1, 1], [1, 2]]


@pytest.mark.parametrize(("text", "last_total"), [(REVMAN_5, 20), (REVMAN_WEB, 10)])
def test_revman_subgroups_are_a_column(loaded, text, last_total):
    data = loaded(text, moderators="Subgroup")
    assert data.predictors["Subgroup"].tolist() == ["Inpatients"] * 2 + ["Outpatients"] * 2
    assert data.trials.totals[-1, 0] == last_total
    assert loaded(text, select={"Subgroup": "Outpatients"}).trials.studies == ["007", "Elm"]


def test_a_study_added_under_revmans_stale_summary_is_read(loaded):
    text = REVMAN_5.replace("1,2,0,Pain", "1,1,2,Fir,,3,,,30,4,,,30,,\n1,2,0,Pain")
    assert loaded(text).trials.studies == ["Ash", "NA", "007", "Elm", "Fir"]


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


@pytest.mark.parametrize(
    "names",
    [
        ("Ash low dose", "Ash high dose"),
        ("Ash 2001a", "Ash 2001b"),
        ("Ash", "Ash"),
        ("Study 301 10mg", "Study 301 2000 mg"),
        ("Low dose (Ash 2001)", "High dose (Ash 2001)"),
        ("Aspirin (Ash et al. 2001)", "Warfarin (Ash et al. 2001)"),
        ("1a", "1b"),
    ],
)
def test_one_control_arm_for_two_doses_is_refused_and_renaming_is_not_advised(refusal, names):
    text = HEADER + "{},41,149,15,150,1,x\nElm,3,20,1,25,1,x\n{},41,149,12,152,1,x\n".format(*names)
    (problem,) = refusal(text, **KEYS)
    assert "add its treated arms together in one row" in problem
    assert "own name" not in problem


def test_a_shared_control_is_found_among_one_author_s_trials(refusal):
    rows = "".join(f"Ash {year},3,{year - 1980},1,25,1,x\n" for year in (2002, 2003, 2004))
    text = f"{HEADER}Ash 2001a,0,52,3,50,1,x\nAsh 2001b,0,52,4,51,1,x\n{rows}"
    assert "the same control counts, 0 of 52" in refusal(text, **KEYS)[0]


@pytest.mark.parametrize("names", [("Wang L 2019", "Wang Y 2019"), ("Study 301 10mg", "Study 302 10mg")])
def test_other_authors_or_numbers_are_other_trials(loaded, names):
    text = HEADER + "{},0,30,1,30,1,x\nElm,3,20,1,25,1,x\n{},0,30,3,30,1,x\n".format(*names)
    assert loaded(text, **KEYS).notes == []


def test_columns_whose_names_differ_only_in_case_are_two(loaded):
    text = "trial,c n,c N,te,tn\nAsh,5,50,2,48\nElm,3,20,1,25\n"
    data = loaded(text, **KEYS | {"control": {"events": "c n", "total": "c N"}})
    assert data.trials.totals.tolist() == [[50, 48], [20, 25]]


def test_a_shared_control_is_found_with_a_row_per_arm_and_can_be_vouched_for(loaded, refusal):
    text = "trial,drug,r,n\nAsh A,Sham,9,70\nAsh A,Zed,2,68\nAsh B,Sham,9,70\nAsh B,Zed,4,71\n"
    assert "the same control counts, 9 of 70" in refusal(text, study="trial", arms=ARMS)[0]
    assert len(loaded(text, study="trial", arms=ARMS, distinct_rows=True).rows) == 2


@pytest.mark.parametrize(("counts", "is_caution"), [("2,30", False), ("41,149", True)])
def test_unrelated_studies_with_equal_controls_are_noted(loaded, counts, is_caution):
    (note,) = loaded(HEADER + f"Ash,{counts},1,30,1,x\nElm,{counts},3,31,1,x\n", **KEYS).notes
    assert "row 2 (Ash), row 3 (Elm)" in note
    assert isinstance(note, Caution) == is_caution
