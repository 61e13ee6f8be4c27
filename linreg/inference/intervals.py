"""Confidence intervals for coefficients: by profile likelihood for a glm, else Wald's."""

from collections.abc import Sequence

import numpy as np

from linreg.errors import LinregError, suggestion, warn
from linreg.fitting.fit import Fit
from linreg.fitting.generalized import GeneralizedFit
from linreg.fitting.irls import iterate
from linreg.inference.coefficients import covariance_note, wald_intervals
from linreg.inference.distributions import critical_value, interval_names
from linreg.progress import tracked
from linreg.report.table import Table

MAX_PROFILE_STEPS = 30
CLOSE_ENOUGH = 1e-3  # in the signed root of the deviance; one more secant step follows


def confidence_intervals(
    fit: Fit, level: float, chosen: str | Sequence[str] | None = None
) -> Table:
    names, intervals = fit.design.names, wald_intervals(fit, level)
    rows = list(range(len(names))) if chosen is None else coefficient_positions(fit, chosen)
    if isinstance(fit, GeneralizedFit) and fit.sandwich is None:
        cutoff = critical_value(level, np.inf)  # R uses the normal quantile for every family
        for j in tracked(np.intersect1d(rows, fit.solution.kept), "Profiling", len(rows)):
            intervals[j] = [_profile_bound(fit, j, side * cutoff) for side in (-1, 1)]
        if fit.separated:
            warn("Because of separation, some intervals are open on one side.")
    return Table.of(
        intervals[rows], names[rows], interval_names(level), footer=covariance_note(fit)
    )


def coefficient_positions(fit: Fit, chosen: str | Sequence[str]) -> list[int]:
    names = fit.design.names.tolist()
    wanted = list(chosen) if isinstance(chosen, list | tuple) else [chosen]
    for name in wanted:
        if name not in names:
            raise LinregError(
                f"There is no coefficient named {name!r}.{suggestion(str(name), names)}"
            )
    return [names.index(name) for name in wanted]


def _profile_bound(fit: GeneralizedFit, j: int, cutoff: float) -> float:
    """Where the signed root of the rise in deviance reaches `cutoff`, by a bracketed secant."""
    root, best = fit.solution.padded(fit.root), fit.result.coefficients
    error = float(np.linalg.norm(root[j]))
    if not error > 0:
        return best[j] if error == 0 else np.nan
    trace = np.sign(cutoff) * (root @ root[j]) / error**2  # how the others follow coefficient j
    distance, goal = abs(cutoff) * error, abs(cutoff)
    if fit.separated:  # the standard error is no guide
        distance = min(distance, max(abs(best[j]), 1e-3 * error) / 2)
    inner, outer, last, at_inner = 0.0, np.inf, (0.0, 0.0), best
    for _ in range(MAX_PROFILE_STEPS):
        height, coefficients = _profile(fit, j, at_inner + (distance - inner) * trace)
        if height < goal:
            inner, at_inner = distance, coefficients
        else:
            outer = distance
        slope = (height - last[1]) / (distance - last[0])
        following = distance + (goal - height) / slope if 0 < slope < np.inf else np.inf
        if abs(height - goal) < CLOSE_ENOUGH and following < np.inf:
            return best[j] + np.sign(cutoff) * following
        if not inner < following < min(outer, 3 * distance):
            following = 3 * distance if outer == np.inf else (inner + outer) / 2
        if outer == np.inf and fit.separated and following > 100 * max(abs(best[j]), 1e-3 * error):
            break
        last, distance = (distance, height) if height < np.inf else last, following
    return np.sign(cutoff) * np.inf if outer == np.inf else np.nan


def _profile(fit: GeneralizedFit, j: int, start: np.ndarray) -> tuple[float, np.ndarray]:
    """The root of the rise in scaled deviance with coefficient j held, and the estimates there."""
    for warm in (True, False):
        try:
            result = iterate(
                fit.data, fit.family, fit.tol, start=start if warm else None, fixed=(j, start[j])
            )
        except LinregError:  # the means left the family's range
            continue
        if result.converged or not warm:
            return np.sqrt(max(result.deviance - fit.deviance, 0)) / fit.scale, result.coefficients
    return np.inf, start
