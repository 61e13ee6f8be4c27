"""Generalized linear models: families, links, and the iterations that fit them."""
