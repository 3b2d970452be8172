"""The config keys that say where a meta-analysis's results are, and what they measure."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ratepool.designs.meta.measures import MEASURES, Measure, MeasureName, OutcomeKind
from ratepool.settings import Probability, StanAnalysis, Strict, as_list

ARM_KEYS: dict[OutcomeKind, tuple[str, ...]] = {
    "counts": ("events", "total"),
    "rates": ("events", "time"),
    "means": ("mean", "sd", "total"),
}
EFFECT_KEYS = (("estimate", "lower", "upper"), ("estimate", "se"), ("log_estimate", "se"))
ORDERS = ("file", "name", "year", "effect", "weight")


def _as_terms(value: object) -> object:
    """A list of columns or terms as the right-hand side of a formula."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        is_term = [any(sign in item for sign in "`(*:+^") or item.isidentifier() for item in value]
        return " + ".join(item if term else f"`{item}`" for item, term in zip(value, is_term, strict=True))
    return value


ModeratorTerms = Annotated[
    str | None, BeforeValidator(_as_terms, json_schema_input_type=str | list[str] | None)
]


def _one_of(sets: list[tuple[str, ...]]) -> str:
    *others, last = (f"{{{', '.join(keys)}}}" for keys in sets)
    return f"Give the keys {', '.join(others)} or {last}."


class Arm(Strict):
    """Each key names a column, or gives an expression in columns such as events + non_events."""

    events: str | None = None
    """The number of participants who had the event or, with `time`, the number of events."""
    total: str | None = None
    """The number of participants."""
    time: str | None = None
    """The time at risk, such as person-years."""
    mean: str | None = None
    """The mean of a measurement."""
    sd: str | None = None
    """Its standard deviation among the participants. Not its standard error."""

    @property
    def columns(self) -> dict[str, str]:
        return self.model_dump(include=set(Arm.model_fields), exclude_none=True)

    @property
    def outcome(self) -> OutcomeKind:
        return next(outcome for outcome, keys in ARM_KEYS.items() if set(keys) == set(self.columns))

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if set(self.columns) not in map(set, ARM_KEYS.values()):
            raise ValueError(_one_of(list(ARM_KEYS.values())))
        return self


class ArmRows(Arm):
    treatment: str
    """The column that names each row's treatment."""
    control: str | None = None
    """The treatment of the control arm."""
    treated: str | None = None
    """The treatment to compare with it. Where the file has only two, naming one of them is enough."""


class Prevalence(Strict):
    events: str
    """The number of participants who have the condition."""
    total: str
    """The number of participants."""


class Effect(Strict):
    """Each study's own estimate. The keys name columns, or give expressions in columns."""

    estimate: str | None = None
    """The ratio or the difference."""
    log_estimate: str | None = None
    """The natural logarithm of a ratio."""
    se: str | None = None
    """The standard error of the difference, or of the ratio's logarithm."""
    lower: str | None = None
    """The lower limit of the estimate's confidence interval."""
    upper: str | None = None
    """Its upper limit."""
    total: str | None = None
    """The number of participants, which is only shown."""
    level: Probability = 0.95
    """The confidence level of those limits."""

    @property
    def columns(self) -> dict[str, str]:
        return self.model_dump(exclude={"level"}, exclude_none=True)

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if set(self.columns) - {"total"} not in map(set, EFFECT_KEYS):
            raise ValueError(_one_of(list(EFFECT_KEYS)))
        return self


class Forest(Strict):
    columns: list[str] = Field([], max_length=6)
    """Further columns to show, such as dose."""
    risk_of_bias: list[str] = Field([], max_length=12)
    """Columns of judgements such as low, some concerns and high, which are drawn as symbols.

    Defaults to those of a Cochrane review's file.
    """
    order: str = "file"
    """The order of the studies: file, name, year, effect, weight, or a column."""


class MetaSource(StanAnalysis):
    """A file has a row per study, a row per arm (`arms`), or is a RevMan export."""

    pooling: Literal["contrasts", "common", "arms"] = "contrasts"
    """The model: each study's own comparison, with an effect that varies or is common; or correlated arms."""
    study: str | Annotated[list[str], Field(min_length=1)] | None = None
    """The column that names each study, or several, as [author, year]. A RevMan export needs none."""
    control: Arm | None = None
    """The control arm's columns, in a file with one row per study."""
    treated: Arm | None = None
    """The treated arm's columns, in a file with one row per study."""
    arms: ArmRows | None = None
    """The columns and the two treatments to compare, in a file with one row per arm."""
    effect: Effect | None = None
    """The columns of each study's estimate. Beside `control` and `treated`, for studies that lack those."""
    prevalence: Prevalence | None = None
    """The columns of one arm alone, for a pooled proportion."""
    measure: MeasureName | None = None
    """What is pooled. Estimates need it stated; for arms it defaults to the first that suits them."""
    revman_outcome: str | None = None
    """What to take from a RevMan export: all, an outcome's name or number (1.2), or a subgroup's (1.2.3)."""
    moderators: ModeratorTerms = None
    """Study-level predictors of the effect: a list of columns, or terms as in a formula."""
    subgroups: str | None = None
    """The column that divides the studies into subgroups, each with an estimate of its own."""
    year: str | None = None
    """The column of the studies' years, for the cumulative analysis. Defaults to years in their names."""
    forest: Forest = Forest()
    """The forest plot's further columns, and its order."""

    @property
    def study_columns(self) -> list[str]:
        return as_list(self.study or [])

    @property
    def outcome(self) -> OutcomeKind | None:
        """None where it is left to a RevMan export."""
        if arm := self.arms or self.treated:
            return arm.outcome
        return "prevalence" if self.prevalence else "estimates" if self.effect else None

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        paired = self.control or self.treated
        if self.arms and (paired or self.effect):
            raise ValueError("Give 'arms' (one row per arm) or the keys for one row per study, not both.")
        if self.prevalence and (paired or self.arms or self.effect):
            raise ValueError("Give 'prevalence' (one arm alone) or the keys of a comparison, not both.")
        needed = ["study", "control", "treated"] if paired else ["study"]
        absent = [f"'{key}'" for key in needed if getattr(self, key) is None]
        if absent and (paired or self.outcome):
            hint = " For one arm alone, use 'prevalence'." if paired and self.study else ""
            raise ValueError(f"Add {' and '.join(absent)}, to say which columns to read.{hint}")
        if self.control and self.treated and self.control.outcome != self.treated.outcome:
            raise ValueError("Give 'control' and 'treated' the same keys.")
        return self

    @model_validator(mode="after")
    def _measure_suits(self) -> Self:
        if self.outcome is None:
            return self
        if self.pooling == "arms" and (self.outcome != "counts" or self.effect):
            raise ValueError("pooling: arms takes only events and totals in two arms. Leave it out.")
        if self.pooling == "arms" and self.measure not in (None, "odds_ratio"):
            raise ValueError(f"pooling: arms pools odds ratios. For measure: {self.measure}, leave it out.")
        if self.effect and self.measure in (None, "proportion"):
            raise ValueError(
                "Say what the estimates are, as in measure: hazard_ratio. Where the source does not say "
                "which kind, give measure: ratio or measure: difference"
            )
        suited = MEASURES.get(self.outcome)
        if suited and self.measure and self.measure not in suited:
            raise ValueError(f"With these columns, measure is {' or '.join(suited)}, not {self.measure}.")
        if self.effect and self.effect.log_estimate and not Measure(str(self.measure)).is_ratio:
            raise ValueError(f"log_estimate is for ratios. With measure: {self.measure}, give 'estimate'.")
        if self.effect and self.outcome == "counts" and self.measure == "risk_difference":
            raise ValueError(
                "Counts give a risk difference through their odds ratios, so they cannot be pooled with "
                "estimates of it. Give every study as an estimate, or every study as counts."
            )
        return self
