"""A fit by maximum likelihood, whose terms can be tested by refitting without them.

A kind gives its `loglik` and a `refit`. With `models.likelihood.LikelihoodModel` as its class, it
then has `anova` of one fit or of nested ones, `Anova`, `drop1`, `add1` and `step`, all by the
likelihood ratio (Wilks 1938). It overrides `deviances` if it can fit many models faster than one
by one, and `may_contain` if some of its model lies outside the model matrix.

The likelihoods of different columns must compare. Restricted (REML) ones do not, so such a fit has
to be made again by maximum likelihood before it is tested.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import ClassVar, Self, TypeVar

import numpy as np

from linreg.arrays import Floats, Integers
from linreg.design.design import Design
from linreg.design.model_data import ModelData
from linreg.design.specification import Specification
from linreg.fitting.conventions import LIKELIHOOD, Conventions
from linreg.fitting.fitted import Fitted
from linreg.fitting.predictive import Predictive
from linreg.progress import tracked

SomeFit = TypeVar("SomeFit", bound=Predictive)
Criterion = Callable[[Floats, Integers], Floats]  # of models' deviances and ranks, as AIC is


class LikelihoodFit(Fitted):
    conventions: ClassVar[Conventions] = LIKELIHOOD

    @property
    @abstractmethod
    def loglik(self) -> float: ...

    @abstractmethod
    def refit(self, data: Specification | ModelData, start: Self | None = None) -> Self:
        """`start` is a fit to similar rows or columns, from whose estimates it may set out.

        It is given by verbs that refit many times and show no refit, so notes may be left out.
        """

    def deviances(
        self, designs: Sequence[Design], criterion: Criterion | None = None
    ) -> list[tuple[float, int]]:
        """The deviance and rank on these rows, with terms added or taken away.

        Given a `criterion`, a deviance may be rough if its model surely does not have the lowest.
        """
        each = tracked(designs, "Terms", len(designs))
        fits = (self.refit(self.data.with_design(design), start=self) for design in each)
        return [(fit.deviance, fit.rank) for fit in fits]

    def may_contain(self, other: "LikelihoodFit") -> bool:
        """Whether the other is a special case of this model, if its columns lie among these."""
        return self.kind == other.kind

    @property
    def kind(self) -> str:
        """In words, with all that sets the likelihood apart, such as a link."""
        return f"fit from {self.function}() with the {self.family.link.name} link"

    @property
    def deviance(self) -> float:
        return -2 * self.loglik

    @property
    def null_deviance(self) -> float:
        return self.deviances([self.design.only([-1])])[0][0]

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def test_df(self) -> float:
        """Of the Wald tests of a robust fit; infinite where they are z and chi-squared tests."""
        return inf if self.sandwich is None else self.sandwich.df

    @property
    def all_terms(self) -> list[int]:
        return list(range(-1, len(self.design.terms)))

    def without(self, terms: Iterable[int]) -> Design:
        dropped = set(terms)
        return self.design.only(i for i in self.all_terms if i not in dropped)

    # These differ for lm and glm, whose deviance is -2 log L only up to a scale and a constant.

    @property
    def estimates_dispersion(self) -> bool:
        return False

    @property
    def dispersion(self) -> float:
        return 1.0

    @property
    def deviance_floor(self) -> float:
        """Deviances below this are rounding, and count as equal when models are ranked."""
        return -inf

    def minus_2_loglik(self, deviances: Floats) -> Floats:
        """Of models near this one, up to a constant."""
        return np.asarray(deviances)

    @property
    def aic_constant(self) -> float:
        """What R's `extractAIC` adds to `minus_2_loglik` and the charge for the coefficients."""
        return 2 * (self.n_parameters - self.rank)


def warm_refit(fit: SomeFit, data: ModelData) -> SomeFit:
    """To a fold or a resample, from the fit's own estimates if its kind takes a start."""
    return fit.refit(data, start=fit) if isinstance(fit, LikelihoodFit) else fit.refit(data)
