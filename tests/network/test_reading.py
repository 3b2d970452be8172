"""Each layout gives the same network, and what is no network is refused with its cause."""

import pandas as pd
import pytest
from pydantic import ValidationError

from ratepool.designs.network.data import load
from ratepool.designs.network.settings import Settings
from ratepool.problems import Caution, InputError
from ratepool.project.propose import propose
from ratepool.workflow.keys import digest

HEAD = "study,treatment,events,total"
LONG = f"{HEAD} / A,1,3,40 / A,2,7,41 / B,1,5,30 / B,2,6,32 / B,3,9,31 / C,2,4,22 / C,3,8,20"
NUMBERED = {"treatment": "t<arm>", "events": "r<arm>", "total": "n<arm>"}
WIDE = {
    "blanks": "study,t1,r1,n1,t2,r2,n2,t3,r3,n3 / A,1,3,40,2,7,41,,, / "
    "B,1,5,30,2,6,32,3.0,9,31 / C,3,8,20,,,,2,4,22",
    "bugs": 'study,"t[,1]","t[,2]","t[,3]","r[,1]","r[,2]","r[,3]","n[,1]","n[,2]","n[,3]",na[] / '
    "A,1,2,NA,3,7,NA,40,41,1,2 / B,1,2,3,5,6,9,30,32,31,3 / C,2,3,NA,4,8,NA,22,20,1,2",
    "words": "study,Arm 1 treatment,Arm 1 deaths,Arm 1 alive,Arm 2 treatment,Arm 2 deaths,Arm 2 alive,"
    "Arm 3 treatment,Arm 3 deaths,Arm 3 alive / A,1,3,37,2,7,34,,, / "
    "B,1,5,25,2,6,26,3,9,22 / C,2,4,18,3,8,12,,,",
    "pairs": "studlab,treat1,treat2,event1,n1,event2,n2 / A,1,2,3,40,7,41 / B,1,2,5,30,6,32 / "
    "B,1,3,5,30,9,31 / B,2,3,6,32,9,31 / C,2,3,4,22,8,20",
    "cells": "study,drug 1,deaths 1,drug 2,deaths 2,drug 3,deaths 3 / A,1,3/40,2,7/41,, / "
    "B,1,5/30,2,6/32,3,9/31 / C,2,4/22,3,8/20,,",
    "long": LONG,
}


def proposed(tmp_path, text):
    (tmp_path / "trials.csv").write_text(text.replace(" / ", "\n"))
    proposal = propose(tmp_path / "trials.csv")
    assert not proposal.questions
    return proposal.keys


@pytest.mark.parametrize("layout", WIDE)
def test_init_proposes_each_layout_and_all_give_one_model(layout, read, tmp_path):
    data = load(Settings(**proposed(tmp_path, WIDE[layout])))
    assert digest(data.model_input) == digest(read(LONG)[1].model_input)
    assert data.rows.loc["B: 3"].tolist() == [9, 31]


@pytest.mark.parametrize(
    ("text", "arms"),
    [
        (
            "t1,t2,mean1,mean2,se1,se2,n1,n2 / 1,2,5.1,4.2,.3,.4,40,41 / "
            "1,3,5.5,4,.2,.3,30,28 / 2,3,4.4,4.1,.5,.4,25,25",
            {"mean": "mean<arm>", "sd": "`se<arm>` * sqrt(`n<arm>`)", "total": "n<arm>"},
        ),
        (
            "t1,t2,events1,events2,years1,years2 / 1,2,5,4,30.5,41 / 1,3,9,4,20,31.5 / 2,3,4,7,55,44",
            {"events": "events<arm>", "time": "years<arm>"},
        ),
    ],
    ids=["means", "rates"],
)
def test_numbered_arms_need_no_column_of_studies(text, arms, tmp_path):
    keys = proposed(tmp_path, text)
    assert keys["arms"] == {"treatment": "t<arm>", **arms}
    assert load(Settings(**keys)).network.studies == ["row 2", "row 3", "row 4"]


def test_one_comparison_with_described_arms_stays_pairwise(tmp_path):
    rows = "A,Zed,Placebo,3,40,7,41 / B,Yip,Placebo,3,30,5,30 / C,Wex,Placebo,4,20,6,22"
    assert proposed(tmp_path, f"study,treat1,treat2,event1,n1,event2,n2 / {rows}")["model"] == "meta"


def test_groups_that_may_not_be_treatments_are_not_taken_for_a_network(tmp_path):
    rows = [
        f"{study},{site},{3 + at},{40 + at}"
        for study in "ABC"
        for at, site in enumerate(["Oslo", "Lima", "Pune"])
    ]
    (tmp_path / "sites.csv").write_text("\n".join(["study,place,events,total", *rows]))
    assert "use model: rates" in propose(tmp_path / "sites.csv").questions[0]


def test_the_model_is_the_same_for_any_reference_and_order_of_rows(read, smoking):
    rows = smoking.assign(year=smoking["study"] * 0.37 % 2)
    first = read(rows, reference="none", moderators="year")[1]
    second = read(rows.sample(frac=1, random_state=0), reference="GROUP", moderators="year")[1]
    assert digest(first.model_input) == digest(second.model_input)
    assert [data.names[data.reference] for data in (first, second)] == ["none", "group"]


