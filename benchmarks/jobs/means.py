"""Marginal means and their comparisons, with the fit included."""

from jobs.data import Job, with_factors


def compared(method, adjust):
    return {
        "linreg": f"lm(f, d).emmeans('g').contrast('{method}', adjust='{adjust}')['upper']",
        "R emmeans": f"summary(contrast(emmeans(lm(f, d), 'g'), '{method}', adjust = '{adjust}'), "
        "infer = TRUE)$upper.CL",
    }


JOBS = {
    "tukey": Job(
        "All pairs of 40 levels with Tukey's adjustment, 2,000 rows",
        2,
        lambda: with_factors(2_000, 2, "y ~ g + x0 + x1", g=40),
        compared("pairwise", "tukey"),
        tolerance=0.01,  # R's quantile has about four digits, and some bounds are near zero
    ),
    "dunnett": Job(
        "Seven levels against a control by the multivariate t, 400 rows",
        2,
        lambda: with_factors(400, 2, "y ~ g + x0 + x1", g=8),
        compared("trt.vs.ctrl", "mvt"),
        tolerance=0.05,  # R's quantile is random
    ),
    "dunnett-many": Job(
        "399 levels against a control, 4,000 rows",
        1,
        lambda: with_factors(4_000, 1, "y ~ g + x0", g=400),
        {"linreg": compared("trt.vs.ctrl", "mvt")["linreg"]},
    ),
    "emmeans": Job(
        "Marginal means over three other factors, 100,000 rows",
        2,
        lambda: with_factors(100_000, 2, "y ~ g * a + b + c + x0", g=6, a=4, b=20, c=20),
        {
            "linreg": "lm(f, d).emmeans('g')['upper']",
            "R emmeans": "summary(suppressMessages(emmeans(lm(f, d), 'g')))$upper.CL",
        },
    ),
}
