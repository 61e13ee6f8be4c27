"""How often diagnose() raises an alarm on sound models, and how often it finds a planted fault.

python benchmarks/false_alarms.py [--repeats 1000]
"""

import argparse
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

from linreg import LinregWarning, glm, lm

FORMULA = "y ~ a + b + c + g"
CLEAN_SIZES = [30, 100, 1_000, 10_000, 100_000, 1_000_000]
FAULTY_SIZES = [30, 100, 1_000, 10_000]


def predictors(rng, n):
    """Two normal columns with a correlation of 0.5, a uniform one, and three equal groups."""
    a = rng.normal(size=n)
    return pd.DataFrame(
        {
            "a": a,
            "b": 0.5 * a + 0.75**0.5 * rng.normal(size=n),
            "c": rng.uniform(-2, 2, n),
            "g": pd.Categorical.from_codes(rng.permutation(n) % 3, ["p", "q", "r"]),
        }
    )


def mean(data):
    return 1 + data.a - 0.5 * data.b + 0.5 * data.c + 0.5 * (data.g == "q")


def linear(errors=lambda rng, data: rng.normal(size=len(data)), changed=lambda rng, data: data):
    def fit(rng, n):
        data = changed(rng, predictors(rng, n))
        return lm(FORMULA, data.assign(y=mean(data) + errors(rng, data)))

    return fit


def weighted(rng, n):
    data = predictors(rng, n).assign(w=rng.uniform(0.5, 2, n))
    return lm(FORMULA, data.assign(y=mean(data) + rng.normal(0, data.w**-0.5)), weights="w")


def clustered(rng, n):
    """Twenty clusters, each with one value of `a` and half of the errors' variance."""
    data = predictors(rng, n).assign(id=np.arange(n) % 20)
    data["a"], shock = rng.normal(size=(2, 20))[:, data.id]
    return lm(FORMULA, data.assign(y=mean(data) + rng.normal(shock))).robust(cluster="id")


def generalized(family, response):
    def fit(rng, n):
        data = predictors(rng, n)
        return glm(FORMULA, data.assign(y=response(rng, mean(data) / 2)), family=family)

    return fit


def first_row(data):
    return np.arange(len(data)) == 0


CLEAN = {
    "lm": linear(),
    "lm, weighted": weighted,
    "lm, 20 clusters": clustered,
    "Poisson": generalized("poisson", lambda rng, eta: rng.poisson(np.exp(eta))),
    "logistic": generalized("binomial", lambda rng, eta: rng.binomial(1, expit(eta - 0.5))),
}
FAULTS = {
    ("non-linearity", "0.5 a² left out"): linear(lambda rng, d: rng.normal(0.5 * d.a**2)),
    ("correlated errors", "AR(1) of 0.5"): linear(
        lambda rng, d: lfilter([1], [1, -0.5], rng.normal(size=len(d)))
    ),
    ("non-constant variance", "SD of exp(0.4 c)"): linear(
        lambda rng, d: rng.normal(0, np.exp(0.4 * d.c))
    ),
    ("outliers", "one row off by 7 SD"): linear(lambda rng, d: rng.normal(7 * first_row(d))),
    ("high leverage", "one row with a = 25, off the fit by 10 SD"): linear(
        lambda rng, d: rng.normal(10 * first_row(d)),
        lambda rng, d: d.assign(a=d.a.mask(first_row(d), 25)),
    ),
    ("collinearity", "correlation of 0.98"): linear(
        changed=lambda rng, d: d.assign(b=rng.normal(d.a, 0.2))
    ),
    ("non-normality", "exponential errors"): linear(lambda rng, d: rng.exponential(size=len(d))),
    ("dispersion", "Poisson fit to twice the variance"): generalized(
        "poisson", lambda rng, eta: rng.negative_binomial(np.exp(eta), 0.5)
    ),
    ("separation", "y decided by the predictors"): generalized(
        "binomial", lambda rng, eta: 1 * (eta > 0.5)
    ),
}


def alarms(fit, n, repeats):
    """The share of fits on which each check, and any check, finds a problem."""
    rng, counts = np.random.default_rng(n), Counter()
    for _ in range(repeats):
        problems = fit(rng, n).diagnose().problems
        counts.update(problems + ["any"] * bool(problems))
    return Counter({check: count / repeats for check, count in counts.items()})


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=1000, help="fewer are run on large data")
    repeats = parser.parse_args().repeats
    warnings.simplefilter("ignore", LinregWarning)

    show("Rows", "Fits", *CLEAN)
    for n in CLEAN_SIZES:
        count = max(min(repeats, repeats * 3_000 // n), repeats // 100, 1)
        rates = [alarms(fit, n, count)["any"] for fit in CLEAN.values()]
        show(f"{n:,}", f"{count:,}", *(f"{rate:.1%}" for rate in rates))
    print()
    show("Check", "Fault", *(f"{n:,} rows" for n in FAULTY_SIZES))
    for (check, fault), fit in FAULTS.items():
        rates = [alarms(fit, n, max(repeats // 10, 1))[check] for n in FAULTY_SIZES]
        show(check, fault, *(f"{rate:.0%}" for rate in rates))


if __name__ == "__main__":
    main()
