"""The best subsets of a linear model's columns or terms, searched on its triangle.

For `y ~ a + b + c`, a `Search` might hold:

    size   which (a, b, c)   rss
       1   F T F             90
       2   T T F             70
       3   T T T             69

The package `solve` finds them. This module turns names and rules into its columns, and back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, Mask
from linreg.design.design import Design
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed, nearest_or_all, whole_number
from linreg.fitting.fit import solved
from linreg.fitting.generalized.families import GAUSSIAN
from linreg.fitting.linear import read_triangle
from linreg.fitting.losses import Cost, losses_of_means
from linreg.fitting.predictive import Predictor, linear_means
from linreg.inference.anova.wald_tests import containing
from linreg.kinds.subsets.solve import search
from linreg.kinds.subsets.solve.problem import RankPenalty
from linreg.random_stream import Seed
from linreg.selection.validation.cross_validation import validate
from linreg.selection.validation.folds import as_cv_glmnet
from linreg.selection.validation.held_out import Partition
from linreg.selection.validation.learners import Learner, Trained
from linreg.selection.validation.result import CrossValidation
from linreg.selection.validation.scoring import chosen_loss
from linreg.solve.least_squares import Solution, column_noise


@dataclass(frozen=True)
class Rules:
    """The arguments of `regsubsets`."""

    method: str = "exhaustive"
    nvmax: int | None = None
    nbest: int = 1
    force_in: tuple[str, ...] = ()
    force_out: tuple[str, ...] = ()
    by_term: bool = False


@dataclass(frozen=True, eq=False)
class Candidates:
    """What a search chooses among: a model's columns, or its whole terms."""

    design: Design
    by_term: bool

    @cached_property
    def names(self) -> list[str]:
        design = self.design
        return design.labels if self.by_term else design.names.tolist()[design.intercept :]

    @cached_property
    def owners(self) -> Integers:
        """The candidate that each coefficient belongs to; -1 for the intercept."""
        assign = self.design.assign
        return assign if self.by_term else np.arange(len(assign)) - self.design.intercept

    @cached_property
    def columns(self) -> Sequence[Sequence[int]]:
        """Where each candidate stands in [1, X, y]."""
        if self.by_term:
            return [range(place.start, place.stop) for place in self.design.places]
        return [[j] for j in range(1, self.design.width - 1)]

    @cached_property
    def parts(self) -> dict[int, list[int]]:
        """For each interaction, the terms that must be in while it is."""
        parts: dict[int, list[int]] = {}
        for part, wholes in enumerate(containing(self.design.plain_terms) if self.by_term else ()):
            for whole in wholes:
                parts.setdefault(whole, []).append(part)
        return parts

    def forced(self, force_in: Sequence[str], force_out: Sequence[str]) -> tuple[Mask, Mask]:
        """Those that are always in, and those that never are."""
        always, never = self._named(force_in), self._named(force_out)
        for whole, parts in self.parts.items():
            never[whole] |= never[parts].any()
        if clashes := [self.names[j] for j in (always & never).nonzero()[0]]:
            raise LinregError(
                f"{listed(clashes)} is forced in, but it or a part of it is forced out. Choose one."
            )
        return always, never

    def _named(self, wanted: Sequence[str]) -> Mask:
        """A term's name stands for all its columns."""
        names, labels = self.names, self.design.labels
        chosen = np.zeros(len(names), dtype=bool)
        for name in wanted:
            name = f"`{name}`" if f"`{name}`" in labels else name
            if name in labels:
                chosen[self.owners[self.design.assign == labels.index(name)]] = True
            elif name in names:
                chosen[names.index(name)] = True
            else:
                hint = nearest_or_all(str(name), names)
                raise LinregError(f"{name!r} cannot be forced: it names no predictor.{hint}")
        return chosen


@dataclass(frozen=True, eq=False)
class Search:
    data: ModelData
    triangle: Floats
    rules: Rules
    candidates: Candidates
    forced_in: Mask  # for each candidate
    forced_out: Mask
    which: Mask  # a row for each subset, and a column for each candidate
    size: Integers
    rss: Floats

    @cached_property
    def full(self) -> Solution:
        return solved(self.data, self.triangle, 0.0)

    @cached_property
    def ranks(self) -> Integers:
        """The number of coefficients in each subset, with the intercept."""
        intercept = self.data.design.intercept
        if not self.rules.by_term and self.forced_in.sum() < 2:  # so no subset has aliased columns
            return self.size + intercept
        if self.full.rank == len(self.data.design.assign):
            return self.which @ np.array(list(map(len, self.candidates.columns))) + intercept
        return np.array([self.solution(row).rank for row in range(len(self.size))], dtype=int)

    @property
    def sizes(self) -> pd.Index:
        return self._sizes.view()  # the user may give it another name

    @cached_property
    def _sizes(self) -> pd.Index:
        return pd.Index(self.size.copy(), name="size", copy=False)

    def columns_of(self, subset: Mask) -> Integers:
        """The positions of a subset's coefficients, with the intercept."""
        return np.append(subset, True)[self.candidates.owners].nonzero()[0]

    def columns(self, row: int) -> Integers:
        return self.columns_of(self.which[row])

    def solution(self, row: int) -> Solution:
        return solved(self.data, self.triangle, 0.0, self.columns(row))

    def row_of(self, size: Any, rank: Any = 1) -> int:
        """Of the best subset of a size; or of the second best, and so on."""
        rows = np.flatnonzero(self.size == whole_number("size", size, least=0))
        if not len(rows):
            raise LinregError(
                f"There is no subset of size {size}. "
                f"The sizes run from {self.size[0]} to {self.size[-1]}."
            )
        if (rank := whole_number("rank", rank)) > len(rows):
            raise LinregError(
                f"rank is {rank}, but the search has {len(rows)} subset(s) of size {size}. "
                "Lower rank, or raise nbest."
            )
        return int(rows[rank - 1])


