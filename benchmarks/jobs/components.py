"""Regression on components, with 10-fold cross-validation."""

from jobs.data import Job, book, numbers


def validated(function):
    return {
        "linreg": f"{function}(f, d, scale=True).cv(10, seed=set_seed(1)).error",
        "R pls": f"{{set.seed(1); m <- {function}(f, data = d, scale = TRUE, validation = 'CV'); "
        "c(m$validation$PRESS0, m$validation$PRESS) / nrow(d)}",
    }


JOBS = {
    "pcr": Job("pcr with cv, 50,000 x 40", 30, lambda: numbers(50_000, 40), validated("pcr")),
    "plsr": Job("plsr with cv, Hitters", 2, lambda: book("Hitters", "Salary"), validated("plsr")),
}
