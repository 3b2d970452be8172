"""The arm-based model: y | trials(n) ~ 0 + arm + (0 + arm | study), under brms's priors."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.formula import identify
from ratepool.model.glmm import Model, Spread
from ratepool.model.terms import Grouping, GroupTerm


def arm_model(trials: Trials, design: Floats, coefficients: list[str], arms: tuple[str, str] = ARMS) -> Model:
    """With a row for each arm, and the control arms' coefficients before the treated arms'."""
    study, arm = np.divmod(np.arange(trials.events.size), 2)
    in_arm, studies = np.eye(2)[arm], Grouping("study", trials.studies, study)
    effects = [f"{name}_Intercept" for name in arms]
    return Model(
        "binomial",
        trials.events.ravel(),
        trials.totals.ravel(),
        design=np.hstack([design[study] * in_arm[:, [at]] for at in range(2)]),
        coefficients=[f"{name}_{coefficient}" for name in arms for coefficient in coefficients],
        intercept_of=[at * len(coefficients) for at in range(2) for _ in coefficients],
        offset=np.zeros(len(arm)),
        groupings=[GroupTerm(studies.name, studies.levels, study, effects, in_arm, [0, 0])],
        units=studies,
        compared=arm == 1,  # what makes a study unusual is its effect, not its baseline risk
        spreads=[Spread("spread_effect", 0, 2 * arm - 1), Spread("spread_control", 0, 1 - arm)],
    )


def too_little(trials: Trials, is_all_read: bool) -> list[str]:
    """What would leave this model's result to its priors. A bad count is NaN, and might be anything."""
    compared, advice = np.count_nonzero(~trials.has_empty_arm), "Leave out 'pooling', for the default model."
    if compared < 2 and (compared == len(trials.studies) == 1 or is_all_read):
        return [
            f"There is {'only one' if compared else 'no'} study with both arms, and pooling: arms needs "
            f"two or more. {advice}"
        ]
    problems = []
    for arm, events, totals in zip(ARMS, trials.events.T, trials.totals.T, strict=True):
        if len(events) and (not events.any() or np.array_equal(events, totals)):
            what = "Every participant had the event" if events.any() else "There are no events"
            problems.append(
                f"{what} in the {arm} arm of {'every' if events.any() else 'any'} study, so under pooling: "
                f"arms the priors alone would set its risk. {advice}"
            )
    return problems


def unidentified(
    trials: Trials,
    design: Floats,
    coefficients: list[str],
    predictors: pd.DataFrame,
    model: Model,
    given: dict[str, str],
) -> list[str]:
    """Collinear moderators and separation in either arm, with one config line that mends them all.

    To find only what holds however bad cells are mended, a bad count stands for one event in two.
    """
    if not model.priors or len(coefficients) == 1 or len(design) < 2:
        return []
    unread = np.isnan(trials.events + trials.totals) | (trials.events > trials.totals)
    found: dict[str, identify.Flaw] = {}
    mended = dict(given)
    for index, arm in enumerate(ARMS):
        flat = np.array([model.priors[f"b_{arm}_{name}"].family == "flat" for name in coefficients])
        for flaw in identify.flaws(
            design,
            coefficients,
            np.where(unread, 1, trials.events)[:, index],
            np.where(unread, 2, trials.totals)[:, index],
            flat & np.isfinite(design).all(axis=0),
            predictors=predictors.dropna(axis="columns"),
            row_word="arm",
        ):
            in_both = flaw.cause in found
            found[flaw.cause] = flaw if in_both else flaw._replace(cause=f"In the {arm} arms: {flaw.cause}")
            mended |= flaw.priors(f"b_{arm}_")
    return [flaw.message(mended) for flaw in found.values()]
