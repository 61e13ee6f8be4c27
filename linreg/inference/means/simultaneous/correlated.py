"""The normal tail of the largest of correlated contrasts, which makes the multivariate t.

The contrasts have a twin whose tail is known: the same contrasts of independent means, or else
independent contrasts. In a one-way or a balanced design the twin is the answer. Otherwise the
small difference between the two is averaged over a fixed, evenly spread set of directions.
"""

import numpy as np
from scipy import special

from linreg.arrays import Floats, Integers, norms
from linreg.inference.means.simultaneous.largest_t import BLOCK_NUMBERS, HEIGHTS, range_tails
from linreg.threads import one_thread

STANDARD_ERROR = 1.5e-5  # at which the fourth decimal is safe
MOST_NUMBERS = 2_000_000_000  # directions times contrasts: some seconds of work
REPLICATES = 8
BINS = 1024
QUANTILES = 2**18  # of the normal, in a table: computing each would take most of the time
VARIANCE_RATIO = 1e4  # the most between the twin's means, so that one grid resolves them all


def correlated_tails(weights: Floats, root: Floats) -> tuple[Floats, float]:
    """The tails at the HEIGHTS, and their standard error.

    The contrasts have a row each in `weights`, and in the `root` of their covariance.
    """
    twin, tails = _twin(weights, root @ root.T)
    twin, root = _unit_rows(twin), _unit_rows(root)
    if np.allclose(twin @ twin.T, root @ root.T, rtol=0, atol=1e-7):
        return tails, 0.0
    # The rotation of the contrasts that lies nearest to the twin has the least to average.
    left, _, right = np.linalg.svd(root.T @ twin, full_matrices=False)
    with one_thread(BLOCK_NUMBERS):  # thousands of small products, which threads slow down
        return _averaged(_unit_rows(root @ left @ right), twin, tails)


def _unit_rows(matrix: Floats) -> Floats:
    return matrix / norms(matrix, axis=1)[:, None]


def _twin(weights: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The root of the twin's covariance, and its tails."""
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
    axes, lengths, _ = np.linalg.svd(_unit_rows(differences), full_matrices=False)
    return (axes * lengths)[:, : differences.shape[1] - 1]


def _nearest_spreads(weights: Floats, covariance: Floats) -> Floats:
    """The standard deviations of independent means whose contrasts come nearest to these."""
    targets = np.einsum("ij,ij->j", weights, covariance @ weights)
    variances = np.linalg.lstsq(np.square(weights.T @ weights), targets, rcond=None)[0]
    return np.sqrt(np.maximum(variances / variances.max(), 1 / VARIANCE_RATIO))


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


def _averaged(root: Floats, twin: Floats, twin_tails: Floats) -> tuple[Floats, float]:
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
    turned = (BINS * np.stack([root, twin])[:, None] @ np.linalg.qr(normal)[0]).astype(np.float32)
    quantiles = special.ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES).astype(np.float32)
    stream = qmc.Sobol(dimensions, seed=0)
    block = 2 ** int(np.log2(max(4 * BLOCK_NUMBERS / max(count, 64), 256)))
    counts, drawn = np.zeros((2, REPLICATES, BINS + 1)), 0
    while True:
        for _ in range(max(drawn // block, 1)):
            directions = quantiles[(QUANTILES * stream.random(block).T).astype(np.intp, order="C")]
            directions /= np.sqrt(np.einsum("ij,ij->j", directions, directions))
            for each in np.ndindex(2, REPLICATES):
                bins = np.rint(np.abs(turned[each] @ directions).max(axis=0)).astype(int)
                counts[each] += np.bincount(bins, minlength=BINS + 1)
            drawn += block
        plain, of_twin = counts @ beyond / drawn
        tails = min(plain, plain - of_twin + twin_tails, key=_standard_error)
        error = _standard_error(tails)
        if error < STANDARD_ERROR or 2 * drawn * REPLICATES * count > MOST_NUMBERS:
            return tails.mean(axis=0), error


def _standard_error(replicates: Floats) -> float:
    return float(replicates.std(axis=0, ddof=1).max() / np.sqrt(len(replicates)))
