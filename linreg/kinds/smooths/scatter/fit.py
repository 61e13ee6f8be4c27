"""The fits behind `smooth_spline` and `loess`: a response against one predictor, or two."""

from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any, Self

import numpy as np

from linreg.arrays import Floats, Integers, power_of_two
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.linear import require_numeric
from linreg.fitting.predictive import Predictive, Predictor
from linreg.kinds.smooths.local import LocalSmoother, Neighbourhoods, distinct_points
from linreg.kinds.smooths.smoothing_spline import SplineSmoother, distinct_values
from linreg.kinds.smooths.splines import Splines
from linreg.threads import MIN_VALUES, one_thread

MAX_POINTS_FOR_EXACT_DF = 500  # it takes their cube; past it, the two deltas are within a percent
_SPLINE_FIGURES = ("df", "spar", "penalty", "rss", "score")


@dataclass(frozen=True, eq=False)
class SplineFit(Predictive):
    function = "smooth_spline"
    depends_on_scale = False

    data: ModelData
    wanted_df: float | None
    leaves_out: bool  # whether the score is that of leaving one out, or GCV
    curve: Splines
    df: float
    spar: float
    penalty: float
    rss: float  # of the means at the distinct x, as R prints it
    score: float

    @property
    def description(self) -> str:
        return f"{self.spec.formula.text} (smoothing spline, {self.df:.3g} df)"

    @property
    def figures(self) -> dict[str, float]:
        return {"df": self.df, "lambda": self.penalty, "spar": self.spar, "cv.crit": self.score}

    def refit(self, data: Specification | ModelData) -> "SplineFit":
        return fit_spline(data, self.wanted_df, self.leaves_out)

    def predictor(self) -> Predictor:
        return partial(_on_curve, self.curve)

    def written(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("wanted_df", "leaves_out", *_SPLINE_FIGURES)}
        return own | {"knots": self.curve.knots, "table": self.curve.table}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        from linreg.storage.values import array, flag, number

        knots = array(fields, "knots", range(2, 2**31))
        wanted = None if fields["wanted_df"] is None else number(fields["wanted_df"])
        curve = Splines(knots, array(fields, "table", 2 * len(knots)))
        figures = (number(fields[name]) for name in _SPLINE_FIGURES)
        return cls(common["data"], wanted, flag(fields["leaves_out"]), curve, *figures)


def fit_spline(source: Specification | ModelData, df: Any, leaves_out: bool) -> SplineFit:
    data, rows = _scatter(source, "smooth_spline", 1)
    x, place = distinct_values(_predictors(rows)[:, 0])
    y, weights = rows.frame.y, prior_weights(rows.frame)
    n, label = len(y), data.design.labels[0]
    if len(x) < 4:
        raise LinregError(
            f"A smoothing spline needs 4 distinct values of {label}, and it has {len(x)}. "
            f"Use lm() with factor({label})."
        )
    weights = np.broadcast_to(weights / np.mean(weights), n)  # R's scale for lambda
    level = np.average(y, weights=weights)
    unit = float(power_of_two(np.abs(y - level).max()))  # in which no square overflows
    y = (y - level) / unit
    totals, sums = (np.bincount(place, w).astype(float) for w in (weights, weights * y))
    means = sums / totals
    with one_thread(MIN_VALUES):  # however many the rows, the matrices are small
        smoother = SplineSmoother(x, totals)
        coordinates = smoother.coordinates(sums)

        def residuals(penalty: float) -> Floats:
            shrunk = coordinates * smoother.shrinkage(penalty)
            return means - smoother.at_values(smoother.basis @ shrunk)

        within = weights @ np.square(y - means[place])
        unexplained = within + totals @ np.square(residuals(0))

        def gcv(penalty: float) -> float:
            """Craven and Wahba (1979)."""
            kept = smoother.shrinkage(penalty)
            rss = unexplained + np.square(coordinates * (1 - kept)).sum()
            return n * rss / (n - kept.sum()) ** 2

        def left_out(penalty: float) -> float:
            """Each distinct value of x in turn."""
            errors = residuals(penalty) / (1 - smoother.leverages(penalty))
            return float(totals @ errors**2) / n

        if df is None:
            penalty = smoother.best_penalty(left_out if leaves_out else gcv)
        else:
            penalty = smoother.penalty_for(_checked_df(df, len(coordinates), label))
        kept, rss = smoother.shrinkage(penalty), totals @ np.square(residuals(penalty))
        curve = Splines(smoother.knots, smoother.basis @ (coordinates * kept * unit))
        curve.table[::2] += level  # to its values, and not to its slopes
        score = gcv(penalty)
        if leaves_out:  # R prints the error of leaving out a row, which differs if there are ties
            hat = weights * (smoother.leverages(penalty) / totals)[place]
            score = weights @ np.square((y - (means - residuals(penalty))[place]) / (1 - hat)) / n
    squares = (float(each) * unit * unit for each in (rss, score))
    figures = map(float, (kept.sum(), smoother.spar(penalty), penalty, *squares))
    return SplineFit(data, df and float(df), leaves_out, curve, *figures)


def _checked_df(df: Any, most: int, label: str) -> float:
    if not (isinstance(df, Real) and 2 <= float(df) <= most):
        raise LinregError(
            f"df must be a number from 2, which is a straight line, to {most}, the most that the "
            f"knots of {label} allow; got {df!r}."
        )
    return float(df)


def _on_curve(curve: Splines, matrix: ModelMatrix) -> Floats:
    return curve(_predictors(matrix)[:, 0])


