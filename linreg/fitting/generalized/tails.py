"""The deviance, score and weight of rows far out in a link's tails, worked out in logarithms.

There a mean rounds to its bound, or overflows. R clamps it, so the row loses its pull on the fit.
"""

from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.special only when it is used

from linreg.arrays import Floats


class Logs(NamedTuple):
    """The logarithms of what a link gives."""

    mean: Floats
    complement: Floats  # of 1 - mean
    slope: Floats


class Terms(NamedTuple):
    """Of a row whose prior weight is 1."""

    deviance: Floats
    score: Floats  # minus half the deviance's slope in the predictor
    weight: Floats  # the expected information


def log(eta: Floats) -> Logs:
    return Logs(eta, np.log1p(-np.exp(eta)), eta)


def logit(eta: Floats) -> Logs:
    mean, complement = -np.logaddexp(0, -eta), -np.logaddexp(0, eta)
    return Logs(mean, complement, mean + complement)


def probit(eta: Floats) -> Logs:
    log_ndtr = scipy.special.log_ndtr
    return Logs(log_ndtr(eta), log_ndtr(-eta), -(eta * eta + np.log(2 * np.pi)) / 2)


def cloglog(eta: Floats) -> Logs:
    hazard = np.exp(np.minimum(eta, 700))
    mean = np.where(eta < -40, eta, np.log(-np.expm1(-hazard)))
    return Logs(mean, -hazard, np.minimum(eta, 700) - hazard)


def cauchit(eta: Floats) -> Logs:
    mean, complement = (np.log(np.arctan2(1, side * eta) / np.pi) for side in (-1, 1))
    return Logs(mean, complement, -np.log(np.pi * (1 + eta * eta)))


def binomial(y: Floats, logs: Logs) -> Terms:
    xlogy = scipy.special.xlogy
    saturated = xlogy(y, y) + xlogy(1 - y, 1 - y)
    up, down = logs.slope - logs.mean, logs.slope - logs.complement
    return Terms(
        2 * (saturated - y * logs.mean - (1 - y) * logs.complement),
        np.exp(np.log(y) + up) - np.exp(np.log1p(-y) + down),
        np.exp(up + down),
    )


# The other families have tails only under the log link.


def poisson(y: Floats, logs: Logs) -> Terms:
    mu = np.exp(logs.mean)
    return Terms(2 * (scipy.special.xlogy(y, y) - y * logs.mean - y + mu), y - mu, mu)


def negative_binomial(theta: float, y: Floats, logs: Logs) -> Terms:
    inflation = np.logaddexp(0, logs.mean - np.log(theta))  # log(variance / mean)
    own = scipy.special.xlogy(y, y) - y * logs.mean
    weight = np.exp(logs.mean - inflation)
    deviance = 2 * (own - (y + theta) * (np.log1p(y / theta) - inflation))
    return Terms(deviance, y * np.exp(-inflation) - weight, weight)


def gamma(y: Floats, logs: Logs) -> Terms:
    excess = np.expm1(np.log(y) - logs.mean)
    return Terms(2 * (excess + logs.mean - np.log(y + (y == 0))), excess, np.ones_like(y))


def inverse_gaussian(y: Floats, logs: Logs) -> Terms:
    excess, weight = np.expm1(np.log(y) - logs.mean), np.exp(-logs.mean)
    return Terms(excess * excess / y, excess * weight, weight)
