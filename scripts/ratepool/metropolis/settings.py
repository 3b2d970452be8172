"""The config keys of the Metropolis lesson."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from ratepool.limits import MAX_LESSON_STEPS
from ratepool.priors import parse_prior
from ratepool.settings import Analysis, PriorText, Strict

Parameter = Literal["slope", "intercept", "error"]
PARAMETERS: tuple[Parameter, ...] = get_args(Parameter)
TUNED = "tuned"  # the name of the run that the lesson adds
STEPS = 20_000


def _for_each(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(PARAMETERS, value)


def _integrable(priors: dict[Parameter, str]) -> dict[Parameter, str]:
    for name, text in priors.items():
        prior = parse_prior(text)
        families = ("normal", "uniform", "exponential") if name == "error" else ("normal", "uniform")
        if prior.family not in families:
            raise ValueError(f"The {name} takes a {' or '.join(families)} prior, not {text}.")
        if name == "error" and prior.family == "uniform" and prior.arguments[1] <= 0:
            raise ValueError(f"The error is an SD, so its prior must reach above zero; {text} does not.")
    return priors


def _one_or_each(kind: Any) -> BeforeValidator:
    return BeforeValidator(_for_each, json_schema_input_type=kind | dict[Parameter, kind])


class Chain(Strict):
    """How to run a chain. What a run leaves out comes from the analysis, or else is scaled to the data."""

    priors: Annotated[dict[Parameter, PriorText], _one_or_each(str), AfterValidator(_integrable)] = Field(
        default={}
    )
    """normal(mean, sd) or uniform(lower, upper), by parameter or one for all. The error's is cut at zero,
    and may be exponential(rate)."""
    step_size: Annotated[dict[Parameter, PositiveFloat], _one_or_each(float)] = Field(default={})
    """The SD of a proposed move, by parameter or one for all."""
    start: Annotated[dict[Parameter, float], _one_or_each(float)] = Field(default={})
    """Where the chain starts, by parameter or one value for all."""
    steps: int | None = Field(default=None, ge=20, le=1_000_000)
    """The chain's length, burn-in included. Defaults to 20,000."""
    burn_in: int | None = Field(default=None, ge=0)
    """How many of the first steps to discard. Defaults to a tenth."""


class RunSettings(Chain):
    name: str = Field(min_length=1, max_length=60)
    """The run's heading, and its value in the tables' `run` column."""
    prior_only: bool = False
    """Ignore the data and sample the priors."""


class Simulation(Strict):
    """Points scattered round a known line."""

    slope: float
    intercept: float
    error: PositiveFloat
    """The SD of the points round the line."""
    points: int = Field(100, ge=3, le=1_000_000)
    """How many points to draw."""
    x_range: tuple[float, float] = (0, 100)
    """The range over which x is spread evenly at random."""


class Settings(Chain, Analysis):
    model: Literal["metropolis"]
    data: Path | None = None  # type: ignore[assignment]
    """The data file, relative to the config. Give this or `simulate`."""
    simulate: Simulation | None = None
    """Draw fresh data from a slope, an intercept and an error SD, in place of `data`."""
    x: str | None = None
    """The predictor's column. Defaults to `x`, or to the first of exactly two numeric columns."""
    y: str | None = None
    """The response's column. Defaults to `y`, or to the second of exactly two numeric columns."""
    runs: list[RunSettings] = Field([], max_length=20)
    """The runs, in the page's order. Defaults to seven that vary the length, the step size and the priors."""

    @model_validator(mode="after")
    def _one_source_and_distinct_runs(self) -> Self:
        if (self.data is None) == (self.simulate is None):
            raise ValueError("Give either 'data' or 'simulate', and not both.")
        names = [TUNED, *(run.name for run in self.runs)]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(
                f"Each run needs a name of its own, and the lesson adds one called '{TUNED}'. "
                f"Rename '{repeated[0]}'."
            )
        return self

    @model_validator(mode="after")
    def _affordable(self) -> Self:
        steps = sum(run.steps or self.steps or STEPS for run in self.runs)
        if steps > MAX_LESSON_STEPS:
            raise ValueError(
                f"The runs have {steps:,} steps in all, and the limit is {MAX_LESSON_STEPS:,}. "
                "Shorten them, or have fewer."
            )
        return self
