"""What a path needs of a family, and the walk down the lambdas by warm starts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError
from linreg.kinds.penalized.solve.quadratic import Quadratic
from linreg.kinds.penalized.solve.scaling import Penalty, Scaling
from linreg.kinds.penalized.solve.uneven import UnevenQuadratic
from linreg.solve.least_squares import ARITHMETIC_NOISE, STORAGE_NOISE, principal_axes

ONLY_UNPENALIZED = 1e30  # a lambda that holds every penalized slope at 0
BATCH = 10  # lambdas that share a working set, and one product to check the other columns
CANDIDATES = 120  # the most in a working set, or half as many as are in use if that is more
SPARE = 5  # columns in a new working set, beyond the promising ones
LEAD = 6  # lambdas ahead, at which the gradients are foreseen
MIN_PROMISE = 0.6  # of a candidate: its foreseen gradient, over the L1 penalty
SMALL_SHARE = 0.4  # of the columns, up to which a working set saves time
MANY_ROWS = 1000  # in fewer, it saves none unless there are many columns
LONGEST_STEP = 0.7  # the least ratio of a lambda to the one before, for a start to be good


class PathPoint(NamedTuple):
    """A solution, on the scaled columns."""

    intercept: float
    slopes: Floats
    residuals: Floats  # x' residuals is minus the loss's gradient, but for a negligible step
    deviance: float  # for a unit of weight


# From a guess at the intercept and the slopes, and a lambda, to the solution.
Solver = Callable[[float, Floats, float], PathPoint]
Trail = list[tuple[float, PathPoint]]  # lambdas and their solutions


@dataclass(frozen=True, eq=False)
class PathProblem(ABC):
    """Minimize deviance / 2 + lambda (alpha |b|_1 + (1 - alpha) |b|^2 / 2)."""

    x: Floats  # scaled, in Fortran order
    penalty: Penalty
    scaling: Scaling
    n_rows: int  # that x stands for
    unit: float  # of the response, and so of lambda and the coefficients

    @property
    @abstractmethod
    def null(self) -> PathPoint:
        """The solution with no slopes."""

    @abstractmethod
    def solver(self, x: Floats) -> Solver:
        """For a model with only these columns."""

    @abstractmethod
    def has_levelled(self, explained: list[float]) -> bool:
        """glmnet's rule for ending a path, from the shares of deviance explained so far."""

    @cached_property
    def null_descent(self) -> Floats:
        return np.dot(self.null.residuals, self.x)

    @cached_property
    def largest_lambda(self) -> float:
        """The least that leaves every slope at 0. Ridge has none, and borrows alpha = 0.001's."""
        descent = self.null_descent
        if (factors := self.factors) is not None:
            descent = (self._path_start.residuals @ self.x)[factors > 0] / factors[factors > 0]
        return float(np.abs(descent).max()) / max(self.penalty.alpha, 1e-3)

    @property
    def _path_start(self) -> PathPoint:
        """The fit whose residuals set the largest lambda."""
        return self._unpenalized

    @cached_property
    def factors(self) -> Floats | None:
        """Each column's multiple of the penalty. As in glmnet, they average 1."""
        if self.penalty.factors is None:
            return None
        factors = np.nan_to_num(self.penalty.factors, posinf=1.0)
        return factors / factors.mean()

    @cached_property
    def _unpenalized(self) -> PathPoint:
        """The solution with only the columns whose factor is 0.

        A second solution polishes the first, unless there is none and the slopes keep growing.
        """
        solve = self.solver(self.x)
        with suppress(LinregError):  # which would blame lambda
            first = solve(self.null.intercept, self.null.slopes, ONLY_UNPENALIZED)
            second = solve(first.intercept, first.slopes, ONLY_UNPENALIZED)
            if np.abs(self.x @ (second.slopes - first.slopes)).max() < 0.01:
                return second
        raise LinregError(
            "The columns whose penalty_factor is 0 separate the response, so their coefficients "
            "grow without end. Give them a small factor, such as 0.01."
        )

    def factors_of(self, x: Floats) -> Floats | None:
        """Uneven penalties are solved with all the columns at once, and with no working set."""
        return self.factors if x is self.x else None

    @staticmethod
    def quadratic(x: Floats, factors: Floats | None) -> Quadratic:
        return Quadratic(x) if factors is None else UnevenQuadratic(x, factors)

    def solutions(self, lambdas: Floats) -> Iterator[PathPoint]:
        """At each of some falling lambdas."""
        if self.factors is not None:
            walk = partial(followed, self.solver(self.x), [(np.inf, self._unpenalized)])
            yield from self._in_short_steps(walk, lambdas)
            return
        sparse = self.penalty.alpha * lambdas > 0
        yield from self._in_short_steps(self._screened, lambdas[sparse])
        if not sparse.all():
            yield from self._ridge(lambdas[~sparse])

    @cached_property
    def _axes(self) -> tuple[Floats, Floats, Floats]:
        """Ridge's penalty is the same on the principal components, which are no more than rows."""
        x, centres = self._deviations, self.scaling.centres * self.scaling.multipliers
        noise = ARITHMETIC_NOISE * np.linalg.norm(x, axis=0) + STORAGE_NOISE * np.abs(centres)
        return principal_axes(x, noise)

    @property
    def _deviations(self) -> Floats:
        """x less its means, if there is an intercept."""
        return self.x

    @abstractmethod
    def _ridge(self, lambdas: Floats) -> Iterator[PathPoint]:
        """Where the penalty sets no slope to 0."""

    def _in_short_steps(
        self, walk: Callable[[list[float]], Iterator[PathPoint]], lambdas: Floats
    ) -> Iterator[PathPoint]:
        steps, last = [], self.largest_lambda
        for value in lambdas.tolist():
            while (last := last * LONGEST_STEP) > max(value, 1e-7 * self.largest_lambda):
                steps.append((last, False))
            steps.append((value, True))
            last = min(value, self.largest_lambda)
        return compress(walk([value for value, _ in steps]), (wanted for _, wanted in steps))

    def _screened(self, lambdas: list[float]) -> Iterator[PathPoint]:
        """Solve on a working set of columns, then add any that break the KKT conditions.

        The set has those whose gradients are heading highest, much as in Tibshirani et al.'s (2012)
        strong rules. The largest slopes come first, since the last columns are cheapest to drop.
        """
        (n_rows, width), trail = self.x.shape, [(self.largest_lambda, self.null)]
        # The penalty falls by about half in the first batch.
        promise = 2 * np.abs(self.null_descent) / (self.penalty.alpha * self.largest_lambda or 1)
        missed = working = np.arange(0)
        while lambdas:
            slopes = trail[-1][1].slopes
            needed = np.append(np.flatnonzero(slopes != 0), missed)
            promise[needed], most = np.inf, len(needed) + max(CANDIDATES, len(needed) // 2)
            count = int(np.sum(promise > MIN_PROMISE))
            if min(count, most) > SMALL_SHARE * width or (most >= width and n_rows < MANY_ROWS):
                solve = self.solver(self.x)  # which frees the working set
                yield from followed(solve, trail, lambdas)
                return
            # A solver learns as it goes, so it is kept while it has all the promising columns.
            if len(missed) or np.sum(promise[working] > MIN_PROMISE) < max(count, 1):
                count = min(count + SPARE, most, width)
                working = promise.argpartition(-count)[-count:]
                working = working[np.lexsort([working, -np.abs(slopes[working])])]
                solve = self.solver(self.x[:, working])
            known = [(value, _narrowed(point, working)) for value, point in trail]
            points = list(followed(solve, known, batch := lambdas[:BATCH]))

            ratios = self._kkt_ratios(points, batch)
            violations = np.abs(ratios) > 0.999  # single precision is out by less than this allows
            violations[working] = False
            columns, places = np.divmod(np.flatnonzero(violations), len(batch))
            n_sound = places.min(initial=len(batch))
            for value, point in zip(batch[:n_sound], points, strict=False):
                trail = [trail[-1], (value, _widened(point, working, width))]
                yield trail[-1][1]
            # If no lambda was sound, the set must grow, or this could go on for ever.
            missed = np.union1d(columns[places == n_sound], missed[:0] if n_sound else missed)
            lambdas, latest = lambdas[n_sound:], ratios.T[: n_sound + 1][-2:]
            promise = np.fmin(np.abs(latest[-1] + LEAD * (latest[-1] - latest[0])), 1e30)

    def _kkt_ratios(self, points: list[PathPoint], lambdas: list[float]) -> Floats:
        """The loss's gradient over the L1 penalty, in a row for each column. 1 is its bound."""
        bounds = 1e-15 * self.largest_lambda, 1e6 * self.largest_lambda  # to stay in single's range
        l1 = np.maximum(self.penalty.alpha * np.clip(lambdas, *bounds), 1e-30)
        scaled = np.array([point.residuals for point in points]) / l1[:, None]
        return self._rough.T @ scaled.astype(self._rough.dtype, copy=False).T

    @cached_property
    def _rough(self) -> Floats:
        """x for the checks. Where they take much of the time, it is in single precision."""
        return self.x.astype(np.float32) if self.x.shape[1] > CANDIDATES else self.x


def followed(solve: Solver, trail: Trail, lambdas: list[float]) -> Iterator[PathPoint]:
    """Each solution starts from the line through the two before it."""
    (far, before), (near, last) = trail[-2:][0], trail[-1]
    for value in lambdas:
        step = min((near - value) / (far - near), 1.0) if np.inf > far > near > value else 0.0
        guess = last.slopes + step * (last.slopes - before.slopes)
        guess[guess * last.slopes <= 0] = 0.0
        point = solve(last.intercept + step * (last.intercept - before.intercept), guess, value)
        (far, before), (near, last) = (near, last), (value, point)
        yield point


def _narrowed(point: PathPoint, columns: Integers) -> PathPoint:
    return point._replace(slopes=point.slopes[columns])


def _widened(point: PathPoint, columns: Integers, width: int) -> PathPoint:
    slopes = np.zeros(width)
    slopes[columns] = point.slopes
    return point._replace(slopes=slopes)
