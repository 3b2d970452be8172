import json
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks import measure, tools
from benchmarks.cases import load_cases
from benchmarks.results import summarise, write_results
from ratepool.shipped import workflow_root

# Stands in for a tool: independent normal draws in a stated two seconds. With seed 9 it hangs.
WORKER = """
import json, time, numpy, protocol
count = len(json.load(open("model.json"))["parameters"])
def fit(seed):
    time.sleep(600 * (seed == 9))
    return 2.0, list(numpy.random.default_rng(seed).normal(size=(count, 4, 500)))
protocol.serve(["numpy"], fit)
"""


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    loaded = load_cases(workflow_root() / "config.yaml", tmp_path_factory.mktemp("simulated"), None, 500)
    return {case.settings.name: case for case in loaded}


def run(tool, seed, seconds, shift=0.0):
    draws = np.random.default_rng([seed, len(tool)]).normal(shift, size=(3, 4, 500))
    record = {"case": "a", "draws": 500, "tool": tool, "seed": seed, "trouble": None, "fit_seconds": seconds}
    return record | measure.describe(draws) | {"ess": 1000, "cores": 2}


def test_the_cases_are_the_stan_analyses_and_the_simulated_ones(cases):
    assert list(cases)[:3] == ["bicycles", "beta_blockers", "large_groups"]
    assert [len(term.levels) for term in cases["crossed"].model_input.groupings] == [1000, 3000]
    assert cases["thirteen_rows"].model_input.design.shape == (13, 3)
    assert np.bincount(cases["all_or_none"].model_input.groupings[0].index).tolist() == [7] * 300
    for name, groups, size in (("large_groups", 2000, 300), ("small_groups", 500, 8)):
        trials = cases[name].model_input.trials
        assert len(trials) == groups and trials.mean() == pytest.approx(size, rel=0.05)


def test_the_peers_get_each_prior_on_the_right_parameter(cases, tmp_path):
    cases["beta_blockers"].write(tmp_path)
    parameters = json.loads((tmp_path / "model.json").read_text())["parameters"]
    assert [(each["class"], each["column"], each["prior"]) for each in parameters] == [
        *(("b", arm, f"student_t(3, 0, {10 * 0.5**0.5:.12g})") for arm in ("x1", "x2")),  # columns are scaled
        *(("sd", arm, "student_t(3, 0, 10)") for arm in ("z1", "z2")),
        ("cor", "z1__z2", "lkj(1)"),
    ]


def test_the_measure_is_that_of_the_worst_parameter():
    draws = np.random.default_rng(1).normal(size=(3, 4, 2000))
    draws[1] = draws[1, :, :200].repeat(10, axis=1)  # 800 independent draws
    assert measure.describe(draws)["ess"] == pytest.approx(800, rel=0.3)


def test_the_table_takes_medians_the_latest_runs_and_the_better_form():
    runs = [run("ratepool", 1, 99.0), *(run("ratepool", seed, s) for seed, s in enumerate([1, 2, 10], 1))]
    runs += [run("bambi-centred", 1, 8.0), run("bambi-non-centred", 1, 6.0), run("brms", 1, 50.0, shift=0.3)]
    table = summarise(pd.DataFrame(runs)).set_index("tool")
    assert table.speed["ratepool"] == 500
    leads = table.lead[table.best].dropna().to_dict()
    assert leads == pytest.approx({"brms": 25, "bambi-non-centred": 3})
    assert (table.note["brms"], table.note["bambi-centred"]) == ("DISAGREES", "agrees")


def test_a_run_past_its_limit_is_stopped_and_the_earlier_one_kept(cases, tmp_path, monkeypatch):
    launch = [sys.executable, "-c", WORKER], {"PYTHONPATH": str(tools.WORKERS)}
    monkeypatch.setitem(tools.TOOLS, "brms", tools.Tool("brms", lambda: launch, bool))
    cases["bicycles"].write(tmp_path)
    runs = list(measure.measure(cases["bicycles"], "brms", tmp_path, [1, 9, 2], 4, tmp_path / "log"))
    assert [(each["seed"], each["trouble"]) for each in runs] == [(1, None), (9, "stopped after 4 s")]
    (tmp_path / "runs.jsonl").write_text("\n".join(map(json.dumps, runs)))
    assert "stopped after 4 s" in write_results(tmp_path / "runs.jsonl")
    assert pd.read_csv(tmp_path / "speed.csv").speed.item() == pytest.approx(runs[0]["ess"] / 2)


def test_a_kept_model_reports_its_first_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("RATEPOOL_CACHE", str(tmp_path))
    compiles = [
        measure._with_first_compile({"code": code, "versions": "1", "compile_seconds": seconds})
        for code, seconds in (("a", 40), ("a", 1), ("b", 30))
    ]
    assert [each["compile_seconds"] for each in compiles] == [40, 40, 30]
