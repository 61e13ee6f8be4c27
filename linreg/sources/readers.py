"""How a pass is started over the user's function, and over a polars LazyFrame."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from linreg.errors import LinregError
from linreg.sources.stream import FUNCTION_FORM, Stream

POLARS_CHUNK_ROWS = 200_000


def from_function(function: Callable[[], Iterable[Any]]) -> Stream:
    def tables(names: Sequence[str]) -> Iterator[Any]:
        try:
            found = function()
        except Exception as error:
            raise LinregError(f"The function that gives the data failed: {error!r}") from error
        is_one_table = hasattr(found, "columns") or isinstance(found, Mapping)
        if is_one_table or isinstance(found, str) or not isinstance(found, Iterable):
            raise LinregError(
                f"The function must return an iterator of frames, as in {FUNCTION_FORM}; "
                f"it returned a {type(found).__name__}."
            )
        return map(_as_table, found)

    return Stream(tables)


def from_lazy_frame(frame: Any) -> Stream:
    import polars

    def tables(names: Sequence[str]) -> Iterator[Any]:
        # By position, since polars takes some names for patterns. With no column there are no rows.
        places = [known.index(name) for name in names] or [0]
        yield from frame.select(polars.nth(places)).collect_batches(chunk_size=POLARS_CHUNK_ROWS)

    try:
        known = frame.collect_schema().names()
    except (OSError, polars.exceptions.PolarsError) as error:
        raise LinregError(f"The LazyFrame cannot be read: {error}") from error
    return Stream(tables, known)


def _as_table(chunk: Any) -> Any:
    """pyarrow's readers give batches, which are not quite tables."""
    if type(chunk).__name__ != "RecordBatch":
        return chunk
    import pyarrow  # type: ignore[import-untyped]

    return pyarrow.Table.from_batches([chunk])
