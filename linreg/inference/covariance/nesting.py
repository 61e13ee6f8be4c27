"""Fixed effects that are nested in the clusters, as firms are in states.

They use up no degrees of freedom between clusters, so the small-sample correction leaves them
out, as fixest's `ssc(K.fixef = "nonnested")` does.

If they are most of the columns, the scores leave their directions out too. Each level's residuals
sum to zero, so no cluster's score has a part along the factor's columns. The other coefficients'
rows of the bread's root span all that is at right angles to those columns. In these few directions
the sandwich is that of the deviations from the levels' means (Frisch and Waugh 1933), and the root
carries it back to every coefficient.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import pinvh, qr, solve_triangular

from linreg.arrays import Floats, Integers, times
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit
from linreg.formula.formula import Term
from linreg.inference.covariance.groupings import Grouping, Groups, reduce_by
from linreg.inference.covariance.scores import RANK_TOLERANCE, RegressionScores
from linreg.solve.least_squares import column_noise, least_squares, svd

MIN_COLUMNS = 40  # of a factor that is worth leaving out
MAX_DEVIATIONS = 3  # numbers that are held for several groupings, for each one in the bread


def cluster_of_levels(levels: Integers, clusters: Integers) -> Integers | None:
    """Each level's cluster, or -1 if it has no rows. None if the levels are not nested."""
    cluster = np.full(levels.max(initial=-1) + 1, -1)
    cluster[levels] = clusters
    return cluster if (cluster[levels] == clusters).all() else None


def nested_df(fit: Fit, groupings: Sequence[Grouping]) -> int:
    """The rank, beyond the constant, of the effects that are nested in any of the groupings."""
    design = fit.design
    nested = [term for way in groupings for term in nested_effects(fit, design.plain_terms, way)]
    places = spanned_places(design, nested)
    return rank_of(fit, [0, *places]) - 1 if places else 0


def nested_effects(fit: Fit, terms: Sequence[Term], grouping: Grouping) -> dict[Term, int]:
    """The terms of factors alone whose cells each lie in one cluster, and how many have rows."""
    if not (effects := [term for term in terms if fit.design.factors.keys() >= set(term)]):
        return {}
    found = reduce_by(fit.data, grouping, lambda *chunk: {t: _pairs(t, *chunk) for t in effects})
    return {
        term: len(pairs)
        for term, (n_crossed, pairs) in found.items()
        if not n_crossed and len({cell for cell, _ in pairs}) == len(pairs)
    }


def spanned_places(design: Design, effects: Sequence[Term]) -> list[int]:
    """Of these terms' columns and their margins': the cells of a:b also span a and b."""
    sets = list(map(set, effects))
    return design.places_of(t for t in design.terms if any(s >= dict(t).keys() for s in sets))


def rank_of(fit: Fit, places: list[int]) -> int:
    """Of some columns of [1, X]."""
    if min(places) >= fit.design.first and not len(fit.aliased):
        return len(places)
    noise = column_noise(fit.triangle)[places]
    return least_squares(fit.triangle[:, [*places, -1]], noise, fit.tol).rank


def cells_of(term: Term, matrix: ModelMatrix) -> Integers:
    sizes = [len(matrix.design.factors[label].levels) for label in term]
    return np.asarray(np.ravel_multi_index([matrix.frame.values[label] for label in term], sizes))


def _pairs(term: Term, matrix: ModelMatrix, groups: Groups) -> tuple[int, dict[Any, int]]:
    """Whether a cell of the term lies in two of this chunk's clusters, and if not, which in which.

    Chunks add up: to a count of those where one does, and to the union of the (cell, cluster) keys.
    """
    used = slice(None) if (weights := matrix.frame.weights) is None else weights > 0
    if (cluster := cluster_of_levels(cells_of(term, matrix)[used], groups.codes[used])) is None:
        return 1, {}
    seen = np.flatnonzero(cluster >= 0)
    return 0, dict.fromkeys(zip(seen.tolist(), groups.labels[cluster[seen]], strict=True), 0)


