"""What the page says of each run. Every claim follows from the run's settings and numbers, not its name."""

from collections.abc import Iterable

import pandas as pd

from ratepool.metropolis.fitting.lesson import Priors
from ratepool.metropolis.fitting.regression import support
from ratepool.metropolis.reporting.results import LIMITS, Result
from ratepool.metropolis.settings import PARAMETERS
from ratepool.reporting.numbers import estimate, listed, number, percent
from ratepool.reporting.prose import Prose

PROSE = Prose(__file__, "runs")
NOUNS = {"slope": "slope", "intercept": "intercept", "error": "error SD"}
LOW_ACCEPTANCE = 0.1
MEASURABLE_ESS = 20
NOTABLE = 1.5  # the ratio beyond which two effective sample sizes or SDs count as different


def set_up(result: Result) -> str:
    run = result.run
    start, step_size = (_each(f"{value:.10g}" for value in each) for each in (run.starts[0], run.step_size))
    return PROSE.set_up(run, start, step_size, priors_text(run.priors))


def priors_text(priors: Priors) -> str:
    return _each(map(str, priors))


def finding(result: Result) -> str:
    """The run's label, the numbers behind it, and how far it is from the truth."""
    overall, rows = result.overall, result.parameters
    name = rows["miss_in_sds"].abs().idxmax()
    miss, exact = rows.loc[name, "miss_in_sds"], result.exact.loc[name]
    if not overall["moves"]:
        return PROSE.never_moved()
    figures = {"rate": rate(result), "ess": ess(result), "rhat": rhat(overall["rhat"])}
    mean, target = to_sd(exact["mean"], exact["sd"]), "prior" if result.run.prior_only else "posterior"
    return PROSE.finding(overall["quality"], figures, NOUNS[name], miss, mean, target)


def explanation(result: Result, earlier: list[Result], correlation: float) -> list[str]:
    """The question that this run answers, if any, then its chain's behaviour and its prior's effect."""
    run, paragraphs = result.run, []
    same_target = [
        other for other in earlier if (other.run.priors, other.run.prior_only) == (run.priors, run.prior_only)
    ]
    if not earlier:
        paragraphs.append(_reliability(result))
    elif same_target:
        before = same_target[-1]
        if before.run.step_size != run.step_size:
            paragraphs.append(_step_change(result, before))
        elif before.run.steps < run.steps:
            paragraphs.append(_lengthening(result, before))
    if result.overall["quality"] != "good":
        paragraphs.append(_cause(result, correlation))
    if not same_target:
        paragraphs.append(_prior_alone(result, earlier) if run.prior_only else prior_effect(result))
    return paragraphs


def prior_effect(result: Result) -> str:
    """What the prior does to the exact posterior, judged against least squares."""
    exact = result.exact
    shifts = exact["from_least_squares_in_ses"]
    values = listed(f"{NOUNS[name]} {estimate(exact.loc[name])}" for name in PARAMETERS)
    moved = [name for name in PARAMETERS if abs(shifts[name]) >= 1]
    distances = [f"the {NOUNS[name]} by {number(abs(shifts[name]), digits=2)}" for name in moved]
    narrowed = [NOUNS[name] for name in PARAMETERS[:2] if exact.loc[name, "sd_over_se"] < 1 / NOTABLE]
    sentences = [PROSE.prior_effect(values, distances, narrowed)]
    error, miss = exact.loc["error"], result.overall["typical_miss"]
    if NOTABLE * error["least_squares"] < min(miss, error["median"]) and error["median"] < NOTABLE * miss:
        sentences.append(PROSE.held_away(to_sd(error["mean"], error["sd"]), error["sd"]))
    for name, prior in zip(PARAMETERS, result.run.priors, strict=True):
        lower, upper = support(prior, positive=name == "error")
        if not lower <= exact.loc[name, "least_squares"] <= upper:
            sentences.append(PROSE.ruled_out(NOUNS[name]))
    return " ".join(sentences)


def sweep_finding(sweep: pd.DataFrame) -> str:
    return PROSE.sweep(*(sweep.loc[row] for row in (0, sweep["ess"].idxmax(), len(sweep) - 1)))


def rate(result: Result) -> str:
    return percent(result.overall["acceptance_rate"], digits=2)


