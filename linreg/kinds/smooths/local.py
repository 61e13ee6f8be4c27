"""Local regression with tricube weights (Cleveland and Devlin 1988), fitted at every target.

Targets that are close together share one set of coordinates, in which their normal equations are
sums of the same monomials under different weights. With two predictors those sums are a product
of matrices. With one, the tricube is a polynomial on each side of the target, so they come from
running sums of powers, and the whole fit takes linear time. Where those equations are poorly
conditioned, as among clumps that lie far apart, each target gets coordinates of its own. If that
is not enough, it is solved by a singular value decomposition.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import comb
from operator import add

import numpy as np
import scipy  # which loads scipy.spatial only when it is used
from numpy.polynomial.chebyshev import chebpts1, chebvander

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError

BLOCK_VALUES = 2**15  # pairs of a target and a point, which stay in the cache
MIN_PIVOT = 1e-6  # as a share of the block's weight; ten digits are then left
FEW_POINTS = 64  # a cell of more is worth replacing by Chebyshev nodes
FEW_TARGETS = 8  # are quicker to solve one by one
MAX_POINTS = 30_000  # with two predictors, the time grows as the square of the distinct points


def distinct_points(x: Floats) -> tuple[Floats, Integers]:
    """In order, and each row's place among them. A pair is sorted as one complex number."""
    keys = x[:, 0] if x.shape[1] == 1 else x[:, 0] + 1j * x[:, 1]
    points, place = np.unique(keys, return_inverse=True)
    return points.view(float).reshape(len(points), x.shape[1]), place


def exponents(n_predictors: int, degree: int) -> list[tuple[int, ...]]:
    """Of the monomials, from the lowest degree up."""
    each = product(range(degree, -1, -1), repeat=n_predictors)
    return sorted((powers for powers in each if sum(powers) <= degree), key=sum)


def monomials(z: Floats, degree: int) -> Floats:
    """A row for each."""
    powers = np.empty((degree + 1, *z.T.shape))
    powers[0] = 1
    for k in range(degree):
        np.multiply(powers[k], z.T, out=powers[k + 1])
    if z.shape[1] == 1:
        return powers[:, 0]
    return np.array([powers[i, 0] * powers[j, 1] for i, j in exponents(2, degree)])


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """Distinct points in order, of which each target takes the nearest share `span`."""

    points: Floats
    counts: Integers  # what each counts for in the span
    span: float
    degree: int

    @property
    def size(self) -> int:
        """R's rounding."""
        return int(self.counts.sum() * min(self.span, 1) + 1e-5)

    def require_enough(self, name: str, unit: str) -> None:
        """The furthest neighbour has no weight, and one more is needed to leave a residual."""
        n_points, n_predictors = self.points.shape
        total, n_terms = self.counts.sum(), comb(n_predictors + self.degree, self.degree)
        needed = max(n_terms + 2, self.counts.max() + 1)
        if n_predictors > 1 and n_points > MAX_POINTS:
            raise LinregError(
                f"{name} has {n_points:,} distinct pairs of values, and the limit is "
                f"{MAX_POINTS:,}. Round the predictors, or take a sample."
            )
        if self.size < needed:
            least = np.ceil(needed / total * 1000) / 1000
            reason = f"degree {self.degree}" if needed == n_terms + 2 else "the ties among them"
            remedy = f"Use span={least:g} or more." if needed <= total else "There are too few."
            raise LinregError(
                f"The span of {name} is too small: {self.span:g} takes {self.size:,} of the "
                f"{total:,} {unit}, and {needed:,} are needed for {reason}. {remedy}"
            )

    def radii(self, targets: Floats) -> Floats:
        """As in R, a span above 1 widens them by its square root."""
        size, widening = self.size, np.sqrt(max(self.span, 1))
        if targets.shape[1] == 1:
            x, at = self.points[:, 0].repeat(self.counts), targets[:, 0]
            first = ((x[:-size] + x[size:]) / 2).searchsorted(at)
            return widening * np.maximum(at - x[first], x[first + size - 1] - at)
        radii = np.empty(len(targets))
        is_tied = self.counts.mean() > 8  # so that sorting the points is quicker
        rows = self.points if is_tied else self.points.repeat(self.counts, axis=0)
        for part in _runs(len(targets), len(rows)):
            squares = scipy.spatial.distance.cdist(targets[part], rows, "sqeuclidean")
            if is_tied:
                last = (self.counts[squares.argsort()].cumsum(axis=1) >= size).argmax(axis=1)
                radii[part] = np.sort(squares)[np.arange(len(last)), last]
            else:
                radii[part] = np.partition(squares, size - 1)[:, size - 1]
        return widening * np.sqrt(radii)

    def blocks(self, targets: Floats) -> "list[TargetBlock]":
        """The targets are halved until each group is small beside its neighbourhoods."""
        radii, x, blocks = self.radii(targets), self.points[:, 0], []
        pending = [np.arange(len(targets))] if len(targets) else []
        while pending:
            members = pending.pop()
            own, reach = targets[members], radii[members]
            extent, centre = np.ptp(own, axis=0), (own.min(axis=0) + own.max(axis=0)) / 2
            is_low = (own < centre)[:, extent.argmax()]
            if extent.max() > reach.min() * own.shape[1] / 2 and is_low.any():
                pending += [members[is_low], members[~is_low]]
                continue
            first = x.searchsorted((own[:, 0] - reach).min())
            window = slice(first, x.searchsorted((own[:, 0] + reach).max(), "right"))
            z, at = ((each - centre) / reach.max() for each in (self.points[window], own))
            blocks.append(TargetBlock(members, window, z, at, reach / reach.max()))
        return blocks


