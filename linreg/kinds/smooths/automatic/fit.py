"""The fit of an additive model: its bases, its smoothness, its covariance and its tests."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, nan, sqrt
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from linreg.arrays import EPSILON, Floats
from linreg.design.frame import Frame
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.estimates import Estimates, NullSpace, linear_predictor
from linreg.fitting.fit import PERFECT_FIT, null_space_of, solved
from linreg.fitting.fitted import Fitted
from linreg.fitting.generalized.arguments import check_response, require_positive_somewhere
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.kinds.smooths.automatic.criteria import (
    PredictionError,
    RestrictedLikelihood,
    estimates_scale,
)
from linreg.kinds.smooths.automatic.freedom import SmoothedFit
from linreg.kinds.smooths.automatic.problem import (
    Coordinates,
    GeneralizedProblem,
    LinearProblem,
    SmoothingProblem,
)
from linreg.kinds.smooths.automatic.search import SmoothnessSearch, Trial
from linreg.kinds.smooths.automatic.smooths import Smooth, smooths_of, with_bases
from linreg.labels import told_apart
from linreg.solve.triangle import triangular
from linreg.sources.absent import require_rows
from linreg.sources.memory import Memory
from linreg.storage.values import array, choice, number
from linreg.threads import one_thread

ROUNDING = 1e-13  # of the response, in the residuals of a perfect fit
MEASURES = ("criterion", "deviance", "null_deviance", "adj_r_squared", "likelihood")
FREEDOMS = ("edf", "reference_df", "selection_df")


@dataclass(frozen=True, eq=False, kw_only=True)
class GamFit(Fitted):
    function = "gam"

    data: ModelData
    estimates: Estimates  # with the Bayesian covariance, (X'WX + S)^-1 times the dispersion
    method: str
    knots: Mapping[str, Floats]
    log_lambdas: Floats
    tests: Floats  # for each smooth: the edf, the reference df, chi-squared and p
    edf: float
    reference_df: float
    selection_df: float  # what not knowing the smoothing parameters adds to the edf, under REML
    criterion: float
    deviance: float
    null_deviance: float
    adj_r_squared: float
    likelihood: float
    notes: tuple[str, ...] = ()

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
        return self.smooths[0].columns.start if self.smooths else len(self.assign)

    @property
    def n_parametric_terms(self) -> int:
        return len(self.design.terms) - len({smooth.call for smooth in self.smooths})

    @property
    def names(self) -> pd.Index:
        widths = (smooth.basis.width for smooth in self.smooths)
        own = [f"{k}.{j + 1}" for k, n in zip(self.labels, widths, strict=True) for j in range(n)]
        return pd.Index([*self.design.names[: self.n_parametric], *own], dtype=str)

    @property
    def has_prediction_intervals(self) -> bool:  # type: ignore[override]
        return self.family.is_linear

    @property
    def criterion_name(self) -> str:
        return "UBRE" if self.method == "GCV" and not estimates_scale(self.family) else self.method

    @property
    def dispersion(self) -> float:
        return self.estimates.scale**2

    @property
    def df_residual(self) -> float:
        return self.nobs - self.edf

    @property
    def loglik(self) -> float:
        return self.likelihood

    @property
    def n_parameters(self) -> float:
        return self.edf + self.selection_df + self.family.n_parameters

    @property
    def figures(self) -> dict[str, float]:
        return {
            "edf": self.edf,
            "adj.r.squared": self.adj_r_squared,
            "deviance": self.deviance,
            "df.residual": self.df_residual,
        }

    @property
    def foot(self) -> dict[str, float | bool | str]:
        return {f"edf of {k}": edf for k, edf in zip(self.labels, self.tests[:, 0], strict=True)}

    def written(self) -> dict[str, Any]:
        figures = {name: float(getattr(self, name)) for name in (*FREEDOMS, *MEASURES)}
        knots = [{"variable": name, "knots": values} for name, values in self.knots.items()]
        return figures | {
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
        return cls(
            method=choice(fields["method"], ("GCV", "REML")),
            knots=knots,
            log_lambdas=array(fields, "log_lambdas", range(2**31)),
            tests=array(fields, "tests", len(smooths_of(common["data"])), 4),
            **common | {name: number(fields[name]) for name in (*FREEDOMS, *MEASURES)},
        )


@np.errstate(all="ignore")  # the search steps back from whatever is not finite
def fit_gam(
    spec: Specification | ModelData,
    family: Family,
    method: str,
    knots: Mapping[str, Floats],
    log_lambdas: Floats | None = None,
) -> GamFit:
    if isinstance(spec, Specification):
        require_rows(spec.source)
        if not isinstance(spec.source, Memory):
            raise LinregError(
                "gam needs all the rows at once, and these data come in chunks. Fit it to a "
                "sample that fits in memory, or use ns(x, df) in lm() or glm()."
            )
        spec = replace(spec, response_reader=family.response_reader)
    data, _ = read(spec, lambda matrix: check_response(family, matrix))
    require_positive_somewhere(family, data)
    with one_thread(data.tally.complete, 100):
        data = with_bases(data, knots)
    matrix, smooths = data.in_memory("gam").counted(), smooths_of(data)
    with one_thread(len(matrix.frame), data.design.width):
        triangle = data.triangle(lambda m: m.triangle(m.frame.target, weights=m.frame.weights))
        coordinates = Coordinates.of(data.design, triangle, smooths)
        _require_enough_rows(
            data.tally.weighted, coordinates, method == "GCV" and estimates_scale(family)
        )
        kind = RestrictedLikelihood if method == "REML" else PredictionError
        criterion = kind(coordinates, matrix.frame, family)
        search = SmoothnessSearch.of(_problem(matrix, triangle, coordinates, family), criterion)
        if (best := search.best() if log_lambdas is None else search.trial(log_lambdas)) is None:
            raise LinregError(
                f"No fit keeps the means inside the range of the {family.name} family with the "
                f"{family.link.name} link. Try another link."
            )
        return GamFit(
            data=data, method=method, knots=knots, **_findings(data, triangle, search, best)
        )


def _findings(
    data: ModelData, triangle: Floats, search: SmoothnessSearch, best: Trial
) -> dict[str, Any]:
    """The fields of a fit that follow from its smoothness."""
    criterion, at, smooths = search.criterion, best.solution, smooths_of(data)
    coordinates, frame, family = criterion.coordinates, criterion.frame, criterion.family
    matrix, edf = ModelMatrix(data.design, frame), float(at.edf.sum())
    coefficients, root = (coordinates.to_model @ b for b in (at.coefficients, at.expected.root))
    eta = linear_predictor(matrix, coefficients)
    mu, dispersion, df, weighted = family.link.inverse(eta), 1.0, inf, triangle
    if estimates_scale(family):
        dispersion, df = _fletcher_dispersion(family, frame, mu, edf), len(frame) - edf
    if isinstance(search.problem, GeneralizedProblem):
        weights = search.problem.fisher_weights(eta)
        weighted = data.triangle(lambda _: matrix.triangle(frame.y, weights=weights))
    scale, selection_df = sqrt(dispersion), 0.0
    smoothed = SmoothedFit(smooths, coordinates, at, weighted[:, data.design.first : -1], scale)
    if isinstance(criterion, RestrictedLikelihood):
        selection_df = smoothed.selection_df(search.hessian(best))
        dispersion = criterion.dispersion(at.deviance + at.lambdas @ at.coefficients**2)
    if family.name == "gaussian":  # for which mgcv's likelihood is at its maximum
        dispersion = at.deviance / len(frame)
    null_space, null_deviance = (
        _null_space(data, triangle, smoothed),
        _null_deviance(data, frame, family),
    )
    return {
        "estimates": Estimates(
            coefficients=coefficients,
            family=family,
            null_space=null_space,
            root=scale * root,
            df=df,
            scale=scale,
        ),
        "log_lambdas": best.rho,
        "tests": smoothed.tests(df),
        "edf": edf,
        "reference_df": float(at.reference_df.sum()),
        "selection_df": selection_df,
        "criterion": float(criterion.reported(best.value)),
        "deviance": float(at.deviance),
        "null_deviance": null_deviance,
        "adj_r_squared": _adj_r_squared(frame, mu, edf),
        "likelihood": float(family.loglik(frame, mu, dispersion).sum()) if family.loglik else nan,
        "notes": tuple(_notes(smoothed, best.converged, frame, family)),
    }


def _problem(
    matrix: ModelMatrix, triangle: Floats, coordinates: Coordinates, family: Family
) -> SmoothingProblem:
    if not family.is_linear:
        return GeneralizedProblem(matrix.times(coordinates.to_model), matrix.frame, family)
    X, y = triangle[:, matrix.design.first : -1] @ coordinates.to_model, triangle[:, -1]
    return LinearProblem(
        X, y, rest=EPSILON**2 * float(y @ y) + 1e-300
    )  # a perfect fit has a logarithm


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
    slope = family.variance(mu + 1e-30j * mu).imag / (1e-30 * mu)
    return float(pearson / (1 + max(np.mean(slope * residuals / variance), -0.9)))


def _null_deviance(data: ModelData, frame: Frame, family: Family) -> float:
    if frame.offset is not None or not data.design.intercept:
        from linreg.fitting.generalized.fit import fit_generalized

        return float(fit_generalized(data.only([-1]), family).deviance)
    mean = np.array([np.average(frame.y, weights=frame.weights)])
    return float(np.sum(prior_weights(frame) * family.unit_deviance(frame.y, mean)))


def _adj_r_squared(frame: Frame, mu: Floats, edf: float) -> float:
    roots, mean = np.sqrt(prior_weights(frame)), np.average(frame.y, weights=frame.weights)
    share = np.var(roots * (frame.y - mu)) / np.var(roots * (frame.y - mean))
    return float(1 - share * (len(frame) - 1) / (len(frame) - edf))


def _null_space(data: ModelData, triangle: Floats, fit: SmoothedFit) -> NullSpace | None:
    """Only parametric columns can be aliased, and they stand first."""
    width = len(data.design.assign)
    n_parametric = fit.smooths[0].columns.start if fit.smooths else width
    if np.count_nonzero(fit.coordinates.owners < 0) == n_parametric:
        return None
    own = data.only(set(data.design.assign[:n_parametric].tolist()))
    factor = triangular(triangle[:, [*range(own.design.width - 1), -1]])
    found = null_space_of(own.design, factor, solved(own, factor, 0.0))
    padding = (0, width - n_parametric), (0, 0)
    return found and replace(
        found, relations=np.pad(found.relations, padding), inverse=np.pad(found.inverse, padding)
    )


def _notes(fit: SmoothedFit, converged: bool, frame: Frame, family: Family) -> Iterator[str]:
    if (
        family.is_linear
        and fit.at.deviance <= ROUNDING**2 * np.sum(prior_weights(frame) * frame.y**2) + 1e-290
    ):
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
