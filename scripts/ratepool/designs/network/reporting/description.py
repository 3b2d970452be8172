"""A network's part of the methods paragraph."""

from ratepool.designs.network.reporting.results import Results
from ratepool.designs.network.reporting.words import prose
from ratepool.reporting.methods import cited_in, written

PROSE = prose("description")
REFERENCES = {
    "Lu and Ades 2004": "Lu G, Ades AE (2004). Combination of direct and indirect evidence in mixed "
    "treatment comparisons. Statistics in Medicine 23, 3105–3124.",
    "Dias et al. 2013": "Dias S, Sutton AJ, Ades AE, Welton NJ (2013). Evidence synthesis for decision "
    "making 2: a generalized linear modeling framework for pairwise and network meta-analysis of "
    "randomized controlled trials. Medical Decision Making 33, 607–617.",
    "Salanti et al. 2011": "Salanti G, Ades AE, Ioannidis JPA (2011). Graphical methods and numerical "
    "summaries for presenting results from multiple-treatment meta-analysis: an overview and tutorial. "
    "Journal of Clinical Epidemiology 64, 163–171.",
    "Higgins et al. 2012": "Higgins JPT, Jackson D, Barrett JK, Lu G, Ades AE, White IR (2012). Consistency "
    "and inconsistency in network meta-analysis: concepts and models for multi-arm studies. Research "
    "Synthesis Methods 3, 98–110.",
    "Dias et al. 2010": "Dias S, Welton NJ, Caldwell DM, Ades AE (2010). Checking consistency in mixed "
    "treatment comparison meta-analysis. Statistics in Medicine 29, 932–944.",
    "Minka 2001": "Minka TP (2001). Expectation propagation for approximate Bayesian inference. Proceedings "
    "of the 17th Conference on Uncertainty in Artificial Intelligence, 362–369.",
}


def description(results: Results) -> tuple[str, list[str]]:
    """The sentences, and the works that they cite."""
    text = PROSE.whole(results)
    return text, cited_in(text, REFERENCES)


def priors(results: Results) -> str:
    effect, *slopes, tau = (prior.rounded() for prior in results.data.priors.values())
    phrases = [f"{effect} for the {results.words.measure.additive} of any two treatments"]
    terms = results.data.encoder.labels[1:]
    phrases += [f"{prior} for its slope on “{term}”" for prior, term in zip(slopes, terms, strict=True)]
    return PROSE.priors(results, [*phrases, *([f"{written(tau, 'sd')} for tau"] if results.varies else [])])
