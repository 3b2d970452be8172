"""Whether a predictor's effect varies between groups that the formula gives no slope for it."""

import numpy as np
from scipy.special import chdtrc

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.misfits.check import FALSE_MISFIT, AssumptionCheck, rounded
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.variation import centred
from ratepool.engine.rows import group_sums
from ratepool.formula.amend import with_slope, with_term
from ratepool.formula.encoder import subject
from ratepool.formula.functions import CURVES
from ratepool.formula.syntax import Node, column_node, parse_expression

PLAUSIBLE = 0.3  # the spread of an effect, per SD of its predictor, at which the test has most power
MOST_LEVELS = 4  # of a factor that gets slopes. One with more gets an intercept for each pair
FEWEST_GROUPS = 3


def check_slopes(model: FittedModel, fitted: FittedValues, formula: str) -> tuple[list[AssumptionCheck], str]:
    """A finding for each grouping and predictor with a main effect, and a formula that mends any failures."""
    tested: dict[tuple[int, str], list[tuple[float, Node]]] = {}
    for position, term in enumerate(model.counts.groupings):
        for parts, column in zip(model.data.encoder.parts, model.counts.design.T, strict=True):
            if len(parts) == 1 and not _has_slope(model, position, variable := parts[0].variable):
                p_value = _varies(column, term.index, fitted)
                if p_value is not None:
                    tested.setdefault((position, variable.columns()[0]), []).append((p_value, variable))

    findings = []
    for (position, name), columns in tested.items():
        least, variable = min(columns, key=lambda each: each[0])
        p_value = min(len(columns) * least, 1)
        fails = p_value < FALSE_MISFIT / len(tested)
        findings.append(
            AssumptionCheck("slope", name, model.counts.groupings[position].name, rounded(p_value), fails)
        )
        if fails:
            formula = _mended(model, formula, position, variable)
    return findings, formula


def _has_slope(model: FittedModel, position: int, variable: Node) -> bool:
    """Or has what does a slope's work: an intercept for each pair of group and level."""
    encoder, columns = model.data.encoder, set(variable.columns())
    sloped = {
        name
        for parts in encoder.effects[position].parts
        for part in parts
        for name in part.variable.columns()
    }
    paired = {name for at in model.inside(position) for name in encoder.terms.groupings[at]}
    return columns <= sloped | paired


def _varies(column: Floats, group: Integers, fitted: FittedValues) -> float | None:
    """The p-value of a score test for a variance component, or None if too few groups have a slope to test.

    Its null distribution is a chi-square with the statistic's first three cumulants, which sparse counts
    make far larger than a normal score's. Those are bounded by a Poisson count's.
    """
    score, information = fitted.score_and_information
    totals = np.bincount(group, information) + 1e-300
    within = (column - (np.bincount(group, information * column) / totals)[group]) / (column.std() or 1)
    scores = group_sums(score * within, group)
    second, third, fourth, sixth = (np.bincount(group, information * within**power) for power in (2, 3, 4, 6))
    varied = second > 1e-9 * totals
    if varied.sum() < FEWEST_GROUPS:
        return None
    # Rows that scatter about their own group's line are no sign of a slope.
    scores /= np.sqrt(
        fitted.overdispersion((scores[varied] ** 2 / second[varied]).sum(), len(totals) + int(varied.sum()))
    )
    weight = 1 / (second + PLAUSIBLE**-2)
    scores -= second * (weight @ scores) / (weight @ second)  # less the effect that they share
    excess = weight @ (scores**2 - second)
    variance = weight**2 @ (2 * second**2 + fourth)
    skew = weight**3 @ (8 * second**3 + 12 * second * fourth + 10 * third**2 + sixth)
    freedom = 8 * variance**3 / skew**2
    return float(chdtrc(freedom, max(freedom + excess * np.sqrt(2 * freedom / variance), 0)))


def _mended(model: FittedModel, formula: str, position: int, variable: Node) -> str:
    encoder = model.data.encoder
    grouping = encoder.terms.groupings[position]
    if variable.calls(*CURVES):  # a straight slope beside the curve is the least that will do
        inner = subject(variable)
        variable = inner if inner.kind == "name" else parse_expression(f"I({inner.text})")
    if len(encoder.levels.get(variable, ())) > MOST_LEVELS:
        pairs = ":".join(column_node(name).text for name in (*grouping, *variable.columns()))
        return with_term(formula, f"(1 | {pairs})")
    effect = variable.text
    if variable not in encoder.levels:
        shifted = centred(effect, encoder.evaluate(variable, model.data.predictors))
        effect = effect if shifted == effect else f"I({shifted})"
    return with_slope(formula, grouping, effect)
