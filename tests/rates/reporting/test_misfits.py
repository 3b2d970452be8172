"""The checks of slopes and curves: quiet where the formula is right, and not where it is wrong."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.misfits.curves import check_curves
from ratepool.designs.rates.reporting.misfits.slopes import check_slopes
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.engine.sampling import sample
from ratepool.settings import Sampler


@pytest.fixture
def checked(configured):
    def check(formula, bend=0.0, slopes=0.0):
        rng = np.random.default_rng(1)
        rows = pd.DataFrame({"ward": np.repeat(np.arange(30), 8), "age": rng.integers(40, 90, 240), "n": 40})
        x = (rows["age"] - 65) / 15
        level, slope = rng.normal(0, [[0.4], [slopes]], (2, 30))[:, rows["ward"]]
        rows["falls"] = rng.binomial(40, expit(-1.5 + level + (0.3 + slope) * x + bend * x**2))
        data, _ = configured(rows, formula, distinct_rows=True)
        model = FittedModel.of(data, sample(data.model_input, Sampler(chains=2, draws=400, retries=0), 1, 1))
        fitted = FittedValues.of(model)
        varies, mended = check_slopes(model, fitted, formula)
        bends, mended = check_curves(model, fitted, mended)
        return SimpleNamespace(failed=[one.check for one in varies + bends if one.fails], formula=mended)

    return check


LINEAR = "falls | trials(n) ~ age + (1 | ward)"


def test_a_right_formula_passes(checked):
    assert checked(LINEAR).failed == []


@pytest.mark.parametrize(
    ("truth", "check", "term"),
    [
        ({"bend": 0.3}, "curve", "~ ns(age, 3) + (1 | ward)"),
        ({"slopes": 0.3}, "slope", "(1 + I(age - 70) | ward)"),
    ],
)
def test_a_wrong_formula_fails_and_the_suggested_one_passes(checked, truth, check, term):
    found = checked(LINEAR, **truth)
    assert found.failed == [check] and found.formula.endswith(term)
    assert checked(found.formula, **truth).failed == []
