"""Fit one model to Parquet files in three ways, none of which loads them all at once.

python examples/large_data.py [rows in each file]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl

from linreg import lm

FILES = 8
FORMULA = "log(fare) ~ poly(miles, 2) + zone"


def write_trips(path, n_rows, seed):
    rng = np.random.default_rng(seed)
    miles = rng.gamma(2, 2, n_rows)
    zone = rng.choice(["airport", "centre", "suburb"], n_rows)
    fare = np.exp(1.5 + 0.2 * miles - 0.004 * miles**2 + 0.3 * (zone == "airport"))
    fare *= rng.lognormal(0, 0.2, n_rows)
    pd.DataFrame({"fare": fare, "miles": miles, "zone": zone}).to_parquet(path)


def main(n_rows=50_000):
    with TemporaryDirectory() as folder:
        paths = [Path(folder) / f"trips-{number}.parquet" for number in range(FILES)]
        for seed, path in enumerate(paths):
            write_trips(path, n_rows, seed)

        # A function that starts again from the first file each time it is called.
        fit = lm(FORMULA, lambda: map(pd.read_parquet, paths))
        print(fit.summary(), fit.anova(), sep="\n\n")

        # polars and Dask read only the formula's columns.
        by_polars = lm(FORMULA, pl.scan_parquet(paths))
        by_dask = lm(FORMULA, dd.read_parquet(paths))
        fits = {"function": fit, "polars": by_polars, "Dask": by_dask}
        print(f"\n{pd.DataFrame({name: each.coef() for name, each in fits.items()})}")

        # On Dask, a result for each row is lazy too.
        print(f"\nThe largest residual is {by_dask.residuals().abs().max().compute():.3f}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
