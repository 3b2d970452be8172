"""Many analyses in one config."""

import pytest


@pytest.mark.slow
def test_many_analyses_run_and_one_edit_reruns_one(new_project):
    entries = [f"  - {{name: a{n}, model: pooled, data: d{n}.csv}}\n" for n in range(200)]
    data = {f"d{n}.csv": f"unit,events,trials\nOslo,{n},400\nLima,20,100\n" for n in range(200)}
    project = new_project({"config.yaml": f"analyses:\n{''.join(entries)}", **data})
    assert len(project.rerun()) == 2 * 200 + 1
    assert project.rerun() == set()
    project.edit("d7.csv", "Lima,20", "Lima,25")
    assert project.rerun() == {"a7.fit", "a7.report", "index"}
