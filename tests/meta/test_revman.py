"""One outcome of a RevMan export: its rows, and its type and measure from RevMan's own figures."""

import numpy as np
import pytest

from ratepool.problems import Caution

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
WEB_HEADER = """\
Analysis group,Analysis number,Study,Experimental cases,Experimental N,Control cases,Control N,\
Experimental mean,Experimental SD,Control mean,Control SD,GIV Mean,GIV SE,O-E,Variance,Mean,CI start,CI end
"""
EVENTS, MEANS = "2,48,5,50,0,0,0,0", "0,48,0,50,5.1,1.2,6.3,1.4"


def shown(estimate, variance, is_ratio, z=1.959964):
    figures = estimate + z * variance**0.5 * np.array([0, -1, 1])
    return ",".join(f"{value:.6f}" for value in (np.exp(figures) if is_ratio else figures))


@pytest.mark.parametrize(
    ("text", "keys", "arm_names"),
    [
        (REVMAN_5, {}, ("Sham", "Zed")),
        (REVMAN_5.replace("DIC", "").replace("CON", ""), {}, ("Sham", "Zed")),
        (REVMAN_5.replace(",", ";").replace(".", ","), {"revman_outcome": "1.1"}, ("Sham", "Zed")),
        (REVMAN_WEB, {"revman_outcome": "relapse"}, ("control", "treated")),
    ],
)
def test_each_export_gives_the_same_trials(loaded, text, keys, arm_names):
    data = loaded(text, **keys)
    assert data.trials.studies == list(data.rows.index) == ["Ash", "NA", "007", "Elm"]
    assert data.trials.events.tolist() == [[5, 2], [0, 0], [9, 4], [3, 1]]
    assert data.trials.totals.tolist() == [[50, 48], [30, 31], [80, 82], [20, 25]]
    assert (data.arm_names, data.outcome_name) == (arm_names, "Relapse")
    assert data.comparison_name == ("Zed against sham" if "Sham" in arm_names else None)


@pytest.mark.parametrize(
    ("cells", "measure", "estimate", "variance"),
    [
        (f"{EVENTS},0,0,0,0", "odds_ratio", -0.9382696, 0.7439614),
        (f"{EVENTS},0,0.9,0,0.81", "risk_ratio", -0.8754687, 0.6591667),  # an error left from another method
        (f"{EVENTS},,,,", "risk_difference", -0.05833333, 0.002631887),
        (f"{EVENTS},0,0,0,0", "risk_ratio", np.log(46 / 48 / 45 * 50), 1 / 46 - 1 / 48 + 1 / 45 - 1 / 50),
        ("9,7579,9,7487,0,0,0,0,0,0,0,0", "risk_ratio", np.log(7487 / 7579), 2 / 9 - 1 / 7579 - 1 / 7487),
        (f"{MEANS},0,0.3,0,0", "mean_difference", -1.2, 0.0692),
        (f"{MEANS},0,0,0,0", "standardised_mean_difference", -0.9116945, 0.04525172),
        ("0,13,0,15,0,0,0,0,0.6,1.5,0,0", "difference", 0.6, 2.25),
        ("0,13,0,15,0,0,0,0,-0.4,0.2,0,0", "ratio", -0.4, 0.04),
        ("0,13,0,15,0,0,0,0,0,0.2,0,0", "ratio", 0, 0.04),
        (f"{EVENTS},-0.4,0.2,0,0", "ratio", -0.4, 0.04),
        (f"{EVENTS},0,0,-5,25", "ratio", -0.2, 0.04),
    ],
)
@pytest.mark.parametrize("z", [1.959964, 2.575829])
def test_revman_s_figures_show_the_measure(loaded, cells, measure, estimate, variance, z):
    trials = loaded(
        f"{WEB_HEADER}1,1,Ash,{cells},{shown(estimate, variance, 'ratio' in measure, z)}\n"
    ).trials
    assert trials.measure.name == measure
    np.testing.assert_allclose(trials.observed(), [[estimate], [variance]], rtol=1e-5)


def test_figures_that_a_spreadsheet_has_rounded_still_show_it(loaded):
    data = loaded(f"{WEB_HEADER}1,1,Ash,{EVENTS},0,0,0,0,0.42,0.08,2.05\n")
    assert (data.trials.measure.name, data.notes[1:]) == ("risk_ratio", [])


def test_a_plain_ratio_can_be_named_but_is_no_difference(loaded, refusal):
    text = f"{WEB_HEADER}1,1,Elm,,0,,0,,,,,-0.4,0.2,,,{shown(-0.4, 0.04, True)}\n"
    assert loaded(text, measure="hazard_ratio").trials.estimates.tolist() == [-0.4]
    assert "give no mean difference" in refusal(text, measure="mean_difference")[0]


