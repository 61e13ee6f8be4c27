"""One awkward table, the ways to cut it up, and the fits and verbs to try on it."""

import pickle
import re
import warnings
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from linreg import Anova, LinregError, LinregWarning, anova, compare, glm, lm

CUTS = (0, 0, 7, 50, 50, 120)


def awkward_table(n=120):
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, n))
    g = rng.choice(["apple", "Banana", "cherry"], n).astype(object)
    g[:7], g[-12::2] = "cherry", "Apricot"  # one level at first, and a new one at the end
    grades = ["low", "mid", "high"]
    return pd.DataFrame(
        {
            "y": 1 + x - z + (g == "apple") + rng.normal(size=n),
            "x": x,
            "z": z,
            "gappy": np.where((np.arange(n) < 7) | (rng.random(n) < 0.1), np.nan, rng.random(n)),
            "w": rng.choice([0, 0.5, 1, 2], n) * (np.arange(n) >= 7),
            "g": g,
            "grade": pd.Categorical(rng.choice(grades, n), grades, ordered=True),
            "flag": rng.random(n) < 0.4,
            "k": rng.integers(1, 5, n),
            "wins": rng.poisson(3, n),
            "answer": np.where(x + rng.logistic(size=n) > 0, "yes", "no"),
            "firm": rng.integers(0, 15, n),
        }
    )


TABLE = awkward_table()


def pieces(table=TABLE, cuts=CUTS):
    return [table.iloc[start:stop] for start, stop in pairwise(cuts)]


class Counted:
    """A function that gives chunks, and counts its calls."""

    def __init__(self, chunks):
        self.chunks, self.passes = chunks, 0

    def __call__(self):
        self.passes += 1
        return iter(self.chunks)


def as_dask(chunks):
    """The chunks just as they are, whatever their dtypes."""
    numbers, meta = range(len(chunks)), chunks[-1].iloc[:0]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda k: chunks[k], numbers, meta=meta, enforce_metadata=False)


def from_csv(folder):
    TABLE.to_csv(folder / "table.csv", index=False)
    dtype = {"grade": TABLE["grade"].dtype}
    return lambda: pd.read_csv(folder / "table.csv", chunksize=50, dtype=dtype)


def from_parquet(folder):
    for number, piece in enumerate(pieces(cuts=CUTS[1:3] + CUTS[4:])):
        piece.to_parquet(folder / f"{number}.parquet", index=True)
    return dd.read_parquet(folder / "*.parquet")


SOURCES = {
    "pandas": lambda folder: Counted(pieces()),
    "polars": lambda folder: Counted([pl.from_pandas(piece) for piece in pieces()]),
    "pyarrow": lambda folder: Counted(
        [pa.RecordBatch.from_pandas(piece, preserve_index=False) for piece in pieces()]
    ),
    "csv": from_csv,
    "lazy": lambda folder: pl.from_pandas(TABLE).lazy(),
    "dask": lambda folder: as_dask(pieces()),
    "parquet": from_parquet,
}


def whole(source_name):
    """The same rows in memory, in the same library."""
    if source_name == "pyarrow":
        return pa.Table.from_pandas(TABLE)
    return pl.from_pandas(TABLE) if source_name in ("polars", "lazy") else TABLE


