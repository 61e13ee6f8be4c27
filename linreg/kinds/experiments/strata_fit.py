"""Fit a model within each stratum of its `Error()` term.

`Error(subject / time)` has the terms subject and subject:time. Each stratum is what one of them
adds to those before it, and "Within" is what is left.
"""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from linreg.arrays import Floats, Integers, crossed, norms
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, warn
from linreg.expressions.values import coded, numbers
from linreg.fitting.linear import LinearFit
from linreg.formula.algebra import RightSide, Term
from linreg.formula.syntax import Name
from linreg.kinds.experiments.error_term import error_terms
from linreg.kinds.experiments.projections import ErrorTerm, stratum_triangles
from linreg.kinds.experiments.responses_fit import (
    MultivariateFit,
    fit_least_squares,
    response_names,
    single_stratum,
    targets,
)
from linreg.kinds.experiments.sphericity import sphericity_of
from linreg.kinds.experiments.stratum import Stratum
from linreg.kinds.experiments.subjects import pseudoreplication, subjects_of
from linreg.sources.columns import Coded
from linreg.threads import one_thread

GRAND_MEAN = "(Intercept)"
MAX_RESPONSES = 1_000  # each stratum holds their cross-products


@dataclass(frozen=True, eq=False)
class StratifiedFit:
    first: LinearFit  # of the first response, without the Error() term. It answers for the rows
    strata: dict[str, Stratum]  # those that have degrees of freedom, in order
    numbered: tuple[str, ...]  # the columns of whole numbers that were taken for labels
    notes: tuple[str, ...] = ()
    layout: tuple[str, ...] = ()  # what varies between and within the subjects, in words
    sphericity: dict[str, Floats] = field(default_factory=dict)  # by term; see `sphericity_of`

    @property
    def data(self) -> ModelData:
        return self.first.data

    @property
    def responses(self) -> list[str]:
        return response_names(self.data)


def fit_strata(spec: Specification, tol: float) -> StratifiedFit:
    error = error_terms(spec.formula)
    if "weights" in spec.options:
        raise LinregError("Error() takes no weights, as the strata assume one variance in each.")
    data = read(spec, lambda matrix: None)[0]
    matrix = data.in_memory("Error()")
    responses, n_rows = targets(matrix.frame), len(matrix.frame)
    if n_rows < 2:
        raise LinregError("Error() divides the rows into strata, and there is only one row.")
    if responses.shape[1] > MAX_RESPONSES:
        raise LinregError(f"Error() takes up to {MAX_RESPONSES:,} responses. Fit them in batches.")
    pooled = fit_least_squares(data.also_reading("Error()", error.predictors), tol)
    first = pooled.first if isinstance(pooled, MultivariateFit) else pooled
    whole = (
        pooled.stratum
        if isinstance(pooled, MultivariateFit)
        else single_stratum(first, first.triangle)
    )
    groups, slopes, numbered = _error_variables(data, error)
    errors = {
        term: ErrorTerm(
            crossed([groups[label] for label in term if label in groups], n_rows)[0],
            _products([slopes[label] for label in term if label in slopes]),
        )
        for term in error.terms
    }
    values = np.vstack([matrix.whole().T, responses.T]).T
    strata = _strata(values, whole, errors, first.design.intercept)
    units = subjects_of(matrix, errors)
    notes = (*pooled.notes, *pseudoreplication(units, first.design.plain_terms, errors))
    layout, sphericity = tuple(unit.layout for unit in units), {}
    if len(units) == 1 and responses.shape[1] == 1:
        sphericity = sphericity_of(values, first.design, units[0], strata)
    return StratifiedFit(first, strata, numbered, notes, layout, sphericity)


def _strata(
    values: Floats, whole: Stratum, errors: dict[Term, ErrorTerm], has_intercept: bool
) -> dict[str, Stratum]:
    """Those that have degrees of freedom. `values` is [X, Y]."""
    named = {GRAND_MEAN: ErrorTerm(np.zeros(len(values), np.intp))} if has_intercept else {}
    named |= {":".join(term): error for term, error in errors.items()}
    with one_thread(*values.shape):
        parts = stratum_triangles(values, list(named.values()))
        return {
            name: replace(whole, df=df, triangle=triangle * (norms(triangle, 0) > whole.noise))
            for name, (df, triangle) in zip([*named, "Within"], parts, strict=False)
            if df
        }


def _error_variables(
    data: ModelData, error: RightSide
) -> tuple[dict[str, Integers], dict[str, Floats], tuple[str, ...]]:
    """The codes of those that name groups, the values of the others, and which were numbered.

    R takes numbered subjects for a slope, and its tests are then wrong. Here whole numbers name
    groups, unless they are an indicator or, like a time within subjects, a slope of the model.
    """
    groups, slopes, numbered = {}, {}, []
    for position, (label, node) in enumerate(error.predictors.items()):
        column = data.reduce_with("Error()", label, lambda matrix, column: column)
        if isinstance(column, Coded) and column.kind != "integer":
            groups[label] = column.codes
            continue
        values = numbers(column, label)
        if not np.isfinite(values).all():
            raise LinregError(f"{label} in Error() has infinite values. Leave those rows out.")
        is_unit = isinstance(node, Name) and not (position and label in data.design.variables)
        is_whole = values.ndim == 1 and (values == np.round(values)).all()
        if is_unit and is_whole and not np.isin(values, (0, 1)).all():
            groups[label] = coded(column).codes  # which keeps apart numbers too long for a double
            numbered.append(label)
            continue
        slopes[label] = np.asarray(values, float).reshape(len(values), -1)
        if is_unit:
            warn(
                f"{label} is numeric, so Error() takes it for a slope. If it names groups of rows, "
                f"write factor({label}); if a slope is meant, I({label})."
            )
    return groups, slopes, tuple(numbered)


def _products(slopes: list[Floats]) -> Floats | None:
    """Every product of one column from each."""
    if not slopes:
        return None
    return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), slopes)
