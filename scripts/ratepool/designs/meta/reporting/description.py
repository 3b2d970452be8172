"""This model's part of the methods paragraph."""

from ratepool.designs.meta.reporting.phrases import prose
from ratepool.designs.meta.reporting.results import OWN_NAMES, Results
from ratepool.reporting.methods import cited_in, written

PROSE = prose(__file__, "description")
REFERENCES = {
    "van Houwelingen et al. 1993": "van Houwelingen HC, Zwinderman KH, Stijnen T (1993). A bivariate "
    "approach to meta-analysis. Statistics in Medicine 12, 2273–2284.",
    "Smith et al. 1995": "Smith TC, Spiegelhalter DJ, Thomas A (1995). Bayesian approaches to "
    "random-effects meta-analysis: a comparative study. Statistics in Medicine 14, 2685–2699.",
    "Richardson et al. 2017": "Richardson TS, Robins JM, Wang L (2017). On modeling and estimation for the"
    " relative risk and risk difference. Journal of the American Statistical Association 112, 1121–1130.",
    "Mantel and Haenszel 1959": "Mantel N, Haenszel W (1959). Statistical aspects of the analysis of data "
    "from retrospective studies of disease. Journal of the National Cancer Institute 22, 719–748.",
    "Yusuf et al. 1985": "Yusuf S, Peto R, Lewis J, Collins R, Sleight P (1985). Beta blockade during and "
    "after myocardial infarction: an overview of the randomized trials. Progress in Cardiovascular Diseases"
    " 27, 335–371.",
    "Knapp and Hartung 2003": "Knapp G, Hartung J (2003). Improved tests for a random effects "
    "meta-regression with a single covariate. Statistics in Medicine 22, 2693–2710.",
    "Higgins and Thompson 2002": "Higgins JPT, Thompson SG (2002). Quantifying heterogeneity in a "
    "meta-analysis. Statistics in Medicine 21, 1539–1558.",
    "Egger et al. 1997": "Egger M, Davey Smith G, Schneider M, Minder C (1997). Bias in meta-analysis "
    "detected by a simple, graphical test. BMJ 315, 629–634.",
    "Peters et al. 2006": "Peters JL, Sutton AJ, Jones DR, Abrams KR, Rushton L (2006). Comparison of two "
    "methods to detect publication bias in meta-analysis. JAMA 295, 676–680.",
    "Pustejovsky and Rodgers 2019": "Pustejovsky JE, Rodgers MA (2019). Testing for funnel plot asymmetry "
    "of standardized mean differences. Research Synthesis Methods 10, 57–71.",
}


def description(results: Results) -> tuple[str, list[str]]:
    """The sentences, and the works that they cite."""
    tables = results.tables
    methods = list(tables["methods_compared"]["method"]) if "methods_compared" in tables else []
    tests = list(tables["funnel_tests"]["test"]) if "funnel_tests" in tables else []
    text = PROSE.whole(results, methods, tests)
    return text, cited_in(text, REFERENCES)


def priors(results: Results) -> str | None:
    """For the contrast-based model, whose priors have names of their own."""
    if results.settings.pooling == "arms":
        return None
    model, labels = results.data.model_input, results.labels
    names = {"effect": f"the {results.words.pooled}{results.words.scale.fitted.additive}"}
    phrases = []
    for name, prior in model.priors.items():
        own = OWN_NAMES.get(name)
        whose = names.get(own, own) if own else f"“{labels[name]}”"
        phrases.append(f"{written(prior.rounded(), model.classes[name])} for {whose}")
    return PROSE.priors(results, phrases, model.unit)
