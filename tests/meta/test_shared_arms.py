"""An arm that is entered twice is refused, and one that is alike by chance is only noted."""

import pytest

from ratepool.problems import Caution

HEADER = "trial,ce,cn,te,tn,dose,site\n"
KEYS = {
    "study": "trial",
    "control": {"events": "ce", "total": "cn"},
    "treated": {"events": "te", "total": "tn"},
}
ARMS = {"treatment": "drug", "events": "r", "total": "n", "control": "sham", "treated": "Zed"}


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


def test_a_shared_control_is_found_with_a_row_per_arm_and_can_be_vouched_for(loaded, refusal):
    text = "trial,drug,r,n\nAsh A,Sham,9,70\nAsh A,Zed,2,68\nAsh B,Sham,9,70\nAsh B,Zed,4,71\n"
    assert "the same control counts, 9 of 70" in refusal(text, study="trial", arms=ARMS)[0]
    assert len(loaded(text, study="trial", arms=ARMS, distinct_rows=True).rows) == 2


@pytest.mark.parametrize(("counts", "is_caution"), [("2,30", False), ("41,149", True)])
def test_unrelated_studies_with_equal_controls_are_noted(loaded, counts, is_caution):
    (note,) = loaded(HEADER + f"Ash,{counts},1,30,1,x\nElm,{counts},3,31,1,x\n", **KEYS).notes
    assert "row 2 (Ash), row 3 (Elm)" in note
    assert isinstance(note, Caution) == is_caution
