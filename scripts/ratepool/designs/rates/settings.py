"""The config keys of a rates analysis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from ratepool.settings import Probability, Source, StanAnalysis, Strict, as_list


class Labels(Strict):
    """The report's words. Each defaults to the name in the data."""

    events: str | None = None
    """What is counted, in the plural, such as deaths."""
    trials: str | None = None
    """What the count is out of, or its exposure, in the plural, such as operations or catheter days."""
    units: dict[str, str | tuple[str, str]] = {}
    """What one level of each grouping is called, or its singular and plural: {site_id: [clinic, clinics]}."""
    columns: dict[str, str] = {}
    """A name for each predictor column."""
    levels: dict[str, dict[str, str]] = {}
    """Names for the values of a predictor or grouping, by column: {sex: {F: women, M: men}}."""


def as_breakdowns(by: str | Sequence[str | list[str]]) -> list[list[str]]:
    """The columns of each, without repeats."""
    asked = (tuple(dict.fromkeys(as_list(each))) for each in ([by] if isinstance(by, str) else by))
    return [list(columns) for columns in dict.fromkeys(asked) if columns]


class Poststratify(Source):
    """A file with a row for each cell of a population: its predictors, its groups and its size."""

    size: str
    """The column with each cell's people or, for a rate over an exposure, its exposure."""
    by: str | list[str | list[str]] = []
    """Columns whose levels each get a rate. A list within the list crosses them: [state, [state, sex]]."""

    @property
    def breakdowns(self) -> list[list[str]]:
        return as_breakdowns(self.by)


class Settings(StanAnalysis):
    model: Literal["rates"]
    formula: str
    """As in brms: events | trials(n) ~ x + (1 | group), with rate(time) in place of trials(n) for an
    exposure, or neither for one yes/no or one plain count per row."""
    family: Literal["binomial", "beta_binomial", "poisson", "negbinomial"] | None = None
    """The distribution of the counts. Defaults to binomial, or to poisson under rate()."""
    leave_out: str | None = None
    """The column whose groups cross-validation leaves out in turn, or rows. Two models can be compared only
    if this is the same. Defaults to the grouping with most levels."""
    predict: Path | None = None
    """A second file with the same predictors, whose rows get predictions. Its groups may be known or new."""
    predict_columns: list[str] = []
    """Further columns of the file to predict, such as an identifier, to copy into predictions.csv."""
    poststratify: Poststratify | None = None
    """Rates for a population and its parts: {data: FILE, size: COLUMN, by: [COLUMN, ...]}."""
    row_label: str | None = None
    """A column that names each row in the results, here or in the file to predict."""
    individuals: bool | None = None
    """Whether each row is one person, whose values and outcome must stay out of the report.
    Defaults to true where each row is one trial or, with no trials, where no count is above one."""
    labels: Labels = Labels()
    """The report's words for the events, trials, units, columns and levels."""
    panels: list[str] | None = Field(None, max_length=2)
    """Predictors that arrange the raw and adjusted rates: the first gives panels and the second splits them.
    Defaults to the first two factors that are constant within a unit."""
    at: dict[str, str] = {}
    """Predictor values for the typical rate and the new group, which otherwise average over the case mix. Any
    that are left out take a factor's reference level, the lower of a number's two values, or its median."""
    new_trials: float | None = Field(None, gt=0, le=10**12)
    """The trials or exposure of the new group whose count is predicted. Defaults to the median unit's,
    rounded, or to the median row's where the family lets each row vary."""
    per: int | None = Field(None, ge=1, le=10**12)
    """Rates are given per this many trials or units of exposure, such as 1000. Defaults to a power of ten."""
    exposure_is_expected: bool | None = None
    """Whether the exposure is an expected count, so that rates read as observed against expected.
    Defaults to true for a column with a name such as expected, exp or E."""
    unit_interval: Probability | None = None
    """The probability inside each unit's intervals. Defaults to `interval`. Above 0.95, flags need it too."""
    unit: str | None = None
    """The grouping whose units lead the report. Defaults to the outer one."""
    margin: float = Field(1.2, ge=1, le=100)
    """The odds ratio or rate ratio, in either direction, from which a unit differs by enough to matter."""
    target: float | None = Field(None, gt=0)
    """The rate that units are set against in place of a typical unit's, per one trial or unit of exposure."""
    time: str | None = None
    """The column that gives each unit's path. Defaults to one in the formula with a name such as quarter."""
    unit_pages: bool = False
    """Write a page for each unit, which names no other."""
    suppress_below: int | None = Field(None, ge=2, le=1000)
    """Withhold every count below this, and all that would give it away."""

    def other_files(self) -> list[Path]:
        return [path for path in (self.predict, self.poststratify and self.poststratify.data) if path]
