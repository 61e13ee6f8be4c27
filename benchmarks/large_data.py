"""Fit 10 predictors to generated chunks, and check that memory is flat and time is linear.

    python benchmarks/large_data.py [millions of rows ...]

Each size runs in a fresh process, whose peak resident memory includes Python and the imports.
It needs the `resource` module, which Windows lacks.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter

import numpy as np
import pandas as pd

from linreg import lm

CHUNK_ROWS = 250_000
SLOPES = np.arange(1, 11) / 10
MEMORY_LIMIT_MB = 500
MOST_SLOWDOWN = 1.25  # of the time for each row, from the smallest size to any other


class Chunks:
    """The same rows on each pass, and the time spent in making them."""

    def __init__(self, n_rows):
        self.n_rows, self.seconds, self.passes = n_rows, 0.0, 0

    def __call__(self):
        self.passes += 1
        rng = np.random.default_rng(0)
        for first in range(0, self.n_rows, CHUNK_ROWS):
            start = perf_counter()
            values = rng.random((len(SLOPES) + 1, min(CHUNK_ROWS, self.n_rows - first)))
            values[0] += np.einsum("j,ji->i", SLOPES, values[1:])
            names = ["y", *(f"x{j}" for j in range(len(SLOPES)))]
            chunk = pd.DataFrame(values.T, columns=names, copy=False)
            self.seconds += perf_counter() - start
            yield chunk


def measure(n_rows):
    chunks, start = Chunks(n_rows), perf_counter()
    table = lm("y ~ .", chunks).summary().coefficients[1:]
    seconds = perf_counter() - start
    assert (abs(table["Estimate"] - SLOPES) < 5 * table["Std. Error"]).all()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "passes": chunks.passes,
        "total s": seconds,
        "generating s": chunks.seconds,
        "fitting s": seconds - chunks.seconds,
        "ns per row": 1e9 * seconds / n_rows,
        "peak MB": peak * (1 if sys.platform == "darwin" else 1024) / 1e6,
    }


def main(millions):
    sizes = sorted(int(count * 1e6) for count in millions)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = pd.DataFrame(pool.map(measure, sizes), [f"{size:,} rows" for size in sizes])
    print(results.round(2).to_string())
    if results["peak MB"].max() > MEMORY_LIMIT_MB:
        sys.exit(f"The peak memory is over {MEMORY_LIMIT_MB} MB.")
    if results["ns per row"].max() > MOST_SLOWDOWN * results["ns per row"].iloc[0]:
        sys.exit("The time grows faster than the number of rows.")


if __name__ == "__main__":
    main([float(count) for count in sys.argv[1:]] or [10, 100])