@dataclass(frozen=True, eq=False)
class TargetBlock:
    """Some targets and the points within their reach, in coordinates of their own."""

    members: Integers  # among all the targets
    window: slice  # of the points
    points: Floats
    targets: Floats
    radii: Floats

    def kernel(self, part: slice) -> Floats:
        squares = scipy.spatial.distance.cdist(self.targets[part], self.points, "sqeuclidean")
        squares *= self.radii[part, None] ** -2
        return _tricube(squares)

    def at_targets(self, degree: int) -> Floats:
        """The terms of the local polynomial."""
        return monomials(self.targets, degree)

    def grams(self, weights: Floats, degree: int, power: int = 1) -> Floats:
        """The weighted cross-products of those terms over the points; targets come last."""
        terms, doubled = (exponents(self.points.shape[1], k * degree) for k in (1, 2))
        places = [[doubled.index(tuple(map(add, a, b))) for a in terms] for b in terms]
        return self.moments(weights[None], 2 * degree, power)[places, 0]

    def least_pivots(self, grams: Floats, weights: Floats) -> Floats:
        """Rounding is in proportion to the weight of the whole window."""
        return MIN_PIVOT * weights.sum()

    def moments(self, values: Floats, degree: int, power: int = 1) -> Floats:
        """Sums of a monomial, a row of `values` and a power of the tricube; targets come last."""
        n_targets, (n_points, n_predictors) = len(self.targets), self.points.shape
        if (
            n_predictors == 1
            and n_targets > 8 * len(values)
            and n_targets * n_points > BLOCK_VALUES
        ):
            return np.stack([self._running_sums(row, degree, power) for row in values], axis=1)
        products = (monomials(self.points, degree)[:, None] * values).reshape(-1, n_points)
        sums = [products @ (self.kernel(part) ** power).T for part in _runs(n_targets, n_points)]
        return np.hstack(sums).reshape(-1, len(values), n_targets)

    @cached_property
    def _cuts(self) -> tuple[Integers, Integers]:
        """Where each run of points starts, and how many precede a window, its middle and end."""
        z, at = self.points[:, 0], self.targets[:, 0]
        ends = z.searchsorted([at - self.radii, at, at + self.radii])
        is_cut = np.zeros(len(z) + 1, bool)
        is_cut[ends] = is_cut[0] = is_cut[-1] = True
        return np.flatnonzero(is_cut[:-1]), is_cut.cumsum()[ends] - 1

    def _running_sums(self, values: Floats, degree: int, power: int) -> Floats:
        """The tricube of u = (z - target) / radius is (1 - u^3)^3, or (1 + u^3)^3 on the left."""
        (starts, ends), z, top = self._cuts, self.points[:, 0], 9 * power
        sides = np.empty((2, top + degree + 1, len(self.targets)))  # left + right, left - right
        running, values = np.zeros(len(starts) + 1), values.copy()
        for j in range(top + degree + 1):
            np.add.reduceat(values, starts).cumsum(out=running[1:])
            first, middle, last = running.take(ends)
            sides[0, j], sides[1, j] = last - first, 2 * middle - first - last
            values *= z
        total, shift = sides[0, : degree + 1].copy(), -self.targets[:, 0]
        for k in range(1, 3 * power + 1):
            moments = sides[k % 2, : degree + 1].copy()
            for j in range(1, 3 * k + 1):  # Horner's rule for (z - target)^3k
                moments *= shift
                moments += comb(3 * k, j) * sides[k % 2, j : j + degree + 1]
            total += moments * (comb(3 * power, k) * self.radii ** (-3 * k))
        return total


