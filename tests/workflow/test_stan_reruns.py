"""The reruns that concern Stan analyses, on small made-up data."""

import getpass
import json
import shutil

import pytest

from ratepool.fitting import cmdstan

CONFIG = """\
analyses:
  - name: falls
    model: rates
    data: wards.csv
    formula: falls | trials(stays) ~ 1 + (1 | ward)
    sampler: {draws: 800}
  - name: review
    model: meta
    pooling: arms
    data: wards.csv
    study: ward
    control: {events: falls, total: stays}
    treated: {events: later_falls, total: later_stays}
    sampler: {draws: 800}
"""
WARDS = "ward,falls,stays,later_falls,later_stays,beds\n" + "".join(
    f"w{n},{12 + 17 * n % 40},{200 + 10 * n},{10 + 17 * n % 40 - n % 5},{210 + 10 * n},{20 + n}\n"
    for n in range(8)
)


@pytest.fixture(scope="module")
def finished(new_project):
    project = new_project({"config.yaml": CONFIG, "wards.csv": WARDS})
    project.run("--cores", "2")
    return project


def refits(planned):
    return {job.removeprefix("fitting ") for job in planned if job.startswith("fitting")}


def test_tables_are_the_same_bytes_whatever_the_cores_folder_and_order(finished, project):
    shutil.rmtree(project / "results")
    head, falls, review = CONFIG.split("  - ")
    elsewhere = f"{head}  - {review}  - {falls}".replace("wards.csv", str(project / "wards.csv"))
    (project / "config.yaml").write_text(elsewhere)
    project.run("--cores", "1")
    first, second = (
        {path.relative_to(run.folder): path.read_bytes() for path in run.folder.glob("results/*/tables/*")}
        for run in (finished, project)
    )
    assert len(first) > 10
    assert first.keys() == second.keys()
    assert [path for path in first if first[path] != second[path]] == []

    text = project.result("falls/provenance.json")
    assert '"/' not in text and f"{getpass.getuser()}/" not in text and project.folder.name not in text
    provenance = json.loads(text)
    assert provenance["settings"]["sampler"]["chains"] == 4  # a default
    assert provenance["versions"]["cmdstan"] == cmdstan.version()
    assert provenance["fit_seconds"] > 0
    assert {"format_version", "seed", "data", "code", "attempts"} <= set(provenance)


@pytest.mark.parametrize(
    ("file", "old", "new", "refitted"),
    [
        ("config.yaml", "~ 1 +", "~ beds +", {"falls"}),
        ("config.yaml", "study: ward", "study: ward\n    priors: {cor: lkj(2)}", {"review"}),
        (
            "config.yaml",
            "    sampler",
            "    new_trials: 77\n    labels: {events: slips}\n    sampler",
            set(),
        ),
        ("wards.csv", "10,210,20", "11,210,99", {"review"}),
    ],
    ids=["formula", "prior", "prediction and label", "a count that one model uses"],
)
def test_an_edit_refits_only_the_model_that_it_changes(project, file, old, new, refitted):
    project.edit(file, old, new)
    planned = project.planned()
    assert "writing the index" in planned
    assert refits(planned) == refitted


@pytest.mark.parametrize(
    ("file", "refitted"),
    [
        ("stan/glmm_integrated.stan", {"falls"}),
        ("stan/include/priors.stan", {"falls", "review"}),
        ("scripts/ratepool/engine/pilot.py", {"falls", "review"}),
    ],
)
def test_a_program_reruns_the_analyses_that_use_it(project, file, refitted):
    project = project.with_own_workflow()
    with (project.workflow / file).open("a") as code:
        code.write("\n")
    expected = {f"{step} {name}" for name in refitted for step in ("fitting", "writing the report of")}
    assert project.planned() == {*expected, "writing the index"}
