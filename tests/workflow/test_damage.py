"""Results that were damaged or edited between runs."""

import json
import shutil

import h5py
import pytest
import xarray as xr

from ratepool.problems import InputError
from ratepool.workflow.job import ORDERS, load_orders
from ratepool.workflow.seal import HASH, sealed_key
from ratepool.workflow.unsealed import has_first_layout


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def truncate(path):
    rewrite(path, lambda data: data[:-1])


def zero_a_block(path):
    rewrite(path, lambda data: data[:-9000] + bytes(4096) + data[-9000 + 4096 :])


def add_a_group(path):
    xr.Dataset({"mine": ("x", [1.0, 2.0])}).to_netcdf(path, mode="a", group="mine", engine="h5netcdf")


def add_a_variable(path):
    with h5py.File(path, "a") as file:
        file["posterior/odds"] = [1.0]


def add_an_attribute(path):
    with h5py.File(path, "a") as file:
        file.attrs["checked_by"] = "me"


def kept(project):
    return {name: data for name, data in project.files().items() if ".kept-" in name}


@pytest.mark.parametrize(
    "change", [truncate, zero_a_block, add_a_group, add_an_attribute, lambda path: path.write_bytes(b"")]
)
def test_any_change_breaks_the_seal(project, change):
    posterior = project / "results/a/posterior.nc"
    assert sealed_key(posterior) == xr.load_datatree(posterior).attrs["fit_key"]
    change(posterior)
    assert sealed_key(posterior) is None


def test_a_damaged_or_extended_fit_is_kept_aside_and_redone(project):
    zero_a_block(project / "results/a/posterior.nc")
    add_a_group(project / "results/b/posterior.nc")
    project.edit("config.yaml", "a.csv", "a.csv, title: Renamed")
    before = project.files()
    assert {"fitting a", "fitting b"} <= project.planned()
    assert {"a.fit", "b.fit"} <= project.rerun()
    assert kept(project) == {f"{name}/posterior.kept-1.nc": before[f"{name}/posterior.nc"] for name in "ab"}
    assert project.files()["a/tables/parameters.csv"] == before["a/tables/parameters.csv"]


@pytest.mark.parametrize("arguments", [[], ["--forceall"]])
def test_an_edit_that_keeps_the_length_is_kept_aside(project, arguments):
    edited = ["index.html", "a/report.html", "a/tables/parameters.csv", "b/summary.json", "b/provenance.json"]
    for name in edited:
        rewrite(project / "results" / name, bytes.swapcase)
    before = project.files()
    project.run(*arguments)
    assert kept(project) == {name.replace(".", ".kept-1."): before[name] for name in edited}
    assert "The pooled rate is" in project.result("a/report.html")


@pytest.mark.parametrize("manifest", [None, '{"format_version": 1, "folder": "a", "files": [3]}'])
def test_without_a_manifest_nothing_old_looks_current_and_nothing_is_lost(project, manifest):
    (project / "results/a/tables/mine.csv").write_text("mine")
    for folder in ("results", "results/a", "results/b"):
        (project / folder / "manifest.json").unlink()
        if manifest:
            (project / folder / "manifest.json").write_text(manifest)
    (project / "config.yaml").write_text("analyses: [{name: a, model: pooled, data: a.csv, draws: 10}]")
    project.run(status=1)
    current = {name for name in project.files() if ".kept-" not in name}
    assert {name for name in current if name.endswith((".csv", "report.html"))} == {
        "a/tables/diagnostics.csv",
        "a/report.html",
    }
    assert project.result("a/tables.kept-1/mine.csv") == "mine"


@pytest.fixture
def first_release_fit(project):
    """A fit as the first release saved it: with no seal, and here with the lesson's variable."""
    posterior = project / "results/a/posterior.nc"
    rewrite(posterior, lambda data: data[: -2 * HASH])
    with h5py.File(posterior, "a") as file:
        del file.attrs["checksum"], file.attrs["fitted_on"]
        file.move("posterior/rate", "posterior/slope")
    return posterior


def test_an_untouched_fit_of_the_first_release_is_replaced_with_no_copy(project, first_release_fit):
    assert project.rerun() == {"a.fit", "a.report", "index"}
    assert not kept(project)


@pytest.mark.parametrize("change", [add_a_group, add_a_variable, add_an_attribute, truncate])
def test_a_change_to_a_fit_of_the_first_release_is_seen(first_release_fit, change):
    assert has_first_layout(first_release_fit)
    change(first_release_fit)
    assert not has_first_layout(first_release_fit)


@pytest.mark.parametrize("text", ["", "[]", json.dumps({"format_version": 1, "jobs": {"a": {}}})])
def test_damaged_orders_ask_for_another_run(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    ORDERS.parent.mkdir(parents=True)
    ORDERS.write_text(text)
    with pytest.raises(InputError, match="Run again"):
        load_orders()


def test_a_run_replaces_damaged_orders(project):
    (project / ORDERS).parent.mkdir(parents=True)
    (project / ORDERS).write_text("{")
    assert project.rerun("--force") == {"index"}


def test_a_file_in_the_place_of_a_folder_stops_the_run(project):
    shutil.rmtree(project / "results/a")
    (project / "results/a").write_text("mine")
    assert "Rename the file" in project.run(status=1)
    assert project.result("a") == "mine"
