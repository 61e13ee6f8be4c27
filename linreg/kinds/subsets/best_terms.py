"""`bestglm`: find the best set of whole terms of each size, and choose among the sizes.

For `y ~ a * b` the sets are {}, {a}, {b}, {a, b} and {a, b, a:b}, because a main effect stays
under its interaction. The best of a size has the lowest criterion: minus twice the log-likelihood,
plus a `penalty` for each coefficient. With no penalty, the criterion is the deviance.
"""

from collections.abc import Callable, Sequence
from math import comb, inf
from typing import Any

import numpy as np
import pandas as pd

from linreg.design.design import Design
from linreg.errors import LinregError, whole_number
from linreg.fitting.fit import Fit
from linreg.fitting.losses import SQUARED_ERROR
from linreg.inference.anova.wald_tests import containing
from linreg.inference.wald import wald_for_terms
from linreg.kinds.subsets.search import Rules, searched
from linreg.kinds.subsets.solve.problem import RankPenalty
from linreg.progress import progress
from linreg.random_stream import Seed
from linreg.report.table import Table
from linreg.selection.pool import on_same_rows, pool_of
from linreg.selection.validation.cross_validation import on_common_rows
from linreg.selection.validation.folds import drawn_once

MANY_TERMS = 30
MAX_SUBSETS = 2**MANY_TERMS  # for a search by refitting

Terms = tuple[int, ...]  # by their positions in the full model


def choose_terms(
    full: Fit, ic: str, nvmax: int | None, folds: Any, seed: Seed
) -> tuple[Fit, Table]:
    """The best fit of all, and a row for the best of each size."""
    terms, pool = full.design.plain_terms, pool_of(full.spec, full)
    if not terms:
        raise LinregError("There are no predictors to choose among. Add some to the formula.")
    most = len(terms) if nvmax is None else min(whole_number("nvmax", nvmax), len(terms))
    penalty = {"AIC": 2.0, "BIC": float(np.log(full.nobs))}.get(ic, 0.0)
    subsets = _best_of_each_size(full, penalty, most)
    fits = [pool.fit(terms[i] for i in subset) for subset in subsets]
    if ic in ("AIC", "BIC"):
        scores = [fit.aic if ic == "AIC" else fit.bic for fit in fits]
    else:
        folds = drawn_once(full.data, folds, seed) if ic == "CV" else "loo"
        alone = {subset: _alone(full, subset) for subset in subsets}
        results, refusals = on_common_rows(alone, folds, seed, dict.fromkeys(alone, SQUARED_ERROR))
        if refusals:
            raise next(iter(refusals.values()))
        results[subsets[-1]]._announced()
        scores = [results[subset].error for subset in subsets]
    rows = [
        [full.design.intercept, *(i in subset for i in range(len(terms))), fit.loglik, score]
        for subset, fit, score in zip(subsets, fits, scores, strict=True)
    ]
    sizes = pd.Index(map(len, subsets), name="size")
    table = pd.DataFrame(rows, sizes, ["(Intercept)", *full.design.labels, "logLik", ic])
    return _alone(full, subsets[_winner(fits, scores)]), Table.of(table)


def _alone(full: Fit, subset: Terms) -> Fit:
    """The ordinary fit of some of the terms, on the same rows."""
    formula = full.spec.formula.with_terms(full.design.plain_terms[i] for i in subset)
    return full.refit(on_same_rows(full.data, formula))


def _winner(fits: list[Fit], scores: list[float]) -> int:
    """The scores of perfect fits differ by rounding alone, so the smallest of those wins."""
    for i, fit in enumerate(fits):
        if fit.family.is_linear and fit.deviance <= fit.deviance_floor:
            return i
    return int(np.nan_to_num(scores, nan=np.inf).argmin())


def _best_of_each_size(full: Fit, penalty: float, nvmax: int) -> list[Terms]:
    """From no terms up to `nvmax`. A subset that uses up the rows has no criterion."""
    n_terms = len(full.design.terms)
    # Where terms differ in width, bounds on the criterion cut far more than bounds on the RSS.
    by_rss = n_terms > MANY_TERMS or n_terms == full.design.width - 2
    if full.family.is_linear and by_rss and _coding_is_fixed(full.design):
        return _on_triangle(full, penalty, nvmax)
    if sum(comb(n_terms, size) for size in range(nvmax + 1)) > MAX_SUBSETS:
        raise LinregError(
            f"An exhaustive search of {n_terms} terms is too large for this model: the limit is "
            f"{MAX_SUBSETS:,} subsets. Lower nvmax, or use step(direction='forward')."
        )
    with progress("Fits") as advance:
        tree = _BranchAndBound(full, penalty, nvmax, advance)
        tree.descend(full, tuple(range(n_terms)), frozenset())
    return [tree.best[size] for size in sorted(tree.best)]


