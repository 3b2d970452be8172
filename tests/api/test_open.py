"""A run's results, opened, against the same analyses from Python."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

import ratepool

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored"
ROWS = pd.DataFrame({"beds": [10, 30], "ward": ["Elm", "unseen"]})
FEW = {"draws": 400}
WARDS = {"model": "rates", "formula": "falls | trials(stays) ~ scale(beds) + (1 | ward)", "sampler": FEW}
TRIALS = {
    "model": "meta",
    "study": "study",
    "control": {"events": "control.deaths", "total": "control.total"},
    "treated": {"events": "treated.deaths", "total": "treated.total"},
    "sampler": FEW,
    "variants": {"by number": {"moderators": "study"}},
}
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A project, with the wards' file outside it."""
    base = tmp_path_factory.mktemp("opened")
    (project := base / "project").mkdir()
    shutil.copy(STORED / "format_1" / "wards.csv", base)
    shutil.copy(ROOT / "data" / "meta.asc", project)
    entries = [
        {"name": "wards", "data": "../wards.csv"} | WARDS,
        {"name": "trials", "data": "meta.asc"} | TRIALS,
    ]
    (project / "config.yaml").write_text(json.dumps({"analyses": entries}))
    run = subprocess.run(
        [Path(sys.executable).with_name("ratepool"), "run"], cwd=project, capture_output=True
    )
    assert run.returncode == 0, run.stderr.decode()
    return base


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.fixture(scope="module")
def wards(finished):
    return ratepool.fit(pd.read_csv(finished / "wards.csv"), name="wards", **WARDS)


def assert_alike(made, opened):
    assert (made.verdict, made.answer, made.notes) == (opened.verdict, opened.answer, opened.notes)
    assert (list(made.tables), list(made.figures)) == (list(opened.tables), list(opened.figures))
    for name, table in made.tables.items():
        pd.testing.assert_frame_equal(table, opened.tables[name], check_exact=True, obj=name)


def is_picture(figure):
    return bool(figure.axes[0].images)


def test_a_frame_gives_the_numbers_of_the_run(wards, finished):
    opened = ratepool.open(finished / "project/results/wards")
    assert_alike(wards, opened)
    stored = pd.read_csv(finished / "project/results/wards/tables/estimates.csv")
    pd.testing.assert_frame_equal(wards.estimates, stored, check_exact=True)
    assert opened.predict(ROWS).equals(wards.predict(ROWS))
    assert not is_picture(opened.figures["caterpillar"])
    assert ratepool.compare({"made": wards, "opened": opened})["elpd_diff"].tolist() == [0, 0]


def test_the_lesson_gives_the_numbers_of_the_run(worked_results):
    entry = yaml.safe_load((ROOT / "config.yaml").read_text())["analyses"][2]
    made = ratepool.fit(ROOT / entry.pop("data"), **entry)
    assert_alike(made, ratepool.open(worked_results / entry["name"]))
    with pytest.raises(ratepool.InputError, match="That needs model: rates"):
        made.predict(ROWS)


def test_variants_give_the_overview_and_parts_of_the_run(finished, tmp_path):
    made = ratepool.fit(finished / "project/meta.asc", name="trials", **TRIALS)
    opened = ratepool.open(finished / "project/results/trials")
    assert_alike(pickle.loads(pickle.dumps(made)), opened)
    assert "comparison" in made.tables
    assert list(made.parts) == list(opened.parts) == ["main", "by number"]
    alone = ratepool.open(finished / "project/results/trials/parts/by_number")
    assert_alike(made.parts["by number"], alone)
    assert not is_picture(alone.figures["forest"])
    assert 'href="parts' not in made.report(tmp_path / "overview.html").read_text("utf-8")

    folders = made.export(tmp_path / "made"), opened.export(tmp_path / "opened")
    files = [{path.relative_to(folder) for path in folder.rglob("*.*")} for folder in folders]
    assert files[0] == files[1]
    assert Path("parts/main/figures/forest.svg") in files[0]


@pytest.mark.parametrize("fate", ["changed", "gone"])
def test_without_its_data_it_has_what_was_stored_and_predicts_nothing(fate, wards, copy):
    frame, folder = pd.read_csv(copy / "wards.csv"), copy / "project/results/wards"
    if fate == "gone":
        (copy / "wards.csv").unlink()
        opened = ratepool.open(folder)
    else:  # under scale() the model is the same, but 10 beds no longer mean what they did
        frame.assign(beds=2 * frame["beds"]).to_csv(copy / "wards.csv", index=False)
        with pytest.warns(UserWarning, match="wards.csv has changed"):
            opened = ratepool.open(folder)
        assert "has changed" in opened._repr_html_()
    assert_alike(wards, opened)
    assert is_picture(opened.figures["caterpillar"])
    with pytest.raises(ratepool.InputError, match=r"needs wards\.csv as it was fitted"):
        opened.predict(ROWS)


def test_data_that_are_given_must_be_those_of_the_fit(wards, copy):
    frame = pd.read_csv(copy / "wards.csv")
    moved = (copy / "project/results/wards").rename(copy / "renamed")
    assert ratepool.open(moved, data=frame).predict(ROWS).equals(wards.predict(ROWS))
    with pytest.raises(ratepool.InputError, match="do not give the model that was fitted"):
        ratepool.open(moved, data=frame.assign(falls=frame["falls"] + 1)).predict(ROWS)


def test_a_file_that_changes_after_opening_is_not_used(copy):
    folder = copy / "project/results/wards"
    opened = ratepool.open(folder)
    for path in (folder / "tables/estimates.csv", folder / "posterior.nc", copy / "wards.csv"):
        path.write_bytes(path.read_bytes() + b"\n")
    for ask in (lambda: opened.estimates, lambda: opened.idata, lambda: opened.predict(ROWS)):
        with pytest.raises(ratepool.InputError, match="not as it was written"):
            ask()
    assert len(opened.parameters) == 3


def test_a_wrong_folder_is_named_with_the_nearest(finished):
    for wrong in ("project/results/ward", "project/results"):
        with pytest.raises(ratepool.InputError, match=r"no finished analysis\. Did you mean '.*results/\w+'"):
            ratepool.open(finished / wrong)


def test_an_analysis_of_the_first_release_has_all_that_it_stored():
    folder = STORED / "format_1_wards"
    opened = ratepool.open(folder, data=STORED / "format_1/wards.csv")
    assert opened.answer[0] == "The rate of falls in a typical ward is 8.9% (95% interval 5% to 17%)."
    assert list(opened.tables) == sorted(path.stem for path in folder.glob("tables/*"))
    assert all(len(table) for table in opened.tables.values())
    assert opened.parameters["mean"][0] == pytest.approx(float(opened.idata["posterior"]["b"].mean()))
    assert is_picture(opened.figures["typical_rate"])
    with pytest.raises(ratepool.InputError, match="another release"):
        opened.predict(ROWS)


@pytest.mark.parametrize("name", ["people", "trials"])
def test_a_history_alone_gives_its_summaries(name):
    results = STORED / "format_1/results"
    with pytest.warns(UserWarning, match="only its last verdict"):
        opened = ratepool.open(results / name)
    assert opened.summary == json.loads((results / "history/runs.json").read_text("utf-8"))["current"][name]
    assert opened.summary["headlines"][0]["text"] in repr(opened)
    for ask in (lambda: opened.estimates, lambda: opened.idata):
        with pytest.raises(ratepool.InputError, match="only its last verdict"):
            ask()
