"""Which columns hold the studies' results."""

from dataclasses import dataclass, field

from ratepool.designs.meta.measures import MEASURES, OutcomeKind
from ratepool.designs.meta.source import Effect, MetaSource
from ratepool.designs.meta.values import Columns


@dataclass(frozen=True)
class Layout:
    outcome: OutcomeKind
    measure: str
    arms: list[Columns] = field(default_factory=list)  # control first
    effect: Effect | None = None


def stated_layout(source: MetaSource) -> Layout | None:
    """None where the config leaves it to a RevMan export."""
    if source.outcome is None:
        return None
    arms: list[Columns] = [arm.columns for arm in (source.control, source.treated, source.arms) if arm]
    if source.prevalence:
        arms = [source.prevalence.model_dump()]
    return Layout(source.outcome, source.measure or MEASURES[source.outcome][0], arms, source.effect)
