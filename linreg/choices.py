"""The values that an argument takes, so that an editor offers them and a type checker checks."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol, Union

import pandas as pd

Adjustment = Literal["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"]
Alternative = Literal["two.sided", "greater", "less"]
Covariance = Literal["HC0", "HC1", "HC2", "HC3", "HAC"]
Ddf = Literal["Satterthwaite", "Kenward-Roger"]
FamilyName = Literal[
    "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson"
]
Interval = Literal["none", "confidence", "prediction"]
LinkName = Literal[
    "identity", "log", "sqrt", "inverse", "1/mu^2", "logit", "probit", "cauchit", "cloglog"
]
MeansAdjustment = Literal["tukey", "mvt", "sidak", "scheffe", Adjustment]
MultivariateTest = Literal["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]
NaAction = Literal["omit", "exclude", "fail"]
ScaleName = Literal["link", "response"]
TestName = Literal["F", "Chisq", "LRT", "LR", "Rao", "Wald", MultivariateTest]
WeightingName = Literal["equal", "proportional", "outer", "cells", "flat"]


class HasColumns(Protocol):
    @property
    def columns(self) -> Any: ...


# The two come in either order, so a type checker must be able to tell data from a misspelt family.
DataOrFamily = FamilyName | HasColumns | Mapping[str, Any] | list[Any] | Callable[[], Any] | None

# Editors offer a Series' methods, and a frame's pass. jedi reads the union only in this spelling.
SeriesOrFrame = Union[pd.Series, Any]  # noqa: UP007
