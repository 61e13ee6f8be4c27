"""Time every public call at 500, 100,000 and 1,000,000 rows: python benchmarks/calls.py [WORD]

The last column shows whether ten times the rows costs ten times the time. At the end come the
memory of a large fit and the time to import linreg.
"""

import io
import subprocess
import sys
import time
import tracemalloc
import warnings

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
from jobs.data import numbers, with_factors
from matplotlib import pyplot
from tabulate import tabulate

import linreg

SIZES = [500, 100_000, 1_000_000]
CALLS = """
lm(f, d)
lm(f, with_text)
lm(f, with_gaps)
lm(f, in_polars)
lm(f, d, weights="w")
lm(f, d, subset="x0 > 0")
lm("y ~ poly(x0, 4) + log(w)", d)
lm("y ~ bs(x0, df=6) + ns(x1, df=4)", d)
lm("y ~ cut(x0, 5) * scale(x1)", d)
lm("y ~ x0 + x1 + I(x0 + x1) + g", d)
glm(logistic, d, family="binomial")
repr(m.summary())
summarize(m)
m.confint()
m.fitted()
m.model_matrix()
m.predict(one_row)
m.predict(d, interval="confidence")
m.anova()
anova(smaller, m)
m.Anova(type=3)
m.drop1()
smaller.add1(f)
m.linear_hypothesis("x0 = x1")
m.vif()
m.robust("HC3")
m.robust(cluster="id")
m.robust("HAC", lag=4)
m.dfbetas()
m.outlier_test()
m.bptest()
m.dwtest()
m.reset_test()
positive.boxcox()
m.augment()
m.diagnose()
drawn(m.plot())
drawn(m.plot("fit", "x0"))
drawn(m.plot("added-variable"))
m.step()
m.cv()
m.cv("loo")
m.boot(100)
compare(smaller, m)
regsubsets(f, d).cv()
bestglm(f, d)
knnreg("y ~ x0 + x1", d).fitted()
repr(g.summary())
g.Anova()
g.confint()
g.cv()
g.diagnose()
g.step()
bestglm(logistic, d, family="binomial")
""".strip().splitlines()
IMPORT = (
    "import time, pandas, scipy.linalg; start = time.perf_counter(); import linreg; "
    "print(time.perf_counter() - start)"
)


def drawn(figure):
    figure.savefig(io.BytesIO())
    pyplot.close(figure)


def names_for(n_rows):
    """Eight numbers and a five-level factor."""
    random, right_side = np.random.default_rng(0), " + ".join(f"x{j}" for j in range(8)) + " + g"
    d, f = with_factors(n_rows, 8, f"y ~ {right_side}", g=5)
    d = d.assign(w=random.uniform(1, 2, n_rows), id=random.integers(n_rows // 10, size=n_rows))
    logistic = f"I(y > 0) ~ {right_side}"
    return vars(linreg) | {
        "d": d,
        "f": f,
        "logistic": logistic,
        "drawn": drawn,
        "with_text": d.astype({"g": str}),
        "with_gaps": d.assign(x0=d["x0"].mask(d["w"] < 1.05)),
        "in_polars": pl.from_pandas(d),
        "one_row": d.head(1),
        "m": linreg.lm(f, d),
        "smaller": linreg.lm("y ~ x0 + x1", d),
        "positive": linreg.lm(f"exp(y / 4) ~ {right_side}", d),
        "g": linreg.glm(logistic, d, family="binomial"),
    }


def seconds(call, names):
    """The least of as many runs as fit in half a second."""
    code, times = compile(call, "call", "eval"), []
    while sum(times) < 0.5:
        start = time.perf_counter()
        eval(code, names)
        times.append(time.perf_counter() - start)
    return min(times)


def fit_memory():
    data, formula = numbers(1_000_000, 20)
    tracemalloc.start()
    linreg.lm(formula, data).summary().coefficients  # noqa: B018
    return tracemalloc.get_traced_memory()[1] / data.memory_usage().sum()


if __name__ == "__main__":
    matplotlib.use("Agg")
    warnings.simplefilter("ignore")
    calls = [call for call in CALLS if "".join(sys.argv[1:]) in call]
    table = pd.DataFrame(index=pd.Index([f"`{call}`" for call in calls], name="Call, in ms"))
    for n_rows in SIZES:
        names = names_for(n_rows)
        table[f"{n_rows:,} rows"] = [1000 * seconds(call, names) for call in calls]
    table["Growth"] = table.iloc[:, -1] / table.iloc[:, -2]
    print(tabulate(table, "keys", "pipe", floatfmt=["", ",.2f", ",.1f", ",.0f", ".1f"]))
    print(f"\nA fit on 1,000,000 x 20 allocates {fit_memory():.1%} of the frame's size.")
    imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)]
    print(f"import linreg adds {np.median(imports):.2f} s to pandas and scipy.linalg.")
