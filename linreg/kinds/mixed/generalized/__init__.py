"""Generalized linear mixed models, by Laplace's approximation or adaptive quadrature."""
