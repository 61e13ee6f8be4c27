"""Regression on components, with 10-fold cross-validation."""

from jobs.data import Job, book, numbers
from jobs.penalized import wide


def validated(function):
    return {
        "linreg": f"{function}(f, d, scale=True).cv(10, seed=set_seed(1)).error",
        "R pls": f"{{set.seed(1); m <- {function}(f, data = d, scale = TRUE, validation = 'CV'); "
        "c(m$validation$PRESS0, m$validation$PRESS) / nrow(d)}",
    }


# R is handed a matrix, since its formulas are slow with thousands of terms. All the components are
# fitted, but only the first are compared, since R stops at 179.
WIDE_PLSR = {
    "linreg": validated("plsr")["linreg"] + ".iloc[:11]",
    "R pls": "{set.seed(1); m <- plsr(d$y ~ data.matrix(d[names(d) != 'y']), scale = TRUE, "
    "validation = 'CV'); c(m$validation$PRESS0, m$validation$PRESS)[1:11] / nrow(d)}",
}

JOBS = {
    "pcr": Job("pcr with cv, 50,000 x 40", 30, lambda: numbers(50_000, 40), validated("pcr")),
    "plsr": Job("plsr with cv, Hitters", 2, lambda: book("Hitters", "Salary"), validated("plsr")),
    "plsr-wide": Job("plsr with cv, 200 x 5,000", 2, wide, WIDE_PLSR),
}
