"""Find the smoothing parameters, by Newton's method on their logarithms (Wood 2011).

GCV often has several minima in a small fit, where the search also starts from a rough and from a
smooth fit. In any fit it then looks along the whole range of each parameter, and starts again from
every other valley.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from linreg.arrays import Floats
from linreg.kinds.smooths.automatic.criteria import SmoothnessCriterion, coefficient_derivatives
from linreg.kinds.smooths.automatic.problem import (
    GeneralizedProblem,
    PenalizedSolution,
    SmoothingProblem,
)

MAX_STEPS, MAX_HALVINGS, MAX_RESTARTS = 200, 12, 10
MAX_STEP = 5.0
MAX_DISTANCE = 30.0  # from the first start, in the logarithm
OTHER_STARTS = (-4.0, 4.0)
SCAN = np.arange(-14.0, 16.0, 0.5)
TOLERANCE = 1e-5  # of the gradient, which is on the scale of a deviance
ROUGH_TOLERANCE = 1e-2
SAME_EDF = 0.3  # fits whose smooths all differ by less are in one valley
NEAR = 2.0  # a valley that is higher by less may lead to a lower point
SMALL = 10  # rows to a coefficient
MAX_MINIMA = 8
NUDGE = 1e-3
MIN_GROWTH = 1e-12  # a smaller one is lost to rounding
MIN_GAIN = 1e-4  # for which another minimum is taken


@dataclass(frozen=True, eq=False)
class Trial:
    rho: Floats
    value: float
    solution: PenalizedSolution
    edf: Floats  # what each parameter leaves to its penalized coefficients
    converged: bool = False


@dataclass(frozen=True, eq=False)
class SmoothnessSearch:
    problem: SmoothingProblem
    criterion: SmoothnessCriterion
    middle: Floats  # where each smooth has about half of its degrees of freedom

    @classmethod
    def of(cls, problem: SmoothingProblem, criterion: SmoothnessCriterion) -> "SmoothnessSearch":
        members, sizes = criterion.coordinates.membership, problem.information.diagonal()
        # A column that the parametric ones span has no size, and says nothing of lambda.
        sizes = sizes.clip(1e-12 * (sizes @ members / members.sum(axis=0)) @ members.T + 1e-200)
        return cls(problem, criterion, np.log(sizes) @ members / members.sum(axis=0))

    def best(self) -> Trial | None:
        if (best := self.trial(self.middle)) is None or not len(self.middle):
            return best and replace(best, converged=True)
        best = self.descend(best, TOLERANCE)
        is_small = len(self.criterion.frame) < SMALL * len(best.solution.lambdas)
        shifts = OTHER_STARTS if is_small and self.criterion.name != "REML" else ()
        starts = [self.middle + shift for shift in shifts]
        for _ in range(MAX_RESTARTS):
            working = replace(self, problem=self.problem.linearized(best.solution))
            found = working.lower_minimum(best.rho, starts)
            if (rival := found and self.trial(found.rho, best)) is None:
                break
            if (rival := self.descend(rival, TOLERANCE)).value > best.value - MIN_GAIN:
                break
            best, starts = rival, []
        return best

    def trial(self, rho: Floats, near: Trial | None = None) -> Trial | None:
        """None where there is no fit."""
        start, coordinates = None, self.criterion.coordinates
        if near is not None:
            start = near.solution.coefficients
            if isinstance(self.problem, GeneralizedProblem) and np.abs(rho - near.rho).max() < 1:
                _, moves = coefficient_derivatives(near.solution, coordinates)
                start = start + moves @ (rho - near.rho)
        try:
            at = self.problem.solve(coordinates.membership @ np.exp(rho), start)
        except np.linalg.LinAlgError:
            return None
        penalty, log_det = at.lambdas @ at.coefficients**2, at.observed.log_determinant
        value = self.criterion.value(rho, at.deviance, at.edf.sum(), penalty, log_det)
        return (
            Trial(rho, value, at, at.edf @ coordinates.membership) if np.isfinite(value) else None
        )

    def descend(self, at: Trial, tolerance: float, known: Sequence[Trial] = ()) -> Trial:
        """It gives up on coming near a minimum that is `known`."""
        low, high = self._bounds
        for _ in range(MAX_STEPS):
            if any(np.abs(at.edf - other.edf).max() < SAME_EDF for other in known):
                return at
            gradient, hessian = self.criterion.derivatives(self.problem, at.solution)
            is_held = np.where(gradient > 0, at.rho <= low, at.rho >= high)
            moving = (np.abs(gradient) > tolerance / 10) & ~is_held
            if np.abs(gradient[moving]).max(initial=0) < tolerance:
                return replace(at, converged=True)
            step = np.zeros(len(gradient))
            step[moving] = _newton_step(gradient[moving], hessian[moving][:, moving])
            # Towards a straight line the criterion levels off, and each step would be 1.
            step[(at.edf < 0.1) & (step > 0.9)] = MAX_STEP
            for _ in range(MAX_HALVINGS):
                trial = self.trial((at.rho + step).clip(low, high), at)
                if trial and trial.value < at.value:
                    break
                step /= 2
            else:  # rounding hides whatever is left to gain
                return replace(at, converged=np.abs(gradient[moving]).max() < ROUGH_TOLERANCE)
            at = trial
        return at

    def hessian(self, at: Trial) -> Floats:
        """By differences of the gradient, where the criterion's own leaves something out."""
        gradient, hessian = self.criterion.derivatives(self.problem, at.solution)
        if isinstance(self.problem, GeneralizedProblem):
            for j, step in enumerate(NUDGE * np.eye(len(gradient))):
                if near := self.trial(at.rho + step, at):
                    moved = self.criterion.derivatives(self.problem, near.solution)[0]
                    hessian[j] = (moved - gradient) / NUDGE
        return (hessian + hessian.T) / 2

    def lower_minimum(self, rho: Floats, starts: list[Floats]) -> Trial | None:
        """The lowest point that is found elsewhere in a linear problem, if it is lower."""
        if (here := self.trial(rho)) is None:
            return None
        minima = [here]
        for at in minima:  # which grows
            for start in filter(None, map(self.trial, [*starts, *self._valleys(at)])):
                found = self.descend(start, ROUGH_TOLERANCE, minima)
                if found.converged and found.value < here.value + NEAR and len(minima) < MAX_MINIMA:
                    minima.append(found)
            starts = []
        best = min(minima, key=lambda trial: trial.value)
        return best if best.value < here.value - MIN_GAIN else None

    def _valleys(self, at: Trial) -> Floats:
        """The other minima along each parameter. By Woodbury's identity, they take no solves.

        Adding `change` to one lambda divides the variance along each of its `axes` by a `growth`.
        The coefficients, the deviance, the edf and the determinant all follow from that.
        """
        solution, members = at.solution, self.criterion.coordinates.membership
        inverse, b = solution.expected.inverse, solution.coefficients
        variances, axes = np.zeros(len(b)), np.zeros(inverse.shape)
        for own in self.criterion.coordinates.blocks:
            variances[own], axes[own, own], _ = lapack.dsyevd(inverse[own, own])
        reach, along = inverse @ axes, b @ axes
        overlap = reach.T @ solution.information @ reach * (members @ members.T)
        # From here on there is a row for each point of the scan.
        scanned = self.middle + SCAN[:, None]
        change = (np.exp(scanned) - np.exp(at.rho)) @ members.T
        growth = (1 + change * variances).clip(MIN_GROWTH)
        moves, edf_lost = change / growth * along, change / growth * overlap.diagonal() @ members
        rise = moves * (2 * solution.lambdas * b @ reach + moves @ overlap) @ members
        rho = np.where(np.eye(len(at.rho), dtype=bool), scanned[:, None], at.rho)
        values = self.criterion.value(
            rho,
            solution.deviance + rise,
            solution.edf.sum() - edf_lost,
            solution.lambdas @ b**2 + moves * along @ members - rise,
            solution.expected.log_determinant + np.log(growth) @ members,
        )
        values[~np.isfinite(values) | ((growth == MIN_GROWTH) @ members > 0)] = np.inf
        is_valley = (values < at.value + NEAR) & (np.abs(edf_lost) > SAME_EDF)
        is_valley[1:] &= values[1:] < values[:-1]
        is_valley[:-1] &= values[:-1] <= values[1:]
        return rho.swapaxes(0, 1)[is_valley.T]

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        return self.middle - MAX_DISTANCE, self.middle + MAX_DISTANCE


def _newton_step(gradient: Floats, hessian: Floats) -> Floats:
    """It leads downhill even where the criterion is concave."""
    curvatures, axes, _ = lapack.dsyevd(hessian)
    step = -axes @ (gradient @ axes / np.abs(curvatures).clip(1e-12))
    return step * min(1.0, MAX_STEP / np.abs(step).max())
