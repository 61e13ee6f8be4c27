"""`aov` and `manova`, and the models with several responses or strata."""
