"""The one table by which the core reaches a kind of model, which is imported only when needed."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from linreg.errors import LinregError

# The public names that each kind defines, by module.
_DEFINES = {
    "models.generalized": "GeneralizedModel glm glm_nb",
    "kinds.classes.discriminants.model": "covariances knn lda means naive_bayes prior qda tables",
    "kinds.classes.regressions.model": "brant_test multinom polr zeta",
    "kinds.components.model": "loadings pcr plsr scores",
    "kinds.experiments.model": "aov manova sphericity summary_aov summary_lm",
    "kinds.experiments.responses_model": "MultivariateModel",
    "kinds.experiments.t_tests": "t_test",
    "kinds.experiments.tukey": "TukeyHSD",
    "kinds.mixed.generalized.model": "glmer",
    "kinds.mixed.linear.model": "lmer",
    "kinds.mixed.model": "fixef ranef ranova var_corr",
    "kinds.neighbours.model": "knnreg",
    "kinds.panels.model": "feols ivreg wald",
    "kinds.penalized.model": "glmnet lasso ridge",
    "kinds.smooths.model": "gam",
    "kinds.smooths.scatter.model": "loess smooth_spline",
    "kinds.subsets.model": "bestglm regsubsets",
    "kinds.survival.model": "cox_zph coxph survdiff survfit",
}
PUBLIC = {name: f"linreg.{at}" for at, names in _DEFINES.items() for name in names.split()}
# The class that users hold, by the fit's `function`. A file names the first row of its class.
KINDS = {
    "lm": "linreg.models.linear:LinearModel",
    "glm": "linreg.models.generalized:GeneralizedModel",
    "glm_nb": "linreg.models.generalized:GeneralizedModel",
    "aov": "linreg.kinds.experiments.model:AovModel",
    "aov_strata": "linreg.kinds.experiments.strata_model:StratifiedModel",
    "glmer": "linreg.kinds.mixed.generalized.model:GeneralizedMixedModel",
    "lmer": "linreg.kinds.mixed.linear.model:LinearMixedModel",
    "glmnet": "linreg.kinds.penalized.model:PenalizedModel",
    "gam": "linreg.kinds.smooths.model:GamModel",
    "gam_fixed": "linreg.kinds.smooths.fixed.model:BackfittedModel",
    "lda": "linreg.kinds.classes.discriminants.model:LdaModel",
    "qda": "linreg.kinds.classes.discriminants.model:QdaModel",
    "naive_bayes": "linreg.kinds.classes.discriminants.model:NaiveBayesModel",
    "multinom": "linreg.kinds.classes.regressions.model:MultinomialModel",
    "polr": "linreg.kinds.classes.regressions.model:OrdinalModel",
    "coxph": "linreg.kinds.survival.model:CoxModel",
    "pcr": "linreg.kinds.components.model:ComponentModel",
    "plsr": "linreg.kinds.components.model:ComponentModel",
    "feols": "linreg.kinds.panels.model:FeolsModel",
    "ivreg": "linreg.kinds.panels.model:IvregModel",
    "smooth_spline": "linreg.kinds.smooths.scatter.model:SplineModel",
}
# What `lm` and its model take from a kind. Only the data can tell if there are several responses.
FUNCTIONS = {
    "model_for": "linreg.kinds.experiments.model:model_for",
    "effect_sizes": "linreg.kinds.experiments.effect_sizes:effect_sizes",
    # What `emmeans` and `avg_slopes` take for a fit that has a `class_link`.
    "mean_probabilities": "linreg.kinds.classes.regressions.effects:mean_probabilities",
    "ClassCounterfactuals": "linreg.kinds.classes.regressions.effects:ClassCounterfactuals",
}
# For each kind whose formulas have rules of their own, the `Dialect` that reads them from a file.
DIALECTS = {
    "lmer": "linreg.kinds.mixed.terms:MIXED",
    "aov": "linreg.kinds.experiments.error_term:AOV",
    "aov_strata": "linreg.kinds.experiments.error_term:AOV",
    "glmer": "linreg.kinds.mixed.terms:MIXED",
    "coxph": "linreg.kinds.survival.terms:SURVIVAL",
    "feols": "linreg.kinds.panels.terms:FEOLS",
    "ivreg": "linreg.kinds.panels.terms:IVREG",
    "gam": "linreg.kinds.smooths.dialect:GAM",
    "gam_fixed": "linreg.kinds.smooths.dialect:GAM",
    **dict.fromkeys(("glmnet", "pcr", "plsr"), "linreg.formula.dialect:WIDE"),
}
# What other models say of such terms: what each is for, and the functions that take it, if any.
# No column that a user could compute stands in for one, so nothing else is suggested.
SYNTAX = {
    "Error": ("strata of errors", "aov() and manova()"),
    "(|)": ("random effects", "lmer() and glmer()"),
    "|": ("absorbed effects or instruments", "feols() and ivreg()"),
    "Surv": ("models of censored times", "coxph(), survfit() and survdiff()"),
    "strata": ("stratified or conditional likelihoods", "coxph()"),
    **dict.fromkeys(("s", "lo"), ("penalized or local smooths", "gam()")),
    **dict.fromkeys(("te", "ti", "t2", "pspline"), ("tensor products or P-splines", "")),
    **dict.fromkeys(("Surv2", "Hist", "tt"), ("multi-state or time-varying hazards", "")),
    **dict.fromkeys(("re", "random"), ("random effects", "lmer() and glmer(), written (1 | g)")),
    "frailty": ("random effects in a Cox model", ""),
    **dict.fromkeys(("fe", "absorb"), ("absorbed effects", "feols(), written y ~ x | g")),
}


def refusal_of(syntax: str, written: str, remark: str = "") -> LinregError:
    purpose, takers = SYNTAX[syntax]
    where = f"and belongs in {takers}" if takers else "which linreg does not have"
    return LinregError(f"{written} is for {purpose}, {where}.{remark}")


@cache
def import_kinds() -> None:
    for module in PUBLIC.values():
        resolve_name(module)


@cache
def from_kind(function: str) -> Any:
    return resolve_name(FUNCTIONS[function])


def model_class(kind: str) -> Any:
    return resolve_name(KINDS[kind])


def record_class(kind: str) -> Any:
    """What has the kind's `written` and `read`. `_RECORD` may name it, to put off its import."""
    record = model_class(kind)._RECORD
    return resolve_name(record) if isinstance(record, str) else record
