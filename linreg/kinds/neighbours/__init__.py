"""Regression by nearest neighbours."""
