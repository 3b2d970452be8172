"""Whether the formula and the settings suit the data and each other."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.settings import Settings
from ratepool.formula import identify
from ratepool.formula.chosen import value_problem
from ratepool.formula.design import LARGEST
from ratepool.formula.encoder import Encoder
from ratepool.formula.parse import Formula
from ratepool.model.families import Family
from ratepool.problems import suggestion
from ratepool.reading.table import Table


def check_reserved_name(formula: Formula, table: Table) -> None:
    reserved = formula.terms.has_plain_intercept and "Intercept" in table.columns
    if reserved and set(table.text("Intercept")) != {"1"}:
        table.problems.append(
            f"formula: in brms, 0 + Intercept adds a column of ones, but {table.place} has a column of that "
            "name. Write I(Intercept) to use the file's, or rename it."
        )


def unsuited(settings: Settings, formula: Formula, family: Family) -> Iterator[str]:
    """The report's settings that this family or response has no use for."""
    has_exposure = formula.trials is not None and not family.link.bounded
    if settings.exposure_is_expected and not has_exposure:
        yield (
            "exposure_is_expected: the model has no exposure. Set family: poisson, and add "
            "offset(log(expected)) to the formula."
        )
    if settings.predict_columns and not settings.predict:
        yield "predict_columns: there is no file to predict. Name one, as in predict: new.csv"
    if settings.new_trials and settings.new_trials % 1 and not has_exposure:
        yield f"new_trials: {settings.new_trials:g} is not a whole number, and the model has no exposure."


def unidentified(
    settings: Settings,
    encoder: Encoder,
    predictors: pd.DataFrame,
    design: Floats,
    events: Floats,
    trials: Floats,
    table: Table,
) -> list[str]:
    """Only what holds however the table's bad cells are mended.

    So a design column with a bad cell is left out, and a row with a bad count has one event in two trials.
    """
    known = (design.min(axis=0) > -LARGEST) & (design.max(axis=0) < LARGEST)
    if not known.all() and not table.problems:
        return [f"formula: '{encoder.coefficients[known.argmin()]}' is too large to compute. Use scale()."]
    given = settings.priors
    flat = [given.get(f"b_{name}", given.get("b", "flat")) == "flat" for name in encoder.coefficients]
    unread = np.isnan(events + trials)
    found = identify.flaws(
        design,
        encoder.coefficients,
        np.where(unread, 1, events),
        np.where(unread, 2, trials),
        flat & known,
        has_intercept=encoder.has_intercept,
        predictors=predictors.dropna(axis="columns"),
    )
    return [f"{table.place}: {flaw.message(given | flaw.priors('b_'))}" for flaw in found]


def misnamed(settings: Settings, encoder: Encoder, units: list[str]) -> Iterator[str]:
    """Panels and labels that name what the model lacks."""
    labels, predictors = settings.labels, encoder.terms.predictors
    dividing = settings.poststratify.breakdowns if settings.poststratify else []
    labelled = [*predictors, *units, *(name for each in dividing for name in each)]
    named = {
        "panels": (settings.panels or [], predictors, "predictor"),
        "labels.columns": (labels.columns, labelled, "predictor or grouping"),
        "labels.levels": (labels.levels, labelled, "predictor or grouping"),
        "labels.units": (labels.units, units, "grouping"),
    }
    for key, (names, known, kind) in named.items():
        for name in names:
            if name not in known:
                hint = suggestion(name, known) if known else "The formula has none."
                yield f"{key}: '{name}' is not a {kind} in the formula. {hint}"
    for name in predictors:
        for value in labels.levels.get(name, {}):
            if problem := value_problem(name, value, encoder):
                yield f"labels.levels: {problem}"
