"""Regression by the nearest neighbours: `knnreg`."""
