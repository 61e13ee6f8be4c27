"""Additive models whose smoothness is chosen from the data, with their summaries."""

from functools import partial

import numpy as np
import pandas as pd

from jobs.data import Job


def four_curves(n_rows):
    """The test functions of Gu and Wahba (1991), of which the last is flat."""
    random = np.random.default_rng(n_rows)
    a, b, c, d = random.uniform(size=(4, n_rows))
    bumps = 0.2 * c**11 * (10 * (1 - c)) ** 6 + 10 * (10 * c) ** 3 * (1 - c) ** 10
    y = 2 * np.sin(np.pi * a) + np.exp(2 * b) + bumps + random.normal(0, 2, n_rows)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": y}), "y ~ s(a) + s(b) + s(c) + s(d)"


JOBS = {
    "gam": Job(
        "gam with four smooths and its summary, 450 rows",
        2,
        partial(four_curves, 450),
        {"linreg": "gam(f, d).summary().smooths['edf']", "R mgcv": "summary(gam(f, data = d))$edf"},
        tolerance=1e-3,
    ),
    # bam rounds the predictors, so it gives the same answer only roughly.
    "gam_large": Job(
        "gam with four smooths by REML and its summary, 400,000 rows",
        3,
        partial(four_curves, 400_000),
        {
            "linreg": "gam(f, d, method='REML').summary().smooths['edf'][:3]",
            "R mgcv": "summary(bam(f, data = d, discrete = TRUE))$edf[1:3]",
        },
        tolerance=1e-2,
    ),
}
