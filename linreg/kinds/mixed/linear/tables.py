"""lmerTest's `anova` of one fit: an F test of each fixed term.

The hypotheses are those of the linear model with no random terms (Goodnight 1980). Satterthwaite's
degrees of freedom depend on the rows that spell a hypothesis, so these are the rows that SAS uses.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from linreg.arrays import Floats, Integers, norms
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.errors import LinregError
from linreg.inference.anova.tables import table_of_tests
from linreg.inference.anova.wald_tests import containing, wald_columns
from linreg.kinds.mixed.linear.fit import LinearMixedFit
from linreg.report.table import Table
from linreg.solve.least_squares import svd
from linreg.solve.triangle import triangular

NUMERALS = {"1": "I", "I": "I", "2": "II", "II": "II", "3": "III", "III": "III"}
ALIASED = (
    "Some coefficients are aliased, as with an empty cell, so each test is of only those "
    "contrasts that can be estimated."
)
ZERO = 1e-7  # among multipliers that are about 1


def term_table(fit: LinearMixedFit, kind: int | str, ddf: str) -> Table:
    if (numeral := NUMERALS.get(str(kind).upper())) is None:
        raise LinregError(f"type must be 1, 2 or 3; got {kind!r:.60}.")
    kept = np.delete(np.arange(len(fit.names)), fit.aliased)
    relatives = _relatives(fit.design)
    if numeral == "III" and any(relatives):
        hypotheses = _type_3(fit, kept, relatives)
    else:
        hypotheses = [np.eye(len(kept))[fit.assign[kept] == t] for t in range(len(relatives))]
        for term, others in enumerate(relatives):
            if others or numeral == "I":
                later = set(range(term + 1, len(relatives))) if numeral == "I" else others
                hypotheses[term] = _after_the_others(fit, kept, term, later)
    hypotheses = [L @ np.eye(len(fit.names))[kept] for L in hypotheses]
    tests = wald_columns(fit.estimates, hypotheses)
    squares = wald_columns(fit.estimates, hypotheses, by_chi_squared=True)["Chisq"]
    squares = squares * fit.residual_variance  # before Kenward and Roger's scaling of F
    columns = {"Sum Sq": squares, "Mean Sq": squares / tests["Df"], "NumDF": tests["Df"]}
    columns |= {"DenDF": tests["Df.res"], "F value": tests["F"], "Pr(>F)": tests["Pr(>F)"]}
    heading = f"Type {numeral} Analysis of Variance Table with {ddf}'s method"
    notes = [*fit.notes, *[ALIASED] * bool(len(fit.aliased))]
    return table_of_tests(fit, columns, fit.design.labels, heading, notes)


def _relatives(design: Design) -> list[set[int]]:
    """For each term, those that have the same numeric variables, its factors, and more."""
    numeric = [set(term) - design.factors.keys() for term in design.plain_terms]
    return [
        {other for other in others if numeric[other] == numeric[term]}
        for term, others in enumerate(containing(design.plain_terms))
    ]


def _after_the_others(fit: LinearMixedFit, kept: Integers, term: int, later: set[int]) -> Floats:
    """That a term adds nothing to all but the `later` ones: rows of the triangle in that order."""
    stage = np.where(fit.assign[kept] == term, 1, 2 * np.isin(fit.assign[kept], list(later)))
    order = stage.argsort(kind="stable")
    triangle = triangular(fit.triangle[:, fit.design.first + kept[order]])
    return (triangle / triangle.diagonal()[:, None])[stage[order] == 1][:, order.argsort()]


def _type_3(fit: LinearMixedFit, kept: Integers, relatives: list[set[int]]) -> list[Floats]:
    """In the coding with a column for every level, so that no contrasts have any bearing.

    A term's hypothesis involves only it and its relatives, and is orthogonal to any that involves
    the relatives alone.
    """
    design = fit.design
    every_level = tuple(tuple((label, True) for label in term) for term in design.plain_terms)
    full = replace(design, terms=every_level)

    def beside(matrix: ModelMatrix) -> object:
        columns = ModelMatrix(full, matrix.frame).whole().T
        return matrix.triangle(*columns, weights=matrix.frame.weights)

    both = fit.data.triangle(beside)  # type: ignore[arg-type]
    lengths = norms(own := both[:, design.first + kept], axis=0)
    functions = np.linalg.lstsq(own / lengths, both[:, design.width - 1 :], rcond=None)[0]
    functions /= lengths[:, None]
    functions[np.abs(functions) * lengths[:, None] < 1e-9 * norms(both, 0)[design.width - 1 :]] = 0
    hypotheses = []
    for term, others in enumerate(relatives):
        is_own, is_related = full.assign == term, np.isin(full.assign, list(others))
        free = null_space(functions[:, ~(is_own | is_related)].T, ZERO).T
        left, sizes, _ = svd(free @ functions[:, is_own], full_matrices=True)
        rows, theirs = np.vsplit(left.T @ free, [np.count_nonzero(sizes > ZERO)])
        if len(rows) and len(theirs):
            rows = rows - rows @ functions @ np.linalg.pinv(theirs @ functions) @ theirs
        hypotheses.append(_against_first_levels(rows, rows @ functions[:, is_own]))
    return hypotheses


def _against_first_levels(rows: Floats, multipliers: Floats) -> Floats:
    """The same hypothesis, in which each row has a 1 for one of the last possible columns."""
    chosen: list[int] = []
    for j in reversed(range(multipliers.shape[1])):
        if len(chosen) < np.linalg.matrix_rank(multipliers[:, [*chosen, j]], ZERO):
            chosen.append(j)
    return np.linalg.solve(multipliers[:, chosen], rows)
