"""Fit a path of penalized regressions.

A gaussian path needs only the triangle, so it works on chunks. The rows themselves are used for
the other families, and where there are more columns than rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.generalized.arguments import check_response
from linreg.fitting.generalized.families import Family
from linreg.kinds.penalized.solve.gaussian import Gaussian
from linreg.kinds.penalized.solve.generalized import Generalized
from linreg.kinds.penalized.solve.path import Path, path_of, solved_at
from linreg.kinds.penalized.solve.problem import PathProblem
from linreg.kinds.penalized.solve.scaling import Penalty
from linreg.solve.triangle import Triangle
from linreg.sources.memory import Memory
from linreg.threads import one_thread


@dataclass(frozen=True, eq=False)
class Settings:
    family: Family
    penalty: Penalty
    lambdas: Floats | None  # falling; None for glmnet's own


@dataclass(frozen=True, eq=False)
class WrittenRows:
    """A model matrix written out once, so that taking a fold costs no work for each term."""

    table: Floats  # [X, y], without the intercept's column
    weights: Floats | None
    offset: Floats | None

    @classmethod
    def of(cls, matrix: ModelMatrix) -> "WrittenRows":
        frame, table = (
            matrix.frame,
            np.empty((len(matrix.frame), matrix.design.width - 1), order="F"),
        )
        for part, block in matrix.blocks(frame.y):
            table[part] = block[:, 1:]
        if not np.isfinite(table).all():
            raise LinregError("A product of variables overflows. Divide them by a constant.")
        return cls(table, frame.weights, frame.offset)

    def at(self, rows: Integers, out: Floats | None = None) -> "WrittenRows":
        """`out` is for the transpose. Only in "clip" mode does NumPy write straight to it."""
        weights, offset = (None if a is None else a[rows] for a in (self.weights, self.offset))
        return WrittenRows(self.table.T.take(rows, axis=1, out=out, mode="clip").T, weights, offset)

    def problem(self, settings: Settings) -> PathProblem:
        """The table is scaled in place, so these rows are of no more use."""
        if self.weights is not None and not self.weights.all():
            if not self.weights.any():
                raise LinregError("No row has any weight.")
            return self.at(self.weights.nonzero()[0]).problem(settings)
        table, family, penalty = self.table, settings.family, settings.penalty
        x, y = table[:, :-1], table[:, -1]
        if not family.is_linear:
            return Generalized.of_rows(x, y.copy(), self.weights, self.offset, family.name, penalty)
        if self.offset is not None:
            table = np.column_stack([x, y - self.offset])
        return Gaussian.of_rows(table, self.weights, penalty)


@dataclass(frozen=True, eq=False)
class PathFit:
    data: ModelData
    settings: Settings
    problem: PathProblem
    path: Path

    def coefficients(self, lambdas: Floats, exact: bool = True) -> Floats:
        """A row for each lambda, with the intercept first even if the model has none."""
        if not exact:
            return self.path.interpolated(lambdas)
        if self.settings.penalty.thresh is None:
            return solved_at(self.problem, lambdas)
        # An early stop depends on the lambdas before it, so the path is run again with these.
        if np.isin(lambdas, self.path.lambdas).all():
            return self.path.interpolated(lambdas)
        every = np.union1d(lambdas, self.path.lambdas)[::-1]
        return path_of(self.problem, every).interpolated(lambdas)

    def at(self, lambdas: Floats) -> "PathFit":
        path = replace(path_of(self.problem, lambdas), coefficients=self.coefficients(lambdas))
        return replace(self, settings=replace(self.settings, lambdas=lambdas), path=path)


def without_dropped(data: ModelData, coefficients: Floats) -> tuple[ModelData, Floats]:
    """For new rows, which need no value of a term whose coefficients are all 0."""
    design, terms = data.design, np.r_[-1, data.design.assign[data.design.intercept :]]
    kept = np.union1d(terms[coefficients.any(axis=0)], -1)
    formula = data.spec.formula.with_terms([design.plain_terms[term] for term in kept[1:]])
    variables = {k: v for k, v in design.variables.items() if k in formula.predictors}
    design = replace(design.only(kept.tolist()), variables=variables)
    data = replace(data, spec=replace(data.spec, formula=formula), design=design)
    return data, coefficients[:, np.isin(terms, kept)]


def fit_path(spec: Specification, settings: Settings, penalty_factor: Any = None) -> PathFit:
    if not (settings.family.is_linear or isinstance(spec.source, Memory)):
        raise LinregError(
            f"A {settings.family.name} path goes over the rows hundreds of times, so it needs a "
            "table in memory. Pass a sample, or use glm, which works on chunks."
        )
    spec = replace(spec, response_reader=settings.family.response_reader)
    data, found = read(spec, partial(_summary, settings.family, isinstance(spec.source, Memory)))
    if not data.design.terms:
        raise LinregError("A penalized fit needs at least one predictor. For the mean, use lm.")
    factors = None if penalty_factor is None else _factors(penalty_factor, data.design)
    penalty = replace(settings.penalty, intercept=data.design.intercept, factors=factors)
    settings = replace(settings, penalty=penalty)
    problem = _problem(found, data, settings)
    return PathFit(data, settings, problem, path_of(problem, settings.lambdas))


def _factors(given: Any, design: Design) -> tuple[float, ...]:
    """From a number for each column, or a mapping from some columns or terms to theirs."""
    names, terms = design.names[design.intercept :], design.assign[design.intercept :]
    if isinstance(given, Mapping) or (isinstance(given, pd.Series) and given.index.dtype != int):
        named, known = dict(given.items()), dict.fromkeys([*design.labels, *names])
        if unknown := [name for name in named if name not in known and name != "(Intercept)"]:
            raise LinregError(
                f"penalty_factor names {listed(unknown)}, and the model has {listed(known)}."
            )
        labels = zip(names, (design.labels[term] for term in terms), strict=True)
        given = [named.get(name, named.get(term, 1)) for name, term in labels]
    try:
        factors = np.array(given)
    except ValueError:  # lists of uneven lengths
        factors = np.empty(0)
    is_sound = factors.dtype.kind in "biuf" and factors.shape == names.shape
    if not (is_sound and (factors >= 0).all() and factors[np.isfinite(factors)].any()):
        raise LinregError(
            f"penalty_factor needs a number of 0 or more for each of the {len(names):,} columns "
            f"({listed(names)}), or a dict for some of them. At least one must be penalized."
        )
    return tuple(factors.astype(float).tolist())


def problem_of(data: ModelData, settings: Settings) -> PathProblem:
    found = data.reduce(partial(_summary, settings.family, data.held is not None))
    return _problem(found, data, settings)


def _problem(
    found: WrittenRows | Triangle | None, data: ModelData, settings: Settings
) -> PathProblem:
    assert found is not None  # some row has weight
    with one_thread(data.tally.weighted * data.design.width):
        if isinstance(found, Triangle):
            return Gaussian.of_triangle(found.rows, data.tally.weighted, settings.penalty)
        return found.problem(settings)


def needs_rows(family: Family, matrix: ModelMatrix) -> bool:
    return not family.is_linear or len(matrix.frame) < matrix.design.width


def linear_predictors(coefficients: Floats, matrix: ModelMatrix) -> Floats:
    """A column for each row of `coefficients`."""
    eta, offset = matrix.times(coefficients.T[matrix.design.first :]), matrix.frame.offset
    return eta if offset is None else eta + offset[:, None]


def predicted(b: Floats, family: Family | None, is_single: bool, matrix: ModelMatrix) -> Floats:
    """The means of a `family`, or with None the linear predictors."""
    eta = linear_predictors(b, matrix)
    with np.errstate(all="ignore"):
        values = eta if family is None else family.link.inverse(eta)
    return values[:, 0] if is_single else values


def _summary(family: Family, whole: bool, matrix: ModelMatrix) -> WrittenRows | Triangle | None:
    check_response(family, matrix)
    if whole and needs_rows(family, matrix):
        return WrittenRows.of(matrix)
    return matrix.triangle(matrix.frame.target, weights=matrix.frame.weights)
