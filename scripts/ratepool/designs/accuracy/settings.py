"""The config keys of a meta-analysis of diagnostic accuracy."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ratepool.designs.meta.source import Forest, ModeratorTerms
from ratepool.settings import Probability, StanAnalysis, Strict, as_list

MEASURES = ("sensitivity", "specificity")
Prevalence = Annotated[float, Field(ge=1e-6, le=0.999)]


class TwoByTwo(Strict):
    """Each key names a column, or gives an expression in columns such as diseased - tp."""

    tp: str
    """True positives: people with the condition whose test is positive."""
    fp: str
    """False positives: people without it whose test is positive."""
    fn: str
    """False negatives: people with it whose test is negative."""
    tn: str
    """True negatives: people without it whose test is negative."""


class AccuracyLabels(Strict):
    """The report's words, as they would stand in the middle of a sentence."""

    test: str = Field("the test", min_length=1)
    """The index test, such as ultrasound."""
    condition: str = Field("the condition", min_length=1)
    """The target condition, such as deep vein thrombosis."""
    participants: str = Field("people", min_length=1)
    """Who is tested, in the plural, such as women or samples."""


class Minimum(Strict):
    sensitivity: Probability | None = None
    """The lowest sensitivity that would do, such as 0.9."""
    specificity: Probability | None = None
    """The lowest specificity that would do."""


class PairedForest(Forest):
    order: str = "file"
    """The order of the studies: file, name, year, sensitivity, specificity, weight (size), or a column."""


class Settings(StanAnalysis):
    model: Literal["accuracy"]
    study: str | Annotated[list[str], Field(min_length=1)]
    """The column that names each study, or several, as [author, year]."""
    cells: TwoByTwo
    """The columns of each study's two-by-two table."""
    test: str | None = None
    """The column that names each row's test, where tests are compared. A study may have a row for each."""
    direct_only: bool = False
    """Keep only the studies that report more than one of the tests."""
    subgroups: str | None = None
    """The column that divides the rows into subgroups, which are compared within one model."""
    moderators: ModeratorTerms = None
    """Further predictors of sensitivity and specificity: a list of columns, or terms as in a formula."""
    at: dict[str, str] = {}
    """The moderators' values for the summary points. Defaults to the average over the studies."""
    prevalence: Prevalence | Annotated[list[Prevalence], Field(min_length=1, max_length=6)] | None = None
    """The share of those tested who have the condition, or several. Defaults to the studies' quartiles."""
    minimum: Minimum = Minimum()
    """Report the probability that the test is at least this accurate."""
    labels: AccuracyLabels = AccuracyLabels()
    """The report's words for the test, the condition and the participants."""
    forest: PairedForest = PairedForest()
    """The forest plot's further columns, and its order."""

    @property
    def study_columns(self) -> list[str]:
        return as_list(self.study)

    @property
    def dividers(self) -> list[str]:
        """The columns by which one study may have several rows."""
        return [column for column in (self.test, self.subgroups) if column]

    @model_validator(mode="after")
    def _keys_suit(self) -> Self:
        if self.event_is:
            raise ValueError("A right result is always the welcome one, so leave out 'event_is'.")
        if self.direct_only and not self.test:
            raise ValueError("direct_only needs 'test', the column that names each row's test.")
        columns = [name.casefold() for name in (*self.study_columns, *self.dividers)]
        if len(set(columns)) < len(columns):
            raise ValueError("'study', 'test' and 'subgroups' must name different columns.")
        return self
