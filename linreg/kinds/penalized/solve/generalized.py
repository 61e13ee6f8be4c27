"""Penalized logistic and Poisson regression, by Newton's method around the quadratic's solver.

Making the second derivative costs far more than a slope does, and it changes slowly along a path.
So it is kept for as long as the steps shrink quickly. The gradient changes smoothly too, so the
first step at each lambda extrapolates it, and needs no pass over the rows.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np
from scipy.linalg import blas
from scipy.special import logit, xlogy

from linreg.arrays import Floats, norms
from linreg.errors import LinregError
from linreg.kinds.penalized.solve.problem import PathPoint, PathProblem, Solver, followed
from linreg.kinds.penalized.solve.quadratic import Quadratic
from linreg.kinds.penalized.solve.scaling import Penalty, Scaling, centred

TOLERANCE = 3e-11  # of the gain that a step promises, as a share of the objective
SLOW = 1e-2  # the second derivative is renewed if a gain is above this share of the one before
MIN_AGE, STEPS_PER_COLUMN = 6, 0.5  # and after so many steps, beside which it costs little
MAX_STEPS = 200
MAX_ETA = 250.0  # for the square of e^eta to be finite
MAX_LEVEL_STEPS = 30
STILL = 1e-2  # the most that the last step may move a row's linear predictor
N_REMEMBERED = 4  # lambdas, to extrapolate from
MAX_MAGNIFICATION = 20  # of their errors, by extrapolating


@dataclass(frozen=True)
class Likelihood:
    """A row's is y eta - cumulant(eta), where eta is the linear predictor."""

    cumulant_and_error: Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]  # eta, e^eta, y
    variance: Callable[[Floats], Floats]  # from e^eta
    saturated: Callable[[Floats], Floats]  # its greatest value, for each y
    link: Callable[[float], float]
    has_levelled: Callable[[list[float]], bool]


