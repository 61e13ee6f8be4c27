"""Estimate a model, and keep the result as a frozen record."""
