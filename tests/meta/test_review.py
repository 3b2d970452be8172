"""A whole review in parts, from its data rows or its data package."""

import io
from zipfile import ZipFile

import pytest

from ratepool.cli import main
from ratepool.designs.meta.revman.studies import KEPT_APART
from ratepool.problems import InputError
from ratepool.reading import table
from ratepool.workflow.data_key import data_key

POOLED = [
    ("1.1", "Adults", "Ash", "12/48 25/50", 31.094903),
    ("1.1", "Adults", "Elm", "0/31 4/30", 5.804382),
    ("1.1", "Children", "Fir", "34/82 29/80", 37.276135),
    ("1.1", "Children", "Oak", "9/60 20/58", 25.82458),
]
APART = [
    ("7.1", "Against sham", "Ash", "2/48 5/50", 35),
    ("7.1", "Against sham", "Fir", "14/82 9/80", 65),
    ("7.1", "Against Yed", "Oak", "3/60 6/58", 100),
]
NO_EVENTS = [("1.10", "", "Ash", "0/48 0/50", None)]
SETTINGS = """\
Analysis group,Analysis number,Analysis name,Analysis group name,Data type,Experimental group label,\
Control group label,Statistical method,Effect measure,Analysis model,Overall estimates,Mean,CI start,CI end
1,1,Relapse,Zed against sham,Dichotomous,Zed,Sham,MH,Risk Ratio,Random effect,{},0.6,0.3,1.2
"""
SUBGROUPS = """\
Analysis group,Analysis number,Subgroup,Subgroup number,Mean,CI start,CI end
1,1,Adults,2,0.45,0.25,0.8
1,1,Children,3,0.7,0.3,1.9
"""
BIAS = 'Study,Domain (judgement): Blinding,Domain (support): Blinding\nAsh,Low risk,"a,\nb"\nFir,High risk,\n'


def zipped(files):
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"CD1-data/CD1-{name}.csv", "\ufeff" + text)
    return content.getvalue()


@pytest.fixture
def package(web_export):
    def package(overall="true"):
        tables = {"overall-estimates-and-settings": SETTINGS.format(overall), "subgroup-estimates": SUBGROUPS}
        return zipped({"data-rows": web_export(*POOLED), "risk-of-bias": BIAS, **tables})

    return package


def test_each_outcome_is_a_part_and_so_is_each_subgroup_kept_apart(parts_of, web_export):
    parts = parts_of(web_export(*POOLED, *APART, *NO_EVENTS))
    assert list(parts) == ["1.1", "1.10", "7.1", "7.1.1", "7.1.2"]
    assert list(parts["1.1"].descriptors.subgroups) == ["Adults", "Adults", "Children", "Children"]
    assert parts["1.1"].authors[:3] == pytest.approx((0.7004305, 0.5273356, 0.9303427))
    assert parts["1.1"].authors[3:] == ("risk_ratio", "Mantel-Haenszel, common effect")
    assert (parts["1.10"], parts["7.1"]) == ("No study had an event in either arm.", KEPT_APART)
    assert (parts["7.1.1"].trials.studies, parts["7.1.2"].trials.studies) == (["Ash", "Fir"], ["Oak"])
    assert parts["7.1.2"].outcome_name == "Outcome 7.1: Against Yed"


@pytest.mark.parametrize("keys", [{}, {"moderators": "Subgroup"}, {"distinct_rows": True}])
def test_subgroups_kept_apart_are_never_pooled(parts_of, refusal, web_export, keys):
    text = web_export(*POOLED, *APART)
    assert "revman_outcome: 7.1.1" in refusal(text, revman_outcome="7.1", **keys)[0]
    assert list(parts_of(text, revman_outcome="7.1")) == ["7.1", "7.1.1", "7.1.2"]


def test_one_subgroup_kept_apart_can_be_selected(loaded, web_export):
    data = loaded(web_export(*APART), revman_outcome="7.1", select={"Subgroup": "Against sham"})
    assert data.trials.studies == ["Ash", "Fir"]


def test_studies_that_the_authors_did_not_pool_come_with_a_caution(parts_of, web_export):
    parts = parts_of(web_export(*((*row[:4], 0) for row in POOLED)))
    assert (parts["1.1"], parts["1.1.1"].authors) == (KEPT_APART, None)
    assert any("did not pool" in note for note in parts["1.1.1"].notes)


def test_with_no_choice_several_dichotomous_outcomes_are_a_review(parts_of, web_export):
    assert list(parts_of(web_export(*POOLED, *NO_EVENTS), revman_outcome=None)) == ["1.1", "1.10"]


