"""Recognise the fitted rows from a few sums, which hold none of them.

A hash would refuse the same rows after a trip through a CSV file, or on a machine whose `log`
differs in the last bit. So each column of the model frame has its mean and spread kept. One more
mean, of a sine of all the standardized columns together, ties the values into rows.
The order of the rows and the cuts between chunks make no difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import listed
from linreg.expressions.learning import Moments
from linreg.storage.container import Document
from linreg.storage.values import array, number, texts

ARITHMETIC, STORAGE = 1e-12, 1e-14  # how far a value may move, by its column's spread and its size


@dataclass(frozen=True, eq=False)
class Fingerprint:
    labels: tuple[str, ...]
    means: Floats
    spreads: Floats
    joint: float

    @classmethod
    def of(cls, data: ModelData) -> "Fingerprint":
        n_rows, labels, means, spreads = _margins(data)
        return cls(labels, means, spreads, _joint(data, means, spreads) / n_rows)

    @classmethod
    def read(cls, fields: Document) -> "Fingerprint":
        labels = texts(fields["labels"])
        means, spreads = (array(fields, name, len(labels)) for name in ("means", "spreads"))
        return cls(labels, means, spreads, number(fields["joint"]))

    def difference(self, data: ModelData, n_fitted: int) -> str:
        """How the rows differ from those that were fitted, or "" if they do not."""
        n_rows, labels, means, spreads = _margins(data)
        if n_rows != n_fitted:
            return f"they have {n_rows:,} usable rows, and the fit had {n_fitted:,}"
        if labels != self.labels:
            return "they give other columns"
        units = _units(self.means, self.spreads)
        slack = ARITHMETIC + STORAGE * np.abs(self.means) / units
        gaps = np.maximum(np.abs(means - self.means), np.abs(spreads - self.spreads))
        if (moved := ~(gaps / units <= slack)).any():
            return f"they have other values of {listed(dict.fromkeys(compress(labels, moved)))}"
        if not abs(_joint(data, self.means, self.spreads) / n_rows - self.joint) <= slack.sum():
            return "each column has the same mean and spread, but the values are paired differently"
        return ""


def _columns(matrix: ModelMatrix) -> Iterator[tuple[str, Floats]]:
    frame, response = matrix.frame, matrix.design.response
    assert response is not None
    others = {"weights": frame.weights, "offset": frame.offset}
    for label, values in [(response.label, frame.y), *others.items(), *frame.values.items()]:
        if values is not None:
            for column in np.atleast_2d(values.T):
                yield label, np.asarray(column, float)


def _margins(data: ModelData) -> tuple[int, tuple[str, ...], Floats, Floats]:
    """The number of rows, and each column's label, mean and standard deviation."""
    found = data.reduce(_moments) or {}
    n_rows, means, squares = np.reshape(
        [(m.n, m.mean, m.squares) for m in found.values()], (-1, 3)
    ).T
    spreads = np.sqrt(squares / n_rows)
    spreads[~((spreads > 1e-140) & (spreads < 1e140))] = 0.0  # their squares leave a double's range
    return int(n_rows.max(initial=0)), tuple(label for _, label in found), means, spreads


@np.errstate(all="ignore")
def _moments(matrix: ModelMatrix) -> dict[tuple[int, str], Moments] | None:
    def of(x: Floats) -> Moments:
        deviations = x - x[0]  # so that a constant has no spread at all
        deviations -= (shift := deviations.mean())
        return Moments(len(x), x[0] + shift, np.einsum("i,i", deviations, deviations))

    columns = enumerate(_columns(matrix))
    return {(j, label): of(x) for j, (label, x) in columns} if len(matrix.frame) else None


def _units(means: Floats, spreads: Floats) -> Floats:
    return np.where(spreads > 0, spreads, np.where(means == 0, 1.0, np.abs(means)))


def _joint(data: ModelData, means: Floats, spreads: Floats) -> float:
    divisors = _units(means, spreads) * np.sqrt(np.arange(len(means)) + 2)

    def total(matrix: ModelMatrix) -> float:
        mixture = np.ones(len(matrix.frame))
        for (_, column), mean, divisor in zip(_columns(matrix), means, divisors, strict=False):
            mixture += (column - mean) / divisor
        return float(np.sin(mixture).sum())

    return data.reduce(total)
