"""R's linear-model workflow in Python: R's formulas, R's numbers and R's tables.

>>> from linreg import lm, load_data
>>> lm("medv ~ lstat", load_data("Boston")).coef()
(Intercept)       lstat
 34.5538409  -0.9500494

The other examples assume `from linreg import *`, and data loaded as `Boston = load_data("Boston")`.
"""

# ruff: noqa: F403, F405
import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import TYPE_CHECKING, Any

from linreg.datasets import load_data
from linreg.errors import LinregError, LinregWarning
from linreg.habits import published
from linreg.inference.adjustment import p_adjust
from linreg.kind_table import PUBLIC
from linreg.models.comparing import AIC, BIC, compare, regtable
from linreg.models.linear import LinearModel, lm
from linreg.random_stream import set_seed

if TYPE_CHECKING:  # at run time, `_Package` imports each of these on first use
    from linreg.kinds.classes.discriminants.model import (
        covariances,
        knn,
        lda,
        means,
        naive_bayes,
        prior,
        qda,
        tables,
    )
    from linreg.kinds.classes.regressions.model import brant_test, multinom, polr, zeta
    from linreg.kinds.components.model import loadings, pcr, plsr, scores
    from linreg.kinds.experiments.model import aov, manova, sphericity, summary_aov, summary_lm
    from linreg.kinds.experiments.responses_model import MultivariateModel
    from linreg.kinds.experiments.t_tests import t_test
    from linreg.kinds.experiments.tukey import TukeyHSD
    from linreg.kinds.mixed.generalized.model import glmer
    from linreg.kinds.mixed.linear.model import lmer
    from linreg.kinds.mixed.model import fixef, ranef, ranova, var_corr
    from linreg.kinds.neighbours.model import knnreg
    from linreg.kinds.panels.model import feols, ivreg, wald
    from linreg.kinds.penalized.model import glmnet, lasso, ridge
    from linreg.kinds.smooths.model import gam
    from linreg.kinds.smooths.scatter.model import loess, smooth_spline
    from linreg.kinds.subsets.model import bestglm, regsubsets
    from linreg.kinds.survival.model import cox_zph, coxph, survdiff, survfit
    from linreg.models.functions import *
    from linreg.models.generalized import GeneralizedModel, glm, glm_nb

__all__ = [
    "AIC",
    "BIC",
    "Anova",
    "GeneralizedModel",
    "LinearModel",
    "LinregError",
    "LinregWarning",
    "MultivariateModel",
    "TukeyHSD",
    "add1",
    "alias",
    "anova",
    "anova_lm",
    "aov",
    "augment",
    "avg_predictions",
    "avg_slopes",
    "bestglm",
    "bgtest",
    "boot",
    "boxcox",
    "bptest",
    "brant_test",
    "coef",
    "compare",
    "confint",
    "confusion",
    "contrast",
    "cooks_distance",
    "covariances",
    "covratio",
    "cox_zph",
    "coxph",
    "cv",
    "delta_method",
    "deviance",
    "dfbeta",
    "dfbetas",
    "dffits",
    "diagnose",
    "dispersion_test",
    "drop1",
    "dropped",
    "dwtest",
    "effect_sizes",
    "emmeans",
    "emtrends",
    "feols",
    "fitted",
    "fixef",
    "gam",
    "glance",
    "glm",
    "glm_nb",
    "glmer",
    "glmnet",
    "hatvalues",
    "influence_measures",
    "ivreg",
    "knn",
    "knnreg",
    "knots",
    "lasso",
    "lda",
    "levene_test",
    "linear_hypothesis",
    "lm",
    "lmer",
    "load",
    "load_data",
    "loadings",
    "loess",
    "logLik",
    "manova",
    "means",
    "model_matrix",
    "multinom",
    "naive_bayes",
    "ncv_test",
    "nobs",
    "outlier_test",
    "p_adjust",
    "pairs",
    "pcr",
    "plot",
    "plsr",
    "polr",
    "predict",
    "prior",
    "qda",
    "ranef",
    "ranova",
    "regsubsets",
    "regtable",
    "reset_test",
    "resid",
    "residuals",
    "ridge",
    "robust",
    "roc",
    "rstandard",
    "rstudent",
    "save",
    "score",
    "scores",
    "set_seed",
    "shapiro_test",
    "smooth_spline",
    "sphericity",
    "step",
    "summarize",
    "summary",
    "summary_aov",
    "summary_lm",
    "survdiff",
    "survfit",
    "t_test",
    "tables",
    "tidy",
    "update",
    "var_corr",
    "vcov",
    "vif",
    "wald",
    "zeta",
]
globals().update({name: published(globals()[name]) for name in globals().keys() & __all__})


class _Package(ModuleType):
    """`linreg` itself. It imports what a plain `lm` does not need when its name is asked for.

    A module's own `__getattr__` would hide names from `vars`, and misspellings from type checkers.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'linreg' has no attribute {name!r}")
        module = PUBLIC.get(name, "linreg.models.functions")
        return globals().setdefault(name, published(resolve_name(f"{module}:{name}")))

    def __dir__(self) -> list[str]:
        """Tab completion offers the public names, and not the layers beneath them."""
        return [*__all__, *(name for name in globals() if name.startswith("__"))]

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        """`vars(linreg)` has every name, so that it can serve as a namespace."""
        for name in __all__:
            getattr(self, name)
        return globals()

    def __reduce__(self) -> tuple[Any, ...]:
        """joblib and Dask send a function's modules to their workers, but know only plain ones."""
        return resolve_name, (__name__,)


sys.modules[__name__].__class__ = _Package
