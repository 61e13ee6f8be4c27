"""`glm`, `glm_nb` and the model that they return."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import expm1, nan
from typing import TYPE_CHECKING, Any

from linreg.choices import Alternative, DataOrFamily, FamilyName, LinkName, NaAction
from linreg.design.specification import Specification, specify
from linreg.errors import LinregError, fraction, whole_number
from linreg.fitting.fit import Fit
from linreg.fitting.generalized.families import Family, family_of
from linreg.fitting.generalized.iterations import MAX_ITERATIONS, TOLERANCE, Control
from linreg.fitting.linear import fit_linear
from linreg.habits import OF_GLM, hinting
from linreg.inference.summary import GeneralizedSummary, df_null_of, glm_printout
from linreg.models.linear import LinearModel
from linreg.models.regression import Regression, tolerance
from linreg.report.printout import Part

if TYPE_CHECKING:
    from linreg.diagnostics.checks.findings import Diagnosis
    from linreg.diagnostics.results import HypothesisTest
    from linreg.fitting.generalized.fit import GeneralizedFit  # noqa: F401 (in a base class)

_FILE_NAME = re.compile(r"\.\w{1,7}$")  # it is meant as data, and gets that advice


class GeneralizedModel(Regression["GeneralizedFit"]):
    """A fitted generalized linear model, from `glm`. It has the verbs of a linear model.

    >>> fit = glm("default ~ balance", Default, family="binomial")
    >>> fit.family, fit.link, fit.converged
    ('binomial', 'logit', True)
    """

    __slots__ = ()
    _RECORD = "linreg.storage.regressions:GeneralizedFile"
    _ARGUMENTS = ("tol", "family", "link", "start", "maxit", "epsilon")
    _HINTS = OF_GLM | dict.fromkeys(["theta", "theta_se"], "glm_nb(), which estimates theta")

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
        return float(self._fit.dispersion)

    @property
    def converged(self) -> bool:
        """Whether the deviance settled."""
        return self._fit.result.converged

    @property
    def theta(self) -> float:
        """Of a negative binomial fit, whose variance is mu + mu^2 / theta."""
        return float(self._parameter("theta"))

    @property
    def theta_se(self) -> float:
        """The standard error of the theta that `glm_nb` estimates."""
        return float(self._parameter("theta_se"))

    def _parameter(self, name: str) -> float:
        if name not in self._fit.family.parameters:
            raise AttributeError(name)  # for which `_HINTS` has the words
        return self._fit.family.parameters[name]

    @hinting(dispersion="a family that estimates it, as in fit.update(family='quasipoisson')")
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

    def dispersion_test(self, alternative: Alternative = "two.sided") -> "HypothesisTest":
        """Do Poisson or binomial counts vary more, or less, than the family assumes?

        `alternative` may be "greater", which `diagnose` uses, or "less". The `statistic` is
        Pearson's estimate of the dispersion. The p-value also holds for small counts.

        >>> test = glm("cylinders ~ weight", Auto, family="poisson").dispersion_test()
        >>> round(test.statistic, 1), test.p_value < 0.001
        (0.1, True)
        """
        from linreg.diagnostics.dispersion import dispersion_test

        return dispersion_test(self._fit, alternative)

    def _parts(self) -> list[Part]:
        return glm_printout(self._fit)

    def _diagnosis(self, name: str) -> "Diagnosis":
        from linreg.diagnostics.checks.diagnose import glm_checks

        return glm_checks(self._fit, name)

    def _own_figures(self) -> dict[str, float]:
        """The share of the deviance that is explained is McFadden's R-squared in a binary fit."""
        null, fall = self.null_deviance, self.null_deviance - self.deviance
        figures = {"null.deviance": null, "df.null": df_null_of(self._fit)}
        figures["pseudo.r.squared"] = fall / (null or nan)
        # Nagelkerke's figure counts cases, and a row of trials or with a weight is not one.
        has_trials = len(getattr(self._fit.design.response, "suffixes", "")) > 1
        if not (
            self._fit.estimates_dispersion or has_trials or "weights" in self._fit.spec.options
        ):
            figures["nagelkerke.r.squared"] = expm1(-fall / self.nobs) / (
                expm1(-null / self.nobs) or nan
            )
        return figures

    def _changed(self, changes: dict[str, Any]) -> Fit:
        fit, link = self._fit, changes.pop("link", None)
        if "family" in changes:
            from linreg.fitting.generalized.arguments import family_as_typed

            family = family_as_typed(changes.pop("family"), link)
        else:
            family = family_of(self.family, link or self.link, **fit.family.parameters)
        control = _control(**{k: changes.pop(k, old) for k, old in vars(fit.control).items()})
        return replace(fit, family=family, control=control, start=changes.pop("start", None))


