import os

import pytest

from ratepool.workflow.host import ADDRESS

NOTING = """
import os

with open("imports.txt", "a") as file:
    print(os.getpid(), file=file)
"""


@pytest.mark.parametrize(("folder", "imports"), [("", 1), ("too long for a socket " * 5, 2)])
def test_jobs_share_their_imports_or_else_do_their_own(
    project, monkeypatch, tmp_path_factory, folder, imports
):
    project = project.with_own_workflow()
    with (project.workflow / "scripts/ratepool/pooled/fitting/__init__.py").open("a") as file:
        file.write(NOTING)
    if folder:
        monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp(folder)))
    monkeypatch.setenv(ADDRESS, os.devnull)  # that of a run which has gone
    assert project.rerun() == {"a.fit", "a.report", "b.fit", "b.report", "index"}
    assert len((project / "imports.txt").read_text().split()) == imports
