"""The book's additive models, whose terms are given their smoothness, as in R's package gam."""
