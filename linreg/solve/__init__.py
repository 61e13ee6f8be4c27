"""Least squares on arrays. Nothing here knows about formulas or frames."""
