"""Linear mixed models, from the frame to the table of coefficients with its degrees of freedom."""

import numpy as np
import pandas as pd

from jobs.data import Job

INTERCEPTS, WITH_SLOPES = [[0.6]], [[0.9, 0], [0.15, 0.5]]


def simulated(formula, x, **groupings):
    """Each grouping is its rows' codes, and a root of the covariance of its effects."""
    random = np.random.default_rng(len(x))
    data = pd.DataFrame({"x": x, "w": random.normal(size=len(x))})
    y = 1 + 0.5 * x + 0.2 * data.w + random.normal(size=len(x))
    for name, (codes, root) in groupings.items():
        effects = root @ random.normal(size=(len(root), codes.max() + 1))
        y += sum(own[codes] * x**power for power, own in enumerate(effects))
        data[name] = pd.Categorical(codes)
    return data.assign(y=y), formula


def few_rows():
    group, day = np.indices((18, 10)).reshape(2, -1)
    return simulated("y ~ x + (1 + x | g)", 1.0 * day, g=(group, WITH_SLOPES))


def many_groups(n_groups=9000, n_rows=170_000):
    random = np.random.default_rng(n_groups)
    group, x = random.integers(n_groups, size=n_rows), random.normal(size=n_rows)
    return simulated("y ~ x + w + (1 + x | g)", x, g=(group, WITH_SLOPES))


def subjects_by_items():
    subject, item = np.indices((64, 44)).reshape(2, -1)
    formula, x = "y ~ x + (1 + x | subject) + (1 + x | item)", (subject + item) % 2 - 0.5
    return simulated(formula, x, subject=(subject, WITH_SLOPES), item=(item, WITH_SLOPES))


def nested(n_rows=110_000):
    random = np.random.default_rng(n_rows)
    room = np.sort(random.integers(12_000, size=n_rows))
    levels = {"room": room, "school": room // 10, "district": room // 120}
    groupings = {name: (codes, INTERCEPTS) for name, codes in levels.items()}
    formula = "y ~ x + w + (1 | district) + (1 | school) + (1 | room)"
    return simulated(formula, random.normal(size=n_rows), **groupings)


def crossed(n_rows=70_000):
    random = np.random.default_rng(n_rows)
    a, b = ((random.integers(count, size=n_rows), INTERCEPTS) for count in (3000, 1100))
    return simulated("y ~ x + (1 | a) + (1 | b)", random.normal(size=n_rows), a=a, b=b)


# Only linreg and lmerTest give degrees of freedom, so the others do a smaller job.
FITS = {
    "linreg": "lmer(f, d).summary().coefficients.to_numpy()[:, 0]",
    "R lmerTest": "coef(summary(lmer(f, d)))[, 1]",
    "R lme4": "coef(summary(lmer(f, d)))[, 1]",
    "R glmmTMB": "coef(summary(glmmTMB(f, d, REML = TRUE)))$cond[, 1]",
    "glmm": "glmm.fit(d, f, 'gaussian').beta",
}
# The targets are against glmm. Against the fastest of R's three, they are 10, 150, 25, 100 and 15.
JOBS = {
    "lmer-small": Job("180 rows, a random slope", 0.1, few_rows, FITS, 1e-3),
    "lmer-groups": Job("9,000 groups with slopes, 170,000 rows", 2, many_groups, FITS, 1e-3),
    "lmer-items": Job("64 subjects x 44 items, slopes on both", 2, subjects_by_items, FITS, 1e-3),
    "lmer-nested": Job("Three nested levels, 110,000 rows", 2, nested, FITS, 1e-3),
    "lmer-crossed": Job("3,000 x 1,100 crossed, 70,000 rows", 4, crossed, FITS, 1e-3),
}
