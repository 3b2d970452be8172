"""What Snakemake is told of each job, and what it can then do with it."""

import re
import shutil

import pytest
from filelock import FileLock

from ratepool.fitting import toolchain
from ratepool.kinds import KINDS
from ratepool.workflow.files import SCRATCH

CONFIG = """\
analyses:
  - name: falls
    model: rates
    data: wards.csv
    formula: falls | trials(stays) ~ 1 + (1 | ward)
    predict: new.csv
"""
OWN_RULE = """
rule paper:
    input:
        "results/b/tables",
    output:
        "paper.csv",
    shell:
        "cp {input}/parameters.csv {output}"
"""


@pytest.fixture(scope="module")
def unfitted(new_project):
    wards = "ward,falls,stays\nx,10,90\ny,20,90\nz,30,90\n"
    return new_project({"config.yaml": CONFIG, "wards.csv": wards, "new.csv": "ward,stays\nx,50\n"})


@pytest.fixture
def with_stub(project):
    shutil.copytree(project.workflow / "profiles", project / "profiles")
    shutil.copy(project.workflow / "scripts/ratepool/project/template/Snakefile", project.folder)
    return project


def test_the_data_and_programs_are_inputs_and_the_tables_and_figures_outputs(unfitted):
    unfitted = unfitted.with_own_workflow()
    snakefile = unfitted.workflow / "Snakefile"
    snakefile.write_text(re.sub(r" +message:\n.*\n", "", snakefile.read_text()))  # it hides the files
    said = unfitted.run("--dry-run")
    jobs = re.findall(r"rule (\w+):\n +input: (.*)\n +output: (.*)", said)
    inputs, outputs = (
        {job[0]: {file for file in job[side].split(", ") if ".snakemake" not in file} for job in jobs}
        for side in (1, 2)
    )
    sources = {name for program in KINDS["rates"].programs for name in toolchain.sources(program)}
    programs = {unfitted.workflow / "stan" / name for name in sources}
    assert programs and all(path.is_file() for path in programs)
    assert inputs["fit"] == {"wards.csv", *map(str, programs)}
    assert inputs["report"] == {"wards.csv", "new.csv", *outputs["fit"]}
    assert outputs["fit"] == {"results/falls/posterior.nc"}
    assert {"results/falls/tables", "results/falls/figures"} < outputs["report"]
    assert inputs["index"] and inputs["index"] < outputs["report"]


def test_the_graph_of_files_shows_the_flow(unfitted):
    graph = unfitted.run("--filegraph")
    for file in (
        "config.yaml",
        "wards.csv",
        ".stan",
        "{name}/posterior.nc",
        "{name}/tables",
        "{name}/figures",
    ):
        assert file in graph
    rules = dict(re.findall(r"(\d+) \[ shape=none.*?<b><font point-size=\"18\">(\w+)", graph, re.DOTALL))
    edges = {(rules[start], rules[end]) for start, end in re.findall(r"(\d+) -> (\d+)", graph)}
    assert {("prepare", "fit"), ("fit", "report"), ("report", "index")} <= edges


def test_a_users_own_rule_runs_whether_or_not_other_results_are_stale(with_stub):
    with (with_stub / "Snakefile").open("a") as file:
        file.write(OWN_RULE)
    with_stub.edit("a.csv", "Lima,20", "Lima,29")
    assert with_stub.rerun("paper.csv") == set()
    before = (with_stub / "paper.csv").read_text()

    with_stub.edit("b.csv", "Lima,20", "Lima,29")
    assert with_stub.rerun("paper.csv") == {"b.fit", "b.report"}
    assert before != (with_stub / "paper.csv").read_text() == with_stub.result("b/tables/parameters.csv")


def test_a_configfile_line_does_not_outrank_the_command_line(with_stub):
    with_stub.edit("Snakefile", "include:", 'configfile: "config.yaml"\ninclude:')
    (with_stub / "other.yaml").write_text("seed: 2")
    assert not with_stub.planned()
    assert "fitting a" in with_stub.planned("--configfile", "other.yaml")


def test_a_node_runs_its_one_job_from_the_plan_while_the_run_holds_the_lock(project):
    project.edit("config.yaml", "a.csv", "a.csv, title: Planned")
    project.run("--until", "prepare")
    project.edit("config.yaml", "Planned", "Edited since")
    as_submitted = "--target-jobs report:name=a --allowed-rules report --force --no-hooks --nolock --cores 1"
    with FileLock(project.folder / SCRATCH / "lock"):
        assert project.rerun(*as_submitted.split(), "--mode", "remote") == {"a.report"}
    assert "Planned" in project.result("a/report.html")
