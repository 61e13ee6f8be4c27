"""Comparisons of means: `t_test`, `aov`, `manova`, and models with several responses or strata."""
