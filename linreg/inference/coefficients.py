"""The coefficients' table, covariance and intervals, and the notes that go under every table."""

from collections.abc import Iterable, Sequence

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError, listed, nearest_or_all, one_of, warn
from linreg.fitting.fitted import Fitted, ProfileBound
from linreg.inference.combinations import combine
from linreg.inference.distributions import critical_value, interval_names
from linreg.progress import tracked
from linreg.report.table import Table
from linreg.sources.source import WAY_OUT


def coefficient_table(fit: Fitted, with_aliased: bool = False) -> Table:
    columns, names = combine(fit.estimates).tests(), fit.names
    values = np.array(list(columns.values())).T
    if len(fit.aliased) and not with_aliased:
        values, names = np.delete(values, fit.aliased, axis=0), names.delete(fit.aliased)
    return Table.of(values, names, list(columns), footer=footer(fit))


def covariance(fit: Fitted) -> Table:
    names = fit.names
    return Table.of(fit.estimates.covariance(), names, names, footer=footer(fit))


def confidence_intervals(
    fit: Fitted, level: float, chosen: str | Iterable[str] | None = None, method: str = "profile"
) -> Table:
    """By profile likelihood where the fit has one, as a glm does, and else Wald's."""
    names, intervals = fit.names, combine(fit.estimates).intervals(level)
    rows = list(range(len(names))) if chosen is None else _positions(fit, chosen)
    by_profile = one_of("method", method, ("profile", "wald")) == "profile"
    if by_profile and (bound := fit.profile()) is not None:
        estimated = np.setdiff1d(rows, fit.aliased).astype(int)
        intervals[estimated] = _profile_intervals(fit, bound, estimated, level)
    return Table.of(intervals[rows], names[rows], interval_names(level), footer=footer(fit))


def unknown_coefficient(name: str, names: Sequence[str]) -> LinregError:
    return LinregError(f"There is no coefficient named {name!r}.{nearest_or_all(str(name), names)}")


def _positions(fit: Fitted, chosen: str | Iterable[str]) -> list[int]:
    names = fit.names.tolist()
    wanted = [chosen] if isinstance(chosen, str) or not np.iterable(chosen) else list(chosen)
    for name in wanted:
        if name not in names:
            raise unknown_coefficient(name, names)
    return [names.index(name) for name in wanted]


def _profile_intervals(
    fit: Fitted, bound: ProfileBound, positions: Integers, level: float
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
            f"The likelihood of {listed(fit.names[lost])} cannot be followed to the end of "
            "the interval, as when a mean reaches the edge of the family's range, so that bound is "
            "NaN. Try another link, or confint(method='wald')."
        )
    return bounds


def covariance_note(fit: Fitted) -> str:
    sandwich = fit.sandwich
    return "" if sandwich is None else f"Robust covariance: {sandwich.description}{sandwich.caveat}"


def footer(fit: Fitted, notes: Sequence[str] = ()) -> str:
    """What goes under every table of a fit. `notes` take the place of the fit's own."""
    return "\n".join(filter(None, [covariance_note(fit), *(notes or fit.notes)]))
