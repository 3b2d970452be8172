"""The residuals against each numeric predictor: whether they bend, and their sums in bins for a figure."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import orth
from scipy.sparse.linalg import cg
from scipy.special import chdtrc

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.groups import is_nested
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.misfits.check import FALSE_MISFIT, AssumptionCheck, rounded
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.privacy import blurred
from ratepool.engine.pilot import effects_design
from ratepool.formula.amend import with_curve
from ratepool.formula.curves import Spline
from ratepool.formula.encoder import subject
from ratepool.formula.functions import is_logical
from ratepool.formula.syntax import column_node

Gain = Callable[[Floats], tuple[float, int]]  # further columns to their score statistic and its freedom

POWERS = (1, 2, 3)
FEWEST_DF, MOST_DF = 3, 9  # of a spline that is suggested
SLIGHT = 0.03  # a bend's root mean square on the link scale, below which it changes no answer
BINS = 10
FEWEST_IN_BIN = 20  # individuals


def check_curves(model: FittedModel, fitted: FittedValues, formula: str) -> tuple[list[AssumptionCheck], str]:
    """A score test for adding each number's first three powers, with the other terms free to adjust; and a
    formula with the splines that are needed.
    """
    names = [name for name in model.data.predictors if name not in model.data.factors]
    if not names:
        return [], formula
    gain, information = _score_test(model, fitted), fitted.score_and_information[1]
    findings = []
    for name in names:
        powers = _standard(model.data.predictors[name].to_numpy(float))[:, None] ** POWERS
        statistic, freedom = gain(powers)
        if freedom:
            scatter = fitted.overdispersion(statistic, freedom)
            p_value = float(chdtrc(freedom, statistic / scatter))
            fails = p_value < FALSE_MISFIT / len(names) and statistic > SLIGHT**2 * information.sum()
            findings.append(AssumptionCheck("curve", name, "", rounded(p_value), bool(fails)))
            if fails:
                formula = _mended(model, formula, name, partial(_is_enough, gain, powers, scatter))
    return findings, formula


def residual_bins(model: FittedModel, fitted: FittedValues, names: list[str]) -> pd.DataFrame:
    """Observed over fitted events, and luck's 95% range. No bin may give away what is withheld."""
    counts, family, pieces = model.counts, model.counts.family, []
    if model.privacy.withholds_total or model.data.suppress_below:
        return pd.DataFrame()
    rates = family.link.inverse(fitted.eta())
    rows = pd.DataFrame({"events": counts.events, "fitted": counts.trials * rates})
    rows["variance"] = family.variance(counts.trials, rates, fitted.k)
    for name in names:
        column = blurred(model.data.predictors[name], model.data)[counts.used]
        bins = column if column.nunique() <= BINS else np.ceil(BINS * column.rank(pct=True))
        sums = rows[counts.used].groupby(bins).sum().assign(value=column.groupby(bins).mean())
        if _may_show(model, pd.factorize(bins)[0]):
            reach = 1.96 * np.sqrt(sums["variance"]) / sums["fitted"]
            ends = {
                "ratio": sums["events"] / sums["fitted"],
                "lower": (1 - reach).clip(0),
                "upper": 1 + reach,
            }
            pieces.append(pd.DataFrame({"predictor": name, "value": sums["value"], **ends}))
    return pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame()


def _may_show(model: FittedModel, bins: Integers) -> bool:
    """A bin of individuals must be large, and must not be a sum of units of which some are withheld."""
    if model.data.individuals and np.bincount(bins).min() < FEWEST_IN_BIN:
        return False
    hiding = (table.cell[model.counts.used] for table in model.privacy.tables if table.uncounted.any())
    return not any(is_nested(cell, bins) for cell in hiding)


def _score_test(model: FittedModel, fitted: FittedValues) -> Gain:
    score, information = fitted.score_and_information
    root = np.sqrt(information)
    terms, penalty = _terms(model, fitted, root)
    normal = (terms.T @ terms + sparse.diags_array(penalty)).tocsr()
    scaling = sparse.diags_array(1 / normal.diagonal())
    working = (score + information * sum(fitted.parts)) / np.where(root > 0, root, 1)

    def gain(columns: Floats) -> tuple[float, int]:
        weighted = columns * root[:, None]
        taken = [cg(normal, terms.T @ each, rtol=1e-10, M=scaling)[0] for each in weighted.T]
        left = weighted - terms @ np.transpose(taken)
        gram, scores = weighted.T @ left, left.T @ working
        new = _new_columns(gram, (weighted**2).sum(axis=0))
        return float(scores[new] @ np.linalg.solve(gram[np.ix_(new, new)], scores[new])), len(new)

    return gain


def _terms(model: FittedModel, fitted: FittedValues, root: Floats) -> tuple[sparse.csr_array, Floats]:
    """The weighted design of the coefficients and the group effects, and each column's prior precision."""
    counts = model.counts
    weighted = counts.design * root[:, None]
    fixed = orth(weighted / np.linalg.norm(weighted, axis=0).clip(1e-300)) if weighted.size else weighted
    factors = [
        sparse.kron(np.linalg.cholesky(fitted.covariance(at)), sparse.eye_array(len(term.levels)))
        for at, term in enumerate(counts.groupings)
    ]
    effects = effects_design(counts) * root[:, None]
    effects = effects @ sparse.block_diag(factors) if factors else effects
    penalty = np.repeat([0.0, 1.0], [fixed.shape[1], effects.shape[1]])
    return sparse.hstack([sparse.csr_array(fixed), effects], format="csr"), penalty


def _standard(column: Floats) -> Floats:
    return (column - column.mean()) / (column.std() or 1)


def _new_columns(gram: Floats, sizes: Floats) -> list[int]:
    """Those that neither the formula nor an earlier column already gives."""
    new: list[int] = []
    for at, size in enumerate(sizes):
        shared = gram[at, new] @ np.linalg.solve(gram[np.ix_(new, new)], gram[new, at])
        if gram[at, at] - shared > 1e-7 * size:
            new.append(at)
    return new


def _is_enough(gain: Gain, powers: Floats, scatter: float, basis: Floats) -> bool:
    """Whether a basis leaves no clear bend."""
    (own, used), (both, freedom) = gain(basis), gain(np.hstack([basis, powers]))
    return freedom <= used or bool(chdtrc(freedom - used, max(both - own, 0) / scatter) > FALSE_MISFIT)


def _mended(model: FittedModel, formula: str, name: str, is_enough: Callable[[Floats], bool]) -> str:
    """With the smallest spline that will do in place of the column's own terms. A yes/no step stays."""
    encoder, predictors = model.data.encoder, model.data.predictors
    own = [node for node in encoder.variables_of(name) if node.columns() == [name] and not is_logical(node)]
    along = column_node(name)
    if len(own) == 1 and subject(own[0]).calls("log", "log2", "log10", "log1p", "sqrt"):
        along = subject(own[0])
    x = encoder.evaluate(along, predictors)
    distinct = len(np.unique(x))
    used = max((encoder.bases[node].width for node in own if node in encoder.bases), default=0)
    curve = f"poly({along.text}, {min(distinct - 1, max(POWERS))})"  # where ties leave no room for knots
    for df in range(min(max(FEWEST_DF, used + 1), distinct - 1), min(max(MOST_DF, used + 1) + 1, distinct)):
        try:
            basis = Spline.of(x, {"df": np.array([df], float)})(x)
        except ValueError:
            break
        curve = f"ns({along.text}, {df})"
        if is_enough(basis):
            break
    return with_curve(formula, own, curve)