def test_one_study_s_counts_name_the_others_estimates(loaded, refusal):
    text = f"{WEB_HEADER}1,1,Ash,{EVENTS},-0.8754687,0.8118908,,,{shown(-0.8754687, 0.6591667, True)}\n"
    text += f"1,1,Elm,,0,,0,,,,,-0.4,0.2,,,{shown(-0.4, 0.04, True)}\n"
    trials = loaded(text).trials
    assert (trials.outcome, trials.measure.name) == ("estimates", "risk_ratio")
    np.testing.assert_array_equal(trials.participants, [98, np.nan])
    assert "give no odds ratio" in refusal(text, measure="odds_ratio")[0]


@pytest.mark.parametrize("entered", [np.exp(-0.4), -0.4])
def test_revman_5_has_its_estimates_and_its_authors_figure_in_one_column(loaded, entered):
    limits = shown(-0.4, 0.04, True).partition(",")[2]
    data = loaded(
        "Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Statistical Method,Effect Measure,"
        "Analysis Model,Effect Estimate,SE,CI Start,CI End\n"
        f"1,1,0,Survival,IV,IV,Hazard Ratio,Random,0.7,,0.5,0.9\n1,1,0,Ash,,,,,{entered},0.2,{limits}\n"
    )
    np.testing.assert_allclose(data.trials.observed(), [[-0.4], [0.04]])
    assert data.authors == (0.7, 0.5, 0.9, "hazard_ratio", "inverse variance, random effects")


def test_an_edited_row_is_read_and_said_to_differ(loaded, web_export):
    text = web_export(("1.1", "", "Ash", "2/48 5/50", 30), ("1.1", "", "Elm", "14/82 9/80", 70))
    data = loaded(text.replace("Ash,2,", "Ash,3,"))
    assert (data.trials.measure.name, data.trials.events[0, 1], data.authors) == ("risk_ratio", 3, None)
    assert [note for note in data.notes if isinstance(note, Caution)] == [
        "The figures of Ash do not give the estimate that RevMan has beside them."
    ]


def test_a_study_that_revman_cannot_estimate_is_left_out_and_listed(loaded):
    data = loaded(REVMAN_WEB.replace("4.5,1.5", "4.5,0"), revman_outcome="1.2")
    assert data.trials.studies == ["Elm"]
    assert "Left out for an arm with no standard deviation: row 7 (Ash)." in data.notes


@pytest.mark.parametrize("text", [REVMAN_5, REVMAN_WEB])
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"revman_outcome": "Relaps"}, "It has 1.1 'Relapse', 1.2 'Pain score'"),
        ({"revman_outcome": "1.1.3"}, "no studies for the outcome '1.1.3'"),
        ({"revman_outcome": "1.2", "measure": "risk_ratio"}, "has means, so measure is mean_difference or"),
        ({"revman_outcome": "1.2", "pooling": "arms"}, "pooling: arms takes only counts"),
    ],
)
def test_a_choice_that_does_not_suit_the_file(refusal, text, keys, message):
    (problem,) = refusal(text, **keys)
    assert message in problem


def test_naming_revman_columns_does_not_let_a_continuous_outcome_in(refusal):
    keys = {
        "control": {"events": "Control cases", "total": "Control N"},
        "treated": {"events": "Experimental cases", "total": "Experimental N"},
    }
    assert "has means" in refusal(REVMAN_WEB, study="Study", select={"Analysis number": "2"}, **keys)[0]


def test_outcome_ten_is_not_outcome_one(loaded):
    text = REVMAN_5 + "1,10,0,Rash,DIC,3,,,20,2,,,20,Zed,Sham\n"
    text += "1,10,0,Ash,,1,0,0,10,1,0,0,10,,\n1,10,0,Elm,,2,0,0,10,1,0,0,10,,\n"
    assert loaded(text, revman_outcome="1.10").trials.events.tolist() == [[1, 1], [1, 2]]


@pytest.mark.parametrize(("text", "last_total"), [(REVMAN_5, 20), (REVMAN_WEB, 10)])
def test_subgroups_are_a_column(loaded, text, last_total):
    data = loaded(text, moderators="Subgroup")
    assert data.predictors["Subgroup"].tolist() == ["Inpatients"] * 2 + ["Outpatients"] * 2
    assert data.trials.totals[-1, 0] == last_total
    assert loaded(text, select={"Subgroup": "Outpatients"}).trials.studies == ["007", "Elm"]
    assert loaded(text, revman_outcome="1.1.2").trials.totals[:, 0].tolist() == [80, last_total]


def test_a_study_added_under_revmans_stale_summary_is_read(loaded):
    text = REVMAN_5.replace("1,2,0,Pain", "1,1,2,Fir,,3,,,30,4,,,30,,\n1,2,0,Pain")
    assert loaded(text).trials.studies == ["Ash", "NA", "007", "Elm", "Fir"]
