"""Folders that the user may not write to."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# Root obeys permissions once it lacks the right to override them.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []


@pytest.fixture
def protect():
    folders = []

    def make_read_only(top):
        folders.extend(path for path in [top, *top.rglob("*")] if path.is_dir())
        for folder in folders:
            folder.chmod(0o555)

    yield make_read_only
    for folder in folders:
        folder.chmod(0o755)


@pytest.mark.parametrize(
    ("folder", "arguments"),
    [
        (".", ["--dry-run"]),
        ("results", []),
        ("results/a/tables", []),
        ("results/b", ["--forceall"]),
        ("results/b", ["--delete-all-output"]),
    ],
)
def test_a_read_only_folder_stops_a_run_before_it_changes_anything(project, protect, folder, arguments):
    project.edit("a.csv", "Lima,20", "Lima,29")
    before = project.files()
    protect(project / folder)
    said = project.cold().run(*arguments, status=1, through=AS_A_USER)
    assert f"{project / folder} is read-only" in said
    assert len(said.splitlines()) <= 3
    assert project.files() == before


@pytest.mark.parametrize(
    ("command", "variable", "expected"),
    [
        ("init locked/new", "UNUSED", "Permission denied"),
        ("run", "XDG_CACHE_HOME", "set XDG_CACHE_HOME"),
        ("run", "RATEPOOL_CACHE", "set RATEPOOL_CACHE"),
    ],
)
def test_a_read_only_target_or_cache_gives_a_short_error(tmp_path, protect, command, variable, expected):
    ratepool = Path(sys.executable).with_name("ratepool")
    subprocess.run([ratepool, "init", tmp_path], check=True, capture_output=True)
    (tmp_path / "locked").mkdir()
    protect(tmp_path / "locked")
    variables = os.environ | {"CMDSTAN": "", variable: str(tmp_path / "locked")}
    result = subprocess.run(
        [*AS_A_USER, ratepool, *command.split()], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert expected in result.stderr and "Traceback" not in result.stderr
