"""Time every public call, and show how its time grows: python benchmarks/calls.py [KIND...]

There is a table for each kind of model. Its first column is for a pandas frame, and each other
column changes one thing and gives the time as a multiple of the first. A dash is a call that
refuses data in chunks; any other failure is named under the table. Every run gets a new copy of the
frame and new fits, made before the clock starts. It needs a Unix, which stops a run that takes too
long or too much memory.
"""

import argparse
import io
import re
import resource
import signal
import tempfile
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
from jobs.data import with_factors
from matplotlib import pyplot
from tabulate import tabulate

import linreg

PUBLIC = {name: getattr(linreg, name) for name in linreg.__all__}
LARGE = {"n_rows": 30_000, "n_columns": 12, "n_levels": 40, "given_as": "pandas"}
SMALL = {"n_rows": 4_000, "n_columns": 6, "n_levels": 7, "given_as": "pandas"}
TENFOLD = {"Rows x 10": "n_rows", "Columns x 10": "n_columns", "Levels x 10": "n_levels"}
SOURCES = {"polars": "polars", "6 chunks": "chunks"}
GRADES = ["poor", "fair", "good", "best"]
ENOUGH, TOO_LONG = 0.02, 4  # seconds: to spend on repeating a run, and for one run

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

# Each other kind is fitted as `m`. It is timed on the verbs of VERBS that it has, and on its own.
KINDS = {
    'lmer(f"{f} + (x0 | id)", d)': [
        'm.anova(ddf="Kenward-Roger")',
        'm.confint("theta_")',
        'drawn(m.plot("ranef"))',
    ],
    'glmer(f"{logistic} + (1 | id)", d, family="binomial")': ['m.confint("theta_")', "m.roc()"],
    'multinom(f"grade ~ {x} + g", d)': ['drawn(m.plot("boundary", ["x0", "x1"]))'],
    'polr(f"grade ~ {x} + g", d)': ["m.brant_test()"],
    'lda(f"grade ~ {x} + g", d)': ['m.cv("loo")'],
    'qda(f"grade ~ {x}", d)': ['m.cv("loo")'],
    'naive_bayes(f"grade ~ {x} + g", d)': ['m.cv("loo")'],
    'knn(f"grade ~ {x}", d, k=5, seed=1)': ['m.cv("loo")'],
    'coxph(f"Surv(time, yes) ~ {x} + g", d)': [
        "m.cox_zph()",
        'drawn(m.cox_zph().plot("x0"))',
        'm.residuals("schoenfeld")',
        "m.survfit(one_row)",
        'm.residuals("dfbeta")',
    ],
    'coxph(f"Surv(time / 2, time, yes) ~ {x} + strata(g)", d)': ["m.cox_zph()"],
    'survfit("Surv(time, yes) ~ g", d)': ["m.median()"],
    'survdiff("Surv(time, yes) ~ g", d)': [],
    'gam(f"{f} - x0 - x1 + s(x0) + s(x1)", d)': ['drawn(m.plot("terms"))'],
    'gam(f"{logistic} - x0 + s(x0)", d, family="binomial", method="REML")': [],
    'gam(f"{f} - x0 - x1 + s(x0, 4) + lo(x1)", d)': ['drawn(m.plot("terms"))'],
    'smooth_spline("y ~ x0", d)': [],
    'loess("y ~ x0", d)': ["m.predict(d, se_fit=True)"],
    'loess("y ~ x0 + x1", d)': [],
    'feols(f"{f} | id + period", d)': ["m.fixef()", "m.wald()"],
    'ivreg(f"{f} | . - x0 + instrument", d)': ["m.diagnostics()"],
    'aov(f"{f} + Error(id)", d)': ["m.effect_sizes()"],
    'manova(f"cbind(y, w, count) ~ {x} + g", d)': [],
}
VERBS = """
repr(m.summary())
m.confint()
m.tidy()
m.glance()
m.predict(d)
m.score(d)
m.residuals()
m.confusion()
m.ranef()
m.ranova()
m.anova()
m.Anova()
m.drop1()
m.add1("~ . + w")
m.step()
m.linear_hypothesis("x2 = x3")
m.emmeans("g")
m.emtrends("g", var="x0")
m.avg_slopes()
m.avg_predictions("g")
m.robust(cluster="id")
m.diagnose()
m.cv()
m.boot(10)
load(m.save(path) or path)
drawn(m.plot())
""".strip().splitlines()


class TooLong(BaseException):
    """Not an Exception, which a chunked fit would report as its chunk's."""


@contextmanager
def limited():
    """The alarm only looks at the clock, since a CPU timer would make that clock coarse."""
    deadline = clock() + TOO_LONG

    def look(*_):
        if clock() > deadline:
            raise TooLong

    signal.signal(signal.SIGALRM, look)
    signal.setitimer(signal.ITIMER_REAL, TOO_LONG, 0.5)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def drawn(figure):
    figure.savefig(io.BytesIO())
    pyplot.close(figure)


