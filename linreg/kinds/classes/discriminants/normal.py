"""Discriminant analysis: Bayes' rule for classes that are each multivariate normal.

All that it needs of a class is the triangle of its rows [1, X]. The first row holds the count and
the means, and the rest is the factor of the centred columns. See Ripley (1996, chapters 2 and 3).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular

from linreg.arrays import Floats, Integers, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.predictive import Predictor, linear_means
from linreg.kinds.classes.discriminants.bayes_rule import (
    BayesFit,
    by_class,
    posterior,
    prior_of,
    remaining,
    saved_shape,
)
from linreg.kinds.classes.responses import (
    class_names,
    column_names,
    read_classes,
    require_classes,
)
from linreg.solve.least_squares import column_noise, least_squares, svd
from linreg.solve.triangle import Triangle

MIN_SEPARATION = 1e-10  # of a discriminant, relative to the first; less is rounding


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearDiscriminants(BayesFit):
    function = "lda"

    means: Floats  # a row for each class
    scaling: Floats  # a column for each discriminant, whose variance within classes is 1
    separations: Floats  # of each discriminant: the SD between classes, over that within
    whitening: Floats | None = None  # if it has full rank; not saved

    def refit(self, data: ModelData) -> "LinearDiscriminants":
        return fit_lda(data, self.given_prior)

    @property
    def axes(self) -> list[str]:
        return [f"LD{number}" for number in range(1, len(self.separations) + 1)]

    def scorer(self) -> Predictor:
        return partial(linear_means, np.vstack([-self._centre @ self.scaling, self.scaling]))

    def predictor(self) -> Predictor:
        """The log-densities are linear, once the part that all the classes share is left out."""
        centres = (self.means - self._centre) @ self.scaling
        slopes = self.scaling @ centres.T
        intercepts = -self._centre @ slopes - np.square(centres).sum(axis=1) / 2
        return partial(_linear_posterior, np.vstack([intercepts, slopes]), self.prior)

    def left_out_predictor(self) -> Predictor | None:
        is_plain = self.whitening is not None and "weights" not in self.spec.options
        return self._left_out if is_plain and self.counts.min() > 1 else None

    @np.errstate(all="ignore")
    def _left_out(self, matrix: ModelMatrix) -> Floats:
        """Without a row, the covariance changes by rank one (Sherman and Morrison 1950)."""
        assert self.whitening is not None
        y, df = matrix.frame.y.astype(int), self.counts.sum() - len(self.counts)
        right = self.whitening / np.sqrt(df)
        rows = linear_means(np.vstack([-self._centre @ right, right]), matrix)
        centres = (self.means - self._centre) @ right
        own, stretch = rows - centres[y], (self.counts / (self.counts - 1))[y]
        left = remaining(stretch * np.square(own).sum(axis=1))
        distances = np.empty((len(centres), len(y)))
        for code, centre in enumerate(centres):
            gaps = (rows - centre) * np.where(y == code, stretch, 1)[:, None]
            along = np.einsum("ij,ij->i", gaps, own)
            distances[code] = np.square(gaps).sum(axis=1) + stretch * along**2 / left
        return posterior(-(df - 1) / 2 * distances.T, self.prior_without(y))

    @property
    def _centre(self) -> Floats:
        return self.prior @ self.means

    def written(self) -> dict[str, Any]:
        own = {"means": self.means, "scaling": self.scaling, "separations": self.separations}
        return super().written() | own

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        from linreg.storage.values import array

        n_classes, width = saved_shape(common["data"])
        separations = array(fields, "separations", range(1, n_classes))
        means = array(fields, "means", n_classes, width)
        scaling = array(fields, "scaling", width, len(separations))
        return super().read(fields, means=means, scaling=scaling, separations=separations, **common)


@dataclass(frozen=True, eq=False, kw_only=True)
class QuadraticDiscriminants(BayesFit):
    function = "qda"

    means: Floats
    roots: Floats  # for each class, a matrix R whose R'R is the covariance of the columns
    kept: Integers  # the columns that are not aliased, in which each R is a triangle

    def refit(self, data: ModelData) -> "QuadraticDiscriminants":
        return fit_qda(data, self.given_prior)

    def predictor(self) -> Predictor:
        return partial(_quadratic_posterior, *self._whitenings(), self.prior)

    def left_out_predictor(self) -> Predictor | None:
        is_plain = "weights" not in self.spec.options and self.counts.min() > len(self.kept) + 1
        return self._left_out if is_plain else None

    def _left_out(self, matrix: ModelMatrix) -> Floats:
        """Only the row's own class changes, and its covariance by rank one."""
        rights, log_roots = self._whitenings()
        y, distances = matrix.frame.y.astype(int), _distances(rights, matrix)
        densities, own, n = -distances / 2 - log_roots, (np.arange(len(y)), y), self.counts[y]
        left = remaining(leverage := distances[own] * n / (n - 1) ** 2)
        shrinkage = np.log(left) + len(self.kept) * np.log((n - 1) / (n - 2))
        densities[own] = -((n - 2) * n / (n - 1) * leverage / left + shrinkage) / 2 - log_roots[y]
        return posterior(densities, self.prior_without(y))

    def _whitenings(self) -> tuple[Floats, Floats]:
        """For each class, what turns [1, X] into standard normals, and log |R|."""
        n_classes, rank, width = self.roots.shape
        rights, log_roots = np.zeros((n_classes, 1 + width, rank)), np.zeros(n_classes)
        for code in np.flatnonzero(self.counts):
            root = self.roots[code][:, self.kept]
            rights[code, 1 + self.kept] = solve_triangular(root, np.eye(rank))
            rights[code, 0] = -self.means[code] @ rights[code, 1:]
            log_roots[code] = np.log(np.abs(root.diagonal())).sum()
        return rights, log_roots

    def written(self) -> dict[str, Any]:
        own = {"means": self.means, "roots": np.vstack(list(self.roots))}
        return super().written() | own | {"kept": self.kept.tolist()}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        from linreg.storage.values import array, count

        n_classes, width = saved_shape(common["data"])
        kept = np.array([count(column, width - 1) for column in fields["kept"]], int)
        roots = array(fields, "roots", n_classes * len(kept), width).reshape(n_classes, -1, width)
        means = array(fields, "means", n_classes, width)
        return super().read(fields, means=means, roots=roots, kept=kept, **common)


