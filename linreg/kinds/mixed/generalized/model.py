"""`glmer`, and the model that it returns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg.choices import DataOrFamily, FamilyName, LinkName, NaAction
from linreg.habits import hinting
from linreg.kinds.mixed.model import MixedModel
from linreg.models.generalized import data_and_family_in

if TYPE_CHECKING:
    from linreg.fitting.generalized.families import Family
    from linreg.kinds.mixed.generalized.fit import GeneralizedMixedFit
    from linreg.models.classification import Confusion, Roc


class GeneralizedMixedModel(MixedModel["GeneralizedMixedFit"]):
    """A fitted generalized linear mixed model, from `glmer`.

    >>> fit = glmer("I(mpg > 25) ~ weight + (1 | year)", Auto, "binomial")
    >>> fit.family, fit.link, fit.converged
    ('binomial', 'logit', True)
    """

    __slots__ = ()
    _RECORD = "linreg.kinds.mixed.generalized.fit:GeneralizedMixedFit"
    _ARGUMENTS = ("family", "link", "nAGQ")

    @property
    def family(self) -> str:
        """The family's name."""
        return self._fit.family.name

    @property
    def link(self) -> str:
        """The link's name."""
        return self._fit.family.link.name

    @property
    def converged(self) -> bool:
        """Whether the search ended at an optimum."""
        return self._fit.converged

    @property
    def deviance(self) -> float:
        """As in R, the sum of the squared deviance residuals, which is not -2 * `loglik`."""
        return float(np.square(self.residuals()).sum())

    def confusion(self, newdata: Any = None, *, threshold: float = 0.5) -> "Confusion":
        """Predicted class by true class, given the groups' effects. A new group's effect is 0.

        >>> fit = glmer("I(mpg > 25) ~ weight + (1 | year)", Auto, "binomial")
        >>> round(fit.confusion().accuracy, 2)
        0.91
        """
        from linreg.models.classification import Confusion

        return Confusion.of_fit(self._fit, newdata, threshold)

    def roc(self, newdata: Any = None) -> "Roc":
        """Sensitivity and specificity at every threshold of `confusion`, with `auc` and `plot()`.

        >>> round(glmer("I(mpg > 25) ~ weight + (1 | year)", Auto, "binomial").roc().auc, 2)
        0.98
        """
        from linreg.models.classification import Roc

        return Roc.of_fit(self._fit, newdata)

    def _changed(self, changes: dict[str, Any]) -> "GeneralizedMixedFit":
        from linreg.kinds.mixed.generalized.refusals import checked_nodes

        link = changes.pop("link", None if "family" in changes else self.link)
        family = _family(changes.pop("family", self.family), link)
        n_nodes = checked_nodes(changes.pop("nAGQ", self._fit.nAGQ))
        estimates = replace(self._fit.estimates, family=family)
        return replace(self._fit, estimates=estimates, nAGQ=n_nodes)


@hinting(
    control="it without: the search needs no tuning",
    start="it without: the search needs no start",
    REML="it without: the fit is by maximum likelihood",
)
def glmer(
    formula: str,
    *data_and_family: DataOrFamily,
    data: Any = None,
    family: FamilyName | None = None,
    link: LinkName | None = None,
    nAGQ: int = 1,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction = "omit",
) -> GeneralizedMixedModel:
    """Fit a binomial or Poisson model with random effects, as lme4's `glmer` does.

    The random terms are those of `lmer`. The family, the link, the response and the other
    arguments are those of `glm`.

    nAGQ: 1 for Laplace's approximation. More, up to 100, are the nodes of adaptive quadrature,
        which takes one random effect, and is better for small groups of binary responses.

    >>> fit = glmer("I(mpg > 25) ~ weight + (1 | year)", Auto, "binomial", nAGQ=9)
    >>> fit.fixef().round(3).tolist()
    [14.695, -0.006]
    """
    from linreg.kinds.mixed.generalized.fit import fit_glmer
    from linreg.kinds.mixed.generalized.refusals import checked_nodes
    from linreg.kinds.mixed.terms import specify_mixed

    data, typed = data_and_family_in("glmer", data_and_family, data, family)
    chosen, n_nodes = _family(typed, link), checked_nodes(nAGQ)
    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    spec = specify_mixed(formula, data, na_action=na_action, **options)
    return GeneralizedMixedModel._announced(fit_glmer(spec, chosen, n_nodes))


def _family(typed: str, link: str | None) -> "Family":
    from linreg.fitting.generalized.arguments import family_as_typed
    from linreg.kinds.mixed.generalized.refusals import checked_family

    return checked_family(family_as_typed(typed, link))
