"""Fixed effects that are nested in the clusters, as firms are in states.

They use up no degrees of freedom between clusters, so the small-sample correction leaves them
out, as fixest's `ssc(K.fixef = "nonnested")` does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linreg.arrays import Integers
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
    design, nested = fit.design, []
    effects = [term for term in design.plain_terms if design.factors.keys() >= set(term)]
    for grouping in groupings if effects else ():
        found = reduce_by(
            fit.data, grouping, lambda *chunk: {t: _pairs(t, *chunk) for t in effects}
        )
        for term, (n_crossed, pairs) in found.items():
            if not n_crossed and len({cell for cell, _ in pairs}) == len(pairs):
                nested.append(set(term))
    # The cells of a:b also span a and b.
    places = design.places_of(t for t in design.terms if any(n >= dict(t).keys() for n in nested))
    if not places or (design.intercept and not len(fit.aliased)):
        return len(places)
    noise = column_noise(fit.triangle)[[0, *places]]
    return least_squares(fit.triangle[:, [0, *places, -1]], noise, fit.tol).rank - 1


def _pairs(term: Term, matrix: ModelMatrix, groups: Groups) -> tuple[int, dict[Any, int]]:
    """Whether a cell of the term lies in two of this chunk's clusters, and if not, which in which.

    Chunks add up: to a count of those where one does, and to the union of the (cell, cluster) keys.
    """
    frame, sizes = matrix.frame, [len(matrix.design.factors[label].levels) for label in term]
    used = slice(None) if frame.weights is None else frame.weights > 0
    cells = np.ravel_multi_index([frame.values[label][used] for label in term], sizes)
    if (cluster := cluster_of_levels(cells, groups.codes[used])) is None:
        return 1, {}
    seen = np.flatnonzero(cluster >= 0)
    return 0, dict.fromkeys(zip(seen.tolist(), groups.labels[cluster[seen]], strict=True), 0)