def setting(n_rows, n_columns, n_levels, given_as):
    """The names that all runs share, and a function that gives each run its data."""
    data, random = with_factors(n_rows, n_columns, "", g=n_levels)[0], np.random.default_rng(0)
    unit = random.integers(n_rows // 10, size=n_rows)
    data["y"] += random.normal(size=n_rows)[unit] + random.normal(size=n_rows)[unit] * data["x0"]
    data = data.assign(
        w=random.uniform(1, 2, n_rows),
        id=unit,
        period=random.integers(15, size=n_rows),
        text=data["g"].astype(str),
        gaps=np.where(random.random(n_rows) < 0.05, np.nan, random.random(n_rows)),
        instrument=data["x0"] + random.normal(size=n_rows),
        yes=1.0 * (data["y"] / 2 > random.logistic(size=n_rows)),
        count=random.negative_binomial(3, 3 / (3 + np.exp(data["y"] / 4))),
        grade=pd.qcut(data["y"] / 3 + random.logistic(size=n_rows), 4, labels=GRADES),
        time=random.exponential(np.exp(data["y"] / 4)),
    )

    def fresh():
        if given_as == "chunks":
            chunks = [data.iloc[rows] for rows in np.array_split(np.arange(n_rows), 6)]
            return lambda: iter(chunks)
        if given_as == "polars":
            return pl.from_pandas(data).cast({"grade": pl.Enum(GRADES)})
        return data.copy()

    x, few = (" + ".join(f"x{j}" for j in range(count)) for count in (n_columns, 6))
    return {"x": x, "few": few, "one_row": data.head(1), "drawn": drawn, "np": np}, fresh


def prepared(text, names, made):
    """The code, once the fits that it names have been made."""
    code = compile(text, "call", "eval")
    for name in code.co_names:
        if name in made and name not in names:
            names[name] = eval(prepared(made[name], names, made), names)
    return code


def seconds(call, made, shared, fresh):
    """The least of a few runs, or what stopped one."""
    times, began = [], clock()
    try:
        while clock() - began < ENOUGH:
            names = PUBLIC | shared | {"d": fresh(), "path": path}
            with limited():
                code = prepared(call, names, made)
            with limited():
                start = clock()
                eval(code, names)
                times.append(clock() - start)
    except (TooLong, Exception) as error:
        return error.with_traceback(None)
    return min(times)


def figure(result, unit, heading):
    if isinstance(result, TooLong):
        return f"over {TOO_LONG} s"
    if isinstance(result, BaseException):
        refused = isinstance(result, linreg.LinregError) and heading == "6 chunks"
        return "-" if refused else type(result).__name__
    return f"{result / unit:,.{1 if result < 10 * unit else 0}f}"


def table(calls, made, base):
    """One row for each call. A call that fails on the first frame is not tried on the others."""
    changes = {heading: {size: 10 * base[size]} for heading, size in TENFOLD.items()}
    changes |= {heading: {"given_as": source} for heading, source in SOURCES.items()}
    first, tiny = setting(**base), setting(**SMALL | {"n_rows": 500, "given_as": "polars"})
    others = {heading: setting(**base | change) for heading, change in changes.items()}
    rows, failures = [], {}
    for call in filter(re.compile(options.calls).search, calls):
        seconds(call, made, *tiny)  # The first run may import a library.
        results = {"ms": seconds(call, made, *first)}
        if isinstance(results["ms"], float):
            results |= {heading: seconds(call, made, *other) for heading, other in others.items()}
        rows.append({"Call": f"`{call}`".replace("|", r"\|")})
        for heading, result in results.items():
            rows[-1][heading] = figure(result, 0.001 if heading == "ms" else results["ms"], heading)
            if rows[-1][heading] == type(result).__name__:
                failures.setdefault(str(result), f"`{call}`, {heading}: {result}")
    size = "{n_rows:,} rows, {n_columns} numbers and a factor of {n_levels} levels".format(**base)
    grid = tabulate(rows, "keys", "pipe", disable_numparse=True, stralign="right")
    print(f"m = {made['m']}, on {size}", "", grid, "", *failures.values(), "", sep="\n", flush=True)


def verbs_of(fit):
    shared, fresh = setting(**SMALL)
    names = PUBLIC | shared | {"d": fresh()}
    model = eval(prepared(fit, names, MADE), names)
    if isinstance(model, pd.DataFrame):  # whose verbs are pandas' own
        return []
    return [verb for verb in VERBS if hasattr(model, re.search(r"m\.(\w+)", verb)[1])]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", help="such as coxph; lm has glm and the searches too")
    parser.add_argument("--calls", default="", help="a regular expression for the calls")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    parser.add_argument("--memory", type=float, default=4, help="the cap on address space, in GB")
    options = parser.parse_args()
    known = {"lm", *(fit.partition("(")[0] for fit in KINDS)}
    if not known.issuperset(options.kinds):
        parser.error(f"the kinds are {', '.join(sorted(known))}")
    matplotlib.use("Agg")
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_AS, (int(options.memory * 1e9),) * 2)
    clock = time.process_time if options.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fit")
        if "lm" in options.kinds or not options.kinds:
            table(CALLS, MADE, LARGE)
        for fit, own_verbs in KINDS.items():
            if fit.partition("(")[0] in options.kinds or not options.kinds:
                table([fit, *verbs_of(fit), *own_verbs], MADE | {"m": fit}, SMALL)
