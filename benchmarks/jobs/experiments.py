"""Repeated measures, and many responses at once."""

import numpy as np
import pandas as pd

from jobs.data import Job


def repeated_measures(n_subjects, n_times=5):
    rng = np.random.default_rng(0)
    subject, time = np.divmod(np.arange(n_subjects * n_times), n_times)
    factors = {"subject": subject, "time": time, "group": subject % 3}
    y = rng.normal(size=n_subjects)[subject] + time / 10 + rng.normal(size=len(time))
    data = pd.DataFrame(factors).astype("category").assign(y=y)
    return data, "y ~ group * time + Error(subject / time)"


def many_responses(n_rows, n_responses):
    """The responses are all the columns but the first four."""
    values = np.random.default_rng(0).normal(size=(n_rows, 4 + n_responses))
    names = [*(f"x{j}" for j in range(4)), *(f"y{j}" for j in range(n_responses))]
    return pd.DataFrame(values, columns=names), "Y ~ x0 + x1 + x2 + x3"


STRATA = "aov(f, d).anova()['Sum Sq']"

JOBS = {
    "strata": Job(
        "Repeated measures, 200 subjects x 5",
        2,
        lambda: repeated_measures(200),
        {
            "linreg": STRATA,
            "R aov": "unlist(lapply(summary(aov(f, d)), function(s) s[[1]][['Sum Sq']]))",
        },
    ),
    # R would need a matrix of 50,000 by 50,000. The target is a second.
    "subjects": Job(
        "Repeated measures, 10,000 subjects x 5",
        1,
        lambda: repeated_measures(10_000),
        {"linreg": STRATA},
    ),
    # Ten times the rows may take twelve times as long.
    "more-subjects": Job(
        "Repeated measures, 100,000 subjects x 5",
        1,
        lambda: repeated_measures(100_000),
        {"linreg": STRATA},
    ),
    "responses": Job(
        "Fit and table, 3,000 responses on 200 rows",
        2,
        lambda: many_responses(200, 3000),
        {
            "linreg": "(lambda Y: lm(f, d).tidy()['std.error'])(d.iloc[:, 4:])",
            "R lm": "{d$Y <- as.matrix(d[-(1:4)]); "
            "c(sapply(summary(lm(f, d)), function(s) coef(s)[, 2]))}",
            "R lm by hand": "{d$Y <- as.matrix(d[-(1:4)]); m <- lm(f, d); "
            "se <- sqrt(outer(diag(chol2inv(m$qr$qr)), deviance(m) / m$df.residual)); "
            "p <- 2 * pt(-abs(coef(m) / se), m$df.residual); c(se)}",
        },
    ),
    "manova": Job(
        "MANOVA, 100,000 rows and 6 responses",
        2,
        lambda: (
            many_responses(100_000, 6)[0],
            "cbind(y0, y1, y2, y3, y4, y5) ~ x0 + x1 + x2 + x3",
        ),
        {
            "linreg": "manova(f, d).summary()['Pillai'][:4]",
            "R manova": "summary(manova(f, d))$stats[1:4, 2]",
        },
    ),
    "aov": Job(
        "Factorial aov and its table, 60 rows",
        2,
        lambda: (repeated_measures(12)[0], "y ~ group * time"),
        {
            "linreg": "aov(f, d).summary()['Sum Sq']",
            "R aov": "summary(aov(f, d))[[1]][['Sum Sq']]",
        },
    ),
}