FITS = {
    "plain": lambda data: lm("y ~ x + z", data),
    "zero weights": lambda data: lm("y ~ x + g", data, weights="w"),
    "aliased": lambda data: lm("y ~ x + z + I(x - 2*z) + flag", data),
    "no intercept": lambda data: lm("y ~ 0 + g + x", data),
    "intercept only": lambda data: lm("y ~ 1", data),
    "offsets": lambda data: lm("y ~ x + offset(z)", data, offset="k / 2"),
    "excluded": lambda data: lm("y ~ x + gappy", data, na_action="exclude"),
    "subset": lambda data: lm("y ~ x + g", data, subset="z > mean(z) - 1 & g != 'apple'"),
    "factors": lambda data: lm("y ~ x * g + grade + factor(k)", data, contrasts={"g": "sum"}),
    "learning": lambda data: lm("y ~ poly(x, 3) + scale(gappy) + I((z - mean(z))^2)", data),
    "nested learning": lambda data: lm("y ~ poly(scale(x), 2) + cut(z, 3)", data),
    "splines": lambda data: lm("y ~ bs(x, df=5) + ns(z, df=3)", data),
    "relevel": lambda data: lm("y ~ relevel(g, 'cherry') + x", data),
    "text response": lambda data: glm("answer ~ x + flag", data, family="binomial"),
    "cbind": lambda data: glm("cbind(wins, k) ~ x + g", data, family="binomial"),
    "quasi": lambda data: glm(
        "wins ~ gappy + z", data, family="quasipoisson", offset="log(k)", weights="w"
    ),
    "HC3": lambda data: lm("y ~ x + g", data, weights="w").robust("HC3"),
    "clustered": lambda data: lm("y ~ x + gappy", data).robust(cluster="firm"),
    "HAC": lambda data: lm("y ~ x + gappy", data).robust("HAC", lag=9),
}

NUMBERS = ("nobs", "rank", "deviance", "null_deviance", "sigma", "aic", "bic")

VERBS = {
    "numbers": lambda fit, data: pd.Series({name: getattr(fit, name) for name in NUMBERS}),
    "summary": lambda fit, data: fit.summary().coefficients,
    "anova": lambda fit, data: anova(fit),
    "anova of two": lambda fit, data: anova(fit, fit.update("~ . + firm")),
    "Anova II": lambda fit, data: Anova(fit),
    "Anova III": lambda fit, data: Anova(fit, type=3),
    "confint": lambda fit, data: fit.confint(parm=fit.coef().index[-1]),
    "vif": lambda fit, data: fit.vif(),
    "drop1": lambda fit, data: fit.drop1(),
    "add1": lambda fit, data: fit.add1("~ . + firm + I(firm^2)"),
    "update": lambda fit, data: fit.update("~ . + firm", subset="k > 1").coef(),
    "step": lambda fit, data: fit.step("~ . + gappy").coef(),
    "cv": lambda fit, data: fit.cv(3).by_fold,
    "cv by column": lambda fit, data: fit.cv("k").by_fold,
    "compare": lambda fit, data: compare(fit, fit.update("~ . + firm")),
    "predict frame": lambda fit, data: fit.predict(TABLE[:20], interval="confidence"),
    "predict chunks": lambda fit, data: fit.predict(data, se_fit=True, type="response"),
    "fitted": lambda fit, data: fit.fitted(),
    "residuals": lambda fit, data: fit.residuals("pearson"),
    "hatvalues": lambda fit, data: fit.hatvalues(),
    "rstudent": lambda fit, data: fit.rstudent(),
    "cooks_distance": lambda fit, data: fit.cooks_distance(),
    "dfbetas": lambda fit, data: fit.dfbetas(),
    "outlier_test": lambda fit, data: fit.outlier_test(),
    "bptest": lambda fit, data: pd.Series([fit.bptest().statistic]),
    "augment": lambda fit, data: fit.augment(),
    "dropped": lambda fit, data: fit.dropped(),
    "model_matrix": lambda fit, data: fit.model_matrix(),
    "pickle": lambda fit, data: pickle.loads(pickle.dumps(fit)).residuals(),
}


def outcome(verb, fit, data):
    """The result, or the words in which it was refused."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinregWarning)
        try:
            result = VERBS[verb](fit, data)
            return result.compute() if isinstance(result, dd.DataFrame | dd.Series) else result
        except LinregError as error:
            return str(error)


def assert_same(found, expected):
    if isinstance(found, str) or isinstance(expected, str):
        assert re.sub(r"In chunk .*?: ", "", str(found)) == str(expected)
        return
    pd.testing.assert_frame_equal(
        pd.DataFrame(found),
        pd.DataFrame(expected),
        rtol=1e-7,
        atol=1e-9,
        check_index_type=False,
        check_column_type=False,
    )


def assert_same_fit(found, expected):
    assert found.nobs == expected.nobs
    assert_same(found.coef(), expected.coef())
    assert_same(found.vcov(), expected.vcov())