@pytest.mark.parametrize(
    ("rows", "keys", "said"),
    [
        (f"{LONG} / D,4,1,9 / D,5,2,9", {}, r"2 parts.* \(1\) 1, 2, 3, in 3 studies; \(2\) 4, 5, in 1 study"),
        (f"{HEAD} / A,Drug,1,9 / A,x,2,9 / B,drug,1,8 / B,x,3,9", {}, "row 4 .* 'drug' differs from 'Drug'"),
        (f"{HEAD} / A,a + b,1,9 / A,x,2,9 / B,a+b,1,8 / B,x,3,9", {}, r"'a\+b' differs from 'a \+ b'"),
        (f"{HEAD} / A,self help,1,9 / A,x,2,9 / B,self-help,1,8 / B,x,3,9", {}, "'self-help' differs"),
        (f"{LONG} / b,4,1,9 / b,5,2,9", {}, "column 'study': 'b' differs from 'B'"),
        (f"{LONG} / A,2,1,9", {}, r"row 9 \(A\).* is in this study twice, here and in row 3"),
        (f"{LONG} / D,2,1,9", {}, "'D' has no other arm"),
        (f"{LONG} / D,2,10,9 / D,1,2,9", {}, "'10' is above the total of 9"),
        (f"{LONG} / D,,1,9 / D,1,2,9", {}, "column 'treatment': the value is missing"),
        (f"{HEAD} / A,a,0,9 / A,b,0,9", {}, "nobody had an event"),
        (f"{HEAD} / A,a,1,9 / A,a,2,9", {}, "twice"),
        ("study,treatment,mean,sd,total / A,a,1,0,9 / A,b,2,1,9", {}, "no spread"),
        (LONG, {"reference": "4"}, "reference: '4' is not a treatment"),
        (LONG, {"study": "trial"}, "there is no column 'trial'"),
        (LONG, {"moderators": "dose"}, "there is no column 'dose'"),
        (LONG, {"moderators": "total"}, "differs from the study's first arm"),
        (LONG, {"priors": {"effect": "normal(1, 2)"}}, "centred on zero"),
        (LONG, {"priors": {"effect": "flat"}}, "For a vague one"),
        (LONG, {"priors": {"sd": "normal(0, 1)"}}, "'sd' is not a parameter"),
        (LONG, {"labels": {"treatments": {"1": "2"}}}, "both called '2'"),
        (LONG, {"arms": NUMBERED}, "needs a column such as 't1'"),
        (WIDE["blanks"], {"arms": {"treatment": "t", "events": "r", "total": "n"}}, 'treatment: "t<arm>"'),
        (
            WIDE["blanks"].replace("9,31", "9,"),
            {"arms": NUMBERED},
            r"row 3 \(B\), column 'n3': the value is missing",
        ),
        (WIDE["blanks"].replace("3.0", ""), {"arms": NUMBERED}, "column 't3': the value is missing"),
        (WIDE["blanks"] + " / D,,,,,,,,,", {"arms": NUMBERED}, r"row 5 \(D\), column 't1'"),
        (WIDE["blanks"].replace("t3", "third"), {"arms": NUMBERED}, "there is no column 't3'"),
        (f"{LONG} / ,2,1,9", {}, "column 'study': the value is missing[^\n]*$"),
        (WIDE["blanks"].replace("3.0", "2"), {"arms": NUMBERED}, "twice"),
        ("study,t1,r1,n1,t2,r2,n2 / A,x,3,40,y,7,41 / A,x,3,40,z,5,39", {"arms": NUMBERED}, "twice"),
    ],
)
def test_refusals(rows, keys, said, read):
    with pytest.raises(InputError, match=said):
        read(rows, **keys)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"measure": "rate_ratio"}, "measure is odds_ratio"),
        ({"baseline_rate": 2}, "baseline is baseline_risk"),
        ({"study": None}, "Add 'study'"),
        ({"arms": NUMBERED | {"events": "r"}}, "or in none"),
    ],
)
def test_settings_that_do_not_suit_the_arms(keys, said, read):
    with pytest.raises(ValidationError, match=said):
        read(LONG, **keys)


@pytest.mark.parametrize(
    ("studies", "arms", "step", "said"),
    [(2001, 2, 0, "2,001 studies"), (100, 2, 1, "101 treatments"), (1, 21, 0, "21 arms in the study")],
)
def test_limits(studies, arms, step, said, read):
    rows = [(j, f"t{step * j + k}", 3 + j % 7, 20 + k) for j in range(studies) for k in range(arms)]
    with pytest.raises(InputError, match=f"has {said}.*limit"):
        read(pd.DataFrame(rows, columns=HEAD.split(",")))


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        (LONG, {"select": {"treatment": {"not": "1"}}}),
        (LONG.replace("3,40", ",40"), {"missing": "drop"}),
        (LONG.replace("3,40", "0,0"), {}),
        (WIDE["blanks"], {"arms": NUMBERED, "select": {"t<arm>": {"not": "1"}}}),
    ],
)
def test_a_study_that_loses_an_arm_of_two_is_left_out(rows, keys, read):
    data = read(rows, **keys)[1]
    assert data.network.studies == ["B", "C"]
    assert data.rows.loc["C: 3"].tolist() == [8, 20]
    assert Caution("1 study was left out for only one arm.") in data.notes


@pytest.mark.parametrize(
    ("rows", "keys", "said"),
    [
        (f"{LONG} / D,4,0,9 / D,1,0,9", {}, "join 4 to the rest"),
        (f"{LONG} / D,4,0,9 / D,1,3,9", {}, "Nobody had the event under 4"),
        (
            f"{HEAD},dose / A,a,1,9,1 / A,b,2,9,1 / B,a,1,8,2 / B,b,3,9,2 / C,a,2,7,4 / C,c,4,9,4",
            {"moderators": "dose"},
            "cannot tell the effect of c from",
        ),
    ],
)
def test_what_rests_on_the_priors_stands_beside_the_answer(rows, keys, said, read):
    [caution] = [note for note in read(rows, **keys)[1].notes if isinstance(note, Caution)]
    assert said in caution
