"""Modified backfitting (Buja, Hastie and Tibshirani 1989), for one set of working weights.

The linear parts of all terms are fitted together. Each smooth then fits its partial residuals, and
keeps only what is not linear. The fit is the fixed point of that sweep. It is found by GMRES, which
needs few sweeps even where the predictors are nearly functions of each other.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.linalg import orth
from scipy.sparse.linalg import LinearOperator, gmres

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError
from linreg.kinds.smooths.fixed.terms import Known, lines_at
from linreg.kinds.smooths.local import LocalSmoother, Neighbourhoods, distinct_points
from linreg.kinds.smooths.smoothing_spline import SplineSmoother, distinct_values
from linreg.solve.least_squares import svd

TOLERANCE = 1e-10
MAX_SWEEPS = 100
MAX_CURVES = 256  # that carry a term's variance
MIN_SIZE = 1e-3  # of one of those, beside a curve that is not shrunk at all


class FixedSmooth(ABC):
    """A term's smoother, which works on its distinct points. `weigh` must come first."""

    def __init__(self, known: Known, points: Floats, place: Integers) -> None:
        self.points, self.place = points, place
        self.known = known | {"centre": points.mean(axis=0), "range": np.ptp(points, axis=0)}
        self.lines = lines_at(self.known, points)

    def weigh(self, by_row: Floats) -> None:
        self.weights = np.bincount(self.place, by_row).astype(float)
        root = np.sqrt(self.weights)
        self.onto_lines = np.linalg.pinv(self.lines * root[:, None], 1e-10) * root
        self._prepare()

    def nonlinear(self, sums: Floats) -> Floats:
        """The smooth of a response less its linear part, from the weighted sum at each point."""
        smooth = self._smooth(sums)
        return smooth - self.lines @ (self.onto_lines @ smooth)

    @property
    def df(self) -> float:
        """Of the part that is not linear."""
        return max(round(self._trace() - np.vdot(self.onto_lines.T, self.lines), 9), 0.0)

    def learned(self, sums: Floats) -> tuple[Known, Floats]:
        """All that `columns_at` needs, and the shrinkage of each column after the curve.

        Those columns are orthogonal, and the squared length of each is its shrinkage. So with a
        prior precision of 1 - shrinkage, they carry the smoother's own variance.
        """
        known, values, shrinkage = self._curves(sums, round(min(12 + 5 * self.df, MAX_CURVES)))
        return self.known | known | {"lines": self.onto_lines @ values}, shrinkage.clip(0, 1 - 1e-6)

    @abstractmethod
    def _curves(self, sums: Floats, count: int) -> tuple[Known, Floats, Floats]:
        """The fit and about `count` more curves, their values at the points, and the shrinkages."""

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _smooth(self, sums: Floats) -> Floats: ...

    @abstractmethod
    def _trace(self) -> float: ...


class SplineSmooth(FixedSmooth):
    """Lambda is found again for each set of weights, so that the trace is df + 1."""

    def __init__(self, label: str, known: Known, x: Floats) -> None:
        self.label, (values, place) = label, distinct_values(x[:, 0])
        super().__init__(known, values[:, None], place)

    def _prepare(self) -> None:
        self.spline, df = SplineSmoother(self.points[:, 0], self.weights), self.known["df"][0]
        if df > (most := min(len(self.points), len(self.spline.knots) + 2) - 1):
            raise LinregError(
                f"{self.label} asks for {df:g} degrees of freedom, and its {len(self.points):,} "
                f"distinct values allow at most {most}. Ask for fewer."
            )
        is_line = df == 1 or len(self.spline.roughness) == 2
        self.shrinkage = 1.0 * (self.spline.roughness == 0)
        if not is_line:
            self.shrinkage = self.spline.shrinkage(self.spline.penalty_for(df + 1))

    def _smooth(self, sums: Floats) -> Floats:
        return self.spline.at_values(self._table(sums))

    def _trace(self) -> float:
        return float(self.shrinkage.sum())

    def _table(self, sums: Floats) -> Floats:
        return self.spline.basis @ (self.spline.coordinates(sums) * self.shrinkage)

    def _curves(self, sums: Floats, count: int) -> tuple[Known, Floats, Floats]:
        """The smoother's eigenfunctions give the Bayesian variance (Wahba 1983)."""
        bends = np.flatnonzero(self.shrinkage[:count])[2:]
        shrinkage = self.shrinkage[bends]
        table = np.c_[self._table(sums), self.spline.basis[:, bends] * np.sqrt(shrinkage)]
        return {"knots": self.spline.knots, "table": table}, self.spline.at_values(table), shrinkage


