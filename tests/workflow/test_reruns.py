"""Each row of the table in docs/reruns.md, through the real Snakefile."""

import json
import os
import shutil

import pytest

REFIT_OF_A = {"a.fit", "a.report", "index"}
REPORT_OF_A = {"a.report", "index"}
NOTHING = "Nothing to be done"


def test_restored_results_with_any_timestamps_rerun_nothing(project):
    for age, name in enumerate(["a.csv", "config.yaml", "results/a/posterior.nc", "results/a/report.html"]):
        os.utime(project / name, (4e9 - 1000 * age,) * 2)
    assert NOTHING in project.run()


def test_files_dated_ahead_neither_hide_a_change_nor_fail_its_jobs(project):
    project.edit("config.yaml", "a.csv", "a.csv, title: A")
    for path in project.folder.rglob("*"):
        os.utime(path, (4e9, 4e9))
    assert project.rerun() == REPORT_OF_A


def test_the_same_damage_twice_is_mended_twice(project):
    for _ in range(2):
        (project / "results/a/tables/parameters.csv").unlink()
        assert project.rerun("results/a/report.html") == {"a.report"}


def test_a_moved_data_file_is_not_refitted_whatever_its_name(project):
    project.edit("a.csv", "Lima,20", "Lima,29")
    project.run()
    (project / "a.csv").rename(project / "a {2} <new>.csv")
    project.edit("config.yaml", "a.csv", "'a {2} <new>.csv'")
    assert project.rerun() == REPORT_OF_A


