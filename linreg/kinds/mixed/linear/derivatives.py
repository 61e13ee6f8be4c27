"""The criterion's derivatives in the entries of Psi, with no n by n matrix.

V is linear in them, with the derivatives V_i = Z E_i Z'. Let P be V^-1, less the part along X
under REML, and let e = P y / sqrt(y'P y). Then (Harville 1977)

    gradient_i = tr(P V_i) - df e'V_i e
    hessian_ij = 2 df e'V_i P V_j e - tr(P V_i P V_j) - df (e'V_i e) (e'V_j e)

A step P = P_before - U U' lowers tr(P V_i) by tr(U'V_i U), and tr(P V_i P V_j) by
tr(U'V_i (P_before + P) V_j U). So all of these are forms in a few vectors, given by their scores.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations_with_replacement
from math import isqrt

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats
from linreg.kinds.mixed.blocks import combined, times
from linreg.kinds.mixed.linear.problem import WhitenedTerm, symmetric_basis
from linreg.kinds.mixed.linear.solution import ProfiledSolution
from linreg.kinds.mixed.pairs import OuterProducts
from linreg.threads import MAX_WORKERS, side_by_side

# Arrays of (parameter, vector, ...) whose products, summed over the other axes and over the pairs,
# are w'V_i P V_j w for the vectors w. They hold that for i >= j, and for the first few parameters.
Pairs = list[tuple[Floats, Floats]]
MIN_SCALE = 1e-3  # of a root by whose square it is safe to divide


class Derivatives:
    """With `exact`, the traces come with the expected information. Otherwise that can wait."""

    def __init__(self, solution: ProfiledSolution, exact: bool) -> None:
        self.solution, self.exact = solution, exact
        self.size = solution.problem.places[-1].stop
        self.n_nested = sum(len(own.tier.basis) for own in solution.tiers)
        self.traces = np.zeros(self.size)  # tr(P V_i)
        self.information: Floats = np.zeros((self.size, self.size))  # tr(P V_i P V_j)
        self._add_tiers()
        scales = solution.scales
        if solution.problem.pairs is None or scales is None or np.abs(scales).min() < MIN_SCALE:
            self._add_dense_step()
            self._add_crossed_terms()
        else:
            self._add_crossed_intercepts(solution.problem.pairs, scales**2)
        self.information = _symmetric(self.information)
        forms, pairs = self.forms(solution.directions[:, -1:])
        self.shares = forms[:, 0, 0]  # e'V_i e
        # The mean of the observed and the expected (Gilmour, Thompson and Cullis 1995).
        self.average_information = solution.df * _symmetric(self._traced(pairs))

    @cached_property
    def gradient(self) -> Floats:
        return self.traces - self.solution.df * self.shares

    @cached_property
    def expected(self) -> Floats:
        """The information about Psi when sigma is unknown; the average one, unless `exact`."""
        df = self.solution.df
        if self.exact:
            return self.information - np.outer(self.traces, self.traces) / df
        return self.average_information - df * np.outer(self.shares, self.shares)

    @cached_property
    def hessian(self) -> Floats:
        if not self.exact:
            return self.expected
        curvature = 2 * self.average_information - self.information
        return curvature - self.solution.df * np.outer(self.shares, self.shares)

    def forms(self, dense: Floats, with_pairs: bool = True) -> tuple[Floats, Pairs]:
        """w'V_i w and w'V_i P V_j w, with REML's P, for the vectors w from these `directions`."""
        solution, count = self.solution, dense.shape[1]
        scores = solution.scores(len(solution.tiers), None, dense)
        along: Floats = dense.T @ solution.products
        crossed = solution.problem.crossed
        stacks = [along[:, own.place].reshape(count, own.width, -1) for own in crossed]
        bases = [*(own.tier.basis for own in solution.tiers), *(own.basis for own in crossed)]
        forms = np.concatenate(list(map(_forms, bases, [*scores, *stacks])))
        if not with_pairs:
            return forms, []
        pairs, _, along = self._swept(scores, with_dense=True)
        if crossed:
            effects = np.zeros((self.size, *along.shape[1:]))
            for (own, place), stack in zip(solution.problem.crossed_places, stacks, strict=True):
                flat = (own.basis[:, None] @ stack).reshape(len(own.basis), count, -1)
                effects[place, :, own.place] = flat
            along = np.concatenate([along, _times(effects[self.n_nested :], solution.products)])
            pairs.append((effects, along))
        explained = _times(along, solution.directions[:, :-1])
        return forms, [*pairs, (-explained, explained)]

    def _swept(self, scores: list[Floats], with_dense: bool) -> tuple[Pairs, Floats, Floats]:
        """Take each V_i w up through the tiers that have scores.

        This gives the pairs under the P of those tiers, and the products of P V_i w with the last
        tier's columns and with A.
        """
        pairs: Pairs = []
        shared: Floats = np.empty(0)
        along = shared
        for own, stack in zip(self.solution.tiers, scores, strict=False):
            effects = combined(own.tier.basis[:, None], stack)
            if pairs:
                below = own.tier.groups.total(shared)
                effects = np.concatenate([combined(-own.psi, below), effects])
            shared = times(own.precision, effects)
            if with_dense:
                flat = effects.reshape(-1, stack[0].size) @ own.with_dense.T
                before, along = along, flat.reshape(*effects.shape[:2], -1)
            if pairs:
                shared[: len(below)] += below
                if with_dense:
                    along[: len(before)] += before
            pairs.append((effects, shared))
        return pairs, shared, along

    def _traced(self, pairs: Pairs) -> Floats:
        """The sum of w'V_i P V_j w over the vectors."""
        total = np.zeros((self.size, self.size))
        for left, right in pairs:
            count = len(left)
            total[:count, :count] += left.reshape(count, -1) @ right.reshape(count, -1).T
        return total

    def _tier_traces(self, scores: list[Floats]) -> Floats:
        """The sum of w'V_i w over the vectors, for the parameters of the tiers with scores."""
        by_tier = zip(self.solution.tiers, scores, strict=False)
        return np.concatenate([_paired(own.tier.basis, _moments(z)) for own, z in by_tier])

    def _add_tiers(self) -> None:
        """Each tier's own traces, and what its step takes from those of the tiers before it."""
        solution, first = self.solution, 0
        for t, own in enumerate(solution.tiers):
            basis, k = own.tier.basis, len(own.precision)
            place = slice(first, first + len(basis))
            self.traces[place] = _paired(basis, own.precision.sum(axis=2))
            self.information[place, place] = _between(basis, own.precision, basis)
            if t:
                steps = own.root @ own.uncertainty
                scores = solution.scores_below(t, steps)
                self.traces[:first] -= self._tier_traces(scores)
            if t and self.exact:
                pairs, shared, _ = self._swept(scores, with_dense=False)
                explained = times(steps, own.tier.groups.total(shared))
                self.information -= 2 * self._traced(pairs) - self._traced([(explained,) * 2])
                columns = np.eye(k)[:, :, None] - own.psi @ own.precision
                self.information[place, :first] = self._with_tiers(
                    basis, solution.scores_below(t, columns)
                )
            first = place.stop

    def _with_tiers(self, basis: Floats, scores: Iterable[Floats]) -> Floats:
        """The information between a term and the tiers, given the scores of its columns of P Z."""
        k, by_tier = basis.shape[1], zip(self.solution.tiers, scores, strict=False)
        stacks = ((own.tier.basis, z.reshape(k, -1, *z.shape[1:])) for own, z in by_tier)
        return np.hstack([_between(basis, z.swapaxes(1, 2), theirs) for theirs, z in stacks])

    def _add_dense_step(self) -> None:
        """What the crossed effects, and under REML the fixed ones, take from the tiers' traces."""
        solution, nested = self.solution, slice(self.n_nested)
        steps, (first, *later) = solution.directions[:, : solution.n_integrated], solution.tiers
        if not later and isinstance(first.dense, np.ndarray):
            # With one tier and all its scores at hand, no V_i U need be formed.
            basis, (z,) = first.tier.basis, solution.scores(1, None, steps)
            blocks = np.einsum("rag,rbg->abg", z, z)
            self.traces[nested] -= _paired(basis, blocks.sum(axis=2))
            if self.exact:
                between = _between(basis, first.precision, basis, blocks)
                self.information[nested, nested] -= 2 * between
                explained = _forms(basis, z)
                self.information += self._traced([(explained, explained)])
            return
        for some in solution.batches(solution.n_integrated):
            scores = solution.scores(len(solution.tiers), None, steps[:, some])
            self.traces[nested] -= self._tier_traces(scores)
            if self.exact:
                pairs, _, along = self._swept(scores, with_dense=True)
                explained = _times(along, steps)
                self.information -= 2 * self._traced(pairs) - self._traced([(explained,) * 2])

    def _add_crossed_terms(self) -> None:
        """Their own traces, which are sums over Z'P Z, and their information with the tiers."""
        solution, crossed = self.solution, self.solution.problem.crossed_places
        if not (n_crossed := solution.problem.n_crossed):
            return
        inverse, products = solution.inverse_factor, solution.products[:n_crossed, :n_crossed]
        scaled = solution.by_roots(solution.products[:, :n_crossed], transposed=True)
        explained = blas.dtrmm(1.0, inverse, scaled, lower=True)  # U'Z
        explained[solution.n_integrated :] = 0.0
        for own, place in crossed:
            whole = np.einsum("agbg->ab", _blocks(products, own, own))
            stack = explained.T[own.place].reshape(own.width, -1)
            self.traces[place] = _paired(own.basis, whole - stack @ stack.T)
        if not self.exact:
            return
        precision = products - explained.T @ explained  # Z'P Z
        for (other, before), (own, place) in combinations_with_replacement(crossed, 2):
            blocks = _blocks(precision, own, other).swapaxes(1, 2)
            self.information[place, before] = _between(own.basis, blocks, other.basis)
        columns = -solution.by_roots(blas.dtrmm(1.0, inverse, explained, lower=True, trans_a=True))
        columns[np.diag_indices(n_crossed)] += 1.0  # P Z is P_t A times these
        for own, place in crossed:
            by_group = columns[:, own.place].reshape(len(columns), own.width, -1)
            for some in solution.batches(own.term.n_groups, own.width):
                dense = by_group[:, :, some].reshape(len(columns), -1)
                scores = solution.scores(len(solution.tiers), None, dense)
                self.information[place, : self.n_nested] += self._with_tiers(own.basis, scores)

    def _add_crossed_intercepts(self, pairs: OuterProducts, psi: Floats) -> None:
        """The dense step and the crossed terms at once, when every term has one column.

        With C the `dense_covariance`, the crossed terms' Z'P Z is Psi^-1 (Psi - C) Psi^-1. So all
        is in C, as long as no variance is near 0.
        """
        problem, covariance = self.solution.problem, self.solution.dense_covariance
        precision, before = self.solution.tiers[0].precision.ravel(), problem.shared.ravel() ** 2
        weights = precision * precision / np.where(before > 0, before, 1.0)
        explained = weights * pairs.forms(covariance)
        self.traces[0] -= explained.sum()
        places, learnt = [own.place for own in problem.crossed], psi - covariance.diagonal()
        self.traces[1:] = [(learnt / psi**2)[place].sum() for place in places]
        if not self.exact:
            return
        product = _in_threads(covariance, spare := pairs.gram(weights))
        self.information[0, 0] += np.einsum("ij,ji->", product, product) - 2 * precision @ explained
        with_tier = np.einsum("ij,ij->i", product, covariance) / psi**2
        squares = np.square(covariance, out=spare)
        np.fill_diagonal(squares, learnt**2)
        for i, place in enumerate(places, 1):
            self.information[i, 0] = with_tier[place].sum()
            for j, other in enumerate(places[:i], 1):
                unit = psi[place.start] * psi[other.start]
                self.information[i, j] = squares[place, other].sum() / unit**2


