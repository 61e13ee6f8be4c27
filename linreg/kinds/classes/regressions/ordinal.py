"""Cumulative link models (McCullagh 1980): P(y <= k) = F(zeta_k - x'b).

The coefficients are b, and then the thresholds zeta, which take the place of the intercept.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import pairwise, starmap
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import one_of
from linreg.expressions.caller import NOBODY
from linreg.fitting.bfgs import Evaluate
from linreg.fitting.estimates import NullSpace
from linreg.fitting.fitted import ProfileBound
from linreg.fitting.generalized.families import GAUSSIAN, prior_weights
from linreg.fitting.generalized.profile import by_bfgs, profile_bound
from linreg.fitting.newton import Derivatives, evaluator, maximize, newton
from linreg.kinds.classes.regressions.fit import ClassFit, Whitened, blocks_of
from linreg.kinds.classes.regressions.latent import LATENTS, REACH, Tails, between
from linreg.kinds.classes.responses import (
    class_names,
    classes_of,
    column_names,
    require_order,
    response_name,
)

PROFILE_TOLERANCE = 1e-5  # of the deviance, which the last step's promise then corrects


@dataclass(frozen=True)
class Cumulative:
    """The k-th linear predictor is x'b - zeta_k."""

    label: str
    classes: tuple[Any, ...]
    link: str

    @property
    def name(self) -> str:
        return f"ordinal, {self.link}"

    def probabilities(self, eta: Floats) -> Floats:
        return np.array([p for p, _, _ in self._between(eta)])

    def by_class(self, eta: Floats) -> Iterator[tuple[Floats, Floats]]:
        for k, (p, at_lower, at_upper) in enumerate(self._between(eta)):
            partials = np.zeros((len(eta) + 2, eta.shape[1]))
            partials[k], partials[k + 1] = at_lower, -at_upper
            yield p, partials[1:-1]

    def _between(self, eta: Floats) -> Iterator[Tails]:
        return starmap(between, pairwise(map(LATENTS[self.link].at, _with_ends(-eta))))


def _with_ends(thresholds: Floats) -> Floats:
    end = np.full((1, *thresholds.shape[1:]), np.inf)
    return np.concatenate([-end, thresholds, end])


@dataclass(frozen=True, eq=False)
class OrdinalLikelihood:
    """Of the slopes of the whitened columns, and the thresholds between the classes with rows."""

    link: str
    basis: Floats  # without the constant column
    ranks: Integers  # of each class, among those with rows

    @classmethod
    def of(cls, rows: Whitened, link: str) -> Self:
        return cls(link, rows.basis[:, 1:], np.cumsum(rows.counts > 0) - 1)

    @property
    def mapping(self) -> Floats:
        """To the coefficients. The whitened columns are centred, which shifts every threshold."""
        # A class with no rows has the same threshold on both sides.
        n_cuts, (n_columns, width) = self.ranks[-1], self.basis.shape
        mapping = block_diag(self.basis[1:], np.eye(n_cuts)[self.ranks[:-1].clip(0, n_cuts - 1)])
        mapping[n_columns - 1 :, :width] = -self.basis[0]
        return mapping

    @cached_property
    def _places(self) -> Integers:
        """Of the classes' ends among the thresholds and two infinities. An empty class has one."""
        return np.r_[0, self.ranks + 1]

    @cached_property
    def _chain(self) -> Floats:
        """The derivatives of the slopes and the classes' ends in the parameters."""
        by_threshold = np.eye(self.ranks[-1] + 2)[self._places, 1:-1]
        return block_diag(np.eye(self.basis.shape[1]), by_threshold)

    def __call__(self, parameters: Floats, with_information: bool, m: ModelMatrix) -> Derivatives:
        """The sums are taken in the slopes and the ends: class k lies between ends k and k + 1."""
        width, n_classes, size = self.basis.shape[1], len(self.ranks), len(self._chain)
        slopes, ends = parameters[:width], _with_ends(parameters[width:])[self._places]
        loglik, score, information = 0.0, np.zeros(size), np.zeros((size, size))
        in_widths = np.zeros(n_classes)
        for columns, back, y, weights, offset in blocks_of(m, self.basis, with_information):
            rows = LATENTS[self.link].of_rows(ends, y, back @ slopes @ columns + offset)
            logs, down, up = _weighted(rows[:3], weights)
            loglik += logs.sum()
            score[:width] += columns @ (down - up) @ back
            score[width:-1] -= np.bincount(y, down, n_classes)
            score[width + 1 :] += np.bincount(y, up, n_classes)
            if with_information:
                at_lower, at_upper, across = _weighted(rows.curvatures(), weights)
                by_end = _at_ends(y, at_lower, at_upper, len(ends))
                information[:width, :width] += (columns * (at_lower + at_upper)) @ columns.T
                information[width:, :width] -= by_end @ columns.T
                information[width:, width:] += np.diag(by_end.sum(axis=1))
                in_widths += np.bincount(y, across, n_classes)
        if not with_information:
            return loglik, score @ self._chain, 0.0
        widths = np.diff(np.eye(len(ends)), axis=0)
        information[width:, width:] += widths.T * in_widths @ widths
        information[:width, width:] = information[width:, :width].T
        return loglik, score @ self._chain, self._chain.T @ information @ self._chain


