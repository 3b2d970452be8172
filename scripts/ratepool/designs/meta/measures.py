"""The measures of effect, and the outcomes that each can summarise."""

from typing import Literal, NamedTuple

OutcomeKind = Literal["counts", "rates", "means", "estimates", "prevalence"]
MeasureName = Literal[
    "odds_ratio",
    "risk_ratio",
    "risk_difference",
    "rate_ratio",
    "mean_difference",
    "standardised_mean_difference",
    "hazard_ratio",
    "ratio",
    "difference",
    "proportion",
]


class Measure(NamedTuple):
    name: str

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")

    @property
    def is_ratio(self) -> bool:
        return self.name.endswith("ratio")

    @property
    def gives_risks(self) -> bool:
        """It turns the control arm's risk into the treated arm's."""
        return self.name in ("odds_ratio", "risk_ratio", "hazard_ratio")

    @property
    def has_unit(self) -> bool:
        return self.name in ("mean_difference", "difference", "risk_difference")

    @property
    def null(self) -> float | None:
        """The value that means no effect."""
        return None if self.name == "proportion" else int(self.is_ratio)

    @property
    def scale(self) -> Literal["plain", "ratio", "rate"]:
        if self.name in ("risk_difference", "proportion"):
            return "rate"
        return "ratio" if self.is_ratio else "plain"

    @property
    def label(self) -> str:
        return self.words.capitalize()

    @property
    def additive(self) -> str:
        """Its name on the scale where studies are pooled."""
        if self.name == "proportion":
            return "log odds"
        return f"log {self.words}" if self.is_ratio else self.words


# Each outcome's default comes first. Estimates have none, and can be of any measure but a proportion.
MEASURES: dict[OutcomeKind, tuple[MeasureName, ...]] = {
    "counts": ("odds_ratio", "risk_ratio", "risk_difference"),
    "rates": ("rate_ratio",),
    "means": ("mean_difference", "standardised_mean_difference"),
    "prevalence": ("proportion",),
}
