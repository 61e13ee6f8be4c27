"""The set of whole terms of each size that has the lowest information criterion.

For any family the search is by branch and bound. No submodel has a higher likelihood than its
parent, so a branch is cut when the parent's likelihood, with the least charge that a submodel of
each size could pay, beats none of the best so far. Terms that matter most are dropped first,
which gives the large branches the worst parents.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np

from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.inference.marginal import containing
from linreg.inference.wald import wald_for_dropping
from linreg.progress import progress
from linreg.selection.criteria import Criteria
from linreg.selection.pool import Pool
from linreg.selection.subsets import Rules, searched

MAX_SUBSETS = 2**30

Terms = tuple[int, ...]


def best_linear(full: Fit, charge: float, nvmax: int) -> list[Terms]:
    """The least RSS may not win where terms differ in width, so runners-up are looked at too."""
    widths = np.sort(np.bincount(full.design.assign + 1, minlength=1)[1:])
    least_ranks = full.design.intercept + np.cumsum(
        np.ones_like(widths) if len(full.aliased) else widths
    )
    nbest = 1
    while True:
        found = searched(full.data, full.triangle, Rules(nvmax=nvmax, nbest=nbest, by_term=True))
        scores = np.nan_to_num(Criteria(found).likelihood(charge), nan=np.inf, neginf=-1e300)
        floors = scores - charge * (found.ranks - least_ranks[found.size - 1])
        sizes = [np.flatnonzero(found.size == size) for size in np.unique(found.size)]
        if all(len(rows) < nbest or floors[rows[-1]] >= scores[rows].min() for rows in sizes):
            winners = [rows[scores[rows].argmin()] for rows in sizes if scores[rows].min() < np.inf]
            return [(), *(tuple(np.flatnonzero(found.which[row])) for row in winners)]
        nbest *= 4


def best_generalized(full: Fit, charge: float, nvmax: int) -> list[Terms]:
    n_terms = len(full.design.terms)
    if sum(comb(n_terms, size) for size in range(nvmax + 1)) > MAX_SUBSETS:
        raise LinregError(
            f"An exhaustive search of {n_terms} terms is too large for a glm: the limit is "
            f"{MAX_SUBSETS:,} subsets. Lower nvmax, or use step(direction='forward')."
        )
    with progress("Fits") as advance:
        tree = _Tree(
            Pool(full.spec, full), charge, nvmax, containing(full.design.plain_terms), {}, advance
        )
        tree.descend(tuple(range(n_terms)), frozenset(), full)
    return [terms for _, (_, terms) in sorted(tree.best.items())]


@dataclass(frozen=True, eq=False)
class _Tree:
    pool: Pool
    charge: float
    nvmax: int
    relatives: list[frozenset[int]]
    best: dict[int, tuple[float, Terms]]  # by size
    advance: Callable[[float], None]

    def descend(self, terms: Terms, fixed: frozenset[int], fit: Fit) -> None:
        """Visit `terms`, and then each of its subsets that has all the `fixed` ones."""
        self.advance(1)
        misfit = -2 * fit.loglik if self.charge else fit.deviance
        score = misfit + self.charge * fit.rank
        if len(terms) <= self.nvmax and score < self.best.get(len(terms), (np.inf,))[0]:
            self.best[len(terms)] = score, terms
        widths = dict(zip(terms, np.bincount(fit.design.assign + 1, minlength=1)[1:], strict=True))
        if len(fit.aliased):  # then a term may cost nothing
            widths = dict.fromkeys(terms, 0)
        free = {
            t: wald_for_dropping(fit, fit.solution.inverse, [i])[0]
            for i, t in enumerate(terms)
            if t not in fixed
        }
        order = sorted(free, key=free.__getitem__, reverse=True)
        for position in reversed(range(len(order))):  # the small branches find good subsets early
            kept, dropped = (
                fixed.union(order[:position]),
                {order[position]} | self.relatives[order[position]],
            )
            child = tuple(term for term in terms if term not in dropped)
            if len(kept) == self.nvmax and not any(
                self.relatives[t] & kept for t in terms if t not in kept
            ):
                child = tuple(sorted(kept))
            if not kept & dropped and self._may_improve(misfit, child, kept, widths):
                design = self.pool.design(self.pool.data.design.plain_terms[term] for term in child)
                self.descend(child, kept, self.pool.fit(design, near=fit))

    def _may_improve(
        self, misfit: float, terms: Terms, fixed: frozenset[int], widths: dict[int, int]
    ) -> bool:
        others = sorted(widths[term] for term in terms if term not in fixed)
        least_rank = self.pool.data.design.intercept + sum(widths[term] for term in fixed)
        return any(
            misfit + self.charge * (least_rank + sum(others[: size - len(fixed)]))
            < self.best.get(size, (np.inf,))[0]
            for size in range(len(fixed), min(len(terms), self.nvmax) + 1)
        )
