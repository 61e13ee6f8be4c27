"""Large generalized linear models."""

import numpy as np

from jobs.data import Job, counts, numbers


def overdispersed(n_rows, n_columns, theta=2):
    data, formula = numbers(n_rows, n_columns)
    random = np.random.default_rng(n_rows)
    means = np.exp(0.5 + 0.3 * data["y"]) * random.gamma(theta, 1 / theta, n_rows)
    return data.assign(y=1.0 * random.poisson(means)), formula


def fits(family, smf_name):
    """The slopes. glum is timed without standard errors, which the others compute."""
    return {
        "linreg": f"glm(f, d, family='{family}').summary().coefficients.to_numpy()[1:, 0]",
        "R glm": f"coef(summary(glm(f, {family}, d)))[-1, 1]",
        "R fixest": f"coeftable(feglm(f, d, {family}(), vcov = 'iid'))[-1, 1]",
        "R fastglm": f"coef(fastglm(model.matrix(f, d), d$y, {family}(), method = 2))[-1]",
        "statsmodels": f"(m := smf.{smf_name}(f, d).fit(disp=0), m.pvalues, m.params[1:])[-1]",
        "glum": f"glum.GeneralizedLinearRegressor(family='{family}', alpha=0)"
        ".fit(d.drop(columns='y'), d['y']).coef_",
    }


JOBS = {
    "logistic": Job(
        "Logistic fit, 800,000 x 17",
        4,
        lambda: numbers(800_000, 17, binary=True),
        fits("binomial", "logit"),
        tolerance=1e-2,
    ),
    "poisson": Job(
        "Poisson fit, 800,000 x 14",
        4,
        lambda: counts(800_000, 14),
        fits("poisson", "poisson"),
        tolerance=1e-2,
    ),
    "negative-binomial": Job(
        "Negative binomial fit, 250,000 x 12",
        3,
        lambda: overdispersed(250_000, 12),
        {
            "linreg": "glm_nb(f, d).summary().coefficients.to_numpy()[1:, 0]",
            "R fixest": "coeftable(fenegbin(f, d, vcov = 'iid'))[2:13, 1]",
        },
    ),
    "logistic-anova": Job(
        "Logistic fit and Anova, 150,000 x 12",
        20,
        lambda: numbers(150_000, 12, binary=True),
        {
            "linreg": "glm(f, d, family='binomial').Anova()['LR Chisq']",
            "R car": "Anova(glm(f, binomial, d))[['LR Chisq']]",
        },
    ),
    "logistic-step": Job(
        "Logistic step, 20,000 x 24",
        40,
        lambda: numbers(20_000, 24, n_effects=10, binary=True),
        {
            "linreg": "glm(f, d, family='binomial').step().coef()",
            "R step": "coef(step(glm(f, binomial, d), trace = 0))",
        },
    ),
}
