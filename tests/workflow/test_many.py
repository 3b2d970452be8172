"""Many analyses in one config. With `-m slow -s` this prints the CPU times that docs/reruns.md gives."""

import os

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("size", [20, 200], ids=["twenty", "two-hundred"])
def test_many_analyses_run_and_one_edit_reruns_one(new_project, size):
    entries = [f"  - {{name: a{n}, model: pooled, data: d{n}.csv}}\n" for n in range(size)]
    data = {f"d{n}.csv": f"unit,events,trials\nOslo,{n},400\nLima,20,100\n" for n in range(size)}
    project = new_project({"config.yaml": f"analyses:\n{''.join(entries)}", **data}).cold()

    def jobs_of(what):
        before = os.times()
        jobs, after = project.rerun(), os.times()
        seconds = after.children_user + after.children_system - before.children_user - before.children_system
        print(f"{size} analyses, {what}: {seconds:.1f} CPU-seconds")
        return jobs

    assert len(jobs_of("first run")) == 2 * size + 1
    assert jobs_of("nothing to do") == set()
    project.edit("d7.csv", "Lima,20", "Lima,25")
    assert jobs_of("one count edited") == {"a7.fit", "a7.report", "index"}
