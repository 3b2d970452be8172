"""The classical pooled estimates and tests of funnel asymmetry, as metafor gives them with drop00 = TRUE."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri, stdtr, stdtrit

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.reporting.regression import Regression, is_estimable, reml_tau, total
from ratepool.designs.meta.reporting.scale import natural
from ratepool.designs.meta.trials import Trials

COLUMNS = [
    *("method", "studies", "estimate", "lower", "upper"),
    *("tau", "i_squared", "q", "q_p_value", "variance_factor"),
]
FEWEST_FOR_ASYMMETRY = 10
MethodRow = dict[str, float]


def is_pooled(trials: Trials) -> Mask:
    """A risk difference keeps the studies with no events, as in RevMan, since theirs is zero."""
    return ~trials.has_empty_arm if trials.measure.name == "risk_difference" else trials.informative


def has_tables(trials: Trials) -> bool:
    """Whether every study has the counts that Mantel and Haenszel's method needs."""
    return trials.outcome in ("counts", "rates") and bool(trials.has_arms.all())


def pooled(trials: Trials, design: Floats, interval: float) -> pd.DataFrame:
    """A row for each method, empty where it has no answer.

    `design` is an intercept, then the moderators' distances from their stated values.
    """
    tables = trials.take(_has_weight(trials))
    design, trials = design[is_pooled(trials)], trials.take(is_pooled(trials))
    effects, variances = trials.observed()
    if has_tables(tables):
        common = _common(*_mantel_haenszel(tables), effects, variances, interval)
        rows = {"mantel_haenszel": common | {"studies": len(tables.studies)}}
    else:
        rows = {"inverse_variance": _inverse_variance(effects, variances, interval)}
    if has_tables(trials) and trials.measure.name == "odds_ratio":
        rows["peto"] = _inverse_variance(*_peto(trials), interval)
    rows["reml"] = _reml(effects, variances, design[:, :1], interval)
    if design.shape[1] > 1:
        rows["reml_moderators"] = _reml(effects, variances, design, interval)
    table = pd.DataFrame(
        [{"method": name, "studies": len(design), **row} for name, row in rows.items()], columns=COLUMNS
    )
    ends = ["estimate", "lower", "upper"]
    table[ends] = natural(trials.measure, table[ends].to_numpy(float))
    return table


def weights(trials: Trials, tau: float) -> pd.DataFrame:
    """Each study's share of the weight. It is empty for a study that is left out."""
    variances = pd.Series(trials.observed()[1])[is_pooled(trials)]
    common = {"weight_inverse_variance": 1 / variances}
    if has_tables(trials):
        own = _mantel_haenszel_terms(trials.take(_has_weight(trials)))[1]
        common = {"weight_mantel_haenszel": pd.Series(own, np.flatnonzero(_has_weight(trials)))}
    table = pd.DataFrame(common | {"weight_reml": 1 / (variances + tau**2)})
    return table / table.sum()


def typical_variance(trials: Trials, design: Floats) -> float:
    """On the scale of the model's tau."""
    kept = is_pooled(trials) if trials.fitted == trials.measure else trials.informative
    return _typical_variance(*trials.take(kept).observed(trials.fitted), design[kept])


def asymmetry(trials: Trials, design: Floats) -> pd.DataFrame:
    """Regressions of the estimates on the studies' smallness. Below ten studies they have too little power.

    The errors of a standardised difference and of a ratio of counts grow with the estimate itself, so
    Pustejovsky and Rodgers's test and Peters's take the smallness from the sample sizes. A risk difference
    and its error both grow with the control risk, so it is the measure that is pooled which is tested.
    """
    design, trials = (
        design[trials.informative],
        replace(trials.take(trials.informative), measure=trials.fitted),
    )
    (effects, variances), sizes = trials.observed(), trials.totals
    tests = {"egger": (np.sqrt(variances), variances)}
    if trials.outcome == "counts" and has_tables(trials) and trials.measure.is_ratio:
        events = trials.events.sum(axis=1)
        tests["peters"] = 1 / sizes.sum(axis=1), 1 / events + 1 / (sizes.sum(axis=1) - events)
    elif trials.measure.name == "standardised_mean_difference" and trials.has_arms.all():
        tests = {"pustejovsky": (np.sqrt((1 / sizes).sum(axis=1)), variances)}
    rows = []
    for name, (smallness, spread) in tests.items():
        extended = np.column_stack([design, smallness])
        if len(design) >= FEWEST_FOR_ASYMMETRY and is_estimable(extended):
            fit = Regression(effects, extended, spread)
            if fit.q:
                t = fit.coefficients[-1] / fit.errors[-1]
                rows.append((name, t, fit.df, 2 * stdtr(fit.df, -abs(t))))
    return pd.DataFrame(rows, columns=["test", "t", "df", "p_value"])


