"""This model's part of the methods paragraph."""

from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.words import studies
from ratepool.reporting import numbers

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
    words, references = results.words, REFERENCES[:1]
    text = (
        f"We pooled {studies(results.row('totals')['studies'])} with a Bayesian bivariate random-effects "
        f"model (van Houwelingen et al. 1993). The {words.events} in each arm were binomial, and a study's "
        "two log odds were bivariate normal, with a mean and an SD for each arm and a correlation between "
        "the arms. Studies with zero cells were kept, with no continuity correction. "
    )
    if outcome:
        text += f"The outcome was “{outcome}”. "
    if words.at:
        terms = numbers.listed(results.moderators.stated)
        text += f"Each arm's mean had its own coefficients for {terms}, and results are given{words.at}. "
    text += (
        "The pooled odds ratio is the exponential of the difference between the arms' means, and tau is "
        "the SD of the log odds ratio between studies. Predictions for a new trial were integrated "
        "numerically over the study effects and both counts."
    )
    if "methods_compared" in results.tables:
        references = REFERENCES
        text += (
            " For comparison we computed Mantel-Haenszel (Mantel and Haenszel 1959) and Peto (Yusuf et al. "
            "1985) odds ratios, a random-effects estimate by restricted maximum likelihood with the "
            "Hartung-Knapp interval (Knapp and Hartung 2003), and I² (Higgins and Thompson 2002). These "
            "left out double-zero studies, and the inverse-variance method added 0.5 to each cell of "
            "studies with a zero cell."
        )
        if len(results.tables["funnel_tests"]):
            references = REFERENCES + ASYMMETRY_REFERENCES
            text += " Funnel asymmetry was tested by regression (Egger et al. 1997; Peters et al. 2006)."
    return text, references
