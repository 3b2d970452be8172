"""What readers get: an index that shows its age, and an export with nothing else in it."""

import os
import re
import shutil
from datetime import UTC, datetime

from ratepool.cli import main


def test_the_index_gives_the_date_of_its_run_and_of_each_data_file(project):
    project.edit("a.csv", "Lima,20", "Lima,29")
    os.utime(project / "a.csv", (1_000_000_000,) * 2)
    started = datetime.now(UTC).replace(second=0, microsecond=0)
    project.run()
    index = project.result("index.html")
    assert "a.csv, as saved at 2001-09-09 01:46 UTC" in index
    assert (
        started <= datetime.fromisoformat(re.search("run of (.*?) UTC", index)[1] + "Z") <= datetime.now(UTC)
    )


def test_after_bad_input_the_index_is_marked_once_and_until_a_good_run(project):
    changes = project.result("changes.md")
    project.edit("a.csv", "Lima,20", "Lima,-77")
    project.run("--dry-run", status=2)
    assert "Out of date" not in project.result("index.html")
    for _ in range(2):
        project.run(status=2)
        assert project.result("index.html").count("Out of date") == 1
    assert "-77" not in project.result("index.html")

    project.edit("a.csv", "Lima,-77", "Lima,20")
    assert project.rerun() == {"index"}
    assert "Out of date" not in project.result("index.html")
    assert project.result("changes.md") == changes
    assert not [name for name in project.files() if ".kept-" in name]


def test_an_export_holds_only_what_is_for_readers_and_no_dead_link(project, monkeypatch):
    project.edit("b.csv", "Lima,20", "Lima,29")
    project.run("--until", "fit")
    shutil.copytree(project / "results/a", project / "results/my copy")
    for name in ("a/tables/mine.csv", "a/report.kept-1.html", "notes.md"):
        (project / "results" / name).write_text("private")
    monkeypatch.chdir(project.folder)
    assert main(["export", "out"]) == 0
    out = project / "out"
    copied = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert copied == {"index.html", "changes.md", "a/report.html", "a/tables/parameters.csv"}
    for page in out.rglob("*.html"):
        links = re.findall(r'<a href="([^"#]+)"', page.read_text())
        assert links and all((page.parent / link).exists() for link in links)

    assert main(["export", "out"]) == 2
    (project / "results/a/report.html").write_text("private")
    assert main(["export", "other"]) == 2
    assert not (project / "other").exists()


def test_a_report_keeps_the_day_of_its_fit(project, monkeypatch):
    before = project.result("b/report.html")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000000000")
    project.edit("a.csv", "Lima,20", "Lima,29")
    assert project.rerun("--forcerun", "report") == {"a.fit", "a.report", "b.report", "index"}
    assert "<time>2001-09-09</time>" in project.result("a/report.html")
    assert project.result("b/report.html") == before
