"""Laplace's approximation to the likelihood, with its exact gradient and Hessian.

The predictor is eta = X'beta + A'u, where A = Lambda'Z and the effects u are standard normal. The
parameters are beta and then theta, the free entries of the lower triangular Lambda. The criterion,
which is minus the log-likelihood, is

    loss(eta) + |u|^2 / 2 + log det(I + A W A') / 2

at the mode u of its first two terms. As in lme4, W is the expected information. The mode moves with
the parameters. The gradient allows for that by one adjoint solve, and the Hessian by one more solve
for each parameter (Skaug and Fournier 2006).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linreg.arrays import EPSILON, Floats, Integers, crossed
from linreg.kinds.mixed.blocks import Membership, times
from linreg.kinds.mixed.generalized.precision import Stage, in_order
from linreg.kinds.mixed.generalized.responses import Responses, RowLikelihoods

MAX_MODE_STEPS = 100
MODE_TOLERANCE = 1e-5  # of a step in the predictor; the criterion is right to its square
SAFE_MOVE = 0.3  # under a canonical link, a Newton step this short always goes downhill
RATIOS = 0.04, 25.0  # the most that a scoring step does to a variance


class RandomLayout:
    """The random terms' columns, with the rows sorted into cells.

    Each term is the codes of its grouping and its columns, one to a row of the array. Terms with
    the same codes share a stage of the elimination.
    """

    def __init__(self, terms: Sequence[tuple[Integers, Floats]]) -> None:
        sharing: dict[int, list[int]] = {}
        for i, (codes, _) in enumerate(terms):
            first = next(j for j in range(i + 1) if np.array_equal(terms[j][0], codes))
            sharing.setdefault(first, []).append(i)
        groups = list(sharing.values())
        groupings = [_renumbered(terms[group[0]][0]) for group in groups]
        widths = [sum(len(terms[i][1]) for i in group) for group in groups]
        order = in_order(groupings, widths)
        groupings, widths = [groupings[i] for i in order], [widths[i] for i in order]
        # NumPy sorts small integers by radix, which is several times as fast.
        self.order = np.lexsort([c.astype(np.min_scalar_type(c.max())) for c in groupings[::-1]])
        groupings = [codes[self.order] for codes in groupings]
        cells = groupings[0] if len(groupings) == 1 else crossed(groupings, len(self.order))[0]
        self.cells = Membership(cells)
        groupings = [codes[self.cells.starts] for codes in groupings]
        self.stage = Stage(groupings, widths)
        # A cell's part in each effect that it meets, so that sums over cells count each once.
        self.shares = np.repeat([1 / np.bincount(codes)[codes] for codes in groupings], widths, 0)

        placed = [i for group in order for i in groups[group]]
        self.Z = np.vstack([terms[i][1] for i in placed]).take(self.order, axis=1)
        ends = dict(zip(placed, np.cumsum([len(terms[i][1]) for i in placed]), strict=True))
        self.spans = [slice(ends[i] - len(Z), ends[i]) for i, (_, Z) in enumerate(terms)]
        self.codes = [codes[self.order[self.cells.starts]] for codes, _ in terms]
        # Theta has each term's lower triangle in turn, column by column.
        free = [s.start + np.array(np.triu_indices(s.stop - s.start)) for s in self.spans]
        self.theta_columns, self.theta_rows = np.hstack(free)

    def root(self, theta: Floats) -> Floats:
        root = np.zeros((len(self.Z), len(self.Z)))
        root[self.theta_rows, self.theta_columns] = theta
        return root

    def spread(self, columns: Floats, effects: Floats) -> Floats:
        """What the effects add to each row's predictor."""
        return np.einsum("kn,kn->n", columns, self.cells.each(effects))


def _renumbered(codes: Integers) -> Integers:
    """Without the levels that have no rows."""
    is_seen = np.bincount(codes) > 0
    return (np.cumsum(is_seen) - 1).take(codes)


@dataclass(frozen=True, eq=False)
class Integrand:
    """Its rows are in the layout's order."""

    layout: RandomLayout
    X: Floats  # a row for each coefficient
    offset: Floats | float
    responses: Responses

    @cached_property
    def rounding(self) -> float:
        """How far the criterion may be off, as it is with huge counts."""
        y, weights = self.responses.y, self.responses.weights
        return 100 * EPSILON * float(np.sum((y + 1) * (1 if weights is None else weights)))


