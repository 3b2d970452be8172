"""Network meta-analysis: the contrast-based model, for any number of treatments."""
