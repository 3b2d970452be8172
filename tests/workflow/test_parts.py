"""Entries with parts, through the real Snakefile."""

import csv
import io
import json
import shutil

import pytest

from ratepool.workflow.export import export

CONFIG = """\
analyses:
  - name: a
    model: pooled
    data: a.csv
    each: topic
    parts:
      Falls: {prior_events: 50, title: <b>Falls</b>, variants: {no Oslo: {select: {unit: {not: Oslo}}}}}
      ../up: {variants: {none: {select: {trials: {above: 1000}}}}}
"""
DATA = """\
topic,unit,events,trials
Falls,Oslo,10,100
Falls,Lima,20,100
falls,Oslo,30,100
../up,Oslo,40,100
=1+1,Oslo,99,100
"""


@pytest.fixture(scope="session")
def first_run(new_project):
    project = new_project({"config.yaml": CONFIG, "a.csv": DATA})
    return project, project.run("--cores", "2")


@pytest.fixture
def project(first_run, tmp_path):
    return first_run[0].copy(tmp_path / "my project")


def overview(project, name="a"):
    return {
        row["part"]: row for row in csv.DictReader(io.StringIO(project.result(f"{name}/tables/overview.csv")))
    }


def folder_of(project, part):
    return (project / "results/a" / overview(project)[part]["report"]).parent


def stamps(project):
    return {path: path.stat().st_mtime_ns for path in project.folder.glob("results/a/parts/*/*.*")}


def test_each_value_has_its_own_fit_folder_and_row(first_run):
    project, console = first_run
    rows = overview(project)
    # The means of beta(prior_events + events, 1 + trials - events).
    exact = {
        "Falls": 80 / 251,
        "Falls: no Oslo": 70 / 151,
        "falls": 31 / 102,
        "../up": 41 / 102,
        "'=1+1": 100 / 102,
    }
    assert {part: float(row["median"]) for part, row in rows.items() if row["median"]} == pytest.approx(
        exact, abs=0.005
    )
    folders = [folder_of(project, part) for part in exact]
    assert {folder.parent for folder in folders} == {project / "results/a/parts"}
    assert len({folder.name.casefold() for folder in folders}) == len(exact)
    assert rows["../up: none"]["verdict"] == "not_analysed"
    assert "has no row where trials is above 1000" in rows["../up: none"]["remarks"]
    page = project.result("a/report.html")
    assert "&lt;b&gt;Falls" in page and "<b>" not in page
    assert all(f'href="{rows[part]["report"]}"' in page for part in exact)
    for text in (console, page, project.result("index.html")):
        assert "columns are swapped" in text and "Of 6 analyses, 5 passed and 1 could not be analysed" in text


def test_restored_results_are_current_and_are_exported_without_their_fits(project, tmp_path, monkeypatch):
    assert project.rerun() == set()
    monkeypatch.chdir(project.folder)
    export(tmp_path / "out")
    assert len(list(tmp_path.glob("out/a/parts/*/report.html"))) == 5
    assert not list(tmp_path.glob("out/**/*.nc"))


def test_a_run_redoes_only_the_parts_that_changed_and_loses_no_file_of_the_users(project):
    edited, gone, damaged = (folder_of(project, part) for part in ("Falls", "../up", "'=1+1"))
    (gone / "tables/mine.csv").write_text("mine")
    (damaged / "tables/parameters.csv").write_text("my edit")
    shutil.copytree(project / "results/a", project / "results/a-submitted")
    shutil.copytree(gone, gone.with_name("my copy"))
    copies = {
        name: content for name, content in project.files().items() if "submitted" in name or "copy" in name
    }
    before = stamps(project)
    project.edit("a.csv", "Falls,Oslo,10", "Falls,Oslo,15")
    project.edit("a.csv", "../up,Oslo,40,100\n", "new,Oslo,1,100\nnew,Lima,1,100\n")
    project.edit("config.yaml", "      ../up: {variants: {none: {select: {trials: {above: 1000}}}}}\n", "")
    project.run()

    redone = {path for path, stamp in stamps(project).items() if before.get(path) != stamp}
    new = folder_of(project, "new")
    assert {path.parent for path in redone if path.name == "posterior.nc"} == {edited, new}
    assert {path.parent for path in redone} == {edited, new, damaged}
    assert [path.name for path in gone.rglob("*.*") if path.is_file()] == ["mine.csv"]
    assert (damaged / "tables/parameters.kept-1.csv").read_text() == "my edit"
    assert copies.items() <= project.files().items()
    changes = project.result("changes.md")
    assert "Part “Falls”: Row edited: Oslo (events from 10 to 15)" in changes
    assert "Part “new”: This analysis is new." in changes
    assert "“../up” and “../up: none”: This analysis was removed." in changes
    assert "No change in 3 other parts." in changes

    project.run("--delete-all-output")
    mine = {
        str(path.relative_to(project / "results"))
        for path in (gone / "tables/mine.csv", damaged / "tables/parameters.kept-1.csv")
    }
    assert set(project.files()) == {*copies, *mine}


