"""The jobs that peers.py times. Each module here has the `JOBS` of one subject.

A Python contender is an expression in `d` (the frame), `p` (the same in polars) and `f` (the
formula). One whose name starts with "R" is an R expression in `d` and `f`.
"""

import pkgutil
from importlib import import_module

JOBS = {
    name: job
    for module in pkgutil.iter_modules(__path__)
    for name, job in getattr(import_module(f"{__name__}.{module.name}"), "JOBS", {}).items()
}
