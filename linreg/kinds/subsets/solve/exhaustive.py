"""Exhaustive search by branch and bound.

A branch is every subset between a smallest and a largest. With candidates a, b, c, d:

    {} to {a b c d}   splits on a into   {a} to {a b c d}   and   {} to {b c d}

No subset fits better than a larger one that contains it. So if {b c d} has an RSS of 90, and
subsets of sizes 1, 2 and 3 with RSS 80, 60 and 50 are known, the second half holds no leader and
is never opened. Forward search supplies the first leaders, and they improve along the way.

Branches with the same number of undecided columns are split together, as one NumPy batch.
`triangles`, `inverses` and `pairs` have the arithmetic.
"""

from collections import defaultdict
from math import comb

import numpy as np

from linreg.arrays import Array, Integers, Mask
from linreg.errors import LinregError
from linreg.kinds.subsets.solve.inverses import Inverses
from linreg.kinds.subsets.solve.leaders import Leaders
from linreg.kinds.subsets.solve.problem import Problem, Scored, inflated
from linreg.kinds.subsets.solve.stepwise import forward
from linreg.kinds.subsets.solve.triangles import Triangles
from linreg.progress import progress
from linreg.solve.least_squares import ARITHMETIC_NOISE, null_space
from linreg.solve.triangle import triangular

MAX_CANDIDATES = 60  # for bounds to be trusted to cut the work down
MAX_SUBSETS = 1_000_000_000  # where they are not
BATCH_NUMBERS = 100_000  # enough to hide the cost of a NumPy call, and few enough for the cache

Batch = Triangles | Inverses


def exhaustive(problem: Problem, nvmax: int, nbest: int) -> list[Scored]:
    if problem.grouped and problem.sound:
        problem = problem.orthonormal()
    n_forced = int(problem.forced.sum())
    base = problem.fit(problem.forced).kept if n_forced else np.arange(0)
    rank = min(problem.rank - len(base), problem.count - n_forced)
    room = min(nvmax - n_forced, rank)
    _check_limit(int((problem.usable > problem.forced).sum()), room, rank)

    leaders = Leaders(problem, n_forced + room, nbest)
    path = forward(problem, leaders.nvmax, nbest)
    for rss, subset in path:
        leaders.enter(subset, rss if problem.sound else None)
    if room > (0 if problem.charge else 1):  # forward search has the single step of least RSS
        _explore(_root(problem, base, _order(problem, path)), leaders)
    return leaders.found()


def _check_limit(count: int, room: int, rank: int) -> None:
    """Bounds say nothing until a branch is down to `rank` candidates, as when p > n."""
    if count <= MAX_CANDIDATES and comb(count, min(rank, count)) <= MAX_SUBSETS:
        return
    subsets = 0
    for size in range(1, room + 1):
        subsets += comb(count, size)
        if subsets > MAX_SUBSETS:
            dependent = f" of rank {rank}" if rank < count else ""
            raise LinregError(
                f"An exhaustive search of {count} predictors{dependent} for subsets of up to "
                f"{room} of them would face more than {MAX_SUBSETS:,} subsets. Set nvmax to "
                f'choose at most {size - 1} of them, or use method="forward" in regsubsets.'
            )


def _order(problem: Problem, path: list[Scored]) -> Integers:
    """The unforced columns, in the order in which triangles decide them.

    First come the candidates that keep a branch from being inverted, then the wide ones that
    keep it from trying pairs, then those that forward search took early, then the strongest.
    """
    owner, troubled = problem.owner, _troubled(problem)
    priority = len(path) * problem.widths + np.sum([subset for _, subset in path], axis=0)
    strength = np.bincount(owner, abs(problem.matrix[:, -1] @ problem.matrix)[:-1], problem.count)
    if problem.grouped:  # which of two overlapping groups is idle depends on their order
        priority[troubled] = strength[troubled] = 0
    columns = np.lexsort((owner, -strength[owner], -priority[owner], ~troubled[owner]))
    return columns[(problem.usable > problem.forced)[owner[columns]]]


def _troubled(problem: Problem) -> Mask:
    """The candidates that take part in a dependence or a near one."""
    troubled = np.zeros(problem.count, dtype=bool)
    if not problem.sound:
        dependent, _ = np.nonzero(abs(null_space(problem.matrix, problem.full)) > ARITHMETIC_NOISE)
        troubled[problem.owner[dependent]] = True
        troubled[problem.owner[problem.full.kept[inflated(problem.full)]]] = True
    return troubled


def _root(problem: Problem, base: Integers, columns: Integers) -> Triangles:
    factor = triangular(problem.matrix[:, [*base, *columns, -1]])[len(base) :, len(base) :]
    parts: list[Array] = [factor, columns, problem.forced, problem.usable | problem.forced]
    return Triangles(*(part[..., None] for part in parts))


def _explore(root: Triangles, leaders: Leaders) -> None:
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
            for half in batch.split(leaders):
                put(half)
            advance(batch.matrix.shape[-1])


def _sliced(batch: Batch, branches: slice) -> Batch:
    parts: list[Array] = [part[..., branches] for part in batch]
    return type(batch)(*parts)


def _joined(batches: list[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return type(batches[0])(*(np.concatenate(parts, -1) for parts in zip(*batches, strict=True)))
