"""The result of cross-validation."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import pandas as pd

from linreg.arrays import Integers
from linreg.errors import LinregError, warn
from linreg.habits import Hinting
from linreg.report.numbers import format_number
from linreg.report.printout import Exportable, Part
from linreg.report.table import Table

Error = TypeVar("Error")  # a float, or a Series with one for each candidate
Skipped = dict[int, Integers]  # by fold, the positions among its held-out rows of those not scored


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Exportable, Hinting, Generic[Error]):
    """The mean cost over the held-out rows, its standard error, and the mean in each fold.

    From `regsubsets`, `pcr` and `plsr`, each has an entry for each size. `unscored` counts the rows
    that are left out because the other folds cannot predict them.

    >>> round(lm("mpg ~ horsepower", Auto).cv("loo").error, 2)
    24.23
    """

    _HINTS: ClassVar[dict[str, str]] = {"delta": "error and adjusted"}

    error: Error
    se: Error
    by_fold: Any
    unscored: int = 0
    _held_out: str = ""  # what was dealt, if not the rows
    _skipped: Skipped = field(default_factory=dict)
    # The cost of each fold's fit on all the rows, less that of the full fit. It is a function
    # because it can take longer than the error itself.
    _bias: Callable[[], Any] | None = None
    _refits: bool = False  # whether that function fits each fold again

    @cached_property
    def adjusted(self) -> Any:
        """The error, corrected for training on fewer rows than the fit has: cv.glm's `delta[2]`.

        >>> round(lm("mpg ~ horsepower", Auto).cv("loo").adjusted, 5)
        24.23114
        """
        if self._bias is None:
            raise LinregError(
                "adjusted needs the rows, which a pickle leaves out. Ask for it before pickling."
                if self._refits
                else "adjusted needs folds that hold each row out once. Use error."
            )
        return self.error - self._bias()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the figures, and not the rows that they come from."""
        if self._bias is not None and not self._refits:
            _ = self.adjusted
        return vars(self) | {"_bias": None, "_skipped": {}}

    def __deepcopy__(self, memo: Any) -> Self:
        """A copy stays in the process, so it can still work out `adjusted`."""
        copy = object.__new__(type(self))
        vars(copy).update(deepcopy(vars(self) | {"_bias": None}, memo), _bias=self._bias)
        return copy

    def _announced(self) -> Self:
        for note in self._notes():
            warn(note)
        return self

    def _notes(self) -> Iterable[str]:
        if self.unscored:
            yield (
                f"The CV error leaves out {self.unscored:,} row(s) that could not be predicted "
                "from the other folds, as when a level or a cell has no rows there."
            )

    def _parts(self) -> Iterable[Part]:
        whole = f", holding out {self._held_out}" if self._held_out else ""
        yield f"Cross-validation with {len(self.by_fold):,} folds{whole}"
        if isinstance(self.error, pd.Series):
            yield Table.of({"error": self.error, "se": self.se}, digits=5)
            if self.error.isna().any():
                yield "A size is NA if, without some fold, the rows cannot estimate that many."
        else:
            figures: Any = self.error, self.se
            error, se = map(format_number, figures, (5, 4))
            yield f"error: {error}, standard error: {se}"
        yield from self._notes()
