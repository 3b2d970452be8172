"""The package as users get it: built, installed in a clean environment, and run outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from ratepool.project.scaffold import WORKFLOW

ROOT = Path(__file__).parents[2]
PACKAGED = ["pyproject.toml", "hatch_build.py", "LICENSE", "README.md", ".gitignore", "Snakefile"]
PACKAGED += ["scripts", "stan", "profiles"]
COUNTS = "ward,falls,patients\nA,3,50\nB,9,70\nC,12,200\nD,2,30\nE,15,110\nF,6,95\nG,20,160\nH,4,88\n"


def run(*command, cwd=None, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_DIR"))
    }
    result = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def commit_all(folder):
    run("git", "init", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    run("git", *author, "commit", "--message", "Save", cwd=folder)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """The package as a git URL, and as a wheel. That is built from the sdist, and so tests it too."""
    checkout, built = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("built")
    for path in (ROOT / name for name in PACKAGED if (ROOT / name).exists()):
        (shutil.copytree if path.is_dir() else shutil.copy)(path, checkout / path.name)
    (checkout / "stan/rates.o").touch()  # litter that a wheel must leave out
    commit_all(checkout)
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", built, checkout)
    [wheel] = built.glob("*.whl")
    return {"git": f"git+{checkout.as_uri()}", "wheel": wheel}


@pytest.fixture(scope="module")
def install(tmp_path_factory, sources):
    """Puts ratepool from a source into an environment that has only what it declares."""
    folder = tmp_path_factory.mktemp("clean") / "my env"
    run(find_uv_bin(), "venv", "--seed", "--python", sys.executable, folder)

    def install_from(kind):
        options = ["--python", folder, "--reinstall-package", "ratepool", "--constraint", "requirements.lock"]
        run(find_uv_bin(), "pip", "install", *options, sources[kind], cwd=ROOT)
        return folder / "bin"

    return install_from


def test_the_wheel_holds_the_whole_workflow_and_no_litter(sources):
    names = set(zipfile.ZipFile(sources["wheel"]).namelist())
    library = {path.relative_to(ROOT / "scripts") for path in (ROOT / "scripts/ratepool").rglob("*")}
    templates = {str(path) for path in library if path.parent.name.startswith("template")}
    workflow = [ROOT / "Snakefile", *ROOT.glob("stan/**/*.stan"), *ROOT.glob("scripts/*.py")]
    assert (
        templates and templates | {f"ratepool/bundled/{path.relative_to(ROOT)}" for path in workflow} <= names
    )
    assert not [name for name in names if name.endswith((".o", ".pyc"))]


def test_a_git_url_gives_a_workflow_that_plans_its_jobs(install, tmp_path):
    programs = install("git")
    assert "CI could not reach" in run(programs / "ratepool", "init", tmp_path)  # this URL is a local one
    plan = run(programs / "ratepool", "run", "--dry-run", "--summary", cwd=tmp_path)
    assert "results/trials/report.html" in plan


def test_the_example_runs_with_plain_snakemake_and_writes_nothing_into_the_installation(install, tmp_path):
    programs, project = install("wheel"), tmp_path / "my project"
    [package] = programs.parent.glob("lib/*/site-packages/ratepool")

    def installed_files():
        return {path for path in package.rglob("*") if "__pycache__" not in path.parts}

    before = installed_files()
    assert "CI could not reach" not in run(programs / "ratepool", "init", project)
    run(programs / "snakemake", cwd=project)
    assert {path.parent.name for path in project.glob("results/*/report.html")} == {"clinics", "trials"}
    assert "Nothing to be done" in run(programs / "ratepool", "run", cwd=project)
    assert installed_files() == before


def run_job(origin, clone, last_clone, programs):
    """Do as a runner would: clone, restore the cached paths, and run each shell step. Gives the summary."""
    run("git", "clone", origin, clone)
    workflow = yaml.safe_load((clone / WORKFLOW).read_text())
    summary = clone.with_suffix(".summary")
    variables = workflow["env"] | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_OUTPUT": str(clone.with_suffix(".output")),
        "GITHUB_STEP_SUMMARY": str(summary),
    }
    log = ""
    run(find_uv_bin(), "pip", "uninstall", "--python", programs.parent, "ratepool")
    steps = workflow["jobs"]["analyses"]["steps"]
    for step in steps:
        if "run" in step:
            log += run("bash", "-e", "-c", step["run"], cwd=clone, **variables)
        elif last_clone and step["uses"].startswith("actions/cache/restore"):
            for name in workflow["env"]["RUN_STATE"].split():
                if not name.startswith("~"):
                    shutil.copytree(last_clone / name, clone / name)
    assert not re.search(r"Maternity|falls|\b140\b", log)
    uploaded = clone / next(step["with"]["path"] for step in steps if "upload" in step.get("uses", ""))
    assert {path.suffix for path in uploaded.rglob("*.*")} == {".html", ".md", ".csv", ".png", ".svg"}
    return summary.read_text()


def test_the_ci_steps_rerun_after_a_data_edit_and_not_otherwise(install, tmp_path):
    programs, origin = install("wheel"), tmp_path / "origin"
    first, second, third = (tmp_path / name for name in ("first", "second", "third"))
    (tmp_path / "wards.csv").write_text(COUNTS)
    run(programs / "ratepool", "init", origin, "--data", tmp_path / "wards.csv")
    commit_all(origin)
    run_job(origin, first, None, programs)

    (origin / "data/wards.csv").write_text(COUNTS + "Maternity,1,140\n")
    commit_all(origin)
    assert "Maternity" in run_job(origin, second, first, programs)
    table = "results/wards/tables/parameters.csv"
    assert (second / table).read_bytes() != (first / table).read_bytes()

    assert run_job(origin, third, second, programs) == "Nothing was rerun.\n"
    assert (third / table).read_bytes() == (second / table).read_bytes()
