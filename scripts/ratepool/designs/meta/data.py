"""A meta-analysis's settings and file to checked trials, or to every problem with them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta.layouts import Studies, read_studies
from ratepool.designs.meta.settings import Settings
from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.formula import identify
from ratepool.formula.chosen import at_problems
from ratepool.formula.design import encode
from ratepool.formula.encoder import Encoder
from ratepool.formula.parse import Terms, parse_terms
from ratepool.model.glmm import Model
from ratepool.priors import Prior
from ratepool.problems import InputError, raise_if_any

MAX_STUDIES = 5_000


@dataclass(frozen=True)
class Data:
    model_input: Model
    trials: Trials
    rows: pd.DataFrame  # the values in use, indexed by study
    notes: list[str]
    predictors: pd.DataFrame
    encoder: Encoder
    arm_names: tuple[str, str]  # control and treated, in the file's words where it has them
    outcome_name: str | None


def load(settings: Settings) -> Data:
    problems: list[str] = []
    try:
        terms = _moderators(settings.moderators)
    except InputError as error:
        terms = parse_terms("1")  # so that the file's own problems are found too
        problems += error.problems
    try:
        studies = read_studies(settings, terms.predictors)
        table = studies.table
        if len(table) > MAX_STUDIES:
            raise InputError(f"{table.place} has {len(table):,} studies, and the limit is {MAX_STUDIES:,}.")
        predictors, encoder = encode(terms, table, settings.factors)
    except InputError as error:
        raise InputError(*dict.fromkeys([*problems, *error.problems])) from None

    design = encoder.matrix(predictors)
    trials = Trials(studies.names, studies.events, studies.totals, design, encoder.coefficients)
    model = trials.model()
    if not problems and all(name in table for name in terms.predictors):  # or the coefficients are unknown
        problems += at_problems(settings.at, encoder, predictors, "moderator")
        try:
            model = model.with_priors(settings.priors, settings.prior_only)
        except InputError as error:
            problems += error.problems
    if not settings.prior_only:
        found = _too_little(studies) or _unidentified(
            studies, design, encoder, predictors, model.priors, settings
        )
        problems += [f"{table.place}: {problem}" for problem in found]
    raise_if_any(table.problems + problems)

    counts = {
        f"{arm} {what}": values[:, index].astype(np.int64)
        for index, arm in enumerate(ARMS)
        for what, values in (("events", studies.events), ("total", studies.totals))
    }
    rows = predictors.assign(**counts).set_axis(studies.names)
    notes = table.notes + identify.notes(design, encoder.coefficients, studies.totals.sum(axis=1))
    if empty := [
        name for name, totals in zip(studies.names, studies.totals, strict=True) if not totals.all()
    ]:
        notes.append(
            f"These studies have an arm with no participants, and so no comparison: {', '.join(empty)}."
        )
    return Data(
        model,
        trials,
        rows,
        list(dict.fromkeys(notes)),
        predictors,
        encoder,
        studies.arm_names,
        studies.outcome_name,
    )


def _moderators(text: str | None) -> Terms:
    terms = parse_terms(text or "1", key="moderators")
    refused = {
        "a random intercept or slope: each study has its own effects already": terms.groupings,
        "an offset": terms.offsets,
        "0 + or - 1: each arm keeps its intercept": not terms.has_intercept,
    }
    raise_if_any(
        f"moderators: a meta-analysis does not take {what}." for what, used in refused.items() if used
    )
    return terms


def _too_little(studies: Studies) -> list[str]:
    """What would leave the result to the priors. A bad count is NaN, and might be anything."""
    compared = np.count_nonzero((studies.totals != 0).all(axis=1))
    if compared < 2 and (compared == len(studies.names) == 1 or not studies.table.problems):
        return [
            f"There is {'only one' if compared else 'no'} study with both arms, and a meta-analysis needs "
            "two or more: the variation between studies cannot be estimated from one."
        ]
    problems = []
    for arm, events, totals in zip(ARMS, studies.events.T, studies.totals.T, strict=True):
        if len(events) and (not events.any() or np.array_equal(events, totals)):
            what = "Every participant had the event" if events.any() else "There are no events"
            problems.append(
                f"{what} in the {arm} arm of {'every' if events.any() else 'any'} study, so the priors alone "
                "would set its risk and the odds ratio. Check the columns, or report the counts unpooled."
            )
    return problems


def _unidentified(
    studies: Studies,
    design: Floats,
    encoder: Encoder,
    predictors: pd.DataFrame,
    priors: dict[str, Prior],
    settings: Settings,
) -> list[str]:
    """Collinear moderators and separation in either arm, with one config line that mends them all.

    To find only what holds however bad cells are mended, a bad count stands for one event in two.
    """
    if not priors or len(encoder.coefficients) == 1 or len(design) < 2:
        return []
    unread = np.isnan(studies.events + studies.totals) | (studies.events > studies.totals)
    found: dict[str, identify.Flaw] = {}
    mended = dict(settings.priors)
    for index, arm in enumerate(ARMS):
        flat = np.array([priors[f"b_{arm}_{name}"].family == "flat" for name in encoder.coefficients])
        for flaw in identify.flaws(
            design,
            encoder.coefficients,
            np.where(unread, 1, studies.events)[:, index],
            np.where(unread, 2, studies.totals)[:, index],
            flat & np.isfinite(design).all(axis=0),
            predictors=predictors.dropna(axis="columns"),
            row_word="arm",
        ):
            in_both = flaw.cause in found
            found[flaw.cause] = flaw if in_both else flaw._replace(cause=f"In the {arm} arms: {flaw.cause}")
            mended |= flaw.priors(f"b_{arm}_")
    return [flaw.message(mended) for flaw in found.values()]
