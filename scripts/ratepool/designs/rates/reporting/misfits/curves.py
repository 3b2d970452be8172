"""The residuals against each numeric predictor: whether they bend, and their sums in bins for a figure."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import orth
from scipy.sparse.linalg import cg
from scipy.special import chdtrc

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.groups import is_nested
from ratepool.designs.rates.reporting.fitted import Fitted
from ratepool.designs.rates.reporting.misfits.finding import FALSE_MISFIT, Finding, rounded
from ratepool.designs.rates.reporting.model import Model
from ratepool.designs.rates.reporting.privacy import blurred
from ratepool.designs.rates.variation import centred
from ratepool.engine.pilot import effects_design
from ratepool.formula.amend import with_term
from ratepool.formula.syntax import column_node

POWERS = (1, 2, 3)
SLIGHT = 0.03  # a bend's root mean square on the link scale, below which it changes no answer
BINS = 10
FEWEST_IN_BIN = 20  # individuals


def check_curves(model: Model, fitted: Fitted, formula: str) -> tuple[list[Finding], str]:
    """A score test for adding each number's first three powers, with the other terms free to adjust; and a
    formula with the powers that are needed.
    """
    names = [name for name in model.data.predictors if name not in model.data.factors]
    if not names:
        return [], formula
    score, information = fitted.score_and_information
    root = np.sqrt(information)
    terms, penalty = _terms(model, fitted, root)
    normal = (terms.T @ terms + sparse.diags_array(penalty)).tocsr()
    scaling = sparse.diags_array(1 / normal.diagonal())
    working = score + information * sum(fitted.parts)

    findings = []
    for name in names:
        column = model.data.predictors[name].to_numpy(float)
        powers = _standard(column)[:, None] ** POWERS * root[:, None]
        taken = [cg(normal, terms.T @ each, rtol=1e-10, M=scaling)[0] for each in powers.T]
        left = powers - terms @ np.transpose(taken)
        gram, scores = powers.T @ left, left.T @ (working / np.where(root > 0, root, 1))
        new = _new_powers(gram, (powers**2).sum(axis=0))
        if new:
            statistic = scores[new] @ np.linalg.solve(gram[np.ix_(new, new)], scores[new])
            scatter = fitted.overdispersion(statistic, len(new))
            p_value = float(chdtrc(len(new), statistic / scatter))
            fails = p_value < FALSE_MISFIT / len(names) and statistic > SLIGHT**2 * information.sum()
            findings.append(Finding("curve", name, "", rounded(p_value), bool(fails)))
            if fails:
                for power in _needed(new, gram * scatter, scores, statistic / scatter):
                    formula = with_term(formula, _power(name, column, POWERS[power]))
    return findings, formula


def residual_bins(model: Model, fitted: Fitted, names: list[str]) -> pd.DataFrame:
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


def _may_show(model: Model, bins: Integers) -> bool:
    """A bin of individuals must be large, and must not be a sum of units of which some are withheld."""
    if model.data.individuals and np.bincount(bins).min() < FEWEST_IN_BIN:
        return False
    hiding = (table.cell[model.counts.used] for table in model.privacy.tables if table.uncounted.any())
    return not any(is_nested(cell, bins) for cell in hiding)


def _terms(model: Model, fitted: Fitted, root: Floats) -> tuple[sparse.csr_array, Floats]:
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


def _new_powers(gram: Floats, sizes: Floats) -> list[int]:
    """Those that neither the formula nor a lower power already gives."""
    new: list[int] = []
    for power, size in enumerate(sizes):
        shared = gram[power, new] @ np.linalg.solve(gram[np.ix_(new, new)], gram[new, power])
        if gram[power, power] - shared > 1e-7 * size:
            new.append(power)
    return new


def _needed(new: list[int], gram: Floats, scores: Floats, statistic: float) -> list[int]:
    """The lowest powers that leave no clear bend."""
    for count in range(1, len(new)):
        some = new[:count]
        rest = statistic - scores[some] @ np.linalg.solve(gram[np.ix_(some, some)], scores[some])
        if chdtrc(len(new) - count, max(rest, 0)) > FALSE_MISFIT:
            return some
    return new


def _power(name: str, column: Floats, power: int) -> str:
    plain = column_node(name).text
    shifted = centred(plain, column)
    if power == 1:
        return plain
    return f"I({plain}^{power})" if shifted == plain else f"I(({shifted})^{power})"
