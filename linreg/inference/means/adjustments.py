"""How each method changes the p-values and the width of the intervals in one family of tests."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.choices import Adjustment
from linreg.errors import LinregError, one_of
from linreg.inference.adjustment import ADJUSTMENTS, p_adjust
from linreg.inference.distributions import chi_squared_tail, critical_value, f_tail, two_sided
from linreg.inference.means.largest_t import LargestT, correlated_tails, range_tails

MAX_CORRELATED = 2_000


class FamilyOfTests(NamedTuple):
    """Only estimable contrasts belong to a family."""

    statistics: Floats
    df: Floats  # of each test
    level: float
    weights: Any  # a sparse row for each test, and a column for each mean
    root: Callable[[], Floats]  # of the means' covariance, which few methods need

    @property
    def size(self) -> int:
        return len(self.statistics)


class Adjusted(NamedTuple):
    p_values: Floats
    multipliers: Floats  # of the standard errors, for the margins of the intervals
    note: str = ""


def adjustment(name: Any) -> str:
    return one_of("adjust", name, dict.fromkeys([*SIMULTANEOUS, *ADJUSTMENTS]))


def adjusted(tests: FamilyOfTests, method: str) -> Adjusted:
    if method == "none" or tests.size < 2:
        return Adjusted(
            two_sided(tests.statistics, tests.df), critical_value(tests.level, tests.df)
        )
    if method in SIMULTANEOUS:
        return SIMULTANEOUS[method](tests)
    # A stepwise method has no intervals of its own, so it gets Bonferroni's.
    return Adjusted(
        p_adjust(two_sided(tests.statistics, tests.df), cast(Adjustment, method)),
        critical_value(1 - (1 - tests.level) / tests.size, tests.df),
        f"{method} method for {tests.size:,} tests"
        + ("" if method == "bonferroni" else " (bonferroni for the intervals)"),
    )


def _tukey(tests: FamilyOfTests) -> Adjusted:
    """The studentized range, with each pair's own standard error (Kramer 1956)."""
    means = (1 + np.sqrt(1 + 8 * tests.size)) / 2  # so many have this number of pairs
    note = f"tukey method for comparing a family of {means:.4g} estimates"
    return _by_largest(tests, partial(_studentized_range, means, tests.size), note)


def _by_largest(
    tests: FamilyOfTests, largest_on: Callable[[float], LargestT], note: str
) -> Adjusted:
    """As in emmeans, each test is judged as if the whole family had its degrees of freedom."""
    p_values, multipliers = np.empty((2, tests.size))
    for df in np.unique(tests.df).tolist():
        largest, own = largest_on(df), tests.df == df
        p_values[own] = largest.tail(tests.statistics[own])
        multipliers[own] = largest.critical_value(tests.level)
    return Adjusted(p_values, multipliers, note)


@lru_cache(maxsize=8)  # the groups of a table mostly have one size
def _studentized_range(means: float, pairs: int, df: float) -> LargestT:
    return LargestT(range_tails(means), pairs, df)


def _multivariate_t(tests: FamilyOfTests) -> Adjusted:
    """The single-step method of Hothorn, Bretz and Westfall (2008)."""
    if tests.size > MAX_CORRELATED:
        raise LinregError(
            f"adjust='mvt' takes up to {MAX_CORRELATED:,} tests in a family, and this one has "
            f"{tests.size:,}. Use 'tukey' for all pairs, or 'sidak'."
        )
    tails, error = correlated_tails(tests.weights.toarray(), tests.weights @ tests.root())
    accuracy = f", accurate to about {2 * error:.1g}" if 2 * error > 1e-4 else ""
    note = f"mvt method for {tests.size:,} tests{accuracy}"
    return _by_largest(tests, partial(LargestT, tails, tests.size), note)


def _sidak(tests: FamilyOfTests) -> Adjusted:
    """Exact for independent tests, and conservative for others (Sidak 1967)."""
    single = two_sided(tests.statistics, tests.df)
    return Adjusted(
        -np.expm1(special.xlog1py(tests.size, -single)),
        critical_value(tests.level ** (1 / tests.size), tests.df),
        f"sidak method for {tests.size:,} tests",
    )


def _scheffe(tests: FamilyOfTests) -> Adjusted:
    """It covers every contrast in the space that the family spans (Scheffe 1953)."""
    lengths, axes = np.linalg.eigh((tests.weights.T @ tests.weights).toarray())
    spanned = axes[:, lengths > 1e-12 * lengths.max()].T @ tests.root()
    rank = int(np.linalg.matrix_rank(spanned, 1e-9 * np.abs(spanned).max()))
    squares = np.square(tests.statistics)
    df, is_z = tests.df, tests.df == np.inf
    p_values = np.where(is_z, chi_squared_tail(squares, rank), f_tail(squares / rank, rank, df))
    bound = np.where(
        is_z, special.chdtri(rank, 1 - tests.level), rank * special.fdtri(rank, df, tests.level)
    )
    return Adjusted(p_values, np.sqrt(bound), f"scheffe method with rank {rank}")


SIMULTANEOUS = {"tukey": _tukey, "mvt": _multivariate_t, "sidak": _sidak, "scheffe": _scheffe}
