"""A model's rows as the solver needs them, and the way from its parameters to the user's units.

The fixed columns, and each random term's, are made orthonormal. So neither the steps nor the
optimum depend on the units or the centring of a predictor.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.special import gammaln, xlogy

from linreg.arrays import Floats, norms
from linreg.design.frame import Frame
from linreg.design.model_data import ModelData
from linreg.errors import LinregError, listed
from linreg.fitting.fit import null_space_of, solved
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.fitting.newton import Derivatives, newton
from linreg.kinds.mixed.effects import SINGULAR, RandomEffects, whitening
from linreg.kinds.mixed.generalized.laplace import MODE_TOLERANCE, Integrand, Laplace, RandomLayout
from linreg.kinds.mixed.generalized.optimum import Point, minimized
from linreg.kinds.mixed.generalized.quadrature import AdaptiveQuadrature
from linreg.kinds.mixed.generalized.responses import Responses
from linreg.kinds.mixed.terms import RandomTerm, require_few_crossed

START = 0.6  # the standard deviation of each whitened effect
# With few rows there may be several optima, so the search is made from lme4's start too.
SECOND_START = 1.0
MAX_RESTARTED_ROWS = 1000
ROUGH = 0.2  # a tolerance for the modes that a scoring step starts from
MAX_DENSE_EFFECTS = 5000  # the Hessian holds a square of this size for each parameter


class IntegratedLikelihood:
    def __init__(
        self, data: ModelData, terms: Sequence[RandomTerm], family: Family, n_nodes: int
    ) -> None:
        matrix = data.in_memory("glmer").counted()
        frame, self.terms, self.n_nodes = matrix.frame, terms, n_nodes
        triangle = data.triangle(lambda _: matrix.triangle(frame.y, weights=None))
        solution = solved(data, triangle, 0.0)
        self.null_space = null_space_of(data.design, triangle, solution)
        self.basis = np.sqrt(len(frame)) * solution.padded_inverse  # coefficients = basis @ beta
        columns = [term.columns(matrix) for term in terms]
        whitened = (whitening(Z, len(frame), t) for t, Z in zip(terms, columns, strict=True))
        self.spreads, self.inverses = zip(*whitened, strict=True)
        columns = [np.dot(inverse.T, Z) for inverse, Z in zip(self.inverses, columns, strict=True)]
        layout = RandomLayout([(t.codes(matrix), Z) for t, Z in zip(terms, columns, strict=True)])
        among = f"among {listed(dict.fromkeys(term.grouping for term in terms))}"
        require_few_crossed(layout.stage.n_dense, among, MAX_DENSE_EFFECTS)
        X = matrix.times(self.basis).T.take(layout.order, axis=1)
        weights, offset = (
            None if values is None else values[layout.order]
            for values in (frame.weights, frame.offset)
        )
        responses = Responses(family, frame.y[layout.order], weights)
        self.integrand = Integrand(layout, X, 0.0 if offset is None else offset, responses)
        self.constant = 0.0 if responses.is_binary else _log_constant(family, frame)

    def at(self, parameters: Floats) -> Point:
        centre = Laplace(self.integrand, parameters)
        return centre if self.n_nodes == 1 else AdaptiveQuadrature(centre, self.n_nodes)

    def deviance(self, point: Point) -> float:
        """-2 log L, with all its constants."""
        return 2 * (point.value - self.constant)

    def parameters(
        self, predictor: Floats, roots: Sequence[Floats], widening: float = 0.0
    ) -> Floats:
        """Nearest to a fixed predictor on the counted rows, and to roots of the covariances.

        `widening` is the standard deviation of a part that is added to each whitened effect.
        """
        layout = self.integrand.layout
        root = np.zeros((len(layout.Z), len(layout.Z)))
        for span, spread, own in zip(layout.spans, self.spreads, roots, strict=True):
            k = span.stop - span.start
            stacked = np.vstack([(spread[:k] @ own).T, widening * np.eye(k)])
            root[span, span] = np.transpose(np.linalg.qr(stacked, mode="r"))
        beta = self.integrand.X @ predictor[layout.order] / len(predictor)
        return np.append(beta, root[layout.theta_rows, layout.theta_columns])

    def effects(self, centre: Laplace) -> tuple[RandomEffects, ...]:
        modes = (own.T for own in self.by_group(centre, centre.modes))
        roots = (root @ np.eye(*root.T.shape) for root in self._roots(centre))  # made square
        return tuple(map(RandomEffects, self.terms, roots, modes, self.spreads))

    def _roots(self, centre: Laplace) -> list[Floats]:
        pairs = zip(self.inverses, centre.layout.spans, strict=True)
        return [inverse @ centre.root[span, span] for inverse, span in pairs]

    def by_group(self, centre: Laplace, u: Floats) -> Iterator[Floats]:
        """Each term's effects, by column and group, from the standard ones of each cell."""
        layout, roots = centre.layout, self._roots(centre)
        for term, root, span, codes in zip(
            self.terms, roots, layout.spans, layout.codes, strict=True
        ):
            effects = np.zeros((term.width, term.n_groups))
            effects[:, codes] = root @ u[span]
            yield effects

    def optimum(self, start: Floats | None = None) -> tuple[Point, bool]:
        """Also whether it converged."""
        search = partial(minimized, rounding=self.integrand.rounding)
        point = None if start is None else self.at(start)
        if point is None or point.value == np.inf:
            starts = [self._first_point(START, ROUGH).scored()]
            if len(self.integrand.layout.order) <= MAX_RESTARTED_ROWS:
                starts.append(self._first_point(SECOND_START, MODE_TOLERANCE))
            point, converged = min(map(search, starts), key=lambda found: round(found[0].value, 7))
            if self.n_nodes > 1:
                point, converged = search(AdaptiveQuadrature(point.centre, self.n_nodes))
        else:
            point, converged = search(point)
        return self._on_boundary(point), converged

    def _on_boundary(self, point: Point) -> Point:
        """With exact zeros for the variances that have all but reached them."""
        layout, root = point.centre.layout, point.centre.root
        rows, columns = (norms(root, axis) < SINGULAR for axis in (1, 0))
        vanishes = rows[layout.theta_rows] | columns[layout.theta_columns]
        beta, theta = np.split(point.parameters, [len(self.integrand.X)])
        return point.moved(np.append(beta, theta * ~vanishes)) if vanishes.any() else point

    def _first_point(self, deviation: float, tolerance: float) -> Laplace:
        """Near the fit with no random terms. A bounded link may need small variances."""
        integrand, layout = self.integrand, self.integrand.layout
        X, offset, responses = integrand.X, integrand.offset, integrand.responses

        def derivatives(beta: Floats) -> Derivatives:
            rows = responses.at(np.dot(beta, X) + offset)
            return -rows.loss().sum(), X @ rows.score, (X * rows.expected) @ X.T

        level = responses.family.link.of_mean(np.average(responses.y, weights=responses.weights))
        beta = X.mean(axis=1) * (level - np.mean(offset))
        if np.isfinite(derivatives(beta)[0]):
            beta = newton(derivatives, beta, tolerance=len(responses.y) / 100).coefficients
            for size in deviation / 4.0 ** np.arange(8):
                theta = size * (layout.theta_rows == layout.theta_columns)
                point = Laplace(integrand, np.append(beta, theta), None, tolerance)
                if point.value < np.inf:
                    return point
        family = responses.family
        raise LinregError(
            f"With the {family.link.name} link, some means fall outside the {family.name} "
            f"family's range. Use link={family.canonical_link!r}, or check the offset."
        )


def _log_constant(family: Family, frame: Frame) -> float:
    """The log-likelihood plus the loss of `Responses`. It holds for counts that are not whole."""
    y, weights = frame.y, prior_weights(frame)
    if not family.is_binomial:
        return float(np.sum(weights * (xlogy(y, y) - y - gammaln(y + 1))))
    n = weights if frame.trials is None else frame.trials
    ways = gammaln(n + 1) - gammaln(n * y + 1) - gammaln(n - n * y + 1)
    return float(np.sum(weights / n * ways))
