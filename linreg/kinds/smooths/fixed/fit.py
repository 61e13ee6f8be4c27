"""Local scoring (Hastie and Tibshirani 1990, chapter 6): IRLS in which each step is a backfit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.fitting.estimates import Estimates, linear_predictor
from linreg.fitting.fit import PERFECT_FIT
from linreg.fitting.generalized.families import Family, prior_weights
from linreg.fitting.generalized.fit import GeneralizedFit, fit_generalized
from linreg.fitting.generalized.working import deviance_at, loglik_of, means_at, out_of_range
from linreg.fitting.residuals import deviance_residuals
from linreg.formula.syntax import Constant
from linreg.kinds.smooths.fit import AdditiveFit, read_in_memory, widened, with_columns
from linreg.kinds.smooths.fixed.backfitting import FixedSmooth, backfit, partial_sums, smooth_of
from linreg.kinds.smooths.fixed.terms import Known, columns_at, n_linear
from linreg.report.layouts import quartiles
from linreg.report.numbers import significant
from linreg.solve.least_squares import least_squares
from linreg.sources.columns import Matrix
from linreg.storage.container import record
from linreg.storage.estimates import read_estimates, read_family, write_estimates
from linreg.storage.values import array, number
from linreg.threads import MIN_VALUES, one_thread

TOLERANCE = 1e-9  # of the relative change in deviance
MAX_ITERATIONS = 50
MAX_HALVINGS = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class BackfittedFit(AdditiveFit):
    """Its coefficients are those of the linear columns. `terms.py` tells of the others."""

    saved_as = "gam_fixed"

    all_estimates: Estimates
    nonlinear: Floats  # for each term: the df beyond its linear part, and the score statistic
    sequential: Floats  # for each term: the df and the sum of squares of its linear part
    residual_quartiles: Floats  # as they are printed, so that a file has no row's value
    pearson: float
    iterations: float

    def refit(self, data: Specification | ModelData) -> "BackfittedFit":
        return fit_backfitted(data, self.family)

    @cached_property
    def linear(self) -> Integers:
        return _linear_columns(self.data)

    @cached_property
    def estimates(self) -> Estimates:  # type: ignore[override]
        whole, linear = self.all_estimates, self.linear
        null_space = whole.null_space and replace(
            whole.null_space,
            aliased=linear.searchsorted(whole.null_space.aliased),
            relations=whole.null_space.relations[linear],
            inverse=whole.null_space.inverse[linear],
        )
        return replace(whole.mapped(lambda b: b[linear]), null_space=null_space)

    @property
    def column_estimates(self) -> Estimates:
        return self.all_estimates

    @property
    def names(self) -> pd.Index:
        return self.design.names[self.linear]

    @property
    def assign(self) -> Integers:
        return self.design.assign[self.linear]

    @property
    def foot(self) -> dict[str, float | bool | str]:
        """A table of coefficients shows only the linear parts."""
        pairs = zip(self.design.labels, self.nonlinear[:, 0], strict=True)
        return {f"Nonlinear df of {label}": float(df) for label, df in pairs if df}

    def written(self) -> dict[str, Any]:
        arrays = ("nonlinear", "sequential", "residual_quartiles")
        own = super().written() | {name: getattr(self, name) for name in arrays}
        return own | {"all_estimates": write_estimates(self.all_estimates)}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        n_terms, family = len(common["data"].design.terms), read_family(fields["family"])
        common |= {name: number(fields[name]) for name in cls.number_fields()}
        return cls(
            all_estimates=read_estimates(record(fields["all_estimates"]), family),
            nonlinear=array(fields, "nonlinear", n_terms, 2),
            sequential=array(fields, "sequential", n_terms, 2),
            residual_quartiles=array(fields, "residual_quartiles", 5),
            **common,
        )


class Scoring(NamedTuple):
    """The last step of local scoring."""

    weights: Floats
    basis: Floats  # of the linear columns, orthonormal under the weights
    curves: list[Floats]
    residuals: Floats
    eta: Floats
    deviance: float
    iterations: int
    converged: bool


def smooths_in(data: ModelData) -> dict[str, Known]:
    """What each term of fixed smoothness has learned, by its label."""
    learned = ((label, data.learned.get((label, 0))) for label in data.design.labels)
    return {label: known for label, known in learned if isinstance(known, dict)}


@np.errstate(all="ignore")  # a step is halved if its deviance is not finite
def fit_backfitted(source: Specification | ModelData, family: Family) -> BackfittedFit:
    data = read_in_memory(source, family)
    values = data.in_memory("gam").frame.values
    given = {k: _arguments(known) for k, known in smooths_in(data).items()}
    x = {k: values[k].reshape(len(values[k]), -1)[:, : int(given[k]["width"][0])] for k in given}
    straight = fit_generalized(_with_terms(data, given, x), family)
    rows = straight.data.in_memory("gam").counted()
    with one_thread(MIN_VALUES):  # the smoothers work on small matrices
        counted = rows.frame.values
        smooths = {
            k: smooth_of(k, known, counted[k].reshape(len(rows.frame), -1)[:, : x[k].shape[1]])
            for k, known in given.items()
        }
        last = _local_scoring(list(smooths.values()), straight, rows)
        learned, shrinkages = {}, []
        for (label, smooth), curve in zip(smooths.items(), last.curves, strict=True):
            sums = partial_sums(smooth, curve, last.weights * last.residuals)
            learned[label], shrinkage = smooth.learned(sums)
            shrinkages.append(shrinkage)
        data = _with_terms(data, learned, x)
        return _concluded(data, straight, smooths, shrinkages, last)


def _arguments(known: Known) -> Known:
    return {name: known[name] for name in ("df", "span", "degree", "width") if name in known}


def _with_terms(data: ModelData, learned: dict[str, Known], x: dict[str, Floats]) -> ModelData:
    """With the columns that these give. The linear ones are named as in R."""
    columns = {}
    for label, known in learned.items():
        values = np.asfortranarray(columns_at(known, x[label]))
        count, call = n_linear(known), data.spec.variables[label]
        names = [str(node) for node in call.children if not isinstance(node, Constant)]
        linear = (
            names[:2] if count == x[label].shape[1] == len({*names[:2]}) else range(1, count + 1)
        )
        suffixes = [""] if count == 1 else list(map(str, linear))
        suffixes += [f".{j}" for j in range(values.shape[1] - count)]
        columns[label] = Matrix(values, tuple(suffixes))
    return with_columns(data, columns, {(label, 0): known for label, known in learned.items()})


def _linear_columns(data: ModelData) -> Integers:
    design, is_linear = data.design, np.ones(len(data.design.assign), bool)
    for label, known in smooths_in(data).items():
        is_linear[design.columns_of([design.labels.index(label)])[n_linear(known) :]] = False
    return np.flatnonzero(is_linear)


def _local_scoring(
    smooths: list[FixedSmooth], straight: GeneralizedFit, rows: ModelMatrix
) -> Scoring:
    """It sets out from the glm of the linear columns."""
    family, frame, deviance = straight.family, rows.frame, straight.deviance
    columns = rows.times(straight.solution.padded_inverse)
    eta, mu = means_at(family, straight.solution.coefficients, rows)
    for iteration in range(1, MAX_ITERATIONS + 1):
        working, weights = family.linearized(frame.y, eta, mu)
        weights = np.broadcast_to(weights * prior_weights(frame), len(eta))
        factor = np.linalg.qr(columns * np.sqrt(weights)[:, None], mode="r")
        basis = columns @ np.linalg.inv(factor)
        z = eta + working - (0.0 if frame.offset is None else frame.offset)
        curves, residuals, settled = backfit(smooths, basis, z, weights)
        before = deviance
        for halvings in range(MAX_HALVINGS):
            moved = eta + (working - residuals) / 2**halvings
            mu = family.link.inverse(moved)
            if (deviance := deviance_at(family, moved, mu, rows)) < 10 * straight.deviance + 1:
                break
        eta, is_still = moved, abs(deviance - before) <= TOLERANCE * deviance
        is_over = family.is_linear or is_still or deviance <= TOLERANCE * _deviance_scale(straight)
        if not halvings and (is_over or iteration == MAX_ITERATIONS):
            converged = settled and is_over
            return Scoring(weights, basis, curves, residuals, eta, deviance, iteration, converged)
    raise out_of_range(family)


def _deviance_scale(straight: GeneralizedFit) -> float:
    """What a deviance is small beside. With no intercept, the null deviance can be infinite."""
    return straight.null_deviance if straight.null_deviance < inf else straight.deviance


def _concluded(
    data: ModelData,
    straight: GeneralizedFit,
    smooths: dict[str, FixedSmooth],
    shrinkages: list[Floats],
    last: Scoring,
) -> BackfittedFit:
    """The estimates and tests. Each curve is now a column, whose coefficient is 1."""
    family, design, rows = straight.family, data.design, data.in_memory("gam").counted()
    frame, linear = rows.frame, _linear_columns(data)
    kept, coefficients = linear[straight.solution.kept], np.zeros(len(design.assign))
    nonlinear, sequential = np.zeros((2, len(design.terms), 2))
    of_variance: list[Integers] = []
    for (label, smooth), curve in zip(smooths.items(), last.curves, strict=True):
        term = design.labels.index(label)
        own = np.setdiff1d(design.columns_of([term]), linear)
        coefficients[own[0]] = 1.0
        of_variance.append(own[1:])
        nonlinear[term] = smooth.df, _score_statistic(curve[smooth.place], last)
    if (df := len(frame) - len(kept) - nonlinear[:, 0].sum()) <= 0:
        raise LinregError(
            f"The model has {len(frame) - df:.4g} degrees of freedom and only {len(frame):,} rows. "
            "Give the terms fewer, or a wider span."
        )
    rest = last.eta - linear_predictor(rows, coefficients)
    triangle = rows.triangle(rest, weights=last.weights).factor[:, design.first :]  # type: ignore[union-attr]
    solution = least_squares(triangle[:, [*kept, -1]], np.zeros(len(kept)))
    coefficients[kept], owners = solution.coefficients, design.assign[kept] + 1
    for j, each in enumerate((None, solution.effects**2)):
        sequential[:, j] = np.bincount(owners, each, len(design.terms) + 1)[1:]
    pearson = float(last.weights @ last.residuals**2)
    scale = np.sqrt(pearson / df) if family.estimates_dispersion else 1.0
    shrinkage = np.concatenate([np.ones(len(kept)), *shrinkages])
    root = _posterior_root(triangle[:, :-1], np.r_[kept, *of_variance], shrinkage)
    spread = quartiles(deviance_residuals(family, frame, last.eta))
    count = len(frame) if family.name == "gaussian" else data.tally.total_weight
    return BackfittedFit(
        data=data,
        all_estimates=Estimates(
            coefficients=coefficients,
            family=family,
            null_space=widened(straight.null_space, linear, len(root)),
            root=scale * root,
            df=float(df) if family.estimates_dispersion else inf,
            scale=float(scale),
        ),
        edf=float(len(frame) - df),
        nonlinear=nonlinear,
        sequential=sequential,
        residual_quartiles=np.array([significant(value, 5) for value in spread]),
        deviance=last.deviance,
        null_deviance=float(straight.null_deviance),
        pearson=pearson,
        likelihood=loglik_of(data, family, coefficients, last.deviance / count),
        iterations=float(last.iterations),
        notes=tuple(_notes(straight, last)),
    )


def _score_statistic(curve: Floats, last: Scoring) -> float:
    """The rise in the sum of squares if this curve is dropped, and the linear parts refitted."""
    alone = curve - last.basis @ ((last.weights * curve) @ last.basis)
    return float(last.weights @ (alone * (alone + 2 * last.residuals)))


def _posterior_root(triangle: Floats, columns: Integers, shrinkage: Floats) -> Floats:
    """Of the covariance of all the terms together, which so allows for concurvity."""
    with_prior = np.r_[triangle[:, columns], np.diag(np.sqrt(1 - shrinkage))]
    root = np.zeros((triangle.shape[1], len(columns)))
    root[columns] = np.linalg.inv(np.linalg.qr(with_prior, mode="r"))
    return root


def _notes(straight: GeneralizedFit, last: Scoring) -> Iterator[str]:
    family = straight.family
    if straight.separated:
        yield (
            f"There is separation by {listed(straight.separated)}: some rows are predicted "
            "exactly, so the best estimates are infinite and their standard errors mean nothing. "
            "Merge those levels with others, or leave out their rows."
        )
    elif family.estimates_dispersion and last.deviance <= 1e-20 * _deviance_scale(straight):
        yield PERFECT_FIT
    elif not last.converged or last.deviance <= TOLERANCE * _deviance_scale(straight):
        cause = ", as happens when a curve separates the outcomes" * family.reaches_bounds
        yield f"The fit did not converge{cause}. Its estimates are unsure: make the terms smoother."
    else:
        yield from straight.notes
