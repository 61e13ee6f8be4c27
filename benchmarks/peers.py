"""Time linreg beside its peers, check that the answers agree, and record the peak memory.

    python benchmarks/peers.py [JOB ...] [--rscript PATH] [--peers PATTERN]

It needs Linux, the `bench` extra, and R with jsonlite and the packages that the contenders are
named for. Each contender runs in a fresh process: once for memory and to warm up, then for the
median of a second's runs, each on a new copy of the frame.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from jobs import JOBS
from tabulate import tabulate

HERE = Path(__file__).parent


def write_data(folder, data, formula):
    """As a pickle for Python, and as raw doubles for R."""
    data.to_pickle(folder / "data.pickle")
    levels = {name: list(data[name].cat.categories) for name in data.select_dtypes("category")}
    columns = [data[name].cat.codes if name in levels else data[name] for name in data]
    np.array(columns, dtype=float).tofile(folder / "data.bin")
    layout = {"formula": formula, "rows": len(data), "columns": list(data), "levels": levels}
    (folder / "layout.json").write_text(json.dumps(layout))


def measure(name, expression, folder, options):
    (folder / "expression").write_text(expression)
    in_r = name.startswith("R ")
    command = (
        [options.rscript, HERE / "contender.R"] if in_r else [sys.executable, HERE / "contender.py"]
    )
    command += [folder, options.seconds, name.removeprefix("R ")]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    result = json.loads(done.stdout.splitlines()[-1])
    print(f"  {name:12} {1000 * result['seconds']:10.2f} ms {result['memory']:8.0f} MB", flush=True)
    return result


def run(job, options):
    print(job.title)
    with tempfile.TemporaryDirectory() as folder:
        write_data(Path(folder), *job.make())
        results = {
            name: measure(name, expression, Path(folder), options)
            for name, expression in job.contenders.items()
            if name == "linreg" or re.search(options.peers, name)
        }
    ours = results.pop("linreg")
    for name, result in results.items():
        np.testing.assert_allclose(ours["answer"], result["answer"], job.tolerance, err_msg=name)
    name, peer = min(results.items(), key=lambda item: item[1]["seconds"], default=("", ours))
    return {
        "Job": job.title,
        "linreg, ms": milliseconds(ours),
        "Fastest peer": name,
        "Peer, ms": milliseconds(peer),
        "Times as fast": f"{peer['seconds'] / ours['seconds']:.1f}",
        "Target": f"{job.target:g}",
        "Extra MB, linreg / peer": f"{ours['memory']:,.0f} / {peer['memory']:,.0f}",
    }


def milliseconds(result):
    return f"{1000 * result['seconds']:,.{2 if result['seconds'] < 0.01 else 0}f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--seconds", default="1", help="the least time to spend on a contender")
    parser.add_argument("--peers", default="", help="a pattern for the names of the peers to time")
    options = parser.parse_args()
    rows = [run(JOBS[name], options) for name in options.jobs or JOBS]
    print(tabulate(rows, "keys", "pipe", disable_numparse=True))