class Laplace:
    """The approximation at one value of the parameters. `value` is infinite if there is none."""

    def __init__(
        self,
        integrand: Integrand,
        parameters: Floats,
        modes: Floats | None = None,
        tolerance: float = MODE_TOLERANCE,
    ) -> None:
        self.integrand, self.parameters, self.layout = integrand, parameters, integrand.layout
        p = len(integrand.X)
        self.root = self.layout.root(parameters[p:])
        self.A = np.dot(self.root.T, self.layout.Z)
        self.fixed = np.dot(parameters[:p], integrand.X) + integrand.offset
        self._outer = self.A[:, None] * self.A
        self._tangents: Floats | None = None
        self.value = np.inf
        start = np.zeros_like(self.layout.shares) if modes is None else modes
        if self._find_modes(start, tolerance):
            self._evaluate()

    def moved(self, parameters: Floats) -> "Laplace":
        """At other parameters, from the modes that the last Hessian predicts there."""
        modes = self.modes
        if self._tangents is not None:
            modes = modes + np.tensordot(parameters - self.parameters, self._tangents, 1)
        point = Laplace(self.integrand, parameters, modes)
        point._tangents = self._tangents
        return point

    @property
    def centre(self) -> "Laplace":
        """Itself, as the centre of a quadrature of one node."""
        return self

    def displaced(self, shift: Floats) -> Floats:
        """What a small shift of each row's predictor does to the modes, on average."""
        return self.factor.solve(self.layout.cells.total(self.A * (-self.rows.expected * shift)))

    @property
    def modes(self) -> Floats:
        return self.u + self._step

    def _at(self, u: Floats) -> RowLikelihoods:
        return self.integrand.responses.at(self.fixed + self.layout.spread(self.A, u))

    def _penalized(self, u: Floats, rows: RowLikelihoods) -> float:
        return float(rows.loss().sum() + np.vdot(self.layout.shares * u, u) / 2)

    def _find_modes(self, u: Floats, tolerance: float) -> bool:
        """By Newton's method, with halving. The last step is too small to take."""
        layout, total, rows = self.layout, self.layout.cells.total, self._at(u)
        reach = 1 + np.abs(self.A).max(axis=1, keepdims=True)  # of an effect on the predictor
        safe_move = SAFE_MOVE * self.integrand.responses.family.is_canonical
        for _ in range(MAX_MODE_STEPS):
            factor = layout.stage.factor(total(self._outer * rows.observed))
            if np.isnan(factor.log_det):  # the cauchit link's loss is not convex
                factor = layout.stage.factor(total(self._outer * rows.expected))
            pull = total(self.A * rows.score) - layout.shares * u
            step = factor.solve(pull)
            if not (move := np.abs(reach * step).max()) < np.inf:
                return False
            if move < tolerance:
                self.u, self.rows, self.curvature, self._step = u, rows, factor, step
                self._at_mode = self._penalized(u, rows) - np.vdot(pull, step) / 2
                return True
            before, rows = rows, self._at(u + step)
            if move > safe_move:
                ceiling = self._penalized(u, before) + self.integrand.rounding
                while not self._penalized(u + step, rows) <= ceiling:
                    if (move := move / 2) < MODE_TOLERANCE:  # at the edge of the link's range
                        return False
                    rows = self._at(u + (step := step / 2))
            u = u + step
        return False

    def _evaluate(self) -> None:
        """The criterion, corrected for the step to the mode that was not taken."""
        layout, rows, cells = self.layout, self.rows, self.layout.cells
        self.factor = self.curvature
        if rows.expected is not rows.observed:
            self.factor = layout.stage.factor(cells.total(self._outer * rows.expected))
        self._slopes = rows.slopes()
        self._solved = times(cells.each(self.factor.inverse), self.A)
        self._leverage = np.einsum("kn,kn->n", self._solved, self.A) / 2
        self._of_log_det = self._slopes[1] * self._leverage  # its slope in each predictor
        self._pull = cells.total(self.A * self._of_log_det)
        value = self._at_mode + self.factor.log_det / 2 + np.vdot(self._pull, self._step)
        self.value = float(value) if np.isfinite(value) else np.inf

    @cached_property
    def _adjoint(self) -> tuple[Floats, Floats, Floats]:
        """By cell and by row, and the criterion's whole slope in each row's predictor."""
        v = self.curvature.solve(self._pull) - self._step
        by_row = self.layout.spread(self.A, v)
        return v, by_row, self._of_log_det - self.rows.score - self.rows.observed * by_row

    @cached_property
    def _slope_in_root(self) -> Floats:
        Z, rows, total = self.layout.Z, self.rows, self.layout.cells.total
        v, _, slope = self._adjoint
        direct = (Z * rows.expected) @ self._solved.T
        return total(Z * slope) @ self.u.T + total(Z * rows.score) @ v.T + direct

    @cached_property
    def gradient(self) -> Floats:
        in_theta = self._slope_in_root[self.layout.theta_rows, self.layout.theta_columns]
        return np.append(self.integrand.X @ self._adjoint[2], in_theta)

    def scored(self) -> "Laplace":
        """After a step of Fisher's scoring in each term's covariance, as if its levels were apart.

        Far from the optimum the criterion is much nearer to a quadratic in the covariances than in
        their roots, which Newton's method would send past zero.
        """
        layout, root = self.layout, self.root.copy()
        for span in layout.spans:
            k, own = span.stop - span.start, root[span, span]
            learnt = np.eye(k)[..., None] - self.factor.inverse[span, span]
            information = np.einsum("acg,bdg->abcd", learnt * layout.shares[span.start], learnt)
            slope = (own.T @ self._slope_in_root[span, span]).ravel()
            flat = np.linalg.lstsq(information.reshape(k * k, -1), slope, rcond=None)[0]
            fall = flat.reshape(k, k)
            ratios, axes = np.linalg.eigh(np.eye(k) - (fall + fall.T) / 2)
            own[:] = own @ np.linalg.cholesky(axes * ratios.clip(*RATIOS) @ axes.T)
        beta = self.parameters[: len(self.integrand.X)]
        parameters = np.append(beta, root[layout.theta_rows, layout.theta_columns])
        point = Laplace(self.integrand, parameters, np.linalg.solve(root, self.root) @ self.modes)
        return point if point.value < self.value else self.moved(self.parameters)

    @cached_property
    def hessian(self) -> Floats:
        layout, rows, A, X = self.layout, self.rows, self.A, self.integrand.X
        Z, total, each = layout.Z, layout.cells.total, layout.cells.each
        r, c, p = layout.theta_rows, layout.theta_columns, len(X)
        v, v_by_row, slope = self._adjoint
        observed_1, expected_1, expected_2 = self._slopes
        cross = total(Z[:, None] * (Z * rows.expected))
        cross_with_A, scores = np.matmul(self.root.T, cross), total(Z * rows.score)
        of_score, of_weight = A * -rows.observed, self._outer * expected_1

        # How the modes, the predictor and the precision change with each parameter.
        d_eta = np.vstack([X, Z[r] * each(self.u)[c]])
        d_u = self._tangents = np.empty((len(d_eta), *self.u.shape))
        halves = []
        for j, row in enumerate(d_eta):
            right = total(of_score * row)
            if j >= p:
                right[c[j - p]] += scores[r[j - p]]
            d_u[j] = self.curvature.solve(right)
            row += layout.spread(A, d_u[j])
            change = total(of_weight * row)
            if j >= p:
                change[c[j - p]] += cross_with_A[r[j - p]]
                change[:, c[j - p]] += cross_with_A[r[j - p]]
            halves.append(self.factor.trace_halves(change))

        bend = rows.observed + expected_2 * self._leverage - observed_1 * v_by_row
        hessian = (d_eta * bend) @ d_eta.T + _flat(d_u * layout.shares) @ _flat(d_u).T
        mixed = (Z[r] * (expected_1 * self._solved - rows.observed * each(v))[c]) @ d_eta.T
        mixed += (d_u @ total(Z * slope).T)[:, c, r].T
        hessian[p:] += mixed
        hessian[:, p:] += mixed.T
        direct = np.tensordot(cross, self.factor.inverse, (2, 2))
        hessian[p:, p:] += direct[r[:, None], r, c[:, None], c]
        for part in zip(*halves, strict=True):
            lefts = _flat(np.array([left for left, _ in part]))
            hessian -= np.array([lefts @ right.ravel() for _, right in part]) / 2
        return hessian


def _flat(arrays: Floats) -> Floats:
    return arrays.reshape(len(arrays), -1)
