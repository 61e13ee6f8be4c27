"""Minimize an approximation over the coefficients and the variances' roots together.

The roots are unconstrained, so a variance of zero is an ordinary stationary point, and may be a
saddle. Newton's method therefore ends only where the exact Hessian has no negative eigenvalue.
While it makes quick progress, the last exact Hessian is kept up to date by BFGS.
"""

import numpy as np

from linreg.arrays import Floats
from linreg.kinds.mixed.generalized.laplace import Laplace
from linreg.kinds.mixed.generalized.quadrature import AdaptiveQuadrature

Point = Laplace | AdaptiveQuadrature

MAX_STEPS = 200
MAX_HALVINGS = 30
TOLERANCE = 1e-9  # of the fall in the deviance that a step promises
QUICK = 0.02  # the share of the last promise below which an updated Hessian serves
FLAT = 1e-12  # of the largest eigenvalue
MIN_FALL = 1e-9  # for which a saddle is left


def minimized(point: Point, rounding: float) -> tuple[Point, bool]:
    """Also whether it converged. `rounding` is how far the criterion may be off."""
    updated, promised = None, np.inf
    for _ in range(MAX_STEPS):
        gradient, hessian = point.gradient, updated
        if hessian is None or not TOLERANCE < _promise(hessian, gradient) < QUICK * promised:
            hessian = point.hessian
        if not np.isfinite(hessian).all():
            break
        values, vectors = np.linalg.eigh(hessian)
        sizes = np.abs(values).clip(FLAT * np.abs(values).max(initial=FLAT))
        step = -vectors @ (gradient @ vectors / sizes)
        promised = -gradient @ step
        if promised > TOLERANCE:
            further = _downhill(point, step, 1e-4 * promised, rounding)
        elif values.min(initial=0) >= -MIN_FALL:
            return point, True
        else:
            way = vectors[:, 0] * np.copysign(0.5, -gradient @ vectors[:, 0])
            if (further := _downhill(point, way, 0.0, -MIN_FALL - rounding, 10)) is None:
                return point, True
        if further is None and hessian is not updated:
            return point, bool(promised < 1e-6 + rounding)
        updated = None
        if further is not None:
            moved, change = further.parameters - point.parameters, further.gradient - gradient
            updated = _bfgs(vectors * sizes @ vectors.T, moved, change)
            point = further
    return point, False


def _promise(hessian: Floats, gradient: Floats) -> float:
    return float(gradient @ np.linalg.lstsq(hessian, gradient, rcond=None)[0])


def _bfgs(hessian: Floats, step: Floats, change: Floats) -> Floats | None:
    if not change @ step > 0:
        return None
    image = hessian @ step
    lost = np.outer(image, image) / (step @ image)
    return hessian - lost + np.outer(change, change) / (change @ step)


def _downhill(
    point: Point, step: Floats, fall: float, slack: float, tries: int = MAX_HALVINGS
) -> Point | None:
    """The step is halved until the criterion falls enough (Armijo's rule)."""
    share = min(1.0, max(1.0, np.abs(point.parameters).max() / 2) / np.abs(step).max())
    for _ in range(tries):
        further = point.moved(point.parameters + share * step)
        if further.value <= point.value - share * fall + slack:
            return further
        share /= 2
    return None
