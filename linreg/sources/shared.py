"""Read the rows of two fits in one pass.

Two sources cannot be walked in step, since their chunks may be cut differently or live on
different machines. So one is read for both, and checksums show that the other has the same rows.
"""

from collections.abc import Callable, Sequence

from linreg.errors import LinregError
from linreg.sources.checksums import difference
from linreg.sources.memory import Memory
from linreg.sources.passes import checksums_of
from linreg.sources.source import Chunk, Result, Source, readable

Columns = tuple[Source, Sequence[str]]

_WAY_OUT = "With data in chunks, fit both models to the same source, and pick rows with subset=."


def reduce_shared(first: Columns, second: Columns, work: Callable[[Chunk], Result]) -> Result:
    names = list(dict.fromkeys([*first[1], *second[1]]))
    for (host, _), (guest, guest_names) in ((second, first), (first, second)):
        if set(names) <= {*readable(host), *(host.added if isinstance(host, Memory) else ())}:
            result = host.reduce(names, work)
            if change := difference(checksums_of(host, names), checksums_of(guest, guest_names)):
                raise LinregError(
                    f"The models were fitted to different rows: one has {change}. {_WAY_OUT}"
                )
            return result
    raise LinregError(f"Neither model's data have all the columns of the other. {_WAY_OUT}")
