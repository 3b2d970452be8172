"""The methods paragraph: the kind describes its model, and this adds all that the Stan fits share."""

import json
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version

import numpy as np
import xarray as xr

from ratepool.fitting import cmdstan
from ratepool.model.glmm import Model
from ratepool.model.links import LOG
from ratepool.priors import POSITIVE_CLASSES, Prior
from ratepool.reporting import numbers
from ratepool.reporting.checks import Nouns
from ratepool.reporting.checks.effects import LeftOutEffects
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Section
from ratepool.settings import StanAnalysis

PROSE = Prose(__file__, "methods")
CLASSES = {
    "Intercept": "intercept",
    "b": "coefficient",
    "sd": "standard deviation",
    "cor": "correlation",
    "shape": "shape",
    "phi": "precision phi",
}
LIBRARIES = {"CmdStanPy": "cmdstanpy", "NumPy": "numpy", "SciPy": "scipy"}
SAMPLING_REFERENCES = [
    "Carpenter B, Gelman A, Hoffman MD, et al. (2017). Stan: a probabilistic programming language. "
    "Journal of Statistical Software 76(1). doi:10.18637/jss.v076.i01",
    "Hoffman MD, Gelman A (2014). The No-U-Turn sampler: adaptively setting path lengths in Hamiltonian "
    "Monte Carlo. Journal of Machine Learning Research 15(47), 1593–1623.",
    "Vehtari A, Gelman A, Simpson D, Carpenter B, Bürkner PC (2021). Rank-normalization, folding, and "
    "localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16(2), 667–718. "
    "doi:10.1214/20-BA1221",
]
SCALING_REFERENCE = (
    "Kallioinen N, Paananen T, Bürkner PC, Vehtari A (2024). Detecting and diagnosing prior and likelihood "
    "sensitivity with power-scaling. Statistics and Computing 34, 57. doi:10.1007/s11222-023-10366-5"
)
IMPORTANCE_REFERENCE = (
    "Vehtari A, Simpson D, Gelman A, Yao Y, Gabry J (2024). Pareto smoothed importance sampling. "
    "Journal of Machine Learning Research 25(72), 1–58."
)


def methods_section(
    description: str,
    tree: xr.DataTree,
    model: Model,
    labels: Mapping[str, str],
    settings: StanAnalysis,
    nouns: Nouns,
    references: Sequence[str] = (),
    own_priors: str | None = None,
) -> Section:
    """`description` is the design's own sentences, and `references` the full citations that they need."""
    software = numbers.listed(f"{name} {version(package)}" for name, package in LIBRARIES.items())
    from_data = set() if own_priors else _defaults_from_data(model, settings)
    if settings.prior_only:
        checks, cited = PROSE.unchecked(from_data), {*references, *SAMPLING_REFERENCES}
    else:
        checks, cited = PROSE.scaling(), {*references, *SAMPLING_REFERENCES, SCALING_REFERENCE}
    if "leave_one_out" in tree:
        effects, refitted = LeftOutEffects.of(tree, model, nouns), "leave_one_out_refits" in tree
        checks = f"{PROSE.checks(nouns, bool(model.groupings), effects, refitted)} {checks}"
        cited.add(IMPORTANCE_REFERENCE)
    has_exposure, has_offset = (model.trials[model.used] != 1).any(), model.offset.any()
    attempts, kept = json.loads(tree.attrs["attempts"]), tree["posterior"].sizes["draw"]
    sentences = [
        description,
        own_priors or PROSE.priors(list(_priors(model, labels, settings)), set(model.classes.values())),
        PROSE.defaults(from_data, has_exposure, has_offset),
        PROSE.sampler(
            attempts,
            kept,
            settings.seed,
            tree.attrs.get("quadrature_nodes"),
            tree.attrs.get("polynomial_degree"),
            tree.attrs.get("weighted_rows"),
        ),
        PROSE.estimates(settings.interval),
        checks,
        PROSE.software(version("ratepool"), cmdstan.version(), platform.python_version(), software),
    ]
    return Section("Methods", [" ".join(filter(None, sentences)), *sorted(cited, key=str.casefold)])


def _priors(model: Model, labels: Mapping[str, str], settings: StanAnalysis) -> Iterator[str]:
    """A phrase for each class of parameter, and for each parameter that the config singles out."""
    classes = dict[str, list[str]]()
    for name, kind in model.classes.items():
        classes.setdefault(kind, []).append(name)
    for kind, names in classes.items():
        singled = [name for name in names if name in settings.priors and name != kind]
        for name in singled:
            yield f"{written(model.priors[name], kind)} for “{labels.get(name, name)}”"
        if rest := [name for name in names if name not in singled]:
            prior = model.priors[rest[0]]
            if kind not in settings.priors:  # a default from the data may have a dozen digits
                prior = Prior(prior.family, tuple(round(value, 2) + 0.0 for value in prior.arguments))
            noun = CLASSES[kind] if len(rest) == 1 else f"{CLASSES[kind]}s"
            yield f"{written(prior, kind)} for {'the other' if singled else 'the'} {noun}"


def cited_in(text: str, works: Mapping[str, str]) -> list[str]:
    """The full references of the `works` that the text cites, as in (Minka 2001)."""
    return [work for cited, work in works.items() if re.search(rf"[(;] ?{re.escape(cited)}", text)]


def written(prior: Prior, kind: str) -> str:
    if kind in POSITIVE_CLASSES and prior.family in ("normal", "student_t", "cauchy"):
        return f"{prior} truncated at zero"
    return str(prior)


def _defaults_from_data(model: Model, settings: StanAnalysis) -> set[str]:
    """The classes in which some parameter has a default prior that depends on the counts."""
    if model.family.link is not LOG or not np.isfinite(model.events[model.used]).any():
        return set()
    return {
        kind
        for name, kind in model.classes.items()
        if kind in ("Intercept", "sd") and name not in settings.priors and kind not in settings.priors
    }
