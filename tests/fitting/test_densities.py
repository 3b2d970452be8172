import numpy as np
import pytest
from scipy import stats

from ratepool.model.densities import log_density
from ratepool.priors import BRMS_DEFAULTS, choose_priors, parse_prior
from ratepool.problems import InputError


@pytest.mark.parametrize(
    ("text", "distribution"),
    [
        ("normal(1, 2)", stats.norm(1, 2)),
        ("student_t(3, -1, 2.5)", stats.t(3, -1, 2.5)),
        ("cauchy(0, 0.5)", stats.cauchy(0, 0.5)),
        ("exponential(2)", stats.expon(scale=0.5)),
        ("gamma(2, 0.1)", stats.gamma(2, scale=10)),
        ("inv_gamma(0.4, 0.3)", stats.invgamma(0.4, scale=0.3)),
    ],
)
def test_densities_match_scipy_whole_and_truncated(text, distribution):
    x = np.array([0.1, 1.0, 7.0])
    assert log_density(parse_prior(text), x) == pytest.approx(distribution.logpdf(x))
    assert log_density(parse_prior(text), x, 0) == pytest.approx(
        distribution.logpdf(x) - distribution.logsf(0)
    )


def test_lkj_is_a_stretched_beta():
    x = np.array([-0.9, 0.0, 0.5])
    assert log_density(parse_prior("lkj(2.5)"), x) == pytest.approx(stats.beta(2.5, 2.5, -1, 2).logpdf(x))


@pytest.mark.parametrize(
    "text", ["normal(0)", "normal(0, -1)", "normal(0, nan)", "norml(0, 1)", "normal(0", ""]
)
def test_a_misspelt_prior_is_refused(text):
    with pytest.raises(ValueError):
        parse_prior(text)


def test_a_parameter_takes_its_own_prior_then_its_class_then_the_default():
    classes = {"b_Intercept": "Intercept", "b_x": "b", "b_z": "b"}
    chosen = choose_priors(
        {"b": "normal(0, 1)", "b_z": "cauchy(0, 2)"}, classes, prior_only=False, defaults=BRMS_DEFAULTS
    )
    assert list(map(str, chosen.values())) == ["student_t(3, 0, 2.5)", "normal(0, 1)", "cauchy(0, 2)"]
    with pytest.raises(InputError, match="needs proper priors"):
        choose_priors({}, classes, prior_only=True, defaults=BRMS_DEFAULTS)
    with pytest.raises(InputError, match="Did you mean 'b_x'"):
        choose_priors({"b_xx": "normal(0, 1)"}, classes, prior_only=False, defaults=BRMS_DEFAULTS)
