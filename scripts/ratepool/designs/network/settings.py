"""The config keys of a network meta-analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ratepool.designs.meta.measures import MEASURES, Measure
from ratepool.designs.meta.settings import OutcomeLabels
from ratepool.designs.meta.source import Arm, ModeratorTerms
from ratepool.settings import Probability, StanAnalysis, as_list

NUMBER = "<arm>"  # in a column's name, where a row has several arms side by side
BASELINE_KEYS = {"counts": "baseline_risk", "rates": "baseline_rate", "means": "baseline_mean"}


class NetworkArms(Arm):
    """The arms' columns. With a row per study, <arm> stands for the arm's number, as in events<arm>."""

    treatment: str
    """The column that names each arm's treatment."""

    @property
    def are_numbered(self) -> bool:
        return NUMBER in self.treatment

    @model_validator(mode="after")
    def _numbered_alike(self) -> Self:
        # Only a size may be one for all the arms.
        own = [NUMBER in text for key, text in self.columns.items() if key in ("events", "mean")]
        if own != [self.are_numbered] or (not self.are_numbered and NUMBER in str(self.columns)):
            raise ValueError(
                f"Put {NUMBER} in the treatment's column and in those of the results, or in none."
            )
        return self


class NetworkLabels(OutcomeLabels):
    """The report's words, as they would stand in the middle of a sentence."""

    treatments: dict[str, str] = Field(default_factory=dict)
    """Words for treatments that the file gives as codes: {1: placebo, 2: aspirin}."""


class Settings(StanAnalysis):
    model: Literal["network"]
    study: str | Annotated[list[str], Field(min_length=1)] | None = None
    """The column that names each study, or several. With a row per study, it defaults to the row's number."""
    arms: NetworkArms
    """The columns of each arm's treatment and results."""
    reference: str | None = None
    """The treatment that the others are set against. Defaults to the one in most studies."""
    measure: Literal["odds_ratio", "rate_ratio", "mean_difference"] | None = None
    """What is pooled. It follows from the keys of `arms`."""
    pooling: Literal["contrasts", "common"] = "contrasts"
    """Whether the effects vary between studies, or are common to all."""
    moderators: ModeratorTerms = None
    """Study-level predictors of the effects: a list of columns, or terms as in a formula."""
    slopes_against: str | Annotated[list[str], Field(min_length=1)] | None = None
    """The controls, such as placebo, against which all other treatments share each moderator's slope.

    Left out, each treatment has slopes of its own.
    """
    at: dict[str, str] = Field(default_factory=dict)
    """The moderators' values for the estimates. Defaults to the average over the studies."""
    baseline_risk: Probability | None = None
    """The risk under the reference, for absolute effects. Defaults to that of its arms together."""
    baseline_rate: float | None = Field(None, gt=0)
    """Likewise for a rate ratio, in events per unit of time."""
    baseline_mean: float | None = None
    """Likewise for a mean difference."""
    labels: NetworkLabels = NetworkLabels()
    """The report's words for the events, the participants and the treatments."""

    @property
    def study_columns(self) -> list[str]:
        return as_list(self.study or [])

    @property
    def pooled(self) -> Measure:
        return Measure(MEASURES[self.arms.outcome][0])

    @property
    def baseline(self) -> float | None:
        return getattr(self, BASELINE_KEYS[self.arms.outcome])

    @model_validator(mode="after")
    def _suits_the_arms(self) -> Self:
        if not self.study and not self.arms.are_numbered:
            raise ValueError("Add 'study', to say which rows are arms of one study.")
        if self.measure not in (None, self.pooled.name):
            raise ValueError(f"With these columns, measure is {self.pooled.name}, not {self.measure}.")
        own = BASELINE_KEYS[self.arms.outcome]
        for key in BASELINE_KEYS.values():
            if key != own and getattr(self, key) is not None:
                raise ValueError(f"With these columns, the baseline is {own}, not {key}.")
        if self.pooling == "common" and "tau" in self.priors:
            raise ValueError(
                "Under pooling: common there is no tau to have a prior. Leave out one of the two."
            )
        return self
