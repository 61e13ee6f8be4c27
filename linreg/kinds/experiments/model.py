"""The entry to experiments: `aov`, `manova` and their verbs. The rest loads on first use."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from linreg.choices import NaAction
from linreg.design.specification import Specification, specify
from linreg.errors import LinregError
from linreg.habits import hinting
from linreg.inference.summary import LinearSummary
from linreg.kinds.experiments.error_term import AOV
from linreg.kinds.experiments.responses_model import Manova, MultivariateAov, MultivariateModel
from linreg.kinds.experiments.strata_model import StratifiedModel
from linreg.models.base import Model
from linreg.models.generics import as_function
from linreg.models.linear import LinearModel
from linreg.models.regression import tolerance
from linreg.report.printout import Part
from linreg.report.table import Table


class AovModel(LinearModel):
    """A linear model whose `summary` is its analysis of variance. It has every verb of `lm`'s."""

    __slots__ = ()

    def _parts(self) -> list[Part]:
        from linreg.kinds.experiments.printouts import aov_lines
        from linreg.kinds.experiments.variance_tables import decomposition_of

        return list(aov_lines(self._fit, decomposition_of(self._fit)))

    def summary(self) -> Table:
        """Each term tested after those before it, as a DataFrame that prints as R's table.

        >>> aov("Sales ~ ShelveLoc", Carseats).summary()["Df"].to_dict()
        {'ShelveLoc': 2.0, 'Residuals': 397.0}
        """
        from linreg.kinds.experiments.variance_tables import aov_table

        return aov_table(self._fit) if self._fit.sandwich is None else self.anova()

    def summary_lm(self) -> LinearSummary:
        """The summary that `lm` gives, with the coefficients. R calls it `summary.lm`.

        >>> round(aov("Sales ~ ShelveLoc", Carseats).summary_lm().r_squared, 3)
        0.317
        """
        return LinearSummary(self._fit)


if TYPE_CHECKING:

    class AnyAovModel(AovModel, StratifiedModel, Any):  # type: ignore[misc]
        """For editors, which cannot tell from a formula whether it has strata."""


# The class of a fit, by the function called. That of `lm` is left blank.
_OF_ONE: dict[str, type[Model]] = {"": LinearModel, "aov": AovModel}
_OF_SEVERAL: dict[str, type[Model]] = {
    "": MultivariateModel,
    "aov": MultivariateAov,
    "manova": Manova,
}

sphericity = as_function(StratifiedModel.sphericity)
summary_lm = as_function(AovModel.summary_lm)
summary_aov = as_function(MultivariateModel.summary_aov)


def aov(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
    tol: float | None = None,
) -> "AnyAovModel":
    """Fit a linear model for its analysis of variance. The arguments are those of `lm`.

    A term `Error(subject)` or `Error(block / plot)` names the groups of rows that share an error,
    as in repeated measures or a split plot. Each term is then tested in its own stratum.

    >>> aov("Sales ~ ShelveLoc", Carseats).summary()
                 Df Sum Sq Mean Sq F value Pr(>F)
    ShelveLoc     2   1010   504.8   92.23 <2e-16 ***
    Residuals   397   2173     5.5
    ...
    """
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action, dialect=AOV)
    return model_for(replace(spec, called="aov"), tolerance(tol))


@hinting(test="fit.summary(test=)")
def manova(
    formula: str,
    data: Any = None,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
    tol: float | None = None,
) -> Manova:
    """Fit several responses for their multivariate tests. The arguments are those of `aov`.

    >>> manova("cbind(mpg, weight) ~ factor(origin)", Auto).summary()
                    Df  Pillai approx F num Df den Df    Pr(>F)
    factor(origin)   2 0.38824   46.851      4    778 < 2.2e-16 ***
    Residuals      389
    ...
    """
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action, dialect=AOV)
    return model_for(replace(spec, called="manova"), tolerance(tol))


def model_for(spec: Specification, tol: float) -> Any:
    """The class depends on the function called, on `Error()` and on the count of responses."""
    from linreg.kinds.experiments.responses_fit import fit_least_squares, response_count

    fit: Any
    if has_strata := bool(spec.formula.specials):
        from linreg.kinds.experiments.strata_fit import fit_strata

        fit = fit_strata(spec, tol)
    else:
        fit = fit_least_squares(spec, tol)
    classes = _OF_ONE if response_count(fit.data.design) == 1 else _OF_SEVERAL
    if spec.called not in classes:
        raise LinregError(
            "manova needs several responses, as in cbind(a, b) ~ g. For one, use aov."
        )
    return (StratifiedModel if has_strata else classes[spec.called])._announced(fit)
