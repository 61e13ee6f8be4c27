"""Regressions of five classes: multinom to its first slope, and polr to its standard error."""

from functools import partial

import numpy as np
import pandas as pd

from jobs.data import Job, numbers


def five_classes(n_rows, n_columns, ordered):
    data, formula = numbers(n_rows, n_columns)
    random, x = np.random.default_rng(n_rows), data.drop(columns="y")
    slopes = random.normal(size=(n_columns, 5)) / np.sqrt(n_columns)
    eta = (x - x.mean()).to_numpy() @ slopes
    if ordered:
        codes = np.searchsorted([-1.5, -0.5, 0.5, 1.5], eta[:, 0] + random.logistic(size=n_rows))
    else:
        codes = (eta + random.gumbel(size=eta.shape)).argmax(axis=1)
    return data.assign(y=pd.Categorical.from_codes(codes, list("abcde"), ordered)), formula


def scikit_learn(solver):
    model = f"linear_model.LogisticRegression(C=np.inf, solver={solver!r}, max_iter=1000)"
    return f"np.diff({model}.fit(d.drop(columns='y').to_numpy(), d.y.cat.codes).coef_[:2, 0])"


JOBS = {
    "multinom": Job(
        "multinom, 200,000 x 12, five classes",
        3,
        partial(five_classes, 200_000, 12, False),
        {
            "linreg": "multinom(f, d).coef().loc['b', ['x0']]",
            "scikit-learn": scikit_learn("lbfgs"),
            "scikit-learn, Newton": scikit_learn("newton-cholesky"),
            "R nnet": "coef(multinom(f, d, trace = FALSE))['b', 'x0']",
        },
        tolerance=0.02,  # the peers stop short of the maximum
    ),
    "polr": Job(
        "polr and its table, 200,000 x 12",
        25,
        partial(five_classes, 200_000, 12, True),
        {
            "linreg": "polr(f, d).summary().coefficients.loc[['x0'], 'Std. Error']",
            "R ordinal": "coef(summary(clm(f, data = d)))['x0', 2]",
            "R MASS": "coef(summary(polr(f, d, Hess = TRUE)))['x0', 2]",
        },
        tolerance=1e-3,
    ),
}