def search_subsets(spec: Specification, rules: Rules) -> Search:
    """Like leaps, it leaves out the subset of just what is forced in, unless that is all."""
    data, triangle = read_triangle(spec)
    found = searched(data, triangle.rows, rules)
    chosen = found.size > found.forced_in.sum()
    if chosen.all() or not chosen.any():
        return found
    return replace(found, which=found.which[chosen], size=found.size[chosen], rss=found.rss[chosen])


def searched(
    data: ModelData, triangle: Floats, rules: Rules, penalty: RankPenalty | None = None
) -> Search:
    design, candidates = data.design, Candidates(data.design, rules.by_term)
    forced_in, forced_out = candidates.forced(rules.force_in, rules.force_out)
    if not (allowed := np.flatnonzero(~forced_out).tolist()):
        raise LinregError("There are no predictors to choose among. Add some, or force fewer out.")
    place = {candidate: i for i, candidate in enumerate(allowed)}
    rows = triangle[int(design.intercept) :]  # without its first row, the columns are centred
    if not len(rows):  # one row leaves nothing
        rows = np.zeros_like(triangle)
    elif data.tally.weighted < len(rows):  # then most rows of the triangle are only rounding
        above_noise = (np.abs(rows) > column_noise(triangle)).any(axis=1)
        rows = rows[above_noise] if above_noise.any() else rows
    found = search(
        rows,
        method=rules.method,
        nvmax=_largest_size(rules.nvmax, data),
        nbest=rules.nbest,
        groups=[candidates.columns[j] for j in allowed],
        forced=[place[j] for j in np.flatnonzero(forced_in).tolist()],
        requires={
            place[whole]: [place[j] for j in parts]
            for whole, parts in candidates.parts.items()
            if whole in place
        },
        noise=column_noise(triangle, design.precision),
        penalty=penalty,
    )
    if not len(found.size):
        raise LinregError("No predictor varies in the rows used, so there is nothing to choose.")
    which = np.zeros((len(found.size), len(candidates.names)), dtype=bool)
    which[:, allowed] = found.which
    return Search(
        data, triangle, rules, candidates, forced_in, forced_out, which, found.size, found.rss
    )


def _largest_size(nvmax: int | None, data: ModelData) -> int:
    """No more predictors than the rows can tell apart."""
    most = max(data.tally.weighted - data.design.intercept, 1)
    return most if nvmax is None else min(whole_number("nvmax", nvmax), most)


def cross_validate_search(
    whole: Search, folds: Any, seed: Seed, cost: Cost | None = None
) -> CrossValidation:
    """The search is redone without each fold, so that the choice too is tested."""
    sizes, rules = whole.sizes.unique(), replace(whole.rules, nbest=1)

    def best(found: Search) -> Floats:
        return found.data.design.with_intercept(_best_by_size(found, sizes).T)

    def train(partition: Partition, fold: int) -> Trained:
        triangles = partition.triangles(fold)
        return Trained.linear(triangles, best(searched(triangles.data, triangles.training, rules)))

    def predictor() -> Predictor:
        return partial(linear_means, best(whole))

    learner = Learner(whole.data, train, predictor, sizes, as_cv_glmnet)
    return validate(learner, folds, seed, chosen_loss(cost, losses_of_means(GAUSSIAN)))._announced()


def _best_by_size(found: Search, sizes: pd.Index) -> Floats:
    """A row of coefficients for each size; NaN if the search did not reach it."""
    coefficients = np.full((len(sizes), len(found.data.design.assign)), np.nan)
    reached = np.isin(sizes, found.size)
    if len(rows := np.searchsorted(found.size, sizes[reached])):
        coefficients[reached] = _nested(found, rows) or [_coefficients(found, row) for row in rows]
    # A column that these rows cannot estimate adds nothing, unless the rows are simply too few.
    if (beyond := sizes > found.size[-1]).any() and found.full.rank < found.data.tally.weighted:
        coefficients[beyond] = _coefficients(found, len(found.size) - 1)
    return coefficients


def _coefficients(found: Search, row: int) -> Floats:
    coefficients = np.zeros(len(found.data.design.assign))
    coefficients[found.columns(row)] = found.solution(row).coefficients
    return coefficients


def _nested(found: Search, rows: Integers) -> list[Floats] | None:
    """If each subset holds the one before, as in a stepwise search, one triangle solves all."""
    held = np.insert(found.which[rows], found.which.shape[1], True, 1)[:, found.candidates.owners]
    if (held[:-1] > held[1:]).any():
        return None
    columns = np.argsort(-held.sum(axis=0), kind="stable")[: held[-1].sum()]
    solution = solved(found.data, found.triangle, 0.0, columns)
    if solution.rank < len(columns):
        return None
    running = np.zeros((len(columns) + 1, held.shape[1]))
    running[1:, columns] = np.cumsum(solution.inverse * solution.effects, axis=1).T
    return list(running[held.sum(axis=1)])
