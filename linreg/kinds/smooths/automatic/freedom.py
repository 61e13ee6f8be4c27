"""The degrees of freedom and the tests of a fit whose smoothness has been chosen."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.kinds.smooths.automatic.criteria import coefficient_derivatives
from linreg.kinds.smooths.automatic.problem import Coordinates, PenalizedSolution, Posterior
from linreg.kinds.smooths.automatic.significance import SmoothTest, curve_test, variance_test
from linreg.kinds.smooths.automatic.smooths import Smooth


@dataclass(frozen=True, eq=False)
class SmoothedFit:
    smooths: list[Smooth]
    coordinates: Coordinates
    at: PenalizedSolution
    columns: Floats  # with the cross-products X'WX of the model's columns
    scale: float

    def tests(self, df: float) -> Floats:
        """For each smooth: the edf, the reference df, chi-squared and p."""
        at, to_model, rows = self.at, self.coordinates.to_model, []
        coefficients, root = to_model @ at.coefficients, self.scale * to_model @ at.expected.root
        ranks, df = at.reference_df, max(np.round(df), 1.0)
        for j, smooth in enumerate(self.smooths):
            own, place = self.coordinates.owners == j, smooth.columns
            if smooth.basis.n_free:
                columns, rank = self.columns[:, place], ranks[own].sum()
                test = curve_test(columns, coefficients[place], root[place], rank, df)
            else:
                test = self._variance_test(j, df)
            rows.append([at.edf[own].sum(), *test])
        return np.reshape(rows, (-1, 4))

    def _variance_test(self, j: int, df: float) -> SmoothTest:
        """Other random effects count as part of the errors, and other curves as fixed."""
        at, owners = self.at, self.coordinates.owners
        effects = [i for i, s in enumerate(self.smooths) if s.basis.levels and not s.basis.n_free]
        own, is_random = owners == j, np.isin(owners, effects) & (owners != j)
        places = np.r_[*(self.smooths[i].columns for i in effects if i != j), 0:0]
        shared = (self.columns @ self.coordinates.to_model).T @ self.columns[:, places]
        # The scores' covariance, in which the other random effects add to the noise.
        spread = at.information + shared / at.lambdas[is_random] @ shared.T
        inverse, rest = at.expected.inverse[own], ~is_random
        marginal = Posterior.of(spread[rest][:, rest], at.lambdas[rest]).inverse
        precision = np.linalg.inv(marginal[own[rest]][:, own[rest]])
        return variance_test(
            precision, at.coefficients[own] / self.scale, inverse @ spread @ inverse.T, df
        )

    def selection_df(self, hessian: Floats) -> float:
        """What the uncertainty of REML's rho adds to the edf (Wood, Pya and Säfken 2016)."""
        curvatures, axes = np.linalg.eigh(hessian / 2)
        moves = coefficient_derivatives(self.at, self.coordinates)[1] @ axes[:, curvatures > 0]
        of_mean = (self.at.information @ moves * moves).sum(axis=0) / curvatures[curvatures > 0]
        # A flat direction is given a prior variance of 10.
        of_root = self._spread_of_root(axes / np.sqrt(curvatures.clip(0) + 0.1))
        most = self.at.reference_df.sum() - self.at.edf.sum()
        return float(min(of_mean.sum() / self.scale**2 + of_root, most))

    def _spread_of_root(self, rho_root: Floats) -> float:
        """The part that comes of the covariance's Cholesky factor, in the model's own columns."""
        to_model, at = self.coordinates.to_model, self.at
        is_used = np.flatnonzero(to_model.any(axis=1))
        root = to_model[is_used] @ at.expected.root
        if len(root) > root.shape[1]:
            return 0.0
        rotation = np.linalg.qr(root[::-1].T).Q[:, ::-1]  # which makes that root upper triangular
        own = at.expected.root @ rotation * np.sqrt(at.lambdas)[:, None]
        total, kept = 0.0, np.eye(len(own)) - own.T @ own
        for direction in (self.coordinates.membership @ rho_root).T:
            change = own.T * direction @ own
            half = np.triu(change) - np.diag(change.diagonal() / 2)
            total += np.sum(kept @ half * half)
        return total

    def overlapping(self) -> list[str]:
        """The smooths that have lost an unpenalized column to earlier terms."""
        counts = np.bincount(self.coordinates.owners + 1, minlength=len(self.smooths) + 1)[1:]
        return [s.label for s, n in zip(self.smooths, counts, strict=True) if n < s.basis.width]
