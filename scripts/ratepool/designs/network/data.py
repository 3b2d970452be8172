"""A network's settings and file to its model, or to every problem with them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.moderation import moderator_flaws, moderator_terms
from ratepool.designs.network.model import TreatmentEffects, choose, effects_of, network_model
from ratepool.designs.network.network import Network, components, together
from ratepool.designs.network.read import read_network
from ratepool.designs.network.settings import Settings
from ratepool.formula.chosen import at_problems
from ratepool.formula.design import encode, listed_levels
from ratepool.formula.encoder import Encoder
from ratepool.limits import MAX_NETWORK_COEFFICIENTS
from ratepool.model.glmm import Model
from ratepool.priors import Prior
from ratepool.problems import Caution, InputError, raise_if_any, suggestion
from ratepool.reading.spelling import fold
from ratepool.reporting.numbers import listed
from ratepool.settings import as_list


@dataclass(frozen=True)
class Data:
    model_input: Model
    rows: pd.DataFrame  # the values in use, indexed by study and treatment
    notes: list[str]
    network: Network
    names: list[str]  # the report's words for the treatments
    reference: int
    controls: list[int]  # against which the others share their slopes
    effects: TreatmentEffects
    priors: dict[str, Prior]  # by the config's names
    predictors: pd.DataFrame  # a row for each study
    encoder: Encoder


def load(settings: Settings) -> Data:
    terms = moderator_terms(settings.moderators)
    network, table = read_network(settings, terms.predictors)
    predictors, encoder = encode(terms, table, settings.factors)
    design, problems = encoder.matrix(predictors), table.problems
    values, term_names = design[:, 1:], encoder.coefficients[1:]
    if term_names and not problems:
        problems += [
            f"{table.place}: {flaw}" for flaw in moderator_flaws(design, encoder.coefficients, predictors)
        ]
    problems += at_problems(settings.at, encoder, predictors, "moderator")
    controls = [
        _find(network, name, "slopes_against", problems) for name in as_list(settings.slopes_against or [])
    ]
    if len(set(controls)) == len(network.treatments):
        problems.append("slopes_against: it names every treatment, so none is left to have a slope.")
    reference, names = _reference(network, settings, problems), _names(network, settings, problems)
    if not network.informative.any() and not settings.prior_only:
        what = (
            "everybody had the event or nobody did"
            if network.values["events"].any()
            else "nobody had an event"
        )
        problems.append(f"{table.place}: In every study {what}, so the counts compare no treatments.")
    raise_if_any(problems)

    effects = effects_of(network, term_names, values, sorted(set(controls)))
    if len(effects.coefficients) > MAX_NETWORK_COEFFICIENTS:
        raise InputError(
            f"moderators: with slopes for each treatment, the model has {len(effects.coefficients):,} "
            f"coefficients, and the limit is {MAX_NETWORK_COEFFICIENTS}. "
            "Use fewer terms, or set slopes_against."
        )
    priors = choose(network, term_names, values, settings.priors)
    model = network_model(network, effects, values, priors, settings.pooling == "common")
    notes = [*table.notes, *_left_to_the_priors(network, model, effects, np.array(names), reference)]
    return Data(
        model,
        _rows(network, predictors),
        list(dict.fromkeys(notes)),
        network,
        names,
        reference,
        controls,
        effects,
        priors,
        predictors,
        encoder,
    )


def _find(network: Network, name: str, key: str, problems: list[str]) -> int:
    """A treatment that the config names, in any letter case."""
    folded = list(map(fold, network.treatments))
    if fold(name) in folded:
        return folded.index(fold(name))
    problems.append(
        f"{key}: '{name}' is not a treatment in this network. {suggestion(name, network.treatments)}"
    )
    return 0


def _reference(network: Network, settings: Settings, problems: list[str]) -> int:
    if settings.reference is not None:
        return _find(network, settings.reference, "reference", problems)
    is_listed = listed_levels(settings.factors, settings.arms.treatment)
    return 0 if is_listed else int(network.has.sum(axis=0).argmax())


def _names(network: Network, settings: Settings, problems: list[str]) -> list[str]:
    """A part or a variant may lack some of the labelled treatments."""
    words = {fold(name): word for name, word in settings.labels.treatments.items()}
    names = [words.get(fold(name), name) for name in network.treatments]
    problems += [
        f"labels: two treatments are both called '{name}'." for name in names if names.count(name) > 1
    ]
    return names


def _rows(network: Network, predictors: pd.DataFrame) -> pd.DataFrame:
    rows = pd.DataFrame(network.values)
    rows = rows.astype({key: "Int64" for key in ("events", "total") if key in rows})
    labels = [
        f"{network.studies[study]}: {network.treatments[treatment]}"
        for study, treatment in zip(network.study, network.treatment, strict=True)
    ]
    by_arm = predictors.iloc[network.study].reset_index(drop=True)
    return rows.join(by_arm, suffixes=("", " (moderator)")).set_axis(labels)


def _left_to_the_priors(
    network: Network, model: Model, effects: TreatmentEffects, names: np.ndarray, reference: int
) -> Iterator[Caution]:
    part = components(together(network.has[network.informative]))
    is_cut_off = part != np.bincount(part).argmax()
    if is_cut_off.any():
        yield Caution(
            f"Only studies in which nobody had the event, or everybody did, join {listed(names[is_cut_off])} "
            "to the rest of the network. Those comparisons come from the priors."
        )
    if network.outcome != "means":
        events, sizes = network.by_treatment(network.values["events"]), network.by_treatment(network.sizes)
        is_full = (events == sizes) & (network.outcome == "counts")
        for who, is_extreme in (("Nobody", events == 0), ("Everybody", is_full)):
            if (chosen := is_extreme & ~is_cut_off).any():
                yield Caution(
                    f"{who} had the event under {listed(names[chosen], 'or')}, so the prior sets the far "
                    "end of those intervals and much of the estimates' size."
                )
    if effects.terms:
        against = effects.at(effects.centre) - effects.at(effects.centre)[reference]
        if (is_unknown := _is_undetermined(against, model.design)).any():
            advice = (
                "" if effects.shares_slopes else " To let the treatments share slopes, set slopes_against."
            )
            yield Caution(
                f"The studies cannot tell the effect of {listed(names[is_unknown], 'or')} from its "
                f"change with the moderators, so those estimates rest on the priors.{advice}"
            )


def _is_undetermined(contrasts: Floats, design: Floats) -> Mask:
    """Which combinations of the coefficients are no combination of the design's rows."""
    scale = np.abs(design).max(axis=0).clip(1e-300)
    scaled, contrasts = design / scale, contrasts / scale
    return np.abs(contrasts - contrasts @ np.linalg.pinv(scaled, rtol=1e-10) @ scaled).max(axis=1) > 1e-6
