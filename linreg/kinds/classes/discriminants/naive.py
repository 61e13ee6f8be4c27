"""Naive Bayes: within a class the predictors are independent, and each number is normal.

See Hastie, Tibshirani and Friedman (2009, section 6.6.3).
"""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from linreg.arrays import EPSILON, Floats, Integers
from linreg.design.design import Design
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, whole_number
from linreg.expressions.learning import Moments
from linreg.fitting.predictive import Predictor
from linreg.kinds.classes.discriminants.bayes_rule import (
    BayesFit,
    by_class,
    posterior,
    remaining,
    saved_shape,
)
from linreg.kinds.classes.responses import class_names, read_classes, require_classes

# The log of a probability of zero. Being finite, it leaves a row that every class rules out to
# the classes that do so the fewest times, as a vanishing `laplace` would.
LOG_OF_ZERO = -1e4

Column = tuple[str, int]  # a variable's label, and one of its columns


@dataclass(frozen=True, eq=False, kw_only=True)
class NaiveBayesFit(BayesFit):
    function = "naive_bayes"

    laplace: float
    ddof: int
    # A row for each class: the probabilities of a factor's levels, or a number's mean and SD.
    tables: dict[Column, Floats]

    def refit(self, data: ModelData) -> "NaiveBayesFit":
        return fit_naive_bayes(data, self.laplace, self.ddof)

    def predictor(self) -> Predictor:
        return partial(_posterior, self.tables, self.prior)

    def left_out_predictor(self) -> Predictor | None:
        is_plain = "weights" not in self.spec.options and self.counts.min() > 2
        return self._left_out if is_plain else None

    @np.errstate(all="ignore")
    def _left_out(self, matrix: ModelMatrix) -> Floats:
        """Only the density of the row's own class changes."""
        y, densities = matrix.frame.y.astype(int), _log_densities(self.tables, self.prior, matrix)
        for column, table in self.tables.items():
            change = (
                self._without_level if column[0] in self.design.factors else self._without_number
            )
            densities[np.arange(len(y)), y] += change(table, y, _values(matrix, column))
        return posterior(densities, self.prior_without(y))

    def _without_level(self, table: Floats, y: Integers, levels: Integers) -> Floats:
        """The row's class has one row less, and one less at that level."""
        sizes = self.counts + self.laplace * table.shape[1]
        counts = np.rint(table * sizes[:, None] - self.laplace)
        chances = (counts[y, levels] - 1 + self.laplace) / (sizes[y] - 1)
        return np.log(chances).clip(LOG_OF_ZERO) - np.log(table[y, levels])

    def _without_number(self, table: Floats, y: Integers, values: Floats) -> Floats:
        """The mean moves away from the row, and the variance changes by `ratio`."""
        (means, sds), n = table[y].T, self.counts[y]
        squares, stretch, df = np.square((values - means) / sds), n / (n - 1), n - self.ddof
        ratio = remaining(squares * stretch / df) * df / (df - 1)
        return (squares - squares * stretch**2 / ratio - np.log(ratio)) / 2

    def written(self) -> dict[str, Any]:
        own = {"laplace": self.laplace, "ddof": self.ddof}
        return super().written() | own | {"tables": np.hstack(list(self.tables.values()))}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        from linreg.storage.values import array, count, number

        design, (n_classes, _) = common["data"].design, saved_shape(common["data"])
        columns, factors = _columns(design), design.factors
        ends = np.cumsum([len(factors[k].levels) if k in factors else 2 for k, _ in columns])
        tables = np.hsplit(array(fields, "tables", n_classes, int(ends[-1])), ends[:-1])
        options = {"laplace": number(fields["laplace"]), "ddof": count(fields["ddof"], 1)}
        by_column = dict(zip(columns, tables, strict=True))
        return super().read(fields, tables=by_column, **options, **common)


