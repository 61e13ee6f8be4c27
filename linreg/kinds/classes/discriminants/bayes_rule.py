"""What lda, qda and naive Bayes share: a prior, a summary of each class, and Bayes' rule."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.frame import Frame, Rows
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.variables import Factor
from linreg.errors import LinregError, listed
from linreg.fitting.predictive import Predictive
from linreg.kinds.classes.responses import class_names, column_names
from linreg.labels import level_label

MIN_SAVED_ROWS = 3  # the mean and variance of fewer give their values away


@dataclass(frozen=True, eq=False, kw_only=True)
class BayesFit(Predictive):
    weights_count_cases = True
    predicts_classes = True
    depends_on_scale = False

    data: ModelData
    counts: Floats  # of each class's rows, which is 0 if a fold lacks it
    given_prior: Floats | None = None
    notes: tuple[str, ...] = ()

    @property
    def prior(self) -> Floats:
        return _shares(self.given_prior, self.counts)

    def prior_without(self, codes: Integers) -> Floats:
        """For each row, the prior of a fit to all the others, up to a factor."""
        if self.given_prior is not None:
            return self.prior
        return self.counts - np.equal.outer(codes, np.arange(len(self.counts)))

    def written(self) -> dict[str, Any]:
        if (rare := self.counts < MIN_SAVED_ROWS).any():
            raise LinregError(
                f"The class {listed(class_names(self.design)[rare])} has under {MIN_SAVED_ROWS} "
                "rows, which a file would give away. Leave it out with subset=, or merge it."
            )
        return {"counts": self.counts, "prior": self.given_prior}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        from linreg.storage.values import array

        n_classes, _ = saved_shape(common["data"])
        prior = None if fields["prior"] is None else array(fields, "prior", n_classes)
        return cls(counts=array(fields, "counts", n_classes), given_prior=prior, **common)


def saved_shape(data: ModelData) -> tuple[int, int]:
    """The numbers of classes and of columns in a file's design."""
    from linreg.storage.container import require

    require(isinstance(data.design.response, Factor), "the response has no classes")
    return len(class_names(data.design)), len(column_names(data.design))


def by_class(summary: Callable[[ModelMatrix], Any], matrix: ModelMatrix) -> dict[int, Any]:
    """The count and the `summary` of each class in a chunk. Those of several chunks add up."""
    frame, found = matrix.counted().frame, {}
    codes = frame.y.astype(np.int16)
    order, sizes = codes.argsort(kind="stable"), np.bincount(codes)
    for code, rows in enumerate(np.split(order, sizes.cumsum()[:-1])):
        if len(rows):
            values = {label: array.take(rows, axis=0) for label, array in frame.values.items()}
            weights = None if frame.weights is None else frame.weights[rows]
            own = Frame(values, np.full(len(rows), code), weights, None, Rows(pd.RangeIndex(0)))
            count = len(rows) if weights is None else weights.sum()
            found[code] = count, summary(replace(matrix, frame=own))
    return found


def prior_of(given: Any, data: ModelData, counts: Floats) -> tuple[Floats | None, Floats]:
    """The user's prior in the order of the classes, if there is one, and the prior to use."""
    if given is None:
        return None, _shares(None, counts)
    classes = class_names(data.design)
    if isinstance(given, Mapping) or (
        isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex)
    ):
        named = {level_label(name): value for name, value in given.items()}
        given = [named[name] for name in classes] if named.keys() == {*classes} else []
    prior = np.array(given)
    fits = prior.dtype.kind in "iuf" and prior.shape == counts.shape
    if not (fits and prior.min() > 0 and abs(prior.sum() - 1) < 1e-5):
        raise LinregError(
            f"prior needs a positive probability for each class ({listed(classes)}), in that "
            "order or as a dict, and they must add up to 1."
        )
    return prior, _shares(prior, counts)


def _shares(given: Floats | None, counts: Floats) -> Floats:
    sizes = counts if given is None else given * (counts > 0)
    return sizes / sizes.sum()


def remaining(leverage: Floats) -> Floats:
    """NaN for a row without which the covariance is singular."""
    return np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)


@np.errstate(divide="ignore", invalid="ignore")
def posterior(log_densities: Floats, prior: Floats) -> Floats:
    """Both have a column for each class."""
    odds = np.add(log_densities, np.log(prior), order="F")
    odds -= odds.max(axis=1, keepdims=True)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
