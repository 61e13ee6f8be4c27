"""Recognise the fitted rows from a few sums, which hold none of them.

A hash would refuse the same rows after a trip through a CSV file, or on a machine whose `log`
differs in the last bit. So each column of the model frame is standardized, and the mean of a sine
of it is kept. One more mean, of a sine of all the columns together, ties the values into rows.
The order of the rows and the cuts between chunks make no difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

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
    centres: Floats
    spreads: Floats
    sines: Floats
    joint: float

    @classmethod
    def of(cls, data: ModelData) -> "Fingerprint":
        found = data.reduce(_moments) or {}
        centres = np.array([moments.mean for moments in found.values()])
        spreads = np.sqrt([moments.squares / moments.n for moments in found.values()])
        usable = (spreads > 0) & (spreads < np.inf)
        spreads = np.where(usable, spreads, np.where(centres == 0, 1.0, np.abs(centres)))
        means = data.reduce(partial(_sines, centres, spreads)) / data.tally.complete
        return cls(tuple(label for _, label in found), centres, spreads, means[:-1], means[-1])

    @classmethod
    def read(cls, fields: Document) -> "Fingerprint":
        labels = texts(fields["labels"])
        centres, spreads, sines = (
            array(fields, name, len(labels)) for name in ("centres", "spreads", "sines")
        )
        return cls(labels, centres, spreads, sines, number(fields["joint"]))

    def written(self) -> Document:
        return {
            "labels": self.labels,
            "centres": self.centres,
            "spreads": self.spreads,
            "sines": self.sines,
            "joint": self.joint,
        }

    def difference(self, data: ModelData, n_rows: int) -> str:
        """How the rows differ from the `n_rows` that were fitted, or "" if they do not."""
        centres, spreads = self.centres, self.spreads
        found, sums = data.reduce(lambda m: (len(m.frame), _sines(centres, spreads, m)))
        if found != n_rows:
            return f"they have {found:,} usable rows, and the fit had {n_rows:,}"
        slack = ARITHMETIC + STORAGE * np.abs(centres) / spreads
        if (moved := ~(np.abs(sums[:-1] / n_rows - self.sines) <= slack)).any():
            labels = dict.fromkeys(self.labels[j] for j in moved.nonzero()[0])
            return f"they have other values of {listed(labels)}"
        if not abs(sums[-1] / n_rows - self.joint) <= slack.sum():
            return "each column has the same values, but they are paired differently"
        return ""


def _columns(matrix: ModelMatrix) -> Iterator[tuple[str, Floats]]:
    frame, response = matrix.frame, matrix.design.response
    assert response is not None
    others = {"weights": frame.weights, "offset": frame.offset}
    for label, values in [(response.label, frame.y), *others.items(), *frame.values.items()]:
        if values is not None:
            for column in np.atleast_2d(values.T):
                yield label, np.asarray(column, float)


@np.errstate(all="ignore")
def _moments(matrix: ModelMatrix) -> dict[tuple[int, str], Moments] | None:
    columns = enumerate(_columns(matrix))
    return {(j, label): Moments.of(x) for j, (label, x) in columns} if len(matrix.frame) else None


@np.errstate(all="ignore")
def _sines(centres: Floats, spreads: Floats, matrix: ModelMatrix) -> Floats:
    sums, mixture = np.zeros(len(centres) + 1), np.ones(len(matrix.frame))
    for j, (_, column) in zip(range(len(centres)), _columns(matrix), strict=False):
        standardized = (column - centres[j]) / spreads[j]
        sums[j] = np.sin(standardized + 1).sum()
        mixture += standardized / np.sqrt(j + 2)
    sums[-1] = np.sin(mixture).sum()
    return sums
