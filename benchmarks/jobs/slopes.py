"""Average slopes, with the fit included."""

from jobs.data import Job, numbers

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
}
