"""`coxph`, `survfit` and `survdiff`. The work is imported only when it is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from linreg.choices import Interval, NaAction, SeriesOrFrame
from linreg.design.specification import Specification, specify
from linreg.design.unseen import Unseen, new_rows
from linreg.errors import LinregError, listed
from linreg.expressions.caller import Caller
from linreg.fitting.generalized.families import GAUSSIAN
from linreg.formula.syntax import Name
from linreg.habits import hinting
from linreg.models.base import Undefined
from linreg.models.estimated import EstimatedModel
from linreg.models.generics import as_function
from linreg.models.likelihood import LikelihoodModel
from linreg.models.scored import ScoredModel
from linreg.report.printout import Part
from linreg.report.table import Table

if TYPE_CHECKING:
    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.kinds.survival.curves import SurvivalCurves
    from linreg.kinds.survival.fit import CoxFit
    from linreg.kinds.survival.groups import LogRankTest
    from linreg.kinds.survival.printouts import CoxSummary
    from linreg.kinds.survival.proportional import ProportionalHazards
    from linreg.models.estimate_tables import EstimateTable, Means


class CoxModel(LikelihoodModel["CoxFit"], ScoredModel["CoxFit"]):
    """What `coxph` gives. Its coefficients are the logarithms of hazard ratios."""

    __slots__ = ()
    _RECORD = "linreg.kinds.survival.fit:CoxFit"
    _ARGUMENTS = ("ties",)
    _HINTS: ClassVar = {"basehaz": "survfit(new), whose cumulative hazard is -log(survival)"}

    avg_predictions = Undefined(
        "A Cox model predicts only relative risks, whose average means nothing. For survival, use "
        "fit.survfit(new); for hazard ratios, fit.emmeans('g', type='response').pairs()."
    )

    @classmethod
    def _announced(cls, fit: Any, cluster: Any = None) -> Self:
        """As in R, clusters, or weights that are not counts, make the covariance robust."""
        from linreg.kinds.survival.terms import grouping

        model, written = super()._announced(fit), grouping(fit.spec.formula, "cluster")
        if written is not None and cluster is not None:
            raise LinregError(
                "Give the clusters once: as cluster() in the formula, or as cluster=."
            )
        cluster, weights = written if cluster is None else cluster, fit.data.held.weights
        is_sampled = fit.sandwich is None and weights is not None and (weights % 1).any()
        is_robust = fit.rank and (cluster is not None or is_sampled)
        return model.robust(cluster=cluster) if is_robust else model

    def _refitted(self, spec: Specification, like: Any) -> Self:
        """A cluster() that leaves the formula takes its covariance along."""
        was_written = any(part.role == "cluster" for part in like.spec.formula.parts)
        return super()._refitted(spec, replace(like, sandwich=None) if was_written else like)

    def _parts(self) -> list[Part]:
        from linreg.kinds.survival.printouts import printout

        return printout(self._fit)

    def _sequential_anova(self, test: str | None) -> Table:
        from linreg.kinds.survival.printouts import sequential_table

        return sequential_table(self._fit)

    def _own_figures(self) -> dict[str, float]:
        summary, figures = self.summary(), dict[str, float]()
        for name in ("log", "sc", "wald"):
            test = getattr(summary, f"{name}test")
            figures |= {f"statistic.{name}": test.statistic, f"p.value.{name}": test.p_value}
        return figures | {"std.error.concordance": summary.concordance_se}

    def _absorbed(self, asked: list[str]) -> tuple[str, ...]:
        from linreg.kinds.survival.terms import stratifying

        absorbed = stratifying(self._fit.spec)
        if asked and set(asked) <= set(absorbed):
            raise LinregError(
                f"Each stratum has its own baseline hazard, so {listed(asked)} has no hazard "
                f"ratio. Compare its curves with fit.survfit(new), or use it as by={asked[0]!r}."
            )
        return absorbed

    @property
    def n_events(self) -> int:
        """The number of rows that end in the event."""
        return self._fit.n_events

    @property
    def concordance(self) -> float:
        """Harrell's C: the share of comparable pairs in which the higher risk failed first."""
        return self._fit.overall.concordance

    def summary(self) -> "CoxSummary":
        """R's summary. It has `coefficients`, `conf_int`, `logtest`, `waldtest` and `sctest`.

        >>> round(coxph("Surv(time, status) ~ sex", BrainCancer).summary().logtest.statistic, 3)
        1.439
        """
        from linreg.kinds.survival.printouts import CoxSummary

        return CoxSummary(self._fit)

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Refit with a changed formula, where a dot is what was there, or with other arguments.

        >>> coxph("Surv(time, status) ~ sex", BrainCancer).update("~ . + strata(loc)").formula
        'Surv(time, status) ~ sex + strata(loc)'
        """
        if "cluster" not in changes:
            return super().update(formula, **changes)
        cluster, fit = changes.pop("cluster"), self._changed(changes)
        spec = type(self)(replace(fit, sandwich=None)).update(formula, **changes)._fit.spec
        return self._announced(fit.refit(_with_complete(spec, cluster)), cluster)

    def predict(  # type: ignore[override]
        self,
        newdata: Any = None,
        *,
        type: Literal["lp", "risk", "terms", "link"] = "lp",
        reference: Literal["strata", "sample", "zero"] = "strata",
        interval: Interval | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        unseen: Unseen = "error",
    ) -> SeriesOrFrame:
        """Each row's log relative risk, "lp"; its exponential, "risk"; or its "terms".

        The `reference` is the mean of the row's stratum. With no strata, or with "sample", it has
        each number at its mean and each indicator at 0; with "zero", every column at 0.
        "expected" gives each fitted row's cumulative hazard. For survival, see `survfit`.

        >>> fit = coxph("Surv(time, status) ~ sex", BrainCancer)
        >>> fit.predict({"sex": ["Female", "Male"]}, type="risk").round(3).tolist()
        [1.0, 1.503]
        """
        from linreg.kinds.survival.rows import predicted

        return predicted(
            self._fit, new_rows(newdata, unseen), type, reference, interval, level, se_fit
        )

    def fitted(self) -> pd.Series:
        """The fitted rows' log relative risks, as in R.

        >>> coxph("Surv(time, status) ~ sex", BrainCancer).fitted().head(2).round(3).tolist()
        [0.0, 0.408]
        """
        return super().fitted()

    def residuals(self, type: str | None = None) -> SeriesOrFrame:
        """By default "martingale" residuals, the events less those expected; or "deviance".

        The others have a column for each coefficient: "score", "dfbeta" and "dfbetas" for each
        row, and "schoenfeld" and "scaledsch" for each event.

        >>> coxph("Surv(time, status) ~ sex + ki", BrainCancer).residuals("schoenfeld").shape
        (35, 2)
        """
        from linreg.kinds.survival.rows import residuals_of

        return residuals_of(self._fit, type or "martingale")

    def emmeans(self, specs: str | Sequence[str], **options: Any) -> "Means":
        """Log relative risks, of which only the contrasts mean anything. The options are lm's.

        With `type="response"`, `pairs()` gives hazard ratios.

        >>> fit = coxph("Surv(time, status) ~ sex + ki", BrainCancer)
        >>> fit.emmeans("sex", type="response").pairs()["contrast"].tolist()
        ['Female / Male']
        """
        from linreg.inference.means.marginal_means import requested

        absorbed = self._absorbed(requested(specs, None).specs)
        uncentred = replace(self._fit, centre=np.zeros_like(self._fit.centre))  # as in emmeans
        table = EstimatedModel(uncentred).emmeans(specs, **options)
        within = "".join(f", and only at one {name}" for name in absorbed if name in table)
        table.footer += f"\nOnly their contrasts mean anything{within}: see pairs()."
        return table

    def avg_slopes(self, variables: Any = None, **options: Any) -> "EstimateTable":
        """How the log hazard changes with each predictor, averaged over the rows; see lm's.

        >>> fit = coxph("Surv(time, status) ~ sex", BrainCancer)
        >>> fit.avg_slopes()["estimate"].round(3).tolist()
        [0.408]
        """
        from linreg.inference.means.marginal_means import names_given

        spec, names = self._fit.spec, names_given("variables", variables)
        if absorbed := self._absorbed(names):
            usual = spec.scope.columns_of(tuple(spec.formula.predictors.values()))
            variables = [name for name in names or usual if name not in absorbed]
        estimates = replace(self._fit.estimates, family=GAUSSIAN)
        in_logs: EstimatedModel[CoxFit] = EstimatedModel(replace(self._fit, estimates=estimates))
        return in_logs.avg_slopes(variables, **options)

    def survfit(
        self,
        newdata: Any = None,
        *,
        level: float = 0.95,
        conf_type: Literal["log", "log-log", "plain"] = "log",
    ) -> "SurvivalCurves":
        """A survival curve for each row of `newdata`, named by its label.

        A row that does not give its stratum gets a curve in each.

        >>> fit = coxph("Surv(time, status) ~ sex", BrainCancer)
        >>> fit.survfit({"sex": ["Female", "Male"]}).summary(times=24)["survival"].round(2).tolist()
        [0.74, 0.63]
        """
        from linreg.kinds.survival.predicted import predicted_curves

        return predicted_curves(self._fit, newdata, level, conf_type)

    def cox_zph(
        self, transform: Literal["km", "rank", "identity", "log"] = "km"
    ) -> "ProportionalHazards":
        """Test whether each term's hazard ratio drifts in time. The table has a `plot`.

        `transform` is the scale of time: "km", "rank", "identity" or "log".

        >>> list(coxph("Surv(time, status) ~ sex + ki", BrainCancer).cox_zph().index)
        ['sex', 'ki', 'GLOBAL']
        """
        from linreg.kinds.survival.proportional import cox_zph

        return cox_zph(self._fit, transform)

    def diagnose(self) -> "Diagnosis":
        """Check for hazards that are not proportional, too few events, and influential rows.

        >>> coxph("Surv(time, status) ~ sex + ki", BrainCancer).diagnose().problems
        []
        """
        from linreg.kinds.survival.proportional import diagnosis

        return diagnosis(self._fit, Caller().name_of(self, "fit"))


@hinting(robust="fit.robust()", strata="strata(g) in the formula")
def coxph(
    formula: str,
    data: Any = None,
    *,
    ties: Literal["efron", "breslow"] = "efron",
    cluster: Any = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
) -> CoxModel:
    """Cox's proportional hazards, for `Surv(time, status)` or `Surv(start, stop, status)`.

    `strata(g)` in the formula gives each group its own baseline hazard. `ties` is "efron" or
    "breslow". `cluster` names the groups of related rows, and makes the covariance robust.

    >>> coxph("Surv(time, status) ~ sex", BrainCancer)
    Call:
    coxph(formula = Surv(time, status) ~ sex, data = BrainCancer)
    <BLANKLINE>
              coef exp(coef) se(coef)     z     p
    sexMale 0.4077    1.5033   0.3420 1.192 0.233
    <BLANKLINE>
    Likelihood ratio test=1.44  on 1 df, p=0.2303
    n= 88, number of events= 35
    <BLANKLINE>
    The event is status = 1; 0 is censored.
    """
    from linreg.kinds.survival.fit import fit_cox

    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    spec = _specified(formula, data, na_action=na_action, **options)
    return CoxModel._announced(fit_cox(_with_complete(spec, cluster), ties), cluster)


def survfit(
    formula: str | CoxModel,
    data: Any = None,
    *,
    newdata: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: NaAction = "omit",
    level: float = 0.95,
    conf_type: Literal["log", "log-log", "plain"] = "log",
) -> "SurvivalCurves":
    """A Kaplan-Meier curve for each group, or one for `~ 1`. Of a fit, it is `fit.survfit()`.

    The band is symmetric on the scale `conf_type`: "log", "log-log" or "plain".

    >>> survfit("Surv(time, status) ~ sex", BrainCancer).median()["median"].tolist()
    [51.02, 31.25]
    """
    from linreg.kinds.survival.groups import curves_by_group

    if isinstance(formula, CoxModel):
        if weights is not None or subset is not None:
            raise LinregError("A fit has its own weights and subset. Change them with update().")
        return formula.survfit(
            data if newdata is None else newdata, level=level, conf_type=conf_type
        )
    if newdata is not None:
        raise LinregError("newdata goes with a Cox model, as in coxph(formula, data).survfit(new).")
    spec = _specified(formula, data, weights=weights, subset=subset, na_action=na_action)
    return curves_by_group(spec, level, conf_type)


def survdiff(
    formula: str,
    data: Any = None,
    *,
    rho: float = 0,
    subset: Any = None,
    na_action: NaAction = "omit",
) -> "LogRankTest":
    """The log-rank test that groups have the same survival, within any `strata()`.

    `rho=1` is Peto and Peto's test, which gives early events more weight.

    >>> round(survdiff("Surv(time, status) ~ sex", BrainCancer).p_value, 2)
    0.23
    """
    from linreg.kinds.survival.groups import log_rank

    return log_rank(_specified(formula, data, subset=subset, na_action=na_action), rho)


def _specified(formula: str, data: Any, **options: Any) -> Specification:
    from linreg.kinds.survival.terms import SURVIVAL

    return specify(formula, data, dialect=SURVIVAL, **options)


def _with_complete(spec: Specification, cluster: Any) -> Specification:
    """As in R, a row whose cluster is missing is dropped."""
    if not (isinstance(cluster, str) and cluster in spec.source.names):
        return spec
    return replace(spec, complete_in=(Name(cluster),)).knowing(Name(cluster), caller=Caller())


cox_zph = as_function(CoxModel.cox_zph)
