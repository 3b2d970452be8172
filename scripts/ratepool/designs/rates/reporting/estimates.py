"""The parameters and the single quantities derived from them, as estimands."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.casemix import Mix, overall_mix
from ratepool.designs.rates.reporting.choices import Choices
from ratepool.designs.rates.reporting.compared import compared_values
from ratepool.designs.rates.reporting.model import Case, FittedModel, encoded
from ratepool.designs.rates.reporting.profile import PredictorProfile
from ratepool.designs.rates.reporting.scales import LinkScale
from ratepool.designs.rates.reporting.slopes import Slope, find_slopes
from ratepool.designs.rates.reporting.words import Words
from ratepool.formula.encoder import in_curve
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.numbers import capital
from ratepool.reporting.summary import ratio, summarise

MEDIAN_GAP = np.sqrt(2) * ndtri(0.75)  # the median distance between two standard normals
DECILE = ndtri(0.9)
LOGISTIC_VARIANCE = np.pi**2 / 3


@dataclass(frozen=True)
class Estimands:
    """All that a report estimates of the groups together, by the part that it plays."""

    cases: PredictorProfile | Mix  # what the rates and the new group are for
    where: str  # that, as an aside
    parameters: dict[str, Estimand]  # by name
    rates: dict[str, Estimand]  # by name
    medians: dict[str, Estimand]  # the median ratio, by grouping
    shares: dict[str, Estimand]  # of the variance, by grouping
    ratios: list[Estimand]
    slopes: dict[Slope, tuple[Estimand, Estimand]]  # its outer deciles
    inflation: Estimand | None

    @classmethod
    def of(cls, model: FittedModel, choices: Choices, words: Words) -> Self:
        mix = overall_mix(model) if choices.mixed or model.data.has_risk_score else None
        cases = mix if mix and choices.mixed else model.profile(choices.at)
        where = f" ({_mix(choices, words)})" if cases is mix else words.where(choices.at)
        return cls(
            cases,
            where,
            _by_name(parameters(model, words)),
            _by_name(
                [
                    *rates(model, cases, where, choices.main, words),
                    *over_risk_score(model, mix, choices, words),
                ]
            ),
            median_ratios(model, choices.at, words),
            variance_shares(model, choices.at, words),
            [*ratios(model, words), *curve_ratios(model, choices, words)],
            {slope: slope_deciles(model, slope, words) for slope in find_slopes(model, words)},
            inflation(model, choices, words) if model.counts.family.parameter else None,
        )

    @property
    def derived(self) -> list[Estimand]:
        """In the order of estimates.csv."""
        found = list(self.rates.values())
        for grouping, median in self.medians.items():
            found += [median, self.shares[grouping]] if self.shares else [median]
        found += [*self.ratios, *(decile for pair in self.slopes.values() for decile in pair)]
        return [*found, self.inflation] if self.inflation else found


def evaluate(estimands: Iterable[Estimand], posterior: xr.Dataset) -> dict[str, Floats]:
    return {estimand.name: estimand.of(posterior) for estimand in estimands}


def summary_table(
    estimands: Iterable[Estimand], draws: Mapping[str, Floats], interval: float
) -> pd.DataFrame:
    labels = {estimand.name: estimand.label for estimand in estimands}
    return summarise({name: draws[name] for name in labels}, labels, interval)


def parameters(model: FittedModel, words: Words) -> list[Estimand]:
    counts, family = model.counts, model.counts.family
    labels: dict[str, list[str]] = {"b": words.terms(), "sd": [], "cor": []}
    for term, effects in zip(counts.groupings, model.data.encoder.effects, strict=True):
        units = words.units(term.name)
        named = [
            f"the effect of {label}" if parts else "the intercept"
            for parts, label in zip(effects.parts, words.terms(effects), strict=True)
        ]
        if model.has_slopes(term):
            labels["sd"] += [f"SD between {units} of {effect}" for effect in named]
        else:
            labels["sd"].append(f"SD between {units}")
        labels["cor"] += [f"Correlation across {units} of {named[j]} and {named[i]}" for j, i in term.pairs]
    if family.parameter:
        labels[family.parameter] = [f"{capital(words.dispersion)} of the {words.family}"]
    secret = secret_parameters(model)
    return [
        Estimand(name, label, partial(_column, variable, at))
        for variable, names in counts.names.items()
        for at, (name, label) in enumerate(zip(names, labels[variable], strict=True))
        if name not in secret
    ]


def secret_parameters(model: FittedModel) -> set[str]:
    return set(compress(model.counts.names["b"], model.privacy.secret_coefficients))


def rates(
    model: FittedModel, profile: PredictorProfile | Mix, where: str, main: int | None, words: Words
) -> list[Estimand]:
    """The rate of these cases: typical, averaged, and at the groups' outer deciles."""
    rate = words.rate_title

    def estimand(name: str, label: str, of: Callable[[xr.Dataset], Floats]) -> Estimand:
        if words.against_expected:
            return Estimand(name, label + where, of, "ratio", null=1)
        return Estimand(name, label + where, of, "rate" if model.scale.link.bounded else "plain")

    if main is None:
        return [estimand("typical_rate", capital(words.measured), profile.rate)]
    name = model.counts.groupings[main].name
    unit, units = words.unit(name), words.units(name)
    return [
        estimand("typical_rate", f"{rate} in a typical {unit}", profile.rate),
        estimand("averaged_rate", f"{rate} averaged over {units}", profile.averaged_rate),
        estimand(
            "low_rate", f"{rate} that a tenth of {units} are below", partial(profile.rate, score=-DECILE)
        ),
        estimand(
            "high_rate", f"{rate} that a tenth of {units} are above", partial(profile.rate, score=DECILE)
        ),
    ]


