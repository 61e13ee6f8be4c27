"""Draw folds and resamples as the R function that a call stands for draws them.

Each `as_...` gives the fold of each row, from 0, and uses up as much of R's stream as R does.
"""

from collections.abc import Callable, Iterator

import numpy as np

from linreg.arrays import Integers
from linreg.errors import LinregError, warn, whole_number
from linreg.random_stream import RandomStream

Seed = int | RandomStream
Dealing = Callable[[RandomStream, int, int], Integers]  # given the numbers of rows and of folds
Resampler = Callable[[int, int, int], Iterator[Integers]]  # see `resampler`

MOST_DRAWS_HELD = 10**9
DRAWS_AT_ONCE = 2**20


def as_cv_glm(stream: RandomStream, n_rows: int, count: int) -> Integers:
    """boot's cv.glm moves the count to the nearest that makes folds of about one size."""
    even = np.round(n_rows / np.arange(1, n_rows // 2 + 1))
    if (nearest := int(even[np.abs(even - count).argmin()])) != count:
        warn(f"As R's cv.glm does with {n_rows:,} rows, this uses {nearest} folds, not {count}.")
    return stream.sample(-(-n_rows // nearest) * nearest, n_rows) % nearest


def as_cv_glmnet(stream: RandomStream, n_rows: int, count: int) -> Integers:
    """`sample(rep(1:count, length = n_rows))`, which the book also writes for subset searches."""
    return stream.sample(n_rows) % count


def as_pls(stream: RandomStream, n_rows: int, count: int) -> Integers:
    """The shuffled rows are dealt like cards."""
    return np.argsort(stream.sample(n_rows)) % count


def resampler(seed: Seed) -> Resampler:
    """A function of (n, size, count) that gives `count` arrays of `size` positions below n."""
    if isinstance(seed, RandomStream):
        return lambda n, size, count: _as_boot(seed, n, size, count)
    random = np.random.default_rng(whole_seed(seed))
    return lambda n, size, count: (random.integers(n, size=size) for _ in range(count))


def whole_seed(seed: Seed) -> int:
    try:
        return whole_number("seed", seed, least=0)
    except LinregError as error:
        raise LinregError(f"{error} For R's random numbers, pass set_seed(1).") from None


def _as_boot(stream: RandomStream, n: int, size: int, count: int) -> Iterator[Integers]:
    """R draws the first row of every resample, then the second, so all must be held at once."""
    if size * count > MOST_DRAWS_HELD:
        raise LinregError(
            f"R's stream draws all the resamples at once, and {count:,} of {size:,} rows are more "
            f"than {MOST_DRAWS_HELD:,} draws. Lower R, or give a whole number as seed."
        )
    drawn = np.empty(size * count, np.min_scalar_type(n))
    for part in np.split(drawn, range(DRAWS_AT_ONCE, len(drawn), DRAWS_AT_ONCE)):
        part[:] = stream.sample(n, len(part), replace=True)
    return (rows.astype(np.intp) for rows in drawn.reshape(size, count).T)
