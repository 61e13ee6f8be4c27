"""The table of coefficients and their covariance, and the notes that go under every table."""

import numpy as np

from linreg.arrays import Floats
from linreg.fitting.fit import Fit
from linreg.inference.combinations import combine
from linreg.report.table import Table


def standard_errors(fit: Fit) -> Floats:
    return fit.estimates.errors()


def coefficient_root(fit: Fit) -> Floats:
    return np.where(np.isnan(fit.estimates.errors())[:, None], np.nan, fit.estimates.root)


def wald_intervals(fit: Fit, level: float) -> Floats:
    return combine(fit.estimates).intervals(level)


def coefficient_table(fit: Fit, with_aliased: bool = False) -> Table:
    columns, names = combine(fit.estimates).tests(), fit.design.names
    values = np.array(list(columns.values())).T
    if fit.null_space is not None and not with_aliased:
        values, names = values[fit.solution.kept], names[fit.solution.kept]
    return Table.of(values, names, list(columns), footer=footer(fit))


def covariance(fit: Fit) -> Table:
    names = fit.design.names
    return Table.of(fit.estimates.covariance(), names, names, footer=footer(fit))


def covariance_note(fit: Fit) -> str:
    sandwich = fit.sandwich
    return "" if sandwich is None else f"Robust covariance: {sandwich.description}{sandwich.caveat}"


def footer(fit: Fit) -> str:
    """What goes under every table of a fit."""
    return "\n".join(filter(None, [covariance_note(fit), *fit.notes]))