def over_risk_score(model: FittedModel, mix: Mix | None, choices: Choices, words: Words) -> list[Estimand]:
    """The rate over the data's case mix, against what an outside score predicts for it."""
    if mix is None or not model.data.has_risk_score or not model.counts.coefficients:
        return []
    predicted = mix.shares @ model.scale.link.inverse(np.array([profile.offset for profile in mix.profiles]))
    label = f"{capital(words.events)} over those that the risk score predicts"
    if choices.main is not None:
        label += f", in a typical {words.unit(model.counts.groupings[choices.main].name)}"
    return [Estimand("over_risk_score", label, lambda posterior: mix.rate(posterior) / predicted, "ratio", 1)]


def median_ratios(model: FittedModel, at: Case, words: Words) -> dict[str, Estimand]:
    """Between two units that are otherwise alike. Where they have slopes, it holds at `at` alone."""
    profile = model.profile(at)

    def median(position: int, posterior: xr.Dataset) -> Floats:
        return ratio(MEDIAN_GAP * profile.sds(posterior)[position])

    found = {}
    for position, term in enumerate(model.counts.groupings):
        where = words.where(model.slope_values(at, [position]))
        label = f"Median {model.scale.ratio} between {words.units(term.name)}{where}"
        name = f"median_{model.scale.key}_{term.name}"
        found[term.name] = Estimand(name, label, partial(median, position), "ratio")
    return found


def variance_shares(model: FittedModel, at: Case, words: Words) -> dict[str, Estimand]:
    """Of the latent logistic variance if the family is binomial, and otherwise of that between groups."""
    profile, terms = model.profile(at), model.counts.groupings
    if not model.is_logistic and len(terms) < 2:
        return {}
    own = LOGISTIC_VARIANCE if model.is_logistic else np.finfo(float).tiny
    whole = "the variance" if model.is_logistic else "the groups' variance that is"
    where = words.where(model.slope_values(at, range(len(terms))))

    def share(position: int, posterior: xr.Dataset) -> Floats:
        return profile.sds(posterior)[position] ** 2 / (profile.sd(posterior) ** 2 + own)

    return {
        term.name: Estimand(
            f"variance_share_{term.name}",
            f"Share of {whole} between {words.units(term.name)}{where}",
            partial(share, position),
            "rate",
        )
        for position, term in enumerate(terms)
    }


