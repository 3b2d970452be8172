"""The binomial random-intercept model."""
