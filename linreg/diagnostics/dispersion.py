"""Test whether counts vary as much as a Poisson or binomial fit assumes.

With small counts Pearson's statistic moves with the estimates, and its chi-squared test is wrong.
Farrington (1996) takes from each squared Pearson residual r² its regression on r, which mends that.
For a Poisson fit that leaves ((y - mu)² - y) / mu, the score for a variance of phi * mu.
"""

import numpy as np
from scipy import special

from linreg.arrays import Floats
from linreg.design.matrix import ModelMatrix
from linreg.diagnostics.influence import influence_of
from linreg.diagnostics.results import HypothesisTest, directed
from linreg.errors import LinregError
from linreg.fitting.generalized.families import prior_weights
from linreg.fitting.generalized.fit import GeneralizedFit

SMALL_VARIANCE = 0.3  # of a count; such rows are weighted down, or one stray event would decide
MIN_DF = 0.9  # below it the statistic is too discrete for a chi-squared


def dispersion_test(fit: GeneralizedFit, alternative: str) -> HypothesisTest:
    family = fit.family
    if family.estimates_dispersion or family.estimates_theta:
        raise LinregError(
            f"The {family.name} family estimates the dispersion, so there is no assumption to "
            "test. dispersion_test() is for a glm of the poisson or binomial family."
        )
    fit.require_residual_df("The dispersion test")
    influence = influence_of(fit)

    def sums(matrix: ModelMatrix) -> Floats:
        """The centred score, its second and third cumulants, and the rows that are not 0 or 1."""
        rows = influence(matrix.counted())
        y, weights, mu = rows.matrix.frame.y, prior_weights(rows.matrix.frame), rows.values.mean
        r, variance = rows.pearson, weights * family.variance(mu)
        skewness = (1 - 2 * mu * family.is_binomial) / np.sqrt(variance)
        pairs = 1 - family.is_binomial / np.maximum(weights, 1)  # 1 - 1/m for m trials
        a = np.minimum(variance / SMALL_VARIANCE, 1)  # the row's weight in the score
        df = pairs * rows.leverage.one_minus_hat
        score = a * (r * (r - skewness) - 1 + pairs * rows.hatvalues)
        third = a**3 * df * (16 * pairs - 8 + 4 * skewness**2)
        return np.sum([score, 2 * a * a * df, third, y * (1 - y) != 0], axis=1)

    score, second, third, n_not_binary = fit.data.reduce(sums)
    if family.is_binomial and not n_not_binary:
        raise LinregError("A response of two values cannot show over- or underdispersion.")
    # The reference is the chi-squared with the same skewness, which for large counts is Pearson's.
    df = 8 * second**3 / max(third, second) ** 2 if second > 0 else 0.0
    if df < MIN_DF:
        raise LinregError("The expected counts are too small to show over- or underdispersion.")
    scaled = max(df + score * np.sqrt(2 * df / second), 0)
    p_value, relation = directed(alternative, special.chdtrc(df, scaled), special.chdtr(df, scaled))
    claim = f"true dispersion is {relation} 1"
    title, estimate = "Dispersion test", fit.pearson_dispersion
    return HypothesisTest(fit, title, "dispersion", estimate, p_value, alternative=claim)
