"""`glm` and the model it returns."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from linreg.design.specification import Specification, specify
from linreg.errors import LinregError
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import Family, family_of
from linreg.fitting.generalized.fit import GeneralizedFit, fit_generalized
from linreg.fitting.linear import fit_linear
from linreg.habits import OF_GLM
from linreg.inference.summary import GeneralizedSummary
from linreg.models.linear import LinearModel
from linreg.models.regression import Regression, tolerance

_WITH_LINK = r"""([\w.]+) *\( *(?:link *= *)?['"]?([\w/^]+)['"]? *\)"""
_BINOMIAL_LINKS = {"logistic": "logit", "logit": "logit", "probit": "probit"}


class GeneralizedModel(Regression[GeneralizedFit]):
    """A fitted generalized linear model, from `glm`. It has the verbs of a linear model.

    >>> fit = glm("default ~ balance", Default, family="binomial")
    >>> fit.family, fit.link, fit.converged
    ('binomial', 'logit', True)
    """

    __slots__ = ()
    _HINTS = OF_GLM
    _DEFAULT_RESIDUALS = "deviance"

    @property
    def family(self) -> str:
        """The family's name."""
        return self._fit.family.name

    @property
    def link(self) -> str:
        """The link's name."""
        return self._fit.family.link.name

    @property
    def dispersion(self) -> float:
        """1 for the binomial and Poisson families; otherwise Pearson's estimate."""
        return self._fit.dispersion

    @property
    def converged(self) -> bool:
        """Whether the deviance settled within 25 iterations."""
        return self._fit.result.converged

    def summary(self) -> GeneralizedSummary:
        """R's summary. It has `coefficients`, `dispersion`, `deviance`, `aic` and `iterations`.

        >>> glm("default ~ balance", Default, family="binomial").summary()
        Call:
        glm(formula = default ~ balance, family = binomial, data = Default)
        ...
                      Estimate Std. Error z value Pr(>|z|)
        (Intercept) -1.065e+01  3.612e-01  -29.49   <2e-16 ***
        balance      5.499e-03  2.204e-04   24.95   <2e-16 ***
        ...
        The event modelled is default = Yes, against No.
        """
        return GeneralizedSummary(self._fit)

    def _changed(self, changes: dict[str, Any]) -> Fit:
        link = changes.pop("link", None if "family" in changes else self.link)
        family = family_as_typed(changes.pop("family", self.family), link)
        return replace(self._fit, family=family, tol=super()._changed(changes).tol)


def glm(
    formula: str,
    data: Any = None,
    *,
    family: str = "gaussian",
    link: str | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: str = "omit",
    tol: float | None = None,
) -> GeneralizedModel:
    """Fit a generalized linear model by maximum likelihood.

    family: "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial" or
        "quasipoisson". R's "binomial(link = 'probit')" also works.
    link: "logit", "probit", "cloglog", "cauchit", "log", "identity", "sqrt", "inverse" or
        "1/mu^2". The default is the family's canonical link.

    A binomial response is 0 or 1, boolean, two levels of which the second is the event,
    `cbind(successes, failures)`, or proportions with the numbers of trials as `weights`.
    The other arguments are those of `lm`.

    >>> fit = glm("default ~ balance", Default, family="binomial")
    >>> fit.predict({"balance": [1000, 2000]}, type="response").round(3).tolist()
    [0.006, 0.586]
    """
    chosen = family_as_typed(family, link)
    spec = specify(
        formula,
        data,
        weights=weights,
        subset=subset,
        offset=offset,
        contrasts=contrasts,
        na_action=na_action,
    )
    return GeneralizedModel._announced(fit_generalized(spec, chosen, tolerance(tol)))


def fit_of(spec: Specification, family: Family) -> Fit:
    """For callers with one argument for both, to whom the plain gaussian family means `lm`."""
    return fit_linear(spec) if family.is_linear else fit_generalized(spec, family)


def model_of(fit: Fit) -> LinearModel | GeneralizedModel:
    """What a user holds of a fit, after its warnings."""
    return (LinearModel if fit.function == "lm" else GeneralizedModel)._announced(fit)


def family_as_typed(family: str, link: str | None) -> Family:
    """R's `binomial(link = "probit")`, which is also what a summary prints, holds its own link."""
    if call := re.fullmatch(_WITH_LINK, str(family)):
        if link is not None:
            raise LinregError(f"The link is given twice. Use family={call[1]!r} with link=.")
        return family_of(call[1], call[2])
    if meant := _BINOMIAL_LINKS.get(str(family).casefold()):
        raise LinregError(f"{family!r} is not a family. Use family='binomial', link={meant!r}.")
    return family_of(family, link)