def test_a_part_that_crashes_stops_no_other_and_is_tried_again(project):
    broken = folder_of(project, "falls")
    project.edit("a.csv", "falls,Oslo,30", "falls,Oslo,300")  # which this kind's fit cannot take
    project.edit("a.csv", "../up,Oslo,40", "../up,Oslo,50")
    assert "part falls: ValueError" in project.run(status=1)
    rows = overview(project)
    assert (rows["falls"]["verdict"], rows["falls"]["median"]) == ("not_finished", "")
    assert float(rows["../up"]["median"]) == pytest.approx(0.5, abs=0.005)
    assert not list(broken.glob("*"))
    assert "This run is incomplete" in project.result("index.html")
    assert "fitting a" in project.planned()


def test_an_entry_can_stop_using_each_and_start_again(project):
    (project / "config.yaml").write_text(
        "analyses: [{name: a, model: pooled, data: a.csv, select: {topic: '=1+1'}}]"
    )
    assert "columns are swapped" in project.run()
    assert not [name for name in project.files() if "parts/" in name or "overview" in name]
    assert "no longer has parts" in project.result("changes.md")

    # This time the kind makes the parts, and adds to their overview.
    (project / "a.csv").write_text("unit,events,trials\nOslo,10,100\nLima,20,100\nPune,0,0\n")
    own = f"parts: {{1: {{draws: 10, data: {project / 'a.csv'}}}}}"
    (project / "config.yaml").write_text(
        f"analyses: [{{name: a, model: pooled, data: a.csv, by_unit: true, {own}}}]"
    )
    project.run(status=1)
    found = [
        (row["part"], row["title"], row["verdict"], row["remarks"]) for row in overview(project).values()
    ]
    assert found == [
        ("1", "Oslo", "fail", "Too few draws."),
        ("2", "Lima", "pass", ""),
        ("3", "Pune", "not_analysed", "It has no trials."),
    ]
    assert json.loads(project.result("a/summary.json"))["answer"] == ["The highest rate is in part 2."]
    assert '<a href="parts/2/report.html">Lima</a>' in project.result("a/report.html")
    assert {path.name for path in project.folder.glob("results/a/tables/*")} == {"overview.csv", "means.csv"}
    assert "now has parts" in project.result("changes.md")
    readable = {name: content for name, content in project.files().items() if not name.startswith("logs/")}
    assert not [name for name, content in readable.items() if str(project.folder).encode() in content]


def test_forcing_a_step_forces_it_for_every_part(project):
    before = stamps(project)
    project.run("--forcerun", "report")
    assert {path.name for path, stamp in stamps(project).items() if before[path] == stamp} == {"posterior.nc"}


@pytest.mark.slow
def test_many_parts_keep_the_console_and_the_changes_short(new_project):
    rows = [f"t{part},u{unit},{unit**2},{400 + part}\n" for part in range(300) for unit in range(17)]
    config = "seed: 1\nanalyses: [{name: a, model: pooled, data: a.csv, each: topic}]"
    project = new_project({"config.yaml": config, "a.csv": f"topic,unit,events,trials\n{''.join(rows)}"})
    assert len(project.run().splitlines()) < 80
    project.edit("config.yaml", "seed: 1", "seed: 2")
    assert len(project.run().splitlines()) < 80
    assert len(project.result("changes.md").splitlines()) < 50


def test_a_variant_that_repeats_its_main_analysis_is_no_evidence_of_robustness(project):
    project.edit("config.yaml", "{above: 1000}", "{above: 1}")
    project.run()
    assert "has the same data, model and answer" in project.result("a/report.html")
