"""Exhaustive search by branch and bound (Furnival and Wilson 1974).

A branch is every subset between a smallest and a largest. With candidates a, b, c, d:

    {} to {a b c d}   splits on a into   {a} to {a b c d}   and   {} to {b c d}

No subset fits better than a larger one that contains it. So if {b c d} has an RSS of 90, and
subsets of sizes 1, 2 and 3 with RSS 80, 60 and 50 are known, the second half cannot beat these
incumbents, and is pruned. Forward search supplies the first incumbents.

Branches with the same number of undecided columns are split together, as one NumPy batch.
`triangles`, `inverses` and `pairs` have the arithmetic.
"""

from collections import defaultdict
from math import comb

import numpy as np

from linreg.arrays import Array, Integers, Mask
from linreg.errors import LinregError
from linreg.kinds.subsets.solve.incumbents import Incumbents
from linreg.kinds.subsets.solve.inverses import Inverses
from linreg.kinds.subsets.solve.problem import ScoredSubset, SubsetProblem, inflated
from linreg.kinds.subsets.solve.stepwise import forward
from linreg.kinds.subsets.solve.triangles import Triangles
from linreg.progress import progress
from linreg.solve.least_squares import ARITHMETIC_NOISE, null_space
from linreg.solve.triangle import triangular

MAX_CANDIDATES = 60  # up to here, pruning keeps the work within reach
MAX_SUBSETS = 1_000_000_000  # the limit where pruning cannot be relied on
BATCH_NUMBERS = 100_000  # enough to hide the cost of a NumPy call, and few enough for the cache

Batch = Triangles | Inverses


def exhaustive(problem: SubsetProblem, nvmax: int, nbest: int) -> list[ScoredSubset]:
    if problem.grouped and problem.well_conditioned:
        problem = problem.orthonormal()
    n_forced = int(problem.forced.sum())
    base = problem.fit(problem.forced).kept if n_forced else np.arange(0)
    rank = min(problem.rank - len(base), problem.count - n_forced)
    n_free = min(nvmax - n_forced, rank)
    _check_limit(int((problem.usable > problem.forced).sum()), n_free, rank)

    incumbents = Incumbents(problem, n_forced + n_free, nbest)
    path = forward(problem, incumbents.nvmax, nbest)
    for rss, subset in path:
        incumbents.enter(subset, rss if problem.well_conditioned else None)
    if n_free > (0 if problem.penalty else 1):  # forward search has the single step of least RSS
        _explore(_root(problem, base, _order(problem, path)), incumbents)
    return incumbents.found()


def _check_limit(count: int, n_free: int, rank: int) -> None:
    """Bounds say nothing until a branch is down to `rank` candidates, as when p > n."""
    if count <= MAX_CANDIDATES and comb(count, min(rank, count)) <= MAX_SUBSETS:
        return
    subsets = 0
    for size in range(1, n_free + 1):
        subsets += comb(count, size)
        if subsets > MAX_SUBSETS:
            dependent = f" of rank {rank}" if rank < count else ""
            raise LinregError(
                f"An exhaustive search of {count} predictors{dependent} for subsets of up to "
                f"{n_free} of them would face more than {MAX_SUBSETS:,} subsets. Set nvmax to "
                f'choose at most {size - 1} of them, or use method="forward" in regsubsets.'
            )


def _order(problem: SubsetProblem, path: list[ScoredSubset]) -> Integers:
    """The unforced columns, in the order in which triangles decide them.

    First come the candidates that keep a branch from being inverted, then the wide ones that
    keep it from trying pairs, then those that forward search took early, then the strongest.
    """
    owner, collinear = problem.owner, _collinear(problem)
    priority = len(path) * problem.widths + np.sum([subset for _, subset in path], axis=0)
    strength = np.bincount(owner, abs(problem.matrix[:, -1] @ problem.matrix)[:-1], problem.count)
    if problem.grouped:  # which of two overlapping groups is redundant depends on their order
        priority[collinear] = strength[collinear] = 0
    columns = np.lexsort((owner, -strength[owner], -priority[owner], ~collinear[owner]))
    return columns[(problem.usable > problem.forced)[owner[columns]]]


def _collinear(problem: SubsetProblem) -> Mask:
    """The candidates that take part in a dependence or a near one."""
    collinear = np.zeros(problem.count, dtype=bool)
    if not problem.well_conditioned:
        dependent, _ = np.nonzero(abs(null_space(problem.matrix, problem.full)) > ARITHMETIC_NOISE)
        collinear[problem.owner[dependent]] = True
        collinear[problem.owner[problem.full.kept[inflated(problem.full)]]] = True
    return collinear


def _root(problem: SubsetProblem, base: Integers, columns: Integers) -> Triangles:
    factor = triangular(problem.matrix[:, [*base, *columns, -1]])[len(base) :, len(base) :]
    parts: list[Array] = [factor, columns, problem.forced, problem.usable | problem.forced]
    return Triangles(*(part[..., None] for part in parts))


def _explore(root: Triangles, incumbents: Incumbents) -> None:
    """Split the deepest full batch, or else the shallowest batch, until none is left.

    The first rule leaves only a few batches waiting at each depth, which bounds the memory.
    The second lets stragglers gather, so that batches stay large.
    """
    waiting: defaultdict[tuple[int, bool], list[Batch]] = defaultdict(list)

    def put(batch: Batch) -> None:
        if len(batch.matrix) > 1 and batch.matrix.size:
            waiting[len(batch.matrix), isinstance(batch, Triangles)].append(batch)

    def is_full(depth: tuple[int, bool]) -> bool:
        return sum(batch.matrix.size for batch in waiting[depth]) >= BATCH_NUMBERS

    put(root)
    with progress("Exhaustive search (branches)") as advance:
        while waiting:
            batch = _joined(waiting.pop(min(filter(is_full, waiting), default=max(waiting))))
            most = max(2 * BATCH_NUMBERS // len(batch.matrix) ** 2, 1)
            if batch.matrix.shape[-1] > most:
                put(_sliced(batch, slice(most, None)))
                batch = _sliced(batch, slice(most))
            for half in batch.split(incumbents):
                put(half)
            advance(batch.matrix.shape[-1])


def _sliced(batch: Batch, branches: slice) -> Batch:
    parts: list[Array] = [part[..., branches] for part in batch]
    return type(batch)(*parts)


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return type(batches[0])(*(np.concatenate(parts, -1) for parts in zip(*batches, strict=True)))
