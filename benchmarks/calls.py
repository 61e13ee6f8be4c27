"""Time every public call, and show how its time grows: python benchmarks/calls.py [PATTERN]

The first column is for a pandas frame of 30,000 rows, 12 numbers and a factor of 40 levels. Each
other column changes one thing, and gives the time as a multiple of the first. A dash is a call that
refuses data in chunks. Every run gets a new copy of the frame and new fits, made before the clock
starts. It needs a Unix, whose alarm stops a run that takes too long.
"""

import argparse
import io
import re
import signal
import tempfile
import time
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import polars as pl
from jobs.data import with_factors
from matplotlib import pyplot
from tabulate import tabulate

import linreg

PUBLIC = {name: getattr(linreg, name) for name in linreg.__all__}
BASE = {"n_rows": 30_000, "n_columns": 12, "n_levels": 40, "given_as": "pandas"}
CHANGES = {
    "ms": {},
    "Rows x 10": {"n_rows": 300_000},
    "Columns x 10": {"n_columns": 120},
    "Levels x 10": {"n_levels": 400},
    "polars": {"given_as": "polars"},
    "6 chunks": {"given_as": "chunks"},
}
ENOUGH, TOO_LONG = 0.1, 4  # seconds: to spend on repeating a run, and for one run

# `x` is the sum of all the numbers, and `few` of the first six.
MADE = {
    "f": "f'y ~ {x} + g'",
    "logistic": "f'yes ~ {x} + g'",
    "m": "lm(f, d)",
    "smaller": "lm('y ~ x0 + x1 + g', d)",
    "positive": "lm(f'exp(y / 4) ~ {x} + g', d)",
    "several": "lm(f'cbind(y, w, count) ~ {x} + g', d)",
    "b": "glm(logistic, d, family='binomial')",
    "b6": "glm(f'yes ~ {few}', d, family='binomial')",
    "saved": "m.save(path) or path",
}
CALLS = """
lm(f, d)
lm(f"y ~ {x} + text", d)
lm(f + " + gaps", d)
lm(f, d, weights="w", subset="x0 > 0")
lm(f + " + I(x0 + x1)", d)
lm(f + " + g:x0", d)
lm("y ~ poly(x0, 4) + log(w)", d)
lm("y ~ bs(x0, df=6) + ns(x1, df=4)", d)
lm("y ~ cut(x0, 5) * scale(x1)", d)
model_matrix(f, d)
repr(m.summary())
summarize(m)
m.confint()
m.tidy(), m.glance()
m.augment()
m.residuals()
m.predict(one_row)
m.predict(d, interval="prediction")
m.predict(d, type="terms")
m.anova()
anova(smaller, m)
m.Anova()
m.drop1()
smaller.add1(f)
m.linear_hypothesis("x0 = x1")
m.delta_method("x0 / x1")
m.effect_sizes()
m.emmeans("g")
m.emtrends("g", var="x0")
m.emmeans("g").contrast("trt.vs.ctrl")
TukeyHSD(m)
m.avg_slopes()
m.avg_predictions("g")
m.robust("HC3")
m.robust(cluster="id")
m.robust(cluster="g + id")
m.robust("HAC", lag=4)
str(regtable(smaller, m))
m.save(path)
load(saved)
load(saved, data=d)
m.vif()
lm(f + " + I(x0 + x1)", d).alias()
m.cooks_distance()
m.dfbetas()
m.influence_measures()
m.outlier_test()
m.bptest()
m.ncv_test()
m.dwtest()
m.bgtest()
m.reset_test()
lm("y ~ g", d).levene_test()
positive.boxcox()
m.diagnose()
drawn(m.plot())
drawn(m.plot("fit", "x0"))
m.step()
m.cv()
m.cv("loo")
m.boot(20)
boot(d, lambda d, rows: np.mean(d["y"].to_numpy()[rows]), 20)
compare(smaller, m)
regsubsets(f, d, method="forward").cv()
regsubsets(f"y ~ {x}", d, nvmax=4)
bestglm(f"y ~ {few} + g", d)
ridge(f, d).cv()
lasso(f, d).cv()
lasso(f"yes ~ {few}", d, family="binomial")
pcr(f, d, ncomp=10).cv()
plsr(f, d, ncomp=10).cv()
knnreg("y ~ x0 + x1", d).fitted()
aov(f"y ~ {x} + Error(g)", d).summary()
lm(f"cbind(y, w, count) ~ {x} + g", d).tidy()
several.Anova()
glm(logistic, d, family="binomial")
glm(f"count ~ {x} + g", d, family="poisson")
glm_nb(f"count ~ {x} + g", d)
repr(b.summary())
b.avg_slopes("x0")
b.confusion(), b.roc()
b.diagnose()
b6.Anova()
b6.confint()
b6.cv()
b6.step()
bestglm(f"yes ~ {few}", d, family="binomial")
""".strip().splitlines()


