"""A study with several rows in an outcome counts its participants once, or there is no overall estimate."""

import numpy as np
import pytest

from ratepool.designs.meta.revman.repeats import DISJOINT, combined
from ratepool.designs.meta.trials import Trials

WHOLE = ("2.1", "", "Ash", "30/100 40/100", 100)  # another outcome, which shows the study's size


@pytest.fixture
def review(web_export):
    def review(first, second, *others, subgroups=("One", "Two")):
        rows = [
            ("1.1", name, "Ash", counts, 40) for name, counts in zip(subgroups, (first, second), strict=True)
        ]
        return web_export(*rows, ("1.1", subgroups[0], "Elm", "3/20 4/21", 20), *others)

    return review


@pytest.mark.parametrize(
    ("first", "second", "others", "events", "totals"),
    [
        pytest.param("9/70 12/65", "5/30 6/35", [WHOLE], [18, 14], [100, 100], id="strata"),
        pytest.param("9/98 6/50", "5/99 6/50", [WHOLE], [12, 14], [100, 197], id="a split control"),
        pytest.param("9/98 6/50", "5/99 7/49", [], [13, 14], [99, 197], id="split, by its size alone"),
        pytest.param("9/98 12/100", "5/99 12/100", [WHOLE], [12, 14], [100, 197], id="a repeated control"),
        pytest.param("9/98 12/100", "9/98 3/95", [], [15, 9], [195, 98], id="a repeated treated arm"),
        pytest.param("9/98 12/100", "9/98 12/100", [WHOLE], [12, 9], [100, 98], id="a repeated row"),
    ],
)
def test_rows_are_combined_and_the_subgroups_become_parts(
    parts_of, review, first, second, others, events, totals
):
    parts = parts_of(review(first, second, *others))
    trials = parts["1.1"].trials
    assert (trials.studies, trials.events[0].tolist(), trials.totals[0].tolist()) == (
        ["Ash", "Elm"],
        events,
        totals,
    )
    assert parts["1.1"].descriptors.subgroups is None
    assert (parts["1.1.1"].trials.studies, parts["1.1.2"].trials.studies) == (["Ash", "Elm"], ["Ash"])


@pytest.mark.parametrize("others", [[WHOLE], []])
@pytest.mark.parametrize("second", ["20/100 25/100", "20/81 25/78", "4/100 12/100"])
def test_the_same_people_in_two_subgroups_have_no_overall_estimate(parts_of, review, second, others):
    first = "9/100 0/100" if second == "4/100 12/100" else "9/100 12/100"
    parts = parts_of(review(first, second, *others))
    assert "may count the same participants of Ash" in parts["1.1"]
    assert parts["1.1.2"].trials.studies == ["Ash"]


def test_within_a_subgroup_the_largest_row_stands_for_the_study(parts_of, review):
    data = parts_of(review("9/81 12/78", "20/100 25/100", WHOLE, subgroups=("", "")))["1.1"]
    assert data.trials.totals.tolist() == [[100, 100], [21, 20]]
    assert any("only the largest is used: Ash" in note for note in data.notes)


def test_strata_that_one_study_proves_hold_for_another(parts_of, review):
    others = [("1.1", "One", "Fir", "4/50 6/52", 0), ("1.1", "Two", "Fir", "2/41 3/40", 0)]
    assert parts_of(review("9/70 12/65", "5/30 6/35", *others, WHOLE))["1.1"].trials.totals[-1].tolist() == [
        92,
        91,
    ]


def test_naming_the_rows_apart_does_not_count_them_twice(refusal, review):
    (problem,) = refusal(review("9/100 12/100", "20/100 25/100"), study=["Study", "Subgroup"])
    assert "the same participants of Ash" in problem


def test_the_user_can_vouch_for_the_rows(loaded, review):
    data = loaded(review("9/100 12/100", "20/100 25/100"), distinct_rows=True)
    assert data.trials.studies == ["Ash (1)", "Ash (2)", "Elm"]


def test_subgroups_can_be_compared_only_if_they_share_nobody(loaded, refusal, review):
    keys = {"revman_outcome": "1.1", "subgroups": "Subgroup"}
    assert loaded(review("9/70 12/65", "5/30 6/35", WHOLE), **keys).trials.studies == [
        "Ash (One)",
        "Ash (Two)",
        "Elm",
    ]
    assert "the same participants" in refusal(review("9/98 12/100", "5/99 12/100", WHOLE), **keys)[0]


def test_combined_means_are_those_of_all_the_participants():
    groups = [np.array([1.0, 4, 6]), np.array([7.0, 8, 12, 13])]
    statistics = {"mean": np.mean, "sd": lambda group: group.std(ddof=1), "total": len}
    values = {key: np.array([[of(group)] * 2 for group in groups], float) for key, of in statistics.items()}
    row = combined(Trials.of(["a", "a"], "means", "mean_difference", values), DISJOINT)
    expected = [of(np.concatenate(groups)) for of in statistics.values()]
    np.testing.assert_allclose([row.means[0, 0], row.sds[0, 0], row.totals[0, 0]], expected)


def test_combined_estimates_are_weighted_by_their_precision():
    values = {"estimate": np.array([0.0, 5]), "se": np.array([1.0, 2])}
    row = combined(Trials.of(["a", "a"], "estimates", "difference", values), DISJOINT)
    np.testing.assert_allclose(row.observed(), [[1], [0.8]])
