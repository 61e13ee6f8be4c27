"""What a fit has found, as plain arrays that need neither its rows nor the fit.

Nearly every question put to a model is about L b: combinations, one for each row of a matrix L,
of the coefficients b. For y ~ x + g, whose coefficients are (Intercept), x, gB and gC:

    L = [[1, 5, 1, 0],     the mean at x = 5 in group B
         [0, 0, 1, -1]]    group B against group C

The covariance of b is kept as a root, with V = root @ root.T, so the standard errors of L b are
the lengths of the rows of L @ root. Every array has a row for each coefficient. That of an aliased
one holds zeros, so all of L can multiply it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import scipy  # which loads scipy.sparse only when it is used
from scipy.linalg import qr, svdvals

from linreg.arrays import Floats, Integers, Mask, norms
from linreg.design.matrix import ModelMatrix
from linreg.fitting.generalized.families import GAUSSIAN, Family

# An array, or a model matrix, which is multiplied in blocks and never held whole.
Combinations = Floats | ModelMatrix

NUMBER = int, float, np.number
MARGIN = 100  # by which a new row may break a relation more than the fitted rows do
MAX_UNIDENTIFIED = 1e-6  # the share of an estimate's variance that a sandwich may miss


@dataclass(frozen=True, eq=False)
class NullSpace:
    """The linear relations among the columns of a rank-deficient fit."""

    aliased: Integers  # the positions of the columns that were left out
    relations: Floats  # for each of those, the combination of columns that vanishes
    slack: Floats  # how closely a fitted row of full leverage obeys each relation
    inverse: Floats  # the root of (X'WX)^-1, which gives a row's leverage

    def obeyed_by(self, rows: Combinations) -> Mask:
        reach = MARGIN * _lengths(rows, self.inverse)
        obeyed = np.ones(len(reach), bool)
        if isinstance(rows, ModelMatrix):
            blocks = rows.products(self.relations)
        else:
            blocks = iter([(slice(None), rows @ self.relations)])
        for part, departures in blocks:
            obeyed[part] = np.all(np.abs(departures) <= reach[part, None] * self.slack, axis=1)
        return obeyed


@dataclass(frozen=True, eq=False)
class IdentifiedVariances:
    """Which combinations have a variance that a sandwich can estimate.

    A sandwich learns the errors' variance from the residuals. If the model's columns can single
    out a row or part of one cluster, the residuals sum to zero there whatever the errors are. An
    estimate that rests on such a direction gets too small a variance, often 1e-32, so it gets none.
    """

    whole: Floats  # the root of the covariance under independent errors of variance 1
    directions: Floats  # among that root's columns, those that the residuals can show
    robust: Floats  # the sandwich's root, in units of the least error that is more than rounding

    def includes(self, rows: Combinations | None) -> Mask:
        return _is_identified(
            *(_lengths(rows, root) for root in (self.whole, self._seen, self.robust))
        )

    @cached_property
    def _seen(self) -> Floats:
        return self.whole @ self.directions

    def includes_jointly(self, rows: Floats) -> bool:
        """Whether it includes every linear combination of these rows, as a joint test needs."""
        if not 0 < len(rows) <= self.directions.shape[1]:
            return not len(rows)
        basis, factor = qr((rows @ self.whole).T, mode="economic")
        whole, least_share = norms(factor, axis=0), svdvals(basis.T @ self.directions).min()
        return bool(_is_identified(whole, least_share * whole, _lengths(rows, self.robust)).all())


@dataclass(frozen=True, eq=False, kw_only=True)
class PointEstimates:
    """Enough to predict. A glm's covariance can cost a pass over the rows, and these do not."""

    coefficients: Floats  # 0 where aliased
    family: Family = GAUSSIAN  # whose link gives the mean
    null_space: NullSpace | None = None  # None at full rank

    def estimable(self, rows: Floats) -> Mask:
        """A row is estimable if it obeys every linear relation that the fitted rows obey."""
        if self.null_space is None:
            return np.ones(len(rows), bool)
        return self.null_space.obeyed_by(rows)

    def linear_predictor(self, rows: Combinations) -> Floats:
        """L b, with a model matrix's offset; NaN where it is not estimable."""
        if isinstance(rows, ModelMatrix):
            values = linear_predictor(rows, self.coefficients)
        else:
            values = rows @ self.coefficients
        if self.null_space is not None:
            values[~self.null_space.obeyed_by(rows)] = np.nan
        return values

    def means(self, eta: Floats) -> Floats:
        """A linear predictor on the scale of the response."""
        with np.errstate(all="ignore"):
            return self.family.link.inverse(eta)


