"""The history of the first release serves as the run before, and loses its copies of people's rows."""

import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("format_1")


def run(project):
    done = subprocess.run(
        [Path(sys.executable).with_name("ratepool"), "run"], cwd=project, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    sections = (project / "results/changes.md").read_text().split("\n## ")
    return {section.partition("\n")[0]: section for section in sections}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for path in files
    }


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    project = shutil.copytree(STORED, tmp_path_factory.mktemp("stored") / "project")
    assert any(b"REC9" in content for content in contents(project / "results").values())
    with (project / "people.csv").open("a") as file:
        file.write("REC9999,A,104,1\n")
    for name, old, new in [("wards.csv", "Elm,20,9", "Elm,20,10"), ("trials.csv", "Fir,9", "Fir,11")]:
        (project / name).write_text((project / name).read_text().replace(old, new))
    return project, run(project)


def assert_compared(changes):
    for name in ("people", "by_ward"):
        assert "- 1 row added: row 62.\n" in changes[name]
        assert "104" not in changes[name].partition("Version changed")[0].partition("Code changed")[0]
    assert "- 1 row edited" in changes["beds"]
    assert "Row edited: ward Elm (falls from 9 to 10)" in changes["wards"]
    assert "Row edited: Fir (control events from 9 to 11)" in changes["trials"]
    for name in ("people", "by_ward", "beds", "wards", "trials"):
        one_person_changed = name in ("people", "by_ward")
        assert ("| Estimate | Before | Now |" in changes[name]) != one_person_changed
        assert ("moved is withheld" in changes[name]) == one_person_changed
        new_default = "pooling" if name == "trials" else "margin"
        assert re.findall(r"Setting changed: (\S+)", changes[name]) == [new_default]


def test_it_is_the_run_before(upgraded):
    assert_compared(upgraded[1])


def test_no_record_number_or_row_of_a_person_stays_in_the_results(upgraded):
    stored = contents(upgraded[0] / "results")
    assert not [path for path, content in stored.items() if b"REC9" in content]
    assert not [path for path, content in stored.items() if path.suffix == ".gz" and b"died" in content]


def test_it_serves_for_compare_with_and_is_left_as_it_was(upgraded, tmp_path):
    project = shutil.copytree(upgraded[0], tmp_path / "project")
    submitted = shutil.copytree(STORED / "results", project / "submitted")
    before = contents(submitted)
    with (project / "config.yaml").open("a") as file:
        file.write("compare_with: submitted\n")
    assert_compared(run(project))
    assert contents(submitted) == before
