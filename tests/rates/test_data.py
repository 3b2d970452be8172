import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from ratepool.designs.rates import groups
from ratepool.designs.rates.data import load
from ratepool.designs.rates.settings import Settings
from ratepool.problems import InputError

CLINICS = """\
clinic,area,kind,beds,ill,seen
NA,north,public,10,3,20
007,north,private,25,5,31
1.10,south,public,40,0,12
Elm,south,private,15,9,44
Oak,east,public,60,7,50
Ash,east,private,35,2,18
"""
FORMULA = "ill | trials(seen) ~ kind + log(beds) + (1 | clinic)"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(formula=FORMULA, text=CLINICS, new=None, **settings):
    Path("data.csv").write_text(text)
    if new:
        Path("new.csv").write_text(new)
        settings["predict"] = "new.csv"
    return load(Settings(name="test", model="rates", data="data.csv", formula=formula, **settings))


def problems(*arguments, **settings):
    with pytest.raises(InputError) as raised:
        loaded(*arguments, **settings)
    return raised.value.problems


def test_counts_design_groups_and_priors():
    data = loaded(priors={"b": "normal(0, 1)", "b_log(beds)": "normal(0, 3)"})
    counts = data.model_input
    assert counts.events.tolist() == [3, 5, 0, 9, 7, 2]
    assert counts.trials.tolist() == [20, 31, 12, 44, 50, 18]
    np.testing.assert_allclose(counts.design[:2], [[1, 1, np.log(10)], [1, 0, np.log(25)]])
    assert counts.groupings[0].levels == ["NA", "007", "1.10", "Elm", "Oak", "Ash"]
    assert {name: str(prior) for name, prior in counts.priors.items()} == {
        "b_Intercept": "student_t(3, 0, 2.5)",
        "b_kindpublic": "normal(0, 1)",
        "b_log(beds)": "normal(0, 3)",
        "sd_clinic__Intercept": "student_t(3, 0, 2.5)",
    }
    assert (data.events_name, data.trials_name, data.row_labels[1]) == ("ill", "seen", "clinic 007")


def test_expressions_in_the_response_and_an_offset():
    counts = loaded("seen - ill | trials(seen + 2 * beds) ~ offset(log(beds))").model_input
    assert (counts.events[0], counts.trials[0], counts.offset[0]) == (17, 40, np.log(10))


@pytest.mark.parametrize("formula", ["0 + kind", "0 + Intercept + kind"])
def test_without_an_intercept_every_coefficient_is_in_class_b(formula):
    counts = loaded(f"ill | trials(seen) ~ {formula}", priors={"b": "normal(0, 4)"}).model_input
    assert not counts.intercepts
    assert [str(prior) for prior in counts.priors.values()] == ["normal(0, 4)"] * 2
    (problem,) = problems(f"ill | trials(seen) ~ {formula}", priors={"Intercept": "normal(0, 4)"})
    assert "no class 'Intercept'" in problem


@pytest.mark.parametrize(
    ("response", "yes", "no", "factors"),
    [
        ("y", "1", "0", {}),
        ("y", "Yes", "no", {}),
        ("y", "TRUE", "FALSE", {}),
        ("y | trials(1)", "Y", "N", {}),
        ("y", "dead", "well", {"y": ["well", "dead"]}),
        ("I(y == 'dead')", "dead", "well", {}),
        ("I(y > 5)", "7.5", "2", {}),
    ],
)
def test_one_yes_or_no_per_row(response, yes, no, factors):
    text = f"g,y\n1,{yes}\n1,{no}\n2,{no}\n2,{yes}\n"
    counts = loaded(f"{response} ~ (1 | g)", text, factors=factors).model_input
    assert (counts.events.tolist(), counts.trials.tolist()) == ([1, 0, 0, 1], [1, 1, 1, 1])


def test_nested_groups_and_labels_that_could_collide():
    text = "a,b,y,n\nx:y,z,1,5\nx,y:z,2,5\nx,1,3,5\nw,1,1,5\nw,1,2,5\n"
    counts = loaded("y | trials(n) ~ (1 | a/b)", text).model_input
    assert list(counts.priors)[1:] == ["sd_a__Intercept", "sd_a:b__Intercept"]
    assert counts.groupings[1].levels == ['"x:y":z', 'x:"y:z"', "x:1", "w:1"]
    assert counts.groupings[1].index.tolist() == [0, 1, 2, 3, 3]


