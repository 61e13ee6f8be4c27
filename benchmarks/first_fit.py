"""Time what `import linreg` and one small fit add to importing pandas.

    python benchmarks/first_fit.py

Each figure is the least of several new processes. Without cached bytecode, as in a read-only
checkout, linreg's source is compiled each time; that of its dependencies is not.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate

import linreg

RUNS = 7
STEPS = {
    "import pandas": "import pandas as pd; d = pd.DataFrame({'x': range(9), 'y': [1, 5, 2] * 3})",
    "import scipy.linalg": "import scipy.linalg",
    "import linreg, and a fit": "import linreg; fit = linreg.lm('y ~ x', d)",
    "its printed summary, which imports scipy.special": "str(fit.summary())",
}
CLOCK = "print(time.perf_counter())"
PROGRAM = "\n".join(["import time", CLOCK, *(f"{step}\n{CLOCK}" for step in STEPS.values())])


def seconds(folder):
    """Of each step, with the copy of linreg that is in `folder`."""
    command = [sys.executable, "-B", "-c", PROGRAM]
    environment = os.environ | {"PYTHONPATH": folder}
    runs = [subprocess.check_output(command, cwd=folder, env=environment) for _ in range(RUNS)]
    steps = np.diff([list(map(float, run.split())) for run in runs])
    return [*steps.min(axis=0), steps[:, 1:3].sum(axis=1).min()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        source, copy = Path(linreg.__file__).parent, Path(folder, "linreg")
        shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
        uncached = seconds(folder)
        compileall.compile_dir(copy, quiet=1)
        cached = seconds(folder)
    rows = zip([*STEPS, "Added to pandas by the first fit"], cached, uncached, strict=True)
    print(tabulate(rows, ["Seconds", "With bytecode", "Without"], "pipe", floatfmt=".3f"))
