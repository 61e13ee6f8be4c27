"""Average slopes, with the fit included."""

from jobs.data import Job, numbers, with_factors

JOBS = {
    "avg-slopes": Job(
        "Average slopes of a logistic fit, 50,000 x 8",
        20,
        lambda: numbers(50_000, 8, binary=True),
        {
            "linreg": "glm(f, d, family='binomial').avg_slopes()['SE']",
            "R marginaleffects": "avg_slopes(glm(f, binomial, d), newdata = d)$std.error",
        },
        tolerance=1e-2,  # R's errors come from forward differences
    ),
    # The target is half a second.
    "avg-slopes-levels": Job(
        "Average slopes with a factor of 2,000 levels, 20,000 rows",
        1,
        lambda: with_factors(20_000, 2, "y ~ x0 + x1 + g", g=2000),
        {"linreg": "lm(f, d).avg_slopes()['SE']"},
    ),
}