def test_zero_trials_and_a_billion_are_kept():
    data = loaded(text=CLINICS + "Yew,east,public,5,0,0\nFir,east,public,9,123456789,1000000000\n")
    assert data.model_input.trials[-2:].tolist() == [0, 1e9]
    assert any("zero trials" in note for note in data.notes)


def test_a_pasted_row_is_noted():
    assert any("row 8 (Ash)" in note for note in loaded(text=CLINICS + CLINICS.splitlines()[-1]).notes)


def test_all_problems_come_at_once():
    text = CLINICS.replace("10,3,20", "0,3,20").replace("5,31", "32,31").replace("9,44", "-9,4.5")
    found = "\n".join(
        problems(
            "ill | trials(seen) ~ kind + log(beds) + I(kind == 'public') + (1 | clinic) + (1 | aera)",
            text,
            priors={"b_knd": "normal(0, 1)"},
            at={"kind": "pubic"},
            new="kind,beds\ncharity,5\n",
        )
    )
    for expected in [
        "no column 'aera'. Did you mean 'area'?",
        "row 2 (NA), column 'beds': '0' makes log(beds) infinite",
        "row 3 (007), column 'ill': '32' is more than the 31 trials",
        "row 5 (Elm), column 'ill': '-9' is negative",
        "row 5 (Elm), column 'seen': '4.5' is not a whole number",
        "is collinear with 'kindpublic'",
        "priors: 'b_knd'",
        "at: 'pubic' is not a level",
        "new.csv, row 2, column 'kind': 'charity' is not a level",
    ]:
        assert expected in found


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("ill ~ beds", {}, "write ill | trials(n)"),
        ("kind ~ beds", {}, 'factors: {"kind": ["private", "public"]}'),
        ("ill | trials(seen) ~ bedz", {}, "Did you mean 'beds'?"),
        ("ill | trials(seen + bedz) ~ 1", {}, "Did you mean 'beds'?"),
        ("ill | trials(seen) ~ (1 | area)", {"select": {"area": "east"}}, "only one group"),
        ("ill | trials(seen) ~ log(beds)", {"at": {"beds": "0"}}, "at: these values make log(beds) infinite"),
        ("ill | trials(seen + beds / 60 * 3) ~ 1", {"select": {"beds": ["10", "60"]}}, "not a count"),
    ],
)
def test_one_mistake_gives_one_message(formula, settings, message):
    (problem,) = problems(formula, **settings)
    assert message in problem


def test_a_column_called_intercept():
    text = CLINICS.replace("beds", "Intercept")
    counts = loaded("ill | trials(seen) ~ Intercept", text).model_input
    assert list(counts.priors) == ["b_Intercept", "b_Intercept__1"]
    assert "I(Intercept)" in problems("ill | trials(seen) ~ 0 + Intercept", text)[0]


