"""What a new project's workflow installs and prints."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ratepool.cli import main
from ratepool.project.scaffold import WORKFLOW

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The steps of the workflow of a new project, which is the working folder."""
    monkeypatch.chdir(tmp_path)
    main(["init", "."])
    return yaml.safe_load(WORKFLOW.read_text())["jobs"]["analyses"]["steps"]


def pins(lock, python):
    machine = {"python_full_version": f"{python}.0", "sys_platform": "linux", "platform_machine": "x86_64"}
    lines = map(Requirement, Path(lock).read_text().splitlines())
    return {
        line.name: str(line.specifier) for line in lines if not line.marker or line.marker.evaluate(machine)
    }


def test_every_dependency_has_a_lower_bound():
    extras = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
    assert [line for line in [*PROJECT["dependencies"], *extras] if ">=" not in line] == []


def test_the_workflow_installs_the_tested_versions(job):
    [python] = [step["with"]["python-version"] for step in job if "setup-python" in step.get("uses", "")]
    assert python == (ROOT / ".python-version").read_text().strip()
    assert any("pip install --quiet --constraint ratepool.lock" in step.get("run", "") for step in job)
    locked = pins("ratepool.lock", python)
    assert locked.items() <= pins(ROOT / "requirements.lock", python).items(), "run `make lock`"
    for needed in map(Requirement, PROJECT["dependencies"]):
        assert locked[canonicalize_name(needed.name)].removeprefix("==") in needed.specifier
    assert "/" not in Path("ratepool.lock").read_text()


@pytest.mark.parametrize("command", ["ratepool check", "ratepool run"])
def test_a_step_that_fails_on_a_cell_does_not_print_it(job, command):
    data = Path("data/trials.csv")
    data.write_text(data.read_text() + "Jane Doe" + ",secret" * data.read_text().split("\n")[0].count(","))
    [script] = [step["run"] for step in job if command in step.get("run", "")]
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    openly, in_ci = (
        subprocess.run(
            ["bash", "-ec", f"exec 2>&1\n{text}"], env=variables, stdout=subprocess.PIPE, text=True
        )
        for text in (command, script)
    )
    assert "secret" in openly.stdout
    assert in_ci.returncode != 0
    assert "on your own computer" in in_ci.stdout and len(in_ci.stdout.splitlines()) == 1
    assert "secret" not in in_ci.stdout and "Jane" not in in_ci.stdout


def test_a_quiet_check_of_good_data_says_only_that(job, capsys):
    capsys.readouterr()
    assert main(["check", "--quiet"]) == 0
    assert capsys.readouterr() == ("No problems found.\n", "")


def test_this_repository_s_workflow_differs_only_in_how_it_installs(job):
    ours = yaml.safe_load((ROOT / ".github/workflows/analyses.yml").read_text())["jobs"]["analyses"]["steps"]
    python, install = (theirs for mine, theirs in zip(ours, job, strict=True) if mine != theirs)
    assert python["with"] == {"python-version": (ROOT / ".python-version").read_text().strip()}
    assert install["id"] == "install"
