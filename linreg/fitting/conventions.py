"""Where R treats lm and glm differently: default tests, layouts and words, side by side.

A gaussian glm has the estimates of an lm, yet `drop1` shows its "Deviance" and a chi-squared test
where the lm has "RSS" and F. So these go with the kind of fit, and not with its family.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

from linreg.arrays import Floats
from linreg.labels import ResidualStyle


@dataclass(frozen=True, kw_only=True)
class Conventions:
    residuals: str  # the default type
    reference_df: Callable[[float], float]  # for a robust or studentized statistic: t, or z

    tests: tuple[str, ...]  # that `anova`, `drop1` and `add1` take
    usual_test: str  # of `drop1`, `add1` and `linear_hypothesis`
    comparison: tuple[str, tuple[str, ...]]  # the title and columns of `anova` of several fits
    single_terms: tuple[str, ...]  # the columns of `drop1` and `step` that only this kind shows

    marginal_test: str  # the default of car's `Anova`
    tests_of_intercept: tuple[str, ...]  # those under which its Type III has the intercept
    f_by_pearson: bool  # its F test takes the error from Pearson's residuals

    pearson_name: str  # what `diagnose` calls their sum of squares
    # For a curve that no one predictor explains: the advice, and the next step if there is no plot.
    remedy_for_curve: tuple[str, tuple[str, ...]]
    plots: ResidualStyle

    def shown(self, columns: dict[str, Floats]) -> dict[str, Floats]:
        return {name: values for name, values in columns.items() if name in self.single_terms}

    def deviance_columns(self, deviances: Floats, changes: Floats) -> dict[str, Floats]:
        return self.shown({"Sum of Sq": changes, "RSS": deviances, "Deviance": deviances})


LM = Conventions(
    residuals="response",
    reference_df=lambda df: df,
    tests=("F", "Chisq"),
    usual_test="F",
    comparison=("Analysis of Variance Table", ("Res.Df", "RSS", "Df", "Sum of Sq")),
    single_terms=("Sum of Sq", "RSS"),
    marginal_test="F",
    tests_of_intercept=("F", "LR", "Wald"),
    f_by_pearson=False,
    pearson_name="the RSS",
    remedy_for_curve=("transform the response", ("reset_test",)),
    plots=ResidualStyle(),
)
GLM = Conventions(
    residuals="deviance",
    reference_df=lambda df: inf,
    tests=("F", "Chisq", "Rao"),
    usual_test="Chisq",
    comparison=("Analysis of Deviance Table", ("Resid. Df", "Resid. Dev", "Df", "Deviance")),
    single_terms=("Deviance", "LRT", "scaled dev."),
    marginal_test="LR",
    tests_of_intercept=("Wald",),
    f_by_pearson=True,
    pearson_name="Pearson's statistic",
    remedy_for_curve=("try another link", ("add1", "~ .^2")),
    plots=ResidualStyle(
        fitted="Linear predictor",
        residuals="Pearson residuals",
        weighted_residuals="Pearson residuals",
        standardized="Std. Pearson residuals",
        qq="Std. deviance residuals",
        response="Working response",
        robust=False,
    ),
)
LIKELIHOOD = replace(GLM, tests=("Chisq",), tests_of_intercept=())  # for any other kind
