"""`gam` and the model that it returns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from linreg.design.specification import Specification, specify
from linreg.errors import LinregError, one_of
from linreg.fitting.generalized.families import Family
from linreg.habits import hinting
from linreg.models.estimated import EstimatedModel
from linreg.models.generalized import data_and_family_in

if TYPE_CHECKING:
    from linreg.kinds.smooths.automatic.fit import GamFit  # noqa: F401 (in a base class)
    from linreg.kinds.smooths.automatic.printouts import GamSummary


class GamModel(EstimatedModel["GamFit"]):
    """A fitted additive model, from `gam`."""

    __slots__ = ()
    _RECORD = "linreg.kinds.smooths.automatic.fit:GamFit"

    @property
    def edf(self) -> float:
        """The effective degrees of freedom of the whole model."""
        return self._fit.edf

    @property
    def deviance(self) -> float:
        """The residual deviance, which for the gaussian family is the sum of squares."""
        return self._fit.deviance

    @property
    def df_residual(self) -> float:
        """The number of rows less `edf`."""
        return self._fit.df_residual

    def summary(self) -> "GamSummary":
        """mgcv's summary. `coefficients` has the parametric terms, and `smooths` the others."""
        from linreg.kinds.smooths.automatic.printouts import GamSummary

        return GamSummary(self._fit)


@hinting(select="it without, and judge the terms by summary()")
def gam(
    formula: str,
    *data_and_family: Any,
    data: Any = None,
    family: str | None = None,
    link: str | None = None,
    method: str = "GCV",
    knots: Mapping[str, Any] | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: str = "omit",
) -> Any:
    """Fit a generalized additive model: a glm in which some terms are smooth curves.

    `s(x)` chooses its own smoothness, as in mgcv. It takes
        k: the size of the basis, 10 by default, which limits how much the curve can bend.
        bs: "tp" (thin plate), "cr" (cubic), "cc" (cyclic cubic) or "re" (a random effect).
        by: a factor, for a curve in each level; or a number, which multiplies the curve.
        fx: TRUE for no penalty.
    `s(x, 4)` and `lo(x, span = 0.5)` are the book's terms, whose smoothness is given.

    method: "GCV", which is UBRE where the dispersion is 1, or "REML".
    knots: by variable. Two for a cyclic smooth are the ends of its cycle.
    The other arguments are those of `glm`.

    >>> fit = gam("wage ~ s(age) + education", Wage, method="REML")
    >>> fit.summary().smooths["edf"].round(1).tolist()
    [5.5]
    """
    from linreg.fitting.generalized.arguments import family_as_typed
    from linreg.kinds.smooths.dialect import GAM

    data, typed = data_and_family_in("gam", data_and_family, data, family)
    spec = specify(
        formula,
        data,
        dialect=GAM,
        weights=weights,
        subset=subset,
        offset=offset,
        contrasts=contrasts,
        na_action=na_action,
    )
    return fitted_gam(spec, family_as_typed(typed, link), method, knots)


def fitted_gam(spec: Specification, family: Family, method: str = "GCV", knots: Any = None) -> Any:
    """The model of whichever sort the formula's terms ask for."""
    from linreg.kinds.smooths.automatic.fit import fit_gam
    from linreg.kinds.smooths.dialect import has_fixed_smoothness, smoother_calls

    method = one_of("method", "GCV" if method == "GCV.Cp" else method, ("GCV", "REML"))
    calls = smoother_calls(spec)
    if fixed := [call for call in calls if has_fixed_smoothness(call, spec)]:
        if chosen := [call for call in calls if call not in fixed]:
            raise LinregError(
                f"{fixed[0]} is given its smoothness and {chosen[0]} chooses its own, and a model "
                "has terms of one sort. Give every s() a df, as in s(x, 4), or use only s(x)."
            )
        if method != "GCV" or knots:
            raise LinregError(f"{fixed[0]} is given its smoothness. Leave out method= and knots=.")
        from linreg.kinds.smooths.fixed.fit import fit_backfitted
        from linreg.kinds.smooths.fixed.model import BackfittedModel

        return BackfittedModel._announced(fit_backfitted(spec, family))
    return GamModel._announced(fit_gam(spec, family, method, knots or {}))