class TooLong(BaseException):
    """Not an Exception, which a chunked fit would report as its chunk's."""


def stop(*_):
    raise TooLong


def drawn(figure):
    figure.savefig(io.BytesIO())
    pyplot.close(figure)


def setting(n_rows, n_columns, n_levels, given_as):
    """The names that all runs share, and a function that gives each run its data."""
    data, random = with_factors(n_rows, n_columns, "", g=n_levels)[0], np.random.default_rng(0)
    data = data.assign(
        w=random.uniform(1, 2, n_rows),
        id=random.integers(n_rows // 10, size=n_rows),
        text=data["g"].astype(str),
        gaps=np.where(random.random(n_rows) < 0.05, np.nan, random.random(n_rows)),
        yes=1.0 * (data["y"] / 2 > random.logistic(size=n_rows)),
        count=random.negative_binomial(3, 3 / (3 + np.exp(data["y"] / 4))),
    )

    def fresh():
        if given_as == "chunks":
            chunks = [data.iloc[rows] for rows in np.array_split(np.arange(n_rows), 6)]
            return lambda: iter(chunks)
        return pl.from_pandas(data) if given_as == "polars" else data.copy()

    x, few = (" + ".join(f"x{j}" for j in range(count)) for count in (n_columns, 6))
    return {"x": x, "few": few, "one_row": data.head(1), "drawn": drawn, "np": np}, fresh


def prepared(text, names):
    """The code, once the fits that it names have been made."""
    code = compile(text, "call", "eval")
    for name in code.co_names:
        if name in MADE and name not in names:
            names[name] = eval(prepared(MADE[name], names), names)
    return code


def seconds(call, shared, fresh, clock):
    """The least of a few runs."""
    times, began = [], clock()
    while clock() - began < ENOUGH:
        names = PUBLIC | shared | {"d": fresh()}
        code = prepared(call, names)
        signal.alarm(TOO_LONG)
        try:
            start = clock()
            eval(code, names)
            times.append(clock() - start)
        except TooLong:
            return np.inf
        finally:
            signal.alarm(0)
    return min(times)


def column(calls, change, clock, path):
    shared, fresh = setting(**BASE | change)
    for call in calls:
        try:
            runs = 1 if change else 2  # the very first may import a library
            yield min(seconds(call, shared | {"path": path}, fresh, clock) for _ in range(runs))
        except linreg.LinregError as error:
            if change.get("given_as") != "chunks":
                raise RuntimeError(f"{call} failed with {change}") from error
            yield np.nan


def figure(time_taken, unit):
    if np.isnan(time_taken):
        return "-"
    value = min(time_taken, TOO_LONG) / unit
    return "over " * (time_taken == np.inf) + f"{value:,.{1 if value < 10 else 0}f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the calls")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_args()
    matplotlib.use("Agg")
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, stop)
    calls = [call for call in CALLS if re.search(options.pattern, call)]
    clock = time.process_time if options.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fit")
        columns = [list(column(calls, change, clock, path)) for change in CHANGES.values()]
    rows = [
        [f"`{call}`", figure(base, 0.001), *(figure(other, base) for other in others)]
        for call, base, *others in zip(calls, *columns, strict=True)
    ]
    aligned = ["left", *["right"] * len(CHANGES)]
    print(tabulate(rows, ["Call", *CHANGES], "pipe", disable_numparse=True, colalign=aligned))
