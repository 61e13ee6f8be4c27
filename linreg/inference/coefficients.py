"""Estimates with their standard errors, tests and Wald intervals."""

import numpy as np

from linreg.arrays import Floats, norms
from linreg.fitting.fit import Fit
from linreg.inference.covariance.unseen import unseen_coefficients
from linreg.inference.distributions import critical_value, ratio, two_sided
from linreg.report.table import Table


def standard_errors(fit: Fit) -> Floats:
    """NaN where aliased, or where a sandwich cannot see the variance."""
    errors = fit.solution.padded(norms(fit.root, axis=1), np.nan)
    return errors if fit.sandwich is None else np.where(unseen_coefficients(fit), np.nan, errors)


def coefficient_root(fit: Fit) -> Floats:
    """Of the covariance. A row is NaN if it is aliased, or a sandwich cannot see its variance."""
    root = fit.solution.padded(fit.root, np.nan)
    return (
        root if fit.sandwich is None else np.where(unseen_coefficients(fit)[:, None], np.nan, root)
    )


def coefficient_table(fit: Fit, with_aliased: bool = False) -> Table:
    estimates, errors, names = fit.coefficients, standard_errors(fit), fit.design.names
    statistics = ratio(estimates, errors)
    values = np.array([estimates, errors, statistics, two_sided(statistics, fit.test_df)]).T
    if fit.rank < len(names) and not with_aliased:
        values, names = values[fit.solution.kept], names[fit.solution.kept]
    letter = "z" if fit.test_df == np.inf else "t"
    columns = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
    return Table.of(values, names, columns, footer=footer(fit))


def covariance(fit: Fit) -> Table:
    root = coefficient_root(fit)
    with np.errstate(over="ignore", invalid="ignore"):
        values = root @ root.T if fit.rank else np.full((len(root), len(root)), np.nan)
    return Table.of(values, fit.design.names, fit.design.names, footer=footer(fit))


def wald_intervals(fit: Fit, level: float) -> Floats:
    margins = critical_value(level, fit.test_df) * standard_errors(fit)
    return np.column_stack([fit.coefficients - margins, fit.coefficients + margins])


def covariance_note(fit: Fit) -> str:
    sandwich = fit.sandwich
    return "" if sandwich is None else f"Robust covariance: {sandwich.description}{sandwich.caveat}"


def footer(fit: Fit) -> str:
    """What goes under every table of a fit."""
    return "\n".join(filter(None, [covariance_note(fit), *fit.notes]))
