"""Adaptive Gauss-Hermite quadrature, for one scalar effect in each group (Liu and Pierce 1994).

Each group's nodes are centred on its mode and scaled by its conditional standard deviation, so one
node gives Laplace's approximation. The gradient follows the nodes as they move.
"""

from functools import cached_property

import numpy as np
from scipy.special import logsumexp, roots_hermitenorm

from linreg.arrays import Floats
from linreg.kinds.mixed.generalized.laplace import Laplace

DIFFERENCE = 1e-4  # a step in the parameters, for the Hessian


class AdaptiveQuadrature:
    """It has the `value`, `gradient`, `hessian` and `moved` of a `Laplace`."""

    def __init__(self, centre: Laplace, n_nodes: int) -> None:
        self.centre, self.n_nodes, self.parameters = centre, n_nodes, centre.parameters
        self.value = self._integrated() if centre.value < np.inf else np.inf

    def moved(self, parameters: Floats) -> "AdaptiveQuadrature":
        return AdaptiveQuadrature(self.centre.moved(parameters), self.n_nodes)

    def _integrated(self) -> float:
        """Also sets the gradient."""
        centre, responses = self.centre, self.centre.integrand.responses
        total, each = centre.layout.cells.total, centre.layout.cells.each
        (z,), (a,), (mode,) = centre.layout.Z, centre.A, centre.modes
        rows = responses.at(centre.fixed + a * each(mode))
        variance = 1 / (1 + total(a * a * rows.expected))
        nodes, weights = roots_hermitenorm(self.n_nodes)
        shifts = np.outer(nodes, np.sqrt(variance))
        u = mode + shifts
        logs = (np.log(weights / weights.sum()) + nodes**2 / 2)[:, None] - u**2 / 2
        scores = np.empty((self.n_nodes, len(z)))
        for i, at_node in enumerate(u):
            terms = responses.at(centre.fixed + a * each(at_node))
            logs[i] -= total(terms.loss())
            scores[i] = np.nan_to_num(terms.score, posinf=0, neginf=0)
        logs[np.isnan(logs)] = -np.inf  # a mean that is out of range has no likelihood
        integrals = logsumexp(logs, axis=0)
        posterior = np.exp(logs - integrals)

        # The slopes in each group's mode, in its precision, and in each row's predictor.
        scores *= each(posterior)
        of_z = total(z * scores)
        at_nodes = posterior * u - centre.root[0, 0] * of_z
        in_precision = (1 - (at_nodes * shifts).sum(axis=0)) * variance / 2
        of_weight = each(in_precision) * a * a * rows.slopes()[1]
        v = (at_nodes.sum(axis=0) + total(a * of_weight)) / (1 + total(a * a * rows.observed))
        of_mode = of_weight - rows.observed * a * each(v)
        in_theta = mode @ total(z * of_mode) + v @ total(z * rows.score) - np.vdot(u, of_z)
        in_theta += 2 * in_precision @ total(z * a * rows.expected)
        self.gradient = np.append(centre.integrand.X @ (of_mode - scores.sum(axis=0)), in_theta)
        value = -float(integrals.sum() + np.log(variance).sum() / 2)
        return value if np.isfinite(value) else np.inf

    @cached_property
    def hessian(self) -> Floats:
        """By central differences of the exact gradient, which keep about eight digits."""
        steps = DIFFERENCE * np.eye(len(self.parameters))
        pairs = [[self.moved(self.parameters + side * step) for side in (1, -1)] for step in steps]
        if any(point.value == np.inf for pair in pairs for point in pair):
            return self.centre.hessian
        slopes = np.array([ahead.gradient - behind.gradient for ahead, behind in pairs])
        return (slopes + slopes.T) / (4 * DIFFERENCE)
