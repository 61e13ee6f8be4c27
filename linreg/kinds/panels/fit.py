"""Fit a linear model with absorbed effects, instruments, both or neither."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import inf, log, nan, pi, sqrt
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, norms
from linreg.design.frame import ResponseReader
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.reading.fitted_rows import read
from linreg.design.specification import Specification
from linreg.errors import LinregError, listed
from linreg.expressions.learning import FIRST_ROWS
from linreg.fitting.estimates import Estimates
from linreg.fitting.fit import PERFECT_FIT
from linreg.fitting.fitted import Sandwich
from linreg.fitting.predictive import Predictor
from linreg.fitting.scored import ScoredFit
from linreg.formula.algebra import expanded
from linreg.formula.formula import Formula
from linreg.inference.covariance.groupings import Grouping, Groups, reduce_by
from linreg.inference.covariance.nesting import cluster_of_levels
from linreg.inference.covariance.sandwich import clusterings
from linreg.kinds.panels.absorbing import Absorbed, Absorber
from linreg.kinds.panels.columns import JointColumns, absorber_of, joint_triangle, triangle_of_rows
from linreg.kinds.panels.effects import AbsorbedEffects, CheckedPredictions
from linreg.kinds.panels.file import read_fields, written
from linreg.kinds.panels.singletons import without_singletons
from linreg.kinds.panels.terms import PanelDesign, effect_name, part_of
from linreg.kinds.panels.two_stage import Equation, Stages
from linreg.threads import one_thread


@dataclass(frozen=True, eq=False)
class Working:
    """What a robust covariance is made from. A file holds none of it."""

    stages: Stages
    rows: Floats | None  # the joint columns, net of the absorbed effects
    notes: tuple[str, ...]  # those that hold under any covariance

    def scores(self, equation: Equation, data: ModelData) -> Callable[[ModelMatrix], Floats]:
        if self.rows is None:
            return partial(_scores, self.stages.columns, equation)
        scores = equation.scores(self.rows, data.in_memory("Absorbing a factor").frame.weights)
        return lambda matrix: scores


def _scores(columns: JointColumns, equation: Equation, matrix: ModelMatrix) -> Floats:
    return equation.scores(columns.rows(matrix), matrix.frame.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoStageFit(ScoredFit):
    data: ModelData
    estimates: Estimates
    bread_root: Floats
    residual_norm: float
    null_norm: float  # of the response, about its mean if the model has one
    within_norm: float  # and about the absorbed effects
    effects: AbsorbedEffects | None = None
    endogenous: tuple[str, ...] = ()
    instruments: tuple[str, ...] = ()  # those that are not predictors
    tests: dict[str, Floats] = field(default_factory=dict)  # of the instruments
    working: Working | None = None
    known_mean_error: float | None = None  # where the fitted rows are not at hand
    sandwich: Sandwich | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def refit(cls, data: Specification | ModelData) -> Self:
        if isinstance(data, Specification):
            _require_distinct_roles(data.formula)
            data = replace(data, response_reader=ResponseReader())
        data, triangle = read(data, joint_triangle)
        data = data.with_design(PanelDesign.of(data.design))
        columns, absorber, absorbed, rows = JointColumns(data.design), None, None, None
        if triangle is None:
            data = without_singletons(data)
            matrix = data.in_memory("Absorbing a factor")
            absorber, rows = absorber_of(matrix), columns.rows(matrix)
            with one_thread(*rows.T.shape):
                absorbed = absorber.take_out(rows[1:])
            triangle = triangle_of_rows(rows, matrix.frame.weights)
        factor, free = triangle.factor, data.tally.weighted - (absorber.rank if absorber else 0)
        noise = columns.noise(factor, absorbed, data.tally.total_weight)
        stages = Stages(columns, factor, noise, free)
        equation, df = stages.equation, free - stages.ordinary.rank
        sigma = equation.residual_norm / sqrt(df or nan)
        within = float(norms(factor[int(data.design.intercept) :, -1], axis=0))
        with one_thread(data.tally.complete, len(factor)):
            effects = _effects(stages, absorber, absorbed) if absorber and absorbed else None
        return cls(
            data=data,
            estimates=Estimates(
                coefficients=equation.coefficients,
                null_space=stages.null_space,
                root=sigma * equation.bread_root,
                df=df,
                scale=sigma,
            ),
            bread_root=equation.bread_root,
            residual_norm=equation.residual_norm,
            null_norm=within if absorbed is None else float(absorbed.spreads[-1]),
            within_norm=within,
            effects=effects,
            endogenous=tuple(columns.design.names[stages.endogenous]),
            instruments=tuple(":".join(dict(term)) for term in columns.excluded),
            notes=(notes := _notes(stages, df)),
            working=Working(stages, rows, notes),
        )

    # With absorbed effects, the coefficients are the model's columns but the intercept.

    @property
    def _first(self) -> int:
        return int(self.effects is not None)

    @property
    def table_keys(self) -> dict[str, pd.Index]:
        return {"term": self.design.names[self._first :]}

    @property
    def names(self) -> pd.Index:
        return self.table_keys["term"]

    @property
    def assign(self) -> Integers:
        return self.design.assign[self._first :]

    @cached_property
    def column_estimates(self) -> Estimates:
        """With the mean of the absorbed effects as intercept, so the line meets the means."""
        own = self.estimates
        if self.effects is None:
            return own
        means, level = self.effects.means[:-1], self.effects.means[-1]
        root_of_mean = 1 / sqrt(self.data.tally.total_weight)

        def lifted(matrix: Floats, corner: float | None = None) -> Floats:
            whole = np.insert(matrix, 0, -means @ matrix, axis=0)
            return whole if corner is None else np.c_[whole, corner * np.eye(len(whole), 1)]

        found, null = own.mapped(lifted), own.null_space
        return replace(
            found,
            coefficients=found.coefficients + level * np.eye(len(means) + 1)[0],
            root=lifted(own.root, self.mean_error),
            null_space=null
            and replace(
                null,
                aliased=null.aliased + 1,
                relations=lifted(null.relations),
                inverse=lifted(null.inverse, root_of_mean),
            ),
        )

    @property
    def mean_error(self) -> float:
        """That of the mean response, which is taken to be uncorrelated with the slopes.

        Effects hide the errors that a cluster's rows share, so a cluster's effects count among its
        errors. With several ways the variances are added, which is never too little.
        """
        total = self.data.tally.total_weight
        if self.known_mean_error is not None:
            return self.known_mean_error
        if self.sandwich is None or self.effects is None:
            return self.estimates.scale / sqrt(total)
        matrix, ways = self.data.in_memory("A robust mean"), clusterings(self)
        shares = (1.0 if matrix.frame.weights is None else matrix.frame.weights) / total
        if not ways:
            parts = shares * np.nan_to_num(matrix.frame.y - self.effects.predictions(matrix))
            return sqrt(parts @ parts * self.nobs / self.df_residual)
        left = matrix.frame.target - matrix.times(np.r_[0.0, self.effects.slopes[0]])
        parts = (shares * (left - np.sum(shares * left)))[:, None]
        sums = [reduce_by(self.data, way, lambda _, groups: groups.sums(parts)) for way in ways]
        return float(norms(np.vstack(sums), axis=0)[0]) * sqrt(1 + 1 / self.sandwich.df)

    def predictor(self) -> Predictor:
        return super().predictor() if self.effects is None else self.effects.predictions

    def for_new_rows(self) -> tuple[ModelData, Predictor]:
        if self.effects is None:
            return super().for_new_rows()
        absorbed = (part for part in self.spec.formula.parts if part.groupings)
        return self.data.needing(absorbed), CheckedPredictions(self.effects)

    def with_effects_as_offset(self) -> Self:
        """For averages over rows, which then keep their own effects, about the mean of those."""
        if self.effects is None:
            return self
        matrix = self.data.in_memory("An average with absorbed effects")
        offset = self.effects.predictions(matrix) - matrix.times(self.column_estimates.coefficients)
        data = replace(self.data, held=replace(matrix.frame, offset=offset))
        return replace(self, data=data, known_mean_error=self.mean_error)

    # Robust covariances

    def with_rows(self) -> Working:
        return self.working or self.refit(self.data).with_rows()

    def scores(self) -> Callable[[ModelMatrix], Floats]:
        working = self.with_rows()
        return working.scores(working.stages.equation, self.data)

    def counted_parameters(self, groupings: tuple[Grouping, ...]) -> int:
        """Those of the model without the factors that are nested in some clusters."""
        nested = {k for grouping in groupings for k in self._nested_in(grouping)}
        if not nested:
            return self.rank + self.n_effects
        if not (others := [k for k in range(len(self.design.groups)) if k not in nested]):
            return self.rank + 1
        return self.rank + absorber_of(self.data.in_memory("Clustering"), others).rank

    def _nested_in(self, grouping: Grouping) -> list[int]:
        def nested(matrix: ModelMatrix, clusters: Groups) -> list[int]:
            factors = enumerate(map(matrix.frame.codes, matrix.design.groups))
            return [k for k, f in factors if _is_nested(f, clusters.codes, matrix.frame.weights)]

        return reduce_by(self.data, grouping, nested) if self.effects else []

    # Measures of fit

    @property
    def n_effects(self) -> int:
        return 0 if self.effects is None else self.effects.rank

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank - self.n_effects

    @property
    def n_parameters(self) -> float:
        return self.rank + self.n_effects + 1

    @property
    def loglik(self) -> float:
        if self.endogenous:
            return nan
        if not (self.df_residual and self.residual_norm):
            return inf
        log_variance = 2 * log(self.residual_norm) - log(self.nobs)
        return (self.data.tally.log_weights - self.nobs * (log(2 * pi) + 1 + log_variance)) / 2

    @property
    def figures(self) -> dict[str, float]:
        unexplained = (self.residual_norm / (self.null_norm or nan)) ** 2
        n_free = self.nobs - self.design.intercept
        within = {"within.r.squared": 1 - (self.residual_norm / (self.within_norm or nan)) ** 2}
        return {
            "r.squared": 1 - unexplained,
            "adj.r.squared": 1 - unexplained * n_free / (self.df_residual or nan),
            **(within | {"edf": self.rank + self.n_effects} if self.effects else {}),
            "sigma": self.estimates.scale,
            "df.residual": self.df_residual,
        }

    @property
    def foot(self) -> dict[str, float | bool | str]:
        names = (effect_name(grouping.variables) for grouping in self.design.groups.values())
        rows: dict[str, float | bool | str] = {f"{name} effects": True for name in names}
        if self.effects is not None:
            rows["Within R²"] = self.figures["within.r.squared"]
        for name in self.endogenous:
            label = "First-stage F" + f" ({name})" * (len(self.endogenous) > 1)
            rows[label] = float(self.tests[f"Weak instruments ({name})"][2])
        return rows

    @property
    def description(self) -> str:
        remarks = [self.function, *([self.sandwich.description] if self.sandwich else [])]
        return f"{self.spec.formula.text} ({', '.join(remarks)})"

    def written(self) -> dict[str, Any]:
        return written(self)

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        return cls(**common | read_fields(fields, common["data"], common["estimates"]))


class IvregFit(TwoStageFit):
    function = "ivreg"


class FeolsFit(TwoStageFit):
    function = "feols"
    cluster_correction = "least"

    @property
    def names(self) -> pd.Index:
        """fixest marks the predictors that are instrumented."""
        names, part = super().names, part_of(self.spec.formula, "endogenous")
        if part is None:
            return names
        terms = [*map(set, self.design.plain_terms), None]
        marked = [terms[term] in [*map(set, part.model.terms)] for term in self.assign]
        return names.where(np.logical_not(marked), "fit_" + names)


def _is_nested(levels: Integers, clusters: Integers, weights: Floats | None) -> bool:
    """The first rows often show that they are not."""
    if levels is clusters:
        return True
    if weights is not None:
        levels, clusters = levels[weights > 0], clusters[weights > 0]
    return all(cluster_of_levels(levels[:n], clusters[:n]) is not None for n in (FIRST_ROWS, None))


def _require_distinct_roles(formula: Formula) -> None:
    endogenous, excluded = part_of(formula, "endogenous"), part_of(formula, "excluded")
    if endogenous is None or excluded is None:
        return
    others = {*map(frozenset, (*expanded(formula.right_side).terms, *excluded.model.terms))}
    if twice := [":".join(t) for t in endogenous.model.terms if frozenset(t) in others]:
        raise LinregError(
            f"{listed(twice)} is endogenous, so it cannot also be an exogenous predictor or an "
            "instrument. Write it once, as x is in y ~ w | x ~ z."
        )


def _effects(stages: Stages, absorber: Absorber, absorbed: Absorbed) -> AbsorbedEffects:
    places, null = stages.predictors - 1, stages.null_space
    relations = np.zeros((0, len(places))) if null is None else null.relations.T
    # Each relation is put in units of a typical row's terms.
    sizes = np.abs(relations) @ absorbed.spreads[places] / np.sqrt(absorber.totals[0].sum())
    sizes += 1e-8 * np.abs(relations) @ np.abs(absorbed.means[places])
    slopes = np.vstack(
        [stages.equation.coefficients, relations / np.where(sizes, sizes, 1)[:, None]]
    )
    mixture = np.eye(len(slopes), 1) * np.eye(len(absorbed.means))[-1]
    mixture[:, places] = -slopes
    by_level = absorber.normalized([mixture @ each for each in absorbed.effects])
    by_level = list(map(np.vstack, zip(by_level, absorber.arbitrary(), strict=True)))
    slopes = np.pad(slopes, ((0, 1), (0, 0)))
    return AbsorbedEffects(slopes, by_level, absorber.rank, absorbed.means[[*places, -1]])


def _notes(stages: Stages, df: int) -> tuple[str, ...]:
    notes, equation = [], stages.equation
    if stages.columns.model.groups and len(absorbed := stages.vanishes(stages.predictors)):
        notes.append(f"Absorbed by the effects, and so not estimated: {stages.named(absorbed)}.")
    if not df:
        notes.append("There are no residual degrees of freedom, so errors and tests are NaN.")
    elif equation.residual_norm <= stages.noise @ np.abs(equation.residual):
        notes.append(PERFECT_FIT)
    return tuple(notes)