def ess(result: Result) -> str:
    return number(result.overall["ess"], digits=2)


def rhat(value: float) -> str:
    return "above 100" if value > 100 else number(value, digits=4 if value < 1.02 else 3)


def to_sd(value: float, sd: float) -> str:
    """A value to the second digit of its SD."""
    return number(value, sd / 100, digits=12)


def _reliability(result: Result) -> str:
    kept, rounded_ess = result.run.steps - result.run.burn_in, float(ess(result).replace(",", ""))
    return PROSE.reliability(result.overall, kept, rounded_ess, LIMITS["good"][0])


def _lengthening(result: Result, before: Result) -> str:
    gained = result.overall["ess"] > NOTABLE * before.overall["ess"]
    closer = result.overall["cdf_gap"] < before.overall["cdf_gap"] / NOTABLE
    return PROSE.lengthening(result, before, gained or closer, ess)


def _step_change(result: Result, before: Result) -> str:
    ratios = [new / old for new, old in zip(result.run.step_size, before.run.step_size, strict=True)]
    which = "larger" if min(ratios) >= 1 else "smaller" if max(ratios) <= 1 else "these"
    new, old = (item.overall["ess"] / (item.run.steps - item.run.burn_in) for item in (result, before))
    if max(result.overall["ess"], before.overall["ess"]) < MEASURABLE_ESS:
        # Two such small ESSs cannot be compared. A collapse in the acceptance rate still tells.
        rates = result.overall["acceptance_rate"], before.overall["acceptance_rate"]
        worse, better = rates[0] < min(LOW_ACCEPTANCE, rates[1] / NOTABLE) and which == "larger", False
    else:
        worse, better = new < old / NOTABLE, new > old * NOTABLE
    return PROSE.step_change(result, before, which, worse, better, rate, ess)


def _cause(result: Result, correlation: float) -> str:
    """Why a chain falls short, and what to change."""
    overall, in_sds = result.overall, result.parameters["step_in_sds"]

    def sizes(chosen: pd.Series) -> str:
        return listed(
            f"{number(size, digits=2)} exact SDs for the {NOUNS[name]}" for name, size in chosen.items()
        )

    causes = []
    if overall["acceptance_rate"] < LOW_ACCEPTANCE and len(long := in_sds[in_sds > 3]):
        causes.append(PROSE.overshoots(sizes(long)))
    if _on_ridge(result, correlation):
        causes.append(PROSE.ridge())
    elif len(short := in_sds[in_sds < 0.25]):
        causes.append(PROSE.crawls(sizes(short)))
    if (misses := result.parameters["miss_in_sds"].abs()).max() > 3:
        causes.append(PROSE.strays(NOUNS[misses.idxmax()]))
    return " ".join(causes) or PROSE.too_short(result.run.steps)


def _on_ridge(result: Result, correlation: float) -> bool:
    """Whether the data tie the slope to the intercept, with no prior to hold either still."""
    free = (result.exact["sd_over_se"].iloc[:2] > 1 / NOTABLE).all()
    return abs(correlation) > 0.95 and free and not result.run.prior_only


def _prior_alone(result: Result, earlier: list[Result]) -> str:
    exact = result.exact
    spreads = listed(f"{number(exact.loc[name, 'sd'])} for the {NOUNS[name]}" for name in PARAMETERS)
    sentences = [PROSE.prior_alone(spreads)]
    for other in reversed(earlier):
        if other.run.priors == result.run.priors and not other.run.prior_only:
            after = other.exact["sd"]
            kept = [NOUNS[name] for name in PARAMETERS if after[name] > exact.loc[name, "sd"] / NOTABLE]
            sentences.append(PROSE.with_data(listed(map(number, after)), kept))
            break
    error_prior = result.run.priors[2]
    if error_prior.family != "exponential" and support(error_prior, positive=False)[0] < 0:
        sentences.append(PROSE.truncated(error_prior, exact.loc["error", "mean"]))
    return " ".join(sentences)


def _each(values: Iterable[str]) -> str:
    texts = list(values)
    if len(set(texts)) == 1:
        return f"{texts[0]} for each parameter"
    return listed(f"{text} for the {noun}" for text, noun in zip(texts, NOUNS.values(), strict=True))
