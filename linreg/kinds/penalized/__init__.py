"""Choosing the penalty of a ridge or lasso path."""
