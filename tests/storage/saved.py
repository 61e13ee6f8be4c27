"""Fits of every kind, and a way to ask one everything."""

import pickle
import warnings

import numpy as np
import pandas as pd

import linreg
from linreg import LinregError, aov, glm, glm_nb, lasso, lm, pcr, plsr, regsubsets, ridge


def table(n=120, seed=1):
    rng = np.random.default_rng(seed)
    row = np.arange(n)
    data = pd.DataFrame(
        {
            "x": rng.uniform(1, 9, n).round(3),
            "z": rng.normal(size=n).round(3),
            "w": rng.uniform(0.5, 2, n).round(2),
            "g": np.array(["b", "a", "ç"])[row % 3],
            "h": pd.Categorical.from_codes(rng.integers(3, size=n), ["lo", "mid", "hi"], True),
            "k": rng.choice([4, 6, 100_000], n),
            "flag": rng.random(n) < 0.5,
            "long": 10**17 + rng.integers(3, size=n),
            "site": np.char.add("s", (row % 12).astype(str)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(400, size=n), "D"),
            "wait": pd.to_timedelta(rng.integers(9000, size=n), "s"),
            "quarter": pd.PeriodIndex.from_ordinals(200 + rng.integers(3, size=n), freq="Q"),
            "patient": [f"SECRET{i}" for i in row],
        },
        index=[f"HIDDEN{i}" for i in row],
    )
    data["stamp"] = (data["day"] + data["wait"]).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")
    data["wave"] = data["quarter"].dt.to_timestamp()
    data["band"] = pd.cut(data["z"], [-9, -0.5, 0.5, 9])
    data["y"] = (5 + 0.5 * data["x"] + (data["g"] == "a") + rng.normal(size=n)).round(3)
    data["count"] = rng.negative_binomial(2, 2 / (2 + data["x"]))
    data["answer"] = np.where(rng.random(n) < data["x"] / 10, "yes", "no")
    data["gappy"] = data["z"].mask(row % 17 == 3) ** 2
    return data


def bent(values):
    return np.sqrt(values + 1)


def with_constants(data):
    power, knots, start, unused = 2, [3, 6], pd.Timestamp("2020-06-01"), "SECRET"  # noqa: F841
    return lm("y ~ I(z^power) + bs(x, knots = knots) + I(day > start) + sin(pi * w)", data)


def in_chunks(data):
    return lambda: (data[start : start + 50] for start in range(0, len(data), 50))


FUNCTIONS = {"bent": bent}
OWN_CONTRAST = pd.DataFrame({"ab": [1, -1, 0], "rest": [1, 1, -2]}, index=["a", "b", "ç"])
FITS = {
    "lm": lambda d: lm("y ~ x * g + z", d),
    "glm": lambda d: glm("answer ~ x + g", d, family="binomial"),
    "glm_nb": lambda d: glm_nb("count ~ x + g + offset(log(w))", d),
    "aov": lambda d: aov("y ~ g * flag", d),
    "aov_strata": lambda d: aov("y ~ g * flag + Error(site)", d),
    "lasso": lambda d: lasso("y ~ x + z + g", d),
    "lasso_binomial": lambda d: lasso("answer ~ x + z + g", d, family="binomial"),
    "pcr": lambda d: pcr("y ~ x + z + g", d, scale=True),
    "plsr": lambda d: plsr("y ~ x + z + g", d, ncomp=2),
    "transforms": lambda d: lm(
        "log(y) ~ poly(x, 2) + ns(z, 3) + scale(w) + cut(count, 3) + I(gappy - median(gappy)) + "
        "relevel(factor(g), 'b') + cr(as.numeric(wait), df = 3, constraints = 'center')",
        d,
    ),
    "levels": lambda d: lm(
        "y ~ g + h + factor(k) + flag + factor(long) + factor(quarter) + band", d,
        contrasts={"g": OWN_CONTRAST, "band": "sum"},
    ),
    "times": lambda d: lm("y ~ g + stamp + wait + factor(wave)", d),
    "constants": with_constants,
    "own_function": lambda d: lm("y ~ bent(x) + g", d),
    "nested": lambda d: lm("y ~ g + site + x", d),
    "clustered": lambda d: lm("y ~ x + g + site", d, weights="w").robust(cluster="site"),
    "chosen_columns": lambda d: regsubsets("y ~ poly(x, 3) + g + z", d).model(2),
    "quasi": lambda d: glm("count ~ x + g", d, family="quasi(link = 'log', variance = 'mu')"),
}  # fmt: skip
MORE_FITS = {
    "HC3": lambda d: lm("y ~ x * g", d).robust(),
    "Newey-West": lambda d: lm("y ~ x + g", d).robust(lag=2),
    "two ways": lambda d: glm("count ~ x + g", d, family="poisson").robust(cluster="site + h:k"),
    "arrays": lambda d: lm("y ~ x + g", d, weights=d["w"], offset=d["z"].to_numpy()).robust(
        cluster=d["site"]
    ),
    "subset": lambda d: lm("y ~ poly(x, 2) + g", d, subset="z > mean(z)", offset="w"),
    "excluded": lambda d: lm("y ~ gappy + g", d, na_action="exclude"),
    "dot": lambda d: lm("y ~ . - patient - gappy", d[["y", "x", "g", "patient", "gappy"]]),
    "step": lambda d: lm("y ~ x + g + gappy + z", d).step(),
    "chunks": lambda d: lm("y ~ poly(x, 2) + g + h + day", in_chunks(d)),
    "glm in chunks": lambda d: glm("y ~ x + g", in_chunks(d), family="Gamma", link="log"),
    "trials": lambda d: glm("cbind(count, k) ~ x + g", d, family="quasibinomial"),
    "given theta": lambda d: glm("count ~ x + g", d, family="negative.binomial(2)"),
    "separated": lambda d: glm("I(x > 5) ~ x + g", d, family="binomial"),
    "aliased": lambda d: lm("y ~ x + I(2 * x) + g", d),
    "no intercept": lambda d: lm("y ~ 0 + g + x", d, weights="count"),
    "mean": lambda d: lm("y ~ 1", d),
    "nothing": lambda d: lm("y ~ 0", d),
    "few df": lambda d: lm("y ~ x + g", d.reset_index(drop=True), subset="2:8"),
    "no df": lambda d: lm("y ~ x + z + w + g", d, subset="1:4"),
    "positions": lambda d: lm("y ~ as.numeric(h) + I(h > 'lo'):x + C(g, Treatment('b'))", d),
    "wide ridge": lambda d: ridge("y ~ site * x + g", d, subset="1:20", lambdas=[1, 0.1]),
    "lasso in chunks": lambda d: lasso("y ~ x + z + g - 1", in_chunks(d), weights="w"),
}
NEW = table(7, seed=2).assign(count=3)


