"""Fit 10 predictors to generated chunks, and check that memory is flat and time is linear.

    python benchmarks/large_data.py [millions of rows ...] [--model lm|lmer] [--workers N]

For lmer the rows fall at random into 10,000 groups, each with its own intercept and slope. With
--workers the chunks are the partitions of a Dask frame, on a cluster of that many local processes.
Each size runs in a fresh process, whose peak resident memory includes Python and the imports.
It needs the `resource` module, which Windows lacks.
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from time import perf_counter, process_time

import numpy as np
import pandas as pd

import linreg

CHUNK_ROWS = 250_000
SLOPES = np.arange(1, 11) / 10
NAMES = [f"x{j}" for j in range(len(SLOPES))]
N_GROUPS = 10_000
DEVIATIONS = np.array([0.5, 0.2])  # of the groups' intercepts and slopes
FORMULAS = {"lm": "y ~ .", "lmer": f"y ~ {' + '.join(NAMES)} + (x0 | g)"}
MEMORY_LIMIT_MB = 500  # for each process
MAX_SLOWDOWN = 1.25  # of the time for each row, from the smallest size to any other


def chunk_at(first, n_rows, model):
    rng = np.random.default_rng(first)
    values = rng.random((len(SLOPES) + 1, min(CHUNK_ROWS, n_rows - first)))
    values[0] += np.einsum("j,ji->i", SLOPES, values[1:])
    groups = {}
    if model == "lmer":
        effects = np.random.default_rng(1).normal(0, DEVIATIONS, (N_GROUPS, 2)).T
        g = groups["g"] = rng.integers(N_GROUPS, size=values.shape[1])
        values[0] += effects[0, g] + effects[1, g] * values[1]
    return pd.DataFrame(dict(zip(["y", *NAMES], values, strict=True)) | groups, copy=False)


class Chunks:
    """The same rows on each pass, and the time spent in making them."""

    def __init__(self, n_rows, model):
        self.n_rows, self.model, self.seconds, self.passes = n_rows, model, 0.0, 0

    def __call__(self):
        self.passes += 1
        for first in range(0, self.n_rows, CHUNK_ROWS):
            start = perf_counter()
            chunk = chunk_at(first, self.n_rows, self.model)
            self.seconds += perf_counter() - start
            yield chunk


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def timed(model, data, n_rows):
    start, busy = perf_counter(), process_time()
    fit = getattr(linreg, model)(FORMULAS[model], data)
    table = fit.summary().coefficients[1:]
    seconds, busy = perf_counter() - start, process_time() - busy
    assert (abs(table["Estimate"] - SLOPES) < 5 * table["Std. Error"]).all()
    if model == "lmer":
        np.testing.assert_allclose(fit.var_corr()["sdcor"].iloc[:2], DEVIATIONS, 0.05)
    figures = {"total s": seconds, "CPU s": busy, "ns per row": 1e9 * seconds / n_rows}
    return figures | {"peak MB": peak_megabytes()}


def in_chunks(model, n_rows):
    figures = timed(model, chunks := Chunks(n_rows, model), n_rows)
    parts = {"generating s": chunks.seconds, "fitting s": figures["total s"] - chunks.seconds}
    return {"passes": chunks.passes} | parts | figures


def on_dask(model, n_workers, n_rows):
    """The CPU time is that of all the processes, and the peak is the largest of theirs."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    frame = dd.from_map(chunk_at, range(0, n_rows, CHUNK_ROWS), args=[n_rows, model])
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    cluster = LocalCluster(n_workers=n_workers, threads_per_worker=1, **local)
    with cluster, Client(cluster) as client:
        before = sum(client.run(process_time).values())
        figures = timed(model, frame, n_rows)
        figures["CPU s"] += sum(client.run(process_time).values()) - before
        figures["peak MB"] = max(figures["peak MB"], *client.run(peak_megabytes).values())
    return figures


def main(millions, model, workers):
    sizes = sorted(int(count * 1e6) for count in millions)
    measure = partial(on_dask, model, workers) if workers else partial(in_chunks, model)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = pd.DataFrame(pool.map(measure, sizes), [f"{size:,} rows" for size in sizes])
    print(results.round(2).to_string())
    if results["peak MB"].max() > MEMORY_LIMIT_MB:
        sys.exit(f"The peak memory is over {MEMORY_LIMIT_MB} MB.")
    if results["ns per row"].max() > MAX_SLOWDOWN * results["ns per row"].iloc[0]:
        sys.exit("The time grows faster than the number of rows.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("millions", nargs="*", type=float, default=[10, 100])
    parser.add_argument("--model", choices=FORMULAS, default="lm")
    parser.add_argument("--workers", type=int, default=0)
    main(**vars(parser.parse_args()))
