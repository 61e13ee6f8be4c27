"""Ridge and lasso paths with 10-fold cross-validation."""

from jobs.data import Job, book, numbers


def cross_validated(title, target, make, alpha=1, family="gaussian"):
    """R is handed a matrix, since its formulas are slow with thousands of terms."""
    contenders = {
        "linreg": f"[glmnet(f, d, alpha={alpha}, family='{family}')"
        ".cv(np.arange(len(d)) % 10).error.min()]",
        "R glmnet": "min(cv.glmnet(data.matrix(d[names(d) != all.vars(f)[1]]), d[[all.vars(f)[1]]],"
        f" alpha = {alpha}, family = '{family}', foldid = (seq_len(nrow(d)) - 1) %% 10 + 1)$cvm)",
    }
    return Job(title, target, make, contenders, tolerance=1e-2)  # glmnet stops short of the minimum


def wide(n_rows=200, n_columns=5_000):
    data = numbers(n_rows, n_columns, n_effects=10)[0]
    data["y"] += data["x0"] - data["x1"] + 1
    return data, "y ~ ."


JOBS = {
    "lasso": cross_validated("Lasso with cv, 100,000 x 100", 10, lambda: numbers(100_000, 100)),
    "lasso-wide": cross_validated("Lasso with cv, 250 x 4,000", 2, lambda: wide(250, 4_000)),
    "lasso-small": cross_validated("Lasso with cv, Hitters", 1, lambda: book("Hitters", "Salary")),
    "ridge-wide": cross_validated("Ridge with cv, 200 x 5,000", 1, wide, alpha=0),
    "lasso-logistic": cross_validated(
        "Logistic lasso with cv, 10,000 x 50",
        2,
        lambda: numbers(10_000, 50, n_effects=20, binary=True),
        family="binomial",
    ),
}