def _coding_is_fixed(design: Design) -> bool:
    """Has each term the same columns in every subset? In `0 + f + g`, g gains one without f."""
    terms = design.plain_terms
    return all(
        design.with_terms(part for part in terms if set(part) <= set(term)).terms[-1] == coded
        for term, coded in zip(terms, design.terms, strict=True)
        if not design.factors.keys().isdisjoint(term)
    )


def _on_triangle(full: Fit, penalty: float, nvmax: int) -> list[Terms]:
    """A search that needs no refitting."""
    most_rank = full.nobs - full.design.intercept - 1
    if (nvmax := min(nvmax, most_rank)) < 1:
        return [()]
    rules = Rules(nvmax=nvmax, by_term=True)
    found = searched(full.data, full.triangle, rules, RankPenalty(penalty / full.nobs, most_rank))
    return [(), *(tuple(np.flatnonzero(subset).tolist()) for subset in found.which)]


def _least_widths(fit: Fit) -> list[int]:
    """What each term is sure to add to the rank of a submodel: nothing, if any is aliased."""
    return [0 if len(fit.aliased) else place.stop - place.start for place in fit.design.places]


class _BranchAndBound:
    """A search of the tree of subsets, by refitting.

    No submodel has a higher likelihood than its parent. So a branch is cut when the parent's
    likelihood, with the least penalty that a submodel of each size could pay, beats none of the
    best so far. The large branches lack the terms that matter most, and have the worst parents.
    """

    def __init__(
        self, full: Fit, penalty: float, nvmax: int, advance: Callable[[float], None]
    ) -> None:
        self.pool, self.terms = pool_of(full.spec, full), full.design.plain_terms
        self.penalty, self.nvmax, self.advance = penalty, nvmax, advance
        self.wholes = containing(self.terms)  # for each term, those that go when it goes
        self.best: dict[int, Terms] = {}  # by size
        self.to_beat = [inf] * (nvmax + 1)

    def descend(self, fit: Fit, terms: Terms, fixed: frozenset[int]) -> None:
        """Visit the fit of `terms`, and then each of its subsets that has all the `fixed` ones."""
        lack_of_fit = -2 * fit.loglik if self.penalty else fit.deviance
        if len(terms) <= self.nvmax and (fit.df_residual or not fit.estimates_dispersion):
            self._enter(terms, lack_of_fit + self.penalty * fit.rank)
        self.advance(1)
        widths = dict(zip(terms, _least_widths(fit), strict=True))
        free = _by_importance(fit, terms, fixed)
        for position in reversed(range(len(free))):  # the small branches find good subsets early
            kept = fixed.union(free[:position])
            child = self._largest_subset(terms, kept, without=free[position])
            if kept.issubset(child) and self._may_improve(lack_of_fit, child, kept, widths):
                self.descend(self.pool.fit((self.terms[i] for i in child), near=fit), child, kept)

    def _enter(self, terms: Terms, score: float) -> None:
        if score < self.to_beat[len(terms)]:
            self.best[len(terms)], self.to_beat[len(terms)] = terms, score

    def _largest_subset(self, terms: Terms, kept: frozenset[int], without: int) -> Terms:
        needed = {i for i in terms if i in kept or self.wholes[i] & kept}
        is_full = len(needed) == self.nvmax
        dropped = self.wholes[without] | {without}
        return tuple(i for i in terms if i not in dropped and (i in needed or not is_full))

    def _may_improve(
        self, lack_of_fit: float, terms: Terms, fixed: frozenset[int], widths: dict[int, int]
    ) -> bool:
        others = sorted(widths[i] for i in terms if i not in fixed)
        rank = self.pool.data.design.intercept + sum(widths[i] for i in fixed)
        return any(
            lack_of_fit + self.penalty * (rank + sum(others[: size - len(fixed)]))
            < self.to_beat[size]
            for size in range(len(fixed), min(len(terms), self.nvmax) + 1)
        )


def _by_importance(fit: Fit, terms: Terms, fixed: frozenset[int]) -> Sequence[int]:
    """The terms that are not fixed, from the largest Wald statistic down."""
    statistics = {
        term: wald_for_terms(fit, [position], fit.unscaled_estimates)[0]
        for position, term in enumerate(terms)
        if term not in fixed
    }
    return sorted(statistics, key=statistics.__getitem__, reverse=True)
