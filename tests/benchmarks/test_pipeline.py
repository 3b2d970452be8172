import sys

import pytest

from benchmarks import pipeline
from ratepool.project.check import check_project

# Stands in for `ratepool run`: a child holds 100 MB, and the result has as many bytes as the first count.
RUN = """
import pathlib, subprocess, sys
subprocess.run([sys.executable, "-c", "import time; held = b'x' * 10**8; time.sleep(1.2)"])
count = open("data/bicycles.csv").readlines()[1].split(",")[0]
pathlib.Path("results").mkdir(exist_ok=True)
pathlib.Path("results/count").write_text("x" * int(count))
"""


@pytest.mark.parametrize("task", pipeline.TASKS)
def test_each_task_is_a_sound_project(task, tmp_path):
    pipeline.write_project(task, tmp_path, scale=0.002, has_pooling=True)
    assert list(check_project(tmp_path / "config.yaml"))  # it raises on any problem


def test_the_edit_is_timed_with_the_memory_of_the_whole_tree(tmp_path):
    pipeline.write_project("edit", tmp_path, scale=1, has_pooling=True)
    run = pipeline.time_task("edit", [sys.executable, "-c", RUN], tmp_path, 60, tmp_path / "log")
    assert run["results_mb"] == 17e-6 and run["peak_mb"] > 100


@pytest.mark.parametrize(
    ("code", "limit", "note"),
    [("import time; time.sleep(600)", 0.1, "stopped"), ("exit(2)", 60, "exit code 2")],
)
def test_a_run_that_does_not_finish_says_so(code, limit, note, tmp_path):
    run = pipeline.time_run([sys.executable, "-c", code], tmp_path, limit, tmp_path / "log", {})
    assert run["note"].startswith(note)
