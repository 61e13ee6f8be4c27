"""Regression on components, with 10-fold cross-validation."""

from jobs.data import Job, book, numbers
from jobs.penalized import wide


def validated(function, as_matrix=False):
    """R's formulas are slow with thousands of terms, so it may be handed a matrix."""
    model = "y ~ data.matrix(d[names(d) != 'y'])" if as_matrix else "f"
    return {
        "linreg": f"{function}(f, d, scale=True).cv(10, seed=set_seed(1)).error",
        "R pls": f"{{set.seed(1); m <- {function}({model}, data = d, scale = TRUE, "
        "validation = 'CV'); c(m$validation$PRESS0, m$validation$PRESS) / nrow(d)}",
    }


JOBS = {
    "pcr": Job("pcr with cv, 50,000 x 40", 30, lambda: numbers(50_000, 40), validated("pcr")),
    "plsr": Job("plsr with cv, Hitters", 2, lambda: book("Hitters", "Salary"), validated("plsr")),
    "plsr-wide": Job("plsr with cv, 200 x 5,000", 2, wide, validated("plsr", as_matrix=True)),
}