@dataclass(frozen=True, eq=False)
class LoessFit(Predictive):
    """Its cost is put off: a prediction needs only the neighbourhoods of the new rows."""

    function = "loess"

    data: ModelData
    near: Neighbourhoods
    units: Floats  # what each predictor is divided by
    weights: Floats  # the total at each point
    sums: Floats  # of the weighted responses there, less `level`
    level: float
    place: Integers  # of each row that has weight, among the points

    @property
    def description(self) -> str:
        return f"{self.spec.formula.text} (loess, span = {self.near.span:g})"

    @property
    def figures(self) -> dict[str, float]:
        return {"enp": self.enp, "sigma": self.sigma}

    def refit(self, data: Specification | ModelData) -> "LoessFit":
        return fit_loess(data, self.near.span, self.near.degree)

    def predictor(self) -> Predictor:
        def means(matrix: ModelMatrix) -> Floats:
            if matrix.frame is self.data.held and len(matrix.frame) == len(self.place):
                return self._fitted.copy()
            return self.predictions(matrix, with_errors=False)[:, 0]

        return means

    def predictions(self, matrix: ModelMatrix, with_errors: bool) -> Floats:
        targets, place = distinct_points(_predictors(matrix) / self.units)
        smoother = self._own if np.array_equal(targets, self.near.points) else self._at(targets)
        errors = [self.sigma * np.sqrt(smoother.variances)] if with_errors else []
        return np.column_stack([self.level + smoother.fits(self.sums), *errors])[place]

    def _at(self, targets: Floats) -> LocalSmoother:
        return LocalSmoother(self.near.blocks(targets), self.weights, self.near.degree)

    @cached_property
    def _own(self) -> LocalSmoother:
        return self._at(self.near.points)

    @cached_property
    def _fitted(self) -> Floats:
        return self.level + self._own.fits(self.sums)[self.place]

    @cached_property
    def trace(self) -> float:
        return self._own.trace()

    @cached_property
    def enp(self) -> float:
        """The equivalent number of parameters: the trace of L'L, for the smoother matrix L."""
        return float(self.weights @ self._own.variances)

    @property
    def one_delta(self) -> float:
        """The residual sum of squares is expected to be so many times sigma^2."""
        return self.nobs - 2 * self.trace + self.enp

    @cached_property
    def sigma(self) -> float:
        rows = self.data.in_memory("loess").counted()
        residuals = rows.frame.y - self._fitted
        return float(np.sqrt((prior_weights(rows.frame) * residuals**2).sum() / self.one_delta))

    @cached_property
    def df_residual(self) -> float:
        """Of t intervals, by matching two moments of the residual sum of squares."""
        if (n_points := len(self.weights)) > MAX_POINTS_FOR_EXACT_DF:
            return self.one_delta
        root = np.sqrt(self.weights)
        rest = np.eye(n_points) - root[:, None] * self._own.fits(np.diag(root))
        return self.one_delta**2 / (self.nobs - n_points + np.square(rest @ rest.T).sum())


def fit_loess(source: Specification | ModelData, span: float, degree: int) -> LoessFit:
    data, rows = _scatter(source, "loess", 2)
    x, y = _predictors(rows), rows.frame.y
    for name, column in zip(data.design.names[data.design.intercept :], x.T, strict=True):
        if not np.ptp(column):
            raise LinregError(f"{name} is constant, so there is nothing to smooth over. Drop it.")
    units = np.ones(1) if x.shape[1] == 1 else _trimmed_spreads(x)
    points, place = distinct_points(x / units)
    near = Neighbourhoods(points, np.bincount(place), span, degree)
    near.require_enough("loess", "rows")
    weights, level = np.broadcast_to(prior_weights(rows.frame), len(y)), float(y.mean())
    totals, sums = (np.bincount(place, w).astype(float) for w in (weights, weights * (y - level)))
    return LoessFit(data, near, units, totals, sums, level, place)


def _trimmed_spreads(x: Floats) -> Floats:
    """R's: the standard deviation without the outer tenths; or with them, if it would be zero."""
    cut = int(np.ceil(len(x) / 10))
    middle = np.sort(x, axis=0)[cut:-cut] if len(x) > 3 else x
    return np.where(np.ptp(middle, axis=0) > 0, middle.std(axis=0, ddof=1), x.std(axis=0, ddof=1))


def _scatter(
    source: Specification | ModelData, function: str, most: int
) -> tuple[ModelData, ModelMatrix]:
    """The data, and the rows that have weight. As in R, x * z names the same surface as x + z."""
    data, _ = read(source, lambda matrix: None)
    design = data.design.with_terms([(label,) for label in data.design.variables])
    require_numeric(design.response, "For two classes, use gam() with family='binomial'.")
    if design.factors:
        raise LinregError(
            f"{function} needs numbers to smooth over, and {listed(design.factors)} is a factor. "
            "To have it beside a smooth, use gam()."
        )
    if not 1 <= (count := design.width - 2) <= most:
        allowed = "one predictor" if most == 1 else "one or two predictors"
        raise LinregError(f"{function} takes {allowed}; got {count}. For more, use gam().")
    if data.spec.formula.offsets:
        raise LinregError(f"{function} takes no offset. Subtract it from the response.")
    data = data.with_design(design)
    return data, data.in_memory(function).counted()


def _predictors(matrix: ModelMatrix) -> Floats:
    return matrix.whole()[:, int(matrix.design.intercept) :]
