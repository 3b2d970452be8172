"""Questions that a config asks, and a measure cannot answer. One entry may serve outcomes of every kind."""

from ratepool.designs.meta.settings import Settings, SmallestEffects
from ratepool.designs.meta.trials import Trials


def notes(trials: Trials, settings: Settings) -> list[str]:
    keys = [*_keys(trials, settings), *(f"threshold.{key}" for key in _thresholds(trials, settings))]
    return [f"{key} is not used: it does not suit this {trials.measure.words}." for key in keys]


def answerable(trials: Trials, settings: Settings) -> Settings:
    """The settings without those questions."""
    threshold = SmallestEffects(**settings.threshold.model_dump(exclude=set(_thresholds(trials, settings))))
    return settings.model_copy(update=dict.fromkeys(_keys(trials, settings)) | {"threshold": threshold})


def _keys(trials: Trials, settings: Settings) -> list[str]:
    applies = {
        "baseline_risk": trials.fitted.gives_risks,
        "baseline_rate": trials.measure.name == "rate_ratio",
        "new_trial_size": trials.outcome == "counts" and trials.is_counted,
        "fixed_risks": trials.outcome == "counts" and trials.is_counted,
    }
    return [key for key in applies if getattr(settings, key) is not None and not applies[key]]


def _thresholds(trials: Trials, settings: Settings) -> list[str]:
    measure, given = trials.measure, settings.threshold.model_dump(exclude_none=True)
    known = {measure.name, trials.fitted.name}
    if trials.fitted.gives_risks and (trials.outcome == "counts" or settings.baseline_risk):
        known |= {"risk_ratio", "risk_difference"}
    effect, is_positive = given.get("effect"), measure.is_ratio or measure.null is None
    if effect is not None and effect != measure.null and (effect > 0 or not is_positive):
        known.add("effect")
    return [key for key in given if key not in known]