def _at_a_lambda(fit):
    return fit.coef(fit.lambdas[1]).round(6)


WITHOUT_ROWS = {
    "print": str,
    "summary": lambda fit: str(fit.summary()),
    "coef": lambda fit: fit.coef(),
    "predict": lambda fit: fit.predict(NEW),
    "intervals": lambda fit: fit.predict(NEW, interval="confidence", se_fit=True, type="response"),
    "new responses": lambda fit: fit.predict(NEW, interval="prediction", weights=2),
    "terms": lambda fit: fit.predict(NEW, type="terms"),
    "vcov": lambda fit: fit.vcov(),
    "Wald": lambda fit: fit.confint(method="wald"),
    "hypothesis": lambda fit: fit.linear_hypothesis(np.eye(len(fit.coef()))[:1]),
    "emmeans": lambda fit: fit.emmeans("g", type="response"),
    "pairs": lambda fit: str(fit.emmeans("g").pairs()),
    "emtrends": lambda fit: fit.emtrends(var="x"),
    "regtable": lambda fit: str(linreg.regtable(fit)),
    "tidy": lambda fit: fit.tidy(),
    "glance": lambda fit: fit.glance(),
    "knots": lambda fit: str(fit.knots()),
    "a lambda": _at_a_lambda,
    "interpolated": lambda fit: fit.coef(0.0123, exact=False),
}
OF_LM = {
    "anova": lambda fit: fit.anova(),
    "Anova": lambda fit: fit.Anova(),
    "Anova 3": lambda fit: fit.Anova(3),
    "drop1": lambda fit: fit.drop1(),
}
WITH_ROWS = {
    **{
        verb: lambda fit, verb=verb: getattr(fit, verb)()
        for verb in [
            "residuals",
            "fitted",
            "model_matrix",
            "dropped",
            "hatvalues",
            "augment",
            "confint",
            "vif",
        ]
    },
    "robust": lambda fit: fit.robust("HC1").vcov(),
    "clusters": lambda fit: fit.robust(cluster="g").vcov(),
    "update": lambda fit: fit.update("~ . + x:g").coef(),
    "add1": lambda fit: fit.add1("~ . + x:g"),
    "step": lambda fit: fit.step().coef(),
    "cv": lambda fit: fit.cv(3).error,
    "boot": lambda fit: fit.boot(5),
    "bptest": lambda fit: str(fit.bptest()),
    "dwtest": lambda fit: str(fit.dwtest()),
    "diagnose": lambda fit: str(fit.diagnose()),
    "weighted means": lambda fit: fit.emmeans("~ 1", weights="cells"),
    "slopes": lambda fit: fit.avg_slopes("x"),
    "nested": lambda fit: fit.anova(fit),
    "any lambda": lambda fit: fit.coef(fit.lambdas[1] * 0.99),
}


OF_A_PATH = {"a lambda", "interpolated", "any lambda"}
OF_A_REGRESSION = {
    *OF_LM, "intervals", "new responses", "vcov", "Wald", "hypothesis", "emmeans", "pairs",
    "emtrends", "tidy", "glance", "hatvalues", "augment", "confint", "vif", "robust", "clusters",
    "update", "add1", "step", "boot", "bptest", "dwtest", "diagnose", "weighted means", "slopes",
    "nested",
}  # fmt: skip
GAPS = {
    "PenalizedModel": OF_A_REGRESSION,
    "ComponentModel": OF_A_REGRESSION | OF_A_PATH | {"terms"},
}


def verbs_of(fit, verbs):
    """Without those that this kind of fit is known to lack."""
    gaps = GAPS.get(type(fit).__name__, OF_A_PATH)
    return {name: verb for name, verb in verbs.items() if name not in gaps}


def answer(verb, fit):
    """The result, or the refusal. Any other error fails the test."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", linreg.LinregWarning)
        try:
            return verb(fit)
        except LinregError as error:
            return error


def assert_same(found, expected, what):
    if isinstance(expected, pd.DataFrame | pd.Series) and type(found) is type(expected):
        assert found.equals(expected), what
        assert str(found) == str(expected), what
    else:
        assert repr(found) == repr(expected), what


def pickled(fit):
    return pickle.loads(pickle.dumps(fit))
