"""The authors' method is found from their weights. Weights and figures are metafor's."""

import numpy as np
import pytest

from ratepool.designs.meta.authors import rebuild
from ratepool.designs.meta.trials import Trials

COUNTS = {
    "events": np.array([[25, 12], [4, 0], [29, 34], [20, 9]], float),
    "total": np.array([[50, 48], [30, 31], [80, 82], [58, 60]], float),
}
EVERY = np.ones(4, dtype=bool)
MH_COMMON, MH_RANDOM = "Mantel-Haenszel, common effect", "Mantel-Haenszel, random effects"
IV_COMMON, IV_RANDOM = "inverse variance, common effect", "inverse variance, random effects"
REML = "inverse variance, random effects by REML, Wald interval"
METHODS = {  # the weights, then the estimate and its limits
    "odds_ratio": {
        MH_COMMON: "32.031973 7.847833 29.970326 30.149868 .5885369 .3866648 .8958037",
        MH_RANDOM: "29.655542 7.704052 33.611869 29.028538 .4715371 .1885885 1.179008",
        IV_COMMON: "26.054055 2.172715 47.723066 24.050164 .6091487 .3933551 .9433261",
        IV_RANDOM: "29.656888 7.690204 33.624583 29.028325 .4716992 .1888647 1.178093",
        REML: "29.69191 7.257372 34.038663 29.012055 .476898 .1977344 1.150188",
        "Peto, common effect": "26.476866 4.324686 44.093171 25.105278 .5845837 .3847768 .8881462",
    },
    "risk_ratio": {
        MH_COMMON: "31.094903 5.804382 37.276135 25.82458 .7004305 .5273356 .9303427",
        MH_RANDOM: "31.479681 4.79662 35.611188 28.112511 .5997301 .3063308 1.174143",
        IV_COMMON: "26.375409 1.007994 55.510317 17.10628 .7610226 .5699481 1.016155",
        IV_RANDOM: "31.502551 4.672941 35.787853 28.036655 .601813 .3105745 1.166158",
    },
}


def trials(measure):
    return Trials.of(list("abcd"), "counts", measure, COUNTS)


@pytest.mark.parametrize(("measure", "method"), [(key, name) for key in METHODS for name in METHODS[key]])
def test_each_method_is_rebuilt(measure, method):
    weights, figure = np.split(np.array(METHODS[measure][method].split(), float), [4])
    rebuilt = rebuild(trials(measure), weights, EVERY, is_peto="Peto" in method)
    assert (rebuilt.measure, rebuilt.method) == (measure, method)
    np.testing.assert_allclose(rebuilt[:3], figure, rtol=1e-5)


def test_weights_of_no_known_method_give_no_figure():
    assert rebuild(trials("odds_ratio"), np.array([40, 10, 25, 25.0]), EVERY, is_peto=False) is None


def test_a_subgroup_is_pooled_by_the_method_of_the_whole():
    values = {"estimate": np.array([0.0, 2, 9]), "se": np.array([1.0, 1, 2])}
    estimates = Trials.of(list("abc"), "estimates", "difference", values)
    rebuilt = rebuild(estimates, np.array([400, 400, 100]) / 9, np.array([True, True, False]), is_peto=False)
    assert rebuilt.method == IV_COMMON
    np.testing.assert_allclose(rebuilt[:3], 1 + 1.959964 * 0.5**0.5 * np.array([0, -1, 1]), rtol=1e-6)


def test_weights_that_two_methods_share_give_no_figure_if_those_disagree():
    values = {"estimate": np.array([0.0, 9]), "se": np.ones(2)}
    estimates = Trials.of(list("ab"), "estimates", "difference", values)
    assert rebuild(estimates, np.array([50.0, 50]), np.ones(2, dtype=bool), is_peto=False) is None
