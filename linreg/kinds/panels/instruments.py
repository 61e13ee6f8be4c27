"""Tests of the instruments: are they strong, are they needed, and do they agree?

The first two are Wald tests in auxiliary regressions, under the fit's own kind of covariance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import nan, sqrt
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.linalg import svdvals

from linreg.arrays import Floats, Integers, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.errors import LinregError
from linreg.fitting.estimates import Estimates
from linreg.fitting.fitted import Sandwich
from linreg.fitting.scored import ScoredFit
from linreg.inference.covariance.groupings import Grouping
from linreg.inference.covariance.sandwich import as_robust_as
from linreg.inference.distributions import chi_squared_tail, f_tail
from linreg.inference.wald import wald
from linreg.kinds.panels.fit import TwoStageFit
from linreg.kinds.panels.two_stage import Equation, Stages
from linreg.report.table import Table
from linreg.solve.triangle import triangular

SomeFit = TypeVar("SomeFit", bound=TwoStageFit)

WEAK = 10  # Staiger and Stock's (1997) rule of thumb for the first stage's F
JOINT = "Cragg-Donald"


def tested(fit: SomeFit) -> SomeFit:
    """With the tests that go with its covariance, and a note if the instruments are weak."""
    if not fit.endogenous:
        return fit
    fit = replace(fit, working=(working := fit.with_rows()))
    stages, unit = working.stages, np.eye(len(working.stages.factor))
    # With the exogenous predictors first, what is left of the instruments is what they add.
    exogenous, tests = unit[:, stages.exogenous], {}
    for name, place in zip(fit.endogenous, stages.endogenous, strict=True):
        added = unit[:, np.setdiff1d(stages.instruments, stages.exogenous)]
        tests[f"Weak instruments ({name})"] = _f_test(fit, stages, exogenous, added, unit[place])
    strengths = {f"of {k}": test[2] for k, test in zip(fit.endogenous, tests.values(), strict=True)}
    predicted = stages.first_stage[:, np.isin(stages.kept, stages.endogenous)]
    tests["Wu-Hausman"] = _f_test(fit, stages, unit[:, stages.kept], predicted, unit[-1])
    tests["Sargan"] = _sargan(fit, stages)
    if len(fit.endogenous) > 1:
        tests[JOINT] = _cragg_donald(fit, stages)
        strengths[f"for all at once ({JOINT})"] = tests[JOINT][2]
    notes = list(working.notes)
    if weak := [f"{where} is {f:.3g}" for where, f in strengths.items() if f < WEAK]:
        notes.append(
            f"The instruments are weak: the first-stage F {', and '.join(weak)}, below {WEAK}.\n"
            "The estimates lean toward least squares, and their intervals can be far too narrow."
        )
    return replace(fit, tests=tests, notes=tuple(notes))


def diagnostics_table(fit: TwoStageFit) -> Table:
    if not fit.endogenous:
        raise LinregError(
            "diagnostics() tests instruments, and this fit has no endogenous predictor. "
            "For other checks, use diagnose()."
        )
    names = [name for name in fit.tests if name != JOINT]
    values = np.array([fit.tests[name] for name in names])
    if len(fit.endogenous) == 1:
        names[0] = "Weak instruments"
    footer = ""
    if fit.sandwich is not None:
        footer = "The F tests use the robust covariance."
        footer += " Sargan's assumes independent errors of one variance." * bool(values[-1, 0])
    columns = ["df1", "df2", "statistic", "p-value"]
    return Table.of(values, names, columns, footer=footer, style="anova")


@dataclass(frozen=True, eq=False, kw_only=True)
class AuxiliaryFit(ScoredFit):
    """Just enough of a fit to be given the covariance of the one that it tests."""

    main: TwoStageFit
    equation: Equation
    data: ModelData
    estimates: Estimates
    bread_root: Floats
    sandwich: Sandwich | None = None

    def refit(self, data: Any) -> Self:
        raise NotImplementedError

    @property
    def cluster_correction(self) -> Any:  # type: ignore[override]
        return self.main.cluster_correction

    @property
    def assign(self) -> Integers:
        return np.zeros(len(self.bread_root), int)

    @property
    def names(self) -> pd.Index:
        return pd.RangeIndex(len(self.bread_root))

    def scores(self) -> Callable[[ModelMatrix], Floats]:
        return self.main.with_rows().scores(self.equation, self.data)

    def counted_parameters(self, groupings: tuple[Grouping, ...]) -> int:
        return self.main.counted_parameters(groupings) - self.main.rank + self.rank


def _f_test(fit: TwoStageFit, stages: Stages, base: Floats, added: Floats, y: Floats) -> Floats:
    """That the `added` columns are not needed beside the `base`."""
    equation = stages.auxiliary(np.c_[base, added], y)
    size, root = len(equation.coefficients), equation.bread_root
    count, df = size - base.shape[1], fit.nobs - fit.n_effects - size
    if min(count, df) < 1:
        return np.array([count, df, nan, nan])
    scale = equation.residual_norm / sqrt(df)
    estimates = Estimates(coefficients=equation.coefficients, root=scale * root, df=df, scale=scale)
    own = AuxiliaryFit(
        main=fit, equation=equation, data=fit.data, estimates=estimates, bread_root=root
    )
    estimates = as_robust_as(own, fit).estimates
    f = wald(estimates, np.eye(size)[-count:]) / count
    return np.array([count, estimates.df, f, f_tail(f, count, estimates.df)])


def _sargan(fit: TwoStageFit, stages: Stages) -> Floats:
    """n R² of the residuals on the instruments. Each absorbed effect has used up one of the n."""
    if not (df := len(stages.instruments) - len(stages.kept)):
        return np.array([0, nan, nan, nan])
    residuals = stages.factor @ stages.equation.residual
    explained = triangular(np.c_[stages.factor[:, stages.instruments], residuals])[:-1, -1]
    share = (norms(explained, axis=0) / (fit.residual_norm or nan)) ** 2
    statistic = (fit.nobs - max(fit.n_effects - 1, 0)) * share
    return np.array([df, nan, statistic, chi_squared_tail(statistic, df)])


def _cragg_donald(fit: TwoStageFit, stages: Stages) -> Floats:
    """The first-stage F of the combination of endogenous predictors that is least well moved."""
    given, count = len(stages.exogenous), len(stages.instruments)
    basis = np.linalg.qr(stages.factor[:, [*stages.exogenous, *stages.endogenous]]).Q[:, given:]
    least = svdvals(np.linalg.qr(stages.factor[:, stages.instruments]).Q.T @ basis).min() ** 2
    df1, df2 = count - given, fit.nobs - fit.n_effects - count
    return np.array([df1, df2, least / max(1 - least, 1e-16) * df2 / df1, nan])
