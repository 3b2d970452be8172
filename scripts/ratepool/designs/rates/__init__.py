"""Counts out of trials or over an exposure, with predictors and groups, from a brms formula."""
