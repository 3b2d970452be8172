"""A network as a Model, with no part for the reference. See docs/networks.md."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ratepool.arrays import Floats
from ratepool.designs.meta.contrasts import unscaled_priors
from ratepool.designs.meta.measures import MEASURES
from ratepool.designs.network.network import Network
from ratepool.model.arms import Baselines, Deviations
from ratepool.model.contrasts import BASELINE_SD
from ratepool.model.glmm import Model
from ratepool.model.terms import Grouping, GroupTerm
from ratepool.priors import Prior
from ratepool.problems import raise_if_any

FLAT = 1e5  # units. As the SD of a baseline about its own study's mean, it is a flat prior to ten digits


@dataclass(frozen=True)
class TreatmentEffects:
    """What the coefficients are: an effect for each treatment, and then each moderator term's slopes."""

    treatments: list[str]
    terms: list[str]
    centre: Floats  # the terms' means over the studies, at which the effects hold
    sharing: Floats  # treatments x slopes: how much each takes of each

    @property
    def shares_slopes(self) -> bool:
        return self.sharing.shape[1] == 1

    @property
    def coefficients(self) -> list[str]:
        owners = ["shared"] if self.shares_slopes else self.treatments
        return [*self.treatments, *(f"{owner}:{term}" for term in self.terms for owner in owners)]

    def at(self, terms: Floats) -> Floats:
        """Treatments x coefficients: what gives their effects where the terms have these values."""
        return np.hstack([np.eye(len(self.treatments)), np.kron(terms - self.centre, self.sharing)])


def effects_of(network: Network, terms: list[str], values: Floats, controls: list[int]) -> TreatmentEffects:
    """`values` is studies x terms. A shared slope is split evenly between the `controls` and the rest."""
    sharing = np.eye(len(network.treatments))
    if controls:
        sharing = 0.5 - sharing[:, controls].sum(axis=1, keepdims=True)
    return TreatmentEffects(network.treatments, terms, values.mean(axis=0), sharing)


def network_model(
    network: Network, effects: TreatmentEffects, values: Floats, priors: Mapping[str, Prior], is_common: bool
) -> Model:
    """`priors` are from `choose`. One study alone has nothing to vary from."""
    studies, unit = Grouping("study", network.studies, network.study), prior_unit(network)
    events, sizes, offset = network.values.get("events"), network.sizes, np.zeros(len(network.study))
    if events is None:
        sizes = sizes / network.values["sd"] ** 2
        events = sizes * network.centred(network.values["mean"])
    elif network.outcome == "rates":
        offset += np.log(max(events.sum(), 0.5) / sizes.sum())
    groupings: list[GroupTerm] = [
        Baselines.of(studies, FLAT * unit if "mean" in network.values else BASELINE_SD)
    ]
    if len(network.studies) > 1 and not is_common:
        groupings.append(Deviations.of(studies))
    design = np.vstack([effects.at(row)[has] for row, has in zip(values, network.has, strict=True)])
    model = Model(
        {"counts": "binomial", "rates": "poisson", "means": "normal"}[network.outcome],
        events,
        sizes,
        network.centred(design),
        effects.coefficients,
        intercept_of=[-1] * design.shape[1],
        offset=offset,
        groupings=groupings,
        units=studies,
        unit=unit,
    )
    # A prior is on a difference between treatments, so each of the two has half its variance.
    effect, *slopes, tau = priors.values()
    own = [effect.scaled(0.5**0.5)] * len(effects.treatments)
    for slope in slopes:
        own += [slope] if effects.shares_slopes else [slope.scaled(0.5**0.5)] * len(effects.treatments)
    return replace(model, priors=dict(zip(model.classes, [*own, tau], strict=False)))


def choose(network: Network, terms: list[str], values: Floats, given: Mapping[str, str]) -> dict[str, Prior]:
    """The priors on a difference between treatments, on each term's slope and on tau, in the data's units."""
    priors = unscaled_priors(MEASURES[network.outcome][0], dict(zip(terms, values.T, strict=True)), given)
    raise_if_any(
        f"priors: in a network '{name}' holds for any two treatments, either way round. So it needs a "
        f"proper prior that is centred on zero, and not {prior}. For a vague one, give normal(0, 100)."
        for name, prior in priors.items()
        if name != "tau" and prior.arguments[-2:-1] != (0,)
    )
    return {name: prior.scaled(prior_unit(network)) for name, prior in priors.items()}


def prior_unit(network: Network) -> float:
    """For means, the median of the studies' pooled SDs."""
    if network.outcome != "means":
        return 1.0
    df = network.sizes - 1
    return float(np.median(np.sqrt(network.by_study(df * network.values["sd"] ** 2) / network.by_study(df))))