def _has_weight(trials: Trials) -> Mask:
    """In Mantel and Haenszel's risk ratio, so has a study in which everybody had the event."""
    return np.isfinite(trials.observed()[0])


def _mantel_haenszel_terms(trials: Trials) -> tuple[Floats, Floats]:
    """The estimate is the sum of the first over the sum of the second, which are the weights."""
    (c, a), (control, treated), size = trials.events.T, trials.totals.T, trials.totals.sum(axis=1)
    if trials.measure.name == "odds_ratio":
        return a * (control - c) / size, c * (treated - a) / size
    if trials.measure.name == "risk_difference":
        return (a * control - c * treated) / size, control * treated / size
    return a * control / size, c * treated / size


def _mantel_haenszel(trials: Trials) -> tuple[float, float]:
    """With the variances of Robins, Breslow and Greenland, or Sato's. The counts are not corrected."""
    (c, a), (control, treated), size = trials.events.T, trials.totals.T, trials.totals.sum(axis=1)
    r, s = _mantel_haenszel_terms(trials)
    if trials.measure.name == "risk_difference":
        estimate = r.sum() / s.sum()
        p = (treated**2 * c - control**2 * a + control * treated * (control - treated) / 2) / size**2
        q = (a * (control - c) + c * (treated - a)) / (2 * size)
        return estimate, (estimate * p.sum() + q.sum()) / s.sum() ** 2
    if not (r.any() and s.any()):
        return np.nan, np.nan
    if trials.measure.name == "odds_ratio":
        p = (a + control - c) / size
        variance = np.sum((r / r.sum() + s / s.sum()) * (p / r.sum() + (1 - p) / s.sum())) / 2
    else:
        overlap = a * c / size if trials.outcome == "counts" else 0
        variance = np.sum(control * treated * (a + c) / size**2 - overlap) / (r.sum() * s.sum())
    return np.log(r.sum() / s.sum()), variance


def _peto(trials: Trials) -> tuple[Floats, Floats]:
    """Each study's log odds ratio and its variance."""
    n, treated, events = trials.totals.sum(axis=1), trials.totals[:, 1], trials.events.sum(axis=1)
    excess = trials.events[:, 1] - treated * events / n
    information = treated * (n - treated) * events * (n - events) / (n**2 * (n - 1))
    return excess / information, 1 / information


def _inverse_variance(effects: Floats, variances: Floats, interval: float) -> MethodRow:
    if not len(effects):
        return {}
    variance = 1 / np.sum(1 / variances)
    return _common(variance * np.sum(effects / variances), variance, effects, variances, interval)


def _common(
    estimate: float, variance: float, effects: Floats, variances: Floats, interval: float
) -> MethodRow:
    if np.isnan(estimate) or not len(effects):
        return {}
    q, df = total((effects - estimate) ** 2 / variances), len(effects) - 1
    row = _with_limits(estimate, ndtri((1 + interval) / 2) * np.sqrt(variance))
    return row | ({"i_squared": 1 - df / max(q, df), "q": q, "q_p_value": chdtrc(df, q)} if df else {})


def _reml(effects: Floats, variances: Floats, design: Floats, interval: float) -> MethodRow:
    """Random effects by restricted maximum likelihood, with Hartung and Knapp's interval."""
    if not is_estimable(design):
        return {}
    tau = reml_tau(effects, design, variances)
    fit, q = Regression(effects, design, variances + tau**2), Regression(effects, design, variances).q
    margin = stdtrit(fit.df, (1 + interval) / 2) * fit.errors[0]
    return _with_limits(fit.coefficients[0], margin) | {
        "tau": tau,
        "i_squared": tau**2 / (tau**2 + _typical_variance(effects, variances, design)),
        "q": q,
        "q_p_value": chdtrc(fit.df, q),
        "variance_factor": fit.q / fit.df,
    }


def _typical_variance(effects: Floats, variances: Floats, design: Floats) -> float:
    """Higgins and Thompson's within-study variance, against which I² measures tau²."""
    if not is_estimable(design):
        return np.nan
    fit = Regression(effects, design, variances)
    return fit.df / np.sum((1 - fit.leverages) / variances)


def _with_limits(estimate: float, margin: float) -> MethodRow:
    return {"estimate": estimate, "lower": estimate - margin, "upper": estimate + margin}
