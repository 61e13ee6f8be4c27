"""Time one Python expression for peers.py, in a process of its own: FOLDER SECONDS."""

import importlib
import json
import re
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import linreg

PEERS = {
    "sm": "statsmodels.api",
    "smf": "statsmodels.formula.api",
    "pf": "pyfixest",
    "pls": "polars_ols",
    "glum": "glum",
    "lifelines": "lifelines",
    "glmm": "glmm",
    "bare": "bare",
    "discriminant_analysis": "sklearn.discriminant_analysis",
    "bayes": "sklearn.naive_bayes",
    "linear_model": "sklearn.linear_model",
    "neighbors": "sklearn.neighbors",
}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def fresh_frames():
    """A loop over groups or resamples never meets a frame whose caches are warm."""
    names["d"] = data.copy()
    if re.search(r"\bp\.", expression):
        names["p"] = importlib.import_module("polars").from_pandas(data)


folder, budget = Path(sys.argv[1]), float(sys.argv[2])
expression = (folder / "expression").read_text()
warnings.simplefilter("ignore")
data = pd.read_pickle(folder / "data.pickle")
names = {name: getattr(linreg, name) for name in linreg.__all__} | {"np": np, "re": re}
names["f"] = json.loads((folder / "layout.json").read_text())["formula"]
names |= {
    k: importlib.import_module(module) for k, module in PEERS.items() if f"{k}." in expression
}
job = eval(f"lambda: ({expression})", names)

fresh_frames()
Path("/proc/self/clear_refs").write_text("5")  # resets the peak
before, times = megabytes("VmRSS"), []
answer = job()
memory = megabytes("VmHWM") - before
while sum(times) < budget or (len(times) < 3 and sum(times) < 3 * budget):
    fresh_frames()
    start = time.perf_counter()
    job()
    times.append(time.perf_counter() - start)
print(
    json.dumps(
        {
            "seconds": np.median(times),
            "memory": memory,
            "answer": list(map(float, answer if np.iterable(answer) else [answer])),
        }
    )
)