@dataclass(frozen=True, eq=False)
class WithinScores(RegressionScores):
    directions: Floats  # the orthonormal combinations of the whole root's columns that are left
    term: Term
    nested_in: Grouping

    def whitened(self, rows: Floats) -> Floats:
        return times(rows, self.bread_root)

    def _sums(self, multipliers: Floats, matrix: ModelMatrix, groups: Groups) -> Floats:
        if len(multipliers) * self.rank > len(groups.labels) * len(self.bread_root):
            return super()._sums(multipliers, matrix, groups)
        return groups.sums(matrix.times(self.bread_root) * multipliers[:, None])

    def unexplained(self, draws: int, matrix: ModelMatrix, groups: Groups) -> Floats:
        """A quadratic form that vanishes where another grouping cannot see the variance.

        That is where the deviations, plus some effect for each level, stay among the model's
        columns when they are multiplied by any number for each cluster. The form is the least
        sum of squares that the model leaves of them, over several draws of those numbers.
        """
        cells, weights = cells_of(self.term, matrix), self.row_values(matrix).weights
        levels = Groups.of(cells)
        weights = np.ones((len(cells), 1)) if weights is None else weights[:, None]
        sizes = levels.sums(weights)

        def within(rows: Floats) -> Floats:
            means = levels.sums(weights * rows) / np.where(sizes > 0, sizes, np.inf)
            return np.sqrt(weights) * (rows - means[levels.codes])

        deviations, random = matrix.times(self.bread_root), np.random.default_rng(0)
        plain, squares, products, by_level = within(deviations), [], [], []
        for _ in range(draws):
            numbers = random.normal(size=(len(groups.labels), 1))[groups.codes]
            moved, effect = within(numbers * deviations), within(numbers)
            squares.append(moved.T @ moved)
            products.append(plain.T @ moved)
            by_level.append([levels.sums(effect * each) for each in (effect, moved, plain)])
        lengths, of_moved, of_plain = zip(*by_level, strict=True)
        # The effect of a level that lies in one cluster explains nothing.
        length = np.sqrt(np.where(sum(lengths) > 1e-20 * sizes, sum(lengths), np.inf))
        on_moved, on_plain = sum(of_moved) / length, np.hstack(of_plain) / length
        shared = np.vstack(products) - on_plain.T @ on_moved
        own = np.identity(draws * self.rank) - on_plain.T @ on_plain
        explained = on_moved.T @ on_moved + shared.T @ pinvh(own, atol=RANK_TOLERANCE) @ shared
        return np.asarray(sum(squares) - explained) / draws


def within_scores(fit: Fit, groupings: Sequence[Grouping]) -> WithinScores | None:
    """None unless such a factor has most of the columns."""
    design, least = fit.design, max(MIN_COLUMNS, fit.rank // 2)
    if len(groupings) > 1 and fit.data.held is None:
        return None
    wide = [term for term in design.plain_terms if len(spanned_places(design, [term])) >= least]
    for grouping in groupings:
        for term, n_cells in nested_effects(fit, wide, grouping).items():
            places = [0] * design.intercept + spanned_places(design, [term])
            n_left = fit.rank - n_cells
            n_held = (len(groupings) > 1) * fit.nobs * n_left
            is_small = n_left > 0 and n_held <= MAX_DEVIATIONS * fit.rank**2
            # With fewer contrasts than levels, a level's residuals need not sum to zero.
            if is_small and rank_of(fit, places) == n_cells:
                whole = RegressionScores.of(fit)
                left = _at_right_angles(fit, np.subtract(places, design.first), n_left)
                root = times(whole.bread_root, left)
                return WithinScores(
                    root, whole.kept, whole.unit, whole.row_values, left, term, grouping
                )
    return None


def _at_right_angles(fit: Fit, columns: Integers, count: int) -> Floats:
    """The `count` whitened directions that are at right angles to some of the model's columns."""
    others = np.setdiff1d(fit.solution.kept, columns)
    basis, factor = qr(fit.solution.padded_inverse[others].T, mode="economic")
    if len(others) == count or (null := fit.null_space) is None:
        return basis
    # A predictor that is constant within levels has taken the place of one of their columns.
    aliased = null.relations[others][:, np.isin(null.aliased, columns)]
    return (
        basis @ svd(solve_triangular(factor, aliased, trans="T"), full_matrices=True)[0][:, -count:]
    )