def _weighted(terms: Sequence[Floats], weights: Any) -> Sequence[Floats]:
    return [weights * term for term in terms] if np.ndim(weights) else terms


def _at_ends(y: Integers, at_lower: Floats, at_upper: Floats, n_ends: int) -> Floats:
    """A row for each end of a class, from minus infinity up, and a column for each row of data."""
    table, places = np.zeros(n_ends * len(y)), y * len(y) + np.arange(len(y))
    table[places], table[places + len(y)] = at_lower, at_upper
    return table.reshape(n_ends, -1)


@dataclass(frozen=True, eq=False, kw_only=True)
class OrdinalFit(ClassFit):
    function = "polr"

    method: str  # the link

    def refit(self, data: Specification | ModelData, start: Self | None = None) -> "OrdinalFit":
        return fit_polr(data, self.method, is_new=start is None)

    @property
    def class_link(self) -> Cumulative:
        return Cumulative(response_name(self.data), classes_of(self.design).levels, self.method)

    @property
    def kind(self) -> str:
        return f"cumulative {self.method} model"

    @property
    def description(self) -> str:
        return f"{self.spec.formula.text} (polr, {self.method})"

    @property
    def n_slopes(self) -> int:
        return len(self.design.names) - 1

    @property
    def n_thresholds(self) -> int:
        return len(classes_of(self.design).levels) - 1

    @property
    def names(self) -> pd.Index:
        thresholds = map("|".join, pairwise(class_names(self.design)))
        return pd.Index([*column_names(self.design), *thresholds], dtype=str)

    @property
    def assign(self) -> Integers:
        return np.r_[self.design.assign[1:], np.full(self.n_thresholds, -1)]

    @property
    def df_residual(self) -> int:
        return round(self.n_cases) - self.rank

    def to_columns(self, coefficients: Floats) -> Floats:
        slopes, cuts = np.split(coefficients, [self.n_slopes])
        return np.concatenate([part for cut in cuts for part in (-cut[None], slopes)])

    def spread(self, null_space: NullSpace) -> NullSpace:
        def of(rows: Floats) -> Floats:
            return np.vstack([rows[1:], *[-rows[0]] * self.n_thresholds])

        relations, inverse = of(null_space.relations), of(null_space.inverse)
        return NullSpace(null_space.aliased - 1, relations, null_space.slack, inverse)

    def scores(self) -> Callable[[ModelMatrix], Floats]:
        slopes, cuts = np.split(self.estimates.coefficients, [self.n_slopes])
        return partial(_scores, self.method, slopes, cuts)

    def evaluator(self) -> Evaluate:
        plain, ranks = np.eye(self.n_slopes + 1)[:, 1:], np.arange(self.n_thresholds + 1)
        return evaluator(self.data, OrdinalLikelihood(self.method, plain, ranks))

    def profile(self) -> ProfileBound | None:
        if self.sandwich is not None:
            return None
        best, root = self.estimates.coefficients, self.estimates.root
        return partial(profile_bound, self._best_with, best, root, bool(self.separated))

    @cached_property
    def _likelihood(self) -> OrdinalLikelihood:
        return OrdinalLikelihood.of(Whitened.of(self.data, "polr"), self.method)

    def _best_with(self, j: int, guess: Floats) -> tuple[float, Floats] | None:
        quick = self.can_guide and by_bfgs(
            self.evaluator(), self.bread_root, self.deviance, j, guess
        )
        if (found := quick or self._by_newton(j, guess)) is None:
            return None
        deviance, coefficients = found
        return max(deviance - self.deviance, 0) ** 0.5, coefficients

    def _by_newton(self, j: int, guess: Floats) -> tuple[float, Floats] | None:
        """From `guess`, the parameters move only in ways that leave coefficient j as it is."""
        likelihood, plain = self._likelihood, self.estimates.coefficients.copy()
        plain[j] = guess[j]  # the others' moves may have put an extreme row out of range
        of_guess, of_plain = self.evaluator()(np.c_[guess, plain])[0]
        if np.isfinite(of_plain) and not -np.inf < of_guess <= of_plain:
            guess = plain
        mapping = likelihood.mapping
        scales = np.abs(mapping).max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
        start = np.linalg.lstsq(mapping / scales, guess / scales[:, 0], rcond=0)[0]
        free = np.linalg.qr(mapping[j][:, None], mode="complete").Q[:, 1:]

        def derivatives(moves: Floats) -> Derivatives:
            point = start + free @ moves
            loglik, score, information = self.data.reduce(
                lambda matrix: likelihood(point, True, matrix.counted())
            )
            return loglik, score @ free, free.T @ information @ free

        try:
            found = newton(derivatives, np.zeros(len(start) - 1), tolerance=PROFILE_TOLERANCE)
        except ValueError:  # the guess has thresholds out of order
            return None
        return -2 * found.loglik, mapping @ (start + free @ found.coefficients)

    def written(self) -> dict[str, Any]:
        return super().written() | {"link": self.method}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        from linreg.storage.container import require

        require(fields["link"] in list(LATENTS), "the link is unknown")
        return super().read(fields, method=fields["link"], **common)


