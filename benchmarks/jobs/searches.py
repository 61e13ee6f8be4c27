"""Subset searches, step and cross-validation."""

from jobs.data import Job, book, numbers


def exhaustive(nvmax):
    return {
        "linreg": f"regsubsets(f, d, nvmax={nvmax}).summary().rss",
        "R leaps": f"summary(regsubsets(f, d, nvmax = {nvmax}, really.big = TRUE))$rss",
    }


JOBS = {
    "hitters": Job(
        "Exhaustive search, Hitters", 2, lambda: book("Hitters", "Salary"), exhaustive(19)
    ),
    "noise": Job(
        "Exhaustive search, 90 columns of noise up to size 5",
        2,
        lambda: numbers(400, 90, correlation=0, n_effects=0),
        exhaustive(5),
    ),
    "subsets": Job(
        "Exhaustive search, 40 correlated predictors",
        10,
        lambda: numbers(500, 40, correlation=0.6, n_effects=12),
        exhaustive(40),
    ),
    "forward": Job(
        "Forward search, 120 x 3,000, ten steps",
        0.1,
        lambda: (numbers(120, 3000, n_effects=10)[0], "y ~ ."),
        {
            "linreg": "regsubsets(f, d, method='forward', nvmax=10).summary().rss",
            "NumPy loop": "bare.forward_search(d.drop(columns='y').to_numpy(), d['y'], 10)",
        },
    ),
    "step": Job(
        "step, 4,000 x 45",
        90,
        lambda: numbers(4_000, 45, n_effects=12),
        {"linreg": "lm(f, d).step().coef()", "R step": "coef(step(lm(f, d), trace = 0))"},
    ),
    "cv": Job(
        "10-fold cv, 120,000 x 18",
        40,
        lambda: numbers(120_000, 18),
        {
            "linreg": "[lm(f, d).cv(np.arange(len(d)) % 10).error]",
            "R loop": "{fold <- (seq_len(nrow(d)) - 1) %% 10; sum(sapply(0:9, function(k) "
            "sum((d$y[fold == k] - predict(lm(f, d[fold != k, ]), d[fold == k, ]))^2))) / nrow(d)}",
        },
    ),
}
