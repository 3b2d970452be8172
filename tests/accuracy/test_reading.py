"""Two-by-two tables as people write them, and the model that each file gets."""

import numpy as np
import pytest

from ratepool.designs.accuracy.data import load
from ratepool.designs.accuracy.settings import Settings
from ratepool.problems import Caution, InputError
from ratepool.project.propose import propose

CELLS = ["tp", "fp", "fn", "tn"]
ROWS = "Ash,25,1,8,26 / Elm,17,3,4,11"
HEADER = "study,tp,fp,fn,tn"
TESTS = "study,test,tp,fp,fn,tn / Ash,CT,25,1,8,26 / Ash,MRI,28,4,5,23 / Elm,CT,17,3,4,11"


@pytest.fixture
def proposed(tmp_path):
    def proposed(text):
        (tmp_path / "data.csv").write_text(text.replace(" / ", "\n"))
        return propose(tmp_path / "data.csv")

    return proposed


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER} / {ROWS}",
        f"Study ID,TP,FP,FN,TN / {ROWS}",
        f"Author,True positives,False positives,False negatives,True negatives / {ROWS}",
        f"Name,TruePos,FalsePos,FalseNeg,TrueNeg / {ROWS}",
        f"Study,True +ve,False +ve,False -ve,True -ve / {ROWS}",
        f"Study,True-positive (TP),False-positive (FP),False-negative (FN),True-negative (TN) / {ROWS}",
        f"study,n_tp,n_fp,n_fn,n_tn / {ROWS}",
        f"Study,TPs,FPs,FNs,TNs / {ROWS}",
        "Study,TN,FN,FP,TP,TPR,TP % / Ash,26,8,1,25,0.76,42 / Elm,11,4,3,17,0.81,49",
        "Study,TP,FP,FN,TN,Sensitivity (95% CI) / Ash,25,1,8,26,0.8 (0.6-0.9) / Elm,17,3,4,11,0.8 (0.6-1)",
        "study,tp,np,tn,nn / Ash,25,33,26,27 / Elm,17,21,11,14",
        "Study,TP,Diseased,FP,Non-diseased / Ash,25,33,1,27 / Elm,17,21,3,14",
        "Study,Cases,Controls,Sensitivity (%),Specificity (%) / Ash,33,27,75.8,96.3 / Elm,21,14,81.0,78.6",
        "Study,With disease,Without disease,sens,spec / Ash,33,27,0.76,0.96 / Elm,21,14,0.81,0.79",
    ],
)
def test_init_finds_the_four_cells(proposed, text):
    proposal = proposed(text)
    assert not proposal.questions
    rows = load(Settings(**proposal.keys)).rows
    assert rows[CELLS].to_dict("split") == {
        "index": ["Ash", "Elm"],
        "columns": CELLS,
        "data": [[25, 1, 8, 26], [17, 3, 4, 11]],
    }


@pytest.mark.parametrize(
    ("column", "key"),
    [("Index test", "test"), ("Cut-off", "test"), ("Setting", "subgroups"), ("Outcome", "each")],
)
def test_init_says_what_tells_a_study_s_rows_apart(proposed, column, key):
    keys = proposed(TESTS.replace("test", column)).keys
    assert (keys["study"], keys[key]) == ("study", column)


def test_init_analyses_many_tests_apart_and_takes_one_study(proposed):
    rows = " / ".join(f"Ash,Kit {letter},25,{at},8,26" for at, letter in enumerate("ABCDEFG"))
    assert proposed(f"Study,Test,TP,FP,FN,TN / {rows}").keys["each"] == "Test"
    assert proposed(f"{HEADER} / Ash,25,0,8,26").keys["model"] == "accuracy"


def test_init_asks_which_of_two_tests_side_by_side(proposed):
    header = ",".join(f"{test} {cell}" for test in ("CT", "MRI") for cell in ("TP", "FP", "FN", "TN"))
    keys = proposed(f"Study,{header} / Ash,25,1,8,26,28,4,5,23 / Elm,17,3,4,11,18,2,3,12").keys
    assert keys["cells"]["fn"] == "CHOOSE(CT FN or MRI FN)"


def test_init_leaves_a_trial_of_a_vaccine_alone(proposed):
    assert proposed("study,tpos,tneg,cpos,cneg / Ash,4,119,11,128 / Elm,6,300,29,274").keys["model"] == "meta"


def test_the_model_counts_right_results_on_each_side(loaded):
    model = loaded(f"{HEADER} / {ROWS}").model_input
    assert (model.events.tolist(), model.trials.tolist()) == ([25, 26, 17, 11], [33, 27, 21, 14])
    assert [str(prior) for prior in model.priors.values()] == [
        *["student_t(3, 0, 2.5)"] * 2,
        *["student_t(3, 0, 1)"] * 2,
        "lkj(1)",
    ]