def fit_lda(spec: Specification | ModelData, given_prior: Any) -> LinearDiscriminants:
    """Whiten the columns within the classes, then take the principal axes of the classes' means."""
    data, triangles, counts, means = _summarized(spec, "lda")
    given, prior = prior_of(given_prior, data, counts)
    names, df = column_names(data.design), counts.sum() - len(triangles)
    if df <= 0:
        raise LinregError("lda needs more rows than classes. A weight counts as that many rows.")
    within = np.vstack([triangle.rows[1:, 1:] for triangle in triangles.values()])
    noise, spreads = _noise(data, _total(triangles))[1:], norms(within, axis=0)
    flat = spreads <= noise
    differs = norms(np.sqrt(counts)[:, None] * (means - counts @ means / counts.sum()), 0) > noise
    if (culprits := flat if flat.all() else flat & differs).any():
        raise LinregError(
            f"{listed(names[culprits])} is constant within every class, so lda has no variance to "
            "measure it by. Drop it from the formula."
        )
    spreads[flat] = np.inf
    _, sizes, axes = svd(within / spreads)
    rank = int(np.count_nonzero(sizes > np.linalg.norm(noise / spreads))) or 1
    whitening = (axes[:rank] / spreads).T / sizes[:rank] * np.sqrt(df)
    centres = (means - prior @ means) @ whitening
    between = np.sqrt(counts.sum() * prior / (len(triangles) - 1))[:, None] * centres
    _, separations, turns = svd(between)
    size = np.count_nonzero(separations[: len(triangles) - 1] >= MIN_SEPARATION * separations[0])
    turns = turns[:size].T * np.where(turns[:size] @ centres[0] > 0, -1, 1)  # first class below 0
    notes: tuple[str, ...] = ()
    if rank < len(names):
        involved = np.square(axes[:rank]).sum(axis=0) < 1 - 1e-8
        notes = (
            f"Within the classes, these columns are constant or collinear: "
            f"{listed(names[involved])}. Only the {rank} direction(s) that vary there are used.",
        )
    return LinearDiscriminants(
        data=data,
        counts=counts,
        given_prior=given,
        notes=notes,
        means=means,
        scaling=whitening @ turns,
        separations=separations[:size],
        whitening=None if notes else whitening,
    )