def test_the_limit_on_groups(monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS", 5)
    assert "6 groups, and the limit is 5" in problems()[0]


@pytest.mark.parametrize(
    ("terms", "emptied", "cause"),
    [
        ("area", ["9,44"], "no events where area is 'south'"),
        ("area", ["7,50", "2,18"], "no events where area is 'east'"),  # the reference level
        ("0 + area", ["9,44"], "no events where area is 'south'"),
        ("area * kind", [], "no events where area is 'south' and kind is 'public'"),
    ],
)
def test_the_suggested_line_mends_separation(terms, emptied, cause):
    formula, text = f"ill | trials(seen) ~ {terms} + (1 | clinic)", CLINICS
    for cells in emptied:
        text = text.replace(cells, "0" + cells[1:])
    (problem,) = problems(formula, text, priors={"sd": "exponential(1)"})
    assert cause in problem
    line = yaml.safe_load(re.search(r"priors: .*", problem)[0])
    assert str(loaded(formula, text, **line).model_input.priors["sd_clinic__Intercept"]) == "exponential(1)"


def test_a_bad_count_does_not_feign_separation():
    (problem,) = problems("ill | trials(seen) ~ area", CLINICS.replace("9,44", "nine,44"))
    assert "'nine'" in problem


def test_row_labels_outlast_reordering_and_edits():
    header, *lines = ["g,x,y", "a,1,0", "a,2,1", "a,2,0", "a,3,0", "b,1,1", "c,5,0"]
    before = loaded("y ~ x + (1 | g)", "\n".join([header, *lines]), individuals=False).rows
    assert list(before.index) == ["g a, x 1", "g a, x 2 #2", "g a, x 2", "g a, x 3", "g b", "g c"]
    after = loaded(
        "y ~ x + (1 | g)", "\n".join([header, "c,6,0", "d,4,1", *lines[-2:0:-1]]), individuals=False
    ).rows
    assert set(before.index) ^ set(after.index) == {"g a, x 1", "g d"}
    edited = [
        label
        for label in after.index.intersection(before.index)
        if any(after.loc[label] != before.loc[label])
    ]
    assert edited == ["g c"]


def test_a_column_names_rows_only_if_the_config_says_so():
    assert loaded("ill | trials(seen) ~ beds").row_labels[3] == "beds 15"
    assert loaded("ill | trials(seen) ~ beds", row_label="clinic").row_labels[3] == "clinic Elm"
    assert "Did you mean 'clinic'?" in problems("ill | trials(seen) ~ beds", row_label="clinik")[0]
    new = "patient,beds\nAda,7\nBo,8\n"
    assert loaded("ill | trials(seen) ~ beds", new=new).new_rows.labels == ["beds 7", "beds 8"]
    named = loaded("ill | trials(seen) ~ beds", new=new, row_label="patient")
    assert named.new_rows.labels == ["patient Ada", "patient Bo"]


def test_rows_to_predict():
    new = loaded(new="Clinic,kind,beds,seen\n007,public,7,10\nYew,private,8,20\n,public,9,30\n").new_rows
    assert new.index["clinic"].tolist() == [1, -1, -1]
    assert new.levels["clinic"] == ["007", "Yew", ""]
    assert new.trials.tolist() == [10, 20, 30]
    assert list(new.predictors["kind"].cat.categories) == ["private", "public"]
    assert len(set(new.labels)) == 3


def test_rows_to_predict_need_only_the_predictors():
    new = loaded(new="kind,beds\npublic,7\npublic,8\n").new_rows
    assert (new.index["clinic"].tolist(), new.trials) == ([-1, -1], None)
    assert "no column 'beds'" in problems(new="kind,seen\npublic,7\n")[0]
    assert "'0' makes log(beds) infinite" in problems(new="kind,beds\npublic,0\n")[0]


def test_a_file_joined_to_itself_is_refused():
    assert "these repeat earlier rows exactly" in problems(text=CLINICS * 2)[0]
    assert len(loaded(text=CLINICS * 2, distinct_rows=True).rows) == 12


GAPS = (
    "y,n,x,g,kind\n1,10,1,a,u\nNA,10,50,b,v\n3,10,3,NA,u\n4,10,4,b,v\n2,10,NA,a,u\n5,10,9,c,u\n2,10,7,c,NA\n"
)


def test_under_drop_na_is_missing_in_groups_and_text_unless_it_is_a_listed_level():
    formula = "y | trials(n) ~ kind + (1 | g)"
    counts = loaded(formula, GAPS, missing="drop").model_input
    assert (counts.events.tolist(), counts.groupings[0].levels) == ([1, 4, 2, 5], ["a", "b", "c"])
    listed = loaded(formula, GAPS, missing="drop", factors={"kind": ["u", "v", "NA"]})
    assert listed.model_input.coefficients == ["Intercept", "kindv", "kindNA"]


def test_scale_takes_in_dropped_rows_as_brms_does():
    """The values are those of make_standata() in brms 2.18."""
    text = GAPS.removesuffix("2,10,7,c,NA\n")
    design = loaded("y | trials(n) ~ scale(x) + (1 | g)", text, missing="drop").model_input.design
    np.testing.assert_allclose(design[:, 1], [-0.5998674, -0.4547382, -0.2128562], atol=1e-7)


def dated(*days):
    return "day,y,n\n" + "".join(f'"{day}",{at},20\n' for at, day in enumerate(days, 3))


@pytest.mark.parametrize(
    ("days", "settings"),
    [
        (["2020-02-01", "2020-03-15", "2021-01-01"], {}),
        (["2020-02-01 08:30:00", "2020/03/15", "2021-01-01T23:59"], {}),
        (["01/02/2020", "15/03/2020", "01/01/2021"], {}),
        (["2/1/20", "3/15/20", "1/1/21"], {}),
        (["1.2.2020", "15.3.2020", "1.1.2021"], {"dates": "day_first"}),
        (["1 Feb 2020", "15-Mar-20", "January 1, 2021"], {}),
        (["Feb-20", "15 March 2020", "2021-01"], {}),
        (["2020-02-01 10:00:00 UTC", "2020-03-15 10:00:00+00", "01JAN2021:10:00:00"], {}),
        (["2020/02", "15th Mar 2020", "2021-Jan"], {}),
        (["1. 2. 2020", "15. 3. 2020", "Friday, January 1, 2021"], {}),
        (["20200201", "20200315", "20210101"], {}),
        (["01/02/20", "15/03/20", "01/01/21"], {"dates": "day_first"}),
        (["20-02-01", "20-03-15", "21-01-01"], {"dates": "year_first"}),
    ],
)
def test_dates_are_years_since_the_first_year(days, settings):
    data = loaded("y | trials(n) ~ day", dated(*days), **settings)
    np.testing.assert_allclose(data.model_input.design[:, 1], np.array([31, 74, 366]) / 365.25)
    assert data.encoder.labels == ["Intercept", "day (years since 2020-01-01)"]


def test_dates_that_read_two_ways_or_not_at_all_are_refused():
    (problem,) = problems("y | trials(n) ~ day", dated("01/02/2020", "01/03/2020", "05/04/2020"))
    assert "row 2, column 'day'" in problem and "dates: day_first" in problem
    (problem,) = problems("y | trials(n) ~ day", dated("2020-01-05", "2020-02-30", "2020-03-05"))
    assert "'2020-02-30' is not a date" in problem


@pytest.mark.parametrize(
    ("term", "days"), [("factor(day)", ["2020-01-01", "2020-02-01"]), ("day", ["2010-11", "2011-12"])]
)
def test_dates_are_levels_on_request_and_financial_years_always(term, days):
    assert loaded(f"y | trials(n) ~ {term}", dated(*days)).encoder.column_levels == {"day": days}


@pytest.mark.parametrize(
    ("days", "said"),
    [
        (["23-01-15", "23-02-20", "23-03-11"], "dates: year_first"),
        (["23/01/15", "23/02/20", "23/03/11"], "dates: year_first"),
        (["Jan 15", "Feb 20", "Jun 30"], "does not show its year"),
        (["Jan 15", "Jan 16", "Jan 17"], "does not show its year"),
        (["15-Jan", "2-Feb", "30-Jun"], "does not show its year"),
        (["15/02/28", "15/03/61", "20/04/70"], "two centuries"),
    ],
)
def test_a_date_whose_year_is_in_doubt_is_refused(days, said):
    assert said in problems("y | trials(n) ~ day", dated(*days))[0]


@pytest.mark.parametrize(
    ("days", "year"),
    [
        (["01/02/55", "15/03/61", "20/04/70"], 1955),
        (["15/12/99", "15/01/00", "20/04/01"], 1999),
        (["15/01/23", "28/02/23", "03/03/23"], 2023),
        (["Nov 22", "Dec 22", "Jan 23"], 2022),
    ],
)
def test_years_of_two_digits(days, year):
    assert loaded("y | trials(n) ~ day", dated(*days)).encoder.first_years == {"day": year}


@pytest.mark.parametrize(
    ("term", "days"),
    [
        ("day", ["Mayo 12", "Marion 15", "Decatur 20"]),
        ("day", ["20230115", "20231315", "20230215"]),
        ("I(day > 20230200)", ["20230115", "20230215", "20230315"]),
    ],
)
def test_names_and_numbers_that_resemble_dates_are_none(term, days):
    assert not loaded(f"y | trials(n) ~ {term}", dated(*days)).encoder.first_years


def test_at_and_the_rows_to_predict_take_dates():
    text = dated("2020-02-01", "2020-03-15", "2021-01-01")
    data = loaded("y | trials(n) ~ day", text, new="day\n31 Dec 2019\n", at={"day": "2020-06-01"})
    assert data.new_rows.predictors["day"].tolist() == [-1 / 365.25]
    assert "holds dates" in problems("y | trials(n) ~ day", text, at={"day": "0.5"})[0]
