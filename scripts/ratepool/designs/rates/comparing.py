"""Checks the settings that say how units are compared and published."""

from collections.abc import Iterator, Sequence

from ratepool.designs.rates.settings import Settings
from ratepool.limits import MAX_UNIT_PAGES
from ratepool.model.glmm import Model
from ratepool.problems import suggestion

FARTHEST_TARGET = 20  # times the overall rate, beyond which a target is in another unit


def named_grouping(name: str, groupings: Sequence[str]) -> int | None:
    """The grouping's place. One such as hospital:surgeon may go by its last column."""
    if name in groupings:
        return groupings.index(name)
    found = [at for at, grouping in enumerate(groupings) if grouping.rpartition(":")[2] == name]
    return found[0] if len(found) == 1 else None


def comparison_problems(settings: Settings, model: Model) -> Iterator[str]:
    names = [term.name for term in model.groupings]
    if model.events.sum() < (settings.suppress_below or 0):
        yield "suppress_below: all the rows together have fewer events than that, so nothing could be shown."
    if not names:
        for key in ("unit", "target", "time", "unit_pages"):
            if getattr(settings, key):
                yield f"{key}: the formula has no units to compare. Add a grouping, as in (1 | hospital)."
        return
    if settings.unit is not None and named_grouping(settings.unit, names) is None:
        yield f"unit: '{settings.unit}' is not a grouping in the formula. {suggestion(settings.unit, names)}"
    if settings.unit_pages and min(len(term.levels) for term in model.groupings) > MAX_UNIT_PAGES:
        yield f"unit_pages: there are more units than the limit of {MAX_UNIT_PAGES:,} pages."
    if settings.target is not None:
        yield from _target_problems(settings.target, model)


def _target_problems(target: float, model: Model) -> Iterator[str]:
    overall = (model.events.sum() + 0.5) / (model.trials.sum() or 1)
    if model.family.link.bounded and target >= 1:
        yield f"target: {target:g} is not a proportion. For {target:g}%, write {target / 100:g}."
    elif target > FARTHEST_TARGET * overall:
        yield (
            f"target: {target:g} is over {FARTHEST_TARGET} times the data's rate of {overall:.2g}. Give it "
            "per one trial or unit of exposure: 2 per 1,000 is 0.002."
        )
