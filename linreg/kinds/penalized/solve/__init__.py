"""Elastic net paths (Zou and Hastie 2005), solved exactly by linear algebra on a working set.

The objective and the lambdas are glmnet's (Friedman, Hastie and Tibshirani 2010).
"""
