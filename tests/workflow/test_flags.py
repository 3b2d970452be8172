"""Snakemake's own options, through the real Snakefile."""

import shutil
import subprocess
import tarfile
from dataclasses import replace

import pytest
from snakemake import cli

from ratepool.problems import InputError
from ratepool.workflow.flags import NARROWING, NO_JOBS, REFUSED, refuse_harmful, runs_jobs


@pytest.fixture
def stale(project):
    project.edit("a.csv", "Lima,20", "Lima,29")
    return project


def parsed(options):
    return cli.get_argument_parser().parse_args(options.split())


def test_every_option_that_we_name_is_one_of_snakemakes():
    assert {*REFUSED, *NO_JOBS, *NARROWING} <= set(vars(parsed("")))


@pytest.mark.parametrize(
    "options",
    [
        *("-t", "-e touch", "--trust-io-cache", "--all-temp", "--is --notemp", "--allowed-rules report"),
        *("--batch index=2/2", "--cache fit", "--lc code", "--li", "--lp"),
        *("--containerize", "--generate-unit-tests", "--consider-ancient report=0", "--sdm conda"),
        *("--unneeded-temp-files x", "results/a/report.html --delete-all-output", "--delete-all-output -S"),
    ],
)
def test_an_option_that_would_harm_or_mislead_is_refused(options, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"^--"):
        refuse_harmful(parsed(options))


@pytest.mark.parametrize(
    ("options", "runs"),
    [
        *((options, True) for options in ("", "-F", "-U fit", "-T 2", "--report r.html --report-after-run")),
        *((options, False) for options in ("-n", "-e dryrun", "--lint", "--dag", "-S", "--report r.html")),
        *(("--no-hooks", True), ("--archive a.tar", False), ("--lu", False)),
    ],
)
def test_other_options_are_let_through(options, runs):
    refuse_harmful(parsed(options))
    assert runs_jobs(parsed(options)) == runs


@pytest.mark.parametrize("options", ["--tou", "--report report.html"])
def test_a_refusal_changes_nothing(stale, options):
    before = stale.files()
    assert options.split()[0] in stale.run(*options.split(), status=2)
    assert stale.files() == before


def test_a_profile_is_heeded_when_the_project_is_another_folder(stale, tmp_path):
    (tmp_path / "profiles/default").mkdir(parents=True)
    (tmp_path / "profiles/default/config.yaml").write_text("touch: true")
    before = stale.files()
    outside = replace(stale, folder=tmp_path)
    assert "--touch cannot be used" in outside.run("--directory", stale.folder, status=2)
    assert stale.files() == before


def test_without_hooks_edits_are_kept_and_a_failed_verdict_still_fails(stale, tmp_path):
    (stale / "results/a/report.html").write_text("mine")
    assert stale.rerun("--no-hooks") == {"a.fit", "a.report", "index"}
    assert stale.result("a/report.kept-1.html") == "mine"
    assert "Row edited: Lima" in stale.result("changes.md")

    stale.edit("config.yaml", "a.csv", "a.csv, draws: 10")
    stale.edit("b.csv", "Lima,20", "Lima,29")
    outside = replace(stale, folder=tmp_path)
    assert "FAIL" in outside.cold().run("results/a/report.html", "--no-hooks", "-d", stale.folder, status=1)
    assert "Not finished: b" in stale.result("index.html")


def test_an_archive_holds_the_data_and_changes_no_result(stale):
    subprocess.run(["git", "init", "--quiet"], cwd=stale.folder, check=True)
    before = stale.files()
    stale.run("--archive", "project.tar")
    with tarfile.open(stale / "project.tar") as archive:
        assert {"config.yaml", "a.csv", "b.csv"} <= set(archive.getnames())
    assert stale.files() == before


def test_untracked_files_are_listed_without_the_config_or_data(stale):
    (stale / "unused.csv").touch()
    before = stale.files()
    listed = set(stale.run("--list-untracked").splitlines())
    assert "unused.csv" in listed
    assert listed.isdisjoint({"config.yaml", "a.csv", "results/a/report.html"})
    assert stale.files() == before


@pytest.mark.parametrize(
    ("options", "jobs"),
    [
        ("--forcerun report", {"a.report", "b.report", "index"}),
        ("--force results/a/tables", {"a.report"}),
        ("--forceall", {"a.fit", "a.report", "b.fit", "b.report", "index"}),
    ],
)
def test_forcing_a_report_leaves_the_users_files_among_its_tables(project, options, jobs):
    (project / "results/a/tables/mine.csv").write_text("mine")
    before = project.files()
    assert project.rerun(*options.split()) == jobs
    after = {name: data for name, data in project.files().items() if "/tables" in name}
    assert after == {name: data for name, data in before.items() if "/tables" in name}


def test_snakemakes_own_triggers_miss_nothing_add_nothing_and_lose_nothing(stale):
    own_triggers = ("--workflow-profile", "none", "--cores", "2")
    assert stale.rerun(*own_triggers, "--rerun-triggers", "code") == {"a.fit", "a.report", "index"}
    assert stale.rerun(*own_triggers) == set()

    (stale / "results/a/tables/mine.csv").write_text("mine")
    stale = stale.with_own_workflow()
    stale.edit(stale.workflow / "Snakefile", "report.py {log:q}", "report.py  {log:q}")
    assert stale.rerun() == set()
    assert stale.rerun(*own_triggers) == {"a.report"}
    assert stale.result("a/tables/mine.csv") == "mine"


def test_snakemakes_report_follows_a_run(stale):
    assert stale.rerun("--report", "run.html", "--report-after-run") == {"a.fit", "a.report", "index"}
    assert (stale / "run.html").stat().st_size


def test_the_summary_shows_what_is_stale(stale):
    lines = stale.run("--summary").splitlines()
    pending = {line.split("\t")[0] for line in lines if line.endswith("update pending")}
    assert {"results/a/posterior.nc", "results/index.html"} <= pending
    assert "results/b/posterior.nc" not in pending


def test_until_the_fit_leaves_no_stale_report(stale):
    assert stale.rerun("--until", "fit") == {"a.fit"}
    assert [name for name in stale.files() if name.startswith("a/")] == ["a/posterior.nc"]


def test_forcing_one_fit_redoes_what_follows_it(project):
    planned = project.planned("--forcerun", "results/a/posterior.nc")
    assert planned == {"fitting a", "writing the report of a", "writing the index"}


def test_forcing_one_fit_alone_withdraws_the_stale_results_of_others(stale):
    assert stale.rerun("--force", "results/b/posterior.nc") == {"b.fit"}
    assert "Not finished: a." in stale.result("index.html")


def test_delete_all_output_leaves_just_what_is_the_users(project):
    shutil.copytree(project / "results/a", project / "results/a submitted")
    for name in ("README.md", "a/tables/mine.csv", "a/report.html", "logs/mine.log"):
        (project / "results" / name).write_text(f"my {name}")
    (project / "config.yaml").write_text("not even a config")
    before = project.files()

    said = project.run("--delete-all-output", "-n")
    assert "Would delete results/b/tables/parameters.csv" in said
    assert "Would set aside results/a/report.html" in said
    assert project.files() == before

    project.run("--delete-all-output")
    mine = {
        name: text for name, text in before.items() if name.startswith("a sub") or text.startswith(b"my ")
    }
    mine["a/report.kept-1.html"] = mine.pop("a/report.html")
    assert project.files() == mine
    assert not (project / "results/b").exists()
