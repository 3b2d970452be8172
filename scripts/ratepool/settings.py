"""The config keys that the kinds of analysis share. The Snakefile imports this, so it stays light."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_serializer, model_validator

from ratepool.limits import MAX_DRAWS, MAX_HEADER_ROW
from ratepool.priors import parse_prior

if TYPE_CHECKING:
    import pandas as pd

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


class Rule(Strict):
    """The rows to keep by one column. Each condition that is given must hold."""

    excluded: str | list[str] | None = Field(None, alias="not")
    """A value to leave out, or several."""
    exactly: str | None = None
    """The one value to keep, letter for letter."""
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if all(value in (None, []) for value in dict(self).values()):
            raise ValueError("Give a value, or a condition: not, above, at_least, below or at_most.")
        return self

    @model_serializer(mode="wrap")
    def _as_typed(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value is not None}


Selection = str | list[str] | Rule


def as_list(given: str | list[str]) -> list[str]:
    return [given] if isinstance(given, str) else given


class Frame(Path):
    """A DataFrame in the place of a file, for any setting that takes a path."""

    def __init__(self, place: str, name: str, table: pd.DataFrame) -> None:
        """Messages call it by its `place`, and reports by its `name`."""
        super().__init__(place)
        self.called, self.table = name, table

    @property
    def name(self) -> str:
        return self.called

    __eq__, __hash__ = object.__eq__, object.__hash__  # two tables may share a name

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, pd.DataFrame]]:
        return type(self), (str(self), self.name, self.table)

    def with_segments(self, *segments: Any) -> Any:
        return Path(*segments)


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
    header_row: int | None = Field(None, ge=1, le=MAX_HEADER_ROW)
    """The number of the header's row, or of its last row, where figures stand above it."""
    dates: Literal["day_first", "month_first", "year_first"] | None = None
    """The order in a date such as 01/02/2024, for a file that does not show it."""
    select: dict[str, Selection] = {}
    """The rows to keep, by column: a value, a list of them, or conditions such as {not: x, at_least: 2}."""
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

    each: str | Annotated[list[str], Field(min_length=1)] | None = None
    """Run the analysis once for each value of this column, or each combination of several."""
    parts: dict[str, dict[str, Any]] = {}
    """Settings of a part's own, by its name or by one of its values: {mortality: {event_is: bad}}."""
    variants: dict[str, dict[str, Any]] = {}
    """Run the analysis again with some settings changed, by the variant's name."""

    @property
    def each_columns(self) -> list[str]:
        return as_list(self.each or [])

    @model_validator(mode="after")
    def _can_be_split(self) -> Self:
        if self.each and not self.data:
            raise ValueError("'each' names a column, so it needs 'data'.")
        if len(set(self.each_columns)) < len(self.each_columns):
            raise ValueError("'each' names a column twice.")
        return self

    def fit_settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(self.fit_keys))

    def other_files(self) -> list[Path]:
        """Input files beside `data`."""
        return []


class Sampler(Strict):
    chains: int = Field(4, ge=2, le=64)
    draws: int = Field(2500, ge=10, le=MAX_DRAWS)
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
            if self.chains * each > MAX_DRAWS:
                raise ValueError(
                    f"chains times {key} is {self.chains * each:,}, and the limit is {MAX_DRAWS:,}. "
                    f"With {self.chains} chains, set {key} to {MAX_DRAWS // self.chains} or less."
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