class DegreesOfFreedom(Protocol):
    """For a kind in which they depend on what is estimated, as Satterthwaite's do."""

    def of_each(self, rows: Floats) -> Floats:
        """Of the t test of each row of L."""

    def of_joint(self, rows: Floats) -> tuple[float, float]:
        """Of the F test of all the rows at once, and a factor for that F, which is usually 1."""


@dataclass(frozen=True, eq=False)
class _MappedDf:
    rule: DegreesOfFreedom
    mapping: Floats  # from the coefficients that the rule knows to the new ones

    def of_each(self, rows: Floats) -> Floats:
        return self.rule.of_each(rows @ self.mapping)

    def of_joint(self, rows: Floats) -> tuple[float, float]:
        return self.rule.of_joint(rows @ self.mapping)


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimates(PointEstimates):
    root: Floats  # the coefficients' covariance is root @ root.T
    df: float | DegreesOfFreedom  # of t and F tests; infinite for z and chi-squared tests
    scale: float = 1.0  # the root of the dispersion: sigma, for a linear model
    identified: IdentifiedVariances | None = None  # None if every variance is identified

    def df_of_each(self, rows: Combinations | None = None) -> float | Floats:
        """Of L b, or of each coefficient. It is one number if they are all alike."""
        if isinstance(self.df, NUMBER):
            return self.df
        if rows is None:
            rows = np.eye(len(self.coefficients))
        return self.df.of_each(rows.whole() if isinstance(rows, ModelMatrix) else rows)

    def df_of_joint(self, rows: Floats) -> tuple[float, float]:
        """The denominator's of the F test of L b, and the factor for that F."""
        return (self.df, 1.0) if isinstance(self.df, NUMBER) else self.df.of_joint(rows)

    def has_variance(self) -> Mask:
        """For each coefficient, whether its variance is identified."""
        return (
            np.ones(len(self.root), bool)
            if self.identified is None
            else self.identified.includes(None)
        )

    def errors(self, rows: Combinations | None = None) -> Floats:
        """Of L b, or of each coefficient. NaN if aliased, or if the variance is unidentified."""
        if rows is None:
            errors = norms(self.root, axis=1)
            if self.null_space is not None:
                errors[self.null_space.aliased] = np.nan
        else:
            unit = self.scale if self.scale > 0 else 1.0  # in which no square overflows or vanishes
            errors = _lengths(rows, self.root / unit)
            errors *= unit
        if self.identified is not None:
            errors[~self.identified.includes(rows)] = np.nan
        return errors

    def mapped(self, linear: Callable[[Floats], Floats]) -> "Estimates":
        """Of the coefficients `linear(b)`, in which an aliased one counts as zero."""
        identified = self.identified and replace(
            self.identified,
            whole=linear(self.identified.whole),
            robust=linear(self.identified.robust),
        )
        coefficients, root, df = linear(self.coefficients), linear(self.root), self.df
        if not isinstance(df, NUMBER):
            df = _MappedDf(df, linear(np.eye(len(self.coefficients))))
        return replace(
            self,
            coefficients=coefficients,
            root=root,
            df=df,
            null_space=None,
            identified=identified,
        )

    def covariance(self) -> Floats:
        """NaN in the row and column of a coefficient that has no standard error."""
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = self.root @ self.root.T
        lost = np.isnan(self.errors())
        covariance[lost] = covariance[:, lost] = np.nan
        return covariance


def linear_predictor(matrix: ModelMatrix, coefficients: Floats) -> Floats:
    predictor = matrix.times(coefficients)
    if matrix.frame.offset is not None:
        predictor += matrix.frame.offset
    return predictor


def _lengths(rows: Combinations | None, root: Floats) -> Floats:
    """Of the rows of L @ root. None stands for the identity, which is never built."""
    if isinstance(rows, ModelMatrix):
        squares = rows.squared_lengths(root)
        return np.sqrt(squares, out=squares)
    if rows is not None and 100 * np.count_nonzero(rows) + 10**5 < rows.size:
        return norms(scipy.sparse.csr_array(rows) @ root, axis=1)  # as for many levels' contrasts
    return norms(root if rows is None else rows @ root, axis=1)


def _is_identified(whole: Floats, seen: Floats, robust: Floats) -> Mask:
    return (seen >= np.sqrt(1 - MAX_UNIDENTIFIED) * whole) & (robust >= whole)