@pytest.mark.parametrize("row", ["Oak,30,0,5,0", "Oak,30,,5,", "Oak,30,NA,5,NA"])
def test_a_study_of_cases_alone_informs_the_sensitivity(loaded, row):
    data = loaded(f"{HEADER} / {ROWS} / {row}")
    assert data.model_input.trials[-2:].tolist() == [35, 0]
    assert "inform the sensitivity alone: row 4 (Oak)" in data.notes[-1]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (f"{HEADER} / {ROWS} / Oak,30,,5,12", {}, "row 4 (Oak), column 'fp': the value is missing"),
        (f"{HEADER} / {ROWS} / Oak,,,,", {}, "row 4"),
        (f"{HEADER} / {ROWS} / Oak,30,0.5,5,12", {}, "not a whole number"),
        (f"{HEADER} / {ROWS} / Oak,30,-1,5,12", {}, "is negative"),
        (f"{HEADER} / {ROWS} / Total,42,4,12,37", {}, "total of other rows"),
        (f"{HEADER} / Ash,25,0,8,0 / Elm,17,0,4,0", {}, "prevalence: {events: tp, total: tp + fn}"),
        (
            f"{HEADER} / {ROWS}",
            {"cells": dict(zip(CELLS, ["tp", "fp", "fp", "tn"], strict=True))},
            "both taken",
        ),
        (f"{HEADER} / {ROWS}", {"test": "kind"}, "no column 'kind'"),
        (f"{HEADER} / {ROWS}", {"moderators": "dose"}, "no column 'dose'"),
        (f"{HEADER} / {ROWS}", {"moderators": "(1 | study)"}, "does not take a random intercept"),
        (TESTS, {}, "naming their column as 'test'"),
        (f"{TESTS} / Elm,CT,9,2,2,9", {"test": "test"}, "repeats the study and its test in row 4"),
        (f"{TESTS} / Elm,mri,9,2,2,9", {"test": "test"}, "differs from 'MRI' only in case"),
        (f"{TESTS} / Oak,PET,9,0,2,0", {"test": "test"}, "without the condition where test is 'PET'"),
        (TESTS, {"test": "test", "at": {"test": "CT"}}, "its own summary point"),
        (f"{HEADER},a,b / Ash,25,1,8,26,1,2 / Elm,17,3,4,11,2,4", {"moderators": "a + b"}, "Remove a term."),
    ],
)
def test_a_mistake_is_named(loaded, text, keys, message):
    with pytest.raises(InputError) as error:
        loaded(text, **keys)
    assert message in str(error.value)


def test_empty_and_repeated_studies_stand_beside_the_answer(loaded):
    notes = loaded(f"{HEADER} / {ROWS} / Oak,0,0,0,0 / Yew,25,1,8,26").notes
    empty, twins = (note for note in notes if isinstance(note, Caution))
    assert empty == "1 study was left out for no participants."
    assert "row 2 (Ash), row 5 (Yew)" in twins


def test_direct_only_keeps_the_studies_of_both_tests(loaded):
    assert list(loaded(TESTS, test="test", direct_only=True).rows.index) == ["Ash (CT)", "Ash (MRI)"]


@pytest.mark.parametrize(
    ("more", "linked"),
    [("", True), (" / Ash,PET,20,2,13,25", True), (" / Oak,MRI,9,2,1,7 / Yew,CT,31,6,2,50", False)],
)
def test_a_study_s_results_share_effects_where_enough_studies_have_several(loaded, more, linked):
    """With every SD at one and no correlation, the covariance of two rows counts the effects they share."""
    data = loaded(TESTS + more, test="test")
    covariance = sum(
        (term.index[:, None] == term.index)
        * (term.design @ np.diag([2, 2, 1, 1][: term.width]) @ term.design.T)
        for term in data.model_input.groupings
    )
    ash_ct, ash_mri, elm_ct = 0, 2, 4
    assert data.links_results == linked == (covariance[ash_ct, ash_mri] > 0)
    assert covariance[ash_ct, ash_mri] < covariance[ash_ct, ash_ct]
    assert covariance[ash_ct, elm_ct] == 0
    assert len(set(np.diag(covariance))) == 1


def test_a_moderator_s_prior_does_not_depend_on_its_unit(loaded, telomerase):
    def scale(unit):
        model = loaded(telomerase.assign(dose=unit * np.arange(10)), moderators="dose").model_input
        return model.priors["b_sensitivity_dose"].arguments[1]

    assert scale(1) == pytest.approx(1000 * scale(1000))
