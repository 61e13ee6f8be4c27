"""Where rows come from. This layer alone knows pandas' dtypes, polars and Dask."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from linreg.errors import LinregError
from linreg.sources.memory import Memory
from linreg.sources.source import Source


def as_source(data: Any) -> Source:
    if isinstance(data, pd.DataFrame | dict):
        return Memory(data)
    library = type(data).__module__.partition(".")[0]
    from linreg.sources.stream import FUNCTION_FORM, from_function, from_lazy_frame

    if library == "polars" and hasattr(data, "collect"):
        return from_lazy_frame(data)
    if library.startswith("dask") and hasattr(data, "columns"):
        from linreg.sources.partitions import Partitions

        return Partitions(data)
    if callable(data):
        return from_function(data)
    if isinstance(data, Iterator):
        raise LinregError(
            "An iterator can be read only once, and a fit may need several passes. "
            f"Pass a function that returns a fresh one, as in {FUNCTION_FORM}."
        )
    if isinstance(data, list | tuple) and data and hasattr(data[0], "columns"):
        raise LinregError(f"To give several frames, pass a function, as in {FUNCTION_FORM}.")
    return Memory(data)
