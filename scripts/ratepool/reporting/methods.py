"""The methods paragraph: the kind describes its model, and this adds all that the Stan fits share."""

import json
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version

import xarray as xr

from ratepool.fitting import cmdstan
from ratepool.model.glmm import Model
from ratepool.priors import POSITIVE_CLASSES
from ratepool.reporting import numbers
from ratepool.reporting.checks import Nouns
from ratepool.reporting.report import Section
from ratepool.settings import StanAnalysis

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
CHECKING_REFERENCES = [
    "Kallioinen N, Paananen T, Bürkner PC, Vehtari A (2024). Detecting and diagnosing prior and likelihood "
    "sensitivity with power-scaling. Statistics and Computing 34, 57. doi:10.1007/s11222-023-10366-5",
    "Vehtari A, Simpson D, Gelman A, Yao Y, Gabry J (2024). Pareto smoothed importance sampling. "
    "Journal of Machine Learning Research 25(72), 1–58.",
]


def methods_section(
    description: str,
    tree: xr.DataTree,
    model: Model,
    labels: Mapping[str, str],
    settings: StanAnalysis,
    nouns: Nouns,
    references: Sequence[str] = (),
) -> Section:
    """`description` is the design's own sentences, and `references` the full citations that they need."""
    software = numbers.listed(f"{name} {version(package)}" for name, package in LIBRARIES.items())
    sentences = [
        description,
        _priors(model, labels, settings),
        _sampler(tree, settings),
        f"Estimates are medians with equal-tailed {numbers.level(settings.interval)} credible intervals, "
        "unless marked otherwise.",
        "The counts were ignored, so all estimates describe the priors."
        if settings.prior_only
        else _checks(tree, nouns),
        f"The analysis used ratepool {version('ratepool')} with CmdStan {cmdstan.version()}, "
        f"Python {platform.python_version()}, {software}.",
    ]
    cited = {*references, *SAMPLING_REFERENCES, *(() if settings.prior_only else CHECKING_REFERENCES)}
    return Section("Methods", [" ".join(sentences), *sorted(cited, key=str.casefold)])


def _priors(model: Model, labels: Mapping[str, str], settings: StanAnalysis) -> str:
    """A phrase for each class of parameter, and for each parameter that the config singles out."""
    priors, classes = model.priors, dict[str, list[str]]()
    for name, kind in model.classes.items():
        classes.setdefault(kind, []).append(name)
    phrases = []
    for kind, names in classes.items():
        subjects = {f"“{labels.get(name, name)}”": priors[name] for name in names if name in settings.priors}
        if rest := [name for name in names if name not in settings.priors]:
            subjects[f"the {'other ' * bool(subjects)}{CLASSES[kind]}{'s' * (len(rest) > 1)}"] = priors[
                rest[0]
            ]
        for subject, prior in subjects.items():
            truncated = kind in POSITIVE_CLASSES and prior.family in ("normal", "student_t", "cauchy")
            phrases.append(f"{prior}{' truncated at zero' * truncated} for {subject}")
    centred = " A prior on an intercept applies at the means of the predictors."
    listed = f"The priors, in the notation of brms, were {'; '.join(phrases)}."
    return listed + centred * ("Intercept" in classes and "b" in classes)


def _sampler(tree: xr.DataTree, settings: StanAnalysis) -> str:
    attempts = json.loads(tree.attrs["attempts"])
    last, kept = attempts[-1], tree["posterior"].sizes["draw"]
    thinned = f", thinned to {kept:,}," * (kept < last["draws"])
    retried = f", the last of {len(attempts)} automatic attempts" * (len(attempts) > 1)
    text = (
        "We sampled with the No-U-Turn sampler (Hoffman and Gelman 2014) in Stan (Carpenter et al. 2017), "
        f"using {last['chains']} chains of {last['draws']:,} draws{thinned} after {last['warmup']:,} of "
        f"warm-up (target acceptance {last['adapt_delta']}, seed {settings.seed}){retried}. "
    )
    if "quadrature_nodes" in tree.attrs:
        text += (
            "The group effects were integrated out by adaptive Gauss-Hermite quadrature with "
            f"{tree.attrs['quadrature_nodes']} nodes, and then drawn from their conditional distributions. "
        )
    return text + (
        "Convergence was judged by rank-normalised R-hat, bulk and tail effective sample sizes "
        "(Vehtari et al. 2021), divergences, tree depth and E-BFMI."
    )


def _checks(tree: xr.DataTree, nouns: Nouns) -> str:
    notes, left_out = tree["leave_one_out"].attrs, nouns.unit
    new = " with new group effects" if "sd" in tree["posterior"] else ""
    effects = (
        "its effect" if notes["integrated"] == notes["grouping"] else f"the effects of {notes['integrated']}"
    )
    integrated = f", with {effects} integrated out," if notes["integrated"] else ""
    refits = " and refits" * ("leave_one_out_refits" in tree)
    return (
        f"Fit was checked against replicated data{new}, and by leaving out each {left_out} in turn"
        f"{integrated} using Pareto smoothed importance sampling (Vehtari et al. 2024){refits}. "
        "Sensitivity to the priors was assessed by power-scaling (Kallioinen et al. 2024)."
    )
