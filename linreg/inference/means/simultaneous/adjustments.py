"""How each method changes the p-values and the width of the intervals in one family of tests."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.errors import LinregError, one_of
from linreg.inference.adjustment import ADJUSTMENTS, p_adjust
from linreg.inference.distributions import chi_squared_tail, critical_value, f_tail, two_sided
from linreg.inference.means.simultaneous.correlated import correlated_tails
from linreg.inference.means.simultaneous.largest_t import LargestT, range_tails

MOST_CORRELATED = 2_000


class Tests(NamedTuple):
    """A family. Only what the fit can determine belongs to it."""

    statistics: Floats
    df: float
    level: float
    weights: Any  # a sparse row for each test, and a column for each mean
    root: Callable[[], Floats]  # of the means' covariance, which few methods need

    @property
    def size(self) -> int:
        return len(self.statistics)


class Adjusted(NamedTuple):
    p_values: Floats
    multiplier: float  # of a standard error, for the margin of an interval
    note: str = ""


def adjustment(name: Any) -> str:
    return one_of("adjust", name, dict.fromkeys([*SIMULTANEOUS, *ADJUSTMENTS]))


def adjusted(tests: Tests, method: str) -> Adjusted:
    if method == "none" or tests.size < 2:
        return Adjusted(
            two_sided(tests.statistics, tests.df), critical_value(tests.level, tests.df)
        )
    if method in SIMULTANEOUS:
        return SIMULTANEOUS[method](tests)
    # A stepwise method has no intervals of its own, so it gets Bonferroni's.
    return Adjusted(
        p_adjust(two_sided(tests.statistics, tests.df), method),
        critical_value(1 - (1 - tests.level) / tests.size, tests.df),
        f"{method} method for {tests.size:,} tests"
        + ("" if method == "bonferroni" else " (bonferroni for the intervals)"),
    )


def _tukey(tests: Tests) -> Adjusted:
    means = (1 + np.sqrt(1 + 8 * tests.size)) / 2  # so many have this number of pairs
    largest = _studentized_range(means, tests.size, tests.df)
    note = f"tukey method for comparing a family of {means:.4g} estimates"
    return Adjusted(largest.tail(tests.statistics), largest.critical_value(tests.level), note)


@lru_cache(maxsize=8)  # the groups of a table mostly have one size
def _studentized_range(means: float, pairs: int, df: float) -> LargestT:
    return LargestT(range_tails(means), pairs, df)


def _multivariate_t(tests: Tests) -> Adjusted:
    if tests.size > MOST_CORRELATED:
        raise LinregError(
            f"adjust='mvt' takes up to {MOST_CORRELATED:,} tests in a family, and this one has "
            f"{tests.size:,}. Use 'tukey' for all pairs, or 'sidak'."
        )
    tails, error = correlated_tails(tests.weights.toarray(), tests.weights @ tests.root())
    largest = LargestT(tails, tests.size, tests.df)
    accuracy = f", accurate to about {2 * error:.1g}" if 2 * error > 1e-4 else ""
    note = f"mvt method for {tests.size:,} tests{accuracy}"
    return Adjusted(largest.tail(tests.statistics), largest.critical_value(tests.level), note)


def _sidak(tests: Tests) -> Adjusted:
    single = two_sided(tests.statistics, tests.df)
    return Adjusted(
        -np.expm1(special.xlog1py(tests.size, -single)),
        critical_value(tests.level ** (1 / tests.size), tests.df),
        f"sidak method for {tests.size:,} tests",
    )


def _scheffe(tests: Tests) -> Adjusted:
    lengths, axes = np.linalg.eigh((tests.weights.T @ tests.weights).toarray())
    spanned = axes[:, lengths > 1e-12 * lengths.max()].T @ tests.root()
    rank = int(np.linalg.matrix_rank(spanned, 1e-9 * np.abs(spanned).max()))
    squares = np.square(tests.statistics)
    if tests.df == np.inf:
        p_values, bound = chi_squared_tail(squares, rank), special.chdtri(rank, 1 - tests.level)
    else:
        p_values = f_tail(squares / rank, rank, tests.df)
        bound = rank * special.fdtri(rank, tests.df, tests.level)
    return Adjusted(p_values, np.sqrt(bound), f"scheffe method with rank {rank}")


SIMULTANEOUS = {"tukey": _tukey, "mvt": _multivariate_t, "sidak": _sidak, "scheffe": _scheffe}
