"""What multinom and polr share: how their likelihood is maximized, and the record of the result.

The likelihood is written in whitened columns, X @ basis, which are uncorrelated and of size 1. So
a large mean or collinear columns cost Newton's method no digits.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, log, sqrt
from typing import Any, NamedTuple, Self

import numpy as np

from linreg.arrays import Floats, Integers, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.estimates import Estimates, NullSpace
from linreg.fitting.fit import null_space_of, solved
from linreg.fitting.generalized.families import family_of
from linreg.fitting.generalized.separation import leading_terms
from linreg.fitting.newton import Maximum, NewtonFit
from linreg.fitting.predictive import Predictor
from linreg.kinds.classes.regressions.counts import melted
from linreg.kinds.classes.responses import (
    class_names,
    classes_of,
    has_counts,
    read_classes,
    require_two_classes,
)

MAX_COEFFICIENTS = 5_000  # over the linear predictors of all the classes
BLOCK_VALUES = 200_000  # it stays in the cache with its rows' terms
WHITENED_VALUES = 80_000  # and this with its whitened and weighted copies too
TIED = 1e-12  # probabilities this close are made equal, so that no rounding chooses the class


@dataclass(frozen=True, eq=False)
class Whitened:
    """The rows, and what one pass over them shows."""

    data: ModelData
    counts: Floats  # the weight of each class, which is 0 if a fold lacks it
    triangle: Floats
    basis: Floats  # a row for each column of X, of zeros if that is aliased
    null_space: NullSpace | None

    @classmethod
    def of(cls, spec: Specification | ModelData, function: str) -> Self:
        data, (counts, triangle) = read_classes(spec, _counts_and_triangle, function == "multinom")
        require_two_classes(data, int(np.count_nonzero(counts)), function)
        design, label = data.design, data.spec.formula.response
        if (size := (len(counts) - 1) * len(design.names)) > MAX_COEFFICIENTS:
            raise LinregError(
                f"{label} has {len(counts):,} classes, so with {len(design.names):,} column(s) "
                f"their predictors have {size:,} coefficients, and the limit is "
                f"{MAX_COEFFICIENTS:,}. Merge classes, as cut() does, or use fewer terms."
            )
        solution = solved(data, triangle.factor, 0.0)
        if not solution.rank and isinstance(spec, Specification):  # a test of terms may need it
            raise LinregError(f"{function} needs an intercept or a predictor that is not zero.")
        basis = solution.padded_inverse * sqrt(counts.sum())
        null_space = null_space_of(design, triangle.factor, solution)
        return cls(data, counts, triangle.factor, basis, null_space)

    def factor_of(self, sample: ModelData) -> Floats:
        """The triangle of a sample's whitened columns, where that of all the rows is the identity.

        Most of the error in a sample's information is that in these sums, so it can be taken out.
        """
        columns = sample.reduce(_counts_and_triangle)[1].factor[:, self.data.design.first : -1]
        factor = np.linalg.qr(columns @ self.basis).R / sqrt(self.counts.sum())
        return np.sign(factor.diagonal())[:, None] * factor

    def separating(self, found: Maximum, to_columns: Callable[[Floats], Floats]) -> list[str]:
        """The terms along which the likelihood rises for ever, if there are any."""
        direction = found.diverging
        if direction is None and (found.is_singular or not found.converged):
            direction = found.root[:, norms(found.root, axis=0).argmax()]
        if direction is None:
            return []
        moves = np.abs(to_columns(direction / np.abs(direction).max()))
        return leading_terms(
            self.data.design, moves.reshape(-1, len(self.basis)).max(axis=0), self.triangle
        )


def _counts_and_triangle(matrix: ModelMatrix) -> tuple[Floats, Any]:
    matrix = melted(matrix)
    frame, n_classes = matrix.frame, len(classes_of(matrix.design).levels)
    counts = np.bincount(frame.y.astype(np.intp), frame.weights, n_classes).astype(float)
    return counts, matrix.triangle(frame.y, weights=frame.weights)


class Block(NamedTuple):
    """Some rows. Their whitened columns are `back.T @ columns`."""

    columns: Floats  # a row for each
    back: Floats  # the basis, or the identity if they are whitened already
    y: Integers
    weights: Any
    offset: Any


def blocks_of(matrix: ModelMatrix, basis: Floats, whiten: bool) -> Iterator[Block]:
    """Only the information needs the whitened columns to be written out."""
    matrix = melted(matrix)
    frame, identity = matrix.frame, np.eye(basis.shape[1])
    for rows, block in matrix.blocks(size=WHITENED_VALUES if whiten else BLOCK_VALUES):
        columns = block.T[matrix.design.first :]
        yield Block(
            basis.T @ columns if whiten else columns,
            identity if whiten else basis,
            frame.y[rows].astype(np.intp),
            1.0 if frame.weights is None else frame.weights[rows],
            0.0 if frame.offset is None else frame.offset[rows],
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassFit(NewtonFit):
    weights_count_cases = True

    data: ModelData
    estimates: Estimates
    bread_root: Floats
    maximum: float  # of the log-likelihood
    n_cases: float  # as in R, a weight counts a row that many times
    separated: tuple[str, ...] = ()  # the terms that have no finite estimates
    sandwich: Any = None
    notes: tuple[str, ...] = ()

    @classmethod
    def at(cls, found: Maximum, rows: Whitened, mapping: Floats, link: str, **own: Any) -> Self:
        """`mapping` turns the whitened parameters into the coefficients."""
        root = mapping @ found.root
        estimates = Estimates(
            coefficients=mapping @ found.coefficients,
            root=root,
            df=inf,
            family=family_of("binomial", link),  # by which exp(b) is known to be a ratio
        )
        own |= {"maximum": found.loglik, "n_cases": float(rows.counts.sum())}
        fit = cls(data=rows.data, estimates=estimates, bread_root=root, **own)
        if rows.null_space is not None:
            fit = replace(fit, estimates=replace(estimates, null_space=fit.spread(rows.null_space)))
        terms = rows.separating(found, lambda step: fit.to_columns(mapping @ step))
        notes = []
        if not rows.counts.all():
            empty = listed(class_names(fit.design)[rows.counts == 0])
            way = "of cbind()" if has_counts(fit.design) else "with subset="
            terms, notes = ["(Intercept)"], [_EMPTY.format(empty, way)]
        elif terms:
            notes = [_SEPARATED.format(listed(terms), fit.spec.formula.response)]
        if not found.converged:
            notes.append(f"The fit did not converge in {found.iterations} iterations.")
        return replace(fit, separated=tuple(terms), notes=tuple(notes))

    @abstractmethod
    def to_columns(self, coefficients: Floats) -> Floats:
        """Those of the model matrix's columns, for one linear predictor after another."""

    @abstractmethod
    def spread(self, null_space: NullSpace) -> NullSpace:
        """The relations among the coefficients, from those among the columns."""

    @cached_property
    def column_estimates(self) -> Estimates:
        estimates = self.estimates.mapped(self.to_columns)
        if (null := self.estimates.null_space) is None:
            return estimates
        aliased = np.flatnonzero(np.isnan(self.to_columns(self.coefficients)))[: len(null.aliased)]
        relations, inverse = map(self.to_columns, (null.relations, null.inverse))
        return replace(estimates, null_space=NullSpace(aliased, relations, null.slack, inverse))

    def predictor(self) -> Predictor:
        width, estimates = len(self.design.names), self.column_estimates
        if (null := estimates.null_space) is not None:  # each predictor has the same relations
            null = replace(null, relations=null.relations[:width], inverse=null.inverse[:width])
        slopes = estimates.coefficients.reshape(-1, width).T
        return partial(_probabilities, self.class_link, slopes, null)

    @property
    def loglik(self) -> float:
        return self.maximum

    @property
    def bic(self) -> float:
        return log(self.n_cases) * self.n_parameters + self.deviance

    @property
    def figures(self) -> dict[str, float]:
        return {"deviance": self.deviance, "df.residual": self.df_residual}

    @property
    def statistics(self) -> dict[str, float]:
        return super().statistics | {"nobs": round(self.n_cases)}

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.notes

    def written(self) -> dict[str, Any]:
        cases = {"cases": self.n_cases} if has_counts(self.design) else {}
        return {
            "loglik": self.maximum,
            "bread": self.bread_root,
            "separated": self.separated,
        } | cases

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        from linreg.design.variables import Factor
        from linreg.storage.container import require
        from linreg.storage.values import ANY_SIZE, array, number, texts

        design, total = common["data"].design, common["data"].tally.total_weight
        require(
            isinstance(design.response, Factor) or has_counts(design), "the response has no classes"
        )
        size = len(common["estimates"].coefficients)
        fit = cls(
            bread_root=array(fields, "bread", size, ANY_SIZE),
            maximum=number(fields["loglik"]),
            n_cases=number(fields["cases"]) if has_counts(design) else total,
            separated=texts(fields["separated"]),
            **common,
        )
        require(len(fit.assign) == size, "the coefficients do not match the classes")
        return fit


_SEPARATED = (
    "Separation: {} can rule out a class of {} in some rows. The best estimates are infinite, so "
    "those shown, their standard errors and their z tests mean nothing. Test the term with "
    "Anova(), and merge rare levels or classes, or drop it."
)
_EMPTY = (
    "The class {} has no weight in the rows used, so the estimates that concern it mean nothing. "
    "Leave it out {}."
)


def _probabilities(link: Any, slopes: Floats, null: NullSpace | None, rows: ModelMatrix) -> Floats:
    """NaN in a row that is not estimable."""
    eta = rows.times(slopes).T
    chances = link.probabilities(eta if rows.frame.offset is None else eta + rows.frame.offset).T
    top = chances.max(axis=1, keepdims=True)
    np.copyto(chances, top, where=chances > top - TIED)
    if null is not None:
        chances[~null.obeyed_by(rows)] = np.nan
    return chances
