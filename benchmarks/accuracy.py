"""Correct digits on NIST's certified problems, beside R's.

    python benchmarks/accuracy.py FOLDER [FOLDER ...] [--rscript PATH]

Each folder has NIST's Statistical Reference Datasets as CSV files, and a certified.json that maps
each set's name to its file, formula, residual_sd, r_squared and f_statistic; and, for a
regression, its coefficients and standard_errors.
"""

import argparse
import json
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from linreg import lm

FIGURES = ["coefficients", "standard_errors", "residual_sd", "r_squared", "f_statistic"]
IN_R = """
a <- commandArgs(TRUE); m <- lm(as.formula(a[2]), read.csv(a[1])); s <- suppressWarnings(summary(m))
se <- suppressWarnings(sqrt(diag(vcov(m))))
for (x in list(coef(m), se, s$sigma, s$r.squared, s$fstatistic[1])) cat(sprintf("%.17g", x), "\\n")
"""


def ours(path, formula):
    fit = lm(formula, pd.read_csv(path, float_precision="round_trip"))
    summary = fit.summary()
    errors = summary.coefficients["Std. Error"]
    return fit.coef(), errors, fit.sigma, fit.r_squared, summary.fstatistic.value


def theirs(path, formula, rscript):
    command = [rscript, "-e", IN_R.strip().replace("\n", ";").replace("\\", "\\\\"), path, formula]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [np.array(line.replace("NA", "nan").split(), float) for line in lines.splitlines()]


def digits(found, certified):
    """The log relative error of the worst value, up to the 15 digits that are certified."""
    truth = np.array(certified, dtype=float)
    error = np.max(np.abs(np.asarray(found) - truth) / np.where(truth == 0, 1, np.abs(truth)))
    return "NA" if np.isnan(error) else f"{-np.log10(max(error, 1e-15)):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--rscript", default="Rscript")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # two of the sets are perfect fits
    for folder in options.folders:
        rows = []
        for name, problem in json.loads((folder / "certified.json").read_text()).items():
            given = folder / problem["file"], problem["formula"]
            rows.append({"Set (linreg / R)": name})
            for figure, a, b in zip(
                FIGURES, ours(*given), theirs(*given, options.rscript), strict=True
            ):
                if np.isfinite(np.array(problem.get(figure, "nan"), dtype=float)).all():
                    rows[-1][figure] = (
                        f"{digits(a, problem[figure])} / {digits(b, problem[figure])}"
                    )
        print(tabulate(rows, "keys", "pipe"), end="\n\n")
