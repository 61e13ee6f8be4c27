"""The source of a fit that was loaded from a file. It has no rows, and says how to get them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from linreg.errors import LinregError

WAY_OUT = "A saved fit holds no rows: give them back with load(path, data=)."
PICKLED = "A pickled estimator holds no rows: call its fit(X, y) again."


@dataclass
class Absent:
    names: list[str]
    index_names: Sequence[str] = ()
    way_out: str = WAY_OUT

    def refuse(self, *work: Any) -> NoReturn:
        raise LinregError(f"This needs the rows that the model was fitted to. {self.way_out}")

    first = reduce = gather = refuse


def require_rows(source: object) -> None:
    """For code that would otherwise take a source that is not in memory for one in chunks."""
    if isinstance(source, Absent):
        source.refuse()
