"""Cox regression and the log-rank test, from the frame to the test statistics."""

import numpy as np

from jobs.data import Job, numbers, with_factors


def follow_up(n_rows, n_columns):
    """Whole days over three years, so that each has hundreds of tied events."""
    data, random = numbers(n_rows, n_columns)[0], np.random.default_rng(n_rows)
    event = random.exponential(500 * np.exp(-0.5 * data.pop("y")))
    end = random.uniform(0, 1095, n_rows)
    formula = "Surv(time, status) ~ " + " + ".join(data)
    return data.assign(time=np.ceil(np.minimum(event, end)), status=1.0 * (event < end)), formula


def arms(n_rows, n_arms):
    """No two times are tied."""
    data, random = with_factors(n_rows, 1, "", arm=n_arms)[0], np.random.default_rng(n_arms)
    event, end = random.exponential(np.exp(data["y"] / 10)), random.uniform(0, 3, n_rows)
    data = data.assign(time=np.minimum(event, end), status=1.0 * (event < end))
    return data, "Surv(time, status) ~ arm"


JOBS = {
    "coxph": Job(
        "coxph and its table, 300,000 x 12, many ties",
        4,
        lambda: follow_up(300_000, 12),
        {
            "linreg": "coxph(f, d).summary().coefficients['z']",
            "lifelines": "lifelines.CoxPHFitter().fit(d, 'time', 'status').summary['z']",
            "R survival": "coef(summary(coxph(f, d)))[, 'z']",
        },
        tolerance=1e-3,  # lifelines stops early
    ),
    "survdiff": Job(
        "survdiff, 200,000 rows in 12 arms",
        2,
        lambda: arms(200_000, 12),
        {"linreg": "survdiff(f, d).statistic", "R survival": "survdiff(f, d)$chisq"},
    ),
}