class LocalSmooth(FixedSmooth):
    """As in R's gam, the span counts the distinct values of one variable, and the rows of two."""

    def __init__(self, label: str, known: Known, x: Floats) -> None:
        super().__init__(known, *distinct_points(x))
        is_pair = x.shape[1] == 2
        counts = np.bincount(self.place) if is_pair else np.ones(len(self.points), int)
        self.near = Neighbourhoods(self.points, counts, known["span"][0], int(known["degree"][0]))
        self.near.require_enough(label, "rows" if is_pair else "distinct values")
        self.blocks = self.near.blocks(self.points)

    def _prepare(self) -> None:
        self.local = LocalSmoother(self.blocks, self.weights, self.near.degree)

    def _smooth(self, sums: Floats) -> Floats:
        return self.local.fits(sums)

    def _trace(self) -> float:
        return self.local.trace()

    def _curves(self, sums: Floats, count: int) -> tuple[Known, Floats, Floats]:
        """The smooths of orthonormal responses give loess's variance. Rough ones add little."""
        root = np.sqrt(self.weights)[:, None]
        responses = root * orth(root * self._smoothest_splines(count), 1e-7)
        smoothed = self._smooth(responses)
        bends = smoothed - self.lines @ (self.onto_lines @ smoothed)
        _, sizes, directions = svd(root * bends)
        kept = directions[sizes > MIN_SIZE].T
        curves = np.c_[self._smooth(sums), smoothed @ kept]
        known = {
            "points": self.points,
            "counts": self.near.counts.astype(float),
            "weights": self.weights,
            "sums": np.c_[sums, responses @ kept],
            "at_points": curves,
        }
        return known, curves, sizes[sizes > MIN_SIZE] ** 2

    def _smoothest_splines(self, count: int) -> Floats:
        """At the points. Of two variables, they are products of each one's."""
        products, each = np.ones((len(self.points), 1)), round(count ** (1 / self.points.shape[1]))
        for column in self.points.T:
            values, place = distinct_values(column)
            spline = SplineSmoother(values, np.bincount(place, self.weights).astype(float))
            own = spline.at_values(spline.basis[:, :each])[place]
            products = (products[:, :, None] * own[:, None]).reshape(len(own), -1)
        return products


def smooth_of(label: str, known: Known, x: Floats) -> FixedSmooth:
    if not np.ptp(x, axis=0).all():
        raise LinregError(f"A variable of {label} is constant, so it has no curve. Drop it.")
    return (SplineSmooth if "df" in known else LocalSmooth)(label, known, x)


def backfit(
    smooths: Sequence[FixedSmooth], basis: Floats, z: Floats, weights: Floats
) -> tuple[list[Floats], Floats, bool]:
    """Each smooth's curve at its points, the residuals, and whether they settled.

    `basis` spans the linear columns, and is orthonormal under the weights.
    """
    ends = np.cumsum([0, *(len(smooth.points) for smooth in smooths)])

    def parts(stacked: Floats) -> list[Floats]:
        return np.split(stacked, ends[1:])[:-1]

    def residuals(stacked: Floats, response: Floats | float) -> Floats:
        curves = (curve[s.place] for s, curve in zip(smooths, parts(stacked), strict=True))
        rest = response - sum(curves, np.zeros(len(z)))
        return rest - basis @ ((weights * rest) @ basis)

    def sweep(stacked: Floats, response: Floats | float) -> Floats:
        rest, swept = residuals(stacked, response), stacked.astype(float)
        for smooth, curve in zip(smooths, parts(swept), strict=True):
            new = smooth.nonlinear(partial_sums(smooth, curve, weights * rest))
            rest -= (new - curve)[smooth.place]
            curve[:] = new
        return swept

    for smooth in smooths:
        smooth.weigh(weights)
    stacked, failure = sweep(np.zeros(ends[-1]), z), 0
    if smooths:
        system = LinearOperator((ends[-1],) * 2, lambda v: v - sweep(v, 0.0), dtype=float)
        stacked, failure = gmres(system, stacked, rtol=TOLERANCE, restart=MAX_SWEEPS, maxiter=2)
    return parts(stacked), residuals(stacked, z), not failure


def partial_sums(smooth: FixedSmooth, curve: Floats, weighted_residuals: Floats) -> Floats:
    """Of the weighted partial residuals at each point."""
    return np.bincount(smooth.place, weighted_residuals) + smooth.weights * curve
