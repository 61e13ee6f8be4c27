"""The analysis of experiments: strata, several responses, and the sizes of effects."""
