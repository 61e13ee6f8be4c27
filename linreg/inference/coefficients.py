"""The coefficients' table, covariance and intervals, and the notes that go under every table."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError, listed, nearest_or_all, one_of, warn
from linreg.fitting.fit import Fit
from linreg.inference.combinations import combine
from linreg.inference.distributions import critical_value, interval_names
from linreg.progress import tracked
from linreg.report.table import Table
from linreg.sources.absent import WAY_OUT


def coefficient_table(fit: Fit, with_aliased: bool = False) -> Table:
    columns, names = combine(fit.estimates).tests(), fit.design.names
    values = np.array(list(columns.values())).T
    if fit.null_space is not None and not with_aliased:
        values, names = values[fit.solution.kept], names[fit.solution.kept]
    return Table.of(values, names, list(columns), footer=footer(fit))


def covariance(fit: Fit) -> Table:
    names = fit.design.names
    return Table.of(fit.estimates.covariance(), names, names, footer=footer(fit))


def confidence_intervals(
    fit: Fit, level: float, chosen: str | Iterable[str] | None = None, method: str = "profile"
) -> Table:
    """By profile likelihood where the fit has one, as a glm does, and else Wald's."""
    names, intervals = fit.design.names, combine(fit.estimates).intervals(level)
    rows = list(range(len(names))) if chosen is None else _positions(fit, chosen)
    by_profile = one_of("method", method, ("profile", "wald")) == "profile"
    if by_profile and (bound := fit.profile()) is not None:
        estimated = np.intersect1d(rows, fit.solution.kept).astype(int)
        intervals[estimated] = _profile_intervals(fit, bound, estimated, level)
    return Table.of(intervals[rows], names[rows], interval_names(level), footer=footer(fit))


def unknown_coefficient(name: str, names: Sequence[str]) -> LinregError:
    return LinregError(f"There is no coefficient named {name!r}.{nearest_or_all(str(name), names)}")


def _positions(fit: Fit, chosen: str | Iterable[str]) -> list[int]:
    names = fit.design.names.tolist()
    wanted = [chosen] if isinstance(chosen, str) or not np.iterable(chosen) else list(chosen)
    for name in wanted:
        if name not in names:
            raise unknown_coefficient(name, names)
    return [names.index(name) for name in wanted]


def _profile_intervals(
    fit: Fit, bound: Callable[[int, int, float], float], positions: Integers, level: float
) -> Floats:
    if fit.data.remembered is not None:
        raise LinregError(
            f"Profile intervals need the rows. {WAY_OUT} Or use confint(method='wald')."
        )
    cutoff = critical_value(level, np.inf)  # R uses the normal quantile for every family
    bounds = np.empty((len(positions), 2))
    for i, j in enumerate(tracked(positions, "Profiling", len(positions))):
        bounds[i] = [bound(j, side, cutoff) for side in (-1, 1)]
    if np.isinf(bounds).any():
        warn("Because of separation, some intervals are open on one side or both.")
    if len(lost := positions[np.isnan(bounds).any(axis=1)]):
        warn(
            f"The likelihood of {listed(fit.design.names[lost])} cannot be followed to the end of "
            "the interval, as when a mean reaches the edge of the family's range, so that bound is "
            "NaN. Try another link, or confint(method='wald')."
        )
    return bounds


def covariance_note(fit: Fit) -> str:
    sandwich = fit.sandwich
    return "" if sandwich is None else f"Robust covariance: {sandwich.description}{sandwich.caveat}"


def footer(fit: Fit) -> str:
    """What goes under every table of a fit."""
    return "\n".join(fit.notes if fit.sandwich is None else (covariance_note(fit), *fit.notes))
