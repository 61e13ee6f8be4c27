"""Exhaustive search by branch and bound."""

from collections import defaultdict
from math import comb

import numpy as np

from linreg.arrays import Integers
from linreg.errors import LinregError
from linreg.progress import progress
from linreg.solve.least_squares import null_space
from linreg.solve.subsets.inverses import Inverses
from linreg.solve.subsets.leaders import Leaders
from linreg.solve.subsets.problem import MAX_INFLATION, Problem, Scored
from linreg.solve.subsets.stepwise import backward, forward
from linreg.solve.subsets.triangles import Triangles, batch
from linreg.solve.triangle import triangular

MAX_CANDIDATES = 60
MAX_SUBSETS = 2_000_000_000
BATCH_NUMBERS = 200_000


def exhaustive(problem: Problem, nvmax: int, nbest: int) -> list[Scored]:
    forced = problem.fit(problem.forced) if problem.forced.any() else None
    spare = problem.full.rank - (forced.rank if forced else 0)
    n_forced = int(problem.forced.sum())
    nvmax = min(nvmax, n_forced + spare)
    _check_limit(problem.count - n_forced, nvmax - n_forced, spare)
    leaders = Leaders(problem, nvmax, nbest)
    path = forward(problem, nvmax, nbest)
    for rss, subset in path:
        leaders.enter(subset, rss if problem.sound else None)
    if problem.count > 24 and problem.count <= 100:
        for rss, subset in backward(problem, nvmax, nbest):
            leaders.enter(subset)
    if nvmax > n_forced:
        _explore(_root(problem, path, forced), leaders)
    return leaders.found()


def _check_limit(count, room, rank):
    subsets = sum(comb(count, size) for size in range(room + 1))
    if subsets > MAX_SUBSETS and (
        count > MAX_CANDIDATES or comb(count, min(rank, count)) > MAX_SUBSETS
    ):
        raise LinregError('Too many subsets. Lower nvmax or use method="forward".')


def _root(problem, path, forced):
    owner, full = problem.owner, problem.full
    importance = np.sum([subset for _, subset in path], axis=0)
    troubled = np.zeros(problem.count, dtype=bool)
    if not problem.sound:
        troubled[owner[full.kept[np.square(full.inverse).sum(axis=1) >= MAX_INFLATION]]] = True
        troubled[owner[(np.abs(null_space(problem.matrix, full)) > 1e-13).any(axis=1)]] = True
    priority = np.where(troubled & problem.grouped, 0, importance + len(path) * problem.widths)
    columns = np.lexsort((owner, -priority[owner], ~troubled[owner]))
    columns = columns[~problem.forced[owner[columns]]]
    first = forced.kept if forced else columns[:0]
    factor = triangular(problem.matrix[:, [*first, *columns, -1]])[len(first) :, len(first) :]
    largest = problem.forced | (problem.widths > 0)
    return batch(factor[None], columns, problem.forced[None], largest[None])


def _explore(root, leaders):
    waiting = defaultdict(list)
    waiting[len(root.matrix), True].append(root)
    with progress("Exhaustive search") as advance:
        while waiting:
            full = [k for k, v in waiting.items() if sum(b.matrix.size for b in v) >= BATCH_NUMBERS]
            batches = waiting.pop(min(full) if full else max(waiting))
            branches = batches[0]
            if len(batches) > 1:
                branches = type(branches)(*(np.concatenate(p, axis=-1) for p in zip(*batches)))
            count = branches.matrix.shape[-1]
            if branches.matrix.size >= 2 * BATCH_NUMBERS and count > 1:
                key = len(branches.matrix), isinstance(branches, Triangles)
                waiting[key].append(type(branches)(*(p[..., : count // 2] for p in branches)))
                branches = type(branches)(*(p[..., count // 2 :] for p in branches))
            for child in branches.split(leaders):
                if child.matrix.shape[-1] and len(child.matrix) > 1:
                    waiting[len(child.matrix), isinstance(child, Triangles)].append(child)
            advance(branches.matrix.shape[-1])
