"""A meta-analysis's settings and file to checked trials, or to every problem with them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta import arms, contrasts, questions
from ratepool.designs.meta.authors import AuthorsFigure
from ratepool.designs.meta.descriptors import Descriptors, describe
from ratepool.designs.meta.moderation import moderator_flaws, moderator_terms
from ratepool.designs.meta.read import read_studies
from ratepool.designs.meta.settings import Settings
from ratepool.designs.meta.studies import StudyRows
from ratepool.designs.meta.trials import Trials
from ratepool.formula import identify
from ratepool.formula.chosen import at_problems
from ratepool.formula.design import encode
from ratepool.formula.encoder import Encoder
from ratepool.formula.parse import parse_terms
from ratepool.limits import MAX_STUDIES
from ratepool.model.glmm import Model
from ratepool.problems import InputError, raise_if_any


@dataclass(frozen=True)
class Data:
    model_input: Model
    trials: Trials
    rows: pd.DataFrame  # the values in use, indexed by study
    notes: list[str]
    design: Floats  # studies x coefficients, not centred; the first column is the intercept
    predictors: pd.DataFrame
    encoder: Encoder
    descriptors: Descriptors
    arm_names: tuple[str, str]  # control and treated, in the file's words where it has them
    outcome_name: str | None
    comparison_name: str | None = None
    authors: AuthorsFigure | None = None  # the pooled figure of a review's own authors


def load(settings: Settings) -> Data:
    problems: list[str] = []
    try:
        terms = moderator_terms(settings.moderators)
    except InputError as error:
        terms = parse_terms("1")  # so that the file's own problems are found too
        problems += error.problems
    try:
        studies = _usable(read_studies(settings, terms.predictors), settings)
        predictors, encoder = encode(terms, studies.table, settings.factors)
    except InputError as error:
        raise InputError(*dict.fromkeys([*problems, *error.problems])) from None

    studies = replace(studies, trials=contrasts.as_pooled(studies.trials, bool(settings.baseline_risk)))
    table, trials, design = studies.table, studies.trials, encoder.matrix(predictors)
    descriptors, model = describe(studies, settings), None
    if not problems and all(name in table for name in terms.predictors):  # or the coefficients are unknown
        problems += at_problems(settings.at, encoder, predictors, "moderator")
        try:
            model = _model(trials, design, encoder.coefficients, settings)
        except InputError as error:
            problems += error.problems
    if not settings.prior_only:
        found = _unfit(studies, design, encoder.coefficients, predictors, model, settings)
        problems += [f"{table.place}: {problem}" for problem in found]
    raise_if_any([*table.problems, *problems])
    assert model

    rows = pd.concat([predictors, trials.frame().rename(columns=lambda name: name.replace("_", " "))], axis=1)
    if descriptors.subgroups is not None:
        rows[str(settings.subgroups)] = descriptors.subgroups
    notes = table.notes + identify.notes(design, encoder.coefficients, np.ones(len(design)))
    notes += questions.notes(trials, settings)
    if trials.has_empty_arm.any():
        empty = ", ".join(trials.take(trials.has_empty_arm).studies)
        notes.append(f"These studies have an arm with no participants, and so no comparison: {empty}.")
    return Data(
        model,
        trials,
        rows.set_axis(trials.studies),
        list(dict.fromkeys(notes)),
        design,
        predictors,
        encoder,
        descriptors,
        studies.arm_names,
        studies.outcome_name,
        studies.comparison_name,
        studies.authors,
    )


def _usable(studies: StudyRows, settings: Settings) -> StudyRows:
    """One arm of a comparison tells only the arm-based model anything."""
    table = studies.table
    if len(table) > MAX_STUDIES:
        raise InputError(f"{table.place} has {len(table):,} studies, and the limit is {MAX_STUDIES:,}.")
    if settings.pooling == "arms" or not len(table):
        return studies
    lack = "no time at risk" if studies.trials.outcome == "rates" else "no participants"
    whose = lack if studies.trials.outcome == "prevalence" else f"an arm with {lack}"
    return studies.without(studies.trials.has_empty_arm, whose)


def _model(trials: Trials, design: Floats, coefficients: list[str], settings: Settings) -> Model:
    given, is_common = settings.priors, settings.pooling == "common"
    if settings.pooling == "arms":
        if own := [key for key in ("effect", "tau") if key in given]:
            raise InputError(
                f"priors: the arm-based model has no prior on '{own[0]}'. Leave out pooling: arms."
            )
        return arms.arm_model(trials, design, coefficients).with_priors(given, settings.prior_only)
    if is_common and "tau" in given:
        raise InputError("priors: under pooling: common there is no tau. Leave out one of the two.")
    with np.errstate(all="ignore"):  # bad cells are reported with these problems
        priors = contrasts.choose(trials, design, coefficients, given, settings.prior_only)
        return contrasts.contrast_model(trials, design, coefficients, priors, is_common)


def _unfit(
    studies: StudyRows,
    design: Floats,
    coefficients: list[str],
    predictors: pd.DataFrame,
    model: Model | None,
    settings: Settings,
) -> list[str]:
    """What would leave an estimate to the priors alone."""
    trials = studies.trials
    if settings.pooling == "arms":
        found = arms.too_little(trials, is_all_read=not studies.table.problems)
        if found or not model:
            return found
        return arms.unidentified(trials, design, coefficients, predictors, model, settings.priors)
    if (
        len(design)
        and not np.isfinite(trials.observed(trials.fitted)[0]).any()
        and not studies.table.problems
    ):
        what = "everybody had the event or nobody did" if trials.events.any() else "neither arm had an event"
        return [f"In every study {what}, so the counts say nothing of the {trials.fitted.words}."]
    if len(coefficients) == 1 or not model:
        return []
    return moderator_flaws(design, coefficients, predictors)
