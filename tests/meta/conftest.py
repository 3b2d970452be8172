import numpy as np
import pandas as pd
import pytest
import yaml

from ratepool.config import read_config
from ratepool.designs.meta.data import load
from ratepool.designs.meta.settings import Settings
from ratepool.problems import InputError, raise_if_any
from ratepool.workflow.loading import load_entry


@pytest.fixture
def loaded(tmp_path):
    def loaded(text, **keys):
        (tmp_path / "trials.csv").write_text(text)
        return load(Settings(name="a", model="meta", data=tmp_path / "trials.csv", **keys))

    return loaded


@pytest.fixture
def refusal(loaded):
    def refusal(text, **keys):
        with pytest.raises(InputError) as caught:
            loaded(text, **keys)
        return caught.value.problems

    return refusal


@pytest.fixture
def parts_of(tmp_path):
    """A whole review's parts by name: the data of each or, if it has none, the reason."""

    def parts_of(content, **keys):
        (tmp_path / "review").write_bytes(content.encode() if isinstance(content, str) else content)
        entry = {"name": "a", "model": "meta", "data": "review", "revman_outcome": "all", **keys}
        entry = {key: value for key, value in entry.items() if value is not None}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump({"analyses": [entry]}))
        config = read_config([tmp_path / "config.yaml"])
        raise_if_any(config.problems)
        return {slot.name: slot.reason or one.data for slot, one in load_entry(config.entries[0]).analyses}

    return parts_of


@pytest.fixture(scope="session")
def web_export():
    """RevMan Web's data rows, from rows of (outcome, subgroup, study, "2/48 5/50", weight).

    The counts are treated and then control, and RevMan's figures are of their risk ratio.
    """

    def row(outcome, subgroup, study, counts, weight, applies="SUBGROUP_AND_OVERALL"):
        (a, treated), (c, control) = (map(int, arm.split("/")) for arm in counts.split())
        added = 0.5 * (0 in (a, c))
        y, n = np.array([a, c]) + added, np.array([treated, control]) + 2 * added
        reach = 1.959964 * np.sqrt(np.sum(1 / y - 1 / n)) * np.array([0, -1, 1])
        figures = (y[0] / n[0] / y[1] * n[1] * np.exp(reach)).round(6) if a + c else [None] * 3
        start = [*outcome.split("."), f"Outcome {outcome}", subgroup, applies, study]
        return [*start, a, treated, c, control, weight, *figures]

    columns = ["Analysis group", "Analysis number", "Analysis name", "Subgroup", "Applicability", "Study"]
    columns += ["Experimental cases", "Experimental N", "Control cases", "Control N"]
    columns += ["Weight", "Mean", "CI start", "CI end"]
    return lambda *rows: pd.DataFrame([row(*each) for each in rows], columns=columns).to_csv(index=False)
