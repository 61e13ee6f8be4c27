"""Multinomial logistic regression: the log-odds of each class against the first are linear.

These are the baseline-category logits of Agresti (2013, chapter 8).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError
from linreg.fitting.bfgs import Evaluate
from linreg.fitting.estimates import NullSpace
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.losses import Loss
from linreg.fitting.newton import Derivatives, evaluator, maximize
from linreg.fitting.predictive import Predictor
from linreg.kinds.classes.regressions.counts import CountsReader, mean_cost
from linreg.kinds.classes.regressions.fit import ClassFit, Whitened, blocks_of
from linreg.kinds.classes.responses import class_names, classes_of, has_counts, response_name


@dataclass(frozen=True)
class Softmax:
    label: str
    classes: tuple[Any, ...]
    name = "multinomial, logit"

    def probabilities(self, eta: Floats) -> Floats:
        odds = np.exp(logs := _log_odds(eta), out=logs)
        odds /= odds.sum(axis=0)
        return odds

    def by_class(self, eta: Floats) -> Iterator[tuple[Floats, Floats]]:
        p = self.probabilities(eta)
        for k, own in enumerate(p):
            partials = p * -own
            partials[k] += own
            yield own, partials[1:]


def _log_odds(eta: Floats) -> Floats:
    """Of every class against the likeliest, so that none overflows."""
    logs = np.empty((len(eta) + 1, eta.shape[1]))
    logs[0] = -eta.max(axis=0, initial=0.0)
    np.add(eta, logs[0], out=logs[1:])
    return logs


@dataclass(frozen=True, eq=False, kw_only=True)
class MultinomialFit(ClassFit):
    """The coefficients go class by class."""

    function = "multinom"
    kind = "multinomial model"

    def refit(self, data: Specification | ModelData, start: Self | None = None) -> "MultinomialFit":
        return fit_multinom(data)

    @property
    def class_link(self) -> Softmax:
        return Softmax(response_name(self.data), classes_of(self.design).levels)

    @cached_property
    def contrasted(self) -> pd.Index:
        """The classes that are set against the first."""
        return class_names(self.design)[1:]

    @property
    def keys(self) -> dict[str, pd.Index]:
        terms, classes = self.design.names, self.contrasted
        return {"y.level": classes.repeat(len(terms)), "term": pd.Index([*terms] * len(classes))}

    @property
    def names(self) -> pd.Index:
        return pd.Index(map(":".join, zip(*self.keys.values(), strict=True)), dtype=str)

    @property
    def assign(self) -> Integers:
        return np.tile(self.design.assign, len(self.contrasted))

    @property
    def df_residual(self) -> int:
        return self.nobs * len(self.contrasted) - self.rank

    def to_columns(self, coefficients: Floats) -> Floats:
        return coefficients

    def spread(self, null_space: NullSpace) -> NullSpace:
        each = np.eye(count := len(self.contrasted))
        starts = np.arange(count) * len(self.design.names)
        return NullSpace(
            np.add.outer(starts, null_space.aliased).ravel(),
            np.kron(each, null_space.relations),
            np.tile(null_space.slack, count),
            np.kron(each, null_space.inverse),
        )

    def scores(self) -> Callable[[ModelMatrix], Floats]:
        return partial(_scores, self.predictor())

    def evaluator(self) -> Evaluate:
        n_classes, plain = len(self.contrasted) + 1, np.eye(len(self.design.names))
        return evaluator(self.data, partial(derivatives, n_classes, plain))

    @property
    def is_tabulated(self) -> bool:
        """A row of counts has all its classes, so it stays whole, as in a binomial glm."""
        return not has_counts(self.design) and super().is_tabulated

    @property
    def losses(self) -> dict[str, Loss]:
        if not has_counts(self.design):
            return super().losses
        return {k: replace(v, of=partial(mean_cost, v.of)) for k, v in super().losses.items()}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        fit = super().read(fields, **common)
        spec = replace(fit.spec, response_reader=CountsReader())
        return replace(fit, data=replace(fit.data, spec=spec))


def fit_multinom(spec: Specification | ModelData) -> MultinomialFit:
    if isinstance(spec, Specification):
        spec = replace(spec, response_reader=CountsReader())
    rows = Whitened.of(spec, "multinom")
    data, (_, *others) = rows.data, rows.counts
    if len(others) > 1 and data.spec.has_offset:
        raise LinregError(
            "One offset cannot say which of three or more classes it favours. Drop it, or make it "
            "a predictor."
        )
    start = np.zeros(len(others) * rows.basis.shape[1])
    likelihood = partial(derivatives, len(rows.counts), rows.basis)
    found = maximize(data, likelihood, start, has_classes=not has_counts(data.design))
    return MultinomialFit.at(found, rows, np.kron(np.eye(len(others)), rows.basis), "logit")


def derivatives(
    n_classes: int, basis: Floats, parameters: Floats, with_information: bool, matrix: ModelMatrix
) -> Derivatives:
    slopes = parameters.reshape(n_classes - 1, width := basis.shape[1])
    loglik, score = 0.0, np.zeros(slopes.shape)
    products = np.zeros((n_classes * width,) * 2 if with_information else ())
    for columns, back, y, weights, offset in blocks_of(matrix, basis, with_information):
        logs, own = _log_odds(slopes @ back.T @ columns + offset), y * len(y) + np.arange(len(y))
        p = np.exp(logs)
        p *= 1 / (total := p.sum(axis=0))
        loglik += np.sum(weights * (logs.take(own) - np.log(total)))
        residuals = p * -weights
        residuals.ravel()[own] += weights
        score += residuals[1:] @ columns.T @ back
        if with_information:
            scaled = ((p * np.sqrt(weights))[:, None] * columns).reshape(-1, len(y))
            products += scaled @ scaled.T
    return loglik, score.ravel(), _information(products, n_classes) if with_information else 0.0


def _information(products: Floats, n_classes: int) -> Floats:
    """From the sums of p_k p_l x x'. Taking 1 - p_k as the others' sum keeps its digits near 0."""
    width, own = len(products) // n_classes, np.arange(n_classes)
    blocks = -products.reshape(n_classes, width, n_classes, width)
    blocks[own, :, own] = 0.0
    blocks[own, :, own] = -blocks.sum(axis=2)
    return blocks.reshape(products.shape)[width:, width:]


def class_residuals(predictor: Predictor, matrix: ModelMatrix) -> Floats:
    y, chances = matrix.frame.y, predictor(matrix)
    return (y if y.ndim > 1 else np.equal.outer(y, np.arange(chances.shape[1]))) - chances


def _scores(predictor: Predictor, matrix: ModelMatrix) -> Floats:
    residuals = np.nan_to_num(class_residuals(predictor, matrix).T[1:])  # NaN only with no weight
    columns = matrix.whole().T * prior_weights(matrix.frame)
    return np.vstack([each * columns for each in residuals]).T