class ClumpedBlock(TargetBlock):
    """Targets of one predictor, each with the terms 1, u and u (u - `_other_clump`).

    With u the distance from the target in radii, those stay distinct however narrow the clumps.
    Their sums come from a tree of cells, as in a fast multipole method (Fong and Darve 2009).
    """

    @classmethod
    def among(cls, block: TargetBlock, chosen: Integers) -> "ClumpedBlock":
        members, targets, radii = block.members[chosen], block.targets[chosen], block.radii[chosen]
        return cls(members, block.window, block.points, targets, radii)

    def at_targets(self, degree: int) -> Floats:
        return monomials(np.zeros(self.targets.shape), degree)

    def grams(self, weights: Floats, degree: int, power: int = 1) -> Floats:
        grams = np.zeros((degree + 1, degree + 1, len(self.targets)))
        for own, u, masses in self._cells(weights[None], 9 * power + 2 * degree):
            terms = self._terms(own, u, degree)
            weighted = terms * (_tricube(u * u) ** power * masses)
            grams[..., own] += np.einsum("itp,jtp->ijt", weighted, terms)
        return grams

    def least_pivots(self, grams: Floats, weights: Floats) -> Floats:
        return MIN_PIVOT * np.abs(grams.diagonal().T)

    def moments(self, values: Floats, degree: int, power: int = 1) -> Floats:
        sums = np.zeros((degree + 1, len(self.targets), len(values)))
        for own, u, masses in self._cells(values, 9 * power + degree):
            sums[:, own] += self._terms(own, u, degree) * _tricube(u * u) ** power @ masses.T
        return sums.swapaxes(1, 2)

    def _terms(self, own: Integers, u: Floats, degree: int) -> Floats:
        return np.array([np.ones(u.shape), u, u * (u - self._other_clump[own, None])])[: degree + 1]

    @cached_property
    def _other_clump(self) -> Floats:
        """The mean of u, with weights that favour the points that are far from the target."""
        sums = np.zeros((2, len(self.targets)))
        for own, u, masses in self._cells(np.ones((1, len(self.points))), 12):
            far = _tricube(u * u) * u * u
            sums[:, own] += np.array([far * u, far]) @ masses[0]
        return sums[0] / sums[1].clip(1e-300)

    def _cells(self, values: Floats, order: int) -> Iterator[tuple[Integers, Floats, Floats]]:
        """Some targets, u at some nodes, and `values` there: exact for polynomials of this order.

        A cell is halved for those targets whose kernel is not one polynomial over all of it.
        """
        at, reach = self.targets[:, 0], self.radii
        pending = [(np.arange(len(at)), self.points[:, 0], values)]
        while pending:
            own, z, masses = pending.pop()
            own = own[(at[own] - reach[own] < z[-1]) & (z[0] < at[own] + reach[own])]
            if not len(own):
                continue
            if len(z) > FEW_POINTS and z[0] < (middle := (z[0] + z[-1]) / 2):
                first, last = ((end - at[own]) / reach[own] for end in (z[0], z[-1]))
                half = z.searchsorted(middle)
                has_gap = z[half] - z[half - 1] > (z[-1] - z[0]) / 2  # nodes in it would cancel
                is_whole = (first >= -1) & (last <= 1) & (first * last >= 0) & ~has_gap
                sides = slice(half), slice(half, None)
                pending += [(own[~is_whole], z[side], masses[:, side]) for side in sides]
                if not len(own := own[is_whole]):
                    continue
                z, masses = _at_chebyshev_nodes(z, masses, order)
            for part in _runs(len(own), len(z)):
                yield own[part], (z - at[own[part], None]) / reach[own[part], None], masses


