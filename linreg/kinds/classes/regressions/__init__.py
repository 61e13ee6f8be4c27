"""Regressions of a class on predictors, by maximum likelihood: `multinom` and `polr`."""
