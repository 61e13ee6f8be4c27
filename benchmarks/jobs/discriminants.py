"""Classifiers, from the frame to the share of rows that are predicted to be in the first class."""

from functools import partial

import pandas as pd

from jobs.data import Job, numbers


def classes(n_rows, n_columns):
    data, formula = numbers(n_rows, n_columns)
    return data.assign(y=pd.cut(data["y"], [-99, -0.5, 0.5, 99], labels=list("abc"))), formula


def contenders(ours, estimator, package, theirs):
    fitted = f"{estimator}.fit(x := d.drop(columns='y').to_numpy(), d.y.cat.codes)"
    return {
        "linreg": f"({ours}.predict() == 'a').mean()",
        "scikit-learn": f"({fitted}.predict(x) == 0).mean()",
        f"R {package}": f"{{d$y <- factor(d$y); x <- d[names(d) != 'y']; mean({theirs} == 'a')}}",
    }


def discriminants(name, estimator):
    both = contenders(f"{name}(f, d)", estimator, "MASS", f"predict({name}(f, d))$class")
    return Job(f"{name}, 300,000 x 20", 2, partial(classes, 300_000, 20), both)


def neighbours(n_rows, n_columns):
    estimator = "neighbors.KNeighborsClassifier(5)"
    both = contenders("knn(f, d, k=5)", estimator, "class", "class::knn(x, x, d$y, 5)")
    title = f"knn, {n_rows:,} x {n_columns}"  # each breaks tied votes in its own way
    return Job(title, 1, partial(classes, n_rows, n_columns), both, tolerance=0.3)


JOBS = {
    "lda": discriminants("lda", "discriminant_analysis.LinearDiscriminantAnalysis()"),
    "qda": discriminants("qda", "discriminant_analysis.QuadraticDiscriminantAnalysis()"),
    "naive_bayes": Job(
        "naive_bayes, 50,000 x 20",
        2,
        partial(classes, 50_000, 20),
        contenders(
            "naive_bayes(f, d)", "bayes.GaussianNB()", "e1071", "predict(naiveBayes(f, d), x)"
        ),
        tolerance=1e-3,
    ),
    "knn": neighbours(30_000, 4),
    "knn_wide": neighbours(15_000, 40),
}
