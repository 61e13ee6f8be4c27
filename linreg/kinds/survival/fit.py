"""A fitted Cox model. Its design has an intercept, which the baseline hazard absorbs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import log, nan, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Integers, norms
from linreg.design.matrix import ModelMatrix
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.errors import LinregError, UnseenLevelError, listed, one_of
from linreg.fitting.bfgs import Evaluate
from linreg.fitting.estimates import Estimates, NullSpace, linear_predictor
from linreg.fitting.fitted import Sandwich
from linreg.fitting.generalized.families import family_of
from linreg.fitting.losses import Loss
from linreg.fitting.newton import TOLERANCE, Maximum, NewtonFit, newton
from linreg.fitting.predictive import Predictor, Resampling
from linreg.inference.covariance.groupings import reduce_by
from linreg.inference.covariance.sandwich import clusterings
from linreg.inference.wald import wald
from linreg.kinds.survival.concordance import concordance
from linreg.kinds.survival.partial import Hazards, PartialLikelihood
from linreg.kinds.survival.risk_sets import RiskSets
from linreg.kinds.survival.terms import (
    NO_START,
    START,
    STRATUM,
    grouping,
    read_times,
    require_events,
    with_reader,
)
from linreg.solve.least_squares import least_squares, null_space
from linreg.storage.values import ANY_SIZE, array, choice, count, number, texts
from linreg.threads import one_thread

TIES = ("efron", "breslow")
LOG_HAZARD = family_of("gaussian", "log")  # only its link is used
NOISE = 3e-7  # in the root of the information, as a share of a column's length
ROUNDING = 1e-13  # in a column's values, as a share of their size
MANY_STRATA = 20
MAX_INFLATION = 3e5  # of a standard error on the way from zero, past which it is mostly rounding


class Overall(NamedTuple):
    """The figures that take a pass of their own over the rows."""

    concordance: float
    concordance_se: float
    robust_score: float


@dataclass(frozen=True, eq=False, kw_only=True)
class CoxFit(NewtonFit):
    function = "coxph"
    ratio_name = "Hazard ratio"
    robust_types = ("HC0", "HC1")
    cluster_correction = "none"

    data: ModelData
    estimates: Estimates
    bread_root: Floats
    ties: str
    n_events: int
    logliks: Floats  # with all the coefficients zero, and at the estimates
    score_statistic: float
    centre: Floats  # the columns at which the relative risk is 1
    typical: Floats  # their means over the events, which obey every relation among them
    stratum_levels: Floats  # the mean of X b in each stratum
    sandwich: Sandwich | None = None
    notes: tuple[str, ...] = ()
    separated: tuple[str, ...] = ()  # the coefficients that run off to infinity
    saved: Overall | None = None

    def refit(self, data: Specification | ModelData, start: "CoxFit | None" = None) -> "CoxFit":
        if isinstance(data, ModelData) and self._has_matched_sets:
            data = _copies_apart(data, self.data)
        return fit_cox(data, self.ties)

    @property
    def names(self) -> pd.Index:
        return self.design.names[1:]

    @property
    def assign(self) -> Integers:
        return self.design.assign[1:]

    @property
    def strata(self) -> str | None:
        return grouping(self.spec.formula, "strata")

    @cached_property
    def column_estimates(self) -> Estimates:
        def about(centre: Floats, rows: Floats) -> Floats:
            return np.concatenate([-centre[None] @ rows, rows])

        found = self.estimates.mapped(partial(about, self.centre))
        if (null := self.estimates.null_space) is None:
            return found
        of_mean = np.eye(len(self.centre) + 1, 1) / np.sqrt(self.data.tally.total_weight)
        inverse = np.hstack([of_mean, about(self.typical, null.inverse)])
        relations = about(self.typical, null.relations)
        return replace(
            found, null_space=NullSpace(null.aliased + 1, relations, null.slack, inverse)
        )

    @property
    def loglik(self) -> float:
        return float(self.logliks[1])

    @property
    def n_parameters(self) -> float:
        return self.rank

    @property
    def bic(self) -> float:
        """As in R, the sample's size is the number of events (Volinsky and Raftery 2000)."""
        return log(self.n_events) * self.rank - 2 * self.loglik

    @property
    def kind(self) -> str:
        return f"Cox model with {self.ties.title()}'s ties"

    @property
    def doubts(self) -> tuple[str, ...]:
        return self.notes

    @property
    def figures(self) -> dict[str, float]:
        return {"nevent": self.n_events, "concordance": self.overall.concordance}

    @property
    def foot(self) -> dict[str, float | bool | str]:
        return {"Events": self.n_events, "Concordance": self.overall.concordance}

    def hazards(self, purpose: str) -> Hazards:
        likelihood = PartialLikelihood.of(self.data.in_memory(purpose), self.ties)
        return likelihood.at(self.estimates.coefficients)

    def evaluator(self) -> Evaluate:
        likelihood = PartialLikelihood.of(self.data.in_memory("A test of terms"), self.ties)

        @np.errstate(all="ignore")
        def evaluate(points: Floats) -> tuple[Floats, Floats]:
            each = (likelihood.at(point, with_means=False) for point in points.T)
            logliks, scores = zip(*((at.loglik, at.score()) for at in each), strict=True)
            return -2 * np.array(logliks), np.column_stack(scores)

        return evaluate

    def scores(self) -> Callable[[ModelMatrix], Floats]:
        hazards = self.hazards("A robust covariance")
        scores = hazards.likelihood.weights[:, None] * hazards.scores()
        return lambda matrix: scores

    @cached_property
    def overall(self) -> Overall:
        if self.saved is not None and self.data.remembered is not None:
            return self.saved
        likelihood = PartialLikelihood.of(self.data.in_memory("The concordance"), self.ties)
        eta = likelihood.log_risks(self.estimates.coefficients)
        value, influence = concordance(likelihood.sets, eta, likelihood.weights)
        if ways := clusterings(self):
            by_row = influence[:, None]
            influence = reduce_by(self.data, ways[0], lambda _, groups: groups.sums(by_row))
        return Overall(value, float(np.linalg.norm(influence)), self._robust_score(likelihood))

    def _robust_score(self, likelihood: PartialLikelihood) -> float:
        """The score test is Wald's test of one Newton step from zero, with its covariance there."""
        if self.sandwich is None:
            return nan
        zero, kept = 0 * self.centre, np.delete(np.arange(len(self.centre)), self.aliased)
        _, score, information = likelihood.at(zero).derivatives()
        root = np.zeros_like(self.bread_root)
        root[kept] = np.linalg.inv(np.linalg.cholesky(information[np.ix_(kept, kept)])).T
        null = replace(self, estimates=replace(self.estimates, coefficients=zero), bread_root=root)
        sandwich = self.sandwich.recipe(null)
        step = Estimates(coefficients=root @ (score @ root), root=sandwich.root, df=np.inf)
        return wald(step, np.eye(len(zero))[kept])

    def predictor(self) -> Predictor:
        """The log of the relative risk."""
        estimates = self.column_estimates
        if self.strata is None:
            return estimates.linear_predictor
        return partial(linear_predictor, coefficients=estimates.coefficients)

    def for_new_rows(self) -> tuple[ModelData, Predictor]:
        """They must say which stratum they are in."""

        def predict(matrix: ModelMatrix) -> Floats:
            self.strata_of(matrix)
            return self.predictor()(matrix)

        return self.data.needing(p for p in self.spec.formula.parts if p.role == "strata"), predict

    def strata_of(self, matrix: ModelMatrix) -> Integers:
        if self.strata is None:
            return np.zeros(len(matrix.frame), np.intp)
        if ((codes := matrix.frame.codes(self.strata)) < 0).any():
            message = f"{self.strata} has a stratum that the fitted rows did not have."
            way = "Or use predict(new, reference='sample'), which needs no stratum."
            raise matrix.frame.rows.placed(UnseenLevelError.at(codes < 0, message, way))
        return codes

    @property
    def losses(self) -> dict[str, Loss]:
        deviance = Loss("Partial Likelihood Deviance", partial(_deviance, self.ties), True)
        return {"deviance": deviance, "concordance": Loss("1 - Concordance", _discordance, True)}

    def resampling(self) -> Resampling:
        """The rows of one cluster, such as a patient's intervals, or of one matched set."""
        ways = clusterings(self)
        if not ways and self.strata is not None and self._has_matched_sets:
            sets = self.data.in_memory("Resampling").frame.codes(self.strata)
            return Resampling(sets, ((self.strata,),))
        return Resampling(ways[0][0] if ways and len(ways[0]) == 1 else None, ways)

    @property
    def _has_matched_sets(self) -> bool:
        """There are many strata, and more of them than each has rows."""
        return len(self.stratum_levels) >= max(MANY_STRATA, sqrt(self.nobs))

    def written(self) -> dict[str, Any]:
        own = ("bread_root", "ties", "n_events", "logliks", "score_statistic", "centre", "typical")
        fields = {name: getattr(self, name) for name in (*own, "stratum_levels", "separated")}
        return fields | {"overall": np.array(self.overall)}

    @classmethod
    def read(cls, fields: dict[str, Any], **common: Any) -> Self:
        data, size = common.pop("data"), len(common["estimates"].coefficients)
        return cls(
            data=replace(data, spec=with_reader(data.spec)),
            bread_root=array(fields, "bread_root", size, ANY_SIZE),
            ties=choice(fields["ties"], TIES),
            n_events=count(fields["n_events"]),
            logliks=array(fields, "logliks", 2),
            score_statistic=number(fields["score_statistic"]),
            centre=array(fields, "centre", size),
            typical=array(fields, "typical", size),
            stratum_levels=array(fields, "stratum_levels", ANY_SIZE),
            separated=texts(fields.get("separated", [])),
            saved=Overall(*array(fields, "overall", 3).tolist()),
            **common,
        )


