"""One chunk's predictions when a column is set to a value, and their slopes when it moves.

Each result is a table of totals with a row for each group: the total itself, and then its
gradient in the coefficients, which is the row of L that gives its standard error. With the mean
m(x'b), and d for the derivative of a row x in one predictor:

    prediction   m          has the gradient   m' x
    slope        m' d'b     has the gradient   m' d + m'' (d'b) x

Neither x nor d is written out for more than a block of rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from linreg.arrays import Array, Floats, Integers, central_difference
from linreg.design.design import Design
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.expressions.evaluate import Evaluator, Learned
from linreg.expressions.scope import Scope
from linreg.expressions.values import numbers
from linreg.fitting.estimates import PointEstimates
from linreg.fitting.fitted import ClassLink
from linreg.formula.syntax import Node
from linreg.inference.derivatives import variable_derivative
from linreg.inference.means.grid import array_and_unseen
from linreg.sources.columns import Column
from linreg.sources.source import Chunk


@dataclass(frozen=True, eq=False)
class PredictionRule:
    """How data columns become predictions. It is small enough to send to a worker."""

    estimates: PointEstimates
    nodes: dict[str, Node]  # the variables and offsets, by label
    scope: Scope
    learned: Learned
    class_link: ClassLink | None

    def reading(self, *names: str) -> list[str]:
        """The labels that depend on any of these columns."""
        return [label for label, read in self._reads.items() if not read.isdisjoint(names)]

    @cached_property
    def _reads(self) -> dict[str, set[str]]:
        return {label: {*self.scope.columns_of((node,))} for label, node in self.nodes.items()}


@dataclass(frozen=True, eq=False)
class Counterfactuals:
    """The rows of one chunk that are averaged over."""

    rule: PredictionRule
    chunk: Chunk
    matrix: ModelMatrix
    groups: Integers
    n_groups: int
    weights: Floats

    def total(self, values: Any) -> Array:
        weighted = self.weights * values
        if self.n_groups == 1:  # a plain sum is several times as quick
            return weighted.sum(keepdims=True)
        return np.bincount(self.groups, weighted, self.n_groups)

    def predictions_at_each(self, settings: dict[str, Column], count: int) -> Sequence[Floats]:
        """`settings` has `count` values for each of its columns."""
        labels = {*self.rule.reading(*settings), *(settings.keys() - self.chunk.columns.keys())}
        if not self._moves_rows_alike(labels, settings):
            each = ({key: column[[i]] for key, column in settings.items()} for i in range(count))
            return list(map(self.predictions, each))
        # One row for each setting then stands for all the rows.
        first = np.zeros(count, np.intp)
        matrix = ModelMatrix(self.matrix.design, self.matrix.frame[first])
        matrix, undefined = replace(self, chunk=self.chunk[first], matrix=matrix)._set(settings)
        columns, part = self._part(labels, matrix.frame)
        sums = np.tile(self._column_sums, (count, 1, 1))
        sums[..., columns] = part.whole()[:, None] * self.total(1.0)[:, None]
        return list(self._with_totals(sums, self.matrix.frame.offset, undefined[:, None]))

    def _moves_rows_alike(self, labels: set[str], settings: dict[str, Column]) -> bool:
        """Whether the model is linear, and the settings alone decide the terms that they change."""
        design, rule = self.matrix.design, self.rule
        is_linear = rule.class_link is None and rule.estimates.family.link.name == "identity"
        others = rule.reading(*(self.chunk.columns.keys() - settings.keys()))
        return (
            is_linear
            and bool(labels)
            and labels <= design.factors.keys() - (set(others) - settings.keys())
            and all(labels >= set(term) or labels.isdisjoint(term) for term in design.plain_terms)
        )

    def predictions(self, setting: dict[str, Column]) -> Floats:
        """`setting` has one value for some data columns, or for a factor such as cut(x, 3)."""
        matrix, undefined = self._with(setting)
        if self.rule.estimates.family.link.name == "identity":
            return self._linear_predictions(matrix, undefined)
        eta = self.rule.estimates.linear_predictor(matrix)
        eta[undefined] = np.nan
        means = self.rule.estimates.means(eta)
        return np.c_[self.total(means), self._sums(matrix, self._mean_slope(eta))]

    def slopes(self, name: str, ends: Column) -> Floats:
        """In a column whose fitted values lie between the `ends`. Factors stay as they are."""
        coefficients, (mean_slope, curvature) = self.rule.estimates.coefficients, self._link_slopes
        eta_slope, terms = self._derivatives(name, ends)
        gradient = np.zeros((self.n_groups, len(coefficients)))
        for columns, moved in terms:
            eta_slope += moved.times(coefficients[columns])
            gradient[:, columns] += self._sums(moved, mean_slope)
        # Predictors that enter linearly share one pass over the rows.
        if curvature.any() and (eta_slope == eta_slope[0]).all():
            gradient += eta_slope[0] * self._curvature_sums
        elif curvature.any():
            gradient += self._sums(self.matrix, curvature * eta_slope)
        return np.c_[self.total(mean_slope * eta_slope), gradient]

    def _linear_predictions(self, matrix: ModelMatrix, undefined: Any) -> Floats:
        """The mean prediction is that of the mean row, in which only some terms have changed."""
        frame, before, sums = matrix.frame, self.matrix.frame.values, self._column_sums.copy()
        if changed := {label for label in before if frame.values[label] is not before[label]}:
            columns, part = self._part(changed, frame)
            sums[:, columns] = self._sums(part, 1.0)
        is_undefined = np.bincount(self.groups, undefined, self.n_groups) > 0
        return self._with_totals(sums, frame.offset, is_undefined)

    def _with_totals(self, sums: Floats, offset: Floats | None, undefined: Any) -> Floats:
        """The summed predictions, and then their gradients, which are the columns' sums."""
        totals = sums @ self.rule.estimates.coefficients
        totals += 0.0 if offset is None else self.total(offset)
        return np.concatenate([np.where(undefined, np.nan, totals)[..., None], sums], axis=-1)

    def _part(self, labels: set[str], frame: Frame) -> tuple[Any, ModelMatrix]:
        """The columns of the terms that have any of these variables: their places and values."""
        design = self.matrix.design
        terms = [i for i, term in enumerate(design.plain_terms) if not labels.isdisjoint(term)]
        if (key := tuple(terms)) not in self._designs:
            self._designs[key] = design.only(terms)
        return design.columns_of(terms), ModelMatrix(self._designs[key], frame)

    @cached_property
    def _designs(self) -> dict[tuple[int, ...], Design]:
        """Each is laid out once, and not again for every level of a factor."""
        return {}

    @cached_property
    def _column_sums(self) -> Floats:
        return self._sums(self.matrix, 1.0)

    @cached_property
    def _curvature_sums(self) -> Floats:
        return self._sums(self.matrix, self._link_slopes[1])

    def _sums(self, matrix: ModelMatrix, factors: Floats | float) -> Floats:
        return matrix.sums_by(self.groups, self.n_groups, self.weights * factors)

    def _evaluator(self, columns: dict[str, Column]) -> Evaluator:
        chunk = replace(self.chunk, columns=self.chunk.columns | columns)
        return Evaluator(chunk, self.rule.scope, self.rule.learned)

    def _with(self, setting: dict[str, Column]) -> tuple[ModelMatrix, Any]:
        every_row = np.zeros(len(self.matrix.frame), np.intp)
        return self._set({key: one[every_row] for key, one in setting.items()})

    def _set(self, columns: dict[str, Column]) -> tuple[ModelMatrix, Any]:
        """The matrix, and the rows that now have a level which the fit never saw."""
        design, frame, nodes = self.matrix.design, self.matrix.frame, self.rule.nodes
        evaluator, changed = self._evaluator(columns), self.rule.reading(*columns)
        found: dict[str, Any] = {k: c for k, c in columns.items() if k not in self.chunk.columns}
        found |= {label: evaluator.column(nodes[label]) for label in changed}
        values, undefined = dict(frame.values), np.zeros(len(frame), bool)
        for label in found.keys() & design.variables.keys():
            values[label], unseen = array_and_unseen(design.variables[label], found[label])
            undefined |= unseen
        if found.keys() - design.variables.keys():
            offsets = (node for label, node in nodes.items() if label not in design.variables)
            total = np.sum([numbers(evaluator.column(node)) for node in offsets], axis=0)
            frame = replace(frame, offset=total)
        return ModelMatrix(design, replace(frame, values=values)), undefined

    def _mean_slope(self, eta: Floats) -> Floats:
        link = self.rule.estimates.family.link
        return link.slope(eta, link.inverse(eta))

    @cached_property
    def _link_slopes(self) -> tuple[Floats, Floats]:
        """The first and second derivatives of the mean in the linear predictor."""
        eta = self.rule.estimates.linear_predictor(self.matrix)
        ends_at_zero = not np.isfinite(self.rule.estimates.means(np.zeros(1))[0])
        step = 1e-5 * (np.abs(eta) if ends_at_zero else 1.0)
        return self._mean_slope(eta), central_difference(self._mean_slope, eta, step)

    def _derivatives(self, name: str, ends: Column) -> tuple[Floats, list[tuple[Any, ModelMatrix]]]:
        """That of the offset, and addends of that of the model matrix, each with its columns."""
        design, frame, evaluator = self.matrix.design, self.matrix.frame, self._evaluator({})
        of_offset, addends = np.zeros(len(frame)), []
        for label in self.rule.reading(name):
            if label in design.factors:
                continue
            change = variable_derivative(evaluator, self.rule.nodes[label], name, ends)
            if label in design.variables:
                # A term is a product of variables, so each in turn gives way to its derivative.
                moved = replace(frame, values=frame.values | {label: change})
                addends.append(self._part({label}, moved))
            else:
                of_offset += change
        return of_offset, addends
