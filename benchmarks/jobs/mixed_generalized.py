"""Logistic mixed models, from the frame to the table of coefficients."""

import numpy as np
import pandas as pd

from jobs.data import Job


def many_groups(n_groups=1800, n_rows=80_000):
    random = np.random.default_rng(n_groups)
    group = random.integers(n_groups, size=n_rows)
    x = random.normal(size=(3, n_rows))
    eta = -0.5 + [0.5, -0.3, 0.2] @ x + 0.8 * random.normal(size=n_groups)[group]
    data = pd.DataFrame({"x1": x[0], "x2": x[1], "x3": x[2], "g": pd.Categorical(group)})
    y = 1.0 * (eta + random.logistic(size=n_rows) > 0)
    return data.assign(y=y), "y ~ x1 + x2 + x3 + (1 | g)"


def subjects_by_items(n_subjects=76, n_items=62):
    random = np.random.default_rng(n_subjects)
    subject, item = np.indices((n_subjects, n_items)).reshape(2, -1)
    x = (subject + item) % 2 - 0.5
    eta = 0.4 + 0.6 * x
    for codes, root in ((subject, [[0.9, 0], [0.15, 0.5]]), (item, [[0.6, 0], [-0.1, 0.4]])):
        intercepts, slopes = root @ random.normal(size=(2, codes.max() + 1))
        eta += intercepts[codes] + slopes[codes] * x
    data = pd.DataFrame({"x": x, "subject": pd.Categorical(subject), "item": pd.Categorical(item)})
    y = 1.0 * (eta + random.logistic(size=len(x)) > 0)
    return data.assign(y=y), "y ~ x + (1 + x | subject) + (1 + x | item)"


FITS = {
    "linreg": "glmer(f, d, 'binomial').summary().coefficients.to_numpy()[:, 0]",
    "R lme4": "coef(summary(glmer(f, d, binomial)))[, 1]",
    "R glmmTMB": "coef(summary(glmmTMB(f, d, binomial)))$cond[, 1]",
    "glmm": "glmm.fit(d, f, 'binomial').beta",
}
# The targets are against glmm. Against the faster of R's two, they are 100 and 10.
JOBS = {
    "glmer-groups": Job("Logistic, 1,800 groups, 80,000 rows", 2, many_groups, FITS, 1e-2),
    "glmer-crossed": Job("Logistic, 76 x 62 crossed with slopes", 4, subjects_by_items, FITS, 1e-2),
}
