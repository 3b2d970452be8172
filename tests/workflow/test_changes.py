import gzip
from types import SimpleNamespace

import pandas as pd
import pytest

from ratepool.reporting.report import METHODS_AGREE
from ratepool.workflow.changes import WITHHELD, without_telling_results
from ratepool.workflow.console import verdict_lines
from ratepool.workflow.files import RESULTS
from ratepool.workflow.history import Runs, read_runs, save_runs
from ratepool.workflow.index import markdown_text
from ratepool.workflow.kept_rows import PRIVATE, keep_only, save_rows
from ratepool.workflow.part_changes import compare
from ratepool.workflow.row_changes import MOST_ROWS_LISTED


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(rows=None, value=0.8, mcse=0.003, **others):
    rows = pd.DataFrame.from_dict(rows or {"one": {"events": 1.0}}, orient="index")
    return {
        "rows_file": save_rows(rows, "a"),
        "rows": len(rows),
        "fit_key": "key",
        "settings": {},
        "software": {"code": {}, "versions": {}},
        "verdict": {"level": "pass", "cause": ""},
        "conclusions": {},
        "headlines": [
            {"name": "or", "label": "Odds ratio", "value": value, "mcse": mcse, "text": f"{value or 0:.2f}"}
        ],
    } | others


def change(before, now):
    [found] = compare({"a": before}, {"a": now}, RESULTS)
    return found


def test_rows_are_matched_by_label_whatever_their_order():
    before = {"NA": {"n": 1.0}, "007": {"n": 2.0}, "gone": {"n": 3.0}}
    now = {'new, "odd"\rname': {"n": 1e9}, "007": {"n": 2.5}, "NA": {"n": 1.0}}
    assert change(summary(before), summary(now)).inputs == [
        'Row added: new, "odd"\rname (n 1000000000)',
        "Row removed: gone (n 3)",
        "Row edited: 007 (n from 2 to 2.5)",
    ]


def test_a_new_column_edits_no_row():
    found = change(summary(), summary({"one": {"age": 50.0, "events": 1.0}}))
    assert found.inputs == ["Column now used: age"]


def test_a_long_list_ends_with_a_count():
    rows = {"one": {"events": 1.0}} | {f"{n}": {"events": 0.0} for n in range(MOST_ROWS_LISTED + 1500)}
    assert change(summary(), summary(rows)).inputs[MOST_ROWS_LISTED:] == ["And 1,500 more rows added."]


@pytest.mark.parametrize(
    ("before", "now", "by"),
    [
        ("2.84 (1.1 to 5.0)", "2.34 (1.0 to 4.1)", "−0.50"),
        ("5.3% (4% to 6%)", "5.92% (5% to 7%)", "+0.6 points"),
        ("1,200 per 100,000 (900 to 1,400)", "1,250 per 100,000 (950 to 1,500)", "+50 per 100,000"),
        ("2.0 per 1,000", "21 per 10,000", "–"),
    ],
)
def test_a_move_has_the_unit_and_decimals_of_its_estimates(before, now, by):
    old, new = (summary()["headlines"][0] | {"text": text} for text in (before, now))
    found = change(summary(headlines=[old]), summary(headlines=[new | {"label": "Rate"}]))
    assert (found.moves[0].before, found.moves[0].by) == (before, by)
    assert found.inputs == ["“Rate” is compared with what was “Odds ratio”."]


def test_only_a_finding_flips():
    old, new = ({METHODS_AGREE: word, "Is it lower?": word} for word in ("yes", "No."))
    found = change(summary(conclusions=old), summary(conclusions=new))
    assert found.flips == ["A conclusion flipped. Is it lower? Before: “yes”. Now: “No”."]
    assert found.inputs == [f"{METHODS_AGREE} Before: “yes”. Now: “No”."]


# Errors of 0.003 and 0.004 give the difference an error of 0.005, so the limit is 0.015.
@pytest.mark.parametrize(
    ("value", "by", "beyond"),
    [(0.814, "+0.01", "no"), (0.816, "+0.02", "yes"), (0.7, "−0.10", "yes"), (None, "–", "–")],
)
def test_a_move_is_judged_by_both_runs_errors(value, by, beyond):
    [move] = change(summary(), summary(value=value, mcse=0.004)).moves
    assert (move.by, move.beyond_error) == (by, beyond)


def test_a_reworded_question_cannot_hide_a_flip():
    before = summary(conclusions={"Are events rarer?": "Yes."}, fit_key="old")
    [flip] = change(before, summary(conclusions={"Are falls rarer?": "No."}, fit_key="new")).flips
    assert "Are falls rarer? Now: “No”." in flip


def test_a_nested_setting_is_named():
    found = change(summary(settings={"priors": {}}), summary(settings={"priors": {"sd": "normal(0, 1)"}}))
    assert found.inputs == ["Setting changed: priors.sd from the default to “normal(0, 1)”"]


def test_equal_summaries_are_no_change():
    assert compare({"a": summary()}, {"a": summary()}, RESULTS) == []


def test_history_keeps_the_rows_of_two_runs_and_the_users_files():
    first, second, third = ({"a": summary({"one": {"n": n}})} for n in range(3))
    (RESULTS / "history/mine.rows.gz").touch()
    save_runs(Runs().then(first).then(second).then(third).then(third))
    assert read_runs() == Runs(current=third, previous=second)
    keep_only(read_runs().summaries)
    kept = {path.name for path in RESULTS.glob("history/*.gz")}
    assert kept == {second["a"]["rows_file"], third["a"]["rows_file"], "mine.rows.gz"}


