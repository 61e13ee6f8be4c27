"""R's linear-model workflow in Python: R's formulas, R's numbers and R's tables.

>>> from linreg import lm, load_data
>>> lm("medv ~ lstat", load_data("Boston")).coef()
(Intercept)       lstat
 34.5538409  -0.9500494

The other examples assume `from linreg import *`, and data loaded as `Boston = load_data("Boston")`.
"""

from linreg.datasets import load_data
from linreg.errors import LinregError, LinregWarning
from linreg.habits import make_errors_brief
from linreg.inference.adjustment import p_adjust
from linreg.models.comparing import compare, regtable
from linreg.models.components import pcr, plsr
from linreg.models.experiments.aov import aov, manova
from linreg.models.experiments.responses import MultivariateModel
from linreg.models.experiments.tukey import TukeyHSD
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
from linreg.models.generalized import GeneralizedModel, glm, glm_nb
from linreg.models.knn import knnreg
from linreg.models.linear import LinearModel, lm
from linreg.models.penalized import glmnet, lasso, ridge
from linreg.models.resampling import boot
from linreg.models.saving import load
from linreg.models.subsets import bestglm, regsubsets
from linreg.random_stream import set_seed

__all__ = [
    "Anova",
    "GeneralizedModel",
    "LinearModel",
    "LinregError",
    "LinregWarning",
    "MultivariateModel",
    "TukeyHSD",
    "anova",
    "anova_lm",
    "aov",
    "bestglm",
    "boot",
    "coef",
    "compare",
    "confint",
    "glm",
    "glm_nb",
    "glmnet",
    "knnreg",
    "lasso",
    "lm",
    "load",
    "load_data",
    "manova",
    "model_matrix",
    "p_adjust",
    "pcr",
    "plot",
    "plsr",
    "predict",
    "regsubsets",
    "regtable",
    "ridge",
    "set_seed",
    "summarize",
    "summary",
    "vif",
]
make_errors_brief(globals())


def __dir__() -> list[str]:
    """Tab completion offers the public names, and not the layers beneath them."""
    return [*__all__, *(name for name in globals() if name.startswith("__"))]
