"""The Cholesky factor of some columns' cross-products, kept up as columns enter and leave.

A change of one column costs the square of their number, where a new factor costs the cube (Golub
and Van Loan 2013, section 6.5). So that nothing is moved, the factor has spare places at its end,
and a column that leaves makes a gap. Each empty place holds a row and a column of the identity.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from linreg.arrays import Floats, Integers

COLUMNS_PER_CHANGE = 12  # with more changes at once, a new factor is quicker
MIN_PIVOT = 1e-8  # as a share of a column's square; below it, the column is nearly dependent


class Cholesky:
    def __init__(self, root: Floats, columns: Integers, width: int) -> None:
        """`root` is the upper triangular factor for `columns`, which are among `width`."""
        self.used = used = len(columns)
        self.root = np.eye(used + used // 4, order="F")
        self.root[:used, :used] = root
        self.places = np.full(width, -1)
        self.places[columns] = np.arange(used)

    def solved(self, columns: Integers, right: Floats) -> Floats:
        """`columns` are all those in the factor."""
        places = self.places[columns]
        return blas.dtrsv(self.root, self._halfway(places, right))[places]

    def moved_to(self, columns: Integers, products: Callable[[int], Floats]) -> bool:
        """Whether the factor is now that of `columns`. If not, it is of no more use."""
        wanted = np.zeros(len(self.places), dtype=bool)
        wanted[columns] = True
        changed = (wanted != (self.places >= 0)).nonzero()[0].tolist()
        if len(changed) > min(self.used // COLUMNS_PER_CHANGE, len(self.root) - self.used):
            return False
        for column in changed:
            if not wanted[column]:
                self._remove(column)
        return all(self._append(column, products(column)) for column in changed if wanted[column])

    def _halfway(self, places: Integers, right: Floats) -> Floats:
        padded = np.zeros(len(self.root))
        padded[places] = right
        return blas.dtrsv(self.root, padded, trans=1)

    def _append(self, column: int, products: Floats) -> bool:
        others = (self.places >= 0).nonzero()[0]
        above = self._halfway(self.places[others], products[others])
        pivot = products[column] - blas.ddot(above, above)
        if pivot <= MIN_PIVOT * products[column]:
            return False
        above[self.used] = pivot**0.5
        self.root[:, self.used], self.places[column] = above, self.used
        self.used += 1
        return True

    def _remove(self, column: int) -> None:
        """The rest of the column's row is folded into the triangle below it."""
        root, place, self.places[column] = self.root, self.places[column], -1
        later = slice(place + 1, self.used)
        if count := self.used - place - 1:
            row = root[[place], later]
            root[later, later] = lapack.dtpqrt(0, min(count, 16), root[later, later], row)[0]
        root[place], root[:, place], root[place, place] = 0.0, 0.0, 1.0
