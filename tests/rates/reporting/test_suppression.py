"""No suppressed count can be narrowed down from the counts that are published."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import null_space

from ratepool.designs.rates.reporting.hidden_paths import hidden_paths
from ratepool.designs.rates.reporting.model import FittedModel

PLAIN = "falls | trials(n) ~ (1 | ward)"


@pytest.fixture
def withheld(configured):
    def find(falls, n):
        rows = pd.DataFrame({"ward": [f"w{at}" for at in range(len(falls))], "falls": falls, "n": n})
        privacy = FittedModel.of(configured(rows, PLAIN, suppress_below=5)[0], None).privacy
        return np.flatnonzero(privacy.units[0].uncounted).tolist()

    return find


def test_small_counts_whose_sum_fixes_them_need_cover(withheld):
    assert withheld([4, 4, 12, 11, 13], [200, 200, 190, 200, 200]) == [0, 1, 2]
    assert withheld([4, 1, 2, 11, 13], 200) == [0, 1, 2]


def test_the_cover_leaves_room_for_any_small_count(withheld):
    assert withheld([0, 5, 9, 8, 9], [100, 100, 110, 120, 130]) == [0, 1, 2]


def test_the_cover_is_neither_the_lowest_count_nor_a_unit_that_stands_out(withheld):
    assert withheld([2, 30, 8, 12, 14, 15], [200, 100, 220, 180, 200, 200]) == [0, 3]


@pytest.mark.parametrize(
    "terms",
    [
        "(1 | ward) + (1 | when)",
        "(1 | site/ward)",
        "factor(when) + (1 | ward)",
        "site * factor(when) + (1 | ward)",
        "factor(when) + (1 | ward/when)",
        "(1 | ward) + (1 | when) + (1 | ward:when)",
    ],
)
def test_tables_and_paths_together_fix_no_small_count(configured, terms):
    """A count is fixed if no change to the rows alters it while keeping every published count."""
    tried, rng = 0, np.random.default_rng(1)
    for _ in range(25):
        rows = pd.DataFrame([(f"w{at}", "AB"[at % 2], when) for at in range(12) for when in range(8)])
        rows = rows.set_axis(["ward", "site", "when"], axis=1).assign(n=rng.integers(120, 400, 96))
        rows["falls"] = rng.binomial(rows["n"], 0.045)
        keys = {"time": "when", "suppress_below": 5, "distinct_rows": True}
        model = FittedModel.of(configured(rows, f"falls | trials(n) ~ {terms}", **keys)[0], None)
        tables, each_row = model.privacy.tables, np.eye(96)
        hidden = hidden_paths(model, int("site/" in terms), model.data.periods)
        published = [table.cell == at for table in tables for at in np.flatnonzero(~table.uncounted)]
        free = null_space(np.array([*published, *each_row[np.repeat(~hidden, 8)]], float))
        assert np.linalg.norm(free[rows["falls"] < 5], axis=1).min(initial=1) > 1e-6
        tried += (rows["falls"] < 5).sum()
    assert tried > 50
