"""Meta-analysis of a diagnostic test's accuracy, by the bivariate binomial model."""
