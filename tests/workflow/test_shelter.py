import shutil
from pathlib import Path

import pytest

from ratepool.workflow.files import RESULTS
from ratepool.workflow.shelter import release_all, shelter, shelter_in_case

FOLDER = RESULTS / "a"


@pytest.fixture(autouse=True)
def with_a_file_of_the_users(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (FOLDER / "tables").mkdir(parents=True)
    (FOLDER / "tables/mine.csv").write_text("mine")


@pytest.fixture
def no_links(monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)


def contents(folder=FOLDER):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


def test_a_folder_comes_back_after_its_link_was_deleted():
    for _ in range(2):
        shelter(FOLDER)
        assert (FOLDER / "tables/mine.csv").read_text() == "mine"
        (FOLDER / "tables").unlink()
    release_all()
    assert contents() == {"tables", "tables/mine.csv"}


def test_a_link_of_the_users_is_put_back(tmp_path):
    elsewhere = (FOLDER / "tables").rename(tmp_path / "elsewhere")
    (FOLDER / "tables").symlink_to(elsewhere)
    shelter(FOLDER)
    (FOLDER / "tables").unlink()
    release_all()
    assert (FOLDER / "tables").readlink() == elsewhere
    assert contents(elsewhere) == {"mine.csv"}


def test_a_copy_made_during_a_run_loses_nothing():
    shelter(FOLDER)
    copy = shutil.copytree(FOLDER, RESULTS / "b")
    release_all()
    assert {"tables/mine.csv", "tables.kept-1/mine.csv"} <= contents(copy)


def test_without_links_the_users_files_are_set_aside(no_links):
    shelter(FOLDER)
    (FOLDER / "tables").mkdir()  # as the report's job does
    release_all()
    assert contents() == {"tables", "tables.kept-1", "tables.kept-1/mine.csv"}


def test_without_links_a_report_that_is_not_due_stays_in_view(no_links):
    shelter_in_case(FOLDER)
    assert contents() == {"tables", "tables/mine.csv"}