def fit_qda(spec: Specification | ModelData, given_prior: Any) -> QuadraticDiscriminants:
    data, triangles, counts, means = _summarized(spec, "qda")
    names, classes, total = column_names(data.design), class_names(data.design), _total(triangles)
    noise = _noise(data, total)
    kept = _independent(total.rows, noise)[0][1:] - 1
    if not len(kept):
        raise LinregError(f"{listed(names)} is constant. qda needs a predictor that varies.")
    roots = np.zeros((len(classes), len(kept), len(names)))
    for code, triangle in sorted(triangles.items()):
        if min(counts[code], len(triangle.rows)) <= len(kept):
            raise LinregError(
                f"The class {classes[code]} has too few rows for qda: {counts[code]:g}, where "
                f"{len(kept)} column(s) need {len(kept) + 1}. Use fewer predictors, or lda."
            )
        columns = np.r_[0, 1 + kept]
        sound, factor = _independent(triangle.rows[:, columns], _noise(data, triangle)[columns])
        if len(sound) < len(columns):
            raise LinregError(
                f"Within the class {classes[code]}, {listed(names[np.delete(kept, sound[1:] - 1)])}"
                " is constant or a combination of other columns. Drop it, or use lda."
            )
        centred = triangle.rows[1:, 1:] / np.sqrt(counts[code] - 1)
        root = factor[1:, 1:] / np.sqrt(counts[code] - 1)
        roots[code] = solve_triangular(root, centred[:, kept].T, trans="T") @ centred
        roots[code][:, kept] = root  # as above, but for rounding
    aliased = listed(names.delete(kept))
    note = f"Not used, being constant or a combination of earlier columns: {aliased}."
    notes = (note,) * (len(kept) < len(names))
    given = prior_of(given_prior, data, counts)[0]
    return QuadraticDiscriminants(
        data=data,
        counts=counts,
        given_prior=given,
        notes=notes,
        means=means,
        roots=roots,
        kept=kept,
    )


def _summarized(
    spec: Specification | ModelData, function: str
) -> tuple[ModelData, Mapping[int, Triangle], Floats, Floats]:
    """The triangle of each class that has rows, and the count and means of every class."""
    data, found = read_classes(spec, partial(by_class, _triangle))
    require_classes(data, len(found), function)
    n_classes = len(class_names(data.design))
    counts, means = np.zeros(n_classes), np.zeros((n_classes, data.design.width - 2))
    for code, (count, triangle) in found.items():
        counts[code], means[code] = count, triangle.means[1:]
    return data, {code: triangle for code, (_, triangle) in found.items()}, counts, means


def _triangle(matrix: ModelMatrix) -> Triangle | None:
    return matrix.triangle(weights=matrix.frame.weights) if matrix.design.terms else None


def _total(triangles: Mapping[int, Triangle]) -> Triangle:
    first, *others = triangles.values()
    return sum(others, first)


def _noise(data: ModelData, triangle: Triangle) -> Floats:
    return column_noise(triangle.rows, data.design.precision[:-1])


def _independent(rows: Floats, noise: Floats) -> tuple[Integers, Floats]:
    """The columns that a regression would keep, and their triangle."""
    solution = least_squares(np.c_[rows, np.zeros(len(rows))], noise)
    return solution.kept, solution.factor[:-1, :-1]


def _linear_posterior(coefficients: Floats, prior: Floats, matrix: ModelMatrix) -> Floats:
    return posterior(linear_means(coefficients, matrix), prior)


def _distances(rights: Floats, matrix: ModelMatrix) -> Floats:
    """Mahalanobis', squared, from each row to each class."""
    distances = np.empty((len(matrix.frame), len(rights)), order="F")
    for rows, block in matrix.blocks():
        for code, right in enumerate(rights):
            normals = right.T @ block.T
            distances[rows, code] = np.einsum("ji,ji->i", normals, normals)
    return distances


def _quadratic_posterior(
    rights: Floats, log_roots: Floats, prior: Floats, matrix: ModelMatrix
) -> Floats:
    return posterior(-_distances(rights, matrix) / 2 - log_roots, prior)
