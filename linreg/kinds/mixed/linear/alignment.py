"""Turn a problem's random columns to lie along the axes of their estimated covariance.

If one combination of a term's effects varies r times as much as another, the information about
that covariance spans a factor of r^4. On other axes, its small part is then lost in rounding, and
the degrees of freedom with it. On these axes the large and the small are in separate entries.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is used

from linreg.arrays import Floats
from linreg.kinds.mixed.blocks import times, times_rows
from linreg.kinds.mixed.linear.problem import Problem, WhitenedTerm
from linreg.kinds.mixed.linear.solution import ProfiledSolution

MAX_CONDITION = 1e3  # of a typical group's block of V


def is_lopsided(solution: ProfiledSolution) -> bool:
    problem = solution.problem
    covariances = [(own.psi, len(own.tier.groups)) for own in solution.tiers]
    for own in problem.crossed:
        covariances.append((solution.root_of[own] @ solution.root_of[own].T, own.term.n_groups))
    spectra = (1 + np.linalg.eigvalsh(psi) * problem.n_rows / count for psi, count in covariances)
    return any(values[-1] > MAX_CONDITION * values[0] for values in spectra)


def aligned(solution: ProfiledSolution) -> ProfiledSolution:
    """The same model, in which each root is diagonal."""
    problem = solution.problem
    axes = {own: np.linalg.svd(root)[0] for own, root in solution.root_of.items()}
    roots = [np.diag(np.linalg.svd(root)[1]) for root in solution.roots]
    shared_axes = np.linalg.svd(np.hstack([own.root for own in solution.tiers]))[0]
    problem = _with_crossed_on(_with_tiers_on(problem, shared_axes, axes), axes)
    return ProfiledSolution(problem, roots, solution.restricted)


def _turned(own: WhitenedTerm, axes: Floats, place: Any) -> WhitenedTerm:
    spread = np.vstack([axes.T @ own.spread[: own.width], own.spread[own.width :]])
    return WhitenedTerm(own.term, spread, own.inverse @ axes, place)


def _with_tiers_on(
    problem: Problem, shared_axes: Floats, axes: dict[WhitenedTerm, Floats]
) -> Problem:
    tiers = []
    for tier in problem.tiers:
        terms = (
            _turned(own, axes[own], shared_axes.T @ own.place @ axes[own]) for own in tier.terms
        )
        tiers.append(replace(tier, terms=tuple(terms)))
    shared, dense = np.tensordot(shared_axes.T, problem.shared, 1), problem.dense
    if len(shared) > 1:  # each group's rows are turned too, so that only one has the first column
        turns = np.linalg.qr(shared.T, mode="complete")[0].T
        shared, dense = times(turns, shared), times_rows(turns, dense)
    return replace(problem, tiers=tuple(tiers), shared=shared, dense=dense)


def _with_crossed_on(problem: Problem, axes: dict[WhitenedTerm, Floats]) -> Problem:
    if not problem.crossed:
        return problem
    sparse = scipy.sparse
    by_term = [sparse.kron(axes[own].T, sparse.eye(own.term.n_groups)) for own in problem.crossed]
    turn = sparse.csr_array(sparse.block_diag([*by_term, sparse.eye(len(problem.fixed))]))
    return replace(
        problem,
        crossed=tuple(_turned(own, axes[own], own.place) for own in problem.crossed),
        dense=turn @ problem.dense,
        pairs=None,
        within=turn @ (turn @ problem.within).T,
    )
