"""What a fit that was loaded without its rows still knows of them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from linreg.arrays import Floats

if TYPE_CHECKING:
    from linreg.design.typical import Typical


@dataclass(frozen=True, eq=False)
class Remembered:
    """None stands for what the file does not tell, so that the rows must be asked."""

    document: dict[str, Any]  # all that the file said, to be saved again as it is
    typical: "dict[str, Typical] | None" = None
    mean_offset: float | None = None
    column_means: Floats | None = None
    residuals: pd.Series | None = None  # as many as a summary shows
    weights_vary: bool = False
    type_3: Floats | None = None  # a row of the terms' statistics, and one of their df
    nests: dict[str, list[str]] | None = None  # the factors that each is nested in
    nested_levels: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # that occur together
