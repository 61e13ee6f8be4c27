"""The model at given variances: its criterion, coefficients and effects (Bates and others 2015).

The variances are given as `roots`: for each of the problem's terms, any square L with Psi = L L'.
Write P_t for the inverse of the V that has only the tiers up to t. Then

    P_t = P_(t-1) - U U',    U = P_(t-1) Z_t L (I + L' Z_t' P_(t-1) Z_t L)^(-1/2)

and the dense columns are one more such step. Nothing with a row for each observation is formed. A
vector P_t (Z s + A c) is known by its `scores`, which are its products with each tier's columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log, pi, sqrt
from typing import Any

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats
from linreg.kinds.mixed.blocks import (
    combined,
    inner,
    inverse_root,
    times,
    times_rows,
    triangular_gram,
)
from linreg.kinds.mixed.linear.problem import Problem, Tier, gram
from linreg.solve.least_squares import triangular_inverse

MAX_PROBE_VALUES = 2**19  # in the scores of one batch of vectors


@dataclass(frozen=True, eq=False)
class EliminatedTier:
    tier: Tier
    root: Floats  # of its Psi, on the shared columns
    shared: Floats  # the coordinates of the shared columns, in which P_t is the identity
    dense: Any  # those of A
    precision: Floats  # the blocks of Z' P_t Z
    before: Floats  # the stack of Z L under P_(t-1)

    @cached_property
    def psi(self) -> Floats:
        return self.root @ self.root.T

    @cached_property
    def with_dense(self) -> Any:
        """A' P_t Z."""
        return times_rows(self.shared, self.dense)

    @cached_property
    def uncertainty(self) -> Floats:
        """The stack of the columns of (I + L' Z' P_(t-1) Z L)^(-1/2)."""
        return inverse_root(inner(self.before, self.before))[0]


