"""What a kind of model supplies, in return for `robust()`: its rows' scores, and a bread.

The estimates solve sum(scores) = 0, and the bread is the inverse of minus that sum's derivative in
the coefficients (Zeileis 2006, "Object-oriented computation of sandwich estimators"):

    two-stage least squares    scores w e x^, with x^ from the first stage    bread (X^'WX^)^-1
    maximum likelihood         each row's gradient                            inverse information

The record has the fields `estimates` and `sandwich`, which `robust()` replaces, and the model's
class inherits `models.scored.ScoredModel`. `tests/new_kind/test_scores.py` has an example.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.fitting.fitted import Fitted


class ScoredFit(Fitted):
    # The bread is bread_root @ bread_root.T. It has a row for each coefficient, of zeros if that
    # is aliased, and `rank` columns. Save it in `written`: robust `estimates` do not hold it.
    bread_root: Floats
    # The first is the default. HC1 multiplies the covariance by n / (n - k), and a clustered one
    # by (n - 1) / (n - k).
    robust_types: ClassVar[tuple[str, ...]] = ("HC1", "HC0")
    # Which count of clusters is the G in G / (G - 1): each meat's own, as in R's sandwich package;
    # the least, as in fixest; or none, as in coxph.
    cluster_correction: ClassVar[Literal["each", "least", "none"]] = "each"

    @abstractmethod
    def scores(self) -> Callable[[ModelMatrix], Floats]:
        """For each row of a chunk, its weighted score for each coefficient.

        It may be sent to Dask's workers. Rows in memory come as one chunk, in their fitted order.
        """

    def counted_parameters(self, groupings: tuple[tuple[Any, ...], ...]) -> int:
        """HC1's k, under these clusters or none. fixest leaves out effects nested in them."""
        return self.rank
