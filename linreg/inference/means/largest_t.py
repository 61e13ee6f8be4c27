"""The largest of several |t| statistics that share one estimate of sigma.

With Z normal and S the ratio of that estimate to sigma,

    P(max |t| > c) = the mean over S of P(max |Z| > c S).

So each family of tests needs only its normal tail, and only at the fixed `HEIGHTS`. A spline
fills in between them, and one quadrature over S serves every statistic at once.

For correlated contrasts that tail is a multivariate normal one. It is estimated by spherical-radial
quasi-Monte Carlo (Genz and Bretz 2009), with a control variate whose tail is known: the same
contrasts of independent means, or else independent contrasts. In a one-way or a balanced design the
control variate is the answer.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from math import factorial
from typing import Any

import numpy as np
from scipy import special

from linreg.arrays import Array, Floats, Integers, norms
from linreg.inference.distributions import critical_value
from linreg.solve.least_squares import svd
from linreg.threads import one_thread

HEIGHTS = np.linspace(0, 7, 141)
DEGREE = 7  # of the spline between them, which keeps nine decimals
BLOCK_NUMBERS = 100_000
STANDARD_ERROR = 1.5e-5  # at which the fourth decimal is safe; relaxed past 100 contrasts
MAX_PRODUCTS = 2_000_000_000  # directions times contrasts: some seconds of work
REPLICATES = 8
BINS = 1024
QUANTILES = 2**18  # of the normal, in a table: computing each would take most of the time
MAX_VARIANCE_RATIO = 1e4  # of the control's means, so that one grid resolves them all


@dataclass(frozen=True, eq=False)
class LargestT:
    normal_tails: Floats  # P(max |Z| > height), at each of the HEIGHTS
    count: int  # of statistics
    df: float

    def tail(self, t: Floats) -> Floats:
        blocks = len(t) * len(self._log_ratios) // BLOCK_NUMBERS + 1
        return np.concatenate([self._tail(part) for part in np.array_split(np.abs(t), blocks)])

    def critical_value(self, level: float) -> float:
        """It lies between that of one test and Bonferroni's."""
        from scipy.optimize import brentq

        low = 0.99 * critical_value(level, self.df)
        high = 1.01 * critical_value(1 - (1 - level) / self.count, self.df)
        return brentq(lambda t: self._tail(np.array([t]))[0] - (1 - level), low, high, xtol=1e-10)

    def _tail(self, t: Floats) -> Floats:
        t = np.minimum(t, 1e150)[:, None]
        if self.df == np.inf:
            return self._normal_tail(t[:, 0])
        # A large t mostly comes of a small S. The nodes follow it, so tiny tails keep their digits.
        log_ratios = self._log_ratios - np.log1p(t * t / self.df) / 2
        terms = self._density(log_ratios) * self._normal_tail(t * np.exp(log_ratios))
        return np.minimum(terms.sum(axis=1) / self._density(self._log_ratios).sum(), 1.0)

    def _normal_tail(self, z: Floats) -> Floats:
        multiple = np.exp(self._log_multiple(np.minimum(z, HEIGHTS[-1])))
        return np.minimum(2 * special.ndtr(-z) * multiple, 1.0)

    def _density(self, log_ratios: Floats) -> Floats:
        """That of log S, but for a constant."""
        return np.exp(self.df * (log_ratios - np.expm1(2 * log_ratios) / 2))

    @cached_property
    def _log_multiple(self) -> Any:
        """The tail as a multiple of one test's is smooth, and levels off at the count."""
        from scipy.interpolate import PPoly, make_interp_spline

        multiples = self.normal_tails / (2 * special.ndtr(-HEIGHTS))
        spline = make_interp_spline(HEIGHTS, np.log(np.clip(multiples, 1, self.count)), k=DEGREE)
        # As a Taylor polynomial at each height, it is several times as quick to evaluate.
        taylor = [spline(HEIGHTS[:-1], order) / factorial(order) for order in range(DEGREE, -1, -1)]
        return PPoly(taylor, HEIGHTS)

    @cached_property
    def _log_ratios(self) -> Floats:
        """Even steps in log S, on which the trapezoid rule converges geometrically."""
        if self.df == np.inf:
            return np.zeros(1)
        spread = (2 * self.df) ** -0.5
        least, most = -25 / self.df - 9 * spread, min(9 * spread, np.log1p(12 * spread))
        return np.arange(least, most, min(spread / 2, 0.04))


def range_tails(means: float) -> Floats:
    """The normal tails for all pairs of independent means of equal variance, as in Tukey (1953).

    Given that the largest mean is z, the range is wide unless all the others are near z.
    """
    step, ranges = 0.0625, np.sqrt(2) * HEIGHTS[:, None]
    z = np.arange(-7, 11, step)
    below = special.ndtr(z)
    largest = means * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) * below ** (means - 1)
    wide = -np.expm1(special.xlog1py(means - 1, -np.minimum(special.ndtr(z - ranges) / below, 1)))
    return step * wide @ largest


def correlated_tails(weights: Floats, root: Floats) -> tuple[Floats, float]:
    """The tails at the HEIGHTS, and their standard error.

    The contrasts have a row each in `weights`, and in the `root` of their covariance.
    """
    control, tails = _control_variate(weights, root @ root.T)
    control, root = _unit_rows(control), _unit_rows(root)
    if np.allclose(control @ control.T, root @ root.T, rtol=0, atol=1e-7):
        return tails, 0.0
    # The rotation of the contrasts nearest to the control variate has the least to average.
    left, _, right = svd(root.T @ control)
    with one_thread(BLOCK_NUMBERS):  # thousands of small products, which threads slow down
        return _averaged(_unit_rows(root @ left @ right), control, tails)


