"""The config's runs with every setting filled in, from the run, the analysis or the scale of the data."""

from math import floor, log10, sqrt

from ratepool.metropolis.fitting.lesson import LessonRun, Priors
from ratepool.metropolis.fitting.regression import LeastSquares, support
from ratepool.metropolis.fitting.sampler import Point
from ratepool.metropolis.settings import PARAMETERS, STEPS, Chain, RunSettings, Settings
from ratepool.priors import Prior, parse_prior


def priors_of(line: LeastSquares, *layers: Chain) -> Priors:
    """Each parameter's prior from the last layer that sets it, or else a wide one."""
    given = {name: parse_prior(text) for layer in layers for name, text in layer.priors.items()}
    wide = (Prior("normal", (0.0, _rounded(scale))) for scale in _wide_scales(line))
    return tuple(given.get(name, default) for name, default in zip(PARAMETERS, wide, strict=True))


def resolve(run: RunSettings, settings: Settings, line: LeastSquares) -> LessonRun:
    priors = priors_of(line, settings, run)
    step_size = dict(zip(PARAMETERS, _plain_steps(line), strict=True)) | settings.step_size | run.step_size
    start = dict(zip(PARAMETERS, _distant_start(line, priors), strict=True)) | settings.start | run.start
    steps = run.steps or settings.steps or STEPS
    burn_in = next(value for value in (run.burn_in, settings.burn_in, steps // 10) if value is not None)
    return LessonRun(
        run.name, priors, tuple(step_size.values()), (tuple(start.values()),), steps, burn_in, run.prior_only
    )


def run_problems(run: LessonRun) -> list[str]:
    problems = []
    if run.steps - run.burn_in < 10:
        problems.append(
            f"Run '{run.name}': a burn_in of {run.burn_in} leaves fewer than 10 of its {run.steps} steps. "
            "Lower its burn_in or raise its steps."
        )
    for name, prior, value in zip(PARAMETERS, run.priors, run.starts[0], strict=True):
        lower, upper = support(prior, positive=name == "error")
        if name == "error" and value <= 0:
            problems.append(f"start: the error is an SD, so it must start above zero, not at {value:g}.")
        elif not lower <= value <= upper:
            problems.append(
                f"Run '{run.name}': the {name} starts at {value:g}, which its prior {prior} rules out. "
                f"Move the start, as in start: {{{name}: {(lower + upper) / 2:g}}}, or widen the prior."
            )
    return problems


def default_runs(settings: Settings, line: LeastSquares) -> list[RunSettings]:
    """Seven runs that vary the length, the step size and the priors."""
    usual = resolve(RunSettings(name="long chain"), settings, line)
    # A line through the middle of the data, so steep that it misses the points by five error SDs.
    turn = 5 * line.estimates[2] * sqrt(line.n / line.spread_x)
    wrong = (line.slope + turn, line.intercept - turn * line.mean_x)
    widths = dict(zip(PARAMETERS[:2], _plain_steps(line), strict=False))
    centres = {name: _rounded(value, widths[name]) for name, value in zip(widths, wrong, strict=True)}
    misleading = {name: f"normal({centres[name]}, {widths[name]})" for name in widths}
    bounds = [
        _rounded(max(2 * scale, 2 * abs(start)))
        for scale, start in zip(_wide_scales(line), usual.starts[0], strict=True)
    ]
    uniform = {name: f"uniform({-bound}, {bound})" for name, bound in zip(PARAMETERS, bounds, strict=True)}
    runs: list[dict] = [
        {"name": "short chain", "steps": 100, "burn_in": 10},
        {"name": usual.name},
        {"name": "large steps", "step_size": _by_name([10 * size for size in usual.step_size])},
        {"name": "misleading prior", "priors": misleading, "start": centres},
        {"name": "uniform prior", "priors": uniform},
        {
            "name": "uniform prior alone",
            "priors": uniform,
            "prior_only": True,
            "step_size": _by_name([bound / 2 for bound in bounds]),
        },
        {
            "name": "first prior alone",
            "prior_only": True,
            "step_size": _by_name([_rounded(_scale(prior)) for prior in usual.priors]),
        },
    ]
    return [RunSettings(**run) for run in runs]


def _wide_scales(line: LeastSquares) -> Point:
    """A few times the largest slope, intercept and error that data of this spread could suggest."""
    sd_y = sqrt((line.residual + line.slope**2 * line.spread_x) / (line.n - 1))
    slope = sd_y / sqrt(line.spread_x / (line.n - 1))
    mean_y = line.intercept + line.slope * line.mean_x
    return 2.5 * slope, 2.5 * (abs(mean_y) + sd_y + slope * abs(line.mean_x)), 2.5 * sd_y


def _plain_steps(line: LeastSquares) -> Point:
    """About the room that each parameter has while the other two stay still."""
    squares = (line.spread_x + line.n * line.mean_x**2, line.n, 2 * line.n)
    return tuple(_rounded(1.5 * line.estimates[2] / sqrt(total)) for total in squares)


def _distant_start(line: LeastSquares, priors: Priors) -> Point:
    """Thirty plain steps from least squares, or the middle of a prior that rules that out."""
    start = []
    for name, prior, best, step in zip(PARAMETERS, priors, line.estimates, _plain_steps(line), strict=True):
        lower, upper = support(prior, positive=name == "error")
        value = _rounded(best + 30 * step, step)
        start.append(value if lower < value < upper else (lower + upper) / 2)
    return tuple(start)


def _scale(prior: Prior) -> float:
    if prior.family == "uniform":
        return (prior.arguments[1] - prior.arguments[0]) / 4
    return prior.arguments[1] if prior.family == "normal" else 1 / prior.arguments[0]


def _by_name(values: list[float]) -> dict[str, float]:
    return dict(zip(PARAMETERS, values, strict=True))


def _rounded(value: float, scale: float | None = None) -> float:
    """To the second significant digit of `scale`, by default the value's own."""
    return round(value, 1 - floor(log10(scale or value)))