def test_a_run_with_nothing_to_do_never_loads_pandas(project, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = project.cold().run()
    assert "ratepool.workflow.plan" in imported
    assert "pandas" not in imported


def test_one_count_in_an_old_file_reruns_that_analysis_and_is_listed(project):
    before = project.result("a/tables/parameters.csv")
    project.edit("a.csv", "Lima,20", "Lima,29")
    os.utime(project / "a.csv", (1000, 1000))
    assert project.rerun() == REFIT_OF_A
    assert project.result("a/tables/parameters.csv") != before
    for page in ("changes.md", "index.html"):
        assert "Row edited: Lima (events from 20 to 29)" in project.result(page)

    changes = project.result("changes.md")
    os.utime(project / "results/a/posterior.nc", (4e9, 4e9))
    assert NOTHING in project.run()
    assert project.rerun("--forcerun", "index") == {"index"}
    assert project.result("changes.md") == changes


def test_an_unused_column_and_line_ends_do_not_refit(project):
    before = json.loads(project.result("a/provenance.json"))
    (project / "a.csv").write_bytes(
        (project / "a.csv").read_bytes().replace(b",x", b",w").replace(b"\n", b"\r\n")
    )
    assert project.rerun() == REPORT_OF_A
    assert json.loads(project.result("a/provenance.json"))["data"] != before["data"]


def test_a_label_and_an_interval_redo_the_report_alone(project):
    project.edit("config.yaml", "a.csv", "a.csv, interval: 0.8, title: <b>Falls</b>")
    assert project.rerun() == REPORT_OF_A
    for page in ("a/report.html", "index.html"):
        assert "&lt;b&gt;Falls" in project.result(page)
        assert "<b>" not in project.result(page)


def test_a_prior_refits(project):
    project.edit("config.yaml", "a.csv", "a.csv, prior_events: 500")
    assert project.rerun() == REFIT_OF_A
    assert "A conclusion flipped. Is the rate above a half?" in project.result("changes.md")


def test_the_seed_refits_those_that_use_it(project):
    project.edit("config.yaml", "b.csv", "b.csv, seed: 1")
    assert project.planned("--config", "seed=2") == {
        "fitting a",
        "writing the report of a",
        "writing the index",
    }


@pytest.mark.parametrize(
    ("file", "refits"), [("pooled/fitting/__init__.py", True), ("reporting/templates/page.css", False)]
)
def test_the_library_reruns_what_depends_on_it(project, file, refits):
    project = project.with_own_workflow()
    with (project.workflow / "scripts/ratepool" / file).open("a") as code:
        code.write("\n")
    planned = project.planned()
    assert "writing the report of a" in planned
    assert ("fitting a" in planned) == refits


@pytest.mark.parametrize(("tool", "refits"), [("scipy", True), ("matplotlib", False)])
def test_a_tool_version_reruns_what_depends_on_it(project, tool, refits):
    project = project.with_own_workflow()
    metadata = project.workflow / f"scripts/{tool}-99.dist-info/METADATA"
    metadata.parent.mkdir()
    metadata.write_text(f"Metadata-Version: 2.1\nName: {tool}\nVersion: 99\n")
    planned = project.planned()
    assert "writing the report of a" in planned
    assert ("fitting a" in planned) == refits


def test_adding_reordering_and_removing_touch_no_other_analysis(project):
    a, b, c = (
        f"  - {{name: {name}, model: pooled, data: {name[0]}.csv}}\n" for name in ("a", "b", "a $(c) é")
    )
    (project / "config.yaml").write_text(f"analyses:\n{c}{b}{a}")
    assert project.rerun() == {"a $(c) é.fit", "a $(c) é.report", "index"}
    assert project.result("a $(c) é/tables/parameters.csv") == project.result("a/tables/parameters.csv")
    assert project.result("index.html").index("b/report.html") < project.result("index.html").index(
        '"a/report'
    )

    (project / "config.yaml").write_text(f"analyses:\n{c}{a}")
    assert project.rerun() == {"index"}
    assert "b/report.html" not in project.result("index.html")
    assert [path.name for path in (project / "results/b").iterdir()] == ["posterior.nc"]
    assert "This analysis was removed" in project.result("changes.md")


def test_a_deleted_table_or_fit_is_made_again(project):
    (project / "results/a/tables/parameters.csv").unlink()
    (project / "results/b/posterior.nc").unlink()
    assert project.planned() == {
        "writing the report of a",
        "fitting b",
        "writing the report of b",
        "writing the index",
    }


def test_forcing_the_fits_forces_what_follows(project):
    assert len(project.planned("--forcerun", "fit")) == 5


def test_a_target_runs_alone_and_other_stale_results_are_withdrawn(project):
    project.edit("config.yaml", "a.csv", "a.csv, title: A")
    project.edit("b.csv", "Lima,20", "Lima,21")
    assert project.rerun("results/a/report.html") == {"a.report"}
    assert not any(project.folder.glob("results/b/*"))
    assert "Not finished: b" in project.result("index.html")


def test_a_named_results_folder_is_compared_through_an_include_stub(project):
    shutil.copytree(project / "results", project / "submitted")
    shutil.copytree(project.workflow / "profiles", project / "profiles")
    shutil.copy(project.workflow / "scripts/ratepool/project/template/Snakefile", project.folder)
    (project / "update").mkdir()
    (project / "update/a.csv").write_text((project / "a.csv").read_text() + "Kyiv,5,50,w\n")
    (project / "update/other.yaml").write_text(
        "compare_with: ../submitted\nanalyses: [{name: a, model: pooled, data: a.csv}]"
    )
    shutil.rmtree(project / "results")
    assert project.rerun("--configfile", "update/other.yaml") == REFIT_OF_A
    assert "the results in submitted" in project.result("changes.md")
    assert "Row added: Kyiv (events 5, trials 50)" in project.result("changes.md")


def test_mistakes_in_config_and_data_come_together_and_only_mark_the_index(project):
    before = project.files()
    project.edit("config.yaml", "a.csv", "a.csv, titel: A")
    project.edit("a.csv", "Lima,20", "Lima,-1")
    project.edit("config.yaml", "b.csv", "absent.csv")
    output = project.run(status=2)
    for expected in (
        "3 problems",
        "line 3",
        "Did you mean 'title'?",
        "row 3 (Lima)",
        "absent.csv",
        "earlier run",
    ):
        assert expected in output
    after = project.files()
    assert after.keys() == before.keys()
    assert {name for name in before if after[name] != before[name]} == {"index.html", "manifest.json"}
