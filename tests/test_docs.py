"""The manual against the product: its config reference, its links and its commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ratepool import limits
from ratepool.config import json_schema
from ratepool.workflow.plan import load_project

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md")]
REFERENCE = (ROOT / "docs" / "config.md").read_text(encoding="utf-8")


def schema_keys(node, definitions, prefix=""):
    """Every key of the schema, with dots for nesting. Each analysis's keys stand without a prefix."""
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]]
    keys = set()
    for name, child in node.get("properties", {}).items():
        nested = schema_keys(child, definitions, "" if name == "analyses" else f"{prefix}{name}.")
        keys |= nested | ({prefix + name} if not nested or name in ("analyses", "runs") else set())
    for child in [*node.get("anyOf", []), *node.get("oneOf", []), *node.get("allOf", [])]:
        keys |= schema_keys(child, definitions, prefix)
    for word in ("items", "then"):
        keys |= schema_keys(node[word], definitions, prefix) if word in node else set()
    return keys


def test_the_reference_lists_exactly_the_keys_that_exist():
    first_cells = re.findall(r"^\| (`[^|]+) \|", REFERENCE, re.MULTILINE)
    schema = json_schema()
    assert set(re.findall(r"`([\w.]+)`", " ".join(first_cells))) == schema_keys(schema, schema["$defs"])


def test_the_stated_limits_are_those_of_the_code():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"([\d,]+) \| `(MAX_\w+)`", page)
    stated = {name: int(most.replace(",", "")) for most, name in rows}
    assert stated == {name: most for name, most in vars(limits).items() if name.startswith("MAX_")}


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize(("page", "rows"), [("README.md", [58]), ("docs/config.md", [58, 22, 100])])
def test_the_configs_read_the_shipped_data(page, rows, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    (tmp_path / "config.yaml").write_text(blocks(page, "yaml")[0])
    assert [len(data.rows) for _, data in load_project(tmp_path / "config.yaml")] == rows


@pytest.mark.parametrize(
    ("page", "name"), [("docs/tutorial-meta.md", "aspirin"), ("docs/tutorial-rates.md", "hospitals")]
)
def test_a_tutorial_s_commands_write_the_tables_that_it_names(page, name, tmp_path):
    (tmp_path / f"{name}.csv").write_text(blocks(page, "csv")[0])
    (tmp_path / "edited.yaml").write_text(blocks(page, "yaml")[0])
    start, run = blocks(page, "sh")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = f"{start}cp ../edited.yaml config.yaml\n{run}"
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)

    written = {table.name for table in tmp_path.glob(f"*/results/{name}/tables/*.csv")}
    named = set(re.findall(r"`(\w+\.csv)`", (ROOT / page).read_text(encoding="utf-8"))) - {f"{name}.csv"}
    needs_more = {"rates.csv", "contrasts.csv", "predictions.csv", "curves.csv", "rate_distribution.csv"}
    needs_more |= {"slopes.csv", "subgroups.csv", "subgroup_test.csv", "cumulative.csv"}
    needs_more |= {"trends.csv", "paths.csv", "effects.csv", "residuals.csv"}
    assert "estimates.csv" in named
    assert named - needs_more <= written


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([a-z]+)", text, re.MULTILINE)) - {"build"} <= set(targets)