def test_a_variant_may_leave_out_a_study_that_only_some_outcomes_have(parts_of, web_export):
    parts = parts_of(web_export(*POOLED, *APART), variants={"less": {"select": {"Study": {"not": "Oak"}}}})
    assert (parts["1.1: less"].trials.studies, parts["1.1: less"].authors) == (["Ash", "Elm", "Fir"], None)
    assert parts["7.1.1: less"].trials.studies == ["Ash", "Fir"]
    assert "no selected studies" in parts["7.1.2: less"]


def test_a_part_takes_settings_by_its_number(parts_of, web_export):
    parts = parts_of(web_export(*POOLED, *APART), parts={"1.1": {"measure": "odds_ratio"}})
    assert [parts[name].trials.measure.name for name in ("1.1", "7.1.1")] == ["odds_ratio", "risk_ratio"]


def test_a_bad_cell_stops_only_its_outcome(parts_of, web_export):
    parts = parts_of(web_export(*POOLED, *APART).replace("Oak,3,", "Oak,61,"))
    assert "'61' is above the total of 60" in parts["7.1.2"]
    assert len(parts["1.1"].rows) == 4


def test_the_file_is_parsed_once_and_a_part_knows_nothing_of_the_others(parts_of, web_export, monkeypatch):
    before, calls, read = parts_of(web_export(*POOLED, *APART)), [], table.read_cells
    monkeypatch.setattr(table, "read_cells", lambda *given: calls.append(1) or read(*given))
    after = parts_of(web_export(*APART, ("7.1", "Against Yed", "Yew", "1/9 2/9", 0), *POOLED))
    assert len(calls) == 1
    assert data_key(before["1.1"]) == data_key(after["1.1"]) is not None
    assert data_key(before["7.1.2"]) != data_key(after["7.1.2"])


@pytest.mark.parametrize("as_package", [False, True])
def test_the_authors_figure_is_not_set_beside_a_trial_that_they_lacked(parts_of, web_export, as_package):
    def first(row):
        rows = web_export(*POOLED) + row
        tables = {"data-rows": rows, "overall-estimates-and-settings": SETTINGS.format("true")}
        return parts_of(zipped(tables) if as_package else rows)["1.1"]

    updated = first("1,1,Outcome 1.1,Adults,SUBGROUP_AND_OVERALL,Yew,9,400,30,400,,,,\n")
    assert (len(updated.trials.studies), updated.authors) == (5, None)
    assert any("added since" in note and "Yew" in note for note in updated.notes)
    assert first("1,1,Outcome 1.1,Adults,SUBGROUP_AND_OVERALL,Yew,0,400,0,400,,,,\n").authors


def test_a_package_gives_names_judgements_and_the_authors_figure(parts_of, package):
    data = parts_of(package())["1.1"]
    assert (data.outcome_name, data.comparison_name) == ("Relapse", "Zed against sham")
    assert data.arm_names == ("Sham", "Zed")
    assert data.authors == (0.6, 0.3, 1.2, "risk_ratio", "Mantel-Haenszel, random effects")
    assert data.descriptors.judgements.to_dict("list") == {"Blinding": ["Low risk", "", "High risk", ""]}
    assert parts_of(package(), forest={"risk_of_bias": []})["1.1"].descriptors.judgements.empty


def test_a_package_says_what_was_kept_apart_and_numbers_the_subgroups(parts_of, package):
    parts = parts_of(package(overall="false"))
    assert list(parts) == ["1.1", "1.1.2", "1.1.3"]
    assert (parts["1.1"], parts["1.1.2"].authors[:3]) == (KEPT_APART, (0.45, 0.25, 0.8))


OTHER_FILES = {
    "rm5": (b'<?xml version="1.0"?>\n<COCHRANE_REVIEW ID="1">\n', "File > Export > Data and analyses"),
    "settings": (SETTINGS.encode(), "table of its pooled estimates. Give the review's whole data package"),
    "bias": (BIAS.encode(), "table of its judgements of bias"),
    "zip": (zipped({"notes": "a,b"}), "neither a workbook nor the data package"),
}


@pytest.mark.parametrize("name", OTHER_FILES)
def test_cochrane_s_other_files_are_told_what_to_give(parts_of, tmp_path, capsys, name):
    content, message = OTHER_FILES[name]
    with pytest.raises(InputError, match=message):
        parts_of(content)
    assert main(["init", str(tmp_path / "new"), "--data", str(tmp_path / "review")]) == 2
    assert message in capsys.readouterr().err


def test_init_and_check_take_a_review_untouched(web_export, tmp_path, capsys):
    (tmp_path / "review.csv").write_text(web_export(*POOLED, *APART, *NO_EVENTS))
    assert main(["init", str(tmp_path / "new"), "--data", str(tmp_path / "review.csv")]) == 0
    assert "It gives 3 analyses. 1 more cannot be made" in capsys.readouterr().out
    assert main(["check", str(tmp_path / "new")]) == 0
    said = capsys.readouterr().out
    assert "7.1: in parts." in said and "1.10: not analysed." in said and "but 1 of the parts" in said
