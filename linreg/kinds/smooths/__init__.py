"""Smooths: additive models, smoothing splines and local regression."""
