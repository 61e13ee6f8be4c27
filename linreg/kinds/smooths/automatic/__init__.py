"""Additive models whose smoothness is chosen from the data, as in mgcv (Wood 2017).

bases          the splines and their penalties
smooths        a formula's s() terms, as columns of the model matrix
problem        the penalized fit at given smoothing parameters
criteria       GCV, UBRE and REML, with their derivatives
search         for the smoothing parameters
significance   the p-values of the smooths
freedom        each smooth's edf and test, and what the choice of smoothness adds to the edf
fit            all of those, in order
"""
