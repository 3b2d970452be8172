"""This model's part of the methods paragraph."""

from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.templates import prose

PROSE = prose("description")
REFERENCES = [
    "van Houwelingen HC, Zwinderman KH, Stijnen T (1993). A bivariate approach to meta-analysis. "
    "Statistics in Medicine 12, 2273–2284.",
    "Mantel N, Haenszel W (1959). Statistical aspects of the analysis of data from retrospective studies of "
    "disease. Journal of the National Cancer Institute 22, 719–748.",
    "Yusuf S, Peto R, Lewis J, Collins R, Sleight P (1985). Beta blockade during and after myocardial "
    "infarction: an overview of the randomized trials. Progress in Cardiovascular Diseases 27, 335–371.",
    "Knapp G, Hartung J (2003). Improved tests for a random effects meta-regression with a single covariate. "
    "Statistics in Medicine 22, 2693–2710.",
    "Higgins JPT, Thompson SG (2002). Quantifying heterogeneity in a meta-analysis. "
    "Statistics in Medicine 21, 1539–1558.",
]
ASYMMETRY_REFERENCES = [
    "Egger M, Davey Smith G, Schneider M, Minder C (1997). Bias in meta-analysis detected by a simple, "
    "graphical test. BMJ 315, 629–634.",
    "Peters JL, Sutton AJ, Jones DR, Abrams KR, Rushton L (2006). Comparison of two methods to detect "
    "publication bias in meta-analysis. JAMA 295, 676–680.",
]


def description(results: Results, outcome: str | None) -> tuple[str, list[str]]:
    """The sentences, and the works that they cite."""
    compared = "methods_compared" in results.tables
    tested = compared and len(results.tables["funnel_tests"]) > 0
    references = REFERENCES if compared else REFERENCES[:1]
    if tested:
        references = references + ASYMMETRY_REFERENCES
    return PROSE.model(results, outcome, compared, tested), references
