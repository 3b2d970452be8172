"""What a pairwise analysis, a network and an accuracy analysis read alike."""

import pandas as pd
import pytest

from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.settings import Frame

ORDER = ["low", "mid", "high"]
STUDIES = pd.DataFrame(
    {
        "study": list("abcdef"),
        "level": pd.Categorical(["mid", "high", "low"] * 2, ["none", *ORDER]),
        "dose": [1, 2, 4, 8, 9, 3],
        "y": [3, 5, 7, 9, 11, 13],
        "z": [6, 2, 8, 4, 10, 12],
        "n": [41, 52, 63, 74, 85, 96],
        "m": [49, 58, 67, 76, 83, 94],
    }
)
ARMS = pd.concat([STUDIES.assign(level=STUDIES["level"].cat.set_categories(ORDER))] * 2, ignore_index=True)
ARMS.loc[6:, "level"] = ["high", "low", "mid"] * 2
KEYS = {
    "meta": {"control": {"events": "y", "total": "n"}, "treated": {"events": "z", "total": "m"}},
    "accuracy": {"cells": {"tp": "n", "fp": "y", "fn": "z", "tn": "m"}},
    "network": {"arms": {"treatment": "level", "events": "y", "total": "n"}},
}


def load(model, **keys):
    kind, data = KINDS[model], Frame("data", "data", ARMS if model == "network" else STUDIES)
    return kind.load(kind.settings(name="a", model=model, data=data, study="study", **KEYS[model], **keys))


def test_a_frame_s_categories_order_the_subgroups_and_the_treatments():
    assert list(load("meta", subgroups="level").descriptors.subgroups.categories) == ORDER
    assert list(load("accuracy", subgroups="level").predictors["level"].cat.categories) == ORDER
    assert load("network").network.treatments == ORDER


@pytest.mark.parametrize("model", KEYS)
def test_collinear_moderators_are_refused_with_no_offer_of_priors(model):
    with pytest.raises(InputError) as caught:
        load(model, moderators="dose + I(2 * dose)")
    (problem,) = caught.value.problems
    assert "collinear" in problem and problem.endswith("Remove a term.")
