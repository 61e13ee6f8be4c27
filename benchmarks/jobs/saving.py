"""Fit, save, load, and read the coefficients back."""

from jobs.data import Job, book, numbers

_PATH = "(path := __import__('tempfile').gettempdir() + '/linreg-benchmark')"
ROUND_TRIP = {
    "linreg": f"lm(f, d).save({_PATH}) or load(path).coef()",
    "R saveRDS": "{p <- tempfile(); saveRDS(lm(f, d), p, compress = FALSE); "
    "m <- readRDS(p); unlink(p); coef(m)}",
}

JOBS = {
    "save": Job("lm, saved and loaded, Boston", 2, lambda: book("Boston", "medv"), ROUND_TRIP),
    "save-large": Job(
        "lm, saved and loaded, 500,000 x 20", 2, lambda: numbers(500_000, 20), ROUND_TRIP
    ),
}
