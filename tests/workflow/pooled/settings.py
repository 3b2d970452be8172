from typing import Literal

from pydantic import Field

from ratepool.settings import Analysis


class Settings(Analysis):
    fit_keys = frozenset({"prior_events", "draws"})

    model: Literal["pooled"]
    prior_events: float = Field(1, gt=0)
    """The rate's prior is beta(prior_events, 1)."""
    draws: int = Field(2000, ge=1)
    by_unit: bool = False
    """Split the analysis into a part for each unit."""
