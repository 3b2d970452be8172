"""This model's part of the methods paragraph."""

from ratepool.designs.accuracy.reporting.results import Results
from ratepool.designs.accuracy.reporting.words import prose
from ratepool.reporting.methods import cited_in, written

PROSE = prose("description")
REFERENCES = {
    "Reitsma et al. 2005": "Reitsma JB, Glas AS, Rutjes AWS, Scholten RJPM, Bossuyt PM, Zwinderman AH "
    "(2005). Bivariate analysis of sensitivity and specificity produces informative summary measures in "
    "diagnostic reviews. Journal of Clinical Epidemiology 58, 982–990.",
    "Chu and Cole 2006": "Chu H, Cole SR (2006). Bivariate meta-analysis of sensitivity and specificity with "
    "sparse data: a generalized linear mixed model approach. Journal of Clinical Epidemiology 59, 1331–1332.",
    "Rutter and Gatsonis 2001": "Rutter CM, Gatsonis CA (2001). A hierarchical regression approach to "
    "meta-analysis of diagnostic test accuracy evaluations. Statistics in Medicine 20, 2865–2884.",
    "Harbord et al. 2007": "Harbord RM, Deeks JJ, Egger M, Whiting P, Sterne JAC (2007). A unification of "
    "models for meta-analysis of diagnostic accuracy studies. Biostatistics 8, 239–251.",
}
WHOSE = {
    "Intercept": "the mean logits",
    "b": "the coefficients",
    "sd": "the standard deviations",
    "cor": "the correlation",
}


def description(results: Results) -> tuple[str, list[str]]:
    """The sentences, and the works that they cite."""
    text = PROSE.whole(results)
    return text, cited_in(text, REFERENCES)


def priors(results: Results) -> str:
    """A class is named as a whole where all its parameters have one prior."""
    model, phrases = results.data.model_input, []
    for kind, whose in WHOSE.items():
        by_prior: dict[str, list[str]] = {}
        for name in (name for name, own in model.classes.items() if own == kind):
            by_prior.setdefault(written(model.priors[name], kind), []).append(f"“{results.labels[name]}”")
        plural = "s" if kind == "cor" and len(model.groupings) > 1 else ""
        phrases += [
            f"{prior} for {whose + plural if len(by_prior) == 1 else ', '.join(names)}"
            for prior, names in by_prior.items()
        ]
    return PROSE.priors(phrases, bool(results.levels))
