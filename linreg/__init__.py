"""R's linear-model workflow in Python: R's formulas, R's numbers and R's tables.

>>> from linreg import lm, load_data
>>> lm("medv ~ lstat", load_data("Boston")).coef()
(Intercept)       lstat
 34.5538409  -0.9500494
"""

from linreg.datasets import load_data
from linreg.errors import LinregError, LinregWarning
from linreg.models.functions import (
    Anova,
    anova,
    anova_lm,
    coef,
    confint,
    model_matrix,
    plot,
    predict,
    summarize,
    summary,
    vif,
)
from linreg.models.generalized import GeneralizedModel, glm
from linreg.models.linear import LinearModel, lm

__all__ = [
    "Anova",
    "GeneralizedModel",
    "LinearModel",
    "LinregError",
    "LinregWarning",
    "anova",
    "anova_lm",
    "coef",
    "confint",
    "glm",
    "lm",
    "load_data",
    "model_matrix",
    "plot",
    "predict",
    "summarize",
    "summary",
    "vif",
]
