"""The coefficients of an `Error()` fit, with a covariance that has a part from each stratum.

In an orthogonal design (Nelder, 1965), least squares gives the best estimates whatever the strata's
variances. With P the projection on a stratum and s^2 its residual mean square, their covariance is
the sum of s^2 (X'X)^-1 X'PX (X'X)^-1. So a contrast within subjects gets the error within them, and
a mean draws on several strata, with Satterthwaite's (1946) degrees of freedom.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from linreg.arrays import Floats, norms
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Fitted
from linreg.inference.distributions import ratio
from linreg.kinds.experiments.strata_fit import GRAND_MEAN, StratifiedFit


@dataclass(frozen=True, eq=False)
class StrataDf:
    roots: list[Floats]  # of each stratum's part of the covariance
    df: Floats  # of its residuals

    def of_each(self, rows: Floats) -> Floats:
        errors = np.array([norms(rows @ root, axis=1) for root in self.roots])
        shares = ratio(errors, norms(errors, axis=0)) ** 2
        return np.round(1 / ((1 / self.df) @ shares**2), 9)  # so that one stratum's are whole

    def of_joint(self, rows: Floats) -> tuple[float, float]:
        return float(self.of_each(rows).min()), 1.0


@dataclass(frozen=True, eq=False)
class CombinedStrata(Fitted):
    data: ModelData
    estimates: Estimates
    notes: tuple[str, ...]
    function = "aov"

    def refit(self, data: Any) -> Self:
        raise LinregError("Means are not refitted. Call update() on the fit with Error().")


def combined_strata(fit: StratifiedFit) -> CombinedStrata:
    _require_orthogonal(fit)
    unscaled, width = fit.first.unscaled_estimates, len(fit.first.names)
    columns = {name: stratum.triangle[:, :width] for name, stratum in fit.strata.items()}
    if (grand_mean := columns.pop(GRAND_MEAN, None)) is not None:
        outermost = next(iter(columns))  # the grand mean varies as the subjects' means do
        columns[outermost] = np.vstack([grand_mean, columns[outermost]])
    roots, df = [], []
    for name, part in columns.items():
        if not part.any():
            continue
        regression = fit.strata[name].sequential
        if not regression.df_residual:
            raise LinregError(
                f"The stratum {name} has no residuals, so what lies in it has no standard error. "
                "If a factor of blocks is in both the model and Error(), leave it in Error() only."
            )
        sigma = abs(regression.residual[0, 0]) / np.sqrt(regression.df_residual)
        roots.append(sigma * unscaled.root @ (part @ unscaled.root).T)
        df.append(regression.df_residual)
    estimates = replace(unscaled, root=np.hstack(roots), df=StrataDf(roots, np.array(df, float)))
    return CombinedStrata(fit.data, estimates, fit.notes)


def _require_orthogonal(fit: StratifiedFit) -> None:
    if sum(len(stratum.sequential.kept) for stratum in fit.strata.values()) > fit.first.rank:
        raise LinregError(
            "Means after Error() need each effect to lie in one stratum, and here some lie in "
            "several. That comes of missing measures, incomplete blocks or a covariate that varies "
            "both between and within subjects. Such data need a mixed model: use lmer()."
        )
    outermost, *inner = (name for name in fit.strata if name != GRAND_MEAN)
    for name in inner:
        if name != "Within" and not set(outermost.split(":")) < set(name.split(":")):
            raise LinregError(
                f"Means after Error() need strata that lie within {outermost}. If {name} does, "
                f"write Error({outermost} / {name}). Groups that cross need lmer()."
            )
