"""Put the columns on the scale where the penalty treats them alike, and come back from it."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from linreg.arrays import Floats, Mask, norms
from linreg.errors import LinregError
from linreg.solve.least_squares import STORAGE_NOISE


@dataclass(frozen=True)
class Penalty:
    alpha: float = 1.0  # the lasso's share of it; the rest is ridge's
    standardize: bool = True
    intercept: bool = True
    factors: tuple[float, ...] | None = None  # of each column, as given; inf leaves one out
    thresh: float | None = None  # at which a gaussian path stops short, as glmnet's does


@dataclass(frozen=True, eq=False)
class Scaling:
    centres: Floats
    multipliers: Floats  # 0 for a column that is left out

    @classmethod
    def of(cls, means: Floats, deviations: Floats, penalty: Penalty) -> "Scaling":
        """`deviations` has the columns' covariances as its cross-products.

        A constant column is left out. The lasso cannot tell equal columns apart, so it gives
        their coefficient to the first.
        """
        spread = spreads(means, deviations)
        if not penalty.standardize and spread.any() and not 1e-30 < spread.max() < 1e30:
            raise LinregError("The columns are too large or too small. Pass standardize=True.")
        unit = spread if penalty.standardize else 1.0
        multipliers = np.divide(1.0, unit, out=np.zeros(len(means)), where=spread > 0)
        centres = means if penalty.intercept else np.zeros(len(means))
        if penalty.factors is not None:
            if len(penalty.factors) != len(means):
                raise LinregError(
                    "penalty_factor needs the same columns in every fold. Make the factors in the "
                    "data, and not in the formula."
                )
            multipliers[np.isinf(penalty.factors)] = 0.0
        elif penalty.alpha == 1:
            multipliers[_repeats(deviations, means - centres, multipliers)] = 0.0
        return cls(centres, multipliers)

    def in_own_units(self, intercepts: Floats | float, slopes: Floats) -> Floats:
        """A row for each row of `slopes`, with the intercept first."""
        result = np.empty((len(slopes), len(self.centres) + 1))
        np.multiply(slopes, self.multipliers, out=result[:, 1:])
        result[:, 0] = intercepts - np.einsum("ij,j", result[:, 1:], self.centres)
        return result


def centred(rows: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """The means, and in place of the rows their deviations, times the roots of the shares.

    A constant column becomes exactly 0.
    """
    origin, ones = rows[shares.argmax()].copy(), np.ones(len(rows))
    rows = blas.dger(-1.0, ones, origin, a=rows, overwrite_a=True)
    shift = np.dot(shares, rows)
    rows = blas.dger(-1.0, ones, shift, a=rows, overwrite_a=True)
    rows *= np.sqrt(shares)[:, None]
    return origin + shift, rows


@np.errstate(over="ignore")
def spreads(means: Floats, deviations: Floats) -> Floats:
    """Standard deviations, which are 0 where rounding could account for them."""
    spread = np.sqrt(np.einsum("ij,ij->j", deviations, deviations))
    extreme = (spread < 1e-140) | (spread > 1e140)
    spread[extreme] = norms(deviations[:, extreme], axis=0)
    return np.where(spread > STORAGE_NOISE * np.abs(means), spread, 0.0)


def _repeats(deviations: Floats, means: Floats, multipliers: Floats) -> Mask:
    """Scaled columns that equal an earlier one or its negative, found by random projections."""
    probes = np.random.default_rng(0).uniform(-1, 1, (3, len(deviations) + 1))
    projections = np.transpose([np.dot(p[1:], deviations) + p[0] * means for p in probes])
    projections *= (multipliers * np.sign(projections[:, 0]))[:, None]
    order = projections[:, 0].argsort()
    projections = projections[order]
    differs = np.abs(np.diff(projections, axis=0)).sum(axis=1) > 1e-11 * np.abs(
        projections[1:]
    ).sum(axis=1)
    repeats = np.ones(len(order), dtype=bool)
    repeats[np.minimum.reduceat(order, np.flatnonzero(np.append(True, differs)))] = False
    return repeats