class ProfiledSolution:
    """`criterion` is -2 log L, or REML's, with the coefficients and sigma at their best.

    At any other sigma, it is `log_det + df * log(2 pi sigma^2) + (residual_norm / sigma)^2`.
    """

    def __init__(self, problem: Problem, roots: Sequence[Floats], restricted: bool) -> None:
        self.problem, self.roots, self.restricted = problem, list(roots), restricted
        self.root_of = dict(zip(problem.terms, roots, strict=True))
        self.tiers: list[EliminatedTier] = []
        self.log_det = -problem.log_weights
        self.products = self._eliminate_tiers()  # A' P A, after the last tier
        n_crossed, n_fixed = problem.n_crossed, len(problem.fixed) - 1
        if (scales := self.scales) is None:
            penalized = self.by_roots(self.by_roots(self.products, True).T, True)
        else:
            penalized = self.products * scales
            penalized *= scales[:, None]
        penalized[range(n_crossed), range(n_crossed)] += 1.0
        self._factor, failed = lapack.dpotrf(penalized.T, lower=True, overwrite_a=True)
        self.n_integrated = n_crossed + n_fixed * restricted  # of A's columns
        self.df = problem.n_rows - n_fixed * restricted
        self.criterion = np.inf
        if not failed:
            pivots, units = self._factor.diagonal(), problem.fixed.diagonal()
            self.log_det += 2 * np.log(pivots[: self.n_integrated]).sum()
            self.log_det -= 2 * np.log(units[:-1]).sum() * restricted
            self.residual_norm = float(pivots[-1] / units[-1])
            log_variance = 2 * log(self.residual_norm) + log(2 * pi / self.df)
            self.criterion = float(self.log_det + self.df * (1 + log_variance))

    def _eliminate_tiers(self) -> Floats:
        problem = self.problem
        shared, dense, products = problem.shared, problem.dense, problem.within
        for tier in problem.tiers:
            if self.tiers:
                k, stack = len(shared), dense.reshape(len(dense), *shared.shape[1:])
                columns = np.concatenate([shared, stack])
                coordinates = tier.groups.orthogonalize(columns, k)
                shared, dense = coordinates[:k], coordinates[k:].reshape(len(dense), -1)
                products = products + gram(columns[k:].reshape(len(dense), -1))
            root = np.hstack([own.place @ self.root_of[own] for own in tier.terms])
            before = np.dot(root.T, shared.reshape(len(shared), -1)).reshape(-1, *shared.shape[1:])
            whitening, log_det = inverse_root(np.einsum("jag,jbg->abg", before, before))
            shared, dense = times(whitening, shared), times_rows(whitening, dense)
            self.log_det += log_det
            precision = inner(shared, shared)
            self.tiers.append(EliminatedTier(tier, root, shared, dense, precision, before))
        pairs = problem.pairs
        between = gram(dense) if pairs is None else pairs.gram(whitening.ravel() ** 2)
        return np.add(between, products, out=between)

    @cached_property
    def scales(self) -> Floats | None:
        """The diagonal of `by_roots`, if each crossed term has one column."""
        scales = np.ones(len(self.products))
        for own in self.problem.crossed:
            if own.width > 1:
                return None
            scales[own.place] = self.root_of[own][0, 0]
        return scales

    def by_roots(self, rows: Floats, transposed: bool = False) -> Floats:
        """L @ rows, where L has the crossed terms' roots, and is the identity for X and y."""
        if self.scales is not None:
            return self.scales[:, None] * rows
        result = np.array(rows, order="C")
        for own in self.problem.crossed:
            root, part = self.root_of[own], result[own.place].reshape(own.width, -1)
            part[:] = (root.T if transposed else root) @ part
        return result

    @cached_property
    def inverse_factor(self) -> Floats:
        inverse = triangular_inverse(self._factor.T).T
        del self._factor  # it is large, and of no more use
        return inverse

    @cached_property
    def directions(self) -> Floats:
        """Combinations of A's columns, of which all but the last make up the dense step's U.

        The last gives the residuals, over `residual_norm`.
        """
        return self.by_roots(self.inverse_factor.T)

    @cached_property
    def dense_covariance(self) -> Floats:
        """The sum of the outer products of the directions in U. `scales` keep them triangular."""
        return triangular_gram(self.directions[:, : self.n_integrated])

    @property
    def sigma(self) -> float:
        return self.residual_norm / sqrt(self.df)

    @property
    def coefficients(self) -> Floats:
        """Of the columns of X that are not aliased."""
        residual = self.problem.fixed @ self.directions[self.problem.n_crossed :, -1]
        return -residual[:-1] / residual[-1]

    @property
    def inverse(self) -> Floats:
        """The root of (X' V^-1 X)^-1."""
        fixed = slice(self.problem.n_crossed, -1)
        return self.problem.fixed[:-1, :-1] @ self.directions[fixed, fixed]

    def scores(self, n_tiers: int, shared: Floats | None, dense: Floats | None) -> list[Floats]:
        """In the first few tiers, of some vectors P (Z s + A c), where P is that of those tiers.

        `shared` is the stack of s in the last of them, and `dense` has a column for each c.
        """
        found: list[Floats] = []
        for t in reversed(range(n_tiers)):
            own = self.tiers[t]
            scores: Any = 0.0 if shared is None else times(own.precision, shared)
            if dense is not None:
                along = (dense.T @ own.with_dense).reshape(dense.shape[1], *own.precision.shape[1:])
                scores = along if shared is None else scores + along
            found.insert(0, scores)
            if t:
                taken = combined(own.psi, scores)
                shared = own.tier.groups.each(-taken if shared is None else shared - taken)
        return found

    def scores_below(self, t: int, shared: Floats) -> list[Floats]:
        """Of P_(t-1) Z s, where s is a stack in tier t."""
        return self.scores(t, self.tiers[t].tier.groups.each(shared), None) if t else []

    def batches(self, count: int, size: int = 1) -> Iterator[slice]:
        """Of that many dense combinations, or sets of `size`, to bound the memory of scores."""
        step = max(MAX_PROBE_VALUES // (size * self.problem.shared[0].size), 4)
        return (slice(first, min(first + step, count)) for first in range(0, count, step))

    def modes(self) -> list[Floats]:
        """For each term, a row for each group, in the units of its own columns."""
        by_term = self._dense_effects(self.directions[:, -1:])
        return [-self.residual_norm * effects[0].T for effects in by_term]

    def loadings(self, with_fixed: bool) -> Iterator[tuple[Floats, list[Floats]]]:
        """See `MixedFit.loadings`. There is one for each column of each step's U."""
        problem, sigma, n_crossed = self.problem, self.sigma, self.problem.n_crossed
        for t, own in enumerate(self.tiers):
            scores = self.scores_below(t, own.root @ own.uncertainty)
            effects = self._tier_effects(scores, own.uncertainty)
            count = len(own.uncertainty)
            for later in problem.terms[len(effects) :]:
                effects.append(np.zeros((count, later.term.width, later.term.n_groups)))
            yield np.zeros((count, len(problem.fixed) - 1)), [sigma * e for e in effects]
        for some in self.batches(len(self.products) - 1 if with_fixed else n_crossed):
            dense = sigma * self.directions[:, some]
            yield (problem.fixed[:-1] @ dense[n_crossed:]).T, self._dense_effects(dense)

    def _dense_effects(self, dense: Floats) -> list[Floats]:
        """The effects that go with these combinations of A's columns."""
        effects = self._tier_effects(self.scores(len(self.tiers), None, dense))
        for own in self.problem.crossed:
            effects.append(own.inverse @ dense[own.place].T.reshape(dense.shape[1], own.width, -1))
        return effects

    def _tier_effects(self, scores: list[Floats], *then: Floats) -> list[Floats]:
        spherical = [-own.root.T @ z for own, z in zip(self.tiers, scores, strict=False)]
        effects = []
        for own, stack in zip(self.tiers, [*spherical, *then], strict=False):
            for term in own.tier.terms:
                effects.append(term.inverse @ self.root_of[term] @ stack[:, : term.width])
                stack = stack[:, term.width :]
        return effects
