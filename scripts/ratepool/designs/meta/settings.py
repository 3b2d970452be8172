"""The config keys of a meta-analysis. Those defined here shape the report and never cause a refit."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.source import MetaSource
from ratepool.settings import Probability, Strict


class OutcomeLabels(Strict):
    events: str = Field("events", min_length=1)
    """What is counted, in the plural, such as deaths or relapses."""
    participants: str = Field("participants", min_length=1)
    """Who is in the studies, in the plural, such as patients."""
    outcome: str | None = None
    """What the means or the estimates are of, such as length of stay."""
    unit: str | None = None
    """The unit of a difference, or of the time at risk, in the plural: days, person-years."""


class Labels(OutcomeLabels):
    """The report's words, as they would stand in the middle of a sentence."""

    control: str | None = None
    """The name of the control arm, such as placebo."""
    treated: str | None = None
    """The name of the treated arm, such as aspirin."""


class Risks(Strict):
    control: Probability
    """The risk in the control arm."""
    treated: Probability
    """The risk in the treated arm."""


class SmallestEffects(Strict):
    """The smallest effects that matter, treated against control."""

    odds_ratio: float | None = Field(None, gt=0)
    """An odds ratio, such as 0.8."""
    risk_ratio: float | None = Field(None, gt=0)
    """A risk ratio. Where another measure is pooled, it is that at the baseline risk."""
    risk_difference: float | None = Field(None, gt=-1, lt=1)
    """A risk difference at the baseline risk: -0.01 is one event fewer per 100."""
    effect: float | None = None
    """A value of the measure that is pooled, whichever that is."""

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        for name, value in self.model_dump(exclude={"effect"}).items():
            if value == Measure(name).null:
                raise ValueError(NO_DIRECTION)
        return self


NO_DIRECTION = (
    "A threshold must lie to one side of no effect. "
    "The probability of any effect in each direction is always reported."
)


def _as_grade(value: object) -> object:
    """Very low, as people write it: Very low, very_low."""
    return value.lower().replace("_", " ") if isinstance(value, str) else value


def _as_named(value: object) -> object:
    """Risks that have no names are numbered."""
    return {f"risk {at}": risk for at, risk in enumerate(value, 1)} if isinstance(value, list) else value


NamedRisks = Annotated[
    dict[str, Probability],
    Field(max_length=6),
    BeforeValidator(_as_named, json_schema_input_type=dict[str, Probability] | list[Probability]),
]
Grade = Annotated[Literal["high", "moderate", "low", "very low"], BeforeValidator(_as_grade)]


class Settings(MetaSource):
    model: Literal["meta"]
    labels: Labels = Labels()
    """The report's words for the events, the participants and the arms."""
    at: dict[str, str] = Field(default_factory=dict)
    """The moderators' values for the headline estimates. Defaults to the average over the studies."""
    new_trial_size: int | None = Field(None, ge=1, le=1_000_000_000)
    """Participants per arm in the predicted new trial. Defaults to about the median arm."""
    fixed_risks: Risks | None = None
    """Known risks that show what chance alone does to a new trial. Defaults to the typical risks."""
    baseline_risk: Probability | None = None
    """The control risk at which to give the absolute effect. Defaults to that of the control arms."""
    baseline_rate: float | None = Field(None, gt=0)
    """Likewise for a rate ratio, in events per unit of time."""
    threshold: SmallestEffects = SmallestEffects()
    """Report the probability that the effect is at least this far from none."""

    baseline_risks: NamedRisks = Field(default_factory=dict)
    """Further control risks for the summary of findings: a list, or {low risk: 0.02, high risk: 0.2}."""
    certainty: Grade | None = None
    """Your GRADE rating of the evidence, for the summary of findings. It is never computed."""
    comments: str | None = None
    """Your comments for the summary of findings, such as the reasons for the rating."""
    primary: bool = False
    """This part is a primary outcome, so the overview opens with it. By default it opens with the first."""
    comparisons: dict[str, str] = Field(default_factory=dict)
    """Headings for the overview's comparisons: {1: Aspirin versus placebo}."""
