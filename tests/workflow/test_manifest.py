import json
import shutil
from pathlib import Path

import pytest

from ratepool.workflow.manifest import MANIFEST, is_current, publishing, withdraw

FILES = ["tables/a.csv", "report.html", "summary.json"]


def publish(folder, key, names=FILES):
    with publishing(folder, key) as staging:
        for name in names:
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(key)


def contents(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("moves_allowed", range(len(FILES) + 1))
def test_an_interruption_at_any_point_leaves_no_page_and_no_stray_file(tmp_path, monkeypatch, moves_allowed):
    publish(tmp_path, "old")
    replace, moves = Path.replace, iter(range(moves_allowed, -1, -1))

    def replace_or_die(path, target):
        if not next(moves):
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_or_die)
        publish(tmp_path, "new")
    assert not is_current(tmp_path, "old") and not is_current(tmp_path, "new")
    assert "report.html" not in contents(tmp_path)

    publish(tmp_path, "newer", ["other.csv"])
    assert is_current(tmp_path, "newer")
    assert contents(tmp_path) == {"other.csv", MANIFEST}


def test_a_users_copy_of_a_folder_is_left_alone(tmp_path):
    publish(tmp_path / "a", "key")
    withdraw(shutil.copytree(tmp_path / "a", tmp_path / "a before review"))
    assert contents(tmp_path / "a before review") == {*FILES, MANIFEST}


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    publish(tmp_path / "a", "key")
    (tmp_path / "data.csv").write_text("key")
    manifest = tmp_path / "a" / MANIFEST
    manifest.write_text(manifest.read_text().replace("tables/a.csv", "../data.csv"))
    withdraw(tmp_path / "a")
    assert (tmp_path / "data.csv").exists()


@pytest.mark.parametrize(
    "damage", [lambda text: text[:20], lambda text: json.dumps(json.loads(text) | {"format_version": 99})]
)
def test_a_damaged_or_later_manifest_is_not_current(tmp_path, damage):
    publish(tmp_path, "key")
    (tmp_path / MANIFEST).write_text(damage((tmp_path / MANIFEST).read_text()))
    assert not is_current(tmp_path, "key")


@pytest.mark.parametrize(
    "files", [{}, None, ["report.html"], {"report.html": 3}, {"report.html": {"bytes": 3}}]
)
def test_a_manifest_of_the_wrong_shape_vouches_for_nothing_and_deletes_nothing(tmp_path, files):
    publish(tmp_path, "key")
    manifest = tmp_path / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"files": files}))
    assert not is_current(tmp_path, "key")
    withdraw(tmp_path)
    assert contents(tmp_path) == {*FILES, MANIFEST}
