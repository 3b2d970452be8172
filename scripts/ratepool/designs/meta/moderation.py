"""The terms that a study-level moderator may have, and whether the studies can tell them apart."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.formula import identify
from ratepool.formula.parse import Terms, parse_terms
from ratepool.problems import raise_if_any


def moderator_terms(text: str | None) -> Terms:
    terms = parse_terms(text or "1", key="moderators")
    refused = {
        "a random intercept or slope: each study has its own effects already": terms.groupings,
        "an offset": terms.offsets,
        "0 + or - 1: the pooled effect is its intercept": not terms.has_intercept,
    }
    raise_if_any(
        f"moderators: a meta-analysis does not take {what}." for what, used in refused.items() if used
    )
    return terms


def moderator_flaws(design: Floats, coefficients: list[str], predictors: pd.DataFrame) -> list[str]:
    """Every coefficient must be told apart by the moderators' values, whatever its prior."""
    ones, is_known = np.ones(len(design)), np.asarray(np.isfinite(design).all(axis=0))
    flaws = identify.flaws(
        design,
        coefficients,
        ones,
        2 * ones,
        is_known,
        predictors=predictors.dropna(axis="columns"),
        row_word="study",
    )
    return [flaw.cause.replace(", or set proper priors with this line:", ".") for flaw in flaws]
