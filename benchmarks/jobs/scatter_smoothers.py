"""Smoothing splines and local regression, from the frame to the printout and the fitted curve."""

import numpy as np
import pandas as pd

from jobs.data import Job


def curve(n_rows):
    random = np.random.default_rng(n_rows)
    x = random.gamma(4, size=n_rows)
    return pd.DataFrame({"x": x, "y": 5 + np.sin(x) + random.normal(size=n_rows)}), "y ~ x"


def surface(n_rows):
    random = np.random.default_rng(n_rows)
    x, z = random.normal(size=(2, n_rows))
    y = 5 + np.sin(x) * z + random.normal(size=n_rows)
    return pd.DataFrame({"x": x, "z": z, "y": y}), "y ~ x + z"


def contenders(ours, theirs):
    return {
        "linreg": f"(repr(m := {ours}), m.fitted()[:5])[1]",
        "R stats": f"{{m <- {theirs}; capture.output(m); fitted(m)[1:5]}}",
    }


# R stops its search early, and interpolates its loess surface, so the answers differ a little.
JOBS = {
    "smooth_spline": Job(
        "smooth_spline, 100,000 rows",
        5,
        lambda: curve(100_000),
        contenders("smooth_spline(f, d)", "smooth.spline(d$x, d$y)"),
        tolerance=1e-3,
    ),
    "loess": Job(
        "loess of one predictor, 20,000 rows",
        5,
        lambda: curve(20_000),
        contenders("loess(f, d)", "loess(f, d)"),
        tolerance=2e-2,
    ),
    "loess-surface": Job(
        "loess of two predictors, 5,000 rows",
        2,
        lambda: surface(5_000),
        {
            "linreg": "(repr(m := loess(f, d)), m.fitted().quantile([0.25, 0.5, 0.75]))[1]",
            "R stats": "{m <- loess(f, d); capture.output(m); quantile(fitted(m), 1:3 / 4)}",
        },
        tolerance=2e-2,
    ),
}
