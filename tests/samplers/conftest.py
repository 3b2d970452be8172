import numpy as np
import pytest

from ratepool.designs.meta.trials import Trials, parameter_classes
from ratepool.designs.rates.counts import Counts, Grouping
from ratepool.priors import choose_priors


def design_of(rows, covariates):
    design = np.column_stack([np.ones(rows), *covariates])
    return design, ["Intercept", *(f"x{column}" for column in range(1, design.shape[1]))]


@pytest.fixture(scope="session")
def make_counts():
    def make(events, trials, groups=(), covariates=(), offset=0.0, **priors):
        design, names = design_of(len(events), covariates)
        groupings = [
            Grouping(f"g{k}", [str(level) for level in range(max(index) + 1)], np.asarray(index))
            for k, index in enumerate(groups)
        ]
        classes = {f"b_{name}": "Intercept" if name == "Intercept" else "b" for name in names}
        classes |= {f"sd_{each.name}__Intercept": "sd" for each in groupings}
        events, trials, offset = (np.zeros(len(design)) + each for each in (events, trials, offset))
        chosen = choose_priors(priors, classes, prior_only=False)
        return Counts(events, trials, design, names, True, offset, groupings, chosen)

    return make


@pytest.fixture(scope="session")
def make_trials():
    def make(events, totals, covariates=(), **priors):
        design, names = design_of(len(events), covariates)
        chosen = choose_priors(priors, parameter_classes(names), prior_only=False)
        studies = [str(study) for study in range(len(design))]
        return Trials(studies, np.array(events, float), np.array(totals, float), design, names, chosen)

    return make
