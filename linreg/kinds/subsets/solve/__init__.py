"""The best subsets of each size, by exhaustive, forward or backward search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linreg.arrays import Floats, Integers, Mask
from linreg.errors import LinregError, one_of, whole_number
from linreg.kinds.subsets.solve import exhaustive, stepwise
from linreg.kinds.subsets.solve.problem import RankPenalty, Requirements, subset_problem

METHODS = {
    "exhaustive": exhaustive.exhaustive,
    "forward": stepwise.forward,
    "backward": stepwise.backward,
}


@dataclass(frozen=True, eq=False)
class Subsets:
    """One row per subset, sorted by size and then by RSS."""

    which: Mask  # one column per candidate
    size: Integers
    rss: Floats


def search(
    matrix: Floats,
    *,
    method: str,
    nvmax: int | None,
    nbest: int = 1,
    groups: Sequence[Sequence[int]] | None = None,
    forced: Sequence[int] = (),
    requires: Requirements | None = None,
    noise: Floats | None = None,
    penalty: RankPenalty | None = None,
) -> Subsets:
    """The `nbest` subsets of each size up to `nvmax` that best explain the last column.

    `matrix` has the cross-products of the weighted [X y], with any intercept projected out, and
    `noise` is the rounding level of each column of X. The candidates are `groups` of columns, by
    default one column each. Those in `forced` are always in and count toward the size, and
    those in `requires[j]` are in whenever j is. The empty subset is not reported. Only an
    exhaustive search heeds a `penalty`.

    >>> rows = np.array([[1.0, 0, 1, 2], [0, 1, 1, 2], [0, 0, 1, 0], [0, 0, 0, 1]])
    >>> search(rows, method="exhaustive", nvmax=2).which.astype(int)
    array([[0, 0, 1],
           [1, 1, 0]])
    """
    run = METHODS[one_of("method", method, METHODS)]
    problem = subset_problem(matrix, groups, forced, requires, noise)
    if penalty and problem.grouped:  # or else all the subsets of a size pay the same
        problem = replace(problem, penalty=penalty)
    largest = problem.count if nvmax is None else whole_number("nvmax", nvmax)
    if largest < problem.forced.sum():
        raise LinregError(
            f"nvmax is {largest}, but {problem.forced.sum()} predictors are forced in and count "
            "toward the size. Raise nvmax or force fewer."
        )
    found = run(problem, min(largest, problem.count), whole_number("nbest", nbest))
    which = np.array([subset for _, subset in found], bool).reshape(len(found), problem.count)
    size, rss = which.sum(axis=1), np.array([rss for rss, _ in found])
    order = np.lexsort((rss, size))
    order = order[size[order] > 0]
    with np.errstate(over="ignore"):
        return Subsets(which[order], size[order], rss[order] * problem.scale * problem.scale)