@hinting(control="maxit= and epsilon=")
def glm(
    formula: str,
    *data_and_family: DataOrFamily,
    data: Any = None,
    family: FamilyName | None = None,
    link: LinkName | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
    tol: float | None = None,
    start: Any = None,
    maxit: int = MAX_ITERATIONS,
    epsilon: float = TOLERANCE,
) -> GeneralizedModel:
    """Fit a generalized linear model by maximum likelihood.

    The data and the family follow the formula in either order, or are named.

    family: "gaussian" (the default), "binomial", "poisson", "Gamma", "inverse.gaussian",
        "quasibinomial" or "quasipoisson"; or a call as in R, such as "binomial(link = 'probit')",
        "negative.binomial(2)" or "quasi(link = 'log', variance = 'mu^2')".
    link: "logit", "probit", "cloglog", "cauchit", "log", "identity", "sqrt", "inverse" or
        "1/mu^2". The default is the family's canonical link.
    start: coefficients to start from, in order or by name.
    maxit, epsilon: the most iterations, and the relative change in deviance at which they stop.

    A binomial response is 0 or 1, boolean, two levels of which the second is the event,
    `cbind(successes, failures)`, or proportions with the numbers of trials as `weights`.
    The other arguments are those of `lm`.

    >>> fit = glm("default ~ balance", Default, family="binomial")
    >>> fit.predict({"balance": [1000, 2000]}, type="response").round(3).tolist()
    [0.006, 0.586]
    """
    from linreg.fitting.generalized.arguments import family_as_typed
    from linreg.fitting.generalized.fit import fit_generalized

    data, typed = data_and_family_in("glm", data_and_family, data, family)
    chosen, control = family_as_typed(typed, link), _control(tol, epsilon, maxit)
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action)
    return GeneralizedModel._announced(fit_generalized(spec, chosen, control, start))


@hinting(
    control="maxit= and epsilon=",
    family="glm() to choose a family",
    init_theta="it without: the search for theta needs no start",
)
def glm_nb(
    formula: str,
    data: Any = None,
    *,
    link: LinkName = "log",
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
    tol: float | None = None,
    start: Any = None,
    maxit: int = MAX_ITERATIONS,
    epsilon: float = TOLERANCE,
) -> GeneralizedModel:
    """Fit counts that vary more than Poisson counts do, as MASS's `glm.nb` does.

    The variance is mu + mu^2 / theta, and the fit has `theta` and `theta_se`. `link` is "log",
    "sqrt" or "identity". The other arguments are those of `glm`.

    >>> fit = glm_nb("bikers ~ temp + workingday", load_data("Bikeshare"))
    >>> round(fit.theta, 3), round(fit.theta_se, 3)
    (1.022, 0.014)
    """
    from linreg.fitting.generalized.fit import fit_generalized
    from linreg.fitting.generalized.theta import with_theta

    family, control = with_theta(link), _control(tol, epsilon, maxit)
    spec = specify(formula, data, weights, subset, offset, contrasts, na_action)
    return GeneralizedModel._announced(fit_generalized(spec, family, control, start))


def fit_of(spec: Specification, family: Family) -> Fit:
    """For callers with one argument for both, to whom the plain gaussian family means `lm`."""
    from linreg.fitting.generalized.fit import fit_generalized

    return fit_linear(spec) if family.is_linear else fit_generalized(spec, family)


def model_of(fit: Fit) -> LinearModel | GeneralizedModel:
    """What a user holds of such a fit, after its warnings."""
    return (LinearModel if fit.family.is_linear else GeneralizedModel)._announced(fit)


def _control(tol: float | None, epsilon: float | None, maxit: int | None) -> Control:
    return Control(
        tolerance(tol),
        TOLERANCE if epsilon is None else fraction("epsilon", epsilon),
        MAX_ITERATIONS if maxit is None else whole_number("maxit", maxit),
    )


def data_and_family_in(
    function: str, in_order: tuple[Any, ...], data: Any, family: Any
) -> tuple[Any, Any]:
    """R's order is the family and then the data, and `lm`'s has the data first."""
    named = {"data": data, "family": family}
    for value in in_order:
        is_text = isinstance(value, str) and not _FILE_NAME.search(value)
        name = "family" if is_text and named["family"] is None else "data"
        if named[name] is not None:
            raise LinregError(
                f"{function}() takes a formula, the data and a family, which is text such as "
                "'binomial'. Give each once, and name any other argument, as in weights=."
            )
        named[name] = value
    return named["data"], "gaussian" if named["family"] is None else named["family"]