def fit_cox(data: Specification | ModelData, ties: str) -> CoxFit:
    if ties == "exact":
        raise LinregError(
            "coxph has no exact ties. Use ties='efron', which is close to them unless many of "
            "those at risk fail at once. For times in a few periods, make a row for each case and "
            "period, and fit glm('event ~ factor(period) + x', family='binomial')."
        )
    ties = one_of("ties", ties, TIES)
    if isinstance(data, Specification):
        if not data.formula.intercept:  # as in R, factors are coded as if there were one
            data = data.with_formula(data.formula.updated("~ . + 1"), data.complete_in)
        data = read_times(data, "coxph")
    matrix = data.in_memory("coxph()")
    likelihood = PartialLikelihood.of(matrix, ties)
    require_events(data, len(likelihood.sets))
    X, weights, zero = likelihood.X, likelihood.weights, np.zeros(len(data.design.names) - 1)
    with one_thread(*X.shape), np.errstate(all="ignore"):
        hazards = likelihood.at(zero)
        null_loglik, score, information = at_zero = hazards.derivatives()
        if not (np.isfinite(null_loglik) and np.isfinite(information).all()):
            raise LinregError(
                "A predictor or the offset is so large that it overflows. Rescale it."
            )
        lengths = np.sqrt(np.einsum("i,ij,ij->j", weights * hazards.expected, X, X))
        rounding = ROUNDING * np.sqrt(weights.sum()) * np.abs(likelihood.means).max(axis=0)
        kept, inverse, null = _estimable(information, (NOISE * lengths + rounding)[1:])
        found = newton(
            lambda b: likelihood.at(b).derivatives() if b.any() else at_zero,
            zero,
            TOLERANCE * max(weights.mean(), -1e-3 * null_loglik),
            free=kept,
        )
    # R's reference row has the weighted means, unless the rows have starts.
    counted = weights if (matrix.frame.y[:, START] == NO_START).all() else np.sign(weights)
    largest = partial(_largest, data.design.names[1:], lengths[1:])
    return CoxFit(
        data=data,
        estimates=Estimates(
            coefficients=found.coefficients,
            root=found.root,
            df=np.inf,
            family=LOG_HAZARD,
            null_space=null,
        ),
        bread_root=found.root,
        ties=ties,
        n_events=len(likelihood.sets.events),
        logliks=np.array([null_loglik, found.loglik]),
        score_statistic=float(np.square(score @ inverse).sum()),
        centre=np.where(_are_indicators(matrix)[1:], 0, _means(matrix, counted)),
        typical=zero if null is None else _means(matrix, likelihood.observed),
        stratum_levels=likelihood.means[:, 1:] @ found.coefficients,
        notes=tuple(_notes(found, largest, inverse)),
        separated=() if found.diverging is None else largest(found.diverging),
    )