def in_psi(slopes: Floats) -> Floats:
    """Twice a derivative in one term's Psi, as a matrix, given those in its parameters."""
    rows, columns, basis = symmetric_basis(isqrt(2 * len(slopes)))
    return basis.T @ (slopes * (1 + (rows == columns)))


def _in_threads(left: Floats, right: Floats) -> Floats:
    """left @ right. Each thread takes rows of its own, since BLAS's stall on a busy machine."""
    result = np.empty((len(left), right.shape[1]))
    parts = zip(np.array_split(left, MAX_WORKERS), np.array_split(result, MAX_WORKERS), strict=True)
    list(side_by_side(lambda part: np.matmul(part[0], right, out=part[1]), parts))
    return result


def _moments(stack: Floats) -> Floats:
    """The sum of z z' over the vectors and the groups."""
    return np.einsum("rag,rbg->ab", stack, stack)


def _times(stack: Floats, matrix: Floats) -> Floats:
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:2], matrix.shape[1])


def _blocks(matrix: Floats, rows: WhitenedTerm, columns: WhitenedTerm) -> Floats:
    """The part for two crossed terms, by the column and the group of one, then of the other."""
    part = matrix[rows.place, columns.place]
    return part.reshape(rows.width, rows.term.n_groups, columns.width, -1)


