"""A design's words for the parts of its model that the checks speak of."""

from collections.abc import Mapping
from dataclasses import dataclass, field

FAMILY_NAMES = {
    "binomial": "binomial",
    "beta_binomial": "beta-binomial",
    "poisson": "Poisson",
    "negbinomial": "negative binomial",
}


@dataclass(frozen=True)
class Nouns:
    unit: str = "row"  # what is left out in turn
    group: str = "group"  # what has effects of its own
    rows: str = "rows"
    omission: str = "predictor, interaction or grouping"  # what a model that misfits may lack
    compared: str = "events"  # what an outlier has too many or too few of
    estimate: str = ""  # what an outlier has too high or too low, where there are no counts
    spreads: Mapping[str, str] = field(default_factory=dict)  # labels for the model's own checks, by name
    effect: str = ""  # a unit's own. By default "effect", or "effects" where it has several
    has_families: bool = True  # the design has a `family` key, so a misfit may suggest another
    rate: str = ""  # under a log link, the label of a rate, such as "Infections per 1,000 catheter days"
    per: float = 1  # the exposure in that label
