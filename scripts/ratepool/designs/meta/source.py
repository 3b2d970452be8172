"""The config keys that say where a meta-analysis's counts are."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from ratepool.settings import StanAnalysis, Strict


def _as_terms(value: object) -> object:
    """A list of columns or terms as the right-hand side of a formula."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        is_term = [any(sign in item for sign in "`(*:+^") or item.isidentifier() for item in value]
        return " + ".join(item if term else f"`{item}`" for item, term in zip(value, is_term, strict=True))
    return value


class Arm(Strict):
    events: str
    """The column with the number of participants who had the event, or an expression in columns."""
    total: str
    """The column with the number of participants, or an expression such as events + non_events."""


class ArmRows(Arm):
    treatment: str
    """The column that names each row's treatment."""
    control: str | None = None
    """The treatment of the control arm."""
    treated: str | None = None
    """The treatment to compare with it. Where the file has only two, naming one of them is enough."""


class MetaSource(StanAnalysis):
    """A file has a row per study (`control`, `treated`), a row per arm (`arms`), or is a RevMan export."""

    study: str | Annotated[list[str], Field(min_length=1)] | None = None
    """The column that names each study, or several, as [author, year]. A RevMan export needs none."""
    control: Arm | None = None
    """The control arm's columns, in a file with one row per study."""
    treated: Arm | None = None
    """The treated arm's columns, in a file with one row per study."""
    arms: ArmRows | None = None
    """The columns and the two treatments to compare, in a file with one row per arm."""
    revman_outcome: str | None = None
    """The outcome to take from a RevMan export that has several: its number, such as 1.2, or its name."""
    moderators: Annotated[
        str | None, BeforeValidator(_as_terms, json_schema_input_type=str | list[str] | None)
    ] = None
    """Study-level predictors, acting on both arms: a list of columns, or terms as in a formula."""

    @property
    def study_columns(self) -> list[str]:
        return [self.study] if isinstance(self.study, str) else self.study or []

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        if self.arms and (self.control or self.treated):
            raise ValueError("Give 'arms' (one row per arm) or 'control' and 'treated', not both.")
        needed = ["study"] if self.arms else ["study", "control", "treated"]
        absent = [f"'{key}'" for key in needed if getattr(self, key) is None]
        if absent and (self.arms or self.control or self.treated):
            raise ValueError(f"Add {' and '.join(absent)}, to say which columns to read.")
        return self
