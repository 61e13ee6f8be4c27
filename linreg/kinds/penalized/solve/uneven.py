"""The quadratic's minimum when each column has its own multiple of the penalty."""

import numpy as np

from linreg.arrays import Floats
from linreg.kinds.penalized.solve.quadratic import Quadratic


class UnevenQuadratic(Quadratic):
    """Dividing a column by the root of its factor evens out the ridge part of the penalty.

    Columns with no penalty are regressed out of the others, and solved for afterwards.
    """

    def __init__(self, x: Floats, factors: Floats) -> None:
        super().__init__(x)
        self.free, self.roots = factors == 0, np.sqrt(factors[factors > 0])
        self.inverse = np.linalg.pinv(x[:, self.free], 1e-12)
        self.on_free = self.inverse @ x[:, ~self.free]
        rest = x[:, ~self.free] - x[:, self.free] @ self.on_free
        self.rest = Quadratic(np.asfortranarray(rest / self.roots))

    def minimum(self, start: Floats, descent: Floats, l1: float | Floats, l2: float) -> Floats:
        free, roots, b = self.free, self.roots, start.copy()
        left = (descent[~free] - descent[free] @ self.on_free) / roots
        b[~free] = self.rest.minimum(start[~free] * roots, left, l1 * roots, l2) / roots
        b[free] += self.inverse @ (descent[free] @ self.inverse) - self.on_free @ (b - start)[~free]
        return b
