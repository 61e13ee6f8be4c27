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

PEERS = {"sm": "statsmodels.api", "smf": "statsmodels.formula.api", "pf": "pyfixest"}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


folder, budget = Path(sys.argv[1]), float(sys.argv[2])
expression = (folder / "expression").read_text()
warnings.simplefilter("ignore")
names = {**vars(linreg), "np": np, "d": pd.read_pickle(folder / "data.pickle")}
names["f"] = json.loads((folder / "layout.json").read_text())["formula"]
names |= {
    k: importlib.import_module(module) for k, module in PEERS.items() if f"{k}." in expression
}
job = eval(f"lambda: ({expression})", names)

Path("/proc/self/clear_refs").write_text("5")  # resets the peak
before, times = megabytes("VmRSS"), []
answer = job()
memory = megabytes("VmHWM") - before
while len(times) < 3 or sum(times) < budget:
    start = time.perf_counter()
    job()
    times.append(time.perf_counter() - start)
print(
    json.dumps({"seconds": np.median(times), "memory": memory, "answer": list(map(float, answer))})
)