def _copies_apart(drawn: ModelData, fitted: ModelData) -> ModelData:
    """A stratum that was drawn twice becomes two, or each event would be tied with its copy."""
    if drawn.held is None or fitted.held is None:
        return drawn
    strata, y = drawn.held.y[:, STRATUM].astype(np.intp), drawn.held.y.copy()
    sizes = np.bincount(fitted.held.y[:, STRATUM].astype(np.intp), minlength=strata.max() + 1)
    copies, left_over = np.divmod(np.bincount(strata)[strata], sizes[strata].clip(1))
    if left_over.any():
        return drawn
    # The copies of a row follow each other.
    y[:, STRATUM] += len(sizes) * (pd.Series(strata).groupby(strata).cumcount() % copies)
    return replace(drawn, held=replace(drawn.held, y=y))


def _estimable(information: Floats, noise: Floats) -> tuple[Integers, Floats, NullSpace | None]:
    """A column is aliased if, within each risk set, earlier columns account for it."""
    scales = np.where(noise > 0, noise, 1.0)
    values, vectors = np.linalg.eigh(information / scales / scales[:, None])
    half = (vectors * np.sqrt(values.clip(0))).T * noise
    solution = least_squares(np.pad(half, ((0, 1), (0, 1))), noise)
    kept, inverse = solution.kept, solution.padded_inverse
    if len(kept) == len(noise):
        return kept, inverse, None
    relations, aliased = null_space(half, solution), np.delete(np.arange(len(noise)), kept)
    slack = noise @ np.abs(relations) + norms(half @ relations, axis=0)
    return kept, inverse, NullSpace(aliased, relations, slack, inverse)