def fit_naive_bayes(spec: Specification | ModelData, laplace: float, ddof: int) -> NaiveBayesFit:
    if not (isinstance(laplace, Real) and 0 <= float(laplace) < np.inf):
        raise LinregError(f"laplace must be a count of 0 or more, such as 1; got {laplace!r}.")
    if (ddof := whole_number("ddof", ddof, 0)) > 1:
        raise LinregError(f"ddof must be 1, as in R, or 0, as in scikit-learn; got {ddof}.")
    laplace = float(laplace)
    data, found = read_classes(spec, partial(by_class, _summaries))
    require_classes(data, len(found), "naive_bayes")
    design, classes = data.design, class_names(data.design)
    if crossed := [":".join(term) for term in design.plain_terms if len(term) > 1]:
        raise LinregError(
            f"naive_bayes takes each predictor by itself, so it cannot have {crossed[0]}. "
            "Join the predictors with +, or use qda."
        )
    counts = np.array([found.get(code, [0])[0] for code in range(len(classes))], float)
    tables: dict[Column, Floats] = {}
    for column in _columns(design):
        factor = design.factors.get(label := column[0])
        table = tables[column] = np.ones((len(classes), len(factor.levels) if factor else 2))
        for code, (count, summaries) in sorted(found.items()):
            own = summaries[column]
            if factor:
                table[code] = (own + laplace) / (count + laplace * len(own))
            elif not np.isfinite(own.squares):
                raise LinregError(f"{label}: values this large overflow. Divide by a constant.")
            elif count <= ddof:
                raise LinregError(
                    f"The class {classes[code]} has too few rows ({count:g}) for the SD of {label}."
                    " Leave it out with subset=, or merge it with another."
                )
            elif np.sqrt(own.squares / count) <= 16 * EPSILON * abs(own.mean):
                raise LinregError(
                    f"{label} is constant within the class {classes[code]}, so it has no normal "
                    f"density there. Drop it, or count its values with factor({label})."
                )
            else:
                table[code] = own.mean, np.sqrt(own.squares / (count - ddof))
    return NaiveBayesFit(data=data, counts=counts, laplace=laplace, ddof=ddof, tables=tables)


def _columns(design: Design) -> list[Column]:
    return [
        (label, j)
        for label, *_ in design.plain_terms
        for j in range(1 if label in design.factors else len(design.suffixes(label, True)))
    ]


def _values(matrix: ModelMatrix, column: Column) -> Any:
    values = matrix.frame.values[column[0]]
    return values if values.ndim == 1 else values[:, column[1]]


@np.errstate(all="ignore")  # an overflow shows in the squares
def _summaries(matrix: ModelMatrix) -> dict[Column, Any]:
    weights, found = matrix.frame.weights, dict[Column, Any]()
    count = len(matrix.frame) if weights is None else weights.sum()

    def weighted(values: Floats) -> Floats:
        return values if weights is None else weights * values

    for column in _columns(matrix.design):
        values = _values(matrix, column)
        if factor := matrix.design.factors.get(column[0]):
            found[column] = np.bincount(values, weights, len(factor.levels))
            continue
        mean = weighted(values).sum(dtype=float) / count
        gaps = values - mean
        found[column] = Moments(count, mean, weighted(gaps) @ gaps)
    return found


def _posterior(tables: dict[Column, Floats], prior: Floats, matrix: ModelMatrix) -> Floats:
    return posterior(_log_densities(tables, prior, matrix), prior)


@np.errstate(all="ignore")
def _log_densities(tables: dict[Column, Floats], prior: Floats, matrix: ModelMatrix) -> Floats:
    """A column for each class, up to a constant in each row."""
    densities, log_sds = np.zeros((len(prior), len(matrix.frame))), np.zeros(len(prior))
    for column, table in tables.items():
        values = _values(matrix, column)
        if column[0] in matrix.design.factors:
            logs = np.log(table).clip(LOG_OF_ZERO)
            densities += (logs - logs[prior > 0].max(axis=0)).take(values, axis=1)
            continue
        log_sds += np.log(table[:, 1])
        for density, (mean, sd) in zip(densities, table, strict=True):
            gaps = values - mean
            gaps *= np.sqrt(0.5) / sd
            density -= np.square(gaps, out=gaps)
    return densities.T - log_sds
