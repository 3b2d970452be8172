import json

import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from ratepool.fitting.diagnostics import diagnose
from ratepool.fitting.posterior import SAMPLE, assemble, effect_stride
from ratepool.reporting.checks.verdict import verdict
from ratepool.settings import Sampler


def healthy(units=5):
    rng = np.random.default_rng(0)
    shape = (4, 1000)
    b = xr.DataArray(
        rng.normal(size=(*shape, 1)), dims=(*SAMPLE, "coefficient"), attrs={"brms_names": ["b_x"]}
    )
    effects = rng.normal(size=(*shape, units), scale=1)[:, :: effect_stride(units, *shape)]
    effects = xr.DataArray(effects, {"unit": [f"g[{unit}]" for unit in range(units)]}, (*SAMPLE, "unit"))
    tree = assemble(xr.Dataset({"b": b}), effects, np.zeros(shape))
    stats = {
        "diverging": np.zeros(shape, bool),
        "tree_depth": np.full(shape, 3),
        "energy": rng.normal(size=shape),
    }
    tree["sample_stats"] = xr.Dataset({name: (SAMPLE, values) for name, values in stats.items()})
    tree.attrs["attempts"] = json.dumps([Sampler(adapt_delta=0.8).model_dump()])
    return tree


def sticky(values, memory):
    values[...] = lfilter([1], [1, -memory], values, axis=1)


def shifted(values, by):
    values[0] += by


def filled(values, count, value):
    values[0, :count] = value


@pytest.mark.parametrize(
    ("path", "spoil", "level", "words", "advice"),
    [
        ("posterior/b", lambda v: shifted(v, 1), "fail", "disagree for b_x", "draws"),
        ("posterior/b", lambda v: sticky(v, 0.9), "fail", "b_x", "draws"),
        ("posterior/b", lambda v: v.fill(1.5), "fail", "b_x", "draws"),
        ("posterior/r", lambda v: shifted(v[..., 3], 2), "fail", "g[3]", "draws"),
        ("sample_stats/diverging", lambda v: filled(v, 1, True), "caution", "1 of 4,000", "adapt_delta: 0.9"),
        ("sample_stats/diverging", lambda v: filled(v, 100, True), "fail", "diverged", "adapt_delta"),
        ("sample_stats/tree_depth", lambda v: filled(v, 100, 10), "caution", "short", "max_treedepth: 12"),
        ("sample_stats/energy", lambda v: sticky(v, 0.95), "caution", "E-BFMI", "draws"),
    ],
)
def test_each_trouble_is_named_with_its_remedy(path, spoil, level, words, advice):
    tree = healthy()
    assert diagnose(tree).level == "pass"
    spoil(tree[path].values)
    diagnosis = verdict(tree, diagnose(tree))
    assert diagnosis.level == level
    assert words in diagnosis.cause
    assert advice in diagnosis.advice


def test_a_derived_estimate_is_judged_too():
    draws = np.random.default_rng(1).normal(size=(4, 1000)) + np.arange(4)[:, None]
    assert diagnose(healthy(), {"odds_ratio": draws}).level == "fail"


def test_thousands_of_sound_effects_raise_no_alarm_and_hide_no_bad_one():
    tree = healthy(units=20_000)
    diagnosis = diagnose(tree)
    assert diagnosis.table["rhat"].max() > 1.01  # a fixed limit would have raised one
    assert diagnosis.level == "pass"
    shifted(tree["group_effects/r"].values[..., 77], 1.5)
    assert "g[77]" in verdict(tree, diagnose(tree)).cause
    assert "g[77]" not in str(diagnose(tree).findings[0].record())  # groups may be people
