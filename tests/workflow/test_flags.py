"""Snakemake's own options, through the real Snakefile."""

import shutil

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
        *("-t", "-e touch", "--no-hooks", "--all-temp", "--is --notemp", "--allowed-rules report"),
        *("--batch index=2/2", "--cache fit", "--archive a.tar", "--lu", "--lc code", "--li", "--lp"),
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
    ],
)
def test_other_options_are_let_through(options, runs):
    refuse_harmful(parsed(options))
    assert runs_jobs(parsed(options)) == runs


@pytest.mark.parametrize("options", ["--tou", "--no-hooks", "--report report.html"])
def test_a_refusal_changes_nothing(stale, options):
    before = stale.files()
    assert options.split()[0] in stale.run(*options.split(), status=2)
    assert stale.files() == before


def test_a_profile_is_heeded_when_the_project_is_another_folder(stale, tmp_path):
    (tmp_path / "profiles/default").mkdir(parents=True)
    (tmp_path / "profiles/default/config.yaml").write_text("touch: true")
    before = stale.files()
    outside = type(stale)(tmp_path, stale.workflow)
    assert "--touch cannot be used" in outside.run("--directory", stale.folder, status=2)
    assert stale.files() == before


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