def _paired(basis: Floats, matrix: Floats) -> Floats:
    """tr(E_i M) for each E_i."""
    return basis.reshape(len(basis), -1) @ matrix.ravel()


def _forms(basis: Floats, stack: Floats) -> Floats:
    """z'E_i z between all the vectors, summed over the groups."""
    count, k, n_groups = stack.shape
    flat = stack.reshape(count * k, n_groups)
    moments = (flat @ flat.T).reshape(count, k, count, k).transpose(1, 3, 0, 2)
    forms = np.dot(basis.reshape(-1, k * k), moments.reshape(k * k, -1))
    return forms.reshape(len(basis), count, count)


def _between(left: Floats, blocks: Floats, right: Floats, others: Floats | None = None) -> Floats:
    """tr(E_i M F_j N') for two bases, summed over the blocks M and the `others` N, or else M."""
    k, j = blocks.shape[:2]
    flat = blocks.reshape(k * j, -1)
    moments = flat @ (flat if others is None else others.reshape(k * j, -1)).T
    moments = moments.reshape(k, j, k, j).swapaxes(1, 2).reshape(k * k, j * j)
    return left.reshape(len(left), -1) @ moments @ right.reshape(len(right), -1).T


def _symmetric(lower: Floats) -> Floats:
    places = np.arange(len(lower))
    return np.where(places[:, None] >= places, lower, lower.T)
