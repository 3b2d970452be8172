"""The config keys that the kinds of analysis share. The Snakefile imports this, so it stays light."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from ratepool.priors import parse_prior

PriorText = Annotated[str, AfterValidator(lambda text: str(parse_prior(text)))]
Probability = Annotated[float, Field(gt=0, lt=1)]


class Strict(BaseModel):
    """A block of the config. Unknown keys are errors, and a field's docstring is its help in editors."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


class Source(Strict):
    """Which rows of which file to read."""

    data: Path
    """The data file, relative to the config: delimited text or a workbook."""
    sheet: str | None = None
    """The sheet of a workbook that has several."""
    encoding: str | None = None
    """The encoding of a text file whose labels are misread, such as cp1250."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file that does not show whether 1.234 is near one or above a thousand."""
    header_row: int | None = Field(None, ge=1, le=1000)
    """The number of the header's row, or of its last row, where figures stand above it."""
    dates: Literal["day_first", "month_first", "year_first"] | None = None
    """The order in a date such as 01/02/2024, for a file that does not show it."""
    select: dict[str, str | list[str]] = {}
    """Keep only the rows with these values, by column."""
    missing: Literal["refuse", "drop"] = "refuse"
    """What to do with rows that lack a value. The report lists dropped rows."""
    suppressed: list[str] = []
    """What stands in place of a suppressed value, such as "<5" or "*". Those rows are left out and listed."""
    distinct_rows: bool = False
    """Every row counts different people, even one that looks like a total or repeats another's counts."""


class Analysis(Source):
    fit_keys: ClassVar[frozenset[str]] = frozenset()
    """The settings that reach the fit other than through the loaded data. Changing another never refits."""

    name: str
    """The analysis's folder under results/."""
    model: str
    title: str | None = None
    """The report's heading. Defaults to the name."""
    seed: int | None = Field(None, ge=0)
    """Replaces the config's seed for this analysis."""
    interval: Probability = 0.95
    """The probability inside each reported interval."""

    def fit_settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(self.fit_keys))

    def other_files(self) -> list[Path]:
        """Input files beside `data`."""
        return []


class Sampler(Strict):
    most_draws: ClassVar[int] = 1_000_000  # over all chains. So many take minutes and gigabytes

    chains: int = Field(4, ge=2, le=64)
    draws: int = Field(2500, ge=10, le=1_000_000)
    """Kept draws per chain, up to a million over all chains."""
    warmup: int = Field(200, ge=20, le=100_000)
    """Warm-up iterations per chain, up to a million over all chains."""
    adapt_delta: Probability | None = None
    """The target acceptance rate. Higher means smaller steps. Defaults to 0.8, or 0.65 for a large model."""
    max_treedepth: int = Field(10, ge=1, le=20)
    retries: int = Field(3, ge=0, le=5)
    """How often a troubled fit is tried again, with smaller steps or more draws."""

    @model_validator(mode="after")
    def _affordable(self) -> Self:
        for key, each in (("draws", self.draws), ("warmup", self.warmup)):
            if self.chains * each > self.most_draws:
                raise ValueError(
                    f"chains times {key} is {self.chains * each:,}, and the limit is {self.most_draws:,}. "
                    f"With {self.chains} chains, set {key} to {self.most_draws // self.chains} or less."
                )
        return self


class StanAnalysis(Analysis):
    fit_keys = frozenset({"sampler", "prior_only"})

    factors: dict[str, list[str]] = {}
    """The levels of categorical columns, in order. The first is the reference."""
    priors: dict[str, PriorText] = {}
    """Priors by class (Intercept, b, sd, cor) or by a parameter's name in parameters.csv."""
    prior_only: bool = False
    """Ignore the counts and sample the priors."""
    sampler: Sampler = Sampler()
    event_is: Literal["good", "bad"] | None = None
    """Whether an event is welcome. Left out, the report says only higher and lower."""
