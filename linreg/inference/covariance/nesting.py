"""Fixed effects that are nested in the clusters, as firms are in states.

They use up no degrees of freedom between clusters, so the small-sample correction leaves them
out, as fixest's `ssc(K.fixef = "nonnested")` does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linreg.arrays import Integers
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fit import Fit
from linreg.formula.formula import Term
from linreg.inference.covariance.groupings import Grouping, Groups, reduce_by
from linreg.solve.least_squares import column_noise, least_squares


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
