"""Degrees of freedom for the fixed effects: Satterthwaite's, and Kenward and Roger's (1997).

Both ask how uncertain the variance of an estimate is, given that of the variance parameters. If
that variance is estimated to within a relative variance v, it counts as chi-squared on 2 / v df.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from linreg.arrays import Floats, norms
from linreg.kinds.mixed.linear.search import Point, generalized_inverse
from linreg.solve.least_squares import svd
from linreg.storage.container import record
from linreg.storage.values import ANY_SIZE, array


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    root: Floats  # the coefficients' covariance is root @ root.T
    slopes: Floats  # its derivative in parameter i is root @ slopes[i] @ root.T
    covariance: Floats  # of the parameters

    def of_each(self, rows: Floats) -> Floats:
        with np.errstate(all="ignore"):
            unit = rows @ self.root
            unit /= norms(unit, axis=1)[:, None]
            slopes = np.einsum("irp,rp->ir", unit @ self.slopes, unit)
            return 2 / np.einsum("ir,ir->r", slopes, self.covariance @ slopes)

    def of_joint(self, rows: Floats) -> tuple[float, float]:
        """F is the mean of independent squared t's, and has their mean (Fai and Cornelius 1996)."""
        each = self.of_each(svd(rows @ self.root)[0].T @ rows)
        if np.ptp(each) < 1e-6:
            return float(each.mean()), 1.0
        if each.min() <= 2:
            return 2.0, 1.0
        mean = (each / (each - 2)).sum()
        return float(2 * mean / (mean - len(each))), 1.0

    def written(self) -> dict[str, Floats]:
        flat = self.slopes.reshape(len(self.slopes), -1)
        return {"root": self.root, "slopes": flat, "covariance": self.covariance}

    @classmethod
    def read(cls, fields: Any, size: int, rank: int) -> Self:
        slopes = array(record(fields), "slopes", ANY_SIZE, rank * rank)
        count = len(slopes)
        root = array(fields, "root", size, rank)
        covariance = array(fields, "covariance", count, count)
        return cls(root, slopes.reshape(count, rank, rank), covariance)


@dataclass(frozen=True, eq=False)
class KenwardRoger(Satterthwaite):
    """The parameters' covariance is from the expected information, and F is scaled as well."""

    def of_joint(self, rows: Floats) -> tuple[float, float]:
        if (q := len(rows)) == 1:
            return float(self.of_each(rows)[0]), 1.0
        basis = np.linalg.qr((rows @ self.root).T)[0]
        slopes = basis.T @ self.slopes @ basis
        traces = np.einsum("iaa->i", slopes)
        a1 = traces @ self.covariance @ traces
        a2 = np.einsum("ij,iab,jab->", self.covariance, slopes, slopes)
        if np.isclose(a1, q * a2, rtol=1e-9, atol=0):  # one error stratum, where F is exact
            return float(2 * q / a2), 1.0
        b, g = (a1 + 6 * a2) / (2 * q), ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2)
        c1, c2, c3 = np.array([g, q - g, q + 2 - g]) / (3 * q + 2 * (1 - g))
        rho = ((1 - a2 / q) / (1 - c2 * b)) ** 2 * (1 + c1 * b) / (1 - c3 * b) / q
        df = 4 + (q + 2) / (q * rho - 1)
        return float(df), float(df * (1 - a2 / q) / (df - 2))


def _fixed_directions(point: Point) -> Floats:
    return point.solution.directions[:, point.solution.problem.n_crossed : -1]


def satterthwaite(point: Point, root: Floats) -> Satterthwaite:
    """The parameters are log sigma^2, less its part that moves with Psi, and Psi's entries."""
    identity, slopes = np.eye(root.shape[1]), point.slopes
    forms = slopes.forms(_fixed_directions(point), with_pairs=False)[0] if root.size else 0.0
    by_psi = forms - slopes.shares[:, None, None] * identity
    covariance = np.zeros((slopes.size + 1,) * 2)
    covariance[0, 0], covariance[1:, 1:] = 2 / point.solution.df, point.covariance
    return Satterthwaite(root, np.concatenate([identity[None], by_psi]), covariance)


def kenward_roger(point: Point, root: Floats) -> tuple[KenwardRoger, Floats]:
    """At REML's optimum. Also the root of the covariance with Kackar and Harville's correction."""
    slopes, identity = point.slopes, np.eye(root.shape[1])
    information = block_diag(point.solution.df, slopes.information)
    information[0, 1:] = information[1:, 0] = slopes.traces
    covariance = 2 * generalized_inverse(information)
    if not root.size:
        return KenwardRoger(root, np.zeros((len(covariance), 0, 0)), covariance), root
    forms, pairs = slopes.forms(_fixed_directions(point))
    weights, half = np.tril(covariance[1:, 1:]) + np.tril(covariance[1:, 1:], -1), 0 * identity
    for left, right in pairs:
        weighted = np.tensordot(weights[: len(left), : len(left)], right, 1)
        others = [0, *range(2, left.ndim)]
        half += np.tensordot(left, weighted, (others, others))
    rule = KenwardRoger(root, np.concatenate([identity[None], forms]), covariance)
    return rule, root @ np.linalg.cholesky(identity + half + half.T)