def _unit_rows(matrix: Floats) -> Floats:
    return matrix / norms(matrix, axis=1)[:, None]


def _control_variate(weights: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The root of the control variate's covariance, and its tails."""
    weights = weights[:, weights.any(axis=0)]
    count, means = weights.shape
    if (np.count_nonzero(weights, axis=1) == 2).all() and not weights.sum(axis=1).any():
        pairs = weights.nonzero()[1].reshape(count, 2)
        if count == means - 1 == np.linalg.matrix_rank(weights):  # the pairs form a tree
            spreads = _nearest_spreads(weights, covariance)
            return _principal(weights * spreads), _tree_tails(pairs, spreads)
        if count == means * (means - 1) / 2 == len(np.unique(pairs, axis=0)):
            return _principal(weights), range_tails(means)
    return np.eye(count), -np.expm1(special.xlog1py(count, -2 * special.ndtr(-HEIGHTS)))


def _principal(differences: Floats) -> Floats:
    """Differences span one dimension fewer than their means."""
    axes, lengths, _ = svd(_unit_rows(differences))
    return (axes * lengths)[:, : differences.shape[1] - 1]


def _nearest_spreads(weights: Floats, covariance: Floats) -> Floats:
    """The standard deviations of independent means whose contrasts come nearest to these."""
    targets = np.einsum("ij,ij->j", weights, covariance @ weights)
    variances = np.linalg.lstsq(np.square(weights.T @ weights), targets, rcond=None)[0]
    return np.sqrt(np.maximum(variances / variances.max(), 1 / MAX_VARIANCE_RATIO))


def _tree_tails(pairs: Integers, spreads: Floats) -> Floats:
    """Integrate out one leaf at a time, as for each against a control or each against the next.

    A leaf is within reach of its neighbour's value x with a probability that is its density
    convolved with a box. That is a product with a sinc, after a Fourier transform.
    """
    step = spreads.min() / 3
    x = step * (np.arange(size := 2 ** int(np.log2(40 / step) + 1)) - size / 2)
    frequencies = np.fft.rfftfreq(size, step)
    obeyed: dict[int, Floats] = {}  # by height and x: the chance that a mean's leaves are in reach

    def density(mean: int) -> Floats:
        normal = np.exp(-np.square(x / spreads[mean]) / 2)
        return normal / normal.sum() * obeyed.pop(mean, 1.0)

    while len(pairs):
        row, side = np.argwhere(np.bincount(pairs.ravel())[pairs] == 1)[0]
        leaf, neighbour = pairs[row, side], pairs[row, 1 - side]
        widths = 2 * np.hypot(spreads[leaf], spreads[neighbour]) * HEIGHTS[:, None]
        box = widths / step * np.sinc(widths * frequencies)
        within = np.fft.irfft(np.fft.rfft(density(leaf)) * box)
        obeyed[neighbour] = obeyed.get(neighbour, 1.0) * within
        pairs = np.delete(pairs, row, axis=0)
    return 1 - density(neighbour).sum(axis=1)


def _averaged(root: Floats, control: Floats, control_tails: Floats) -> tuple[Floats, float]:
    """A normal vector is a direction times a chi-distributed length, whose tail is known.

    So a direction matters only by its reach, the largest contrast at length 1, and one histogram
    of reaches gives the tail at every height. The directions are doubled until replicates agree.
    """
    from scipy.stats import qmc

    count, dimensions = root.shape
    reaches = np.linspace(1e-9, 1, BINS + 1)[:, None]
    beyond = special.chdtrc(dimensions, np.square(HEIGHTS / reaches))
    # A replicate sees the same directions as the others, turned by a rotation of its own.
    normal = np.random.default_rng(0).normal(size=(REPLICATES, dimensions, dimensions))
    both, rotations = np.stack([root, control])[:, None], np.linalg.qr(normal).Q
    turned = (BINS * both @ rotations).astype(np.float32)
    stream, quantiles = qmc.Sobol(dimensions, seed=0), _normal_quantiles()
    block = 2 ** int(np.log2(max(4 * BLOCK_NUMBERS / max(count, 64), 256)))
    tolerance = STANDARD_ERROR * max(count / 100, 1)
    counts, drawn = np.zeros((2, REPLICATES, BINS + 1)), 0
    while True:
        for _ in range(max(drawn // block, 1)):
            directions = quantiles[(QUANTILES * stream.random(block).T).astype(np.intp, order="C")]
            directions /= np.sqrt(np.einsum("ij,ij->j", directions, directions))
            for each in np.ndindex(2, REPLICATES):
                counts[each] += _histogram(np.abs(turned[each] @ directions).max(axis=0))
            drawn += block
        plain, of_control = counts @ beyond / drawn
        tails = min(plain, plain - of_control + control_tails, key=_standard_error)
        error = _standard_error(tails)
        if error < tolerance or 2 * drawn * REPLICATES * count > MAX_PRODUCTS:
            return tails.mean(axis=0), error


@cache
def _normal_quantiles() -> Floats:
    return special.ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES).astype(np.float32)


def _histogram(reaches: Floats) -> Array:
    """Each is shared by the bins on either side, so that nearly equal reaches nearly cancel."""
    below = np.minimum(reaches.astype(np.intp), BINS - 1)
    passed_on = np.bincount(below, reaches - below, BINS + 1)
    return np.bincount(below, minlength=BINS + 1) - np.diff(passed_on, prepend=0)


def _standard_error(replicates: Floats) -> float:
    return float(replicates.std(axis=0, ddof=1).max() / np.sqrt(len(replicates)))
