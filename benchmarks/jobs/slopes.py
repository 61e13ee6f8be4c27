"""Average slopes, with the fit included."""

from jobs.data import Job, numbers, with_factors

CONTENDERS = {
    "linreg": "glm(f, d, family='binomial').avg_slopes().sort_values(['term', 'contrast'])['SE']",
    "R marginaleffects": "with(avg_slopes(glm(f, binomial, d), newdata = d), "
    "std.error[order(term, contrast, method = 'radix')])",
}


def curved():
    data, formula = with_factors(50_000, 4, "y ~ x0 * g + poly(x1, 2) + x2 + x3 + h", g=4, h=3)
    return data.assign(y=1.0 * (data["y"] > data["y"].median())), formula


JOBS = {
    "avg-slopes": Job(
        "Average slopes of a logistic fit, 50,000 x 8",
        20,
        lambda: numbers(50_000, 8, binary=True),
        CONTENDERS,
        tolerance=1e-2,  # R's errors come from forward differences
    ),
    "avg-slopes-factors": Job(
        "The same with two factors, an interaction and a polynomial", 20, curved, CONTENDERS, 1e-2
    ),
}
