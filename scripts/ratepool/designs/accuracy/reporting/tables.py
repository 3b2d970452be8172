"""Every table of an accuracy analysis, from its data and its draws."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.designs.accuracy.data import Data
from ratepool.designs.accuracy.reporting import consequences, points, roc, studies
from ratepool.designs.accuracy.reporting.points import SummaryPoint
from ratepool.designs.accuracy.reporting.results import Results
from ratepool.designs.accuracy.settings import MEASURES, Settings
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.omnibus import tail_probability
from ratepool.fitting.posterior import parameters, with_effects
from ratepool.reporting.summary import quantiles, summarise


def compute(data: Data, tree: xr.DataTree, settings: Settings) -> Results:
    moderators, interval = Moderators.at(settings.at, data.predictors, data.encoder), settings.interval
    results = Results(data, settings, moderators, tree["posterior"].to_dataset())
    found: dict[str, list[pd.DataFrame]] = {
        "parameters": [summarise(parameters(tree), results.labels, interval)],
        "estimates": [summarise(results.draws, results.labels, interval)],
    }
    if not settings.prior_only:
        found["studies"] = [studies.study_table(data, with_effects(tree), interval)]
    for point in results.summaries:
        for name, table in _of_point(results, point):
            table.insert(0, "group", point.key)
            found.setdefault(name, []).append(table)
    for moderator in moderators.names:
        for name, table in _of_moderator(results, moderator):
            table.insert(0, "moderator", moderator)
            found.setdefault(name, []).append(table)
    results.tables.update({name: pd.concat(some, ignore_index=True) for name, some in found.items()})
    return results


def _of_point(results: Results, point: SummaryPoint) -> Iterator[tuple[str, pd.DataFrame]]:
    settings, posterior, interval = results.settings, results.posterior, results.settings.interval
    log_odds, counts = point.log_odds(posterior).reshape(2, -1), results.data.counts[point.members]
    yield "totals", pd.DataFrame([studies.totals(counts)])
    yield "predictive_values", consequences.over_prevalence(log_odds, results.prevalences, interval)
    scenarios = [consequences.people_tested(log_odds, each, interval) for each in sorted(results.prevalences)]
    yield "people_tested", pd.DataFrame(scenarios)
    yield "roc_regions", roc.region(log_odds, interval).assign(region="credible")
    targets = {"summary": log_odds}
    if results.varies:
        targets["new_study"] = new = roc.new_studies(point, posterior, np.random.default_rng(settings.seed))
        ends = quantiles(points.probability(new), interval, axis=1)
        yield "prediction_interval", pd.DataFrame({"name": MEASURES, **ends})
        parameters = roc.revman_parameters(point, posterior)
        yield "revman_parameters", pd.DataFrame(parameters.items(), columns=["parameter", "value"])
        if not results.has_few:
            yield "roc_regions", roc.region(new, interval).assign(region="prediction")
        if results.obstacles.get(point.key, "few") is None:
            yield "roc_curve", roc.curve(point, counts, posterior, interval)
    minimum = settings.minimum.model_dump()
    if any(minimum.values()):
        least = np.array([[minimum[measure] or 0] for measure in MEASURES])
        chances = [np.mean((points.probability(each) >= least).all(axis=0)) for each in targets.values()]
        limits = {f"minimum_{measure}": value for measure, value in minimum.items()}
        yield "probabilities", pd.DataFrame({"of": list(targets), **limits, "probability": chances})


def _of_moderator(results: Results, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    moderators, b = results.moderators, points.coefficients(results.posterior)
    owned = b[..., moderators.owns(name)]
    draws = dict(zip(MEASURES, owned.reshape(2, -1, owned.shape[-1]), strict=True))
    draws["either"] = np.hstack(list(draws.values()))
    tests = [(measure, each.shape[1], tail_probability(each)) for measure, each in draws.items()]
    yield "moderator_tests", pd.DataFrame(tests, columns=["measure", "df", "tail_probability"])
    if not moderators.levels(name):
        along = np.linspace(moderators.predictors[name].min(), moderators.predictors[name].max(), 41)
        rows = np.array([moderators.rows({name: value}).mean(axis=0) for value in along])
        for measure, values in zip(MEASURES, points.probability(b @ rows.T), strict=True):
            ends = quantiles(values.reshape(-1, len(along)), results.settings.interval)
            yield "moderator_curves", pd.DataFrame({"name": measure, "value": along, **ends})