def people(*cells, first_row=2):
    rows = pd.DataFrame(cells, map(str, range(first_row, first_row + len(cells))), ["age", "died"])
    rows.attrs["private"] = True
    return summary(rows=None) | {"rows_file": save_rows(rows, "a"), "rows": len(rows)}


PEOPLE = [(30 + at % 40, at % 3 == 0) for at in range(60)]


@pytest.mark.parametrize(
    ("later", "lines"),
    [
        ([*PEOPLE, (101, True), (102, True)], ["2 rows added: rows 62 and 63."]),
        (
            [*PEOPLE[:5], (101, True), *PEOPLE[5:20], (102, False), *PEOPLE[21:50], *PEOPLE[51:]],
            ["1 row added: row 7.", "1 row removed: row 52 of the file as it was.", "1 row edited: row 23."],
        ),
        (PEOPLE[::-1], ["The same rows or columns are in another order."]),
    ],
)
def test_changes_to_people_are_counts_and_row_numbers(later, lines):
    before, now = people(*PEOPLE), people(*later)
    assert [line for line in change(before, now).inputs if line != WITHHELD] == lines
    assert not (RESULTS / "history" / now["rows_file"]).exists()


@pytest.mark.parametrize(
    ("later", "is_kept", "is_shown"),
    [
        ([*PEOPLE, (101, True)], True, False),
        ([*PEOPLE, (101, True)], False, False),
        (PEOPLE[4:], True, False),
        ([(30, False), *PEOPLE[1:]], True, False),
        ([(30, False), *PEOPLE[1:]], False, False),
        ([*[(age + 100, died) for age, died in PEOPLE], (101, True)], True, False),
        ([*PEOPLE[5:], *[(101, True)] * 5], True, True),
        (PEOPLE[5:], False, True),
        (PEOPLE, True, True),
    ],
)
def test_no_move_is_shown_or_kept_when_few_people_changed(later, is_kept, is_shown):
    before = people(*PEOPLE) | {"conclusions": {"Is any ward high?": "No."}}
    now = people(*later) | {"conclusions": {"Is any ward high?": "Yes: Elm."}}
    now["headlines"][0]["value"] = 0.9
    if not is_kept:
        (PRIVATE / before["rows_file"]).unlink()
    found = change(before, now)
    assert (bool(found.moves), bool(found.flips), WITHHELD not in found.inputs) == (is_shown,) * 3
    kept = without_telling_results({"a": before}, {"a": now})["a"]
    assert (bool(kept["headlines"]), bool(kept["conclusions"])) == (is_shown,) * 2
    assert change(kept, now) == found


@pytest.mark.parametrize("setting", [{"suppress_below": 5}, {"individuals": True}], ids=["counts", "people"])
def test_results_from_before_a_privacy_setting_are_not_quoted(setting):
    before = summary(conclusions={"Which wards are low?": "Elm."})
    now = summary(value=0.9, conclusions={"Which wards are low?": "None."}, settings=setting)
    found = change(before, now)
    assert not found.flips and not found.moves and WITHHELD in found.inputs
    assert "Elm" not in str(without_telling_results({"a": before}, {"a": now}))


def test_the_console_gives_alarms_first_and_misfits_too():
    shown = summary(alarms=["Elm has an alarm."], misfits=["The rate bends."])
    shown["verdict"]["advice"] = ""
    lines = verdict_lines(SimpleNamespace(name="a", slots=[]), {"a": shown}).splitlines()
    assert [line.strip() for line in lines[1:]] == [
        "Elm has an alarm.",
        "Odds ratio: 0.80",
        "The rate bends.",
    ]


def test_people_who_moved_down_a_row_have_not_changed():
    assert change(people(*PEOPLE), people(*PEOPLE, first_row=3)).inputs == []


@pytest.mark.parametrize(
    "content",
    [b"", b"junk", b"\x1f\x8b\x08\0" + bytes(40), gzip.compress(b"\xff"), gzip.compress(b",a,b\nx,1\n")],
    ids=["empty", "not gzip", "cut short", "not text", "other columns"],
)
def test_damaged_rows_are_said_to_be(content):
    before = summary()
    (RESULTS / "history" / before["rows_file"]).write_bytes(content)
    (line,) = change(before, summary({"one": {"events": 2.0}})).inputs
    assert "missing or damaged" in line


def test_users_text_is_no_markup():
    assert markdown_text("a_b | <i>\n# [x](y) *z* _w_") == r"a_b \| \<i\> \# \[x\](y) \*z\* \_w\_"


def test_the_changes_of_many_parts_stay_short_and_keep_what_matters():
    def run(seed, moved):
        slots = [{"name": f"p{at}", "folder": f"a/parts/p{at}", "reason": ""} for at in range(300)]
        usual = summary(value=0.8 + seed / 1000, settings={"seed": seed})
        parts = {slot["folder"]: usual for slot in slots} | {"a/parts/p299": usual | moved}
        return {"a": {"parts": slots}, **parts}

    flipped = {
        "headlines": summary(value=0.5)["headlines"],
        "verdict": {"level": "caution", "cause": "Slow."},
    }
    [found] = compare(run(1, {}), run(2, flipped), RESULTS)
    assert found.flips == ["Part “p299”: The verdict went from pass to caution. Slow."]
    assert found.inputs[0] == "300 parts: Setting changed: seed from 1 to 2"
    assert "within Monte Carlo error in 299 parts" in found.inputs[1]
    assert [move.label for move in found.moves] == ["p299: Odds ratio"]
