"""Settings that no machine could afford."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest

from ratepool.fitting.diagnostics import Diagnosis, Trouble
from ratepool.fitting.nuts import _more_careful
from ratepool.settings import Sampler

RATES = "model: rates, data: a.csv, formula: y | trials(n) ~ 1"
RUNS = ", ".join(f"{{name: run {number}}}" for number in range(11))


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)


@pytest.mark.parametrize(
    ("analysis", "said"),
    [
        (
            f"{RATES}, sampler: {{chains: 64, draws: 1000000}}",
            "limit is 1,000,000. With 64 chains, set draws to 15625",
        ),
        (f"{RATES}, sampler: {{chains: 20, warmup: 100000}}", "chains times warmup is 2,000,000"),
        (f"model: metropolis, data: a.csv, steps: 1000000, runs: [{RUNS}]", "limit is 10,000,000"),
    ],
    ids=["draws", "warmup", "steps"],
)
def test_check_refuses_them_and_states_the_limit(tmp_path, monkeypatch, analysis, said):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread's buffer counts towards the cap
    (tmp_path / "a.csv").write_text("y,n\n1,10\n5,20\n4,30\n")
    (tmp_path / "config.yaml").write_text(f"analyses: [{{name: a, {analysis}}}]")
    command = [Path(sys.executable).with_name("ratepool"), "check"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=cap)
    assert result.returncode == 2
    assert said in result.stderr


def test_retries_stay_within_the_limits():
    sampler = Sampler(draws=100_000, max_treedepth=19)
    troubled = Diagnosis([Trouble("fail", "mixing", {}), Trouble("caution", "tree_depth", {})], None, {})
    tried = [sampler := _more_careful(sampler, troubled, scant=False) for _ in range(3)]
    assert [(each.draws, each.max_treedepth) for each in tried] == [
        (200_000, 20),
        (250_000, 20),
        (250_000, 20),
    ]
    assert Sampler.model_validate(sampler.model_dump()) == sampler
