"""What `gam`'s models share, whether their smoothness is chosen or given."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design.specification import OPTIONS, Specification
from linreg.errors import LinregError, nearest_or_all, one_of
from linreg.expressions.caller import Caller
from linreg.fitting.generalized.families import Family, family_of
from linreg.habits import refuse_unknown
from linreg.kind_table import model_class
from linreg.models.estimated import EstimatedModel, fits_of
from linreg.models.generalized import GeneralizedModel
from linreg.report.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class AdditiveModel(EstimatedModel[Any]):
    """Its fit is an `AdditiveFit`."""

    __slots__ = ()
    _ARGUMENTS = ("family", "link", "method", "knots")

    @property
    def family(self) -> str:
        """The family's name."""
        return self._fit.family.name

    @property
    def link(self) -> str:
        """The link's name."""
        return self._fit.family.link.name

    @property
    def edf(self) -> float:
        """The effective degrees of freedom of the whole model. `summary` has each smooth's."""
        return self._fit.edf

    @property
    def deviance(self) -> float:
        """The residual deviance, which for the gaussian family is the sum of squares."""
        return self._fit.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance with the intercept and the offset alone."""
        return self._fit.null_deviance

    @property
    def dispersion(self) -> float:
        """1 for the binomial and Poisson families; otherwise an estimate, as in `summary`."""
        return self._fit.dispersion

    @property
    def df_residual(self) -> float:
        """The number of rows less `edf`."""
        return self._fit.df_residual

    @staticmethod
    def _compared(models: Sequence[Any], test: str | None) -> Table:
        from linreg.kinds.smooths.nested import comparison_table

        return comparison_table(fits_of(models), test)

    def residuals(self, type: str | None = None) -> pd.Series:
        """Of `type` "deviance" (the default), "response", "pearson" or "working".

        >>> len(gam("mpg ~ s(weight)", Auto).residuals())
        392
        """
        from linreg.fitting.residuals import residuals_of

        return self._data.per_row(residuals_of(self._fit, type or "deviance"))

    def plot(
        self,
        which: str | Sequence[str] = "terms",
        terms: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        level: float = 0.95,
        residuals: bool | None = None,
        exponentiate: bool = False,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """A Figure. "terms" draws each term with its band, a rug and partial `residuals`.

        Those are left out unasked if any count is 0, as in a response of two values. The other
        plots are "effects", "coefficients", "residuals", "qq", "scale-location", "order", "acf"
        and "predictor".

        >>> gam("mpg ~ s(weight) + year", Auto).plot("terms").axes[0].get_xlabel()
        'weight'
        """
        from linreg.kinds.smooths import pictures
        from linreg.plots.pictures import OF_ESTIMATES, OF_RESIDUALS, picture

        own = {"terms": partial(pictures.terms, residuals=residuals)}
        return picture(
            OF_ESTIMATES | OF_RESIDUALS | own, self._fit, which, terms, by, level, ax, exponentiate
        )

    confusion, roc = GeneralizedModel.confusion, GeneralizedModel.roc

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Refit with a changed formula, or with other arguments, such as `method`.

        >>> gam("mpg ~ s(weight)", Auto).update("~ . + s(year)", method="REML").formula
        'mpg ~ s(weight) + s(year)'
        """
        from linreg.fitting.generalized.arguments import family_as_typed

        fit, link = self._fit, changes.pop("link", None)
        family = family_of(self.family, link or self.link, **fit.family.parameters)
        if "family" in changes:
            family = family_as_typed(changes.pop("family"), link)
        method = changes.pop("method", getattr(fit, "method", "GCV"))
        knots = changes.pop("knots", None)
        refuse_unknown("update", changes, [*OPTIONS, *self._ARGUMENTS])
        spec = fit.spec.updated(formula, changes, Caller())
        return fitted_gam(spec, family, method, knots, inherited_knots=getattr(fit, "knots", None))


def fitted_gam(
    spec: Specification,
    family: Family,
    method: str = "GCV",
    knots: Any = None,
    inherited_knots: Mapping[str, Floats] | None = None,
) -> Any:
    """The model of whichever sort the formula's terms ask for."""
    from linreg.kinds.smooths.automatic.fit import fit_gam
    from linreg.kinds.smooths.automatic.smooths import variable_of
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

        return model_class("gam_fixed")._announced(fit_backfitted(spec, family))
    smoothed = [variable_of(call).text for call in calls]
    kept = {name: values for name, values in (inherited_knots or {}).items() if name in smoothed}
    return model_class("gam")._announced(
        fit_gam(spec, family, method, kept | _checked_knots(knots, smoothed))
    )


def _checked_knots(knots: Any, smoothed: list[str]) -> dict[str, Floats]:
    if not isinstance(knots, Mapping | None):
        raise LinregError(f"knots must be a dict, such as {{'hour': [0, 24]}}; got {knots!r:.60}.")
    checked = {}
    for name, given in (knots or {}).items():
        if name not in smoothed:
            raise LinregError(
                f"knots names {name!r}, which has no s().{nearest_or_all(str(name), smoothed)}"
            )
        values = np.asarray(given)
        if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
            raise LinregError(f"The knots of {name} must be finite numbers; got {given!r:.60}.")
        checked[name] = np.unique(values.astype(float))
    return checked
