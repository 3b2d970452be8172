"""The tutorial as its reader follows it, then split by a column, with a variant and an update."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from tests.test_docs import ROOT, blocks

PAGE = "docs/accuracy.md"


def run(*arguments, folder):
    done = subprocess.run(
        [Path(sys.executable).with_name("ratepool"), *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def project(tmp_path):
    (tmp_path / "telomerase.csv").write_text(blocks(PAGE, "csv")[0])
    run("init", "review", "--data", "telomerase.csv", folder=tmp_path)
    return tmp_path / "review"


@pytest.mark.slow
def test_the_tutorial_writes_the_tables_that_it_names_and_follows_an_update(project):
    (project / "config.yaml").write_text(blocks(PAGE, "yaml")[0])
    run("run", folder=project)
    written = {table.name for table in project.glob("results/telomerase/tables/*.csv")}
    named = set(re.findall(r"`(\w+\.csv)`", (ROOT / PAGE).read_text(encoding="utf-8")))
    assert named - written == {"telomerase.csv", "moderator_tests.csv", "summary_points.csv"}

    with (project / "data" / "telomerase.csv").open("a") as file:
        file.write("Ash 2002,300,5,20,400\n")
    run("run", folder=project)
    changes = (project / "results" / "changes.md").read_text(encoding="utf-8")
    assert "Row added: Ash 2002" in changes and "Specificity" in changes


def test_parts_and_variants_have_an_overview_of_both_measures(project):
    path, config = project / "data" / "telomerase.csv", yaml.safe_load((project / "config.yaml").read_text())
    pd.read_csv(path)[:2].assign(site=["North", "South"]).to_csv(path, index=False)
    config["analyses"][0] |= {
        "each": "site",
        "variants": {"sceptical": {"priors": {"Intercept": "normal(0, 1)"}}},
    }
    (project / "config.yaml").write_text(yaml.safe_dump(config))
    run("run", folder=project)
    results = project / "results" / "telomerase"
    points = pd.read_csv(results / "tables" / "summary_points.csv", index_col="part")
    assert points["sensitivity"].tolist() == pytest.approx([25 / 33, 17 / 21], abs=0.02)
    assert points["specificity"].tolist() == pytest.approx([25 / 26, 11 / 14], abs=0.02)
    assert len(pd.read_csv(results / "tables" / "overview.csv")) == 4
    assert "The summary specificity runs from" in (results / "report.html").read_text(encoding="utf-8")