def ratios(model: FittedModel, words: Words) -> list[Estimand]:
    """exp() of each coefficient, but for those that stand in for an intercept or belong to a curve.

    What interacts with a curve has a coefficient where the whole basis is zero, which may be nowhere.
    """
    encoder, scale, secret = model.data.encoder, model.scale, model.privacy.secret_coefficients

    def exponential(column: int, posterior: xr.Dataset) -> Floats:
        return ratio(_column("b", column, posterior))

    found = []
    curved = [{part.variable for part in parts} for parts in encoder.parts if in_curve(parts)]
    for column, (name, label) in enumerate(zip(encoder.coefficients, words.terms(), strict=True)):
        compared = sum(part.level is None or part.reference is not None for part in encoder.parts[column])
        own = {part.variable for part in encoder.parts[column]}
        if compared and not secret[column] and not any(own <= term for term in curved):
            kind = capital(scale.ratio) if compared == 1 else f"Ratio of {scale.ratio}s"
            of = partial(exponential, column)
            found.append(Estimand(f"{scale.key}_{name}", f"{kind}, {label}", of, "ratio", null=1))
    return found


def curve_ratios(model: FittedModel, choices: Choices, words: Words) -> list[Estimand]:
    """In place of a curve's coefficients: a low and a high point on it, each against the median."""
    encoder, scale, found = model.data.encoder, model.scale, []

    def between(difference: Floats, posterior: xr.Dataset) -> Floats:
        return ratio(posterior["b"].to_numpy() @ difference)

    smooth = {
        name: values
        for name, values in compared_values(model, choices).items()
        if encoder.has_basis(name) and name not in choices.factors
    }
    for name, (middle, *values) in smooth.items():
        where = words.where({other: choices.at[other] for other in encoder.partners(name)})
        for value in values:
            cases: list[Case] = [{**choices.at, name: one} for one in (value, middle)]
            if not model.withholds(cases).any():
                label = (
                    f"{capital(scale.ratio)}, {words.condition(name, value)} vs {words.value(name, middle)}"
                )
                of = partial(between, np.subtract(*encoded(model.data, cases)[0]))
                key = curve_ratio_names(scale, name)[float(value) > float(middle)]
                found.append(Estimand(key, label + where, of, "ratio", null=1))
    return found


def curve_ratio_names(scale: LinkScale, column: str) -> list[str]:
    return [f"{scale.key}_{column}[{side}]" for side in ("low", "high")]


def slope_deciles(model: FittedModel, slope: Slope, words: Words) -> tuple[Estimand, Estimand]:
    """The ratios that a tenth of the units are below, and above."""
    place = model.counts.names["sd"].index(f"sd_{slope.key}")

    def decile(score: float, posterior: xr.Dataset) -> Floats:
        typical = 0 if slope.coefficient is None else _column("b", slope.coefficient, posterior)
        return ratio(typical + score * _column("sd", place, posterior))

    subject = capital(model.scale.ratio) + (" against typical" if slope.relative else "")
    label = f"{subject} for {slope.label} that a tenth of {words.units(slope.grouping)} are"
    name = f"{model.scale.key}_{slope.key}"
    return (
        Estimand(f"low_{name}", f"{label} below", partial(decile, -DECILE), "ratio"),
        Estimand(f"high_{name}", f"{label} above", partial(decile, DECILE), "ratio"),
    )


def inflation(model: FittedModel, choices: Choices, words: Words) -> Estimand:
    """The variance of a usual row's count at the typical rate, over that of a binomial or Poisson one."""
    profile, size, family = model.profile(choices.at), choices.row_trials, model.counts.family

    def of(posterior: xr.Dataset) -> Floats:
        k = model.dispersion(posterior[family.parameter].to_numpy(), size)
        return np.asarray(family.inflation(np.array(size), profile.rate(posterior), k))

    label = f"Variance of a row's count over the {model.scale.plain} variance"
    if words.has_size:
        label += f", with {words.amount(size)}"
    return Estimand("variance_inflation", label + words.where(choices.at), of, "ratio")


def _mix(choices: Choices, words: Words) -> str:
    named = words.case_mix(choices.at)
    return "for the observed case mix" if named == "case mix" else f"with {named} as observed"


def _column(variable: str, at: int, posterior: xr.Dataset) -> Floats:
    return np.atleast_3d(posterior[variable].to_numpy())[..., at]


def _by_name(estimands: Iterable[Estimand]) -> dict[str, Estimand]:
    return {estimand.name: estimand for estimand in estimands}