class LocalSmoother:
    """The linear map from responses at the points to fits at the targets of some blocks."""

    def __init__(self, blocks: list[TargetBlock], weights: Floats, degree: int) -> None:
        self.blocks, self.weights, self.degree = blocks, weights, degree
        self.n_targets = sum(len(block.members) for block in blocks)

    @cached_property
    def _solved(self) -> list[tuple[TargetBlock, Floats, Integers]]:
        """A target's fit is its multipliers times the moments of the response, if it is sound."""
        solved: list[tuple[TargetBlock, Floats, Integers]] = []
        for block in self.blocks:
            multipliers, unsound = self._multipliers(block)
            n_points, n_predictors = block.points.shape
            if n_predictors == 1 and n_points > FEW_POINTS and len(unsound) > FEW_TARGETS:
                clumped = ClumpedBlock.among(block, unsound)
                solved += [
                    (block, multipliers, unsound[:0]),
                    (clumped, *self._multipliers(clumped)),
                ]
            else:
                solved.append((block, multipliers, unsound))
        return solved

    def _multipliers(self, block: TargetBlock) -> tuple[Floats, Integers]:
        """They are zero for the targets that are unsound, which are listed."""
        weights = self.weights[block.window]
        grams = block.grams(weights, self.degree)
        multipliers, pivots = _solve_each(grams, block.at_targets(self.degree))
        is_sound = (pivots > block.least_pivots(grams, weights)).all(axis=0)
        return np.where(is_sound, multipliers, 0), np.flatnonzero(~is_sound)

    def _alone(self, block: TargetBlock, target: int) -> Floats:
        """What multiplies each point's weighted sum. The degree falls if it has to."""
        kernel, offsets = block.kernel(slice(target, target + 1))[0], block.points
        offsets, weights = offsets - block.targets[target], self.weights[block.window]
        if kernel.max() < 1e-30:  # it is midway between its only neighbours
            kernel = 1.0 * (np.square(offsets).sum(axis=1) < 1.000001 * block.radii[target] ** 2)
        root = np.sqrt(kernel * weights)
        for degree in range(self.degree, -1, -1):
            design = monomials(offsets, degree).T * root[:, None]
            lengths = np.linalg.norm(design, axis=0)
            design /= np.where(lengths > 0, lengths, 1.0)
            row = np.linalg.pinv(design, 1e-12)[0]
            if abs(row @ design[:, 0] - 1) < 1e-6:  # the value at the target is estimable
                break
        return row * root / (lengths[0] * weights)

    def fits(self, sums: Floats) -> Floats:
        """From each point's weighted sum of a response, or a column for each of several."""
        columns = sums.reshape(len(sums), -1)
        fits = np.empty((self.n_targets, columns.shape[1]))
        for block, multipliers, unsound in self._solved:
            near = columns[block.window]
            moments = block.moments(near.T, self.degree)
            fits[block.members] = np.einsum("it,ict->tc", multipliers, moments)
            for target in unsound:
                fits[block.members[target]] = self._alone(block, target) @ near
        return fits.reshape(self.n_targets, *sums.shape[1:])

    @cached_property
    def variances(self) -> Floats:
        """Of the fits, if a response's variance is 1 over its weight."""
        variances = np.empty(self.n_targets)
        for block, multipliers, unsound in self._solved:
            grams = block.grams(self.weights[block.window], self.degree, power=2)
            found = np.einsum("it,ijt,jt->t", multipliers, grams, multipliers)
            for target in unsound:
                found[target] = self._alone(block, target) ** 2 @ self.weights[block.window]
            variances[block.members] = found
        return variances

    def trace(self) -> float:
        """If the targets are the points themselves."""
        trace = 0.0
        for block, multipliers, unsound in self._solved:
            own = (multipliers * block.at_targets(self.degree)).sum(axis=0)
            for target in unsound:
                own[target] = self._alone(block, target)[block.members[target] - block.window.start]
            trace += own @ self.weights[block.members]
        return float(trace)


@np.errstate(all="ignore")  # a pivot that is not positive tells the caller
def _solve_each(grams: Floats, right: Floats) -> tuple[Floats, Floats]:
    """Many small systems, along the last axis, by Gauss-Jordan elimination; and their pivots."""
    rows, pivots = np.concatenate([grams, right[:, None]], axis=1), np.empty(right.shape)
    for j, row in enumerate(rows):
        pivots[j] = row[j]
        unit = row / pivots[j]
        rows -= rows[:, j, None] * unit
        rows[j] = unit
    return rows[:, -1], pivots


def _tricube(squares: Floats) -> Floats:
    """Of squared distances in radii, which it overwrites."""
    squares *= np.sqrt(squares)
    rest = np.subtract(1, squares, out=squares).clip(0, out=squares)
    return rest * rest * rest


def _at_chebyshev_nodes(z: Floats, masses: Floats, order: int) -> tuple[Floats, Floats]:
    """Fewer points and masses, over which any polynomial of this order has the same sum."""
    nodes, middle, half = chebpts1(order + 1), (z[0] + z[-1]) / 2, (z[-1] - z[0]) / 2
    moments = masses @ chebvander((z - middle) / half, order)
    return middle + half * nodes, moments @ np.linalg.inv(chebvander(nodes, order))


def _runs(n_targets: int, n_points: int) -> Iterator[slice]:
    step = max(BLOCK_VALUES // n_points, 4)
    return (slice(first, first + step) for first in range(0, n_targets, step))
