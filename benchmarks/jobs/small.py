"""Small fits, whose cost is the number of calls between the formula and the table."""

from jobs.data import Job, book, numbers, with_factors
from jobs.linear import TABLE

WITH_FACTORS = "y ~ x0 * a + x1 + x2 + x3 + b"

JOBS = {
    "tiny": Job("Fit and table, 50 x 3", 2.5, lambda: numbers(50, 3), TABLE),
    "boston": Job("Fit and table, Boston", 2.5, lambda: book("Boston", "medv"), TABLE),
    "factors": Job(
        "Fit and table, 700 rows with factors and an interaction",
        2.5,
        lambda: with_factors(700, 4, WITH_FACTORS, a=3, b=5),
        {name: code for name, code in TABLE.items() if name != "polars-ols"},
    ),
    "printed": Job(
        "Fit and printed summary, Boston",
        2,
        lambda: book("Boston", "medv"),
        {
            "linreg": "(str(s := lm(f, d).summary()), [s.sigma])[1]",
            "R lm": "{capture.output(print(s <- summary(lm(f, d)))); s$sigma}",
            "statsmodels": "(str((m := smf.ols(f, d).fit()).summary()), [m.scale**0.5])[1]",
        },
    ),
    "nested": Job(
        "Two fits and their anova, Boston",
        2.5,
        lambda: book("Boston", "medv"),
        {
            "linreg": "anova(lm('medv ~ lstat + rm', d), lm(f, d)).to_numpy()[1]",
            "R lm": "unlist(anova(lm(medv ~ lstat + rm, d), lm(f, d))[2, ])",
        },
    ),
    "small-logistic": Job(
        "Logistic fit and table, 400 x 6",
        2.5,
        lambda: numbers(400, 6, binary=True),
        {
            "linreg": "glm(f, d, family='binomial').summary().coefficients.to_numpy()[:, 1]",
            "R glm": "coef(summary(glm(f, binomial, d)))[, 2]",
            "R fastglm": "fastglm(model.matrix(f, d), d$y, binomial(), method = 2)$se",
        },
        tolerance=1e-3,
    ),
    "groups": Job(
        "500 fits of 60 rows, by groupby().apply",
        1.5,
        lambda: with_factors(30_000, 3, "y ~ x0 + x1 + x2", g=500),
        {
            "linreg": "d.groupby('g', observed=True).apply(lambda rows: lm(f, rows).coef())['x0']",
            "R lm": "sapply(split(d, d$g), function(rows) coef(lm(f, rows)))['x0', ]",
        },
    ),
}
