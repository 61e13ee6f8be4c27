"""Local regression with tricube weights (Cleveland and Devlin 1988), fitted at every target.

Targets that are close together share one set of coordinates, in which their normal equations are
sums of the same monomials under different weights. With two predictors those sums are a product
of matrices. With one, the tricube is a polynomial on each side of the target, so they come from
running sums of powers, and the whole fit takes linear time. A target whose equations are poorly
conditioned is solved by itself, by a singular value decomposition.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from scipy.spatial.distance import cdist

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError

BLOCK_VALUES = 2**15  # pairs of a target and a point, which stay in the cache
LEAST_EIGENVALUE = 1e-6  # as a share of the block's weight; ten digits are then left
MAX_POINTS = 30_000  # with two predictors, the time grows as the square of the distinct points


def distinct_points(x: Floats) -> tuple[Floats, Integers]:
    """In order, and each row's place among them. A pair is sorted as one complex number."""
    keys = x[:, 0] if x.shape[1] == 1 else x[:, 0] + 1j * x[:, 1]
    points, place = np.unique(keys, return_inverse=True)
    return points.view(float).reshape(len(points), x.shape[1]), place


def monomials(z: Floats, degree: int) -> Floats:
    """A row for each, from the lowest degree up."""
    factors = combinations_with_replacement([np.ones(len(z)), *z.T], degree)
    return np.array([np.prod([np.ones(len(z)), *each], axis=0) for each in factors])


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
            squares = cdist(targets[part], rows, "sqeuclidean")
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
            if extent.max() > reach.min() * own.shape[1] / 2:
                order = own[:, extent.argmax()].argsort()
                pending += np.array_split(members[order], 2)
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
        cubes = cdist(self.targets[part], self.points, "sqeuclidean")
        cubes *= self.radii[part, None] ** -2
        cubes *= np.sqrt(cubes)
        rest = np.subtract(1, cubes, out=cubes).clip(0, out=cubes)
        return rest * rest * rest

    def sums(self, values: Floats, power: int = 1) -> Floats:
        """For each target, of each row of `values` times a power of the tricube weights."""
        n_targets, (n_points, n_predictors) = len(self.targets), self.points.shape
        if n_predictors == 1 and min(n_targets, n_points) > 16 * len(values):
            return self._running_sums(values, power)
        parts = _runs(n_targets, n_points)
        return np.vstack([self.kernel(part) ** power @ values.T for part in parts])

    def _running_sums(self, values: Floats, power: int) -> Floats:
        z, at, radii = self.points[:, 0], self.targets[:, 0], self.radii
        ends = z.searchsorted([at - radii, at, at + radii])
        # The coefficients of z^j in (1 + u^3)^k on the left, and in (1 - u^3)^k on the right.
        sides = np.zeros((9 * power + 1, 2, len(at)))
        for k in range(3 * power + 1):
            size = comb(3 * power, k) * np.array([[1], [(-1) ** k]]) / radii ** (3 * k)
            for j in range(3 * k, -1, -1):
                sides[j] += comb(3 * k, j) * size
                size *= -at
        total, running = np.zeros((len(values), len(at))), np.zeros((len(values), len(z) + 1))
        for left, right in sides:
            values.cumsum(axis=1, out=running[:, 1:])
            first, middle, last = (running.take(end, axis=1) for end in ends)
            total += left * (middle - first) + right * (last - middle)
            values = values * z
        return total.T


class LocalSmoother:
    """The linear map from responses at the points to fits at the targets of some blocks."""

    def __init__(self, blocks: list[TargetBlock], weights: Floats, degree: int) -> None:
        self.blocks, self.weights, self.degree = blocks, weights, degree
        self.n_targets = sum(len(block.members) for block in blocks)

    @cached_property
    def _solved(self) -> list[tuple[TargetBlock, Floats, Floats, Integers]]:
        """A target's fit is its multipliers times the sums of monomials times the response."""
        solved = []
        for block in self.blocks:
            terms = monomials(block.points, self.degree)
            grams, total = self._grams(block, terms, 1), self.weights[block.window].sum()
            is_sound = np.linalg.eigvalsh(grams)[:, 0] > LEAST_EIGENVALUE * total
            own = monomials(block.targets, self.degree).T
            multipliers = np.zeros(own.shape)
            multipliers[is_sound] = np.linalg.solve(grams[is_sound], own[is_sound, :, None])[..., 0]
            solved.append((block, terms, multipliers, np.flatnonzero(~is_sound)))
        return solved

    def _grams(self, block: TargetBlock, terms: Floats, power: int) -> Floats:
        i, j = np.triu_indices(len(terms))
        grams = np.empty((len(block.members), len(terms), len(terms)))
        products = terms[i] * terms[j] * self.weights[block.window]
        grams[:, i, j] = grams[:, j, i] = block.sums(products, power)
        return grams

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
        for block, terms, multipliers, unsound in self._solved:
            near = columns[block.window]
            found = block.sums((terms[:, None] * near.T).reshape(-1, len(near)))
            found = found.reshape(*multipliers.shape, -1)
            fits[block.members] = np.einsum("ij,ijk->ik", multipliers, found)
            for target in unsound:
                fits[block.members[target]] = self._alone(block, target) @ near
        return fits.reshape(self.n_targets, *sums.shape[1:])

    def variances(self) -> Floats:
        """Of the fits, if a response's variance is 1 over its weight."""
        variances = np.empty(self.n_targets)
        for block, terms, multipliers, unsound in self._solved:
            found = np.einsum(
                "ij,ijk,ik->i", multipliers, self._grams(block, terms, 2), multipliers
            )
            for target in unsound:
                found[target] = self._alone(block, target) ** 2 @ self.weights[block.window]
            variances[block.members] = found
        return variances

    def trace(self) -> float:
        """If the targets are the points themselves."""
        trace = 0.0
        for block, _, multipliers, unsound in self._solved:
            own = (multipliers * monomials(block.targets, self.degree).T).sum(axis=1)
            for target in unsound:
                own[target] = self._alone(block, target)[block.members[target] - block.window.start]
            trace += own @ self.weights[block.members]
        return float(trace)


def smoother_at(near: Neighbourhoods, weights: Floats, x: Floats) -> tuple[LocalSmoother, Integers]:
    """For the distinct rows of x, and each row's place among those."""
    targets, place = distinct_points(x)
    return LocalSmoother(near.blocks(targets), weights, near.degree), place


def _runs(n_targets: int, n_points: int) -> Iterator[slice]:
    step = max(BLOCK_VALUES // n_points, 4)
    return (slice(first, first + step) for first in range(0, n_targets, step))
