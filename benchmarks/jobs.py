"""The jobs that peers.py times: the data, and what each contender runs to get the same numbers.

A Python contender is an expression in `d` (the frame) and `f` (the formula). One whose name starts
with "R" is an R expression in the same two names.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg import load_data


@dataclass(frozen=True)
class Job:
    title: str
    target: float  # times as fast as the fastest peer
    make: Callable[[], tuple[pd.DataFrame, str]]
    contenders: dict[str, str]


def numbers(n_rows, n_columns, correlation=0.3, n_effects=None, binary=False):
    random = np.random.default_rng([n_rows, n_columns])
    x = np.sqrt(1 - correlation) * random.normal(size=(n_columns, n_rows))
    x += np.sqrt(correlation) * random.normal(size=n_rows)
    slopes = random.normal(size=n_columns) / np.sqrt(n_columns)
    slopes[n_effects or n_columns :] = 0
    y = slopes @ x + (random.logistic if binary else random.normal)(size=n_rows)
    data = pd.DataFrame({f"x{j}": column + j for j, column in enumerate(x)})
    return data.assign(y=1.0 * (y > 0) if binary else y), "y ~ " + " + ".join(data)


def with_factors(n_rows, n_columns, formula, **n_levels):
    data, random = numbers(n_rows, n_columns)[0], np.random.default_rng(n_rows)
    for name, count in n_levels.items():
        codes = random.integers(count, size=n_rows)
        data[name] = pd.Categorical.from_codes(codes, [f"l{i:03}" for i in range(count)])
        data["y"] += random.normal(size=count)[codes]
    return data, formula


def book(name, response):
    data = load_data(name).dropna()
    return data, f"{response} ~ " + " + ".join(data.columns.drop(response))


TABLE = {
    "linreg": "np.sort(lm(f, d).summary().coefficients.to_numpy()[:, 1])",
    "R lm": "sort.int(coef(summary(lm(f, d)))[, 2], method = 'quick')",
    "R fixest": "sort.int(coeftable(feols(f, d, vcov = 'iid'))[, 2], method = 'quick')",
    "statsmodels": "(m := smf.ols(f, d).fit(), m.pvalues, np.sort(m.bse))[-1]",
    "pyfixest": "np.sort(pf.feols(f, d, vcov='iid').tidy()['Std. Error'])",
}
SLOPES = "y ~ x0 + x1 + x2 + x3 + x4"

JOBS = {
    "boston": Job("Fit and coefficient table, Boston", 2, lambda: book("Boston", "medv"), TABLE),
    "factors": Job(
        "The same, 700 rows with factors and an interaction",
        2,
        lambda: with_factors(700, 4, "y ~ x0 * a + x1 + x2 + x3 + b", a=3, b=5),
        TABLE,
    ),
    "tall": Job("The same, 1,000,000 x 20", 4, lambda: numbers(1_000_000, 20), TABLE),
    "wide": Job("The same, 100,000 x 200", 2.5, lambda: numbers(100_000, 200), TABLE),
    "levels": Job(
        "1,000,000 rows, 5 numbers and a 500-level factor (the peers absorb it)",
        1,
        lambda: with_factors(1_000_000, 5, f"{SLOPES} + g", g=500),
        {
            "linreg": "lm(f, d).summary().coefficients.to_numpy()[1:6, 1]",
            "R fixest": f"coeftable(feols({SLOPES} | g, d, vcov = 'iid'))[, 2]",
            "pyfixest": f"pf.feols('{SLOPES} | g', d, vcov='iid').se()",
        },
    ),
    "anova": Job(
        "Fit and Type II Anova, 250,000 rows with interactions",
        5,
        lambda: with_factors(250_000, 3, "y ~ a * b + x0 * a + x1 + x2", a=4, b=5),
        {
            "linreg": "np.sort(lm(f, d).Anova()['Sum Sq'])",
            "R car": "sort(Anova(lm(f, d))[['Sum Sq']])",
            "statsmodels": "np.sort(sm.stats.anova_lm(smf.ols(f, d).fit(), typ=2)['sum_sq'])",
        },
    ),
    "influence": Job(
        "Fit, Cook's distance and rstudent, 800,000 x 15",
        5,
        lambda: numbers(800_000, 15),
        {
            "linreg": "[(m := lm(f, d)).cooks_distance().max(), m.rstudent().max()]",
            "R lm": "{m <- lm(f, d); c(max(cooks.distance(m)), max(rstudent(m)))}",
        },
    ),
    "hc3": Job(
        "Fit and HC3, same size",
        4,
        lambda: numbers(800_000, 15),
        {
            "linreg": "np.diag(lm(f, d).robust('HC3').vcov())",
            "R sandwich": "diag(vcovHC(lm(f, d), type = 'HC3'))",
            "statsmodels": "smf.ols(f, d).fit(cov_type='HC3').bse ** 2",
            "pyfixest": "pf.feols(f, d, vcov='HC3').se() ** 2",
        },
    ),
    "predict": Job(
        "Fit and prediction intervals, same size",
        4,
        lambda: numbers(800_000, 15),
        {
            "linreg": "lm(f, d).predict(d, interval='prediction')['upr'].head(50)",
            "R lm": "predict(lm(f, d), d, interval = 'prediction')[1:50, 'upr']",
            "statsmodels": "smf.ols(f, d).fit().get_prediction(d).conf_int(obs=True)[:50, 1]",
        },
    ),
    "logistic": Job(
        "Logistic fit, 800,000 x 17",
        2,
        lambda: numbers(800_000, 17, binary=True),
        LOGISTIC := {
            "linreg": "glm(f, d, family='binomial').summary().coefficients['Estimate']",
            "R glm": "coef(summary(glm(f, binomial, d)))[, 1]",
            "R fixest": "coeftable(feglm(f, d, binomial(), vcov = 'iid'))[, 1]",
            "statsmodels": "(m := smf.logit(f, d).fit(disp=0), m.pvalues, m.params)[-1]",
        },
    ),
    "logistic-tall": Job(
        "Logistic fit, 1,000,000 x 20", 2, lambda: numbers(1_000_000, 20, binary=True), LOGISTIC
    ),
    "hitters": Job(
        "Exhaustive regsubsets, Hitters",
        1,
        lambda: book("Hitters", "Salary"),
        SUBSETS := {
            "linreg": "regsubsets(f, d).summary().cp",
            "R leaps": "summary(regsubsets(f, d, nvmax = ncol(d) - 1))$cp",
        },
    ),
    "subsets": Job(
        "Exhaustive regsubsets, 40 correlated predictors",
        10,
        lambda: numbers(500, 40, correlation=0.6, n_effects=12),
        SUBSETS,
    ),
    "step": Job(
        "step, 4,000 x 45",
        20,
        lambda: numbers(4_000, 45, n_effects=12),
        {"linreg": "lm(f, d).step().coef()", "R step": "coef(step(lm(f, d), trace = 0))"},
    ),
    "cv": Job(
        "10-fold cv, 120,000 x 18",
        10,
        lambda: numbers(120_000, 18),
        {
            "linreg": "[lm(f, d).cv(np.arange(len(d)) % 10).error]",
            "R loop": "{fold <- (seq_len(nrow(d)) - 1) %% 10; sum(sapply(0:9, function(k) "
            "sum((d$y[fold == k] - predict(lm(f, d[fold != k, ]), d[fold == k, ]))^2))) / nrow(d)}",
        },
    ),
}
