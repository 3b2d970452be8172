import pytest


@pytest.fixture(scope="session")
def make_counts(model_of):
    def make(events, trials, groups=(), covariates=(), offset=0.0, family="binomial", options=None, **priors):
        predictors = {f"x{at}": column for at, column in enumerate(covariates, 1)}
        named = {f"g{at}": group for at, group in enumerate(groups)}
        return model_of.counts(events, trials, predictors, named, priors, family, offset, **options or {})

    return make


@pytest.fixture(scope="session")
def make_trials(model_of):
    def make(events, totals, covariates=(), **priors):
        return model_of.trials(events, totals, {f"x{at}": x for at, x in enumerate(covariates, 1)}, priors)

    return make
