"""The fit of an additive model: its bases, its smoothness, its covariance and its tests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan, sqrt
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.estimates import Estimates, NullSpace
from linreg.fitting.fit import PERFECT_FIT, null_space_of, solved
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.fitting.generalized.working import means_at, out_of_range, working_triangle
from linreg.kinds.smooths.automatic.criteria import (
    PredictionError,
    RestrictedLikelihood,
    estimates_scale,
)
from linreg.kinds.smooths.automatic.freedom import SmoothedFit
from linreg.kinds.smooths.automatic.problem import Coordinates, smoothing_problem
from linreg.kinds.smooths.automatic.search import SmoothnessSearch, Trial
from linreg.kinds.smooths.automatic.smooths import Smooth, parametric_width, smooths_of, with_bases
from linreg.kinds.smooths.fit import AdditiveFit, read_in_memory, widened
from linreg.labels import told_apart
from linreg.solve.triangle import triangular
from linreg.storage.values import array, choice, number
from linreg.threads import one_thread

ROUNDING = 1e-13  # of the response, in the residuals of a perfect fit


@dataclass(frozen=True, eq=False, kw_only=True)
class GamFit(AdditiveFit):
    estimates: Estimates  # with the Bayesian covariance, (X'WX + S)^-1 times the dispersion
    method: str
    knots: Mapping[str, Floats]
    log_lambdas: Floats
    tests: Floats  # for each smooth: the edf, the reference df, chi-squared and p
    reference_df: float
    selection_df: float  # what not knowing the smoothing parameters adds to the edf, under REML
    criterion: float
    adj_r_squared: float

    def refit(self, data: Specification | ModelData) -> Self:
        """A resample keeps the bases, and also the smoothness: GCV would chase repeated rows."""
        is_resample = isinstance(data, ModelData) and data.learned is self.data.learned
        rho = self.log_lambdas if is_resample else None
        return cast(Self, fit_gam(data, self.family, self.method, self.knots, rho))

    @property
    def n_tabulated(self) -> int:
        return self.n_parametric

    @cached_property
    def smooths(self) -> list[Smooth]:
        return smooths_of(self.data)

    @cached_property
    def labels(self) -> list[str]:
        """Of the smooths."""
        return told_apart([smooth.label for smooth in self.smooths])

    @property
    def n_parametric(self) -> int:
        return parametric_width(self.design, self.smooths)

    @property
    def n_parametric_terms(self) -> int:
        return len(self.design.terms) - len({smooth.call for smooth in self.smooths})

    @property
    def names(self) -> pd.Index:
        widths = (smooth.basis.width for smooth in self.smooths)
        own = [f"{k}.{j + 1}" for k, n in zip(self.labels, widths, strict=True) for j in range(n)]
        return pd.Index([*self.design.names[: self.n_parametric], *own], dtype=str)

    @property
    def criterion_name(self) -> str:
        return "UBRE" if self.method == "GCV" and not estimates_scale(self.family) else self.method

    @property
    def n_parameters(self) -> float:
        return super().n_parameters + self.selection_df

    @property
    def figures(self) -> dict[str, float]:
        return super().figures | {"adj.r.squared": self.adj_r_squared}

    @property
    def foot(self) -> dict[str, float | bool | str]:
        return {f"edf of {k}": edf for k, edf in zip(self.labels, self.tests[:, 0], strict=True)}

    def written(self) -> dict[str, Any]:
        knots = [{"variable": name, "knots": values} for name, values in self.knots.items()]
        return super().written() | {
            "method": self.method,
            "log_lambdas": self.log_lambdas,
            "tests": self.tests,
            "given_knots": knots,
        }

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        knots = {
            each["variable"]: array(each, "knots", range(2**31)) for each in fields["given_knots"]
        }
        common |= {name: number(fields[name]) for name in cls.number_fields()}
        return cls(
            method=choice(fields["method"], ("GCV", "REML")),
            knots=knots,
            log_lambdas=array(fields, "log_lambdas", range(2**31)),
            tests=array(fields, "tests", len(smooths_of(common["data"])), 4),
            **common,
        )


@np.errstate(all="ignore")  # the search steps back from whatever is not finite
def fit_gam(
    spec: Specification | ModelData,
    family: Family,
    method: str,
    knots: Mapping[str, Floats],
    log_lambdas: Floats | None = None,
) -> GamFit:
    data = read_in_memory(spec, family)
    with one_thread(data.tally.complete, 100):
        data = with_bases(data, knots)
    matrix, smooths = data.in_memory("gam").counted(), smooths_of(data)
    with one_thread(len(matrix.frame), data.design.width):
        triangle = data.triangle(lambda m: m.triangle(m.frame.target, weights=m.frame.weights))
        coordinates = Coordinates.of(data.design, triangle, smooths)
        is_gcv = method == "GCV" and estimates_scale(family)
        _require_enough_rows(data.tally.weighted, coordinates, is_gcv)
        kind = RestrictedLikelihood if method == "REML" else PredictionError
        problem = smoothing_problem(data, triangle, coordinates, family)
        search = SmoothnessSearch.of(problem, kind(coordinates, matrix.frame, family))
        if (best := search.best() if log_lambdas is None else search.trial(log_lambdas)) is None:
            raise out_of_range(family)
        return _concluded(data, knots, smooths, triangle, search, best)


def _concluded(
    data: ModelData,
    knots: Mapping[str, Floats],
    smooths: list[Smooth],
    triangle: Floats,
    search: SmoothnessSearch,
    best: Trial,
) -> GamFit:
    """The estimates, tests and measures of fit at the smoothness that was found."""
    criterion, at = search.criterion, best.solution
    coordinates, frame, family = criterion.coordinates, criterion.frame, criterion.family
    matrix, edf = ModelMatrix(data.design, frame), float(at.edf.sum())
    coefficients = coordinates.to_model @ at.coefficients
    eta, mu = means_at(family, coefficients, matrix)

    dispersion, df = 1.0, inf
    if estimates_scale(family):
        dispersion, df = _fletcher_dispersion(family, frame, mu, edf), len(frame) - edf
    weighted, scale = triangle, sqrt(dispersion)
    if not family.is_linear:
        weighted = data.triangle(lambda _: working_triangle(family, eta, mu, matrix))
    smoothed = SmoothedFit(smooths, coordinates, at, weighted[:, data.design.first : -1], scale)

    # mgcv's likelihood is at REML's own dispersion, and a gaussian one is at its maximum.
    selection_df = 0.0
    if isinstance(criterion, RestrictedLikelihood):
        selection_df = smoothed.selection_df(search.hessian(best))
        dispersion = criterion.dispersion(at.deviance + at.lambdas @ at.coefficients**2)
    if family.name == "gaussian":
        dispersion = at.deviance / len(frame)

    return GamFit(
        data=data,
        method="REML" if criterion.name == "REML" else "GCV",
        knots=knots,
        estimates=Estimates(
            coefficients=coefficients,
            family=family,
            null_space=_null_space(data, triangle, smoothed),
            root=scale * coordinates.to_model @ at.expected.root,
            df=df,
            scale=scale,
        ),
        log_lambdas=best.rho,
        tests=smoothed.tests(df),
        edf=edf,
        reference_df=float(at.reference_df.sum()),
        selection_df=selection_df,
        criterion=float(criterion.reported(best.value)),
        deviance=float(at.deviance),
        null_deviance=_null_deviance(data, frame, family, criterion.name),
        adj_r_squared=_adj_r_squared(frame, mu, edf),
        likelihood=float(family.loglik(frame, mu, dispersion).sum()) if family.loglik else nan,
        notes=tuple(_notes(smoothed, best.converged, frame, family)),
    )


def _require_enough_rows(n_rows: int, coordinates: Coordinates, is_gcv: bool) -> None:
    width = len(coordinates.owners)
    if not width:
        raise LinregError("The model has no coefficients. Add an intercept or a term.")
    if n_rows <= (width if is_gcv else coordinates.n_free):
        other = ", or use method='REML'" if n_rows > coordinates.n_free else ""
        raise LinregError(
            f"The model has {width:,} coefficients and only {n_rows:,} rows. "
            f"Lower k, as in s(x, k = 4), or drop some terms{other}."
        )


def _fletcher_dispersion(family: Family, frame: Frame, mu: Floats, edf: float) -> float:
    """Pearson's estimate, with Fletcher's (2012) correction for skewness."""
    residuals, variance = frame.y - mu, family.variance(mu)
    pearson = np.sum(prior_weights(frame) / variance * residuals**2) / (len(frame) - edf)
    if np.ndim(variance) == 0:
        return float(pearson)
    slope = family.variance(mu + 1e-30j * mu).imag / (1e-30 * mu)  # by a complex step
    return float(pearson / (1 + max(np.mean(slope * residuals / variance), -0.9)))


def _null_deviance(data: ModelData, frame: Frame, family: Family, method: str) -> float:
    """Of a constant and the offset. As in mgcv, a linear fit by GCV may lack the constant."""
    has_constant = data.design.intercept or not (family.is_linear and method == "GCV")
    if frame.offset is not None or not has_constant:
        from linreg.fitting.generalized.fit import fit_generalized

        design = replace(data.design.only([-1]), intercept=has_constant)
        return float(fit_generalized(data.with_design(design), family).deviance)
    mean = np.array([np.average(frame.y, weights=frame.weights)])
    return float(np.sum(prior_weights(frame) * family.unit_deviance(frame.y, mean)))


def _adj_r_squared(frame: Frame, mu: Floats, edf: float) -> float:
    roots, mean = np.sqrt(prior_weights(frame)), np.average(frame.y, weights=frame.weights)
    share = np.var(roots * (frame.y - mu)) / np.var(roots * (frame.y - mean))
    return float(1 - share * (len(frame) - 1) / (len(frame) - edf))


def _null_space(data: ModelData, triangle: Floats, fit: SmoothedFit) -> NullSpace | None:
    """Only parametric columns can be aliased, and they stand first."""
    n_parametric = parametric_width(data.design, fit.smooths)
    if np.count_nonzero(fit.coordinates.owners < 0) == n_parametric:
        return None
    own = data.only(set(data.design.assign[:n_parametric].tolist()))
    factor = triangular(triangle[:, [*range(own.design.width - 1), -1]])
    found = null_space_of(own.design, factor, solved(own, factor, 0.0))
    return widened(found, np.arange(n_parametric), len(data.design.assign))


def _notes(fit: SmoothedFit, converged: bool, frame: Frame, family: Family) -> Iterator[str]:
    rounding = ROUNDING**2 * np.sum(prior_weights(frame) * frame.y**2) + 1e-290
    if family.is_linear and fit.at.deviance <= rounding:
        yield PERFECT_FIT
    elif fit.at.edf[: fit.coordinates.n_free].min(initial=1.0) < 0.999:
        yield (
            "There is separation: some fitted means are at the edge of their range, so some "
            "estimates are infinite in truth, and their tests mean nothing. Merge or drop the "
            "levels or terms whose standard errors are huge."
        )
    elif not converged:
        yield "The search for the smoothness did not converge. Try the other method, or a lower k."
    if repeated := fit.overlapping():
        yield (
            f"The straight part of {listed(repeated)} repeats earlier terms, and was left to them. "
            "The fitted values are not affected."
        )