class LatentFit(OrdinalFit):
    """The same fit as a regression of the latent variable, whose zero is the mean threshold."""

    class_link = None  # type: ignore[assignment]

    @classmethod
    def of(cls, fit: OrdinalFit) -> Self:
        latent = cls(**{field.name: getattr(fit, field.name) for field in fields(fit)})
        return replace(latent, estimates=replace(fit.estimates, family=GAUSSIAN))

    def to_columns(self, coefficients: Floats) -> Floats:
        slopes, cuts = np.split(coefficients, [self.n_slopes])
        return np.concatenate([-cuts.mean(axis=0, keepdims=True), slopes])


def fit_polr(spec: Specification | ModelData, link: str, is_new: bool = True) -> OrdinalFit:
    link = one_of("link", "logit" if link == "logistic" else link, LATENTS)
    if isinstance(spec, Specification) and not spec.formula.intercept:
        spec = spec.updated("~ . + 1", {}, NOBODY)  # the thresholds are intercepts in any case
    rows = Whitened.of(spec, "polr")
    if is_new:
        require_order(rows.data)
    likelihood, counts = OrdinalLikelihood.of(rows, link), rows.counts[rows.counts > 0]
    cuts = LATENTS[link].quantile(counts.cumsum()[:-1] / counts.sum())
    start = np.r_[np.zeros(likelihood.basis.shape[1]), cuts + _mean_offset(rows.data)]
    rescaling = partial(_rescaling, rows, len(cuts))
    found = maximize(rows.data, likelihood, start, has_classes=True, rescaling=rescaling)
    # exp(b) is a ratio only with the logit. With cloglog, it is the inverse of a hazard ratio.
    like = "logit" if link == "logit" else "probit"
    fit = OrdinalFit.at(found, rows, likelihood.mapping, like, method=link)
    # An outermost class with no rows, as in a fold, lies beyond a threshold that nothing reaches.
    below, shifted = likelihood.ranks[:-1], fit.estimates.coefficients.copy()
    shifted[fit.n_slopes :] += REACH * (below - below.clip(0, len(cuts) - 1))
    return replace(fit, estimates=replace(fit.estimates, coefficients=shifted))


def _rescaling(rows: Whitened, n_cuts: int, sample: ModelData) -> Floats:
    """`factor_of` for the parameters, in which a threshold is minus the constant's coefficient."""
    factor = rows.factor_of(sample)
    matrix = block_diag(factor[1:, 1:], factor[0, 0] * np.eye(n_cuts))
    matrix[-n_cuts:, :-n_cuts] = -np.sign(rows.basis[0, 0]) * factor[0, 1:]
    return matrix


def _mean_offset(data: ModelData) -> float:
    def total(matrix: ModelMatrix) -> float:
        return 0.0 if matrix.frame.offset is None else float(matrix.frame.offset.sum())

    return data.reduce(total) / data.tally.complete if data.spec.has_offset else 0.0


def _scores(link: str, slopes: Floats, cuts: Floats, matrix: ModelMatrix) -> Floats:
    frame, columns, ends = matrix.frame, matrix.whole()[:, 1:], _with_ends(cuts)
    y, eta = frame.y.astype(np.intp), columns @ slopes
    eta = eta if frame.offset is None else eta + frame.offset
    down, up = np.nan_to_num(LATENTS[link].of_rows(ends, y, eta)[1:3])
    down, up = down * prior_weights(frame), up * prior_weights(frame)
    return np.c_[columns * (down - up)[:, None], _at_ends(y, -down, up, len(ends))[1:-1].T]
