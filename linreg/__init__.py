"""R's linear-model workflow in Python: R's formulas, R's numbers and R's tables.

>>> from linreg import lm, load_data
>>> lm("medv ~ lstat", load_data("Boston")).coef()
(Intercept)       lstat
 34.5538409  -0.9500494

The other examples assume `from linreg import *`, and data loaded as `Boston = load_data("Boston")`.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from linreg.datasets import load_data
    from linreg.errors import LinregError, LinregWarning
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

# Each module is imported when one of its names is first used.
_NAMES_IN = {
    "datasets": "load_data",
    "errors": "LinregError LinregWarning",
    "inference.adjustment": "p_adjust",
    "models.comparing": "compare regtable",
    "models.components": "pcr plsr",
    "models.experiments.aov": "aov manova",
    "models.experiments.responses": "MultivariateModel",
    "models.experiments.tukey": "TukeyHSD",
    "models.functions": (
        "Anova anova anova_lm coef confint model_matrix plot predict summarize summary vif"
    ),
    "models.generalized": "GeneralizedModel glm glm_nb",
    "models.knn": "knnreg",
    "models.linear": "LinearModel lm",
    "models.penalized": "glmnet lasso ridge",
    "models.resampling": "boot",
    "models.saving": "load",
    "models.subsets": "bestglm regsubsets",
    "random_stream": "set_seed",
}


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        for module, names in _NAMES_IN.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(f"linreg.{module}"), name))
        raise AttributeError(f"module 'linreg' has no attribute {name!r}")

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """`vars(linreg)` has every public name, whether or not it has been used."""
        for name in __all__:
            getattr(self, name)
        return globals()

    def __dir__(self) -> list[str]:
        """Tab completion offers the public names, and not the layers beneath them."""
        return [*__all__, *(name for name in globals() if name.startswith("__"))]


sys.modules[__name__].__class__ = _Package
