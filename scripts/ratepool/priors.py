"""Priors, spelled as in brms, and the choice of one for each parameter."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ratepool.problems import raise_if_any, suggestion

ARGUMENTS = {
    "flat": (),
    "normal": ("mean", "scale"),
    "student_t": ("df", "mean", "scale"),
    "cauchy": ("mean", "scale"),
    "exponential": ("rate",),
    "lognormal": ("mean", "scale"),
    "gamma": ("shape", "rate"),
    "inv_gamma": ("shape", "scale"),
    "lkj": ("eta",),
    "uniform": ("lower", "upper"),
}
POSITIVE = {"scale", "df", "rate", "eta", "shape"}

# The families that each class of parameter takes. On an SD, shape or phi they are truncated at zero.
FAMILIES = {
    "Intercept": ("flat", "normal", "student_t", "cauchy"),
    "b": ("flat", "normal", "student_t", "cauchy"),
    "sd": ("normal", "student_t", "cauchy", "exponential", "lognormal"),
    "cor": ("lkj",),
    "shape": ("inv_gamma", "gamma", "exponential", "normal", "student_t", "cauchy"),
    "phi": ("gamma", "inv_gamma", "exponential", "normal", "student_t", "cauchy"),
}
POSITIVE_CLASSES = ("sd", "shape", "phi")


@dataclass(frozen=True)
class Prior:
    family: str
    arguments: tuple[float, ...] = ()

    def __str__(self) -> str:
        listed = ", ".join(f"{value:.12g}" for value in self.arguments)
        return f"{self.family}({listed})" if listed else self.family

    def rounded(self) -> Prior:
        """For people, where it was set from the data."""
        return Prior(self.family, tuple(float(f"{value:.3g}") + 0.0 for value in self.arguments))

    def scaled(self, factor: float) -> Prior:
        """The prior of a coefficient or an SD, once that is multiplied by `factor`."""
        match self.family, self.arguments:
            case "exponential", (rate,):
                return Prior(self.family, (rate / factor,))
            case "lognormal", (mean, scale):
                return Prior(self.family, (mean + math.log(factor), scale))
            case _, (*df, location, scale):
                return Prior(self.family, (*df, location * factor, scale * factor))
        return self


BRMS_DEFAULTS = {
    "Intercept": Prior("student_t", (3, 0, 2.5)),
    "b": Prior("flat"),
    "sd": Prior("student_t", (3, 0, 2.5)),
    "cor": Prior("lkj", (1,)),
    "shape": Prior("inv_gamma", (0.4, 0.3)),
    "phi": Prior("gamma", (0.01, 0.01)),
}


def parse_prior(text: str) -> Prior:
    """Read `normal(0, 1)` and its like. A ValueError says what is wrong."""
    match = re.fullmatch(r"\s*(\w+)\s*(?:\((.*)\))?\s*", text)
    if not match:
        raise ValueError(
            f"'{text}' is not a prior. Write one such as normal(0, 1), and quote it inside braces."
        )
    family, listed = match[1], (match[2] or "").strip()
    if family not in ARGUMENTS:
        raise ValueError(f"'{family}' is not a supported prior. {suggestion(family, ARGUMENTS)}")
    names = ARGUMENTS[family]
    try:
        values = dict(zip(names, map(float, listed.split(",") if listed else ()), strict=True))
    except ValueError:
        raise ValueError(f"'{text}' needs numbers, as in {family}({', '.join(names)}).") from None
    for name, value in values.items():
        if not math.isfinite(value) or (name in POSITIVE and value <= 0):
            needed = "finite and positive" if name in POSITIVE else "finite"
            raise ValueError(f"In '{text}', {name} must be {needed}.")
    if family == "uniform" and values["lower"] >= values["upper"]:
        raise ValueError(f"In '{text}', lower must be below upper.")
    return Prior(family, tuple(values.values()))


def choose_priors(
    given: Mapping[str, str], classes: Mapping[str, str], prior_only: bool, defaults: Mapping[str, Prior]
) -> dict[str, Prior]:
    """A prior for each parameter in `classes` (name to class): its own, its class's, or the default."""
    known = ["Intercept", "b", "sd", "cor", *classes]
    problems = [
        f"priors: '{key}' is not a class or a parameter of this model. {suggestion(key, known)}"
        for key in given
        if key not in known
    ]
    chosen = {}
    for name, kind in classes.items():
        key = name if name in given else kind
        chosen[name] = prior = parse_prior(given[key]) if key in given else defaults[kind]
        if prior.family not in FAMILIES[kind]:
            problems.append(f"priors: '{key}' takes {' or '.join(FAMILIES[kind])}, not {prior}.")
        elif prior_only and prior.family == "flat":
            problems.append(
                f"prior_only needs proper priors, and the prior on class '{kind}' is flat. "
                f'Set one, such as priors: {{{kind}: "normal(0, 2.5)"}}'
            )
    raise_if_any(problems)
    return chosen
