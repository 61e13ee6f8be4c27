"""Resample the rows: cross-validation and the bootstrap."""
