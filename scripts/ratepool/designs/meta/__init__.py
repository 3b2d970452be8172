"""The two-arm meta-analysis with a correlated study effect."""