def _are_indicators(matrix: ModelMatrix) -> Any:
    """R does not centre a column that has only the values -1, 0 and 1."""
    found = np.ones(matrix.design.width - 1, bool)
    for _, block in matrix.blocks():
        columns = block[:, found]
        found[found] = (columns == np.sign(columns)).all(axis=0)
        if not found[1:].any():
            break
    return found


def _means(matrix: ModelMatrix, weights: Floats) -> Floats:
    return matrix.sums_by(np.zeros(len(weights), np.intp), 1, weights / weights.sum())[0, 1:]


def _largest(names: pd.Index, lengths: Floats, values: Floats) -> tuple[str, ...]:
    sizes = np.abs(values) * lengths
    return tuple(names[sizes > 1e-2 * sizes.max()])


def _notes(
    found: Maximum, largest: Callable[[Floats], tuple[str, ...]], at_zero: Floats
) -> Iterator[str]:
    """`at_zero` is the root of the covariance with all the coefficients zero."""
    errors = norms(found.root, axis=1)
    is_lost = errors > MAX_INFLATION * norms(at_zero, axis=1)
    if found.diverging is not None:
        yield (
            f"The coefficient of {listed(largest(found.diverging))} is infinite, as when a group "
            "has no events, so its estimate, standard error and Wald test mean nothing. Likelihood "
            "ratio tests still hold. Merge such a level with another, or drop the term."
        )
    elif is_lost.any() or found.is_singular or not found.converged:
        suspects = listed(largest(errors if is_lost.any() else found.coefficients))
        yield (
            f"The fit did not converge: the coefficient of {suspects} is infinite, or its column "
            "has extreme values. Correct those, or drop the term."
        )


def _held_out(y: Floats) -> Floats:
    if len(y) < 2:
        raise LinregError(
            "A Cox model is scored by comparing held-out rows with each other, so a fold needs "
            "several. Use fewer folds, such as cv(10)."
        )
    return y


def _deviance(ties: str, y: Floats, predicted: Floats) -> float:
    likelihood = PartialLikelihood.of_predictions(_held_out(y), predicted, ties)
    return -2 * likelihood.at(np.empty(0)).loglik / len(y) if len(likelihood.sets) else 0.0


def _discordance(y: Floats, predicted: Floats) -> float:
    sets = RiskSets.of(_held_out(y))
    if not len(sets) or np.isnan(value := concordance(sets, predicted, np.ones(len(y)))[0]):
        raise LinregError("A fold has no event to compare with another row. Use fewer folds.")
    return 1 - value
