"""Variance inflation factors (Fox and Monette 1992), and the relations of aliased columns."""

from collections.abc import Sequence

import numpy as np

from linreg.arrays import Floats, norms
from linreg.errors import LinregError, warn
from linreg.fitting.fit import Fit
from linreg.fitting.fitted import Fitted
from linreg.report.table import Table, Vector
from linreg.solve.triangle import triangular


def variance_inflation(fit: Fitted) -> Vector | Table:
    fit.require_full_rank("The variance inflation factor")
    if len(fit.design.terms) < 2:
        raise LinregError("Variance inflation needs a model with two or more terms.")
    if not fit.design.intercept:
        warn("With no intercept the columns are not centred, so these factors may be too large.")
    inflation, df = generalized_inflation(fit)
    if (df == 1).all():
        return Vector.of(inflation, fit.design.labels)
    values = np.column_stack([inflation, df, inflation ** (1 / (2 * df))])
    return Table.of(values, fit.design.labels, ["GVIF", "Df", "GVIF^(1/(2*Df))"])


def generalized_inflation(
    fit: Fitted, set_aside: Sequence[Sequence[int]] = ()
) -> tuple[Floats, Floats]:
    """For each term, det(its covariance) * det(its centred cross-products), and its columns.

    Aliased columns are left out. So are, for each term, the terms in its entry of `set_aside`.
    """
    terms = np.delete(fit.design.assign, fit.aliased)
    factor, inverse = _roots(fit)
    factor = factor[int(fit.design.intercept) :]
    owned = [terms == term for term in range(len(fit.design.terms))]
    aside = [np.isin(terms, others) for others in set_aside or [()] * len(owned)]
    # Leaving terms out of a model conditions the covariance of the rest on them.
    logs = [
        _log_volume(factor[:, own])
        + _log_volume(inverse[own | out].T)
        - _log_volume(inverse[out].T)
        for own, out in zip(owned, aside, strict=True)
    ]
    return np.exp(2 * np.array(logs)), np.array([own.sum() for own in owned], dtype=float)


def _roots(fit: Fitted) -> tuple[Floats, Floats]:
    """The triangle of the coefficients' information, and a root of their covariance."""
    if isinstance(fit, Fit):
        return fit.solution.factor[:-1, :-1], fit.solution.inverse
    root = np.delete(fit.estimates.root, fit.aliased, axis=0)
    return triangular(np.linalg.inv(root)), root


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.abs(triangular(columns).diagonal())).sum())


def aliases(fit: Fit) -> Table:
    """A row for each aliased column: the multiples of the others that add up to it."""
    names, kept, aliased = fit.design.names, fit.solution.kept, fit.aliased
    heading = f"Model :\n{fit.spec.formula.text}\n"
    if (space := fit.null_space) is None:
        table = np.empty((0, len(kept)))
        return Aliases.of(table, names[:0], names, heading=f"{heading}\nNo column is aliased.")
    multiples = -space.relations[kept]
    # A multiple is zero if rounding in the relation could have moved it so far.
    multiples[np.abs(multiples) <= np.outer(norms(space.inverse[kept], axis=1), space.slack)] = 0.0
    return Aliases.of(multiples.T, names[aliased], names[kept], heading=f"{heading}\nComplete :")


class Aliases(Table):
    def __repr__(self) -> str:
        return super().__repr__() if len(self) else self.heading
