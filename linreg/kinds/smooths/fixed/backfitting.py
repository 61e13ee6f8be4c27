"""Modified backfitting (Buja, Hastie and Tibshirani 1989), for one set of working weights.

The linear parts of all terms are fitted together. Each smooth then fits its partial residuals, and
keeps only what is not linear. The fit is the fixed point of that sweep. It is found by GMRES, which
needs few sweeps even where the predictors are nearly functions of each other.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.sparse.linalg import LinearOperator, gmres

from linreg.arrays import Floats, Integers
from linreg.errors import LinregError
from linreg.kinds.smooths.fixed.terms import Known, lines_at, trials_at
from linreg.kinds.smooths.local import LocalSmoother, Neighbourhoods, distinct_points
from linreg.kinds.smooths.spline import Distinct, SplineSmoother

TOLERANCE = 1e-10
MAX_SWEEPS = 100
MAX_TRIALS = 256  # functions that carry a term's variance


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

        Those columns are the smoother's eigenfunctions. Each is scaled by the root of its
        shrinkage, which makes 1 - shrinkage its prior precision.
        """
        trials, linear, chosen, shrinkage = self._eigenfunctions(min(12 + 5 * self.df, MAX_TRIALS))
        shrinkage, line = shrinkage.clip(0, 1 - 1e-6), self.onto_lines @ self._smooth(sums)
        chosen = (chosen * np.sqrt(shrinkage))[:, shrinkage > 0]
        mixing = np.r_[-np.c_[line, linear @ chosen], block_diag(1.0, chosen)]
        return self.known | self._curve(sums) | trials | {"mixing": mixing}, shrinkage[
            shrinkage > 0
        ]

    @abstractmethod
    def _eigenfunctions(self, count: float) -> tuple[Known, Floats, Floats, Floats]:
        """Trial functions, their linear parts, combinations of the rest, and the eigenvalues."""

    @abstractmethod
    def _prepare(self) -> None: ...

    @abstractmethod
    def _smooth(self, sums: Floats) -> Floats: ...

    @abstractmethod
    def _trace(self) -> float: ...

    @abstractmethod
    def _curve(self, sums: Floats) -> Known: ...


class SplineSmooth(FixedSmooth):
    """Lambda is found again for each set of weights, so that the trace is df + 1."""

    def __init__(self, label: str, known: Known, x: Floats) -> None:
        self.label, distinct = label, Distinct.of(x[:, 0])
        place = distinct.spread(np.arange(len(distinct.values), dtype=float)).astype(int)
        super().__init__(known, distinct.values[:, None], place)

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
        return self.spline.at_values(self._curve(sums)["pieces"])

    def _trace(self) -> float:
        return float(self.shrinkage.sum())

    def _curve(self, sums: Floats) -> Known:
        return {"pieces": self.spline.basis @ (self.spline.coordinates(sums) * self.shrinkage)}

    def _eigenfunctions(self, count: float) -> tuple[Known, Floats, Floats, Floats]:
        kept = self.shrinkage[: round(count)]
        trials = {"knots0": self.spline.knots, "basis0": self.spline.basis[..., : len(kept)].copy()}
        return trials, np.zeros((2, len(kept))), np.eye(len(kept))[:, 2:], kept[2:]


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

    def _curve(self, sums: Floats) -> Known:
        counts = self.near.counts.astype(float)
        return {"points": self.points, "counts": counts, "weights": self.weights, "sums": sums}

    def _eigenfunctions(self, count: float) -> tuple[Known, Floats, Floats, Floats]:
        """Among the smoothest splines, and made symmetric: a pseudospline (Hastie 1996)."""
        known: Known = {}
        size = round(count ** (1 / self.points.shape[1]))
        for j, column in enumerate(self.points.T):
            x = Distinct.of(column)
            spline = SplineSmoother(x.values, x.sums(self.weights))
            known |= {f"knots{j}": spline.knots, f"basis{j}": spline.basis[..., :size].copy()}
        trials, root = trials_at(known, self.points), np.sqrt(self.weights)[:, None]
        bends = trials - self.lines @ (linear := self.onto_lines @ trials)
        _, sizes, directions = np.linalg.svd(np.linalg.qr(root * bends, mode="r"))
        sizes = sizes[sizes > 1e-7 * np.linalg.norm(root * trials)]
        to_unit = directions[: len(sizes)].T / sizes
        sums = bends @ to_unit * root**2
        smoothed = sums.T @ self._smooth(sums) if len(sizes) else np.eye(0)
        shrinkage, vectors = np.linalg.eigh((smoothed + smoothed.T) / 2)
        return known, linear, to_unit @ vectors, shrinkage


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