def _logistic(eta: Floats, odds: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The error is not y less the mean, since a mean that rounded to 1 would hide separation."""
    cumulant = np.log(total := 1 + odds)  # log1p is slower, and its digits are lost in the sum
    return np.maximum(cumulant, eta, out=cumulant), (y - (1 - y) * odds) / total


def _binomial_has_levelled(explained: list[float]) -> bool:
    return explained[-1] - explained[-2] < 1e-5


def _poisson_has_levelled(explained: list[float]) -> bool:
    return explained[-1] - explained[-5] < 1e-4 * explained[-1]


LIKELIHOODS = {
    "binomial": Likelihood(
        _logistic,
        variance=lambda odds: odds / np.square(1 + odds),
        saturated=lambda y: xlogy(y, y) + xlogy(1 - y, 1 - y),
        link=logit,
        has_levelled=_binomial_has_levelled,
    ),
    "poisson": Likelihood(
        lambda eta, mean, y: (mean, y - mean),
        variance=lambda mean: mean,
        saturated=lambda y: xlogy(y, y) - y,
        link=np.log,
        has_levelled=_poisson_has_levelled,
    ),
}


@dataclass(frozen=True, eq=False)
class Generalized(PathProblem):
    family: str
    y: Floats
    shares: Floats  # the weights, summing to 1
    offset: Floats | float

    @classmethod
    def of_rows(
        cls,
        x: Floats,
        y: Floats,
        weights: Floats | None,
        offset: Floats | None,
        family: str,
        penalty: Penalty,
    ) -> "Generalized":
        """x is overwritten. Every weight is above 0."""
        shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
        scaling = Scaling.of(*centred(x.copy(order="F"), shares), penalty)
        if penalty.intercept:
            # One far row would drag a mean from the rest, and they would lose their digits.
            sample = np.sort(x[:: len(x) // 9 + 1], axis=0)
            scaling = replace(scaling, centres=sample[len(sample) // 2])
        x -= scaling.centres
        x *= scaling.multipliers
        known = 0.0 if offset is None else offset
        return cls(np.asfortranarray(x), penalty, scaling, len(y), 1.0, family, y, shares, known)

    @property
    def likelihood(self) -> Likelihood:
        return LIKELIHOODS[self.family]

    @cached_property
    def saturated(self) -> Floats:
        return self.likelihood.saturated(self.y)

    @cached_property
    def rounding(self) -> float:
        """Of the deviance."""
        return 1e-13 * (1 + blas.ddot(self.shares, np.abs(self.saturated)))

    @cached_property
    @np.errstate(divide="ignore")
    def null(self) -> PathPoint:
        start = 0.0
        if self.penalty.intercept:
            mean = float(self.y[0] + self.shares @ (self.y - self.y[0]))  # exact for a constant
            if np.isinf(start := self.likelihood.link(mean)):
                raise LinregError("The response has one value only, so no intercept can fit it.")
            start -= float(np.sum(self.shares * self.offset))
        for _ in range(2):  # every lambda rests on it, so it is polished
            point = self.solver(np.zeros((len(self.y), 1)))(start, np.zeros(1), 1.0)
            start = point.intercept
        if point.deviance <= self.rounding:  # nothing is left to explain
            point = point._replace(residuals=np.zeros(len(self.y)), deviance=0.0)
        return point._replace(slopes=np.zeros(self.x.shape[1]))

    def has_levelled(self, explained: list[float]) -> bool:
        return self.likelihood.has_levelled(explained)

    def solver(self, x: Floats) -> Solver:
        return _Newton(self, x).solve

    def _ridge(self, lambdas: Floats) -> Iterator[PathPoint]:
        x, axes = self.x, None
        if (x.shape[1] > len(x) or not lambdas[-1]) and len(self._axes[1]):
            axes = self._axes[2]
            x = (axes @ x.T).T
        solve, start = self.solver(x), self.null._replace(slopes=np.zeros(x.shape[1]))
        for point in followed(solve, [(np.inf, start)], lambdas.tolist()):
            yield point if axes is None else point._replace(slopes=point.slopes @ axes)

    @property
    def _deviations(self) -> Floats:
        return self.x - self.penalty.intercept * (self.shares @ self.x)

    @property
    def _path_start(self) -> PathPoint:
        """For ridge in these families, glmnet's lambdas ignore the unpenalized columns' fit."""
        return self._unpenalized if self.penalty.alpha else self.null


class _Newton:
    def __init__(self, problem: Generalized, x: Floats) -> None:
        self.problem, self.x, self.factors = problem, x, problem.factors_of(x)
        self.quadratic: Quadratic | None = None
        self.growth = 1.0  # of the second derivative since it was made, judging by the weights
        self.age = 0  # in steps
        # For each lambda, the last point from which a step was taken, and the descent there.
        self.recent: deque[tuple[float, Floats, Floats]] = deque(maxlen=N_REMEMBERED)

    def solve(self, intercept: float, slopes: Floats, value: float) -> PathPoint:
        l1 = self.problem.penalty.alpha * value
        l2, last_gain, level_steps = value - l1, np.inf, 0

        def objective(point: PathPoint) -> float:
            weighted = self._weighted(point.slopes)
            size, square = blas.dasum(weighted), blas.ddot(weighted, point.slopes)
            return point.deviance / 2 + l1 * size + l2 * square / 2

        if foreseen := self._foreseen(value):
            place, descent = foreseen
            # Where a column has lately entered or left, the polynomial's sign is a poor guess.
            shift, slopes, _ = self._step(place[1:], descent, l1, l2, start=slopes)
            intercept = place[0] + shift
        height = objective(point := self._point(intercept, slopes))
        if self.age > MIN_AGE + STEPS_PER_COLUMN * len(slopes):
            self.quadratic = None
        elif foreseen:
            total = blas.ddot(self.problem.shares, self.problem.likelihood.variance(self.exp_eta))
            self.growth = total / self.total or 1.0
        for _ in range(MAX_STEPS):
            if self.quadratic is None:
                self._renew(point)
            eta, descent, self.age = self.eta, self._descent(point), self.age + 1
            shift, target, gain = self._step(point.slopes, descent, l1, l2)
            ceiling = height + self.problem.rounding
            is_level = gain <= TOLERANCE * ceiling + self.problem.rounding**2 / ceiling
            if is_level:
                self.recent.append((value, np.append(point.intercept, point.slopes), descent))
                step = np.append(shift, target - point.slopes)
                if foreseen and self._reach(step) < STILL:
                    deviance = max(point.deviance - 2 * descent @ step + gain, 0.0)
                    return PathPoint(point.intercept + shift, target, point.residuals, deviance)
            moved, halvings = self._point(point.intercept + shift, target), 0
            while (height := objective(moved)) > ceiling and (halvings := halvings + 1) < MAX_STEPS:
                shift, target = shift / 2, (point.slopes + target) / 2
                moved = self._point(point.intercept + shift, target)
            is_slow = gain > SLOW * last_gain
            level_steps = level_steps + 1 if is_level else 0
            if is_level:
                if np.abs(self.eta - eta).max() < STILL:
                    return moved
                # Some rows still move: for a while if one is extreme, and for ever if separated.
                if level_steps > MAX_LEVEL_STEPS or moved.deviance < TOLERANCE:
                    if value:
                        return moved
                    break
            if halvings or is_slow or is_level:
                self.quadratic = None
            point, last_gain = moved, gain
        raise LinregError(
            f"At lambda = {value:.3g} the predictors separate the response, so the coefficients "
            "grow without end. Give a larger lambda."
        )

    def _reach(self, step: Floats) -> float:
        """A bound on how far a step moves any row's linear predictor."""
        return blas.dnrm2(step) * self._longest_row

    @cached_property
    def _longest_row(self) -> float:
        return float(np.hypot(1, norms(self.x, axis=1).max()))

    def _weighted(self, slopes: Floats) -> Floats:
        return slopes if self.factors is None else self.factors * slopes

    def _point(self, intercept: float, slopes: Floats) -> PathPoint:
        problem = self.problem
        eta = self.eta = np.dot(self.x, slopes)
        eta += problem.offset + intercept
        self.exp_eta = np.exp(eta if eta.max() < MAX_ETA else np.minimum(eta, MAX_ETA))
        cumulant, errors = problem.likelihood.cumulant_and_error(eta, self.exp_eta, problem.y)
        deviance = 2 * blas.ddot(problem.shares, problem.saturated - problem.y * eta + cumulant)
        return PathPoint(intercept, slopes, problem.shares * errors, max(deviance, 0.0))

    def _descent(self, point: PathPoint) -> Floats:
        """Minus the loss's gradient, with the intercept's first."""
        imbalance = point.residuals.sum() * self.problem.penalty.intercept
        return np.append(imbalance, np.dot(point.residuals, self.x))

    def _foreseen(self, value: float) -> tuple[Floats, Floats] | None:
        """A point near the solution and the descent there, from a polynomial in lambda."""
        lambdas = [each[0] for each in self.recent]
        if self.quadratic is None or not 0 < value < min(lambdas, default=0.0):
            return None
        gaps = [each - value for each in lambdas]
        if len(set(gaps)) < max(len(gaps), 2):
            return None
        weights = [prod(b / (b - a) for b in gaps if b != a) for a in gaps]  # Lagrange's
        if not sum(map(abs, weights)) < MAX_MAGNIFICATION:
            return None
        _, places, descents = zip(*self.recent, strict=True)
        return np.dot(weights, places), np.dot(weights, descents)

    def _step(
        self, slopes: Floats, descent: Floats, l1: float, l2: float, start: Floats | None = None
    ) -> tuple[float, Floats, float]:
        """The change in the intercept, the new slopes, and twice the gain that they promise.

        The search for signs begins at `start`, which affects only the speed.
        """
        descent, l1, l2 = descent / self.growth, l1 / self.growth, l2 / self.growth
        quadratic, imbalance = self.quadratic, descent[0]
        assert quadratic is not None  # it has been renewed
        slope = descent[1:] - imbalance * self.means
        if start is None:
            target = quadratic.minimum(slopes, slope, l1, l2)
        else:
            target = quadratic.minimum(start, slope - quadratic.times(start - slopes), l1, l2)
        step = target - slopes
        gain = (
            blas.ddot(step, quadratic.times(step) + l2 * self._weighted(step))
            + imbalance**2 / self.total
        )
        return imbalance / self.total - blas.ddot(self.means, step), target, gain * self.growth

    def _working_weights(self, point: PathPoint) -> Floats:
        problem = self.problem
        errors = point.residuals / problem.shares
        # A floor on the weight of a row that no longer pulls would count if the row is extreme.
        floor = 1e-15 * np.minimum(np.abs(errors), 1) + 1e-100
        return problem.shares * np.maximum(problem.likelihood.variance(self.exp_eta), floor)

    def _renew(self, point: PathPoint) -> None:
        """Centring the columns under the working weights takes the intercept out of the system."""
        problem, weights = self.problem, self._working_weights(point)
        self.total, self.growth, self.age = weights.sum(), 1.0, 0
        self.means = blas.dgemv(problem.penalty.intercept / self.total, self.x, weights, trans=1)
        weighted = self.x - self.means
        weighted *= np.sqrt(weights)[:, None]
        self.quadratic = problem.quadratic(weighted, self.factors)
